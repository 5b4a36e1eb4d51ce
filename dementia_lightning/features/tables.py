"""A prepared cohort as tidy tables."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from dementia_lightning.cohort.records import Recording
from dementia_lightning.features.preparation import Prepared
from dementia_lightning.features.samples import Footage
from dementia_lightning.features.signing import ELBOW_BINS

SAMPLE_KEYS = ["participant", "recording", "sample", "label"]
_EXPRESSION = ["d1", "d2", "d3"]


def recording_row(
    recording: Recording, footage: Footage, usable: float, samples: int
) -> dict[str, Any]:
    """Who a recording shows, its format, and how much of it is usable. Unknown numbers are NaN."""
    return {
        "participant": recording.participant,
        "recording": recording.name,
        "label": recording.label,
        "age": np.nan if recording.age is None else recording.age,
        **{name: getattr(recording, name) for name in ("sex", "site", "visit")},
        **{name: np.nan if value is None else value for name, value in asdict(footage).items()},
        "usable": usable,
        "samples": samples,
    }


def recordings_table(prepared: Prepared) -> pd.DataFrame:
    """A `recording_row` for each recording, with the number of samples that were left out."""
    return pd.DataFrame(
        recording_row(r, s.summary.footage, s.summary.usable, len(s))
        | {"left_out": s.summary.left_out}
        for r, s in prepared.pairs()
    )


def samples_table(prepared: Prepared) -> pd.DataFrame:
    """A row per sample, in the order of the arrays, with the second at which it starts."""
    rows = [
        (recording.participant, recording.name, number, recording.label, time)
        for recording, samples in prepared.pairs()
        for number, time in enumerate(samples.summary.times)
    ]
    return pd.DataFrame(rows, columns=[*SAMPLE_KEYS, "time"])


def measures_table(prepared: Prepared) -> pd.DataFrame:
    """`samples_table` with a column per measure, empty for a recording that has none."""
    measured = [samples for samples in prepared.samples if "measures" in samples.arrays]
    names = list(measured[0].summary.measures) if measured else []
    values = [
        samples.arrays.get("measures", np.full((len(samples), len(names)), np.nan, np.float32))
        for samples in prepared.samples
    ]
    return samples_table(prepared).join(pd.DataFrame(np.concatenate(values), columns=names))


def active_expression(measures: pd.DataFrame, training: pd.DataFrame) -> pd.Series | None:
    """1 where a face moves more than the median training participant's, else 0, or empty.

    This is Liang et al.'s active or non-active expression, from the sum of d1, d2 and d3.
    """
    if not set(_EXPRESSION) <= set(measures) or training[_EXPRESSION].isna().all(axis=None):
        return None
    usual = training[_EXPRESSION].sum(axis=1, skipna=False).groupby(training["participant"]).mean()
    movement = measures[_EXPRESSION].sum(axis=1, skipna=False)
    return (movement > usual.median()).astype(float).where(movement.notna())


def elbows_table(prepared: Prepared) -> pd.DataFrame:
    """Each participant's share of frames at each distance from the elbow's resting place."""
    counts: dict[tuple[str, int | None], np.ndarray] = {}
    for recording, samples in prepared.pairs():
        if (histogram := samples.arrays.get("elbow_histogram")) is not None:
            person = recording.participant, recording.label
            counts[person] = counts.get(person, 0) + histogram.sum(axis=0)
    rows = [
        (*person, arm, offset, count / frames.sum())
        for person, arms in counts.items()
        for arm, frames in zip(("left", "right"), arms, strict=True)
        if frames.any()
        for offset, count in zip(ELBOW_BINS, frames, strict=True)
    ]
    return pd.DataFrame(rows, columns=["participant", "label", "arm", "offset", "share"])
