"""A recording's file of features: one row, or rows over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort import sheets
from dementia_lightning.cohort.feature_columns import (
    choose_columns,
    read_numbers,
    require_each,
    with_default,
)
from dementia_lightning.cohort.records import Source
from dementia_lightning.cohort.sheet_limits import require_size
from dementia_lightning.errors import UserError
from dementia_lightning.features.table import trackers
from dementia_lightning.landmarks.clocks import CLOCKS, PER_SECOND, clock_kind
from dementia_lightning.landmarks.detections import MAX_HOURS, MAX_MB, require_fps, require_frames
from dementia_lightning.landmarks.keypoint_files import part_of

_ROWS_TO_TELL = 10
_LONGEST_STEP = 5
"""Seconds. Rows that are further apart than this are probably timed in milliseconds."""


@dataclass(frozen=True)
class FeatureFile:
    """What a file holds.

    Attributes:
        format: The kind of file.
        names: Of its features.
        values: `(T, len(names))`, with NaN for what was not seen.
        times: `(T,)` seconds, or `None` if there is only one row.
    """

    format: str
    names: Sequence[str]
    values: NDArray[np.float64]
    times: NDArray[np.float64] | None = None


def read_feature_file(source: Source, patterns: Sequence[str]) -> FeatureFile:
    """The participant's features in a CSV, XLSX or `.npy` file, between `start` and `end`."""
    suffix = source.path.suffix.lower()
    if suffix != ".npy" and suffix not in sheets.SUFFIXES:
        raise UserError(
            "it is not a CSV, workbook or .npy file. Name each row's file in a column headed "
            '"table", or the manifest\'s own columns with data.features.'
        )
    found = _array(source, patterns) if suffix == ".npy" else _sheet(source, patterns)
    if found.times is not None:
        require_frames(len(found.times))
        step = float(np.median(np.diff(found.times)))
        if step > _LONGEST_STEP or found.times[-1] > MAX_HOURS * 3600:
            raise UserError(
                f"its rows are {step:g} s apart, and span {found.times[-1]:g} s. Give times in "
                f"seconds, at most {_LONGEST_STEP} s apart and for at most {MAX_HOURS} hours."
            )
        part = part_of(found.times, source)
        found = FeatureFile(found.format, found.names, found.values[part], found.times[part])
    if not np.isfinite(found.values).any():
        raise UserError("none of its rows has a value. Check the export.", cause="no values")
    return found


def _array(source: Source, patterns: Sequence[str]) -> FeatureFile:
    require_size(source.path.stat().st_size, MAX_MB)
    try:
        array = np.atleast_2d(np.load(source.path, mmap_mode="r"))
        if array.ndim != 2 or array.dtype.kind not in "biuf":
            raise ValueError
    except (ValueError, EOFError, BadZipFile):
        raise UserError(
            "it is not an array of numbers. Save one vector, or a row for each frame, with np.save."
        ) from None
    header = [f"feature_{n}" for n in range(array.shape[1])]
    require_each(header, patterns)
    columns = list(choose_columns(header, with_default(patterns, ["*"])))
    values = array[:, columns].astype(np.float64)
    values[~(np.abs(values) < 1e30)] = np.nan
    times = np.arange(len(array)) / require_fps(source.fps) if len(array) > 1 else None
    return FeatureFile(".npy", [header[at] for at in columns], values, times)


def _sheet(source: Source, patterns: Sequence[str]) -> FeatureFile:
    wanted = ["time", "timestamp", "frame", *trackers.HEADERS]
    with sheets.open_sheet(source.path, wanted, MAX_MB) as sheet:
        require_each(sheet.header, patterns)
        tracker, usual = trackers.tracker_of(sheet.header)
        chosen = choose_columns(sheet.header, with_default(patterns, usual))
        helpers = {n: at for n in trackers.HEADERS if (at := sheet.column(n)) is not None}
        for at, name in enumerate(sheet.header):
            if kind := clock_kind(name):
                helpers.setdefault(kind, at)
        clock = trackers.ClockOfPyFeat(sheet)
        numbers = read_numbers(clock.sheet, dict.fromkeys(helpers.values(), False) | chosen)
    columns = dict(zip(numbers.names, numbers.values.T, strict=True))
    names = [sheet.header[at] for at in chosen if sheet.header[at] in columns]
    if not (names and numbers.rows):
        raise UserError("it has no column of numbers to use as features. Check the export.")
    own = {n: columns[sheet.header[at]] for n, at in helpers.items() if sheet.header[at] in columns}
    values = np.column_stack([columns[name] for name in names])
    values[trackers.failed(own, len(values))] = np.nan
    if len(values) == 1:
        return FeatureFile(tracker, names, values)

    for at, is_named in chosen.items():
        column = columns.get(name := sheet.header[at], np.empty(0))
        if tracker == "table" and not is_named and _only_rises(column):
            raise UserError(
                f'"{name}" rises in every row, as a clock does. Head it "time" (in seconds) or '
                f"\"frame\", or leave it out with 'data.features=[-{name}]'."
            )
    if (unread := helpers.keys() & CLOCKS.keys() - own.keys()) and not own.keys() & CLOCKS.keys():
        raise UserError(f'"{sheet.header[helpers[min(unread)]]}" holds text. Give it as numbers.')
    seconds = next((own[unit] / n for unit, n in PER_SECOND.items() if unit in own), np.zeros(1))
    if not seconds.any():  # OpenFace gives a folder of pictures no times.
        frames = own.get("frame", np.array(numbers.rows, np.float64))
        seconds = frames / require_fps(source.fps or clock.fps(frames))
    if len(untimed := np.flatnonzero(np.isnan(seconds))):
        raise UserError(f"row {numbers.rows[untimed[0]]} has no time. Fill it in, or remove it.")
    times, rows = trackers.rows_of_participant(seconds - seconds.min(), own, source.subject)
    values = np.where(rows[:, None] >= 0, values[rows], np.nan)
    return FeatureFile(tracker, names, values, times if len(times) > 1 else None)


def _only_rises(column: NDArray[np.float64]) -> bool:
    return len(column) >= _ROWS_TO_TELL and bool((np.diff(column) > 0).all())
