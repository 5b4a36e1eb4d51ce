"""A face's pose, expression and blinks as signals for `dynamics`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.errors import UserError
from dementia_lightning.features.dynamics import RATE, dynamics, dynamics_units
from dementia_lightning.features.resampling import Signal, resample
from dementia_lightning.landmarks.mesh import track_mesh
from dementia_lightning.parallel import thread_map
from dementia_lightning.progress import progress
from dementia_lightning.video.pictures import Picture
from dementia_lightning.video.reader import Video
from dementia_lightning.views import View

_LOOKS = np.append(np.arange(29) / 15, 1.9)
"""The seconds into a segment at which the mesh is found: often enough to see a blink of 0.1 s."""
_WINDOW = 1.8
"""The seconds of those that are left after resampling."""
_PAIRED = {
    "inner_brow": (107, 336),
    "brow": (105, 334),
    "outer_brow": (70, 300),
    "cheek": (50, 280),
    "mouth_corner": (61, 291),
}
_POINTS = {
    **{
        f"{side}_{n}": at[k]
        for n, at in _PAIRED.items()
        for k, side in enumerate(("right", "left"))
    },
    "upper_lip": 13,
    "lower_lip": 14,
    "chin": 152,
}
"""Vertices of MediaPipe's mesh, as are the following."""
_RIGHT_EYE, _LEFT_EYE, _BROW_TO_NOSE = [33, 133], [263, 362], [168, 2]
_OPENINGS = {"right_eye": (159, 145), "left_eye": (386, 374), "mouth": (13, 14)}
_LENGTH = "eye distances"
_SIGNALS = {
    **dict.fromkeys(["head_x", "head_y"], _LENGTH),
    **dict.fromkeys(["head_yaw", "head_pitch", "head_roll"], "rad"),
    **{f"{name}_opening": _LENGTH for name in _OPENINGS},
    **{f"{name}_{axis}": _LENGTH for name in _POINTS for axis in "xy"},
}
_EYES = [list(_SIGNALS).index(f"{side}_eye_opening") for side in ("right", "left")]
_CLOSED = 0.7
"""The share of their usual opening under which the eyes are blinking."""

DYNAMICS = View.vector(dynamics_units(_SIGNALS) | {"blinks": "1/min"})


def face_dynamics(
    video: Video, starts: Sequence[float], faces: NDArray[np.float64], threads: int
) -> NDArray[np.float32]:
    """A row of `DYNAMICS` for each segment, from its start and its face's x, y and size."""
    rows = np.full((len(starts), *DYNAMICS), np.nan, np.float32)
    threads = video.affordable(threads, len(_LOOKS))
    places = [np.unique(video.nearest(start + _LOOKS)) for start in starts]

    def groups() -> Iterator[list[Picture]]:
        # Damage that the segments' own frames escaped leaves the rest unseen.
        with suppress(UserError):
            yield from video.groups(places, threads)

    pairs = zip(groups(), faces, strict=False)
    made = thread_map(lambda pair: _of_segment(*pair), pairs, threads, ahead=threads + 1)
    for number, row in enumerate(progress(made, "face mesh", total=len(rows), unit="segment")):
        rows[number] = row
    return rows


def _of_segment(pictures: list[Picture], face: NDArray[np.float64]) -> NDArray[np.float32]:
    times, firsts = np.unique([picture.time for picture in pictures], return_index=True)
    meshes, mesh = np.full((len(times), 468, 3), np.nan), None
    for points, first in zip(meshes, firsts, strict=True):
        if mesh := track_mesh(pictures[first].rgb(), face, mesh):
            points[:] = mesh.points
    signals = mesh_signals(meshes)
    steps = resample(times - times[0], signals, times[-1] - times[0], RATE)
    row = dynamics(steps[: round(_WINDOW * RATE)], _WINDOW)
    row.reshape(len(_SIGNALS), -1)[:2, 0] = np.nan  # Where the head is tells only of the camera.
    return np.append(row, _blinks(times, signals[:, _EYES].mean(axis=1)))


def mesh_signals(meshes: Signal) -> Signal:
    """`(T, 468, 3)` meshes as `(T, C)` signals. Points are taken along the head's own axes."""
    right, left = (meshes[:, eye].mean(axis=1) for eye in (_RIGHT_EYE, _LEFT_EYE))
    middle, distance = (left + right) / 2, np.linalg.norm(left - right, axis=1, keepdims=True)
    across = (left - right) / distance
    down = np.diff(meshes[:, _BROW_TO_NOSE], axis=1)[:, 0]
    down -= across * (down * across).sum(axis=1, keepdims=True)
    down /= np.linalg.norm(down, axis=1, keepdims=True)
    aligned = (meshes - middle[:, None]) @ np.stack([across, down], axis=2) / distance[:, None]
    # One size for the segment, or its jitter would move a head that is far from the origin.
    size = np.nansum(distance) / max(1, np.isfinite(distance).sum())
    return np.column_stack(
        [
            middle[:, :2] / (size or 1),
            np.arcsin(across[:, 2]),
            np.arcsin(down[:, 2]),
            np.arctan2(across[:, 1], across[:, 0]),
            *(aligned[:, lower, 1] - aligned[:, upper, 1] for upper, lower in _OPENINGS.values()),
            aligned[:, list(_POINTS.values())].reshape(len(meshes), -1),
        ]
    )


def _blinks(times: Signal, opening: Signal) -> float:
    """How many times a minute the eyes close."""
    seen = np.isfinite(opening)
    if seen.sum() < max(2, len(opening) / 2):
        return np.nan
    closed = opening[seen] < _CLOSED * np.percentile(opening[seen], 75)
    return float(60 * (closed[1:] & ~closed[:-1]).sum() / (np.ptp(times) * seen.mean()))
