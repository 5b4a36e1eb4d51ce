"""Any keypoint file as the participant's `Keypoints`."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort import sheets
from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.files import has_many_files
from dementia_lightning.landmarks.anatomy import impossibility
from dementia_lightning.landmarks.detections import MAX_HOURS, POINTS, Detections
from dementia_lightning.landmarks.formats.json_files import read_json_file, read_json_folder
from dementia_lightning.landmarks.formats.pose_file import read_pose_file
from dementia_lightning.landmarks.formats.table import read_table
from dementia_lightning.landmarks.keypoints import JOINTS, Keypoints
from dementia_lightning.landmarks.participant import followed
from dementia_lightning.processes import off_the_gil
from dementia_lightning.video.timeline import require_end

READER_VERSION = 1
"""Raised whenever the same file starts to give other keypoints."""

_LONG_BYTES = 2e6
_READERS = {".json": read_json_file, ".pose": read_pose_file}
_READERS |= dict.fromkeys(sheets.SUFFIXES, read_table)
_NOT_READ = (".h5", ".hdf5", ".slp", ".pickle", ".pkl", ".npy", ".npz", ".mat", ".trc", ".c3d")
"""Trackers' other files, which are no videos either."""
_NECK = POINTS.index("neck")
_SHOULDERS = [POINTS.index("left_shoulder"), POINTS.index("right_shoulder")]


def is_keypoint_file(path: Path) -> bool:
    """Whether `read_keypoints` is the reader for this path."""
    return path.is_dir() or path.suffix.lower() in (*_READERS, *_NOT_READ)


def read_keypoints(source: Source, *, every_joint: bool = False) -> Keypoints:
    """The participant in a table, a JSON file or a folder of them, or a `.pose` file.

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
    found = _in_pixels(found, source.picture_size)
    neck = found.points[:, _NECK]
    np.copyto(neck, found.points[:, _SHOULDERS].mean(1), where=np.isnan(neck))

    # Whoever gives a part has read its times off the video.
    times = found.times + (found.start if source.start or source.end else 0)
    part = part_of(times, source)
    points = found.points[part] if found.frames is None else followed(found, part, source.subject)
    if np.isnan(points[:, : len(JOINTS)]).all():
        raise UserError(
            "the participant is not seen. Check `start`, `end` and `subject`.",
            cause="body not seen",
        )
    if fault := impossibility(points[:, : len(JOINTS)]):
        raise UserError(
            f"its joints make no possible body: {fault}. Check which skeleton the tracker used, "
            "and give a CSV with the right name over each column, in pixels from the top left.",
            cause="impossible body",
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
        times[part],
        body,
        None if np.isnan(face).all() else face,
        found.format,
        width,
        height,
        found.other_names,
        others if every_joint else None,
    )


def _in_pixels(found: Detections, picture_size: tuple[int, int] | None) -> Detections:
    """Scale shares of the picture, and drop what lies off it, where MediaPipe only guesses."""
    points = found.points
    if np.nanmax(np.abs(points)) < 5:
        joints = points[:, : len(JOINTS)]
        if 4 * (joints < 0).any(-1).sum() > np.isfinite(joints[..., 0]).sum():
            raise UserError(
                "its coordinates are not pixels, and seem to be measured from the body, as "
                "MediaPipe's world landmarks are. Export the positions in the picture."
            )
        found = replace(found, picture=picture_size or found.picture)
        if not found.picture:
            raise UserError(
                "its coordinates are not pixels but shares of the picture, whose size it does not "
                "give. Give that in the manifest's `picture_size` column, as in 1920x1080.",
                cause="no picture size",
            )
        points *= found.picture
    if found.picture:
        points[((points < 0) | (points > found.picture)).any(-1)] = np.nan
    return found


def _other_sides(names: list[str]) -> list[int]:
    """The place of each joint's mirror image, or its own if it has none."""
    mirrors = (
        n.replace("left", "right") if "left" in n else n.replace("right", "left") for n in names
    )
    return [names.index(name) if name in names else own for own, name in enumerate(mirrors)]


def _detections(source: Source, every_joint: bool) -> Detections:
    suffix = source.path.suffix.lower()
    if not (read := read_json_folder if source.path.is_dir() else _READERS.get(suffix)):
        raise UserError(f"keypoints are not read from {suffix} files. Export them as CSV or JSON.")
    return read(source.path, source.fps, every_joint)


def part_of(times: NDArray[np.float64], source: Source) -> slice:
    """The frames between the source's `start` and `end`."""
    require_end(source.end, times[-1])
    # Half a millisecond, so that a time which was rounded when written falls on the same side.
    bounds = np.array([source.start or 0, np.inf if source.end is None else source.end]) - 5e-4
    first, stop = times.searchsorted(bounds).tolist()
    if first >= stop:
        raise UserError(
            f"no frame lies between `start` and `end`: the last is at {times[-1]:g} s. "
            "Give both in seconds from the first frame.",
            cause="too short",
        )
    latest = times[first] + (source.first_seconds or np.inf) - 5e-4
    return slice(first, min(stop, int(times.searchsorted(latest))))
