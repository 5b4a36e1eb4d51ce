"""What `check` shows of speech: who was heard when. It shows no word, and plays no voice."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from dementia_lightning.features.samples import Preview, Samples
from dementia_lightning.features.speech.hearing import Heard, Who
from dementia_lightning.sound.reader import STEP

COLOURS = {Who.PARTICIPANT: (0, 110, 220), Who.OTHER: (235, 110, 0), Who.UNKNOWN: (90, 90, 90)}
_QUIET = (205, 205, 205)
_WIDTH, _HEIGHT, _AXIS = 900, 144, 24
_DECIBELS = 50
_CLOSE_UP = 60
_TICKS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600)
_NOTE = "The usable share of a sound is that of its speech whose speaker could be told."


def speech_preview(samples: Samples) -> Preview:
    """The whole recording, and of a long one also the minute after the participant begins."""
    summary, pictures = samples.summary, {}
    if "heard" in samples.arrays:
        heard = samples.arrays["heard"]
        power = samples.arrays.get("power", (heard > 0).astype(np.float32))
        own, other = ((heard == who).sum() * STEP for who in (Who.PARTICIPANT, Who.OTHER))
        [way] = samples.arrays.get("way", ["told by the transcript"])
        caption = f"The participant speaks for {own:.0f} s, and others for {other:.0f} s ({way})."
        pictures[caption] = _timeline(heard, power, summary.times[0])
        if len(heard) * STEP > 3 * _CLOSE_UP:
            first = max(0, int(np.argmax(heard == Who.PARTICIPANT)) - round(10 / STEP))
            part = slice(first, first + round(_CLOSE_UP / STEP))
            start = summary.times[0] + first * STEP
            pictures["Their first minute."] = _timeline(heard[part], power[part], start)
    note = _NOTE * ("power" in samples.arrays)
    return Preview(
        summary.footage, summary.usable, 1, pictures, note=note, shows="times of speaking"
    )


def _timeline(heard: Heard, power: NDArray[np.float32], start: float) -> NDArray[np.uint8]:
    """`(3, H, W)`: the loudness over time, in the colour of who is heard."""
    canvas: NDArray[Any] = np.full((_HEIGHT, _WIDTH, 3), 255, np.uint8)
    level = 1 + 10 * np.log10((power + 1e-12) / (power.max() + 1e-12)) / _DECIBELS
    middle, edges = (_HEIGHT - _AXIS) // 2, np.arange(_WIDTH + 1) * len(heard) // _WIDTH
    for x in range(_WIDTH):
        frames = slice(edges[x], max(edges[x] + 1, edges[x + 1]))
        counts = np.bincount(heard[frames], minlength=len(Who))
        colour = COLOURS[Who(1 + int(counts[1:].argmax()))] if counts[1:].any() else _QUIET
        reach = max(1, round((middle - 2) * level[frames].max()))
        canvas[middle - reach : middle + reach, x] = colour
    seconds = len(heard) * STEP
    tick = next((each for each in _TICKS if seconds / each <= 10), _TICKS[-1])
    for time in range(-int(-start // tick) * tick, int(start + seconds) + 1, tick):
        x = round((time - start) / seconds * _WIDTH)
        canvas[-_AXIS:-4, x : x + 1] = 0
        font = cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA
        if x < _WIDTH - 50:
            cv2.putText(canvas, f"{time // 60}:{time % 60:02}", (x + 4, _HEIGHT - 7), *font)
    return np.asarray(canvas.transpose(2, 0, 1), np.uint8)
