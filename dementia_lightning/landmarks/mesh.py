"""A face's 468 points in one picture, with MediaPipe's Face Mesh."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.landmarks.model_files import FACE_MESH
from dementia_lightning.landmarks.network import network
from dementia_lightning.video.crops import Square

_INPUT = 192
_EYE_CORNERS = [33, 263]


@dataclass(frozen=True)
class Mesh:
    """A face in one picture.

    Attributes:
        points: `(468, 3)` pixels: x to the right, y down, and depth away from the camera.
        square: Where to look in the next picture.
    """

    points: NDArray[np.float64]
    square: Square


def track_mesh(
    image: NDArray[np.uint8], face: NDArray[np.float64], before: Mesh | None
) -> Mesh | None:
    """The mesh of the face at x, y and size, starting from its mesh in the frame before, if any."""
    before = before or _find_mesh(image, Square(face[0], face[1], 1.5 * face[2]))
    found = before and _find_mesh(image, before.square)
    return found if found and is_at(np.array([found.square.x, found.square.y]), face) else None


def is_at(point: NDArray[np.float64], face: NDArray[np.float64]) -> bool:
    """Whether a point lies on the face at x, y and size."""
    return bool(np.hypot(*(point - face[:2])) < 0.75 * face[2])


def _find_mesh(image: NDArray[np.uint8], square: Square) -> Mesh | None:
    raw, presence = network(FACE_MESH)(square.cut(image, _INPUT))
    if presence.item() < 0:
        return None
    mesh = raw.reshape(-1, 3) / _INPUT
    low, high = mesh[:, :2].min(axis=0), mesh[:, :2].max(axis=0)
    points = square.to_picture(np.vstack([mesh[:, :2], (low + high) / 2]))
    x, y = np.diff(points[_EYE_CORNERS], axis=0)[0]
    side = 1.5 * square.side * max(high - low)
    following = Square(points[-1, 0], points[-1, 1], side, math.atan2(y, x))
    return Mesh(np.column_stack([points[:-1], mesh[:, 2] * square.side]), following)
