"""What changes from one picture to the next: a head, the whole scene, or nothing at all."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Image = NDArray[np.uint8]

_PATCH, _SMALL = 96, 48
_GRID = np.indices((_SMALL, _SMALL), np.float32).T.copy()
_HEAD = (((_GRID - (23.5, 22)) / (13, 21)) ** 2).sum(axis=2) < 1
FAMILIAR, STRANGE = 0.1, 0.15
"""The `strangeness` that one head rarely passes, and that two people's rarely fall short of."""
_MIXED, _FADED = 0.28, 2.0
"""A mix is within this share of its ends' difference, which is at least so many grey levels."""
_SCENE = 64
_LIVE, _REFRESH, _KEYFRAME = 3.5, 5.0, 12.0
"""Grey levels: the least change of a live picture, the most of a frozen one, and a keyframe's."""
_DEAD = 1.5, 2.5
"""The change that a freeze settles under, in a calm recording and in a lively one."""
_SUSTAINED, _FREEZE = 4, 3
"""Steps in a row that show how much the live picture changes, and that make a freeze."""


def patches(images: Sequence[Image], x: float, y: float, side: float) -> list[Image]:
    """The green of one square of each RGB picture. They alias alike, so none is blurred."""
    step = side / _PATCH
    placing = np.array([[step, 0, x - side / 2], [0, step, y - side / 2]])
    size = _PATCH, _PATCH
    flags, edge = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    cut: list[Any] = [cv2.warpAffine(each, placing, size, None, flags, edge) for each in images]
    return [patch[..., 1] for patch in cut]


def change(before: Image, after: Image) -> float:
    """The most that any spot of two patches differs, in grey levels. A blink is enough."""
    return float(abs(cv2.blur(np.subtract(before, after, dtype=np.float32), (3, 3))).max())


def strangeness(before: Image, after: Image) -> float:
    """The share of its detail by which most of a head differs in two patches, less any motion."""
    first, second = _halved(before), _halved(after)
    in_place = _unexplained(first, second)
    return in_place if in_place < FAMILIAR else _unexplained(first, _moved_onto(first, second))


def is_fading(three: Sequence[Image]) -> bool:
    """Whether a head in three patches is dissolving: the middle is a mix, and not by motion."""
    first, middle, last = map(_halved, three)

    def off(patch: NDArray[Any], other: NDArray[Any], blur: int) -> float:
        difference = cv2.blur(np.subtract(patch, other, dtype=np.float32), (blur, blur))
        return float(abs(difference)[_HEAD].mean())

    if off(middle, first / 2 + last / 2, 1) >= _MIXED * off(first, last, 1):
        return False
    moved = _moved_onto(first, last)
    is_new = off(first, moved, 5) > max(_FADED, 0.6 * off(first, last, 5))
    return is_new and _unexplained(first, moved) > 0.6 * FAMILIAR


def _halved(patch: Image) -> NDArray[Any]:
    return cv2.resize(patch, (_SMALL, _SMALL), interpolation=cv2.INTER_AREA)


def _moved_onto(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    solver: Any = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    solver.setFinestScale(0)
    x, y = cv2.split(_GRID + solver.calc(first, second, None))
    return cv2.remap(second, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _unexplained(first: NDArray[Any], second: NDArray[Any]) -> float:
    a, b = (p - cv2.GaussianBlur(p.astype(np.float32), (13, 13), 3) for p in (first, second))
    shares = cv2.blur(abs(a - b), (5, 5)) / (cv2.blur(abs(a) + abs(b), (5, 5)) + 2)
    return float(np.sort(shares[_HEAD])[int(0.3 * _HEAD.sum())])


def is_upheaval(before: Image, after: Image, heads: NDArray[np.float64]) -> bool:
    """Whether most edges have moved, as after a cut, besides those of the `(K, 3)` heads."""
    stride = max(1, before.shape[1] // (4 * _SCENE))
    size = _SCENE, max(2, _SCENE * before.shape[0] // before.shape[1])
    greens = (image[::stride, ::stride, 1].astype(np.float32) for image in (before, after))
    a, b = (cv2.resize(green, size, interpolation=cv2.INTER_AREA) for green in greens)
    slopes = np.maximum(np.hypot(*np.gradient(a)), np.hypot(*np.gradient(b)))
    pixels = np.indices(size).T[:, :, None] * before.shape[1] / _SCENE
    is_head = (abs(pixels - heads[:, :2]).max(axis=3) < 0.8 * heads[:, 2]).any(axis=2)
    edges = (slopes > 6) & ~is_head
    return bool((abs(a - b) > 0.5 * slopes)[edges].sum() > 0.5 * edges.sum())


def frozen(changes: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which of a person's `changes`, in their order, lie in a freeze.

    A codec goes on refreshing a frozen picture, and under hard compression it repeats a still
    person. So a freeze is told by contrast with the recording's own liveliest second, or with
    its jumps if it stutters so much that it has none.
    """
    found = np.zeros(len(changes), bool)
    if len(changes) < _SUSTAINED:
        return found
    live = sliding_window_view(changes, _SUSTAINED).min(axis=1).max()
    # A stutter jumps in one step. A still person's blink takes two.
    jumps = [changes[first] for first, stop in runs(changes > _KEYFRAME) if stop == first + 1]
    if live < _LIVE and len(jumps) > max(1, len(changes) / 12):
        live = np.median(jumps)
    is_quiet = (changes < min(_REFRESH, live / 4)) & (live >= _LIVE)
    is_quiet[1:-1] |= is_quiet[:-2] & is_quiet[2:] & (changes[1:-1] < min(_KEYFRAME, live / 4))
    for first, stop in runs(is_quiet):
        steps, dead = changes[first:stop], np.clip(live / 15, *_DEAD)
        is_mostly_dead = len(steps) >= _FREEZE and np.median(steps) <= dead
        found[first:stop] = is_mostly_dead or (np.diff(runs(steps <= dead)) >= _FREEZE).any()
    return found


def runs(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """`(N, 2)`: where each stretch of true flags starts, and where it stops."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
