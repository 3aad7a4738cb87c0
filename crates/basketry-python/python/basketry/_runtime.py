"""Runs an operation: its progress, its memory limit, its warnings and its statistics."""

from __future__ import annotations

import sys
import time
import warnings
from collections.abc import Mapping, Sequence
from types import SimpleNamespace

from . import _native
from ._errors import BasketryWarning, LimitExceededError
from ._keywords import format_flags, respell_message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PROGRESS_DELAY_SECONDS = 1.0


def get_available_memory() -> int:
    available_bytes = _native.get_available_memory()
    if sys.platform == "win32":
        return available_bytes
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    # Threads and the allocator reserve much of a limited address space.
    return available_bytes if limit == resource.RLIM_INFINITY else min(available_bytes, limit // 4)


class ProgressLine:
    """Rewrites one line of a terminal or a notebook, once a call has taken a second."""

    def __init__(self) -> None:
        self.start_time, self.text = time.monotonic(), ""

    def update(self, phase: str, fraction: float | None) -> None:
        seconds = time.monotonic() - self.start_time
        if seconds >= PROGRESS_DELAY_SECONDS and sys.stderr and ("ipykernel" in sys.modules or sys.stderr.isatty()):
            self.show(f"{phase}, {seconds:.0f} s" + ("" if fraction is None else f": {fraction:.0%}"))

    def show(self, text: str) -> None:
        if text != self.text:
            print(f"\r{text:{len(self.text)}}", end="" if text else "\r", file=sys.stderr, flush=True)
            self.text = text


def run_operation(operation: str, inputs: Sequence[object], options: Mapping[str, object] | None) -> tuple[Any, Any]:
    """Returns the native value and the statistics."""
    import json

    flags = [] if options is None else format_flags(operation, options)
    progress, max_bytes = ProgressLine(), get_available_memory()
    try:
        value, statistics, messages = _native.run_operation(operation, inputs, flags, max_bytes, progress.update)
    except LimitExceededError as error:
        if not options or not any(options.get(name) for name in ("out", "max_sets", "max_rules")):
            error.args = (
                f"{error}\nThe limit allows for {max_bytes >> 20:,} MB of free memory; out= writes to a file instead.",
            )
        raise
    finally:
        progress.show("")
    for message in messages:
        warnings.warn(respell_message(message), BasketryWarning, stacklevel=3)
    return value, json.loads(statistics, object_hook=lambda fields: SimpleNamespace(**fields))
