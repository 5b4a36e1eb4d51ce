"""A manifest's rows as text, and the problems found in them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dementia_lightning.cohort.cells import PARSERS
from dementia_lightning.cohort.records import Layout
from dementia_lightning.cohort.sheets import (
    NO_VALUE,
    SPSS_MISSING,
    SUFFIXES,
    Sheet,
    folded,
    heading,
    open_sheet,
)
from dementia_lightning.errors import UserError, refuse, require_choice

FILES = ("recording", "table", "audio", "transcript")
COLUMNS = ("participant", "label", *FILES, "speaker", "site", "visit", *PARSERS)
MAX_ROWS = 100_000
MAX_MB = 100
MAX_CELL_CHARACTERS = 1000

_PROBLEMS_SHOWN = 20
_ALIKE_SHOWN = 5
_ITEMS_SHOWN = 8
_HEADERS_SHOWN = 60
_CHARACTERS_SHOWN = 80
_OTHER_WORDS = {
    "sex": ("gender",),
    "site": ("centre", "center", "hospital", "redcapdataaccessgroup"),
    "visit": ("session", "timepoint"),
    "start": ("begin", "onset"),
    "end": ("stop",),
    "mirrored": ("mirror", "flip"),
    "fps": ("framerate", "framespersecond"),
}
"""How other sheets' headers start. Such a column gets a note, and is never used unasked."""
_REDCAP_EVENTS = ("redcap_event_name", "Event Name")
_PARTICULARS = re.compile(r'"[^"]*"|\S*\d\S*|\S+\.json')


@dataclass(frozen=True)
class Row:
    """A row's number as the spreadsheet shows it, and its text under each of `COLUMNS`."""

    number: int
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass
class Findings:
    """What there is to say about a manifest. Rows with the same problem share one message."""

    file: str
    notes: list[str] = field(default_factory=list)
    problems: dict[str, list[Row]] = field(default_factory=dict)

    def problem(self, rows: Iterable[Row], message: str) -> None:
        self.problems.setdefault(message, []).extend(rows)

    def left_out(self, rows: Sequence[Row], why: str) -> None:
        if rows:
            count = "1 row is" if len(rows) == 1 else f"{len(rows)} rows are"
            self.notes.append(f"{self.where(row.number for row in rows)}: {count} left out, {why}.")

    def where(self, numbers: Iterable[int]) -> str:
        """Such as `cohort.xlsx, rows 7 and 19`."""
        rows = [str(number) for number in sorted(set(numbers))]
        return f"{self.file}, row{'s' * (len(rows) > 1)} {listed(rows)}" if rows else self.file

    def refuse(self) -> None:
        """Raise every problem at once, if there is any."""

        def without_file(message: str) -> str:
            typed = self.problems[message][0]["recording"]
            return message.removeprefix(typed.strip('"').replace("\\", "/"))

        lines = [f"{self.file}: {text}" for text, rows in self.problems.items() if not rows]
        for messages in alike((text for text, rows in self.problems.items() if rows), without_file):
            numbers = [row.number for message in messages for row in self.problems[message]]
            example = f", as in row {numbers[0]}" if messages[1:] else ""
            lines.append(f"{self.where(numbers)}{example}: {messages[0]}")
        refuse(briefly(lines))


def alike[T](problems: Iterable[T], message: Callable[[T], str]) -> list[list[T]]:
    """The problems in groups, each to be said once.

    Messages that differ only in numbers, file names or quoted cells are a group if they are many.
    """
    groups: list[list[T]] = []
    for kind in grouped(problems, lambda each: _PARTICULARS.sub("", message(each))).values():
        same = grouped(kind, message).values()
        groups += [kind] if len(same) > _ALIKE_SHOWN else same
    return groups


def briefly(problems: Sequence[str]) -> Sequence[str]:
    """As many problems as fit on a screen, and a count of the rest."""
    more = len(problems) - _PROBLEMS_SHOWN
    return [*problems[:_PROBLEMS_SHOWN], f"And {more} more."] if more > 1 else problems


def listed(items: Sequence[str], most: int = _ITEMS_SHOWN, word: str = "and") -> str:
    """Such as `a, b and c`, or `a, b and 30 more`."""
    if len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most} more"]
    return f" {word} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def quoted(items: Iterable[str], most: int = _ITEMS_SHOWN) -> str:
    """The distinct items, each in quotes, as a list in a sentence."""
    return listed([f'"{_shortened(item)}"' for item in dict.fromkeys(items)], most)


def _shortened(text: str) -> str:
    return text if len(text) <= _CHARACTERS_SHOWN else f"{text[:_CHARACTERS_SHOWN]}..."


