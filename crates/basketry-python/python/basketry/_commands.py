"""The entry points of the three commands, which share the module's code."""

import signal
import sys

from . import _native


def _run_command(name: str) -> int:
    # The command removes its unfinished outputs itself, and then ends by the signal.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(name, [name, *sys.argv[1:]])


def run_dmdb() -> int:
    return _run_command("dmdb")


def run_assoc() -> int:
    return _run_command("assoc")


def run_rulegen() -> int:
    return _run_command("rulegen")
