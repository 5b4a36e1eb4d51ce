"""Sampling the second frame where the flow points, on the CPU."""

import math

import numpy as np

from dementia_lightning.flow import lanes, method
from dementia_lightning.flow.compiling import compiled
from dementia_lightning.flow.lanes import LANES, lane, load, loader, store
from dementia_lightning.flow.method import IX, MARGIN, Real, U, V
from dementia_lightning.flow.strips import CELL, LAG, Floats, lane_columns, read, write

_TAPS = 5
"""Values kept for each pixel and axis of a warp: four weights and an index."""
_load_one, _load_four_pixels, _load_pixels = loader(1), loader(4 * 4), loader(4 * LANES)


@compiled
def add_slopes(picture: Floats, target: Floats) -> None:
    """Pad a picture as pixels of (value, x slope, y slope, 0), so that one vector warps all."""
    height, width = picture.shape
    for y in range(height):
        for x in range(width):
            row, column = y + MARGIN, x + MARGIN
            target[row, column, 0] = picture[y, x]
            target[row, column, 1], target[row, column, 2] = method.slopes(picture, y, x)


@compiled
def warp(state: Floats, first: Floats, target: Floats, width: int) -> None:
    """Sample `target` where the flow points, and linearise the brightness residual there."""
    (height, strip), pitch = first.shape[:2], 4 * target.shape[1]
    columns = lane_columns(strip, width)
    taps = np.empty(strip * 2 * _TAPS * LANES, np.float32)
    pixels = np.empty(strip * LANES * 4, np.float32)
    for y in range(height):
        row = (LAG + y) * strip * CELL
        for x in range(strip):
            u, v = read(state, row + x * CELL, U), read(state, row + x * CELL, V)
            column = load(columns, x * LANES)
            _store_taps(taps, 2 * x, method.padded_place(column, u, np.float32(width)))
            _store_taps(taps, 2 * x + 1, method.padded_place(np.float32(y), v, np.float32(height)))
        for index in range(LANES):  # From left to right in the picture.
            for x in range(strip):
                across, left = _load_taps(taps, 2 * x, index)
                down, top = _load_taps(taps, 2 * x + 1, index)
                four = lanes.quarters(_four_columns(target, top * pitch + 4 * left, pitch, down))
                store(pixels, 4 * (x * LANES + index), method.weigh(across, four))
        for x in range(strip):
            at = row + x * CELL
            warped, ix, iy, _ = lanes.channels(_load_pixels(pixels, 4 * x * LANES))
            brighter = warped - load(first, (y * strip + x) * LANES)
            terms = method.linearise(brighter, ix, iy, read(state, at, U), read(state, at, V))
            write(state, at, IX, (ix, iy, *terms))


@method.shared
def _store_taps(taps: Floats, slot: int, place: Real) -> None:
    """Keep the cubic weights and the first tap's index for a vector of pixels."""
    whole = math.floor(place)
    write(taps, 0, slot * _TAPS, (*method.cubic_weights(place - whole), whole))


@method.shared
def _load_taps(taps: Floats, slot: int, index: int) -> tuple[tuple[Real, ...], int]:
    """What `_store_taps` kept for one lane."""

    def kept(tap: int) -> Real:
        return lane(_load_one(taps, (slot * _TAPS + tap) * LANES + index), 0)

    return (kept(0), kept(1), kept(2), kept(3)), int(kept(4))


@method.shared
def _four_columns(target: Floats, at: int, pitch: int, weights: tuple[Real, ...]) -> Real:
    def row(tap: int) -> Real:
        return _load_four_pixels(target, at + tap * pitch)

    return method.weigh(weights, (row(0), row(1), row(2), row(3)))
