"""The package's exceptions and warnings."""

from __future__ import annotations

from ._keywords import convert_flags, respell_message


class BasketryError(Exception):
    """The base class of every error that Basketry raises."""


class InvalidParameterError(BasketryError, ValueError):
    """An argument is invalid on its own, with another, or for this input."""


class InvalidInputError(BasketryError, ValueError):
    """The input is malformed or inconsistent."""


class EmptyInputError(InvalidInputError):
    """No basket is left of the input."""


class AmbiguousInputError(InvalidInputError):
    """The input can be read in several ways. `candidates` has the keyword arguments of each, the most likely first."""

    candidates: list[dict[str, object]]


class LimitExceededError(BasketryError):
    """The result would exceed a limit, or the available memory."""


class FileError(BasketryError, OSError):
    """Reading or writing a file failed."""


class BasketryWarning(UserWarning):
    """A decision about the input, or a cause for a second look at a result."""


def create_error(class_name: str, message: str, candidates_json: str) -> BasketryError:
    """Called by the native module."""
    import json

    message, candidates = respell_message(message), []
    for candidate in json.loads(candidates_json):
        candidates.append(convert_flags("encode_transactions", candidate["flags"]))
        arguments = ", ".join(f"{name}={value!r}" for name, value in candidates[-1].items())
        message += f"\n{arguments}\n  # {candidate['meaning']}"
    error: BasketryError = globals()[class_name](message)
    if isinstance(error, AmbiguousInputError):
        error.candidates = candidates
    return error
