"""Any keypoint file as the participant's `Keypoints`."""

from dataclasses import replace
from functools import partial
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


def is_keypoint_file(path: Path) -> bool:
    """Whether `read_keypoints` is the reader for this path."""
    return path.is_dir() or path.suffix.lower() in (".pose", ".json", *sheets.SUFFIXES)


def read_keypoints(source: Source, *, every_joint: bool = False) -> Keypoints:
    """The participant in an OpenPose folder, a `.pose` file or a keypoint CSV.

    Raises:
        UserError: If the file cannot be read, shows nobody, or it is not plain whom to follow.
    """
    path = source.path.absolute()
    try:
        is_long = has_many_files(path) or (path.is_file() and path.stat().st_size > _LONG_BYTES)
        read = partial(_read, every_joint=every_joint)
        return off_the_gil(read, replace(source, path=path)) if is_long else read(source)
    except OSError as error:
        raise UserError(f"it cannot be read ({error.strerror}).") from None


def _read(source: Source, every_joint: bool) -> Keypoints:
    found = _detections(source, every_joint)
    if len(found.times) and found.times[-1] > MAX_HOURS * 3600:
        raise UserError(f"it is longer than the limit of {MAX_HOURS} hours. Split it.")
    if np.isnan(found.points[:, : len(JOINTS)]).all():
        raise UserError(
            "no joint is seen in it. Check the export, or leave the recording out.",
            cause="body not seen",
        )
    if np.nanmax(np.abs(found.points)) < 5:
        raise UserError(
            "its coordinates are not pixels. If they are shares of the picture, which stretch the "
            "body, multiply x by the picture's width and y by its height."
        )
    neck = found.points[:, _NECK]
    np.copyto(neck, found.points[:, _SHOULDERS].mean(1), where=np.isnan(neck))

    part = part_of(found.times, source)
    points = found.points[part] if found.frames is None else _followed(found, part, source.subject)
    if np.isnan(points[:, : len(JOINTS)]).all():
        raise UserError(
            "the participant is not seen. Check `start`, `end` and `subject`.",
            cause="body not seen",
        )
    if source.mirrored:
        x = points[..., 0]
        across = found.picture[0] if found.picture else np.nanmin(x) + np.nanmax(x)
        points[..., 0] = across - x
        # A model takes a mirrored left hand for a right one.
        points = points[:, _other_sides([*POINTS, *found.other_names][: points.shape[1]])]
    body, face, others = np.split(points, [len(JOINTS), len(POINTS)], axis=1)
    width, height = found.picture or (None, None)
    return Keypoints(
        found.times[part],
        body,
        None if np.isnan(face).all() else face,
        found.format,
        width,
        height,
        found.other_names,
        others if every_joint else None,
    )


def _other_sides(names: list[str]) -> list[int]:
    """The place of each joint's mirror image, or its own if it has none."""
    mirrors = (
        n.replace("left", "right") if "left" in n else n.replace("right", "left") for n in names
    )
    return [names.index(name) if name in names else own for own, name in enumerate(mirrors)]


def _detections(source: Source, every_joint: bool) -> Detections:
    suffix = source.path.suffix.lower()
    if source.path.is_dir():
        return read_openpose(source.path, source.fps, every_joint)
    if suffix == ".json":
        raise UserError("an OpenPose file is one frame. Give the folder that holds them all.")
    return (read_pose_file if suffix == ".pose" else read_keypoint_csv)(
        source.path, source.fps, every_joint
    )


def part_of(times: NDArray[np.float64], source: Source) -> slice:
    """The frames between the source's `start` and `end`."""
    # Half a millisecond, so that a time which was rounded when written falls on the same side.
    bounds = np.array([source.start or 0, np.inf if source.end is None else source.end]) - 5e-4
    first, stop = times.searchsorted(bounds).tolist()
    if first >= stop:
        raise UserError(
            f"no frame lies between `start` and `end`: the last is at {times[-1]:g} s. "
            "Give both in seconds from the first frame.",
            cause="too short",
        )
    return slice(first, stop)


def _followed(found: Detections, part: slice, subject: Subject | None) -> Points:
    assert found.frames is not None
    candidates = _candidates(found.points)
    rows = np.flatnonzero(np.isfinite(candidates).all(1))
    edges = found.frames[rows].searchsorted(np.arange(part.start, part.stop + 1))
    in_frames = np.split(candidates[rows], edges)[1:-1]
    chosen = follow(found.times[part], in_frames, subject, found.picture)
    points = np.full((len(chosen), *found.points.shape[1:]), np.nan, np.float32)
    points[chosen >= 0] = found.points[rows[(edges[:-1] + chosen)[chosen >= 0]]]
    return points


def _candidates(points: Points) -> NDArray[np.float64]:
    """`(N, 3)`: each body's neck, and about the size of its face."""
    neck = points[:, _NECK]
    # Shoulders close up when a person turns, and the nose keeps its height above the neck.
    reaches = np.linalg.norm(points[:, [*_SHOULDERS, _NOSE]] - neck[:, None], axis=-1)
    size = np.fmax.reduce(reaches, axis=1)
    return np.column_stack([neck, np.where(size > 0, size, np.nan)]).astype(np.float64)
