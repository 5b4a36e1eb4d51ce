"""The `timing` view. No measure grows with a recording's length, or with the examiner's talk."""

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.features.speech.activity import lasting, runs
from dementia_lightning.features.speech.hearing import Heard, Who
from dementia_lightning.sound.reader import STEP

UNITS = {
    "speaking_share": "share",
    "pauses": "1/min",
    "long_pauses": "1/min",
    "pause_mean": "s",
    "pause_sd": "s",
    "stretch_mean": "s",
    "stretch_sd": "s",
    "answer_delay_mean": "s",
    "answer_delay_sd": "s",
}
_PAUSE, _LONG_PAUSE = (0.15, 0.35), (0.8, 1.2)
"""A silence counts in part between these seconds, so that one frame more changes little."""
_EDGE = 0.1
_BREAK = 10.0
"""A longer silence is a task that needs no speech, such as the MMSE's drawing."""
_SHORTEST_TURN = {Who.UNKNOWN: 1.0, Who.OTHER: 0.35}


def timing_of(heard: Heard) -> NDArray[np.float32]:
    """A row of `UNITS`. A pause lies between two stretches of the participant's own speech."""
    heard = _without_slivers(heard)
    starts, stops = runs(heard == Who.NOBODY).T
    inside = (starts > 0) & (stops < len(heard))
    starts, stops = starts[inside], stops[inside]
    seconds, before = (stops - starts) * STEP, heard[starts - 1]
    counts = (heard[stops] == Who.PARTICIPANT) & (seconds <= _BREAK)
    gaps = seconds[counts & (before == Who.PARTICIPANT)]
    at_once = ((heard[:-1] == Who.OTHER) & (heard[1:] == Who.PARTICIPANT)).sum()
    delays = np.append(seconds[counts & (before == Who.OTHER)], np.zeros(at_once))

    is_own = heard == Who.PARTICIPANT
    weights, long = (np.interp(gaps, ramp, [0, 1]) for ramp in (_PAUSE, _LONG_PAUSE))
    floor = is_own.sum() * STEP + gaps.sum()
    for start, stop in zip(starts, stops, strict=True):
        if is_own[start - 1] and is_own[stop] and (stop - start) * STEP < np.mean(_PAUSE):
            is_own[start:stop] = True
    # A stretch that the recording cuts off would tell how long that is.
    whole = [(a, b) for a, b in runs(is_own) if a * STEP > _EDGE < (len(heard) - b) * STEP]
    stretches = np.array([(b - a) * STEP for a, b in whole])
    row = [
        1 - gaps @ weights / floor,
        60 * weights.sum() / floor,
        60 * long.sum() / floor,
        *_moments(gaps, weights),
        *_moments(stretches, np.ones_like(stretches)),
        *_moments(delays, np.ones_like(delays)),
    ]
    return np.array(row, np.float32)


def _without_slivers(heard: Heard) -> Heard:
    """The edge of a word, where it could not be told whose it is, is no turn of its own."""
    heard = heard.copy()
    for who, shortest in _SHORTEST_TURN.items():
        for start, stop in runs((heard == who) & ~lasting(heard == who, shortest)):
            beside = heard[max(0, start - 1) : stop + 1]
            heard[start:stop] = next((w for w in (Who.PARTICIPANT, Who.OTHER) if w in beside), who)
    return heard


def _moments(values: NDArray[np.float64], weights: NDArray[np.float64]) -> tuple[float, float]:
    if not weights.any():
        return np.nan, np.nan
    mean = np.average(values, weights=weights)
    return float(mean), float(np.sqrt(np.average((values - mean) ** 2, weights=weights)))
