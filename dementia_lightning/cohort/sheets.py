"""A table in a CSV or XLSX file, as people save it.

Messages here follow the file's name, which the caller adds.
"""

import csv
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cached_property, lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from dementia_lightning.errors import UserError

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
HEADER_WITHIN_ROWS = 50
MAX_COLUMNS = 16_384
"""As in Excel."""
MAX_ROW_CHARACTERS = 1_000_000
MAX_ROW_NUMBER = 2_000_000
"""Empty rows count too. Excel may write a million of them."""
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "-", "?"})
"""Ways to say that there is no value, in lower case. They never apply to ids."""

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_CHARACTERS = 100_000
_SURELY_THE_HEADER = 3  # Wanted names in one row. A title may hold one or two.
_WRONG_FILE = "Check that it is the right file, or split it."
_NO_LINE_ENDS = "Check that it is the right file, and that each row is on a line of its own."

Row = tuple[int, list[str]]
"""A row's number as a spreadsheet shows it, and its cells."""


@dataclass(frozen=True)
class Sheet:
    """A table whose rows are read as they are used.

    Attributes:
        header: The column names as typed.
        rows: The rows under the header that are not empty, each as wide as the header.
        decimal_commas: Whether it has semicolons between cells, as is usual where 1.5 is 1,5.
    """

    header: Sequence[str]
    rows: Iterator[Row]
    decimal_commas: bool

    def column(self, name: str) -> int | None:
        """The index of the column with this name, whatever its case and spacing."""
        count = self._headings.count(heading(name))
        if count > 1:
            raise UserError(f'{count} columns are headed "{name}". Rename all but one.')
        return self._headings.index(heading(name)) if count else None

    @cached_property
    def _headings(self) -> list[str]:
        return [heading(typed) for typed in self.header]


