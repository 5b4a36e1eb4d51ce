"""The `dynamics` view: how far and how fast any signals move.

Everything is measured in windows of one length and then averaged, so nothing in it grows with the
length of the recording.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dementia_lightning.features.resampling import Signal

RATE = 20
"""Steps a second. Resampling to it smooths over 0.1 s."""
WINDOW = 4.0
"""Seconds: long enough to hold one whole movement, such as standing up."""
_LAGS = (0.1, 0.2, 0.4, 0.8, 1.6)
_SPREADS = ["range", *(f"{how} change in {lag} s" for lag in _LAGS for how in ("usual", "large"))]
_FEWEST_LEVELS, _FEWEST_CHANGES = 10, 3
_VALUES_AT_ONCE = 200_000


def dynamics_units(signals: Mapping[str, str]) -> dict[str, str]:
    """The name and unit of each number of `dynamics`, from those of the signals."""
    units = {}
    for signal, unit in signals.items():
        units[f"{signal}: median"] = unit
        units |= {f"{signal}: {name}": f"cube root of {unit}" * bool(unit) for name in _SPREADS}
    return units


def window_for(lengths: Sequence[float]) -> float:
    """The longest window, from 1 s up to `WINDOW`, that 95% of a cohort's samples can fill."""
    shortest = float(np.quantile(lengths, 0.05, method="lower")) - 0.2  # Resampling loses the ends.
    return min(WINDOW, max(1.0, math.floor(shortest * 5 + 0.25) / 5))


def dynamics(steps: Signal, window: float) -> NDArray[np.float32]:
    """From `(S, C)` signals at `RATE`, 12 numbers for each, or NaN if too little was seen.

    They are its median, its range from the 5th to the 95th percentile, and the median and 90th
    percentile of its absolute change over each lag. All but the first are skewed, so they are
    given as cube roots. Unlike a logarithm, that needs no floor in the signal's own unit.
    """
    found = np.full((steps.shape[1], 1 + len(_SPREADS)), np.nan, np.float32)
    seen = np.flatnonzero(np.isfinite(steps).any(axis=0))
    if len(seen):
        length = min(round(window * RATE), len(steps))
        spare = len(steps) - length
        starts = np.linspace(0, spare, 1 + math.ceil(2 * spare / length)).round().astype(int)
        for part in np.array_split(seen, min(len(seen), 1 + steps.size // _VALUES_AT_ONCE)):
            each = _of_windows(sliding_window_view(steps[:, part], length, axis=0)[starts])
            counts = np.isfinite(each).sum(axis=0)
            found[part] = np.nansum(each, axis=0) / np.where(counts, counts, np.nan)
    return found.ravel()


def _of_windows(windows: Signal) -> Signal:
    """`(windows, C, steps)` as `(windows, C, 12)`."""
    low, median, high = _percentiles(windows, (5, 50, 95), _FEWEST_LEVELS)
    spreads = [high - low]
    for lag in (round(seconds * RATE) for seconds in _LAGS):
        changes = np.abs(windows[..., lag:] - windows[..., :-lag])
        spreads += _percentiles(changes, (50, 90), _FEWEST_CHANGES)
    return np.stack([median, *np.cbrt(spreads)], axis=-1)


def _percentiles(values: Signal, percents: tuple[int, ...], fewest: int) -> list[Signal]:
    """`np.nanpercentile` along the last axis, which would loop over the rest in Python."""
    if values.shape[-1] < fewest:
        return [np.full(values.shape[:-1], np.nan)] * len(percents)
    ordered, count = np.sort(values), np.isfinite(values).sum(axis=-1, keepdims=True)
    places = (count - 1).clip(0) * np.array(percents) / 100
    below, above = (
        np.take_along_axis(ordered, f(places).astype(int), -1) for f in (np.floor, np.ceil)
    )
    found = np.where(count >= fewest, below + (above - below) * (places % 1), np.nan)
    return list(np.moveaxis(found, -1, 0))
