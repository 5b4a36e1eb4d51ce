"""What changes from one picture to the next: a head, the whole scene, or nothing at all."""

from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dementia_lightning.video.crops import Square

Image = NDArray[np.uint8]

_PATCH, _SMALL = 96, 48
_GRID = np.dstack(np.indices((_SMALL, _SMALL), np.float32)[::-1])
_HEAD = (((_GRID - (23.5, 22)) / (13, 21)) ** 2).sum(axis=2) < 1
_UNEXPLAINED = 0.1
"""The share of its detail by which most of a head rarely differs from itself a moment before."""
_SCENE = 64
_LIVE, _REFRESH, _DEAD = 3.5, 5.0, 1.5
"""Grey levels: the least change of a live picture, and the most and the usual of a frozen one."""
_SUSTAINED, _FREEZE = 4, 3
"""Steps in a row that show how much the live picture changes, and that make a freeze."""


def patches(before: Image, after: Image, square: Square) -> tuple[Image, Image]:
    """The same square of two RGB pictures, in their green."""
    return square.cut(before[..., 1], _PATCH), square.cut(after[..., 1], _PATCH)


def change(before: Image, after: Image) -> float:
    """The most that any spot of two patches differs, in grey levels. A blink is enough."""
    return float(abs(cv2.blur(np.subtract(before, after, dtype=np.float32), (3, 3))).max())


def is_replaced(before: Image, after: Image) -> bool:
    """Whether the heads in two patches differ nearly all over, and not by having moved."""
    size = _SMALL, _SMALL
    first, second = (cv2.resize(p, size, interpolation=cv2.INTER_AREA) for p in (before, after))
    if _unexplained(first, second) < _UNEXPLAINED:
        return False
    solver: Any = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    solver.setFinestScale(0)
    back = _GRID + solver.calc(first, second, None)
    moved = cv2.remap(
        second, back[..., 0], back[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
    )
    return _unexplained(first, moved) >= _UNEXPLAINED


def _unexplained(first: NDArray[Any], second: NDArray[Any]) -> float:
    a, b = (p - cv2.GaussianBlur(p.astype(np.float32), (0, 0), 3) for p in (first, second))
    shares = cv2.blur(abs(a - b), (5, 5)) / (cv2.blur(abs(a) + abs(b), (5, 5)) + 2)
    return float(np.sort(shares[_HEAD])[int(0.3 * _HEAD.sum())])


def is_upheaval(before: Image, after: Image) -> bool:
    """Whether most edges of the whole picture have moved, as after a cut or with the camera."""
    stride = max(1, before.shape[1] // (4 * _SCENE))
    size = _SCENE, max(2, _SCENE * before.shape[0] // before.shape[1])
    greens = (image[::stride, ::stride, 1].astype(np.float32) for image in (before, after))
    a, b = (cv2.resize(green, size, interpolation=cv2.INTER_AREA) for green in greens)
    slopes = np.maximum(np.hypot(*np.gradient(a)), np.hypot(*np.gradient(b)))
    edges = slopes > 6
    return bool((abs(a - b) > 0.5 * slopes)[edges].sum() > 0.5 * edges.sum())


def frozen(changes: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which of a person's `changes`, in their order, lie in a freeze.

    A codec goes on refreshing a frozen picture, and under hard compression it repeats a still
    person. So a freeze is told by contrast with the recording's own liveliest second.
    """
    found = np.zeros(len(changes), bool)
    if len(changes) < _SUSTAINED:
        return found
    live = sliding_window_view(changes, _SUSTAINED).min(axis=1).max()
    is_quiet = (changes < min(_REFRESH, live / 4)) & (live >= _LIVE)
    for first, stop in runs(is_quiet):
        found[first:stop] = stop - first >= _FREEZE and np.median(changes[first:stop]) <= _DEAD
    return found


def runs(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """`(N, 2)`: where each stretch of true flags starts, and where it stops."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
