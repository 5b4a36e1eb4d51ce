"""A keypoint table in any layout, as one with a column for each value of each joint."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.feature_columns import words
from dementia_lightning.cohort.numbers import number_blocks
from dementia_lightning.cohort.sheets import Row, Sheet, heading
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.clocks import (
    clock_kind,
)
from dementia_lightning.landmarks.detections import (
    PICTURE_SIDES,
    POINTS,
    Points,
    require_frames,
)
from dementia_lightning.landmarks.formats import skeletons
from dementia_lightning.landmarks.formats.columns import Columns, columns_of, parsed

TRACK = re.compile(r"(track|tracker|individual)s?( (id|idx|index|name))?")
PERSON = re.compile(r"(person|people|instance|pose|detection|subject)( ?(id|idx|index|no|num))?")
_JOINT = r"(landmark|lm|key ?point|kp|joint|node|body ?part|point|marker)s?"
_JOINT_COLUMNS = (rf"{_JOINT}( (name|id|idx|index|no|num|number))?", "id|idx|index", "name|part")
"""In a table with a row for each joint, what may say which it is. The likeliest is first."""
_PART = re.compile(r"(landmark )?(type|part|group|component)")
_NOT_PLAIN = re.compile(r":|^\D+\d|\d\D*\.[a-z]", re.IGNORECASE)
"""A time of day, or the name of a picture."""
_MAX_SPARE = 20


@dataclass(frozen=True)
class Table:
    """With a row for each frame, or each person in a frame.

    Attributes:
        rows: Each one's number in the file.
        values: `(rows, columns)`, of just the columns that `columns` names.
        places: Where each of those is in `values`.
        texts: The cells of the columns that are of no point, by header.
        people_are_tracks: Whether each person's columns are meant to stay with that person.
    """

    columns: Columns
    rows: list[int]
    values: Points
    places: dict[int, int]
    texts: dict[str, list[str]]
    people_are_tracks: bool = False


def table_of(sheet: Sheet, every_joint: bool) -> Table:
    """The sheet's values. Unless `every_joint`, those that are not `POINTS` may be left unread."""
    plain = [found[1] for name in sheet.header if (found := parsed(name)) and not found[0]]
    if plain.count("x") > 1 and any(map(any, sheet.above)):
        return replace(_wide(_with_one_header(sheet), every_joint), people_are_tracks=True)
    if not {"x", "y"} <= {*plain}:
        return _wide(sheet, every_joint)
    top = [*islice(sheet.rows, 1)]
    sheet = replace(sheet, rows=chain(top, sheet.rows))
    named = (at for _, cells in top for at, cell in enumerate(cells) if _is_joint(cell))
    joint = next(named, first_header(sheet.header, _JOINT_COLUMNS))
    return _wide(sheet, every_joint) if joint is None else _long(sheet, joint)


def _is_joint(cell: str) -> bool:
    return skeletons.joint_name(cell.rpartition(".")[2]) in skeletons.SPELLINGS.values()


def first_header(headers: Sequence[str], patterns: Sequence[str | re.Pattern[str]]) -> int | None:
    """The place of a header whose words fit the earliest of the patterns that any does."""
    spelled = [words(name) for name in headers]
    matches = (at for p in patterns for at, name in enumerate(spelled) if re.fullmatch(p, name))
    return next(matches, None)


def _with_one_header(sheet: Sheet) -> Sheet:
    """DeepLabCut and pandas write the person, the joint and x or y in rows of their own."""
    above = [row for row in sheet.above if sum(map(bool, row)) > 1 and heading(row[0]) != "scorer"]
    levels = map(_unmerged, above)
    names = [" ".join(parts).strip() for parts in zip(*levels, sheet.header, strict=False)]
    top = [*islice(sheet.rows, 1)]
    if not parsed(sheet.header[0]):  # The first column is an index.
        corner = [row[0] for row in (*above, sheet.header)]
        if top and not any(top[0][1][1:]) and not re.search(r"\d", top[0][1][0]):
            corner.append(top.pop()[1][0])  # pandas gives its name a row.
        unnamed = "frame" if "coords" in map(heading, corner) else ""
        names[0] = next(filter(clock_kind, corner), unnamed)
    return Sheet(names, chain(top, sheet.rows), sheet.decimal_commas)


def _unmerged(cells: Sequence[str]) -> Iterator[str]:
    """A merged cell has its text in the first of its columns."""
    last = ""
    for cell in chain(cells, repeat("")):
        yield (last := cell or last)


