"""How much and where a face moves within a segment, from its optical flow."""

import cv2
import numpy as np
from numpy.typing import NDArray

from dementia_lightning.errors import UserError

_LEAST_SPEED = 1e-3
"""A codec's refreshes stay under this. A calm face moves about ten times as fast."""
CROP_FACES = 1.5
"""The side of a crop, in sides of the detector's box: the whole head, with room to move."""

_GRID = 24
_CELLS = ((np.arange(_GRID) + 0.5) / _GRID - 0.5) * CROP_FACES
_X, _Y = (axis.ravel() for axis in np.meshgrid(_CELLS, _CELLS))
"""Each cell's place from the middle of the face, in faces."""
_FACE = (abs(_X) < 0.4) & (abs(_Y) < 0.5)
_REGIONS = {
    "eyes": _FACE & (_Y < -0.1),
    "cheeks": _FACE & (_Y > -0.1) & (_Y < 0.12),
    "mouth": _FACE & (_Y > 0.12),
}
_STILL = 0.01
"""Faces a second: about a third of a millimetre from one frame to the next."""

UNITS = {
    "speed": "faces/s",
    "speed_sd": "faces/s",
    "speed_peak": "faces/s",
    "still_share": "share",
    "head_speed_x": "faces/s",
    "head_speed_y": "faces/s",
    "head_roll_speed": "rad/s",
    "expression_speed": "faces/s",
    **{f"{region}_speed": "faces/s" for region in _REGIONS},
    "expression_asymmetry": "ratio",
}
"""Each measure's unit. A face is the side of the detector's box."""
MEASURES = tuple(UNITS)


def face_measures(flow: NDArray[np.float32], steps: NDArray[np.float64]) -> NDArray[np.float32]:
    """The `MEASURES`, with speeds in faces a second, and roll in radians a second.

    Args:
        flow: `(T, S, S, 2)` fields over a face's crop, in pixels.
        steps: `(T,)` seconds that each field spans.
    """
    cells = np.stack([cv2.resize(f, (_GRID, _GRID), interpolation=cv2.INTER_AREA) for f in flow])
    faces_a_second = CROP_FACES / flow.shape[1] / steps[:, None]
    velocity = (cells[..., 0] + 1j * cells[..., 1]).reshape(len(flow), -1) * faces_a_second
    speed = abs(velocity[:, _FACE]).mean(axis=1)

    # The head's own motion is the shift, turn and zoom that fit the face best. With points as
    # complex numbers, centred on the face, that is one mean and one projection.
    place = _X + 1j * _Y
    shift = velocity[:, _FACE].mean(axis=1)
    turn = (velocity * place.conj())[:, _FACE].sum(axis=1) / (abs(place[_FACE]) ** 2).sum()
    expression = abs(velocity - shift[:, None] - turn[:, None] * place).mean(axis=0)
    left, right = expression[_FACE & (_X < 0)].mean(), expression[_FACE & (_X > 0)].mean()

    values = [
        speed.mean(),
        speed.std(),
        speed.max(),
        (speed < _STILL).mean(),
        abs(shift.real).mean(),
        abs(shift.imag).mean(),
        abs(turn.imag).mean(),
        expression[_FACE].mean(),
        *(expression[region].mean() for region in _REGIONS.values()),
        abs(left - right) / (left + right + _STILL),
    ]
    return np.array(values, np.float32)


def require_movement(measures: NDArray[np.float32]) -> None:
    """Refuse a recording that is one picture throughout, given its segments' measures."""
    if measures[:, MEASURES.index("speed")].max() < _LEAST_SPEED:
        raise UserError(
            "the picture is frozen throughout, as in a photograph. Give the video itself, or leave "
            "this recording out.",
            cause="frozen or cut",
        )
