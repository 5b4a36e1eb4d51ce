"""The visible sheets of an XLSX, XLS or ODS file, with each cell as the text that its user sees.

Each library is imported when it is needed, as most tables are CSV.
"""

import io
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, time, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from dementia_lightning.cohort.sheet_limits import (
    MAX_COLUMNS,
    MAX_ROW_CHARACTERS,
    require_size,
    too_long,
    too_wide,
)
from dementia_lightning.errors import UserError
from dementia_lightning.files import checksum

_MAX_ODS_CELLS = 5_000_000
_Sheets = dict[str, Iterable[list[str]]]


def worksheets(
    path: Path, limit_mb: int, files: ExitStack
) -> dict[str, Iterator[tuple[int, list[str]]]]:
    """Each sheet's numbered rows, under its title. `files` closes the workbook."""

    def numbered(title: str, rows: Iterable[list[str]]) -> Iterator[tuple[int, list[str]]]:
        seen = []
        with _workbook_errors():
            for number, cells in enumerate(whole.get(title, rows), 1):
                if sum(map(len, cells)) > MAX_ROW_CHARACTERS:
                    raise too_long(number)
                seen.append(cells)
                yield number, list(cells)
        whole[title] = seen

    whole = _read_before(checksum(path))
    with _workbook_errors():
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                require_size(sum(part.file_size for part in archive.infolist()), limit_mb)
                _require_narrow_rows(archive)
        sheets = READERS[path.suffix.lower()](path, files)
    return {title: numbered(title, rows) for title, rows in sheets.items()} or {"": iter(())}


@lru_cache(maxsize=1)
def _read_before(content: str) -> _Sheets:
    """The last workbook's sheets. A manifest is read for its rows, features and covariates."""
    return {}


@contextmanager
def _workbook_errors() -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # The libraries pass on whatever their zip and XML parsers raise.
        raise UserError(
            f"it does not open as a workbook ({error}). Save it again as XLSX, with no password."
        ) from None


def _require_narrow_rows(archive: zipfile.ZipFile) -> None:
    """Count the tags of cells and rows, as openpyxl would take a minute over one huge row."""
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            with archive.open(name) as part:
                while xml := part.read(4_000_000):
                    if xml.count(b"<c ") + xml.count(b"<c>") > MAX_COLUMNS * (
                        xml.count(b"<row") + 1
                    ):
                        raise too_wide("a row")


def _xlsx(path: Path, files: ExitStack) -> _Sheets:
    import openpyxl

    def rows(sheet: Any) -> Iterator[list[str]]:
        sheet.reset_dimensions()  # Some programs declare too few rows.
        for cells in sheet.iter_rows():
            yield [_shown(cell.value, cell.number_format or "") for cell in cells]

    warnings.filterwarnings("ignore", module="openpyxl")  # About styles that it does not keep.
    book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    files.callback(book.close)
    return {sheet.title: rows(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _xls(path: Path, files: ExitStack) -> _Sheets:
    import xlrd

    def shown(cell: Any) -> str:
        value, style = cell.value, book.format_map[book.xf_list[cell.xf_index].format_key]
        number_format = style.format_str or ""
        if cell.ctype == xlrd.XL_CELL_DATE:
            is_date = value >= 1 and "[h" not in number_format.lower()
            value = xlrd.xldate_as_datetime(value, book.datemode) if is_date else timedelta(value)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code[value]
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        return _shown(value, number_format)

    book = files.enter_context(
        xlrd.open_workbook(path, io.StringIO(), formatting_info=True, ragged_rows=True)
    )
    return {
        sheet.name: ([*map(shown, cells)] for cells in sheet.get_rows())
        for sheet in book.sheets()
        if not sheet.visibility
    }


def _ods(path: Path, files: ExitStack) -> _Sheets:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    def shown(value: Any) -> str:
        # The library does not say how a cell is formatted, and so what a typed 1:30 looks like.
        if isinstance(value, time) and value != time() == value.replace(hour=0, minute=0):
            return f"{_shown(value, 'h:mm')} or {_shown(value, 'h:mm')}:00"
        return _shown(value, "h:mm:ss")

    def rows(name: str) -> Iterator[list[str]]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        for cells in sheet.to_python(skip_empty_area=False):
            yield [*map(shown, cells)]

    _require_few_cells(path)
    book = files.enter_context(CalamineWorkbook.from_path(path))
    return {
        sheet.name: rows(sheet.name)
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible
    }


def _require_few_cells(path: Path) -> None:
    """An ODS file says how often a row or cell repeats, and the library writes each one out."""
    table, office = (
        f"{{urn:oasis:names:tc:opendocument:xmlns:{n}:1.0}}" for n in ("table", "office")
    )
    rows = columns = height = width = cells = 0
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        for event, tag in ElementTree.iterparse(content, ("start", "end")):
            if event == "end":
                tag.clear()
            elif tag.tag == f"{table}table":
                cells, rows, height, width = cells + height * width, 0, 0, 0
            elif tag.tag == f"{table}table-row":
                rows, columns = rows + int(tag.get(f"{table}number-rows-repeated", 1)), 0
            elif tag.tag.endswith("table-cell"):
                columns += int(tag.get(f"{table}number-columns-repeated", 1))
                if tag.get(f"{office}value-type"):
                    height, width = rows, max(width, columns)
    if cells + height * width > _MAX_ODS_CELLS:
        raise UserError(f"it spans over {_MAX_ODS_CELLS:,} cells, the limit. Save it as CSV.")


READERS: dict[str, Callable[[Path, ExitStack], _Sheets]] = {
    ".xlsx": _xlsx,
    ".xlsm": _xlsx,
    ".xls": _xls,
    ".ods": _ods,
}


def _shown(value: Any, number_format: str) -> str:
    """A cell as the text that its user sees, though never rounded."""
    if isinstance(value, time):
        value = datetime.combine(datetime.min, value) - datetime.min
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        # Excel stores a typed 1:30 as an hour and a half, and shows it without seconds.
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        return f"{clock}:{seconds:06.3f}" if "s" in number_format.lower() else clock
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if type(value) in (int, float) and value % 1 == 0:
        return str(int(value)).zfill(len(number_format) if set(number_format) == {"0"} else 0)
    return "" if value is None else str(value)
