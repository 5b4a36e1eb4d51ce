"""How the CPU solver lays out a level in memory.

A level is cut into `LANES` upright strips, and a vector holds one pixel of each. So a pixel's
neighbours lie in the same lane of other vectors, and no load straddles a cache line. The state is
one array of `(rows, columns of a strip, PLANES, LANES)`, which an iteration reads once, in order.
There are rows of zeros above and below the picture, and zeros fill the last strips. They stay zero.
"""

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.flow import method
from dementia_lightning.flow.compiling import compiled
from dementia_lightning.flow.lanes import LANES, load, store
from dementia_lightning.flow.method import Real

Floats = NDArray[np.float32]
LAG = 2
"""Rows by which the dual step follows the primal, and so the rows of zeros at each end."""
CELL = method.PLANES * LANES
"""Values of the state for one vector of pixels."""
_FAR = np.float32(1e9)
"""The column of a lane that holds no pixel. A warp finds only the margin's zeros there."""


@method.shared
def read(state: Floats, at: int, plane: int) -> Real:
    """One plane's vector, from the cell at a flat index."""
    return load(state, at + plane * LANES)


@method.shared
def write(state: Floats, at: int, plane: int, vectors: tuple[Real, ...]) -> None:
    """Store vectors in `plane` and the planes after it."""
    for offset, vector in enumerate(vectors):
        store(state, at + (plane + offset) * LANES, vector)


@method.shared
def lane_columns(strip: int, width: int) -> Floats:
    """The column of each lane along a row, as `(strip, LANES)`."""
    columns = np.full((strip, LANES), _FAR)
    for x in range(width):
        columns[x % strip, x // strip] = x
    return columns


@method.shared
def _places(strips: Floats, width: int) -> NDArray[np.uint32]:
    """Where each column of the first plane lies in a flattened row of `strips`."""
    strip, places = strips.shape[1], np.empty(width, np.uint32)
    for x in range(width):
        places[x] = x % strip * strips.shape[2] * LANES + x // strip
    return places


@compiled
def to_strips(planes: Floats, strips: Floats) -> None:
    """Copy `(N, H, W)` planes to the first `N` of an array that is laid out like the state."""
    places, rows = _places(strips, planes.shape[2]), strips.reshape(len(strips), -1)
    for y in range(planes.shape[1]):
        for plane in range(len(planes)):
            row = rows[y, plane * LANES :]
            for x in range(len(places)):
                row[places[x]] = planes[plane, y, x]


@compiled
def from_strips(strips: Floats, planes: Floats) -> None:
    """The reverse of `to_strips`."""
    places, rows = _places(strips, planes.shape[2]), strips.reshape(len(strips), -1)
    for y in range(planes.shape[1]):
        for plane in range(len(planes)):
            row = rows[y, plane * LANES :]
            for x in range(len(places)):
                planes[plane, y, x] = row[places[x]]
