"""Every joint of a body as signals for `dynamics`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dementia_lightning.features.dynamics import RATE, dynamics, dynamics_units
from dementia_lightning.features.resampling import Signal, resample
from dementia_lightning.features.signing.motion import Body, body_sizes
from dementia_lightning.landmarks.keypoints import FACE_POINTS, JOINTS, Keypoints
from dementia_lightning.views import View

_SIZE_SECONDS = 2
_FLICKER = 0.15
"""Seconds between two sightings of a joint that are joined. Smoothing hides about as much."""


def dynamics_view(others: Sequence[str]) -> View:
    """The view for the usual joints, the face points and these others."""
    signals = {f"{name}_{axis}": "body sizes" for name in _names(others) for axis in "xy"}
    return View.vector(dynamics_units(signals))


def body_dynamics(
    keypoints: Keypoints,
    others: Sequence[str],
    starts: Sequence[float],
    seconds: float,
    window: float,
) -> NDArray[np.float32]:
    """A row of `dynamics_view(others)` for each clip."""
    times, signals, rows = keypoints.times, _signals(keypoints, _names(others)), []
    for start in starts:
        first, last = times.searchsorted([start, start + seconds])
        frames = slice(max(first - 1, 0), last + 1)
        row = dynamics(resample(times[frames] - start, signals[frames], seconds, RATE), window)
        # Where the neck is on its path says only where the camera stood.
        row.reshape(signals.shape[1] // 2, 2, -1)[JOINTS.index("neck"), :, 0] = np.nan
        rows.append(row)
    return np.array(rows)


def _names(others: Sequence[str]) -> list[str]:
    return [*JOINTS, *FACE_POINTS, *others]


def _signals(keypoints: Keypoints, names: Sequence[str]) -> Signal:
    """`(T, 2 * len(names))` in body sizes: the neck's own path, and the rest from their anchors."""
    times, size = keypoints.times, _running_size(keypoints)[:, None]
    points = {name: _joined(times, path, _FLICKER) for name, path in keypoints.points().items()}
    # Without the neck nothing else could be placed, so while it is unseen the hips carry it.
    hips = (points["left_hip"] + points["right_hip"]) / 2
    carried = hips + _joined(times, points["neck"] - hips, np.inf)
    points["neck"] = np.where(np.isnan(points["neck"]), carried, points["neck"])
    unseen = np.full_like(points["neck"], np.nan)
    signals = {n: (points.get(n, unseen) - points[_anchor(n)]) / size for n in names}
    # Step by step, or a change of size would seem to move a neck that is far from the origin.
    strides = np.diff(pd.DataFrame(points["neck"]).ffill(), axis=0, prepend=np.nan) / size
    signals["neck"] = np.where(np.isnan(points["neck"]), np.nan, np.nancumsum(strides, axis=0))
    return np.hstack(list(signals.values()), dtype=np.float64)


def _joined(times: Signal, path: NDArray[np.floating], longest: float) -> Signal:
    """A `(T, 2)` path with straight lines across its gaps of up to `longest` seconds."""
    is_seen = np.isfinite(path[:, 0])
    if is_seen.all() or not is_seen.any():
        return path.astype(np.float64)
    sightings = np.concatenate([[-np.inf], times[is_seen], [np.inf]])
    gaps = np.diff(sightings)[sightings.searchsorted(times) - 1]
    lines = np.column_stack([np.interp(times, times[is_seen], axis) for axis in path[is_seen].T])
    return np.where((is_seen | (gaps <= longest))[:, None], lines, np.nan)


def _anchor(name: str) -> str:
    """Fingers and lips move little beside the arm and head that carry them."""
    if name.startswith(("left_hand", "right_hand")):
        return f"{name.partition('_')[0]}_wrist"
    return "nose_tip" if name in FACE_POINTS[1:] else "neck"


def _running_size(keypoints: Keypoints) -> Signal:
    """The body's size at each frame, which changes as a person walks towards the camera."""
    width, torso = (
        pd.Series(lengths, pd.to_timedelta(keypoints.times, "s"))
        .rolling(f"{_SIZE_SECONDS}s", center=True)
        .median()
        .to_numpy()
        for lengths in body_sizes(keypoints)
    )
    size = np.fmax(width, torso)
    return np.where(size > 0, size, Body.of(keypoints).size)
