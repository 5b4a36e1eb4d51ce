"""A clip's movement in units that do not depend on the camera: body sizes, at one frame rate."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.errors import UserError
from dementia_lightning.features.resampling import Signal, resample
from dementia_lightning.landmarks.keypoints import FACE_POINTS, JOINTS, Keypoints

RATE = 25
"""Steps a second."""
SIDES = ("left", "right")

_TORSO = 1.6
"""The longest torso, in shoulder widths, of someone who faces the camera."""
_ARMS = [JOINTS.index(f"{side}_{joint}") for joint in ("wrist", "elbow") for side in SIDES]
_SHOULDERS = [f"{side}_shoulder" for side in SIDES]
_FACE_PAIRS = (("nose_tip", "right_brow"), ("nose_tip", "left_brow"), ("upper_lip", "lower_lip"))


@dataclass(frozen=True)
class Body:
    """A recording's median neck `(2,)` and body size, in pixels."""

    neck: Signal
    size: float

    @classmethod
    def of(cls, keypoints: Keypoints) -> "Body":
        """The size is the shoulders' width, or is taken from the torso of someone turned aside."""
        size = float(np.fmax.reduce([_median(sizes) for sizes in body_sizes(keypoints)]))
        if not size > 0:
            hidden = [name for name in _SHOULDERS if np.isnan(keypoints.joint(name)).all()]
            raise UserError(
                f"the body cannot be sized by its shoulders, as {_lack(hidden)}. "
                "Give a recording that shows both.",
                cause="shoulders not seen",
            )
        return cls(np.array([_median(axis) for axis in keypoints.joint("neck").T]), size)


def _lack(hidden: list[str]) -> str:
    if len(hidden) == 1:
        return f"the {hidden[0].replace('_', ' ')} is never seen"
    return "neither is ever seen" if hidden else "they are never seen together and apart"


def body_sizes(keypoints: Keypoints) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """In each frame, the body's size by its shoulders and by its torso."""
    hips = (keypoints.joint("left_hip") + keypoints.joint("right_hip")) / 2
    shoulders = keypoints.joint("left_shoulder") - keypoints.joint("right_shoulder")
    width, torso = (np.hypot(*line.T) for line in (shoulders, hips - keypoints.joint("neck")))
    # Hips that are only glimpsed, at the picture's edge, are mostly guesses.
    has_hips = 2 * np.isfinite(hips).sum() >= np.isfinite(shoulders).sum()
    return width, torso / (_TORSO if has_hips else np.nan)


@dataclass(frozen=True)
class Motion:
    """A clip at `RATE`, in body sizes, with NaN for what was not seen. Left comes before right.

    Attributes:
        wrists: `(S, 2, 2)` each wrist's x and y from the recording's median neck.
        elbows: `(S, 2)` each elbow's distance from the neck, less its mean (Liang et al., 3.4).
        face: `(S, 3)` d1, d2 and d3 (Liang et al., 3.3).
    """

    wrists: Signal
    elbows: Signal
    face: Signal

    @classmethod
    def of(cls, keypoints: Keypoints, body: Body, start: float, end: float, elbow: str) -> "Motion":
        """The clip from `start` to `end` seconds. `elbow` is `horizontal` or `full`."""
        first, last = keypoints.times.searchsorted([start, end])
        frames = slice(max(first - 1, 0), last + 1)
        arms = (keypoints.body[frames, _ARMS] - body.neck) / body.size
        reach = arms[:, 2:] - (keypoints.joint("neck")[frames, None] - body.neck) / body.size
        elbows = np.abs(reach[..., 0]) if elbow == "horizontal" else np.linalg.norm(reach, axis=-1)
        face = np.full((len(arms), len(_FACE_PAIRS)), np.nan)
        if keypoints.face is not None:
            points = dict(zip(FACE_POINTS, keypoints.face[frames].swapaxes(0, 1), strict=True))
            face = np.column_stack([np.hypot(*(points[a] - points[b]).T) for a, b in _FACE_PAIRS])
        signals = np.column_stack([arms[:, :2].reshape(-1, 4), elbows, face / body.size])
        steady = resample(keypoints.times[frames] - start, signals, end - start, RATE)
        wrists, elbows, face = np.split(steady, [4, 6], axis=1)
        return cls(wrists.reshape(-1, 2, 2), less_mean(elbows), face)

    @property
    def seen(self) -> NDArray[np.bool_]:
        """`(S,)` whether either wrist is seen."""
        return np.asarray(np.isfinite(self.wrists[..., 0]).any(1))


def less_mean(values: Signal) -> Signal:
    """`(S, C)` values less the mean of what is seen in each column."""
    return np.asarray(values - np.nansum(values, 0) / np.isfinite(values).sum(0).clip(1))


def _median(values: NDArray[np.floating]) -> float:
    seen = values[np.isfinite(values)]
    return float(np.median(seen)) if len(seen) else np.nan
