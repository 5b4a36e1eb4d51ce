"""TV-L1 on CUDA, beside the CPU's."""

import sys
from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.gpu_check.plan import REHEARSAL, Plan, Row
from benchmarks.timing import seconds
from dementia_lightning.flow import method, pairs
from dementia_lightning.flow.pairs import tvl1_of_clips

_DIFFERENT_CLIPS = 10


def moving(length: int, height: int, width: int, seed: int) -> NDArray[np.uint8]:
    """A noisy texture that bends a little in each frame, and is about as hard as a talking face."""
    rng = np.random.default_rng(seed)

    def smooth(*cells: int) -> NDArray[np.float32]:
        coarse = rng.standard_normal(cells, np.float32)
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)

    texture = 40 + 6 * smooth(2 + height // 8, 2 + width // 8)
    grid = np.indices((width, height), np.float32).T
    bent = (
        cv2.remap(
            texture, grid + 0.7 * smooth(5, 5, 2), None, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT
        )
        for _ in range(length)
    )
    return np.array([frame + rng.normal(0, 1.5, frame.shape) for frame in bent]).astype(np.uint8)


def check(plan: Plan) -> Iterator[Row]:
    """A recording's segments, with the transfers to the GPU and back."""
    shape, count = (10, plan.side, plan.side), plan.segments
    if plan is REHEARSAL:
        shape, count = (3, 8, 9), 2
        _shrink_for_the_simulator(3 * 8 * 9)
    clips = np.stack([moving(*shape, seed) for seed in range(min(count, _DIFFERENT_CLIPS))])
    tvl1_of_clips(clips[:1, :2], 1, "cpu")  # Compiles.
    flows = {}

    def solve(some: NDArray[np.uint8], device: str) -> None:
        flows[device] = tvl1_of_clips(some, 1, device)

    each = 1000 / (shape[0] - 1)
    on_cpu = each * seconds(partial(solve, clips, "cpu")) / len(clips)
    repeated = np.arange(count) % len(clips)
    repeats = 1 if plan is REHEARSAL else 4  # The first compiles.
    on_gpu = each * seconds(partial(solve, clips[repeated], "cuda"), repeats) / count
    gaps = np.linalg.norm(flows["cuda"] - flows["cpu"][repeated], axis=-1).mean(axis=(2, 3))
    yield Row.gap("Flow: px from the CPU's, in the worst pair", gaps.max())
    yield Row.speed("Flow: ms a pair, against one CPU thread", on_gpu, on_cpu)
    yield Row.speed("Flow: ms a pair, against the goal", on_gpu, 1, goal=1)


def _shrink_for_the_simulator(launch_pixels: int) -> None:
    """It is very slow, so it gets two tiny levels, two warps and 2x2 threads."""
    from numba.cuda.simulator.kernelapi import FakeCUDAShared

    from dementia_lightning.flow import gpu

    method.LEVELS, method.SMALLEST_SIDE, method.WARPS = 2, 6, 2
    gpu.SIDE, pairs.GPU_PIXELS = 2, launch_pixels
    # Its barriers poll, so quick switches make it faster. Its threads then race to allocate a
    # block's shared array, and may get one each, unless that is done in a single step.
    sys.setswitchinterval(2e-4)
    FakeCUDAShared.array = lambda self, *layout: vars(self).setdefault("only", np.empty(*layout))
