"""TV-L1 beside OpenCV's, on real face crops at 5 frames a second.

`NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx,+avx2,+fma` shows AVX2 on a newer processor.
"""

from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from benchmarks.timing import SHARED_DATA, cpu_seconds, row, seconds
from dementia_lightning.flow import cpu, tvl1
from dementia_lightning.flow.lanes import LANES
from dementia_lightning.parallel import cores, thread_map
from tests.flow.references import distance, face_segment, middlebury, opencv_flow

Frames = NDArray[np.uint8]
SIZES = ((224, 224), (112, 112), (64, 64), (201, 149), (97, 131))
GOALS = {8: 35, 16: 65}
"""By the values in a vector."""
FLOPS_PER_UPDATE = 55
"""In `primal_step`, `dual_step`, their differences and the stopping sum; a root counts as two."""


def main() -> None:
    """Print speed and accuracy on one core and, if there are two, on both."""
    cv2.setNumThreads(1)
    segments = [face_segment(path, 224) for path in sorted((SHARED_DATA / "faces").iterdir())]
    tvl1(segments[0][:2], threads=1)  # Compiles, or loads the compiled code.
    print(f"TV-L1 with vectors of {LANES}. One-thread times are CPU time.")
    for size in SIZES:
        one_core([resized(segment[3:7], size) for segment in segments])
    arithmetic_limit(segments[0])
    if cores() > 1:
        two_cores(segments)
    true_flow()


def resized(frames: Frames, size: tuple[int, int]) -> Frames:
    """The frames at this width and height."""
    return np.stack([cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in frames])


def one_core(clips: list[Frames]) -> None:
    """Time each clip with each solver in turn, so that both see the same load."""
    fields, others = [], []
    ours = theirs = 0.0
    for clip in clips:
        ours += cpu_seconds(lambda clip=clip: fields.extend(tvl1(clip, threads=1)))
        theirs += cpu_seconds(lambda clip=clip: others.extend(opencv_flow(clip)))
    gaps, (height, width) = list(map(distance, fields, others)), clips[0].shape[1:]
    what = f"TV-L1 at {width}x{height}"
    note = f"Mean of {len(gaps)} pairs from {len(clips)} clips. OpenCV's median filter is off."
    row(f"{what}, a pair, one thread", ours / len(gaps), theirs / len(gaps), GOALS[LANES], note)
    note = f"Worst pair {max(gaps):.4f}."
    within(f"{what}, distance from OpenCV's field", np.mean(gaps), 0.02, note)


def arithmetic_limit(frames: Frames) -> None:
    """How near the solver comes to what the core can compute."""
    solver, field = cpu.Solver(*frames.shape[1:]), np.empty((*frames.shape[1:], 2), np.float32)
    updates = sum(solver.solve(frames[n : n + 2], field) for n in range(len(frames) - 1))
    reached = updates * FLOPS_PER_UPDATE / cpu_seconds(partial(tvl1, frames, threads=1))
    print(
        f"TV-L1's iterations, with the warps' time included: {reached / 1e9:.0f} GFLOP/s. "
        f"A matrix product reaches {peak_flops() / 1e9:.0f}."
    )


def peak_flops() -> float:
    """What one core reaches in a float32 matrix product."""
    matrix = np.ones((1536, 1536), np.float32)
    with threadpool_limits(1):
        return 2 * len(matrix) ** 3 / min(cpu_seconds(lambda: matrix @ matrix) for _ in range(5))


def two_cores(segments: list[Frames]) -> None:
    """One long call, and a segment to each thread as preparation has it."""
    frames = np.concatenate([segments[0], segments[0][-2::-1]] * 4)
    one, two = (seconds(partial(tvl1, frames, threads=n), repeats=3) for n in (1, 2))
    row(f"TV-L1, {len(frames) - 1} pairs in one call, 2 threads against 1", two, one, 1.8)
    work = partial(tvl1, threads=1)
    one, two = (seconds(lambda n=n: list(thread_map(work, segments * 2, n)), 2) for n in (1, 2))
    row(f"TV-L1, {2 * len(segments)} segments, 2 threads against 1", two, one, 1.8)


def true_flow() -> None:
    """Endpoint errors on pairs whose flow is known."""
    for folder in sorted((SHARED_DATA / "flow").iterdir()):
        frames, truth = middlebury(folder)
        fields = tvl1(frames), opencv_flow(frames), opencv_flow(frames, median=True)
        ours, plain, default = (distance(field, truth) for field in fields)
        note = f"Ours {ours:.4f}, OpenCV {plain:.4f}, and {default:.4f} with its median filter."
        gap = max(abs(ours - plain), abs(ours - default))
        within(f"TV-L1, {folder.name}, endpoint error's distance from OpenCV's", gap, 0.01, note)


def within(what: str, pixels: float, goal: float, note: str = "") -> None:
    """Print a distance, and whether it is within the goal."""
    verdict = "reached" if pixels <= goal else "MISSED"
    print(f"{what}: {pixels:.4f} px (goal {goal:g}, {verdict}). {note}", flush=True)


if __name__ == "__main__":
    main()
