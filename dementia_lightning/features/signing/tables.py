"""Liang et al.'s descriptions of a signing cohort: active expression, and elbow histograms."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dementia_lightning.cohort.records import Recording
from dementia_lightning.features.samples import Samples
from dementia_lightning.features.signing.measures import ELBOW_BINS

_EXPRESSION = ["d1", "d2", "d3"]


def active_expression(measures: pd.DataFrame, training: pd.DataFrame) -> pd.Series | None:
    """1 where a face moves more than the median training participant's, else 0. NaN where unseen.

    This is Liang et al.'s active or non-active expression, from the sum of d1, d2 and d3.
    """
    if not set(_EXPRESSION) <= set(measures) or training[_EXPRESSION].isna().all(axis=None):
        return None
    usual = training[_EXPRESSION].sum(axis=1, skipna=False).groupby(training["participant"]).mean()
    movement = measures[_EXPRESSION].sum(axis=1, skipna=False)
    return (movement > usual.median()).astype(float).where(movement.notna())


def elbows_table(cohort: Sequence[tuple[Recording, Samples]]) -> pd.DataFrame:
    """Each participant's share of frames at each distance from the elbow's resting place."""
    counts: dict[tuple[str, int | None], np.ndarray] = {}
    for recording, samples in cohort:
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
