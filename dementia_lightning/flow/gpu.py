"""TV-L1 for many pairs of frames at once, on CUDA.

One block of threads owns one pair. It runs all of a level's warps and iterations and decides for
itself when to stop, so a batch takes two launches a level and the host waits only for the result.
It takes hundreds of pairs to fill a GPU, so a batch holds those of many clips.
"""

import math
import threading
from importlib import import_module
from typing import Any

import numpy as np
from numba import config
from numpy import float32
from numpy.typing import NDArray

from dementia_lightning.errors import SetupError
from dementia_lightning.flow import method, pairs
from dementia_lightning.flow.method import INVERSE, IX, IY, MARGIN, PX, PY, QX, QY, REST, Real, U, V

vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 needs it, and numpy 2.5 has none.
cuda: Any = import_module("numba.cuda")  # Which of three modules this is shows only at run time.
DeviceArray = Any
SIDE = 32
"""A block is this many threads each way."""
_TURNS = threading.Semaphore(2)
"""One batch is copied while another is solved. More would only take memory."""
_SUMS = (SIDE + 1, SIDE)

_SIMULATED = getattr(config, "ENABLE_CUDASIM", False)
# A block's 1,024 threads share 65,536 registers. The simulator does not take the option.
kernel: method.Decorator = cuda.jit if _SIMULATED else cuda.jit(max_registers=64)
device: method.Decorator = cuda.jit(device=True)


def is_available() -> bool:
    """Whether the kernels can run. numba's built-in CUDA target cannot compile `min` or `max`."""
    return bool(_SIMULATED or (cuda.implementation == "NVIDIA" and cuda.is_available()))


