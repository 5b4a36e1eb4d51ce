"""Random motion that is smooth and never repeats."""

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.float64]
_RATE = 50
"""Motion is made at this rate and then sampled, so the frame rate does not change it."""


def wander(rng: np.random.Generator, times: Signal, pace: float) -> Signal:
    """Gaussian noise of unit variance at `times`, smoothed over `pace` seconds."""
    kernel = np.exp(-0.5 * np.linspace(-4, 4, round(8 * pace * _RATE)) ** 2)
    # A generator of its own keeps later draws the same however long the recording is.
    noise = rng.spawn(1)[0].standard_normal(int(times[-1] * _RATE) + len(kernel) + 1)
    smooth = np.convolve(noise, kernel / np.linalg.norm(kernel), "valid")
    return np.asarray(np.interp(times * _RATE, np.arange(len(smooth)), smooth))


def above(signal: Signal, level: float, softness: float) -> Signal:
    """A switch from 0 to 1 as `signal` passes `level`, for blinks and pauses."""
    return np.clip(0.5 + (signal - level) / softness, 0, 1)


def tremor(seed: int, times: Signal, percent: float) -> Signal:
    """A steady shake of 1.6 to 2.2 Hz, which 5 frames a second can see, in shares of a width."""
    rng = np.random.default_rng([seed, 1])  # Of its own, so that the other draws stay the same.
    return percent / 100 * np.sin(2 * np.pi * (rng.uniform(1.6, 2.2) * times + rng.uniform()))
