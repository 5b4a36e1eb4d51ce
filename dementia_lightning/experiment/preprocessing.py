"""A run's preprocessing as plain data, and back."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from dementia_lightning.data.module import CohortDataModule
from dementia_lightning.errors import UserError
from dementia_lightning.features.samples import Extractor
from dementia_lightning.features.tables import measures_table
from dementia_lightning.naming import class_named, name_of


def describe(data: CohortDataModule) -> dict[str, Any]:
    """All that is needed to give a new recording the views that this cohort got."""
    extractor = data.prepared.extractor
    return {
        "extractor": name_of(type(extractor)),
        "version": extractor.version,
        # The device is the machine's business, not the model's.
        "arguments": {k: v for k, v in asdict(extractor).items() if k != "flow_device"},
        "categories": data.categories,
        "quartiles": _quartiles(data),
    }


def _quartiles(data: CohortDataModule) -> dict[str, list[list[float]]]:
    """Each measure's quartiles over each class's participants, to compare a new person with."""
    measures = measures_table(data.prepared).drop(columns=["recording", "sample", "time"])
    people = measures.groupby("participant").mean().loc[list(data.cohort.labels)]
    classes = [members.drop(columns="label") for _, members in people.groupby("label")]
    return {
        name: [members[name].quantile([0.25, 0.5, 0.75]).tolist() for members in classes]
        for name in classes[0]
        if all(members[name].notna().any() for members in classes)
    }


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
