"""One person's keypoints as a table: `time`, then `POINT_x` and `POINT_y` for each point."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.cells import MAX_FPS, MIN_FPS
from dementia_lightning.cohort.numbers import number_blocks
from dementia_lightning.cohort.sheets import Sheet, heading, open_sheet
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.detections import (
    MAX_MB,
    MIN_CONFIDENCE,
    MIN_VISIBILITY,
    POINTS,
    Detections,
    joint_name,
    positions,
    require_fps,
    require_frames,
)

TIME_HEADERS = ("time", "time (s)", "time [s]", "time_s", "seconds")
HEADERS = (*TIME_HEADERS, "frame", *(f"{point}_{axis}" for point in POINTS for axis in "xy"))

_SCORES = {"confidence": MIN_CONFIDENCE, "conf": MIN_CONFIDENCE, "c": MIN_CONFIDENCE}
_SCORES |= {"score": MIN_CONFIDENCE, "visibility": MIN_VISIBILITY}
_NOT_A_JOINT = re.compile(r"face|b?box|(image|frame|video)(_|$)")


def read_keypoint_csv(path: Path, fps: float | None, every_joint: bool = False) -> Detections:
    """The table's frames. Without a `time` column, `frame` or else the row counts them at `fps`."""
    with open_sheet(path, HEADERS, MAX_MB) as sheet:
        others = _other_joints(sheet)
        slots, columns, thresholds = _point_columns(
            sheet, [*POINTS, *others] if every_joint else POINTS
        )
        timer = _first_column(sheet, TIME_HEADERS)
        rate = 1.0 if timer else require_fps(fps)
        timer = timer or _first_column(sheet, ["frame"])
        rows, clocks, points = [], [], []
        for numbers, values in number_blocks(sheet, [*columns, timer[1]] if timer else columns):
            scored = np.full((len(values), len(thresholds), 3), (np.nan, np.nan, 1), np.float32)
            scored.reshape(len(values), -1)[:, slots] = values[:, : len(slots)].clip(-1e9, 1e9)
            points.append(positions(scored, thresholds))
            clocks.append(values[:, -1].copy())
            rows += numbers
            require_frames(len(rows))
    if not rows:
        raise UserError("there is no row under the header. Export the keypoints again.")
    # Row numbers, rather than a count, so that an empty row is a frame with nobody in it.
    clock = np.concatenate(clocks) if timer else np.array(rows, np.float64)
    times = _times(clock, rows, timer[0] if timer else "") / rate
    if len(times) > 1 and not MIN_FPS / 1.01 <= 1 / np.median(np.diff(times)) <= MAX_FPS * 1.01:
        raise UserError(
            f"its frames are {np.median(np.diff(times)):g} s apart. Give `time` in seconds."
        )
    if timer and timer[0] in TIME_HEADERS and len(times) > 1 and not (times % 1).any():
        raise UserError(
            'its times are all whole numbers. Give seconds, or head the column "frame".'
        )
    names = tuple(map(joint_name, others))
    return Detections("keypoint CSV", times, np.concatenate(points), other_names=names)


def _first_column(sheet: Sheet, names: Sequence[str]) -> tuple[str, int] | None:
    return next(((name, at) for name in names if (at := sheet.column(name)) is not None), None)


def _other_joints(sheet: Sheet) -> list[str]:
    """As typed, the names before `_x` and `_y` that are not `POINTS`, nor of a face or a box."""
    headings = set(map(heading, sheet.header))
    typed = (
        found[1] for name in sheet.header if (found := re.fullmatch(r"(.*\w)[ _.-][xX]", name))
    )
    return [
        name
        for name in {joint_name(name): name for name in typed}.values()
        if heading(f"{name}_y") in headings and not _NOT_A_JOINT.match(joint_name(name))
        if heading(name) not in map(heading, POINTS) and joint_name(name) not in POINTS
    ]


def _point_columns(
    sheet: Sheet, points: Sequence[str]
) -> tuple[list[int], list[int], NDArray[np.float32]]:
    """Places in a flat `(len(points), 3)`, the column for each, and each point's least score."""
    found: dict[int, int] = {}
    thresholds = np.zeros(len(points), np.float32)
    for n, point in enumerate(points):
        x, y = sheet.column(f"{point}_x"), sheet.column(f"{point}_y")
        if x is not None and y is not None:
            found |= {3 * n: x, 3 * n + 1: y}
            if score := _first_column(sheet, [f"{point}_{name}" for name in _SCORES]):
                found[3 * n + 2], thresholds[n] = score[1], _SCORES[score[0].rpartition("_")[2]]
        elif x is not None or y is not None:
            raise UserError(f"it has only one of the columns {point}_x and {point}_y. Give both.")
    if not found:
        raise UserError(
            "it has no keypoint columns. Head them time, left_wrist_x, left_wrist_y, and so on "
            f"for any of: {', '.join(POINTS)}."
        )
    return list(found), list(found.values()), thresholds


def _times(clock: NDArray[np.float64], rows: list[int], column: str) -> NDArray[np.float64]:
    if len(untimed := np.flatnonzero(~(np.abs(clock) < 1e15))):
        raise UserError(f"row {rows[untimed[0]]} has no {column}. Fill it in, or remove the row.")
    if len(early := np.flatnonzero(np.diff(clock) <= 0)):
        raise UserError(
            f"row {rows[early[0] + 1]}: {column} does not increase. "
            "Give one row for each frame, in order, and one person in each file."
        )
    return np.asarray(clock - clock[0])
