"""A prepared cohort as tidy tables."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from dementia_lightning.cohort.records import Recording
from dementia_lightning.features.preparation import Prepared
from dementia_lightning.features.samples import Footage, Samples
from dementia_lightning.video.container import VIDEO_CONTAINERS

SAMPLE_KEYS = ["participant", "recording", "sample", "label"]
COVARIATE = "covariate:"
"""What the name of a covariate's column starts with."""
_LEAST_SPREAD = {"bit_rate": 1.5, "sharpness": 1.1, "brightness": 1.02, "sample_rate": 1}
"""How many times as high a quality must be in some recordings as in others, to count as varied.
Under one encoder's settings the first two still follow a little how much a person moves."""
DECIBELS = ("loudness", "noise_floor")
_LEAST_DECIBELS = 3
_IN_EVERY_RUN = {"elbows": ["participant", "label", "arm", "offset", "share"]}
"""The tables that a run folder has whatever its modality, with no rows if they do not apply."""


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
        "codec": footage.format.partition("/")[2],
    }


def recordings_table(prepared: Prepared) -> pd.DataFrame:
    """A `recording_row` for each recording, with the number of samples that were left out."""
    return pd.DataFrame(
        recording_row(r, s.summary.footage, s.summary.usable, len(s))
        | {"left_out": s.summary.left_out}
        for r, s in prepared.pairs()
    )


def varied_qualities(recordings: pd.DataFrame) -> list[str]:
    """The columns of picture or sound quality in which a table's recordings really differ."""
    table = recordings.reindex(columns=[*_LEAST_SPREAD, *DECIBELS]).astype(float)
    low, high = table.quantile(0.05), table.quantile(0.95)
    varied = [name for name, least in _LEAST_SPREAD.items() if high[name] > least * low[name]]
    return varied + [name for name in DECIBELS if high[name] > low[name] + _LEAST_DECIBELS]


def has_pictures(recordings: pd.DataFrame) -> bool:
    """Whether the pictures of a video were read for any row of a `recordings_table`."""
    table = recordings.reindex(columns=["format", "sample_rate"])
    is_video = table["format"].str.partition("/")[0].isin(["mp4", *VIDEO_CONTAINERS.split(",")])
    return bool((is_video & table["sample_rate"].isna()).any())


def covariates_table(recordings: Sequence[Recording]) -> pd.DataFrame:
    """Each recording's `participant`, the sheet's own `diagnosis`, and the covariates."""
    return pd.DataFrame(
        {"participant": r.participant, "diagnosis": r.diagnosis}
        | {COVARIATE + name: np.nan if value is None else value for name, value in r.covariates}
        for r in recordings
    )


def covariate_columns(columns: Iterable[str]) -> list[str]:
    """The covariates among a table's columns."""
    return [name for name in columns if name.startswith(COVARIATE)]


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
    names = measure_names(measured[0]) if measured else []
    values = [
        samples.arrays.get("measures", np.full((len(samples), len(names)), np.nan, np.float32))
        for samples in prepared.samples
    ]
    return samples_table(prepared).join(pd.DataFrame(np.concatenate(values), columns=names))


def modality_tables(prepared: Prepared) -> dict[str, pd.DataFrame]:
    """The extractor's own tables for a run folder, by name."""
    empty = {name: pd.DataFrame(columns=columns) for name, columns in _IN_EVERY_RUN.items()}
    return empty | prepared.extractor.tables(prepared.pairs())


def measure_names(samples: Samples) -> list[str]:
    """Their own, or else numbered ones."""
    numbered = [f"measure_{n}" for n in range(samples.arrays["measures"].shape[1])]
    return list(samples.summary.measures) or numbered
