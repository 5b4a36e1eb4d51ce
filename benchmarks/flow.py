"""TV-L1 beside OpenCV's, on real 224x224 face crops at 5 frames a second."""

from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from benchmarks.timing import SHARED_DATA, row, seconds
from dementia_lightning.flow import cpu, gpu, tvl1
from dementia_lightning.parallel import thread_map
from tests.flow.references import distance, face_segment, middlebury, opencv_flow

Frames = NDArray[np.uint8]
FLOPS_PER_UPDATE = 55
"""In `primal_step`, `dual_step`, their differences and the stopping sum; a root counts as two."""


def main() -> None:
    """Print speed and accuracy on one core, two cores and, if there is one, a GPU."""
    cv2.setNumThreads(1)
    segments = [face_segment(path, 224) for path in sorted((SHARED_DATA / "faces").iterdir())]
    tvl1(segments[0][:2], threads=1)  # Compiles, or loads the compiled code.
    one_core([segment[3:7] for segment in segments])
    two_cores(segments)
    true_flow()
    on_gpu(segments)


def one_core(clips: list[Frames]) -> None:
    """Time each clip with each solver in turn, so that all see the same load."""
    ours = plain = default = 0.0
    theirs: list[NDArray[np.float32]] = []
    for clip in clips:
        ours += seconds(partial(tvl1, clip, threads=1))
        plain += seconds(lambda clip=clip: theirs.extend(opencv_flow(clip)))
        default += seconds(partial(opencv_flow, clip, median=True))
    solver, pairs = cpu.Solver(224, 224), len(theirs)
    fields = np.empty_like(theirs)
    frames = (clip[n : n + 2] for clip in clips for n in range(len(clip) - 1))
    updates = sum(map(solver.solve, frames, fields))
    gaps = [distance(field, other) for field, other in zip(fields, theirs, strict=True)]
    note = f"Mean of {pairs} pairs from {len(clips)} clips."
    row(
        "TV-L1, a pair, one thread, OpenCV's median filter off",
        ours / pairs,
        plain / pairs,
        35,
        note,
    )
    row(
        "TV-L1, the same, OpenCV's defaults",
        ours / pairs,
        default / pairs,
        35,
        "That field differs.",
    )
    within(
        "TV-L1, distance from OpenCV's field", np.mean(gaps), 0.02, f"Worst pair {max(gaps):.4f}."
    )
    peak = peak_flops()
    limit = updates * FLOPS_PER_UPDATE / peak
    print(
        f"TV-L1, arithmetic limit: {updates / pairs / 1e6:.1f} million pixel updates a pair take "
        f"{limit / pairs:.4g} s at a matrix product's {peak / 1e9:.0f} GFLOP/s. "
        f"Ours, warps included, takes {ours / limit:.1f}x that."
    )


def peak_flops() -> float:
    """What one core reaches in a float32 matrix product."""
    matrix = np.ones((1536, 1536), np.float32)
    with threadpool_limits(1):
        return 2 * len(matrix) ** 3 / seconds(lambda: matrix @ matrix, repeats=5)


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


def on_gpu(segments: list[Frames]) -> None:
    """A large batch and a single segment, transfers included."""
    if not gpu.is_available():
        print("TV-L1 on CUDA: not measured, since there is no GPU or no numba-cuda.")
        return
    gaps = [distance(tvl1(segment, device="cuda"), tvl1(segment)) for segment in segments]
    within("TV-L1 on CUDA, distance from the CPU's field", np.mean(gaps), 0.02)
    for frames in (np.concatenate([segments[0], segments[0][-2::-1]] * 14), segments[0]):
        pairs = len(frames) - 1
        taken = seconds(partial(tvl1, frames, device="cuda"), repeats=3) / pairs
        row(f"TV-L1 on CUDA, a pair in a batch of {pairs}, against 1 ms", taken, 1e-3, 1)


def within(what: str, pixels: float, goal: float, note: str = "") -> None:
    """Print a distance, and whether it is within the goal."""
    verdict = "reached" if pixels <= goal else "MISSED"
    print(f"{what}: {pixels:.4f} px (goal {goal:g}, {verdict}). {note}", flush=True)


if __name__ == "__main__":
    main()
