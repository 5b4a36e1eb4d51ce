"""When each row of a file was seen, from its times or frame numbers."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.cells import MAX_FPS, MIN_FPS
from dementia_lightning.cohort.feature_columns import words
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.detections import require_fps, require_frames

Seconds = NDArray[np.float64]

_TIME = r"(t|ts|(frame |video )?time ?(stamp)?s?)"
_NUMBER = r"( ?(idx|index|number|num|nr|no|id|count))?"
CLOCKS = {
    "time": _TIME,
    "seconds": rf"seconds|secs?|{_TIME} ?(in )?(s|secs?|seconds)",
    "milliseconds": rf"({_TIME} ?(in )?)?(ms|msec|millis|milliseconds)",
    "microseconds": rf"{_TIME} (us|μs|usec|microseconds)",
    "nanoseconds": rf"{_TIME} (ns|nanoseconds)",
    "frame": rf"frames?{_NUMBER}",
}
"""The `words` of the headers that time the rows. The unit of `time` is not stated."""
PER_SECOND = {"time": 1, "seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_USUAL_STEPS = (1 / 125, 1 / 4)
"""Seconds between frames. A step that would be one of these in milliseconds is none in seconds."""
_A_DATE = 1e9
"""Seconds. A clock that shows more is counting from 1970."""


@dataclass(frozen=True)
class Clock:
    """A column: its header, its kind among `CLOCKS` if that is known, and its value in each row.

    `rises` is whether it is text whose numbers go up as a clock's do, even if it cannot be read.
    """

    header: str
    kind: str | None
    values: NDArray[np.float64]
    rises: bool = False


@lru_cache(maxsize=1024)
def clock_kind(header: str) -> str | None:
    """Which of `CLOCKS` a header names."""
    return next((kind for kind, name in CLOCKS.items() if re.fullmatch(name, words(header))), None)


def text_clock(header: str, kind: str | None, cells: Sequence[object]) -> Clock:
    """A clock from cells such as `12`, `0:01.04`, `2024-01-31 10:30:01.04` or `frame_012.png`."""
    with suppress(ValueError, TypeError):
        return Clock(header, kind, np.array(cells, np.float64))
    texts = [str(cell).strip() for cell in cells]
    values = {text: _value(text) for text in set(texts)}
    kind = "seconds" if kind in PER_SECOND and ":" in texts[0] else kind
    return Clock(header, kind, np.array([values[text] for text in texts]), _rises(texts))


def _rises(texts: Sequence[str]) -> bool:
    numbers = [[*map(float, re.findall(r"\d+(?:\.\d+)?", text[:100]))] for text in texts]
    is_often = len(set(texts)) > max(2, 0 if ":" in texts[0] else len(texts) / 2)
    return is_often and all(numbers) and numbers == sorted(numbers)


def _value(text: str) -> float:
    with suppress(ValueError):
        return float(text.replace(",", "."))
    if clock := re.fullmatch(r"(?:0 days )?(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)", text):
        return float(np.dot([_value(part) for part in clock.groups("0")], [3600, 60, 1]))
    with suppress(ValueError):
        when = datetime.fromisoformat(text).replace(tzinfo=None)
        return (when - datetime(1970, 1, 1)).total_seconds()
    numbered = re.search(
        r"(?:^|frame\D?)(\d+)$|(?<!\d)(\d+)\D*\.(?:jpe?g|png|bmp|tiff?|json)$", text
    )
    return float(numbered[1] or numbered[2]) if numbered else np.nan


def seconds_of(clocks: Sequence[Clock], rows: Sequence[int], fps: float | None) -> Seconds:
    """Each row's time, by the best of the clocks or else by its number in `rows`.

    Raises:
        UserError: If a row has no time, the unit is not plain, or an unknown column may be a clock.
    """
    clock = _best(clocks, fps) or _counter(clocks, rows)
    if len(untimed := np.flatnonzero(~(np.abs(clock.values) < 1e19))):
        remedy = "Give it in seconds." if clock.rises else "Fill it in, or remove the row."
        cause = "that can be read" * clock.rises
        raise UserError(
            f"row {rows[untimed[0]]} has no {clock.header} {cause}".strip() + f". {remedy}"
        )
    step, is_whole = _step(clock.values), not (clock.values % 1).any()
    if clock.kind == "frame" and not is_whole:
        raise UserError(f'"{clock.header}" is not whole numbers. If it is seconds, head it "time".')
    rate = require_fps(fps) if clock.kind == "frame" else PER_SECOND[clock.kind or "time"]
    if clock.kind == "time" and step:
        fitting = (r for r in PER_SECOND.values() if _USUAL_STEPS[0] <= step / r <= _USUAL_STEPS[1])
        if (rate := next(fitting, 1)) == 1 and is_whole:
            raise UserError(
                'its times are all whole numbers. Give seconds, or head the column "frame" or '
                f'"time_ms" instead of "{clock.header}".'
            )
    if step and not MIN_FPS / 1.01 <= rate / step <= MAX_FPS * 1.01:
        raise UserError(
            f'by "{clock.header}", its frames are {step / rate:g} s apart. '
            "Give `time` in seconds, or the number of each `frame`."
        )
    return clock.values / rate


def _step(values: NDArray[np.float64]) -> float:
    steps = np.diff(np.unique(values))
    return float(np.median(steps)) if len(steps) else 0.0


def _best(clocks: Sequence[Clock], fps: float | None) -> Clock | None:
    time = next((clock for clock in clocks if clock.kind in PER_SECOND), None)
    frame = next((clock for clock in clocks if clock.kind == "frame"), None)
    if not (time and frame and fps):
        return time or frame
    # A time of day may tell only when the tracker got to the frame.
    is_of_day = time.values[0] / PER_SECOND[time.kind or "time"] > _A_DATE
    is_coarse = len(np.unique(time.values)) < len(np.unique(frame.values))
    return frame if is_of_day or is_coarse or np.isnan(time.values).any() else time


def _counter(unknown: Sequence[Clock], rows: Sequence[int]) -> Clock:
    """What counts the frames when no header names a clock."""
    counter = Clock("row", "frame", np.array(rows, np.float64))
    for clock in unknown:
        values = clock.values[np.isfinite(clock.values)]
        steps = np.diff(values)
        is_steady = len(steps) > 1 and not (steps < 0).any() and (steps > 0).mean() >= 0.9
        if not (is_steady or clock.rises):
            continue
        if not is_steady or _step(values) != 1 or (values % 1).any():
            column = f'the column "{clock.header}"' if clock.header else "a column with no header"
            raise UserError(
                f'{column} rises from row to row, as a clock does. Head it "time" (in seconds), '
                '"time_ms" or "frame", or remove it.'
            )
        if counter.header == "row" or np.ptp(values) > np.ptp(counter.values):
            counter = Clock(clock.header or "frame", "frame", clock.values)
    return counter


def frames_of(seconds: Seconds) -> tuple[Seconds, NDArray[np.intp]]:
    """The frames' times from the first, and each row's frame, where rows come in any order.

    Where the usual step is missed, there are frames with nobody in them.
    """
    listed, frame_of_row = np.unique(seconds - seconds.min(), return_inverse=True)
    steps = np.diff(listed) / (_step(listed) or 1)
    counts = np.where(steps > 1.6, steps.round(), 1)
    require_frames(counts.sum() + 1)
    places = np.concatenate([[0], counts.cumsum()]).astype(np.intp)
    return np.interp(np.arange(places[-1] + 1), places, listed), places[frame_of_row]
