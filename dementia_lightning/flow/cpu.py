"""TV-L1 for one pair of frames, on one core."""

import math
import threading
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.flow import method
from dementia_lightning.flow.compiling import compiled
from dementia_lightning.flow.lanes import LANES, lane, load, neighbours, prefetch
from dementia_lightning.flow.method import INVERSE, IX, IY, MARGIN, PX, PY, QX, QY, REST, Real, U, V
from dementia_lightning.flow.strips import (
    CELL,
    LAG,
    Floats,
    from_strips,
    lane_columns,
    read,
    to_strips,
    write,
)
from dementia_lightning.flow.warping import add_slopes, warp

Pair = tuple[Real, Real]
_CACHE_LINE = 16  # float32 values
_SOON = 512
"""How many values ahead of a sweep the state is fetched. A face's outgrows the core's cache."""


class Solver(threading.local):
    """Solves pairs of one size. Each thread keeps its memory, as fresh pages are slow to touch."""

    def __init__(self, height: int, width: int) -> None:
        shapes = method.level_shapes(height, width)
        self._pyramid = [np.empty((2, *shape), np.float32) for shape in shapes]
        self._memory = [_Memory(shape) for shape in _shapes(height, width)]

    def solve(self, frames: NDArray[np.uint8], result: Floats) -> int:
        """Put the flow of `(2, H, W)` frames in `(H, W, 2)`, and count its pixel updates."""
        self._pyramid[0][:] = frames
        for larger, smaller in pairwise(self._pyramid):
            _resize(larger, smaller, 1 / method.SHRINK, 1 / method.SHRINK)
        flow, updates = np.zeros((2, 1, 1), np.float32), 0
        for level in reversed(self._pyramid):
            coarse, flow = flow, np.empty_like(level)
            state, first, target = map(_Memory.zeros, self._memory, _shapes(*level.shape[1:]))
            updates += _refine(level, coarse, flow, state, first, target, method.WARPS)
        result[..., 0], result[..., 1] = flow
        return updates


solver_for = lru_cache(maxsize=1)(Solver)
"""The solver for a height and width. The last one is kept for the next call."""


