"""What someone looks like in one picture, and how far two looks are apart.

A look holds the direction of the edges at points of the face and hair, and the colour of the hair
and clothes. The points follow the face mesh, so the camera and the expression matter little. It
tells people apart within a sitting, and is not face recognition.
"""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from dementia_lightning.landmarks.body import on_picture
from dementia_lightning.landmarks.mesh import track_mesh
from dementia_lightning.video.crops import Square

Looks = NDArray[np.float32]
"""`(..., SIZE)`: edges, colours and the way that the head faces. NaN is off the picture."""

ALIKE = 0.24
"""Within a recording, looks that are closer than this are of one person."""
_RECOLOURED = 0.23
"""About the most that a hand or a turn changes the colours."""

_MIDLINE = [151, 9, 168, 197, 4, 2, 164, 0, 17, 199]
_INNER = [*_MIDLINE, 108, 337, 104, 333, 107, 336, 105, 334, 70, 300, 133, 362, 159, 386, 33, 263]
_INNER += [230, 450, 117, 346, 100, 329, 50, 280, 129, 358, 216, 436, 61, 291, 187, 411, 210, 430]
_INNER += [194, 418, 143, 372]
"""After the midline, each is followed by its mirror image."""
_BROW = 10
_TEMPLES = [234, 162, 54, 67, _BROW, 297, 284, 389, 454]
_JAW = [132, 172, 150, 176, 152, 400, 379, 397, 361]
_RIGID = [33, 133, 263, 362, 168, 1, 2, 234, 454, 10, 127, 356, 93, 323]
_RIGHT_EYE, _LEFT_EYE, _NOSE, _BRIDGE, _CHIN, _RIM = [33, 133], [263, 362], 2, 168, 152, [234, 454]
"""Vertices of MediaPipe's mesh."""
_RINGS = ((0.95, _JAW), (0.95, _TEMPLES), (1.15, _TEMPLES), (1.35, _TEMPLES))
"""The outline and the hair, as vertices stretched from the middle of the face."""
_PATCH = 128
_CHEST = np.array([(x, y) for y in (6, 14, 22) for x in range(-28, 29, 8)])
"""Pixels of the patch from the chin."""
_HAIR = 2 * len(_TEMPLES)
_TURNS = np.arange(8) * np.pi / 4
_DIRECTIONS = np.stack([np.cos(_TURNS), np.sin(_TURNS)], axis=1).astype(np.float32)
EDGES = slice(0, (len(_INNER) + len(_RINGS) * len(_TEMPLES)) * len(_TURNS))
_COLOURS = slice(EDGES.stop, EDGES.stop + (_HAIR + len(_CHEST)) * 3)
_FACING = slice(_COLOURS.stop, _COLOURS.stop + 3)
SIZE = _FACING.stop


def look_of(image: NDArray[np.uint8], face: NDArray[np.float64]) -> Looks | None:
    """The look of the face at x, y and size, or `None` if no mesh fits it."""
    if not (mesh := track_mesh(image, face, None)):
        return None
    square = _upright(mesh.points)
    cos, sin = math.cos(square.angle), math.sin(square.angle)
    vertices = (mesh.points[:, :2] - (square.x, square.y)) @ [[cos, -sin], [sin, cos]]
    vertices = (vertices / square.side + 0.5) * _PATCH
    middle = vertices[[*_RIM, _BROW, _CHIN]].mean(axis=0)
    rings = (middle + stretch * (vertices[ring] - middle) for stretch, ring in _RINGS)
    points = np.vstack([vertices[_INNER], *rings, vertices[_CHIN] + _CHEST])
    unseen = np.where(on_picture(square.to_picture(points / _PATCH), image), 0, np.nan)[:, None]
    patch = square.cut(image, _PATCH)
    edges = _edges(patch, points[: -len(_CHEST)]) + unseen[: -len(_CHEST)]
    colours = (_colours(patch, points) + unseen)[-_HAIR - len(_CHEST) :]
    return np.concatenate([edges.ravel(), colours.ravel(), _facing(mesh.points)], dtype=np.float32)


def apart(these: Looks, those: Looks, *, one_sitting: bool = True) -> NDArray[np.float32]:
    """`(N, M)` distances between `(N, SIZE)` and `(M, SIZE)` looks.

    In `one_sitting`, plainly other hair and clothes are enough to tell two people apart.
    """
    edges = _capped(these[:, EDGES], those[:, EDGES], len(_TURNS), 0.5)
    colours = _capped(these[:, _COLOURS], those[:, _COLOURS], 3, 0.4)
    return np.asarray(edges + 0.3 * colours + one_sitting * 2 * (colours - _RECOLOURED).clip(0))


