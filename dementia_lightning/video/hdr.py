"""High dynamic range (ITU-R BT.2100) as the ordinary picture that it would have been.

FFmpeg's own conversion takes seconds to set up on each thread, and fades the colours.
"""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

_HLG, _PQ = TRANSFERS = 18, 16
"""Their numbers in ITU-T H.273, and so in FFmpeg."""

_WHITE = 203
"""Candelas a square metre of white paper (ITU-R BT.2408). Brighter highlights are clipped."""
_HEADROOM = 2
_TOP = 65535
_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


def to_sdr(image: NDArray[np.uint16], transfer: int) -> NDArray[np.uint8]:
    """`(H, W, 3)` RGB in BT.2020 primaries and one of the `TRANSFERS`, as 8-bit BT.709."""
    to_light, to_signal = _tables(transfer)
    light = np.asarray(cv2.transform(to_light.take(image), _TO_BT709), np.uint16)
    return to_signal.take(light)


@cache
def _tables(transfer: int) -> tuple[NDArray[np.uint16], NDArray[np.uint8]]:
    level = np.arange(_TOP + 1) / _TOP
    candelas = _pq(level) if transfer == _PQ else _hlg(level)
    light = (candelas / _WHITE / _HEADROOM).clip(0, 1) * _TOP
    signal = (level * _HEADROOM).clip(0, 1) ** (1 / 2.4) * 255
    return light.round().astype(np.uint16), signal.round().astype(np.uint8)


def _hlg(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.asarray(1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2)


def _pq(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    power = signal ** (1 / 78.84375)
    ratio = (power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)
    return np.asarray(10_000 * ratio ** (1 / 0.1593017578125))
