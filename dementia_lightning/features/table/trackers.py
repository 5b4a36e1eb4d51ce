"""What is particular to OpenFace's and py-feat's CSV: their features, failures and faces."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.records import Subject
from dementia_lightning.cohort.sheets import Row, Sheet
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.following import follow
from dementia_lightning.landmarks.question import UNCLEAR

Columns = Mapping[str, NDArray[np.float64]]

_BOX = ("FaceRectX", "FaceRectY", "FaceRectWidth")
_LANDMARKS = ("x_30", "y_30", "x_0", "x_16")
_POSITION = ("pose_Tx", "pose_Ty", "pose_Tz")
HEADERS = ("success", "face_id", "FaceScore", *_BOX, *_LANDMARKS, *_POSITION)
"""The columns that say whether a face was found, and where."""
_FACE_MM = 140


def tracker_of(header: Sequence[str]) -> tuple[str, list[str]]:
    """Which program wrote a table, and the patterns of its usual features."""

    def has(pattern: str) -> bool:
        return any(re.fullmatch(pattern, name, re.IGNORECASE) for name in header)

    if has(r"AU\d\d_[rc]|pose_R[xyz]|gaze_angle_[xy]"):
        return "OpenFace", ["AU??_r" if has(r"AU\d\d_r") else "AU??_c", "pose_R?", "gaze_angle_?"]
    if has("FaceRectX"):
        return "py-feat", ["AU??", "Pitch", "Roll", "Yaw", "gaze_*"]
    return "table", ["*"]


def failed(columns: Columns, rows: int) -> NDArray[np.bool_]:
    """Whether each row is marked as one in which no face was found."""
    return ~(columns.get("success", columns.get("FaceScore", np.ones(rows))) > 0)


class ClockOfPyFeat:
    """py-feat gives only frame numbers and whole seconds, as `01:07`. Together they give the rate.

    Attributes:
        sheet: Read this in place of the given one.
    """

    def __init__(self, sheet: Sheet) -> None:
        self._seconds: list[float] = []
        column = sheet.column("approx_time")
        self.sheet = sheet if column is None else replace(sheet, rows=self._noting(sheet, column))

    def fps(self, frames: NDArray[np.float64]) -> float | None:
        """The rate, if the file's clock tells it to within 5%."""
        seconds = np.array(self._seconds)
        if not (started := seconds > 0).any():
            return None
        least, most = np.nanmax(frames / (seconds + 1)), np.min(frames[started] / seconds[started])
        return float(most) if least <= most < 1.05 * least else None

    def _noting(self, sheet: Sheet, column: int) -> Iterator[Row]:
        for number, cells in sheet.rows:
            shown = re.fullmatch(r"(\d+):(\d\d)", cells[column].strip())
            self._seconds.append(60 * int(shown[1]) + int(shown[2]) if shown else np.nan)
            yield number, cells


def rows_of_participant(
    seconds: NDArray[np.float64], columns: Columns, subject: Subject | None
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The distinct times, and the participant's row at each, or -1 where they are not seen."""
    times, firsts, frame_of_row = np.unique(seconds, return_index=True, return_inverse=True)
    is_seen = ~failed(columns, len(seconds))
    ids = np.unique(columns.get("face_id", seconds * 0)[is_seen])
    faces = _faces(columns)
    if len(times) == len(seconds) and len(ids) < 2 and "FaceRectX" not in columns:
        return times, firsts
    if faces is None:
        raise UserError(
            "several of its rows have one time, or it has several faces, and it does not say "
            "where each is. Keep only the participant's rows, one for each time.",
            cause=UNCLEAR,
        )
    rows = np.flatnonzero(is_seen & np.isfinite(faces).all(axis=1) & (faces[:, 2] > 0))
    rows = rows[np.argsort(frame_of_row[rows], kind="stable")]
    edges = frame_of_row[rows].searchsorted(np.arange(len(times)))
    chosen = follow(times, np.split(faces[rows], edges[1:]), subject)
    return times, np.where(chosen >= 0, np.append(rows, -1)[edges + chosen], -1)


def _faces(columns: Columns) -> NDArray[np.float64] | None:
    """Each row's x, y and size of the face, in any one unit of the picture."""
    if all(name in columns for name in _BOX):
        left, top, width = (columns[name] for name in _BOX)
        return np.column_stack([left + width / 2, top + width / 2, width])
    if all(name in columns for name in _LANDMARKS):
        x, y, one_side, other_side = (columns[name] for name in _LANDMARKS)
        return np.column_stack([x, y, np.abs(other_side - one_side)])
    if all(name in columns for name in _POSITION):
        x, y, depth = (columns[name] for name in _POSITION)
        return np.column_stack([500 * mm / depth.clip(1) for mm in (x, y, _FACE_MM)])
    return None
