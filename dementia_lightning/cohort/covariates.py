"""What the clinic already knows of a participant: the manifest's columns in `data.covariates`."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from dementia_lightning.cohort import cells
from dementia_lightning.cohort.feature_columns import read_numbers
from dementia_lightning.cohort.records import Covariate, Recording
from dementia_lightning.cohort.rows import MAX_MB, Findings, Row, quoted
from dementia_lightning.cohort.sheets import NO_VALUE, Sheet, folded, heading, open_sheet
from dementia_lightning.errors import UserError, suggestion

MAX_CATEGORIES = 20
_MAX_NUMBERED_CATEGORIES = 6
"""APOE has six, such as 3/4. More of them that start with a digit are numbers with a unit."""
_OURS_TOO = ("age", "sex", "site")
_MISSING_CODES = re.compile(r"-9+|-?(7{2,}|8{2,}|9{2,}[78]?)")
_NEVER = ("participant", "label", "recording", "table")


def covariate_names(given: object) -> tuple[str, ...]:
    """`data.covariates` as headers, each once."""
    names = given if isinstance(given, list | tuple) else [given]
    return tuple(
        {heading(str(name)): str(name) for name in names if name not in (None, "")}.values()
    )


def category_key(value: object) -> str:
    """A category in the form in which they are compared, whatever its case or a trailing `.0`."""
    return cells.label_key(value) or str(value)


def read_covariates(
    path: Path,
    rows: Sequence[Row],
    names: Sequence[str],
    headers: Mapping[str, str],
    findings: Findings,
) -> dict[int, tuple[tuple[str, Covariate], ...]]:
    """Each row's covariates with their names, by the row's number.

    Args:
        path: The manifest.
        rows: Those in use.
        names: The covariates' headers.
        headers: As from `headers_of`.
        findings: Takes what is wrong.
    """
    if not names:
        return {}
    columns, numbers = {}, {row.number for row in rows}
    with open_sheet(path, headers.values(), MAX_MB) as sheet:
        used = [row for row in sheet.rows if row[0] in numbers]
    ours = {heading(header): name for name, header in headers.items()}
    people = {row.number: row["participant"] for row in rows}
    for name in names:
        header = headers.get(name, name) if name in _OURS_TOO else name
        role = ours.get(heading(header))
        try:
            values = _column(replace(sheet, rows=iter(used)), header, role)
            _refuse_names(name, values, [people[number] for number, _ in used])
            columns[role if role in _OURS_TOO else name] = values
        except UserError as error:
            findings.problem([], str(error))
    return {
        number: tuple((name, values[at]) for name, values in columns.items())
        for at, (number, _) in enumerate(used)
    }


def check_covariates(recordings: Sequence[Recording]) -> None:
    """Refuse a covariate that nobody has, or that two manifests write in different ways."""
    kinds: dict[str, set[type]] = {}
    for name, value in (pair for recording in recordings for pair in recording.covariates):
        kinds.setdefault(name, set()).update([] if value is None else [type(value)])
    for name, found in kinds.items():
        if not found:
            raise UserError(f'The covariate "{name}" is empty. Take it out of data.covariates.')
        if len(found) > 1:
            raise UserError(
                f'The covariate "{name}" holds numbers in one manifest and text in the other. '
                "Write it in the same way in both."
            )


def _column(sheet: Sheet, name: str, ours: str | None) -> list[Covariate]:
    """One column's values. `ours` is its name among `COLUMNS`, if it is one of them."""
    at = sheet.column(name)
    if at is None:
        hint = suggestion(name, [header for header in sheet.header if header])
        raise UserError(f'no column is headed "{name}", which data.covariates names. {hint}')
    if ours in _NEVER:
        raise UserError(f'"{name}" is the {ours} column. Take it out of data.covariates.')
    rows = list(sheet.rows)
    texts = [" ".join(row[at].split()) for _, row in rows]
    if ours in ("age", "sex"):
        try:
            return [cells.parse(ours, text) for text in texts]
        except ValueError:
            return [None] * len(texts)  # The row's own check names the cell.
    numbers = read_numbers(replace(sheet, rows=iter(rows)), {at: False}) if ours != "site" else None
    if numbers and numbers.names:
        values = [value if value == value else None for value in numbers.values[:, 0].tolist()]
        _refuse_codes(name, dict(zip(numbers.rows, values, strict=True)))
        return list(values)
    return _categories(name, texts)


def _categories(name: str, texts: Sequence[str]) -> list[Covariate]:
    """Each cell in the one spelling of its category."""
    missing = NO_VALUE - {"-"} if "+" in texts else NO_VALUE
    keys = [None if folded(text) in missing else category_key(text) for text in texts]
    spellings = dict(sorted(((k, t) for k, t in zip(keys, texts, strict=True) if k), reverse=True))
    numbered = [text for text in spellings.values() if text[0].isdigit()]
    if len(numbered) > _MAX_NUMBERED_CATEGORIES:
        raise UserError(
            f'the covariate "{name}" holds {quoted(sorted(numbered), 3)}. Give plain numbers, with '
            "no unit or range."
        )
    if len(spellings) > MAX_CATEGORIES:
        raise UserError(
            f'the covariate "{name}" has {len(spellings)} categories, and the limit is '
            f"{MAX_CATEGORIES}. Merge some, or take it out of data.covariates."
        )
    return [spellings[key] if key else None for key in keys]


def _refuse_codes(name: str, by_row: Mapping[int, float | None]) -> None:
    """Refuse a number such as 999 that lies far from the rest, as it stands for a missing value."""
    known = {row: value for row, value in by_row.items() if value is not None}
    codes = {row: value for row, value in known.items() if _MISSING_CODES.fullmatch(f"{value:g}")}
    rest = sorted(value for row, value in known.items() if row not in codes)
    for row, code in codes.items() if len(set(rest)) > 1 else ():
        span = rest[-1] - rest[0]
        if code > rest[-1] + span or (code < 0 <= rest[0]) or code < rest[0] - 3 * span:
            raise UserError(
                f"row {row}: {name} is {code:g}, and the others are {rest[0]:g} to {rest[-1]:g}. "
                "If that means that it is unknown, leave such cells empty."
            )


def _refuse_names(name: str, values: Sequence[Covariate], people: Sequence[str]) -> None:
    """Categories appear in the report, so they must not be people's names or notes on them."""
    pairs = {pair for pair in zip(values, people, strict=True) if isinstance(pair[0], str)}
    sizes = Counter(value for value, _ in pairs)
    if len(sizes) > _MAX_NUMBERED_CATEGORIES and 2 * list(sizes.values()).count(1) > len(sizes):
        raise UserError(
            f'most categories of the covariate "{name}" have only one participant. Merge some, or '
            "take it out of data.covariates."
        )