def folded(text: str) -> str:
    """Text without the differences of case, spacing and Unicode form that a reader overlooks."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(maxsize=1024)
def heading(text: str) -> str:
    """A column name in the form in which names are compared: `Left wrist X` is `left_wrist_x`."""
    return re.sub(r"[ _.-]", "", folded(text))


def require_size(size: int, limit_mb: int) -> None:
    """Refuse a file of more than `limit_mb` megabytes."""
    if size > limit_mb * 1_000_000:
        raise UserError(
            f"it holds {size / 1e6:,.0f} MB, and the limit is {limit_mb:,} MB. {_WRONG_FILE}"
        )


@contextmanager
def open_sheet(path: Path, wanted: Collection[str], limit_mb: int) -> Iterator[Sheet]:
    """The table in a file. Its header is the row that has most of the `wanted` column names.

    That one rule passes over titles, and picks the separator of a CSV and the sheet of a workbook.
    """
    require_size(path.stat().st_size, limit_mb)
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    with ExitStack() as files:
        readings = _worksheets(path, limit_mb, files) if is_workbook else _separated(path, files)
        names = {heading(name) for name in wanted}
        candidates = [_Candidate.find(title, rows, names) for title, rows in readings.items()]
        best = max(candidates, key=lambda candidate: candidate.fit)
        if best.error and not best.fit[0]:
            raise best.error
        if not best.header:
            raise UserError("it is empty. Give it a header and a row under that.")
        rivals = [f'"{other.title}"' for other in candidates if other.fit[0] == best.fit[0] > 0]
        if is_workbook and len(rivals) > 1:
            raise UserError(
                f"the sheets {' and '.join(rivals)} each have the columns to read. "
                "Hide or remove all but one."
            )
        yield Sheet(best.header, _table(best, is_workbook), best.title == ";")


@dataclass(frozen=True)
class _Candidate:
    """One way to read the file, and the best header that it gives."""

    title: str
    fit: tuple[int, int]
    header: list[str]
    rest: Iterator[Row]
    error: UserError | None

    @classmethod
    def find(cls, title: str, rows: Iterator[Row], names: set[str]) -> "_Candidate":
        top: list[Row] = []
        fits, error, searched = [], None, 0
        try:
            for number, cells in islice(rows, HEADER_WITHIN_ROWS):
                filled = [cell for cell in cells if cell.strip()]
                top.append((number, cells))
                has_index = bool(filled) and not cells[0]  # pandas leaves that header empty.
                matches = len(names.intersection(map(heading, filled)))
                fits.append((matches, len(filled) + has_index))
                searched += sum(map(len, filled))
                if fits[-1][0] >= _SURELY_THE_HEADER or searched > _HEADER_WITHIN_CHARACTERS:
                    break
        except UserError as problem:  # The wrong separator breaks quoting, so this may not matter.
            error = problem
        if not any(filled for _, filled in fits):
            return cls(title, (0, 0), [], rows, error)
        at = fits.index(max(fits))
        header = [cell.strip() for cell in top[at][1]]
        return cls(title, fits[at], header, chain(top[at + 1 :], rows), error)


def _table(found: _Candidate, is_workbook: bool) -> Iterator[Row]:
    width = len(found.header)
    for number, cells in found.rest:
        if number > MAX_ROW_NUMBER:
            raise UserError(f"it has over {MAX_ROW_NUMBER:,} rows, the limit. {_WRONG_FILE}")
        if not any(cells):
            continue
        if len(cells) != width:
            if not is_workbook and "".join(cells[width:]).strip():
                raise UserError(
                    f"row {number} has more cells than the header's {width}. "
                    "Put quotes around any cell that holds the separator."
                )
            cells = cells[:width]
        if "".join(cells).strip():
            yield number, cells + [""] * (width - len(cells))
    if found.error:
        raise found.error


def _separated(path: Path, files: ExitStack) -> dict[str, Iterator[Row]]:
    def rows(separator: str) -> Iterator[Row]:
        number = length = 0

        def lines() -> Iterator[str]:
            nonlocal length  # Of the row so far. With quotes, a row may take many lines.
            file = files.enter_context(path.open(encoding="utf-8-sig", newline=""))
            while line := file.readline(MAX_ROW_CHARACTERS + 1):
                length += len(line)
                if length > MAX_ROW_CHARACTERS:
                    raise _too_long(number + 1)
                yield line

        try:
            # Without `strict`, a quote that is never closed swallows the rows after it.
            reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
            for number, cells in enumerate(reader, 1):
                if len(cells) > MAX_COLUMNS:
                    raise _too_wide(f"row {number}")
                length = 0
                yield number, cells
        except UnicodeError:
            raise UserError('it is not UTF-8 text. Save it as "CSV UTF-8" or as XLSX.') from None
        except csv.Error as error:
            raise UserError(
                f"row {number + 1} is not valid CSV ({error}). Check its quotation marks."
            ) from None
        except OSError as error:
            raise UserError(f"it cannot be read ({error.strerror}).") from None

    return {separator: rows(separator) for separator in _SEPARATORS}


def _too_long(number: int) -> UserError:
    return UserError(
        f"row {number} has over {MAX_ROW_CHARACTERS:,} characters, the limit. {_NO_LINE_ENDS}"
    )


def _too_wide(row: str) -> UserError:
    return UserError(f"{row} has over {MAX_COLUMNS:,} cells, the limit. {_NO_LINE_ENDS}")


@contextmanager
def _workbook_errors() -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise UserError(
            f"it does not open as a workbook ({error}). Save it again as XLSX, with no password."
        ) from None


def _worksheets(path: Path, limit_mb: int, files: ExitStack) -> dict[str, Iterator[Row]]:
    import openpyxl  # Slow to import, and most sheets are CSV.

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # Some programs declare too few rows.
        with _workbook_errors():
            cells: Iterable[Any]
            for number, cells in enumerate(sheet.iter_rows(), 1):
                shown = [_shown(cell) for cell in cells]
                if sum(map(len, shown)) > MAX_ROW_CHARACTERS:
                    raise _too_long(number)
                yield number, shown

    warnings.filterwarnings("ignore", module="openpyxl")  # About styles that it does not keep.
    with _workbook_errors():
        with zipfile.ZipFile(path) as archive:
            require_size(sum(part.file_size for part in archive.infolist()), limit_mb)
            _require_narrow_rows(archive)
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        files.callback(book.close)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    return {sheet.title: rows(sheet) for sheet in visible} or {"": iter(())}


def _require_narrow_rows(archive: zipfile.ZipFile) -> None:
    """Count the tags of cells and rows, as openpyxl would take a minute over one huge row."""
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            with archive.open(name) as part:
                while xml := part.read(4_000_000):
                    if xml.count(b"<c ") + xml.count(b"<c>") > MAX_COLUMNS * (
                        xml.count(b"<row") + 1
                    ):
                        raise _too_wide("a row")


def _shown(cell: Any) -> str:
    """A workbook's cell as the text that its user sees, though never rounded."""
    value = cell.value
    if isinstance(value, time):
        value = datetime.combine(datetime.min, value) - datetime.min
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        # Excel stores a typed 1:30 as an hour and a half, and shows it without seconds.
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        return f"{clock}:{seconds:06.3f}" if "s" in cell.number_format.lower() else clock
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if type(value) in (int, float) and value == int(value):
        padded = set(cell.number_format) == {"0"}
        return str(int(value)).zfill(len(cell.number_format) if padded else 0)
    return "" if value is None else str(value)
