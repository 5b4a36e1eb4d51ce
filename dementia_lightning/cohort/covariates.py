"""What the clinic already knows of a participant: the manifest's columns in `data.covariates`."""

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
_NEVER = ("participant", "label", "recording", "table")


def covariate_names(given: object) -> tuple[str, ...]:
    """`data.covariates` as headers, each once."""
    names = given if isinstance(given, list | tuple) else [given]
    return tuple(
        {heading(str(name)): str(name) for name in names if name not in (None, "")}.values()
    )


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
    for name in names:
        try:
            columns[name] = _column(replace(sheet, rows=iter(used)), name, ours.get(heading(name)))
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
        return [value if value == value else None for value in numbers.values[:, 0].tolist()]
    return _categories(name, texts)


def _categories(name: str, texts: Sequence[str]) -> list[Covariate]:
    """Each cell in the one spelling of its category."""
    missing = NO_VALUE - {"-"} if "+" in texts else NO_VALUE
    keys = [None if folded(text) in missing else cells.label_key(text) or text for text in texts]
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
