"""Telling a body from joints that are wrongly named or ordered.

Any limb may point at the camera, and any frame may be wrong. So no bone is ever too short, and
a fault counts only if it is there nearly all the time.
"""

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.landmarks.keypoints import JOINTS

_FRAMES = 60
_MOSTLY = 0.8
_ENOUGH = 0.25
"""The share of the frames in which the joints of a rule must be seen."""
_TORSO = 1.6
"""In shoulder widths."""


def _both(*parts: str) -> list[int]:
    return [JOINTS.index(f"{side}_{part}") for part in parts for side in ("left", "right")]


_NOSE = [JOINTS.index("nose")]
_SHOULDERS, _ELBOWS, _WRISTS, _HIPS = map(_both, ("shoulder", "elbow", "wrist", "hip"))
_HEAD = _both("eye", "ear")


def impossibility(points: NDArray[np.float32]) -> str | None:
    """What no body could do, if `(T, len(JOINTS), 2)` positions do it."""
    seen = points[np.isfinite(points[..., 0]).any(1)]
    body = seen[:: len(seen) // _FRAMES + 1]
    at = body[..., 0] + 1j * body[..., 1]
    shoulders, elbows, hips = at[:, _SHOULDERS], at[:, _ELBOWS], at[:, _HIPS]
    from_nose = np.abs(at - at[:, _NOSE])
    width = np.abs(shoulders[:, :1] - shoulders[:, 1:])
    upper_arms, forearms = np.abs(elbows - shoulders), np.abs(at[:, _WRISTS] - elbows)
    torso = _longest(np.abs(hips - shoulders)) / _TORSO
    # Seen from the side, shoulders have no width, so they alone give no size.
    size, trunk = (
        np.maximum(length := np.fmax(torso, _longest(other)), np.fmax(length, width))
        for other in (upper_arms, from_nose[:, _SHOULDERS])
    )
    arm_from_nose = np.maximum.reduce([from_nose[:, j] for j in (_SHOULDERS, _ELBOWS, _WRISTS)])
    head = at[:, _NOSE + _HEAD]
    head_width = np.fmax.reduce(np.abs(head[:, :, None] - head[:, None]), axis=2)
    head_width[head_width == 0] = np.nan  # Only one of its points is seen.
    # Without hips, the head must hang below the shoulders and the elbows stand above them.
    hanging = np.minimum((at[:, _NOSE] - shoulders).imag, (shoulders - elbows).imag)
    inverted = np.where(np.isnan(hips), 4 * hanging, (shoulders - hips).imag)
    sunk = at[:, _HEAD].imag - np.fmin.reduce(shoulders.imag, axis=1, keepdims=True)
    excesses = {
        "an eye or ear is far from the head": _longest(head_width) - 0.9 * size,
        "the head is far from the shoulders": from_nose[:, _SHOULDERS] - 2.5 * size,
        "an arm is several times too long": np.hstack([upper_arms, forearms]) - 3.5 * trunk,
        "a whole arm lies within the head": 0.45 * size - arm_from_nose,
        "it is upside down, as when y counts upwards": inverted - size,
        "an eye or ear is far below the shoulders": sunk - 0.45 * size,
    }
    for fault, excess in excesses.items():
        judged = np.isfinite(excess).sum(0)
        if (((excess > 0).sum(0) > _MOSTLY * judged) & (judged > 2 + _ENOUGH * len(at))).any():
            return fault
    return None


def _longest(lengths: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.asarray(np.fmax.reduce(lengths, axis=1, keepdims=True))
