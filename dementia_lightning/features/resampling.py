"""Signals at one steady rate, whatever the frame rate was."""

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.float64]

_LONGEST_STEP = 0.25
"""Seconds between two frames beyond which the time between them was not seen."""


def resample(times: Signal, values: Signal, seconds: float, rate: int) -> Signal:
    """`(T, C)` values at `rate` a second: the mean, over two steps, of the line that joins them.

    A mean over a fixed time leaves about the same jitter at any frame rate, where picking frames
    would not. A step that touches anything unseen is NaN, so a gap is never bridged.
    """
    steps = np.diff(times)[:, None]
    if not len(steps):
        return np.empty((0, values.shape[1]))
    edges = np.arange(int(min(seconds, times[-1]) * rate + 0.01) + 1) / rate
    slopes = np.diff(values, axis=0) / steps
    unseen = np.isnan(slopes) | (steps > max(_LONGEST_STEP, 1.5 * float(np.median(steps))))
    levels, slopes = np.where(unseen, 0, values[:-1]), np.where(unseen, 0, slopes)

    def frame_at(seconds: Signal) -> NDArray[np.intp]:
        return np.asarray(times.searchsorted(seconds) - 1).clip(0, len(steps) - 1)

    at = frame_at(edges)
    into = (edges - times[at])[:, None]
    area = _running_sum(steps * (levels + slopes * steps / 2))[at]
    area += into * (levels[at] + slopes[at] * into / 2)
    # Rounding in a file's times must not decide whether a step touches a gap.
    gaps = _running_sum(unseen)
    touched = gaps[frame_at(edges[2:] - 1e-3) + 1] > gaps[frame_at(edges[:-2] + 1e-3)]
    return np.where(touched, np.nan, (area[2:] - area[:-2]) * rate / 2)


def _running_sum(values: NDArray[np.float64 | np.bool_]) -> Signal:
    return np.concatenate([np.zeros((1, values.shape[1])), np.cumsum(values, axis=0)])
