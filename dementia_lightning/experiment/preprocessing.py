"""A run's preprocessing as plain data, and back."""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.features.samples import Extractor, Samples
from dementia_lightning.features.tables import (
    COVARIATE,
    covariate_columns,
    covariates_table,
    measures_table,
)
from dementia_lightning.files import fingerprint
from dementia_lightning.naming import class_named, name_of
from dementia_lightning.runs.folder import RunInfo

if TYPE_CHECKING:
    from dementia_lightning.data.module import CohortDataModule


def describe(data: "CohortDataModule") -> dict[str, Any]:
    """All that is needed to give a new recording the views that this cohort got."""
    extractor, everyone = data.prepared.extractor, data.prepared.samples
    unseen = {name for samples in everyone for name in unmeasured(samples)}
    lengths = [s.summary.footage.seconds for s in everyone if s.summary.footage.seconds]
    return {
        "extractor": name_of(type(extractor)),
        "version": extractor.version,
        # The device is the machine's business, not the model's.
        "arguments": {k: v for k, v in asdict(extractor).items() if k != "flow_device"},
        "categories": data.categories,
        "covariates": _covariate_ranges(data),
        "quartiles": _quartiles(data),
        "always_measured": [name for name in everyone[0].summary.measures if name not in unseen],
        "seconds_needed": extractor.seconds_needed(min(lengths, default=0.0)),
        "parts": [_part(recording.source, made) for recording, made in data.prepared.pairs()],
    }


def covariates_read(info: RunInfo) -> tuple[str, ...]:
    """The headers of the covariates that a run's model needs."""
    stored = info.preprocessing["categories"] if "covariates" in info.reads else ()
    return tuple(name.removeprefix(COVARIATE) for name in covariate_columns(stored))


def content_hash(digest: str) -> str:
    """A file's digest hashed again, so that it cannot help to guess the ids behind a run's name."""
    return fingerprint(["content", digest])


def _part(source: Source, samples: Samples) -> dict[str, Any]:
    """Which file a recording is, and which part of it."""
    if source.row and not source.row.is_personal:
        return {"content": ""}  # So few digits could be guessed from a hash, with the id.
    given = {name: getattr(source, name) for name in ("start", "end", "subject")}
    return {"content": content_hash(samples.digest), **{k: v for k, v in given.items() if v}}


def unmeasured(samples: Samples) -> list[str]:
    """The measures that none of a recording's samples has."""
    lacks = np.isnan(samples.arrays.get("measures", np.empty((1, 0)))).all(axis=0)
    return list(compress(samples.summary.measures, lacks))


def _covariate_ranges(data: "CohortDataModule") -> dict[str, list[float]]:
    numbers = covariates_table(data.recordings).select_dtypes("number").dropna(axis=1, how="all")
    return {name: [numbers[name].min(), numbers[name].max()] for name in covariate_columns(numbers)}


def _quartiles(data: "CohortDataModule") -> dict[str, list[list[float]]]:
    """Each measure's quartiles over each class's participants, to compare a new person with."""
    measures = measures_table(data.prepared).drop(columns=["recording", "sample", "time"])
    people = measures.groupby("participant").mean().loc[list(data.cohort.labels)]
    classes = [
        members.drop(columns="label").quantile([0.25, 0.5, 0.75]).dropna(axis=1).to_dict("list")
        for _, members in people.groupby("label")
    ]
    known = (name for name in classes[0] if all(name in each for each in classes))
    return {name: [each[name] for each in classes] for name in known}


def extractor_of(preprocessing: Mapping[str, Any]) -> Extractor:
    """The extractor that `describe` saw."""
    kind = class_named(preprocessing["extractor"], Extractor)  # type: ignore[type-abstract]
    if kind.version != preprocessing["version"]:
        raise UserError(
            f"This run was trained on version {preprocessing['version']} of {kind.__name__}, and "
            f"version {kind.version} is installed, which makes other samples. Install the "
            "release that its run.json names, or train again."
        )
    return kind(**preprocessing["arguments"])