def solve(clips: NDArray[np.uint8]) -> NDArray[float32]:
    """The `(N, T - 1, H, W, 2)` flow of `(N, T, H, W)` clips."""
    if not is_available():
        raise SetupError(
            "Flow on CUDA needs an NVIDIA GPU, its driver and numba-cuda with its compiler, and "
            'one is missing. Run `pip install "numba-cuda[cu13]"` (cu12 for an older driver) on a '
            'machine with a GPU, or set the flow\'s device to "cpu".'
        )
    count, length, height, width = clips.shape
    frames = clips.reshape(-1, height, width)
    firsts = np.arange(len(frames)).reshape(count, length)[:, :-1].ravel()
    flow = np.empty((len(firsts), height, width, 2), float32)
    batch = max(1, pairs.GPU_PIXELS // (height * width))
    for start in range(0, len(flow), batch):
        own = firsts[start : start + batch]
        with _TURNS:
            _solve_batch(frames[own[0] : own[-1] + 2], own - own[0], flow[start : start + batch])
    return flow.reshape(count, length - 1, height, width, 2)


def _solve_batch(
    frames: NDArray[np.uint8], firsts: NDArray[np.intp], result: NDArray[float32]
) -> None:
    """Solve the pairs that start at each of the `firsts`."""
    # A stream of its own lets calls from several threads share the GPU.
    stream, count, block = cuda.stream(), len(result), (SIDE, SIDE)

    def empty(*shape: int) -> DeviceArray:
        return cuda.device_array(shape, float32, stream=stream)

    pyramid = [cuda.to_device(frames.astype(float32, order="C"), stream)]
    for shape in method.level_shapes(*frames.shape[1:])[1:]:
        pyramid.append(empty(len(frames), *shape))
        shrink[len(frames), block, stream](*pyramid[-2:])
    flows = [cuda.to_device(np.zeros((count, 1, 1, 2), float32), stream)]
    states, starts = empty(count, method.PLANES, *frames.shape[1:]), cuda.to_device(firsts, stream)
    for level in reversed(pyramid):
        flows.append(empty(count, *level.shape[1:], 2))
        solve_level[count, block, stream](level, starts, flows[-2], states, flows[-1])
    flows[-1].copy_to_host(result, stream)
    stream.synchronize()


@kernel
def shrink(frames: DeviceArray, smaller: DeviceArray) -> None:
    """Make the pyramid's next level."""
    frame, step = cuda.blockIdx.x, 1 / method.SHRINK
    for y in range(cuda.threadIdx.y, smaller.shape[1], cuda.blockDim.y):
        for x in range(cuda.threadIdx.x, smaller.shape[2], cuda.blockDim.x):
            smaller[frame, y, x] = _resized(frames[frame], y, x, step, step)


@kernel
def solve_level(
    frames: DeviceArray,
    firsts: DeviceArray,
    coarse: DeviceArray,
    states: DeviceArray,
    flows: DeviceArray,
) -> None:
    """Refine the `coarse` flow of each pair of `frames` into `flows`."""
    pair, (height, width) = cuda.blockIdx.x, frames.shape[1:]
    state, first, second = states[pair], frames[firsts[pair]], frames[firsts[pair] + 1]
    rows = range(cuda.threadIdx.y, height, cuda.blockDim.y)
    columns = range(cuda.threadIdx.x, width, cuda.blockDim.x)
    sums = cuda.shared.array(_SUMS, float32)
    for y in rows:
        for x in columns:
            _start(state, coarse[pair], y, x, height, width)
    cuda.syncthreads()
    for _warp in range(method.WARPS):
        for y in rows:
            for x in columns:
                _linearise(state, first, second, y, x)
        for _iteration in range(method.MAX_ITERATIONS):
            change = float32(0)
            for y in rows:
                for x in columns:
                    change += _primal(state, y, x)
            settled = _block_sum(sums, change) <= method.TOLERANCE**2 * height * width
            for y in rows:
                for x in columns:
                    _dual(state, y, x, height, width)
            cuda.syncthreads()
            if settled:
                break
    for y in rows:
        for x in columns:
            flows[pair, y, x, 0], flows[pair, y, x, 1] = state[U, y, x], state[V, y, x]


@device
def _block_sum(sums: DeviceArray, value: Real) -> Real:
    """Wait for the whole block, and add up its values in a fixed order, so that runs agree."""
    sums[cuda.threadIdx.y, cuda.threadIdx.x] = value
    cuda.syncthreads()
    if cuda.threadIdx.y == 0:
        column = float32(0)
        for y in range(cuda.blockDim.y):
            column += sums[y, cuda.threadIdx.x]
        sums[SIDE, cuda.threadIdx.x] = column
    cuda.syncthreads()
    total = float32(0)
    for x in range(cuda.blockDim.x):
        total += sums[SIDE, x]
    return total


@device
def _resized(picture: DeviceArray, y: int, x: int, step_y: float, step_x: float) -> Real:
    top, bottom, down = method.linear_taps(y, step_y, picture.shape[0])
    left, right, across = method.linear_taps(x, step_x, picture.shape[1])
    return method.blend(
        method.blend(picture[top, left], picture[bottom, left], down),
        method.blend(picture[top, right], picture[bottom, right], down),
        across,
    )


@device
def _start(
    state: DeviceArray, coarse: DeviceArray, y: int, x: int, height: int, width: int
) -> None:
    step_y, step_x = coarse.shape[0] / height, coarse.shape[1] / width
    for axis in range(2):
        state[U + axis, y, x] = _resized(coarse[:, :, axis], y, x, step_y, step_x) / method.SHRINK
    for plane in range(PX, QY + 1):
        state[plane, y, x] = 0


@device
def _linearise(state: DeviceArray, first: DeviceArray, second: DeviceArray, y: int, x: int) -> None:
    height, width = second.shape
    u, v = state[U, y, x], state[V, y, x]
    place_x = method.padded_place(float32(x), u, float32(width))
    place_y = method.padded_place(float32(y), v, float32(height))
    left, top = math.floor(place_x), math.floor(place_y)
    across = method.cubic_weights(place_x - float32(left))
    down = method.cubic_weights(place_y - float32(top))
    warped = ix = iy = float32(0)
    for j in range(4):
        for i in range(4):
            row, column = int(top) + j - MARGIN, int(left) + i - MARGIN
            if 0 <= row < height and 0 <= column < width:
                weight = down[j] * across[i]
                slope_x, slope_y = method.slopes(second, row, column)
                warped += weight * second[row, column]
                ix += weight * slope_x
                iy += weight * slope_y
    state[IX, y, x], state[IY, y, x] = ix, iy
    state[REST, y, x], state[INVERSE, y, x] = method.linearise(warped - first[y, x], ix, iy, u, v)


@device
def _primal(state: DeviceArray, y: int, x: int) -> Real:
    div_p, div_q = state[PX, y, x] + state[PY, y, x], state[QX, y, x] + state[QY, y, x]
    if x > 0:
        div_p, div_q = div_p - state[PX, y, x - 1], div_q - state[QX, y, x - 1]
    if y > 0:
        div_p, div_q = div_p - state[PY, y - 1, x], div_q - state[QY, y - 1, x]
    u, v, ix, iy = state[U, y, x], state[V, y, x], state[IX, y, x], state[IY, y, x]
    du, dv = method.primal_step(u, v, ix, iy, state[REST, y, x], state[INVERSE, y, x], div_p, div_q)
    state[U, y, x], state[V, y, x] = u + du, v + dv
    return du * du + dv * dv


@device
def _dual(state: DeviceArray, y: int, x: int, height: int, width: int) -> None:
    below, right = min(y + 1, height - 1), min(x + 1, width - 1)
    u, v = state[U, y, x], state[V, y, x]
    ux, uy = state[U, y, right] - u, state[U, below, x] - u
    vx, vy = state[V, y, right] - v, state[V, below, x] - v
    state[PX, y, x], state[PY, y, x], state[QX, y, x], state[QY, y, x] = method.dual_step(
        state[PX, y, x], state[PY, y, x], state[QX, y, x], state[QY, y, x], ux, uy, vx, vy
    )
