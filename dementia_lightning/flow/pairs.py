"""The flow between each frame and the next, on the chosen device."""

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.errors import UserError, require_choice, require_number
from dementia_lightning.parallel import cores, thread_map

GPU_PIXELS = 2**24
"""Solved in one launch: 334 pairs of faces, in about 1.5 GB of device memory."""


def tvl1(
    frames: NDArray[np.uint8], *, threads: int | None = None, device: str = "cpu"
) -> NDArray[np.float32]:
    """TV-L1 optical flow (Zach, Pock and Bischof, 2007), safe to call from many threads.

    Args:
        frames: `(T, H, W)` grey frames.
        threads: How many pairs the CPU solves at once; all cores by default. The result is the
            same for any number.
        device: `cpu` or `cuda`.

    Returns:
        `(T - 1, H, W, 2)`: how far each pixel moves by the next frame, x then y, in pixels.
    """
    threads = cores() if threads is None else threads
    require_number("threads", threads, 1, whole=True)
    require_choice("device", device, ("cpu", "cuda"))
    return np.asarray(tvl1_of_clips(_checked(frames)[None], threads, device)[0])


def tvl1_of_clips(clips: NDArray[np.uint8], threads: int, device: str) -> NDArray[np.float32]:
    """`tvl1` for each of `(N, T, H, W)` clips. A GPU solves them together."""
    # Importing numba is slow, and a run whose flow is cached never needs it.
    if device == "cuda":
        from dementia_lightning.flow import gpu

        return gpu.solve(clips)
    from dementia_lightning.flow import cpu

    count, length, height, width = clips.shape
    flow = np.empty((count, length - 1, height, width, 2), np.float32)
    solver = cpu.solver_for(height, width)

    def solve(place: tuple[int, ...]) -> None:
        clip, first = place
        solver.solve(clips[clip, first : first + 2], flow[clip, first])

    list(thread_map(solve, np.ndindex(count, length - 1), threads, ahead=count * length))
    return flow


def clips_at_once(length: int, pixels: int, device: str) -> int:
    """How many clips, of so many frames of so many pixels, keep a device busy."""
    return max(1, GPU_PIXELS // ((length - 1) * pixels)) if device == "cuda" else 1


def _checked(frames: NDArray[np.uint8]) -> NDArray[np.uint8]:
    try:
        frames = np.asarray(frames)
    except ValueError:
        raise UserError("Flow needs frames of one size. Resize or crop them first.") from None
    if frames.dtype != np.uint8:
        raise UserError(f"Flow needs uint8 frames, not {frames.dtype}. Scale them to 0-255.")
    # A single colour picture has three axes too, the last of 3 or 4.
    if frames.ndim != 3 or len(frames) < 2 or min(frames.shape[1:]) < 8:
        raise UserError(
            f"Flow cannot use an array of shape {frames.shape}. "
            "Give at least 2 grey frames of at least 8x8 pixels, as (frames, height, width)."
        )
    return frames
