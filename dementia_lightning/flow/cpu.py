"""TV-L1 for one pair of frames, on one core.

A level's state is one array of `(1 + height + 1, PLANES, stride)`. The planes of a row lie
together, so a sweep reads memory in order, and rows are padded to whole vectors with at least one
zero. That zero and the zero row above are what the divergence reads past the picture's edge.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from dementia_lightning.flow import method
from dementia_lightning.flow.lanes import LANES, lane, load, load4, store
from dementia_lightning.flow.method import MARGIN, Real

Floats = NDArray[np.float32]
PLANES = 10
U, V, PX, PY, QX, QY, IX, IY, REST, INVERSE = range(PLANES)


def solve(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> tuple[Floats, int]:
    """The `(H, W, 2)` flow between two frames, and how many pixel updates it took."""
    pyramid = [np.stack([first, second]).astype(np.float32, order="C")]
    for shape in method.level_shapes(*first.shape)[1:]:
        pyramid.append(_resize(pyramid[-1], *shape, 1 / method.SHRINK, 1 / method.SHRINK))
    flow, updates = np.zeros_like(pyramid[-1]), 0
    for pair in reversed(pyramid):
        if flow.shape != pair.shape:
            steps = (old / new for old, new in zip(flow.shape[1:], pair.shape[1:], strict=True))
            flow = _resize(flow / method.SHRINK, *pair.shape[1:], *steps)
        height, width = pair.shape[1:]
        state = _aligned_zeros(height + 2, PLANES, (width // LANES + 1) * LANES)
        state[1:-1, : V + 1, :width] = flow.transpose(1, 0, 2)
        target = _with_slopes(pair[1])
        for _ in range(method.WARPS):
            _warp(state, pair[0], target)
            updates += _minimise(state, width) * height * width
        flow = np.ascontiguousarray(state[1:-1, : V + 1, :width].transpose(1, 0, 2))
    return np.stack(tuple(flow), axis=-1), updates


def _aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector lies across two."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:size].reshape(shape)


def _compiled(function: Callable[..., Any]) -> Any:
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the install folder nor the user's cache can be written.
        return njit(**options)(function)


@_compiled
def _resize(planes: Floats, height: int, width: int, step_y: float, step_x: float) -> Floats:
    resized = np.empty((len(planes), height, width), np.float32)
    columns = [method.linear_taps(x, step_x, planes.shape[2]) for x in range(width)]
    row = np.empty(planes.shape[2], np.float32)
    for plane in range(len(planes)):
        for y in range(height):
            top, bottom, down = method.linear_taps(y, step_y, planes.shape[1])
            for x in range(len(row)):
                row[x] = method.blend(planes[plane, top, x], planes[plane, bottom, x], down)
            for x, (left, right, across) in enumerate(columns):
                resized[plane, y, x] = method.blend(row[left], row[right], across)
    return resized


@_compiled
def _with_slopes(picture: Floats) -> Floats:
    """A padded picture whose pixels are (value, x slope, y slope, 0): one vector warps all."""
    height, width = picture.shape
    target = np.zeros((height + 2 * MARGIN, width + 2 * MARGIN, 4), np.float32)
    for y in range(height):
        for x in range(width):
            row, column = y + MARGIN, x + MARGIN
            target[row, column, 0] = picture[y, x]
            target[row, column, 1], target[row, column, 2] = method.slopes(picture, y, x)
    return target


@_compiled
def _warp(state: Floats, first: Floats, target: Floats) -> None:
    """Sample `target` where the flow points, and linearise the brightness residual there."""
    height, width = first.shape
    pitch = 4 * target.shape[1]
    corner = np.empty(width, np.int32)
    wx, wy = np.empty((4, width), np.float32), np.empty((4, width), np.float32)
    for y in range(height):
        u, v = state[y + 1, U], state[y + 1, V]
        ix, iy = state[y + 1, IX], state[y + 1, IY]
        rest, inverse = state[y + 1, REST], state[y + 1, INVERSE]
        corner[:] = 0
        for x in range(width):
            place = method.padded_place(np.float32(np.int32(x)), u[x], np.float32(width))
            corner[x] += 4 * np.int32(place)
            wx[0, x], wx[1, x], wx[2, x], wx[3, x] = method.cubic_weights(place - np.floor(place))
        for x in range(width):
            place = method.padded_place(np.float32(y), v[x], np.float32(height))
            corner[x] += pitch * np.int32(place)
            wy[0, x], wy[1, x], wy[2, x], wy[3, x] = method.cubic_weights(place - np.floor(place))
        for x in range(width):
            at, across = corner[x], (wx[0, x], wx[1, x], wx[2, x], wx[3, x])
            pixel = (
                wy[0, x] * _four_taps(target, at, across)
                + wy[1, x] * _four_taps(target, at + pitch, across)
                + wy[2, x] * _four_taps(target, at + 2 * pitch, across)
                + wy[3, x] * _four_taps(target, at + 3 * pitch, across)
            )
            rest[x], ix[x], iy[x] = lane(pixel, 0), lane(pixel, 1), lane(pixel, 2)
        for x in range(width):
            rest[x], inverse[x] = method.linearise(first[y, x], rest[x], ix[x], iy[x], u[x], v[x])


@method.shared
def _four_taps(target: Floats, at: int, weights: tuple[Real, ...]) -> Real:
    return (
        weights[0] * load4(target, at)
        + weights[1] * load4(target, at + 4)
        + weights[2] * load4(target, at + 8)
        + weights[3] * load4(target, at + 12)
    )


@_compiled
def _minimise(state: Floats, width: int) -> int:
    """Iterate until the flow settles, and return how many iterations that took.

    One sweep does a row's primal step and the dual step of the row above, which needs it. So each
    iteration reads the state once, and the divider works while the multipliers do.
    """
    height, stride = len(state) - 2, state.shape[2]
    pitch = PLANES * stride
    has_right = (np.arange(stride) < width - 1).astype(np.float32)
    for iteration in range(method.MAX_ITERATIONS):
        change = load(state, 0)  # The first row is zeros.
        for x in range(0, stride, LANES):
            change = _primal(state, pitch + x, stride, change)[2]
        for y in range(2, height + 1):
            for x in range(0, stride, LANES):
                u, v, change = _primal(state, y * pitch + x, stride, change)
                _dual(state, (y - 1) * pitch + x, stride, load(has_right, x), u, v)
        for x in range(0, stride, LANES):
            at = height * pitch + x
            u, v = load(state, at + U * stride), load(state, at + V * stride)
            _dual(state, at, stride, load(has_right, x), u, v)
        total = 0.0
        for index in range(LANES):
            total += lane(change, index)
        if total <= method.TOLERANCE**2 * height * width:
            return iteration + 1
    return method.MAX_ITERATIONS


@method.shared
def _primal(state: Floats, at: int, stride: int, change: Real) -> tuple[Real, Real, Real]:
    """Update one vector of flow. Returns it, and `change` plus its squared change."""

    def read(plane: int, shift: int) -> Real:
        return load(state, at + plane * stride + shift)

    up = -PLANES * stride
    u, v = read(U, 0), read(V, 0)
    div_p = read(PX, 0) - read(PX, -1) + (read(PY, 0) - read(PY, up))
    div_q = read(QX, 0) - read(QX, -1) + (read(QY, 0) - read(QY, up))
    du, dv = method.primal_step(
        u, v, read(IX, 0), read(IY, 0), read(REST, 0), read(INVERSE, 0), div_p, div_q
    )
    u, v = u + du, v + dv
    store(state, at + U * stride, u)
    store(state, at + V * stride, v)
    return u, v, change + du * du + dv * dv


@method.shared
def _dual(
    state: Floats, at: int, stride: int, has_right: Real, u_below: Real, v_below: Real
) -> None:
    """Update one vector of the dual fields."""

    def read(plane: int, shift: int) -> Real:
        return load(state, at + plane * stride + shift)

    u, v = read(U, 0), read(V, 0)
    ux, vx = (read(U, 1) - u) * has_right, (read(V, 1) - v) * has_right
    px, py, qx, qy = method.dual_step(
        read(PX, 0), read(PY, 0), read(QX, 0), read(QY, 0), ux, u_below - u, vx, v_below - v
    )
    store(state, at + PX * stride, px)
    store(state, at + PY * stride, py)
    store(state, at + QX * stride, qx)
    store(state, at + QY * stride, qy)
