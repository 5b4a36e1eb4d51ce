"""The numbers that describe a signing clip. Lengths are in body sizes, and time is in seconds."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dementia_lightning.features.resampling import Signal
from dementia_lightning.features.signing.motion import RATE, SIDES, Motion

_LENGTH, _SPEED = "body sizes", "body sizes/s"
_OF_A_SIDE = {
    "space_width": _LENGTH,
    "space_height": _LENGTH,
    "speed": _SPEED,
    "peak_speed": _SPEED,
    "elbow_sd": _LENGTH,
    "elbow_skewness": "",
    "elbow_kurtosis": "",
}
UNITS = {
    "d1": _SPEED,
    "d2": _SPEED,
    "d3": _SPEED,
    "sign_space": "square body sizes",
    "pause_share": "share",
    "pauses_per_minute": "1/min",
    "pause_seconds": "s",
    **{f"{side}_{name}": unit for side in SIDES for name, unit in _OF_A_SIDE.items()},
}
MEASURES = tuple(UNITS)

_BIN_WIDTH = 0.025
ELBOW_BINS = np.round(np.arange(-22, 23) * _BIN_WIDTH, 3)
"""The centres of the elbow histogram's bins. The outer two also hold whatever lies beyond."""

STILL_SPEED = 0.25
"""Body sizes a second: about 10 cm/s."""
SHORTEST_PAUSE = 0.3
"""Seconds. A briefer stillness is a hold or a turn within a sign."""
_FEWEST_STEPS = 10


def clip_measures(motion: Motion) -> NDArray[np.float32]:
    """A value for each of `MEASURES`, or NaN if too little of it was seen."""
    speeds = np.linalg.norm(np.diff(motion.wrists, axis=0), axis=-1) * RATE
    values = [_mean(np.abs(np.diff(distance)) * RATE) for distance in motion.face.T]  # Eq. 1.
    values.append(_span(motion.wrists[..., 0]) * _span(motion.wrists[..., 1]))
    values += _pauses(np.fmax(*speeds.T))
    for side in range(len(SIDES)):
        x, y = motion.wrists[:, side].T
        values += [_span(x), _span(y), _mean(speeds[:, side]), _percentiles(speeds[:, side])[1]]
        values += _moments(motion.elbows[:, side])
    return np.array(values, np.float32)


def checked_measures(means: pd.DataFrame) -> pd.DataFrame:
    """Recordings' measures without those that slowness leaves unbounded, and `wrist_jitter`.

    That is how many times a second the calmer wrist travels the width of its own space. It is
    under 3 for people, and over 5 for random positions, however large or small those are.
    """
    means = means.reindex(columns=MEASURES)
    crossings = {
        side: means[f"{side}_speed"]
        / np.hypot(means[f"{side}_space_width"], means[f"{side}_space_height"]).clip(lower=1e-6)
        for side in SIDES
    }
    unbounded = means.filter(regex="pauses_per|pause_seconds|skewness|kurtosis")
    return means.drop(columns=unbounded).assign(wrist_jitter=pd.DataFrame(crossings).min(axis=1))


def elbow_histogram(motion: Motion) -> NDArray[np.float32]:
    """`(2, len(ELBOW_BINS))`: the steps that each elbow spends in each bin."""
    reach = len(ELBOW_BINS) // 2
    bins = np.rint(motion.elbows.T / _BIN_WIDTH).clip(-reach, reach) + reach
    counts = [np.bincount(b[np.isfinite(b)].astype(int), minlength=len(ELBOW_BINS)) for b in bins]
    return np.array(counts, np.float32)


def _seen(values: Signal) -> Signal:
    seen = values[np.isfinite(values)]
    return seen if len(seen) >= _FEWEST_STEPS else np.array([np.nan])


def _mean(values: Signal) -> float:
    return float(_seen(values).mean())


def _percentiles(values: Signal) -> tuple[float, float]:
    """The 5th and 95th, which a few wrong frames cannot move as they would the extremes."""
    low, high = np.percentile(_seen(values), [5, 95])
    return low, high


def _span(values: Signal) -> float:
    low, high = _percentiles(values)
    return high - low


def _pauses(speed: Signal) -> list[float]:
    """The share of the time seen that is paused, pauses a minute, and their mean length."""
    seconds_seen = np.isfinite(speed).sum() / RATE
    if seconds_seen < _FEWEST_STEPS / RATE:
        return [np.nan] * 3
    changes = np.flatnonzero(np.diff(speed < STILL_SPEED, prepend=False, append=False))
    stills = (changes[1::2] - changes[::2]) / RATE
    pauses = stills[stills >= SHORTEST_PAUSE]
    paused = float(pauses.sum())
    return [paused / seconds_seen, 60 * len(pauses) / seconds_seen, paused / max(len(pauses), 1)]


def _moments(offsets: Signal) -> list[float]:
    """The standard deviation, skewness and excess kurtosis of values whose mean is zero."""
    offsets = _seen(offsets)
    spread = float(offsets.std())
    if not spread > 1e-4:  # The elbow is still, and the rest would describe rounding error.
        return [spread, np.nan, np.nan]
    scores = offsets / spread
    squares = scores * scores
    return [spread, float((squares * scores).mean()), float((squares * squares).mean()) - 3]