def grouped[T, K: Hashable](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """The items under each key, in their order."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def headers_of(columns: Mapping[str, str | None]) -> dict[str, str]:
    """The header of each of `COLUMNS`, given the user's own. An empty one turns the column off."""
    for name in columns:
        require_choice("A key under data.columns", name, COLUMNS)
    own = {name: str(header) for name, header in columns.items() if header not in (None, name)}
    # A sheet's "Subject" that holds participants is not also our `subject`.
    taken = {heading(header) for header in own.values()}
    headers = {name: name for name in COLUMNS if heading(name) not in taken} | own
    return {name: header for name, header in headers.items() if header}


def read_rows(
    path: Path,
    headers: Mapping[str, str],
    required: Sequence[str],
    findings: Findings,
    layout: Layout,
) -> list[Row]:
    """The rows that have anything in our columns. Each one's file is under `recording`.

    Args:
        path: The manifest.
        headers: As from `headers_of`.
        required: The columns that must be there, apart from the file's.
        findings: Takes what is wrong.
        layout: Says which columns may name the file.
    """
    unread = {*FILES, *["speaker"] * (not layout.is_spoken)} - set(layout.columns)
    headers = {name: header for name, header in headers.items() if name not in unread}
    expected = [*required, *(n for n, header in headers.items() if n not in (header, "label"))]
    rows: list[Row] = []
    try:
        if path.suffix.lower() not in SUFFIXES:
            raise UserError("a manifest is a CSV, XLSX, XLS or ODS file. Save it as one of those.")
        with open_sheet(path, headers.values(), MAX_MB) as sheet:
            files = [
                n for n in layout.columns if n in headers and sheet.column(headers[n]) is not None
            ]
            if not files and layout.features is None:
                expected.append("recording" if layout.is_spoken else layout.columns[0])
            places = _places(sheet, headers, expected, layout.covariates, findings)
            places |= {"recording": places[files[0]]} if files and not layout.is_spoken else {}
            for number, cells in () if findings.problems else sheet.rows:
                for place in places.values():
                    if len(cells[place]) > MAX_CELL_CHARACTERS:
                        raise UserError(
                            f"row {number} has over {MAX_CELL_CHARACTERS:,} characters under "
                            f'"{sheet.header[place]}", the limit. Check its quotation marks.'
                        )
                text = {name: _tidy(cells[place]) for name, place in places.items()}
                if layout.is_spoken:
                    text |= {n: "" for n in (*files, "speaker") if _is_blank(text.get(n, ""))}
                    text["recording"] = next(filter(None, map(text.get, files)), "")
                if any(text.values()) or not (places and layout.columns):
                    rows.append(Row(number, text))
                if len(rows) > MAX_ROWS:
                    raise UserError(f"it has over {MAX_ROWS:,} rows, the limit. Split it.")
    except UserError as error:
        findings.problem([], str(error))
    if not rows and not findings.problems:
        findings.problem([], "there is no row under the header. Add one for each recording.")
    findings.refuse()
    _check_thousands(rows, ".," if sheet.decimal_commas else ",", findings)
    return rows


def _check_thousands(rows: Sequence[Row], marks: str, findings: Findings) -> None:
    for row in rows:
        for column in ("start", "end"):
            if re.match(rf"[1-9]\d{{0,2}}[{marks}]\d{{3}}(?!\d)", row[column]):
                findings.problem(
                    [row],
                    f'the mark in {column}, "{row[column]}", may be for thousands or decimals. '
                    "Use no thousands mark, and not exactly three decimals.",
                )


def _is_blank(cell: str) -> bool:
    return folded(cell) in NO_VALUE


def _tidy(cell: str) -> str:
    text = unicodedata.normalize("NFC", cell.strip())
    return "" if text.lower() in SPSS_MISSING else text


def _places(
    sheet: Sheet,
    headers: Mapping[str, str],
    expected: Sequence[str],
    covariates: Sequence[str],
    findings: Findings,
) -> dict[str, int]:
    """The place of each of our columns that the sheet has. Those that it lacks are one problem."""
    places = {
        name: at for name, typed in headers.items() if (at := sheet.column(typed)) is not None
    }
    if headers.get("visit") == "visit":
        for at in map(sheet.column, _REDCAP_EVENTS):
            if at is not None and at not in places.values():
                places.setdefault("visit", at)
    used = {*places.values(), *map(sheet.column, covariates)}
    spare = [typed for at, typed in enumerate(sheet.header) if typed and at not in used]
    if not places.keys() >= set(expected):
        # Whoever prepares a cohort goes on to train, and should have to mend the command once.
        needed = {*expected, *headers.keys() & {"participant", "label"}}
        missing = [name for name in COLUMNS if name in needed - places.keys()]
        keys = " ".join(f"data.columns.{name}=HEADER" for name in missing)
        names = listed([f'"{headers.get(name, name)}"' for name in missing], len(COLUMNS), "or")
        findings.problem(
            [],
            f"no column is headed {names}. Name yours with {keys}. "
            f"These headers are not recognised: {quoted(spare, _HEADERS_SHOWN) or 'none'}.",
        )
        if absent := [name for name in covariates if sheet.column(name) is None]:
            findings.problem([], f"data.covariates names {quoted(absent)}, which no column has.")
    for name in (name for name in COLUMNS if name in headers.keys() - places.keys()):
        if like := [typed for typed in spare if _looks_like(typed, name)]:
            findings.notes.append(
                f'{findings.file}: the column "{_shortened(like[0])}" is ignored. '
                f"To use it, name it with data.columns.{name}."
            )
    return places


def _looks_like(header: str, name: str) -> bool:
    return heading(header).startswith((heading(name), *_OTHER_WORDS.get(name, ())))
