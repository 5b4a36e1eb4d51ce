"""TV-L1 for one pair of frames, on one core.

A level's state is one array of `(PLANES, rows, stride)`, with rows of zeros above and below the
picture and at least one zero after each row. They stay zero, so no loop has a case for an edge.
"""

import math
import threading
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from dementia_lightning.flow import method
from dementia_lightning.flow.lanes import LANES, halves, lane, load, store
from dementia_lightning.flow.method import INVERSE, IX, IY, MARGIN, PX, PY, QX, QY, REST, Real, U, V

Floats = NDArray[np.float32]
_LAG = 2
"""Rows by which the dual step follows the primal, and so the rows of zeros at each end."""
_TAPS = 5
"""Values kept for each pixel and axis of a warp: four weights and an index."""
_CACHE_LINE = 16  # float32 values


class Solver(threading.local):
    """Solves pairs of one size. Each thread keeps its memory, as fresh pages are slow to touch."""

    def __init__(self, height: int, width: int) -> None:
        shapes = method.level_shapes(height, width)
        self._pyramid = [np.empty((2, *shape), np.float32) for shape in shapes]
        self._state = _Memory(_state_shape(height, width))
        self._target = _Memory(_target_shape(height, width))

    def solve(self, frames: NDArray[np.uint8], result: Floats) -> int:
        """Put the flow of `(2, H, W)` frames in `(H, W, 2)`, and count its pixel updates."""
        self._pyramid[0][:] = frames
        for larger, smaller in pairwise(self._pyramid):
            _resize(larger, smaller, 1 / method.SHRINK, 1 / method.SHRINK)
        flow, updates = np.zeros((2, 1, 1), np.float32), 0
        for first, second in reversed(self._pyramid):
            height, width = first.shape
            start = np.empty((2, height, width), np.float32)
            _resize(flow / method.SHRINK, start, flow.shape[1] / height, flow.shape[2] / width)
            state = self._state.zeros(_state_shape(height, width))
            flow = state[: V + 1, _LAG : _LAG + height, :width]
            flow[:] = start
            target = self._target.zeros(_target_shape(height, width))
            _add_slopes(second, target)
            for _ in range(method.WARPS):
                _warp(state, first, target)
                updates += _minimise(state, height, width) * height * width
        result[..., 0], result[..., 1] = flow
        return updates