class _Memory:
    """One block for every level. It starts on a cache line, so that no vector lies across two."""

    def __init__(self, largest: tuple[int, ...]) -> None:
        block = np.empty(math.prod(largest) + _CACHE_LINE, np.float32)
        self._block = block[-block.ctypes.data // block.itemsize % _CACHE_LINE :]

    def zeros(self, shape: tuple[int, ...]) -> Floats:
        zeros = self._block[: math.prod(shape)].reshape(shape)
        zeros.fill(0)
        return zeros


def _shapes(height: int, width: int) -> list[tuple[int, ...]]:
    """The shapes of a level's state, its first frame, and its second frame with the slopes."""
    strip = math.ceil(width / LANES)
    return [
        (height + 2 * LAG, strip, method.PLANES, LANES),
        (height, strip, 1, LANES),
        (height + 2 * MARGIN, width + 2 * MARGIN, 4),
    ]


@compiled
def _refine(
    frames: Floats,
    coarse: Floats,
    flow: Floats,
    state: Floats,
    first: Floats,
    target: Floats,
    warps: int,
) -> int:
    """Solve one level, from the `coarse` flow into `flow`, and count its pixel updates."""
    (height, width), iterations = frames.shape[1:], 0
    step_y, step_x = coarse.shape[1] / height, coarse.shape[2] / width
    _resize(coarse / np.float32(method.SHRINK), flow, step_y, step_x)
    to_strips(flow, state[LAG:])
    to_strips(frames[:1], first)
    add_slopes(frames[1], target)
    for _ in range(warps):
        warp(state, first, target, width)
        iterations += _minimise(state, height, width)
    from_strips(state[LAG:], flow)
    return int(iterations * height * width)


@compiled
def _resize(planes: Floats, resized: Floats, step_y: float, step_x: float) -> None:
    height, width = resized.shape[1:]
    left, right = np.empty(width, np.uint32), np.empty(width, np.uint32)
    across, row = np.empty(width, np.float32), np.empty(planes.shape[2], np.float32)
    for x in range(width):
        left[x], right[x], across[x] = method.linear_taps(x, step_x, len(row))
    for plane in range(len(planes)):
        for y in range(height):
            top, bottom, down = method.linear_taps(y, step_y, planes.shape[1])
            for x in range(len(row)):
                row[x] = method.blend(planes[plane, top, x], planes[plane, bottom, x], down)
            for x in range(width):
                resized[plane, y, x] = method.blend(row[left[x]], row[right[x]], across[x])


@compiled
def _minimise(state: Floats, height: int, width: int) -> int:
    """Iterate until the flow settles, and return how many iterations that took.

    The dual step follows two rows behind the primal step in one sweep. So each iteration reads the
    state from memory once, and neither step waits for the other's result. A sweep gives the same
    result up as down. They take turns, so that each starts on rows that are still in the cache.
    """
    strip = state.shape[1]
    stride, edge = strip * CELL, (width - 1) % strip
    has_right = (lane_columns(strip, width) < width - 1).astype(np.float32)
    for iteration in range(method.MAX_ITERATIONS):
        change = load(state, 0)  # The first row is zeros.
        start, way = (0, 1) if iteration % 2 else (len(state) - 1, -1)
        for y in range(start, start + way * (height + LAG), way):
            behind, ahead = y * stride, (y + way * LAG) * stride
            above, below = min(stride, ahead), stride if LAG <= y < LAG + height - 1 else 0
            # A strip's ends meet the next lanes. What wraps around is zero, or has no right.
            end = ahead + stride - CELL
            left = neighbours(read(state, end, PX))[0], neighbours(read(state, end, QX))[0]
            beyond = neighbours(read(state, behind, U))[1], neighbours(read(state, behind, V))[1]
            for x in range(strip):
                at, right = behind + x * CELL, beyond
                if x < strip - 1:
                    right = read(state, at + CELL, U), read(state, at + CELL, V)
                if x == edge or x == strip - 1:
                    right = _or_own(state, at, right, load(has_right, x * LANES))
                _dual(state, at, right, below)
                change, left = _primal(state, ahead + x * CELL, left, above, change)
                soon = x * CELL + _SOON
                soon += (way - 1) * stride if soon >= stride else 0
                for line in range(0, CELL, _CACHE_LINE):
                    prefetch(state, ahead + soon + line)
        total = 0.0
        for index in range(LANES):
            total += lane(change, index)
        if total <= method.TOLERANCE**2 * height * width:
            return iteration + 1
    return method.MAX_ITERATIONS


@method.shared
def _or_own(state: Floats, at: int, right: Pair, has_right: Real) -> Pair:
    """The flow on the right, or a pixel's own in the lanes where `has_right` is 0."""
    u, v = read(state, at, U), read(state, at, V)
    return method.blend(u, right[0], has_right), method.blend(v, right[1], has_right)


@method.shared
def _primal(state: Floats, at: int, left: Pair, above: int, change: Real) -> tuple[Real, Pair]:
    """Update one vector of the flow. Gives `change` plus its square, and the next one's `left`."""

    def own(plane: int) -> Real:
        return read(state, at, plane)

    u, v, px, qx = own(U), own(V), own(PX), own(QX)
    div_p = px - left[0] + (own(PY) - read(state, at - above, PY))
    div_q = qx - left[1] + (own(QY) - read(state, at - above, QY))
    du, dv = method.primal_step(u, v, own(IX), own(IY), own(REST), own(INVERSE), div_p, div_q)
    write(state, at, U, (u + du, v + dv))
    return change + du * du + dv * dv, (px, qx)


@method.shared
def _dual(state: Floats, at: int, right: Pair, below: int) -> None:
    """Update one vector of the dual fields."""

    def own(plane: int) -> Real:
        return read(state, at, plane)

    u, v = own(U), own(V)
    ux, vx = right[0] - u, right[1] - v
    uy, vy = read(state, at + below, U) - u, read(state, at + below, V) - v
    write(state, at, PX, method.dual_step(own(PX), own(PY), own(QX), own(QY), ux, uy, vx, vy))
