"""One person's keypoints as a table: `time`, then `POINT_x` and `POINT_y` for each point."""

from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.cells import MAX_FPS, MIN_FPS
from dementia_lightning.cohort.sheets import NO_VALUE, Row, Sheet, folded, open_sheet
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.detections import (
    MAX_MB,
    MIN_CONFIDENCE,
    MIN_VISIBILITY,
    POINTS,
    Detections,
    positions,
    require_fps,
    require_frames,
)

TIME_HEADERS = ("time", "time (s)", "time [s]", "time_s", "seconds")
HEADERS = (*TIME_HEADERS, "frame", *(f"{point}_{axis}" for point in POINTS for axis in "xy"))

_SCORES = {"confidence": MIN_CONFIDENCE, "conf": MIN_CONFIDENCE, "c": MIN_CONFIDENCE}
_SCORES |= {"score": MIN_CONFIDENCE, "visibility": MIN_VISIBILITY}
_ROWS_AT_ONCE = 2000


def read_keypoint_csv(path: Path, fps: float | None) -> Detections:
    """The table's frames. Without a `time` column, `frame` or else the row counts them at `fps`."""
    with open_sheet(path, HEADERS, MAX_MB) as sheet:
        slots, columns, thresholds = _point_columns(sheet)
        timer = _first_column(sheet, TIME_HEADERS)
        rate = 1.0 if timer else require_fps(fps)
        timer = timer or _first_column(sheet, ["frame"])
        rows, clocks, points = [], [], []
        for numbers, values in _numbers(sheet, [*columns, timer[1]] if timer else columns):
            scored = np.full((len(values), len(POINTS), 3), (np.nan, np.nan, 1), np.float32)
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
    return Detections("keypoint CSV", times, np.concatenate(points))


def _first_column(sheet: Sheet, names: Sequence[str]) -> tuple[str, int] | None:
    return next(((name, at) for name in names if (at := sheet.column(name)) is not None), None)


def _point_columns(sheet: Sheet) -> tuple[list[int], list[int], NDArray[np.float32]]:
    """Places in a flat `(len(POINTS), 3)`, the column for each, and each point's least score."""
    found: dict[int, int] = {}
    thresholds = np.zeros(len(POINTS), np.float32)
    for n, point in enumerate(POINTS):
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


def _numbers(sheet: Sheet, columns: list[int]) -> Iterator[tuple[list[int], NDArray[np.float64]]]:
    """Blocks of row numbers, each with the values in `columns`."""
    pick = itemgetter(*columns)
    marks: dict[str, int] = {}
    while block := list(islice(sheet.rows, _ROWS_AT_ONCE)):
        cells = [cell or "nan" for _, row in block for cell in pick(row)]
        text = "".join(cells)
        for mark in (mark for mark in ".," if mark in text and mark not in marks):
            marks[mark] = next(number for number, row in block if mark in "".join(pick(row)))
        try:
            plain = [cell.replace(",", ".") for cell in cells] if "," in text else cells
            values = np.array(plain, np.float64)
        except ValueError:
            values = np.array([_number(sheet, row, at) for row in block for at in columns])
        if len(marks) > 1:
            raise UserError(
                f"row {marks['.']} has a number with a point and row {marks[',']} one with a "
                "comma, so either may mark thousands. Save the numbers with no thousands mark."
            )
        yield [number for number, _ in block], values.reshape(len(block), -1)


def _number(sheet: Sheet, row: Row, column: int) -> float:
    cell = row[1][column]
    text = folded(cell).replace(",", ".").replace("\N{MINUS SIGN}", "-")
    try:
        return np.nan if text in NO_VALUE or text == "none" else float(text)
    except ValueError:
        raise UserError(
            f'row {row[0]}: {sheet.header[column]} cannot be "{cell[:40]}". '
            "Give a number with no thousands mark, or leave the cell empty."
        ) from None


def _times(clock: NDArray[np.float64], rows: list[int], column: str) -> NDArray[np.float64]:
    if len(untimed := np.flatnonzero(~(np.abs(clock) < 1e15))):
        raise UserError(f"row {rows[untimed[0]]} has no {column}. Fill it in, or remove the row.")
    if len(early := np.flatnonzero(np.diff(clock) <= 0)):
        raise UserError(
            f"row {rows[early[0] + 1]}: {column} does not increase. "
            "Give one row for each frame, in order, and one person in each file."
        )
    return np.asarray(clock - clock[0])
