"""Any keypoint file as the participant's `Keypoints`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort import sheets
from dementia_lightning.cohort.records import Source, Subject
from dementia_lightning.errors import UserError
from dementia_lightning.files import has_many_files
from dementia_lightning.landmarks.detections import MAX_HOURS, POINTS, Detections, Points
from dementia_lightning.landmarks.following import follow
from dementia_lightning.landmarks.keypoint_csv import read_keypoint_csv
from dementia_lightning.landmarks.keypoints import JOINTS, Keypoints
from dementia_lightning.landmarks.openpose import read_openpose
from dementia_lightning.landmarks.pose_file import read_pose_file
from dementia_lightning.processes import off_the_gil

READER_VERSION = 1
"""Raised whenever the same file starts to give other keypoints."""

_LONG_BYTES = 2e6
_NOSE, _NECK = POINTS.index("nose"), POINTS.index("neck")
_SHOULDERS = [POINTS.index("left_shoulder"), POINTS.index("right_shoulder")]
_OTHER_SIDE = [
    POINTS.index(p.replace("left", "right") if "left" in p else p.replace("right", "left"))
    for p in POINTS
]


def is_keypoint_file(path: Path) -> bool:
    """Whether `read_keypoints` is the reader for this path."""
    return path.is_dir() or path.suffix.lower() in (".pose", ".json", *sheets.SUFFIXES)


def read_keypoints(source: Source) -> Keypoints:
    """The participant in an OpenPose folder, a `.pose` file or a keypoint CSV.

    Raises:
        UserError: If the file cannot be read, shows nobody, or it is not plain whom to follow.
    """
    path = source.path.absolute()
    try:
        is_long = has_many_files(path) or (path.is_file() and path.stat().st_size > _LONG_BYTES)
        return off_the_gil(_read, replace(source, path=path)) if is_long else _read(source)
    except OSError as error:
        raise UserError(f"it cannot be read ({error.strerror}).") from None


def _read(source: Source) -> Keypoints:
    found = _detections(source)
    if len(found.times) and found.times[-1] > MAX_HOURS * 3600:
        raise UserError(f"it is longer than the limit of {MAX_HOURS} hours. Split it.")
    if np.isnan(found.points[:, : len(JOINTS)]).all():
        raise UserError("no joint is seen in it. Check the export, or leave the recording out.")
    if np.nanmax(np.abs(found.points)) < 5:
        raise UserError(
            "its coordinates are not pixels. If they are shares of the picture, which stretch the "
            "body, multiply x by the picture's width and y by its height."
        )
    neck = found.points[:, _NECK]
    np.copyto(neck, found.points[:, _SHOULDERS].mean(1), where=np.isnan(neck))

    part = _part(found.times, source)
    points = found.points[part] if found.frames is None else _followed(found, part, source.subject)
    if np.isnan(points[:, : len(JOINTS)]).all():
        raise UserError("the participant is not seen. Check `start`, `end` and `subject`.")
    if source.mirrored:
        x = points[..., 0]
        across = found.picture[0] if found.picture else np.nanmin(x) + np.nanmax(x)
        points[..., 0] = across - x
        points = points[:, _OTHER_SIDE]  # A model takes a mirrored left hand for a right one.
    body, face = points[:, : len(JOINTS)], points[:, len(JOINTS) :]
    has_face = not np.isnan(face).all()
    width, height = found.picture or (None, None)
    return Keypoints(
        found.times[part], body, face if has_face else None, found.format, width, height
    )


def _detections(source: Source) -> Detections:
    suffix = source.path.suffix.lower()
    if source.path.is_dir():
        return read_openpose(source.path, source.fps)
    if suffix == ".json":
        raise UserError("an OpenPose file is one frame. Give the folder that holds them all.")
    return (read_pose_file if suffix == ".pose" else read_keypoint_csv)(source.path, source.fps)


def _part(times: NDArray[np.float64], source: Source) -> slice:
    # Half a millisecond, so that a time which was rounded when written falls on the same side.
    bounds = np.array([source.start or 0, np.inf if source.end is None else source.end]) - 5e-4
    first, stop = times.searchsorted(bounds).tolist()
    if first >= stop:
        raise UserError(
            f"no frame lies between `start` and `end`: the last is at {times[-1]:g} s. "
            "Give both in seconds from the first frame."
        )
    return slice(first, stop)


def _followed(found: Detections, part: slice, subject: Subject | None) -> Points:
    assert found.frames is not None
    candidates = _candidates(found.points)
    rows = np.flatnonzero(np.isfinite(candidates).all(1))
    edges = found.frames[rows].searchsorted(np.arange(part.start, part.stop + 1))
    in_frames = np.split(candidates[rows], edges)[1:-1]
    chosen = follow(found.times[part], in_frames, subject, found.picture)
    points = np.full((len(chosen), len(POINTS), 2), np.nan, np.float32)
    points[chosen >= 0] = found.points[rows[(edges[:-1] + chosen)[chosen >= 0]]]
    return points


def _candidates(points: Points) -> NDArray[np.float64]:
    """`(N, 3)`: each body's neck, and about the size of its face."""
    neck = points[:, _NECK]
    # Shoulders close up when a person turns, and the nose keeps its height above the neck.
    reaches = np.linalg.norm(points[:, [*_SHOULDERS, _NOSE]] - neck[:, None], axis=-1)
    size = np.fmax.reduce(reaches, axis=1)
    return np.column_stack([neck, np.where(size > 0, size, np.nan)]).astype(np.float64)