def _read(
    sheet: Sheet, numeric: list[int], spare: Sequence[int], rows_a_frame: int = 1
) -> tuple[list[int], Points, dict[int, list[str]]]:
    """The rows' numbers, the values of the `numeric` columns, and the cells of the `spare` ones."""
    texts: dict[int, list[str]] = {at: [] for at in spare}
    if not (top := [*islice(sheet.rows, 1)]):
        raise UserError("there is no row under the header. Export the keypoints again.")
    # A clock of plain numbers has to have the decimal mark that the coordinates have.
    clocks = [at for at in spare if clock_kind(sheet.header[at])]
    checked = numeric + [at for at in clocks if not _NOT_PLAIN.search(top[0][1][at][:100])]

    def noting() -> Iterator[Row]:
        for row in chain(top, sheet.rows):
            for at, cells in texts.items():
                cells.append(row[1][at].strip())
            yield row

    rows, blocks = [], []
    for numbers, values in number_blocks(replace(sheet, rows=noting()), checked):
        rows += numbers
        blocks.append(values[:, : len(numeric)].clip(-1e9, 1e9).astype(np.float32))
        require_frames(len(rows) / rows_a_frame)
    return rows, np.concatenate(blocks), texts


def _spare(header: Sequence[str], places: Sequence[int]) -> list[int]:
    """Those that may time the rows, tell people apart or size the picture."""
    known = [TRACK, PERSON, *PICTURE_SIDES]
    clocks = [at for at in places if clock_kind(header[at])]
    named = [at for at in places if first_header([header[at]], known) is not None]
    return list(dict.fromkeys([*clocks, *named, *([] if clocks else places[:_MAX_SPARE])]))


def _wide(sheet: Sheet, every_joint: bool) -> Table:
    columns = columns_of(tuple(sheet.header))
    numeric = [
        at
        for own in columns.people.values()
        for point in own
        if every_joint or point.name in POINTS or columns.numbered == skeletons.TWO_MEANINGS
        for at in (point.x, point.y, point.score)
        if at is not None
    ]
    rows, values, texts = _read(sheet, numeric, _spare(sheet.header, columns.spare))
    places = {at: place for place, at in enumerate(numeric)}
    return Table(columns, rows, values, places, {sheet.header[at]: texts[at] for at in texts})


def _long(sheet: Sheet, joint: int) -> Table:
    """A table with a row for each joint, as one with a column for each."""
    fields = [at for at, name in enumerate(sheet.header) if (f := parsed(name)) and not f[0]]
    parts = [at for at in [first_header(sheet.header, [_PART])] if at not in (None, joint)]
    naming = [at for at in [*parts, joint] if at is not None]
    clocks = [at for at, name in enumerate(sheet.header) if clock_kind(name)]
    if not clocks:
        raise UserError(
            'it has a row for each joint, and no column headed "frame", "time" or "time_ms" '
            "to say which belong together. Add one, or rename yours."
        )
    spare = _spare(sheet.header, [at for at in range(len(sheet.header)) if at not in naming])
    rows, values, texts = _read(sheet, fields, [*naming, *spare], rows_a_frame=2)
    people = [at for at in spare if first_header([sheet.header[at]], [TRACK, PERSON]) is not None]
    frames = [at for at in clocks if clock_kind(sheet.header[at]) == "frame"] or clocks
    _, firsts, body = _distinct([texts[at] for at in frames + people])
    names, _, name = _distinct([texts[at] for at in naming])
    header = [f"{each} {sheet.header[at]}" for each in names for at in fields]
    columns = columns_of(tuple(header))
    if len(firsts) * len(names) > 100 * len(rows):
        raise UserError(f'its rows do not share their "{sheet.header[frames[0]]}". Number frames.')
    _, once = np.unique(body * len(names) + name, return_index=True)
    if len(again := np.setdiff1d(np.arange(len(rows)), once)):
        raise UserError(
            f'row {rows[again[0]]}: "{names[name[again[0]]]}" is in this frame twice. Give one '
            'video. If it has several people, say who in a column "track".'
        )
    wide = np.full((len(firsts), len(names), len(fields)), np.nan, np.float32)
    wide[body, name] = values
    return Table(
        columns,
        [rows[first] for first in firsts],
        wide.reshape(len(firsts), -1),
        {at: at for at in range(len(header))},
        {sheet.header[at]: [texts[at][first] for first in firsts] for at in spare},
    )


def _distinct(columns: list[list[str]]) -> tuple[list[str], list[int], NDArray[np.intp]]:
    """The rows of these columns that differ, where each is first, and which each row is."""
    numbers: dict[tuple[str, ...], int] = {}
    each = np.array([numbers.setdefault(row, len(numbers)) for row in zip(*columns, strict=True)])
    return [*map(" ".join, numbers)], np.unique(each, return_index=True)[1].tolist(), each
