"""The error that a user can mend."""

import errno
from collections.abc import Callable, Collection, Sequence
from difflib import get_close_matches
from typing import Any


class UserError(Exception):
    """A mistake in a file or setting. The message names the cause and the remedy.

    Attributes:
        cause: For a recording, the kind of fault in a few words that hold no id or path.
    """

    def __init__(self, message: str, cause: str = "file cannot be read") -> None:
        super().__init__(message)
        self.cause = cause


class SetupError(UserError):
    """A fault of the code or the machine, for which no recording is to blame."""


def refuse(problems: Sequence[str]) -> None:
    """Raise every problem at once, if there is any."""
    if problems:
        raise UserError("\n".join(problems))


def suggestion(typed: str, known: Collection[str]) -> str:
    """A sentence with the nearest of the known words, or with all of them if they are few."""
    if nearest := get_close_matches(typed, list(known), n=1):
        return f'Did you mean "{nearest[0]}"?'
    return f"Choose from: {', '.join(known)}." if len(known) <= 30 else "Check its spelling."


def require_choice(key: str, value: object, known: Collection[str]) -> None:
    """Refuse a setting that is not one of the known words."""
    if not isinstance(value, str) or value not in known:
        raise UserError(f'{key} cannot be "{value}". {suggestion(str(value), known)}')


def require_number(
    key: str, value: object, low: float, high: float = float("inf"), *, whole: bool = False
) -> None:
    """Refuse a setting that is not a number from `low` to `high`."""
    is_number = isinstance(value, int) or (isinstance(value, float) and not whole)
    if isinstance(value, bool) or not is_number or not low <= float(str(value)) <= high:
        bounds = f"of at least {low:g}" if high == float("inf") else f"from {low:g} to {high:g}"
        kind = "a whole number" if whole else "a number"
        raise UserError(f'{key} cannot be "{value}". Give {kind} {bounds}.')


def is_disk_full(error: BaseException | None) -> bool:
    """Whether an error, or one that led to it, comes from a full disk or quota."""
    while error is not None:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return True
        error = error.__cause__ or error.__context__
    return False


def returning_errors(work: Callable[[Any], Any], argument: Any) -> Exception | None:
    """Do the work and return its error, for a caller that would print more than our message."""
    try:
        work(argument)
    except Exception as error:
        return error
    return None