class _Memory:
    """One block for every level. It starts on a cache line, so that no vector lies across two."""

    def __init__(self, largest: tuple[int, ...]) -> None:
        block = np.empty(math.prod(largest) + _CACHE_LINE, np.float32)
        self._block = block[-block.ctypes.data // block.itemsize % _CACHE_LINE :]

    def zeros(self, shape: tuple[int, ...]) -> Floats:
        zeros = self._block[: math.prod(shape)].reshape(shape)
        zeros.fill(0)
        return zeros


def _target_shape(height: int, width: int) -> tuple[int, int, int]:
    return height + 2 * MARGIN, width + 2 * MARGIN, 4


def _state_shape(height: int, width: int) -> tuple[int, int, int]:
    # An odd number of rows keeps the planes from competing for the same cache sets.
    return method.PLANES, (height + 2 * _LAG) | 1, (width // LANES + 1) * LANES


def _compiled(function: Callable[..., Any]) -> Any:
    """Compile and cache. numba renews its cache only when this file changes, not its imports."""
    options: Any = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the install folder nor the user's cache can be written.
        return njit(**options)(function)


@_compiled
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


@_compiled
def _add_slopes(picture: Floats, target: Floats) -> None:
    """Pad a picture as pixels of (value, x slope, y slope, 0), so that one vector warps all."""
    height, width = picture.shape
    for y in range(height):
        for x in range(width):
            row, column = y + MARGIN, x + MARGIN
            target[row, column, 0] = picture[y, x]
            target[row, column, 1], target[row, column, 2] = method.slopes(picture, y, x)


@_compiled
def _warp(state: Floats, first: Floats, target: Floats) -> None:
    """Sample `target` where the flow points, and linearise the brightness residual there."""
    height, width = first.shape
    stride, pitch = state.shape[2], 4 * target.shape[1]
    plane = state[0].size
    columns = np.arange(stride).astype(np.float32)
    taps = np.empty(2 * _TAPS * stride + LANES, np.float32)
    for y in range(height):
        row = (_LAG + y) * stride
        for x in range(0, width, LANES):
            u, v = load(state, U * plane + row + x), load(state, V * plane + row + x)
            _store_taps(taps, x, 0, method.padded_place(load(columns, x), u, np.float32(width)))
            _store_taps(taps, x, 1, method.padded_place(np.float32(y), v, np.float32(height)))
        for x in range(width):
            (across, left), (down, top) = _load_taps(taps, x, 0), _load_taps(taps, x, 1)
            at = top * pitch + 4 * left
            first_two = halves(_two_columns(target, at, pitch, down))
            last_two = halves(_two_columns(target, at + LANES, pitch, down))
            pixel = method.weigh(across, first_two + last_two)
            state[REST, _LAG + y, x] = lane(pixel, 0) - first[y, x]
            state[IX, _LAG + y, x], state[IY, _LAG + y, x] = lane(pixel, 1), lane(pixel, 2)
        for at in range(row, row + width, LANES):
            rest, inverse = method.linearise(
                load(state, REST * plane + at),
                load(state, IX * plane + at),
                load(state, IY * plane + at),
                load(state, U * plane + at),
                load(state, V * plane + at),
            )
            store(state, REST * plane + at, rest)
            store(state, INVERSE * plane + at, inverse)


@method.shared
def _store_taps(taps: Floats, x: int, axis: int, place: Real) -> None:
    """Keep the cubic weights and the first tap's index for a vector of pixels."""
    whole = math.floor(place)
    for tap, value in enumerate((*method.cubic_weights(place - whole), whole)):
        store(taps, _TAPS * (2 * x + axis * LANES) + tap * LANES, value)


@method.shared
def _load_taps(taps: Floats, x: int, axis: int) -> tuple[tuple[Real, ...], int]:
    """What `_store_taps` kept for one pixel."""
    at = _TAPS * (2 * (x & -LANES) + axis * LANES) + (x & LANES - 1)

    def read(tap: int) -> Real:
        return lane(load(taps, at + tap * LANES), 0)

    return (read(0), read(1), read(2), read(3)), int(read(4))


@method.shared
def _two_columns(target: Floats, at: int, pitch: int, weights: tuple[Real, ...]) -> Real:
    def row(tap: int) -> Real:
        return load(target, at + tap * pitch)

    return method.weigh(weights, (row(0), row(1), row(2), row(3)))


@_compiled
def _minimise(state: Floats, height: int, width: int) -> int:
    """Iterate until the flow settles, and return how many iterations that took.

    The dual step follows two rows behind the primal step in one sweep. So each iteration reads the
    state from memory once, and neither step waits for the other's result.
    """
    plane, stride = state[0].size, state.shape[2]
    # Only a row's last vector holds pixels with no neighbour on the right.
    last = (width - 1) // LANES * LANES
    has_right = load((last + np.arange(LANES) < width - 1).astype(np.float32), 0)
    for iteration in range(method.MAX_ITERATIONS):
        change = load(state, 0)  # The first row is zeros.
        for y in range(height + _LAG):
            below = stride if _LAG <= y < _LAG + height - 1 else 0
            for at in range(y * stride, y * stride + last, LANES):
                _dual(state, at, plane, below, np.float32(1))
                change = _primal(state, at + _LAG * stride, plane, stride, change)
            _dual(state, y * stride + last, plane, below, has_right)
            change = _primal(state, (y + _LAG) * stride + last, plane, stride, change)
        total = 0.0
        for index in range(LANES):
            total += lane(change, index)
        if total <= method.TOLERANCE**2 * height * width:
            return iteration + 1
    return method.MAX_ITERATIONS


@method.shared
def _primal(state: Floats, at: int, plane: int, above: int, change: Real) -> Real:
    """Update one vector of the flow, and add its squared change to `change`."""

    def read(name: int, shift: int) -> Real:
        return load(state, name * plane + at + shift)

    u, v = read(U, 0), read(V, 0)
    div_p = read(PX, 0) - read(PX, -1) + (read(PY, 0) - read(PY, -above))
    div_q = read(QX, 0) - read(QX, -1) + (read(QY, 0) - read(QY, -above))
    du, dv = method.primal_step(
        u, v, read(IX, 0), read(IY, 0), read(REST, 0), read(INVERSE, 0), div_p, div_q
    )
    store(state, U * plane + at, u + du)
    store(state, V * plane + at, v + dv)
    return change + du * du + dv * dv


@method.shared
def _dual(state: Floats, at: int, plane: int, below: int, has_right: Real) -> None:
    """Update one vector of the dual fields."""

    def read(name: int, shift: int) -> Real:
        return load(state, name * plane + at + shift)

    u, v = read(U, 0), read(V, 0)
    ux, vx = (read(U, 1) - u) * has_right, (read(V, 1) - v) * has_right
    uy, vy = read(U, below) - u, read(V, below) - v
    duals = method.dual_step(read(PX, 0), read(PY, 0), read(QX, 0), read(QY, 0), ux, uy, vx, vy)
    for offset, value in enumerate(duals):
        store(state, (PX + offset) * plane + at, value)
