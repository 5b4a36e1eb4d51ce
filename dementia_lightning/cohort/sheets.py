"""A table in a text file or workbook, as people save it.

Messages here follow the file's name, which the caller adds.
"""

import csv
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice
from pathlib import Path

from dementia_lightning.cohort import workbooks
from dementia_lightning.cohort.sheet_limits import (
    MAX_COLUMNS,
    MAX_ROW_CHARACTERS,
    MAX_ROW_NUMBER,
    require_size,
    too_long,
    too_many_rows,
    too_wide,
)
from dementia_lightning.errors import UserError

SUFFIXES = (".csv", ".tsv", ".txt", *workbooks.READERS)
HEADER_WITHIN_ROWS = 50
SPSS_MISSING = frozenset({"#null!", "."})
"""What SPSS, and also Stata and SAS, write for a missing value, even that of an id."""
NO_VALUE = SPSS_MISSING | {"", "na", "n/a", "#n/a", "nan", "null", "-", "?"}
"""Ways to say that there is no value, in lower case."""

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_CHARACTERS = 100_000
_SURELY_THE_HEADER = 3  # Wanted names in one row. A title may hold one or two.
_ENCODING_WITHIN_BYTES = 100_000_000
_NOT_TEXT = 'it is not text, or it is damaged. Save it as "CSV UTF-8" or as XLSX.'

Row = tuple[int, list[str]]
"""A row's number as a spreadsheet shows it, and its cells."""


@dataclass(frozen=True)
class Sheet:
    """A table whose rows are read as they are used.

    Attributes:
        header: The column names as typed.
        rows: The rows under the header that are not empty, each as wide as the header.
        decimal_commas: Whether it has semicolons between cells, as is usual where 1.5 is 1,5.
        above: The cells of each row above the header.
    """

    header: Sequence[str]
    rows: Iterator[Row]
    decimal_commas: bool
    above: Sequence[Sequence[str]] = ()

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


def text_encoding(path: Path, within: int = _ENCODING_WITHIN_BYTES) -> str | None:
    """The encoding of a file, or `None` if it is not text."""
    import chardet

    with path.open("rb") as file:
        top = file.read(min(within, path.stat().st_size))
    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(top, encoding_era=era, max_bytes=within, prefer_superset=True)["encoding"]


@contextmanager
def open_sheet(
    path: Path, wanted: Collection[str] | Callable[[str], object], limit_mb: int
) -> Iterator[Sheet]:
    """The table in a file. Its header is the row that has most of the `wanted` column names.

    That one rule passes over titles, and picks the separator of a CSV and the sheet of a workbook.
    `wanted` may also be a test of a name.
    """
    require_size(path.stat().st_size, limit_mb)
    is_workbook = path.suffix.lower() in workbooks.READERS
    names = () if callable(wanted) else {heading(name) for name in wanted}
    is_wanted = wanted if callable(wanted) else lambda name: heading(name) in names
    with ExitStack() as files:
        readings = (
            workbooks.worksheets(path, limit_mb, files) if is_workbook else _separated(path, files)
        )
        candidates = []
        for title, rows in readings.items():
            candidates.append(_Candidate.find(title, rows, is_wanted))
            if not is_workbook and candidates[-1].fit[0] >= _SURELY_THE_HEADER:
                break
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
        yield Sheet(best.header, _table(best, is_workbook), best.title == ";", best.above)


@dataclass(frozen=True)
class _Candidate:
    """One way to read the file, and the best header that it gives."""

    title: str
    fit: tuple[int, int]
    header: list[str]
    rest: Iterator[Row]
    error: UserError | None
    above: Sequence[list[str]] = ()

    @classmethod
    def find(
        cls, title: str, rows: Iterator[Row], is_wanted: Callable[[str], object]
    ) -> "_Candidate":
        top: list[Row] = []
        fits, error, searched = [], None, 0
        try:
            for number, cells in islice(rows, HEADER_WITHIN_ROWS):
                filled = [cell for cell in cells if cell.strip()]
                top.append((number, cells))
                has_index = bool(filled) and not cells[0]  # pandas leaves that header empty.
                matches = len({heading(cell) for cell in filled if is_wanted(cell)})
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
        above = [cells for _, cells in top[:at]]
        return cls(title, fits[at], header, chain(top[at + 1 :], rows), error, above)


def _table(found: _Candidate, is_workbook: bool) -> Iterator[Row]:
    width = len(found.header)
    for number, cells in found.rest:
        if number > MAX_ROW_NUMBER:
            raise too_many_rows()
        if not any(cells):
            continue
        if len(cells) != width:
            if not is_workbook and "".join(cells[width:]).strip():
                raise UserError(
                    f"row {number} has more cells than the header's {width}. "
                    "Put quotes around any cell that holds the separator."
                )
            cells = cells[:width] + [""] * (width - len(cells))
        if any(map(str.strip, cells)):
            yield number, cells
    if found.error:
        raise found.error


def _separated(path: Path, files: ExitStack) -> dict[str, Iterator[Row]]:
    def rows(separator: str) -> Iterator[Row]:
        number = length = 0

        def lines() -> Iterator[str]:
            nonlocal length  # Of the row so far. With quotes, a row may take many lines.
            file = files.enter_context(path.open(encoding=encoding, newline=""))
            while line := file.readline(MAX_ROW_CHARACTERS + 1):
                length += len(line)
                if length > MAX_ROW_CHARACTERS:
                    raise too_long(number + 1)
                yield line

        try:
            # Without `strict`, a quote that is never closed swallows the rows after it.
            reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
            for number, cells in enumerate(reader, 1):
                if len(cells) > MAX_COLUMNS:
                    raise too_wide(f"row {number}")
                length = 0
                yield number, cells
        except UnicodeError:
            raise UserError(_NOT_TEXT) from None
        except csv.Error as error:
            raise UserError(
                f"row {number + 1} is not valid CSV ({error}). Check its quotation marks."
            ) from None

    try:
        encoding = text_encoding(path)
    except OSError as error:
        raise UserError(f"it cannot be read ({error.strerror}).") from None
    if encoding is None:
        raise UserError(_NOT_TEXT)
    return {separator: rows(separator) for separator in _SEPARATORS}
