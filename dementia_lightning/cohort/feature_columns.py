"""Choosing a sheet's feature columns by name or glob, and reading their numbers."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.numbers import number_blocks
from dementia_lightning.cohort.sheets import NO_VALUE, Sheet, folded, heading
from dementia_lightning.errors import UserError, suggestion

_NEVER = re.compile(
    r"|unnamed.*|#|no|nr|index|row|sample|label|recording|face|confidence|success|face score"
    r"|t|seconds|(approx |start |end )?(time ?(stamp)?|date)( (s|secs?|seconds|ms|msec))?"
    r"|frames?( (idx|index|number|num|no|count))?|(.* )?id|(study|video|pt|r)id|mrn"
    r"|(participant|patient|subject|person|record|face|track) ?(id|no|number|code)?"
)
"""The `words` of times, frame numbers, ids and a tracker's own bookkeeping."""
_NUMBER = re.compile(r"[<>~]? ?[-+\N{MINUS SIGN}]?([\d.,]*\d\.?(e[-+]?\d+)?|inf) ?%?")
"""A number, or a cell that is meant as one."""
_ROWS_LOOKED_AT = 2000


@dataclass(frozen=True)
class Numbers:
    """Some of a sheet's columns: their names, the rows' numbers, and `(rows, names)` values."""

    names: list[str]
    rows: list[int]
    values: NDArray[np.float64]


def words(header: str) -> str:
    """A header in lower case with spaces between its words: `StudyID` is `study id`."""
    return " ".join(re.findall(r"[^\W_]+|#", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))))


def with_default(patterns: Sequence[str], default: Sequence[str]) -> list[str]:
    """The patterns, after the default ones if they only leave columns out."""
    return [*default, *patterns] if all(p.startswith("-") for p in patterns) else [*patterns]


def choose_columns(
    header: Sequence[str], patterns: Sequence[str], taken: Collection[int] = ()
) -> dict[int, bool]:
    """The places of the columns that the patterns pick, and whether each was named in full.

    A pattern that starts with `-` takes columns out again. Globs pass over those that are `taken`.
    """
    chosen: dict[int, bool] = {}
    places = {heading(name): at for at, name in enumerate(header) if _may_be_feature(name)}
    for pattern in sorted(patterns, key=lambda pattern: pattern.startswith("-")):
        wanted = pattern.removeprefix("-")
        if (at := places.get(heading(wanted))) is not None:
            found = {at: True}
        else:
            matches = (
                at for at in places.values() if fnmatchcase(folded(header[at]), folded(wanted))
            )
            found = dict.fromkeys((at for at in matches if at not in taken), False)
        for at, is_named in found.items():
            if pattern == wanted:
                chosen[at] = is_named or chosen.get(at, False)
            else:
                chosen.pop(at, None)
    return dict(sorted(chosen.items()))


def require_each(header: Sequence[str], patterns: Sequence[str]) -> None:
    """Refuse a pattern that matches nothing, which is probably a typo, and a missing header."""
    filled = [folded(name) for name in header if name]
    is_count = filled in [[str(n + first) for n in range(len(filled))] for first in (0, 1)]
    if all(map(_NUMBER.fullmatch, filled)) and not is_count:
        raise UserError("its first row holds numbers. Add a header that names the columns.")
    columns = set(map(heading, header))
    features = {heading(name): name for name in header if _may_be_feature(name)}
    for pattern in patterns:
        wanted = pattern.removeprefix("-")
        is_a_column = heading(wanted) in columns
        if wanted == "*" or heading(wanted) in features or (is_a_column and wanted != pattern):
            continue
        if choose_columns(header, [wanted]):
            continue
        hint = suggestion(wanted, features.values())
        hint = "Times, frame numbers and ids are never features." if is_a_column else hint
        message = f'no feature column matches "{wanted}" of data.features. {hint}'
        raise UserError(message, cause="columns differ")


def read_numbers(sheet: Sheet, chosen: Mapping[int, bool]) -> Numbers:
    """The chosen columns, less those of text that were not named in full."""
    top = list(islice(sheet.rows, _ROWS_LOOKED_AT))
    columns = []
    for at, is_named in chosen.items():
        sheet.column(sheet.header[at])  # It refuses a name that heads two columns.
        cells = [text for _, row in top if (text := folded(row[at])) not in NO_VALUE]
        if is_named or 2 * sum(map(bool, map(_NUMBER.fullmatch, cells))) >= len(cells):
            _refuse_thousands(sheet, at, cells)
            columns.append(at)
    rest = replace(sheet, rows=chain(top, sheet.rows))
    blocks = list(number_blocks(rest, columns)) if columns else []
    values = np.concatenate([np.empty((0, len(columns))), *(block for _, block in blocks)])
    values[~(np.abs(values) < 1e30)] = np.nan  # As from a division by zero.
    rows = [number for numbers, _ in blocks for number in numbers]
    return Numbers([sheet.header[at] for at in columns], rows, values)


def _may_be_feature(name: str) -> bool:
    return not _NEVER.fullmatch(words(name))


def _refuse_thousands(sheet: Sheet, column: int, cells: Sequence[str]) -> None:
    mark = "." if sheet.decimal_commas else ","
    marked = [cell for cell in cells if mark in cell]
    if marked and all(re.fullmatch(rf"-?[1-9]\d{{0,2}}([{mark}]\d{{3}})+", c) for c in marked):
        raise UserError(
            f'under "{sheet.header[column]}", the mark in "{marked[0]}" may be for thousands or '
            "decimals. Save the numbers with no thousands mark, or as XLSX."
        )