def may_be_one(these: Looks, those: Looks, slack: float = 0) -> bool:
    """Whether no more than a turn of the head, and `slack`, explain how two sets of looks differ.

    Only the pairs that face most nearly the same way count, as anyone's profile could pass.
    """
    degrees = np.degrees(np.arccos((these[:, _FACING] @ those[:, _FACING].T).clip(-1, 1)))
    allowed = ALIKE + slack + 0.004 * (degrees - 8).clip(0)
    return bool((apart(these, those) < allowed)[degrees <= degrees.min() + 10].any())


def mirrored(looks: Looks) -> Looks:
    """`(N, SIZE)` looks as a mirror image would give them."""
    paired = np.arange(len(_MIDLINE), len(_INNER))
    rings = np.arange(len(_RINGS) * len(_TEMPLES)).reshape(len(_RINGS), -1)[:, ::-1].ravel()
    points = np.r_[: len(_MIDLINE), paired ^ 1, len(_INNER) + rings]
    turns = (len(_TURNS) // 2 - np.arange(len(_TURNS))) % len(_TURNS)
    edges = looks[:, EDGES].reshape(len(looks), len(points), -1)[:, points][..., turns]
    chest = np.arange(len(_CHEST)).reshape(3, -1)[:, ::-1].ravel()
    colours = looks[:, _COLOURS].reshape(len(looks), -1, 3)[:, np.r_[rings[:_HAIR], _HAIR + chest]]
    parts = edges, colours, looks[:, _FACING] * (-1, 1, 1)
    return np.hstack([part.reshape(len(looks), -1) for part in parts], dtype=np.float32)


def _upright(mesh: NDArray[np.float64]) -> Square:
    """The head and shoulders, with the eyes level. Its size in depth survives a turn."""
    x, y, _ = mesh[[*_RIGHT_EYE, *_LEFT_EYE, _NOSE, _NOSE]].mean(axis=0)
    across = mesh[_LEFT_EYE].mean(axis=0) - mesh[_RIGHT_EYE].mean(axis=0)
    radius = math.sqrt(mesh[_RIGID].var(axis=0).sum())
    return Square(x, y, 6.3 * radius, math.atan2(across[1], across[0]))


def _facing(mesh: NDArray[np.float64]) -> NDArray[np.float64]:
    normal = np.cross(mesh[_LEFT_EYE[0]] - mesh[_RIGHT_EYE[0]], mesh[_NOSE] - mesh[_BRIDGE])
    return np.asarray(normal / np.linalg.norm(normal))


def _edges(patch: NDArray[np.uint8], points: NDArray[np.float64]) -> NDArray[np.float32]:
    """How strongly the light rises in each direction around each point, whatever the contrast."""
    light = np.log(cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY) + np.float32(16))
    slopes = np.stack(np.gradient(cv2.GaussianBlur(light, (0, 0), 0.8))[::-1]).reshape(2, -1)
    rises = np.maximum(_DIRECTIONS @ slopes, 0)
    rises *= rises * rises / (np.square(slopes).sum(axis=0) + 1e-9)
    edges = _around(rises.reshape(-1, _PATCH, _PATCH), points, 2.5)
    strengths = np.linalg.norm(edges, axis=1, keepdims=True)
    return np.asarray(edges / (strengths + 0.5 * np.median(strengths) + 1e-9))


def _colours(patch: NDArray[np.uint8], points: NDArray[np.float64]) -> NDArray[np.float32]:
    """Each point's colour over the skin's, which cancels the exposure. Hue counts twice."""
    colours = _around(np.log(patch.transpose(2, 0, 1) + np.float32(24)), points, 1.5)
    colours -= np.median(colours[: len(_INNER)], axis=0)
    light = colours.mean(axis=1, keepdims=True)
    return np.asarray(light / math.sqrt(3) + 2 * (colours - light))


def _around(planes: NDArray[Any], points: NDArray[np.float64], sigma: float) -> NDArray[np.float32]:
    """`(N, C)`: the Gaussian means of `(C, _PATCH, _PATCH)` planes around `(N, 2)` points."""
    offsets = np.arange(_PATCH) + 0.5 - points.clip(0, _PATCH).T[..., None]
    # The floor keeps subnormal numbers, which are slow, out of the products.
    weights = np.exp(-np.minimum(0.5 * (offsets / sigma) ** 2, 30), dtype=np.float32)
    across, down = weights / weights.sum(axis=2, keepdims=True)
    return np.asarray(np.einsum("cny,ny->nc", down @ planes, across), np.float32)


def _capped(these: Looks, those: Looks, width: int, cap: float) -> NDArray[np.float32]:
    """The mean distance over the points that both see. The cap limits what a hand can add."""
    a, b = (x.reshape(len(x), -1, width).swapaxes(0, 1) for x in (these, those))
    squares = (a * a).sum(2)[:, :, None] + (b * b).sum(2)[:, None] - 2 * a @ b.swapaxes(1, 2)
    distances = np.sqrt(squares.clip(0, cap**2))
    seen = np.isfinite(distances).sum(axis=0, dtype=np.float32)
    return np.where(seen > 0, np.nansum(distances, axis=0) / seen.clip(1), np.float32(cap))
