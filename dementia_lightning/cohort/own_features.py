"""Features that are columns of the manifest itself."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dementia_lightning.cohort.feature_columns import (
    choose_columns,
    read_numbers,
    require_each,
    with_default,
)
from dementia_lightning.cohort.records import FeatureRow
from dementia_lightning.cohort.rows import MAX_MB, Findings, Row, quoted
from dementia_lightning.cohort.sheets import SUFFIXES, heading, open_sheet
from dementia_lightning.errors import UserError
from dementia_lightning.files import fingerprint

_PEOPLE_TO_TELL = 8
_DIGITS_OF_ONE_PERSON = 12
"""With so many digits after each number's first, two people's rows do not agree by chance."""


def own_features(
    path: Path,
    rows: Sequence[Row],
    patterns: Sequence[str],
    headers: Collection[str],
    findings: Findings,
) -> dict[int, FeatureRow] | None:
    """Each row's features by its number, or `None` if they are in the files that the rows name.

    Args:
        path: The manifest.
        rows: Its rows.
        patterns: `data.features`. With none, every column of numbers is one.
        headers: Those of the manifest's own columns, such as `age`, which only their name picks.
        findings: Takes what is wrong, and a note on the columns that were picked.
    """
    has_files = "recording" in rows[0].cells
    takes_all = "*" in with_default(patterns, ["*"])
    if has_files and not patterns:
        return None
    try:
        with open_sheet(path, headers, MAX_MB) as sheet:
            ours = set(map(heading, headers))
            taken = [at for at, name in enumerate(sheet.header) if heading(name) in ours]
            chosen = choose_columns(sheet.header, with_default(patterns, ["*"]), taken)
            numbers = read_numbers(sheet, chosen)
            named = {sheet.header[at] for at, is_named in chosen.items() if is_named}
            kept = np.isfinite(numbers.values).any(0) | np.isin(numbers.names, list(named))
            if has_files and not kept.any():
                return None
            if has_files and takes_all and _names_tables(rows):
                raise UserError(
                    "data.features could mean this sheet's own columns, or those of the files "
                    'under "recording". Name the sheet\'s columns, or head the files\' one "table".'
                )
            require_each(sheet.header, patterns)
    except UserError as error:
        raise UserError(f"{findings.file}: {error}") from None
    if not kept.any():
        raise UserError(
            f"{findings.file} has no column of numbers to use as features. Add some, or name a "
            'file of features for each row in a column headed "table".'
        )
    names = tuple(name for name, keep in zip(numbers.names, kept, strict=True) if keep)
    note = f"{findings.file}: the features are {quoted(names, 200 if takes_all else 5)}."
    if text := [sheet.header[at] for at in chosen if sheet.header[at] not in numbers.names]:
        note += f" These hold text, and are not: {quoted(text)}."
    findings.notes.append(note)
    as_used = numbers.values[:, kept].astype(np.float32)  # Programs save more digits, or fewer.
    values = dict(zip(numbers.rows, as_used.tolist(), strict=True))
    if takes_all:
        table = pd.DataFrame([values[row.number] for row in rows], columns=names)
        _refuse_ids(table.drop(columns=list(named)), [row["participant"] for row in rows], findings)
    found, seen = {}, Counter[str]()
    for row in rows:
        seen[person := row["participant"]] += 1
        name = f"{person} #{seen[person]}" if person else f"row {row.number}"
        found[row.number] = _feature_row(name, names, values[row.number])
    return found


def _names_tables(rows: Sequence[Row]) -> bool:
    return any(row["recording"].lower().endswith((*SUFFIXES, ".npy")) for row in rows)


def _refuse_ids(table: pd.DataFrame, people: Sequence[str], findings: Findings) -> None:
    """Ask about whole numbers that no two people share. Ids often follow the order of enrolment."""
    whole = table.loc[:, (table % 1 == 0).all()]
    owners = pd.Series(people)
    if owners.nunique() >= _PEOPLE_TO_TELL:
        for name in (n for n in whole if owners.groupby(whole[n]).nunique().max() == 1):
            raise UserError(
                f'{findings.file}: "{name}" has a different whole number for each person, as an id '
                f"would. Leave it out with 'data.features=[-{name}]', or use it with "
                f"'data.features=[*,{name}]'."
            )


def _feature_row(name: str, columns: tuple[str, ...], numbers: list[float]) -> FeatureRow:
    values = tuple(number if number == number else None for number in numbers)
    digits = (re.sub(r"e.*|\D", "", f"{value:.6e}").rstrip("0") for value in values if value)
    is_personal = sum(len(each) - 1 for each in digits) >= _DIGITS_OF_ONE_PERSON
    content = sorted(zip(map(heading, columns), values, strict=True))
    digest = fingerprint(content if is_personal else [name, content])
    return FeatureRow(name, columns, values, digest, is_personal)
