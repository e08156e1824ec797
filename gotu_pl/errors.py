"""The errors that the command line prints without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The input cannot be used. The message names the cause, and the exit code is 2."""


class LimitError(InputError):
    """The input is well formed, but past a stated limit. The message names the limit."""


class FolderBusy(InputError):
    """Another command holds the folder."""


class RunError(RuntimeError):
    """The machine let a sound run down. The exit code is 1."""


class Interrupted(BaseException):
    """Ctrl-C or SIGTERM, with the exit code that the shell expects for it."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self.exit_code = 128 + number


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the known word nearest to a mistyped one, or nothing if none is near."""
    by_lower_case = {name.lower(): name for name in known}
    near = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[near[0]]}'?" if near else ""


def clipped(text: str) -> str:
    """A user's text, cut to a length that suits a message."""
    return text if len(text) <= 60 else f"{text[:57]}..."


def require_at_least(least: int, **arguments: int | None) -> None:
    """Refuse each argument that is neither None nor a whole number of at least `least`."""
    for name, value in arguments.items():
        if value is not None and (isinstance(value, bool) or not hasattr(value, "__index__") or value < least):
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def require_positive(**arguments: float | None) -> None:
    """Refuse each argument that is neither None nor a finite number above 0."""
    for name, value in arguments.items():
        if value is not None and not 0 < value < float("inf"):
            raise InputError(f"{name} must be a number above 0, not {value!r}.")
