"""When anyone speaks, frame by frame: Silero's detector, and held vowels, which it passes over."""

import os
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, rfft
from scipy.ndimage import gaussian_filter1d

from dementia_lightning.features.speech.extra import ONE_AT_A_TIME
from dementia_lightning.sound.reader import FRAME, RATE, STEP, Wave

Flags = NDArray[np.bool_]
Powers = NDArray[np.float32]
"""The mean square of each frame, where 1 is full scale."""

SILENT = 1e-8
"""The power, -80 dB, under which there is nothing to hear."""
_LOUD = 0.03
"""The power to which the loud frames are brought, so that a recording's level changes nothing."""
_SURE, _POSSIBLE = 0.5, 0.35
_SHORTEST, _BRIDGED = 0.15, 0.1
_PITCH_LAGS = slice(RATE // 500, RATE // 65)
_CLEAR, _HOARSE = 0.7, 0.25
_HELD, _WAVERING = 0.5, 0.02
"""A held vowel lasts so many seconds, and unlike a hum wavers by this share."""


def powers(wave: Wave) -> Powers:
    """Of each frame along the last axis, without any constant offset."""
    return np.asarray(wave.reshape(*wave.shape[:-1], -1, FRAME).var(-1), np.float32)


def loud_power(power: Powers) -> float:
    """The power of the loudest second or fiftieth of the frames, which a knock does not set."""
    return float(np.quantile(power, np.clip(1 - 1 / STEP / len(power), 0.75, 0.98)))


def runs(flags: Flags) -> NDArray[np.intp]:
    """`(N, 2)`: where each run of true frames starts and stops."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def lasting(flags: Flags, seconds: float) -> Flags:
    """Without the runs that are shorter."""
    kept = np.zeros_like(flags)
    for start, stop in runs(flags):
        kept[start:stop] = (stop - start) * STEP >= seconds
    return kept


def bridged(flags: Flags, seconds: float) -> Flags:
    """With the shorter gaps between runs filled."""
    filled = flags.copy()
    for start, stop in runs(flags).ravel()[1:-1].reshape(-1, 2):
        filled[start:stop] = (stop - start) * STEP < seconds
    return filled


def speech_in(blocks: Iterable[Wave], power: Powers) -> Flags:
    """Whether each frame of one channel, whose `power` is known, holds a voice."""
    if (loud := loud_power(power)) < SILENT:
        return np.zeros(len(power), bool)
    chances, repeats = list[Powers](), list[Powers]()
    for block in blocks:
        chances.append(_chances((block - block.mean()) * np.float32(np.sqrt(_LOUD / loud))))
        repeats.append(_periodicity(block))
    chance, found = np.concatenate(chances), np.zeros(len(power), bool)
    for start, stop in runs(chance > _POSSIBLE):
        found[start:stop] = chance[start:stop].max() > _SURE
    found |= _held_vowels(np.concatenate(repeats), power / loud)
    return lasting(bridged(found, _BRIDGED), _SHORTEST)


def _held_vowels(periodicity: Powers, level: Powers) -> Flags:
    """Sounds with a pitch that last. A hoarse voice loses its pitch in places, but stays loud."""
    is_clear = (periodicity > _CLEAR) & (level > 0.01)
    found = lasting(bridged(is_clear | ((periodicity > _HOARSE) & (level > 0.1)), _BRIDGED), _HELD)
    for start, stop in runs(found):
        low, high = np.quantile(np.sqrt(gaussian_filter1d(level[start:stop], 2)), [0.1, 0.9])
        wavers = high > (1 + _WAVERING) * low
        found[start:stop] = wavers and is_clear[start:stop].sum() * STEP >= _HELD / 2
    return found


def _periodicity(wave: Wave) -> Powers:
    """For each frame, its highest correlation with itself one period of a voice later."""
    frames = wave.reshape(-1, FRAME)
    frames = frames - frames.mean(1, keepdims=True)
    products = irfft(abs(rfft(frames, 2 * FRAME)) ** 2)[:, :FRAME]
    early, late = (np.cumsum(f**2, 1)[:, ::-1] for f in (frames, frames[:, ::-1]))
    match = products / (np.sqrt(early * late) + 1e-12)
    # A rumble is like itself at any short lag. A voice is unlike itself in between.
    has_dipped = np.minimum.accumulate(match, 1) < 0
    return np.asarray((match * has_dipped)[:, _PITCH_LAGS].max(1), np.float32)


def _chances(wave: Wave) -> Powers:
    """Silero's probability of speech in each frame."""
    with ONE_AT_A_TIME:
        detector = _detector()
    return np.asarray(detector.audio_forward(wave, RATE))


@cache
def _detector() -> Any:
    import torch

    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime would report to Microsoft.
    threads = torch.get_num_threads()
    from silero_vad import load_silero_vad

    torch.set_num_threads(threads)  # Importing it leaves the whole process one thread.
    return load_silero_vad(sequence=True)
