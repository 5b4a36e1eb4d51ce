"""Keypoints as a table: with a row for each frame, for each person in it, or for each joint."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from dementia_lightning.cohort.feature_columns import words
from dementia_lightning.cohort.sheets import Sheet, heading, open_sheet
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.clocks import (
    Clock,
    Seconds,
    clock_kind,
    frames_of,
    seconds_of,
    text_clock,
)
from dementia_lightning.landmarks.detections import (
    MAX_MB,
    PICTURE_SIDES,
    POINTS,
    Detections,
    Points,
    as_shares,
    positions,
    require_people,
    tracks_of,
)
from dementia_lightning.landmarks.formats import skeletons
from dementia_lightning.landmarks.formats.columns import SCORES, Point, parsed
from dementia_lightning.landmarks.formats.layouts import (
    PERSON,
    TRACK,
    Table,
    first_header,
    table_of,
)

_FORMAT = "keypoint CSV"


def read_table(path: Path, fps: float | None, every_joint: bool = False) -> Detections:
    """Everyone in a CSV file or workbook."""
    with open_sheet(path, lambda name: parsed(name) or clock_kind(name), MAX_MB) as sheet:
        return sheet_detections(sheet, fps, every_joint)


def sheet_detections(sheet: Sheet, fps: float | None, every_joint: bool) -> Detections:
    """Everyone in a table."""
    table = table_of(sheet, every_joint)
    clocks = [
        text_clock(name, kind, cells)
        for name, cells in table.texts.items()
        if (kind := clock_kind(name)) or not any(map(clock_kind, table.texts))
    ]
    seconds = seconds_of(clocks, table.rows, fps)
    is_sleap = "frameidx" in map(heading, table.texts) and "track" in map(heading, table.texts)
    people = table.columns.people
    _refuse_unknown_scores(table)
    found = [_points(table, own, is_sleap) for own in people.values()]
    unread = [p.name for own in people.values() for p in own if p.x not in table.places]
    others = skeletons.other_joints([*(name for _, names in found for name in names), *unread])
    wanted = POINTS + others * every_joint
    points = np.stack([skeletons.arranged(*each, wanted) for each in found], axis=1)
    detections = _detections(table, clocks, seconds, points, [*people] * table.people_are_tracks)
    start = float(seconds.min()) if is_sleap else 0.0
    return replace(detections, picture=_picture(table), other_names=others, start=start)


def _detections(
    table: Table, clocks: Sequence[Clock], seconds: Seconds, points: Points, who: list[str]
) -> Detections:
    """From `(rows, people, joints, 2)`. `who` names those people, if they are tracks."""
    headers = list(table.texts)
    track, person = (first_header(headers, [pattern]) for pattern in (TRACK, PERSON))
    ids = table.texts[headers[at]] if (at := person if track is None else track) is not None else []
    if len(set(ids)) <= 1 and (all(ids) or track is None):
        if len(early := np.flatnonzero(np.diff(seconds) <= 0)):
            clock = next((clock.header for clock in clocks if clock.kind), "frame")
            raise UserError(
                f"row {table.rows[early[0] + 1]}: {clock} does not increase. Give the frames of "
                'one video, in order. If it has several people, say who in a column "track".'
            )
        if points.shape[1] == 1:
            return Detections(_FORMAT, seconds - seconds[0], points[:, 0])
    times, frames = frames_of(seconds)
    frames = np.repeat(frames, points.shape[1])
    require_people(np.bincount(frames).max())
    names = np.tile(who, len(seconds)) if who else np.repeat(ids, points.shape[1] * bool(ids))
    order = np.argsort(frames, kind="stable")
    tracks = tracks_of(names[order], frames[order]) if who or track is not None else None
    listed = points.reshape(len(frames), -1, 2)[order]
    return Detections(_FORMAT, times, listed, frames[order], tracks=tracks)


def _points(table: Table, own: list[Point], is_sleap: bool) -> tuple[Points, list[str]]:
    """One person's `(rows, joints, 2)` positions, and the joints' names."""
    read = [point for point in own if point.x in table.places]
    scored = np.ones((len(table.rows), len(read), 3), np.float32)
    scored[..., 0] = table.values[:, [table.places[point.x] for point in read]]
    scored[..., 1] = table.values[:, [table.places[point.y] for point in read]]
    with_score = {n: table.places[p.score] for n, p in enumerate(read) if p.score is not None}
    scores = table.values[:, [*with_score.values()]]
    # A `v` that is no visibility is a velocity.
    is_v = np.array([read[n].score_name == "v" for n in with_score], bool)
    scores = as_shares(np.where(is_v & ((scores < 0) | (scores > 2)).any(0), np.nan, scores))
    # SLEAP has no score for what was labelled by hand, nor MediaPipe for faces and hands.
    is_part = np.array([read[n].name in skeletons.PARTS for n in with_score], bool)
    unscored = np.isnan(scores).all(0) | (is_part & ~(scores > 0).any(0))
    scored[:, [*with_score], 2] = np.where(unscored | (is_sleap & np.isnan(scores)), 1, scores)
    names = [point.name for point in read]
    if (size := table.columns.numbered) == skeletons.TWO_MEANINGS:
        names[:size] = skeletons.numbered_body(scored[:, :size])
    return positions(
        scored, np.array([SCORES.get(point.score_name, 0) for point in read], np.float32)
    ), names


def _refuse_unknown_scores(table: Table) -> None:
    """Ask about a wrist's column of shares. If it is a score, guesses would count as positions."""
    if any(p.score is not None for own in table.columns.people.values() for p in own):
        return
    for header, cells in table.texts.items():
        if "wrist" in header.casefold():
            values = text_clock(header, None, [cell for cell in cells if cell]).values
            if len(np.unique(values)) > 1 and ((values >= 0) & (values <= 1)).all():
                raise UserError(
                    f'"{header}" runs from 0 to 1, as a joint\'s confidence does. If it is one, '
                    'end such headers with "_confidence". If not, remove those columns.'
                )


def _picture(table: Table) -> tuple[int, int] | None:
    """Its size, from two columns that are the same in every row, as those of a box are not."""
    sides = []
    for pattern in PICTURE_SIDES:
        found = ({*cells} - {""} for n, cells in table.texts.items() if pattern.fullmatch(words(n)))
        cells = (
            re.fullmatch(r"([1-9]\d+)([.,]0*)?", min(each)) for each in found if len(each) == 1
        )
        sides += [int(cell[1]) for cell in cells if cell][:1]
    return (sides[0], sides[1]) if len(sides) == 2 else None
