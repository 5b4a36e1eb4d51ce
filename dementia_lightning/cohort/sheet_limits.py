"""How large a table may be."""

from dementia_lightning.errors import UserError

MAX_COLUMNS = 16_384
"""As in Excel."""
MAX_ROW_CHARACTERS = 1_000_000
MAX_ROW_NUMBER = 2_000_000
"""Empty rows count too. Excel may write a million of them."""

_WRONG_FILE = "Check that it is the right file, or split it."
_NO_LINE_ENDS = "Check that it is the right file, and that each row is on a line of its own."


def require_size(size: int, limit_mb: int) -> None:
    """Refuse a file of more than `limit_mb` megabytes."""
    if size > limit_mb * 1_000_000:
        raise UserError(
            f"it holds {size / 1e6:,.0f} MB, and the limit is {limit_mb:,} MB. {_WRONG_FILE}"
        )


def too_many_rows() -> UserError:
    """The error for a table past `MAX_ROW_NUMBER`."""
    return UserError(f"it has over {MAX_ROW_NUMBER:,} rows, the limit. {_WRONG_FILE}")


def too_long(number: int) -> UserError:
    """The error for a row past `MAX_ROW_CHARACTERS`."""
    return UserError(
        f"row {number} has over {MAX_ROW_CHARACTERS:,} characters, the limit. {_NO_LINE_ENDS}"
    )


def too_wide(row: str) -> UserError:
    """The error for a row past `MAX_COLUMNS`."""
    return UserError(f"{row} has over {MAX_COLUMNS:,} cells, the limit. {_NO_LINE_ENDS}")
