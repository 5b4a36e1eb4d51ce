"""A DataModule and a protocol: who is in a run, and the hashes that say so."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from dementia_lightning.cohort.cells import label_key
from dementia_lightning.cohort.covariates import check_covariates
from dementia_lightning.cohort.records import Cohort
from dementia_lightning.cohort.rows import briefly
from dementia_lightning.cohort.splits import Protocol
from dementia_lightning.data.module import CohortDataModule
from dementia_lightning.errors import UserError, refuse
from dementia_lightning.features.preparation import said_once
from dementia_lightning.features.sources import reading
from dementia_lightning.features.tables import covariates_table
from dementia_lightning.features.unusable import Exclusion, find_unusable, without
from dementia_lightning.files import fingerprint
from dementia_lightning.runs.comparable import comparable
from dementia_lightning.video.quality import is_video

_DEBUG_PEOPLE_PER_CLASS = 4


@dataclass(frozen=True)
class Study:
    """The people of a run, and how they are split. Nothing is prepared until it is needed.

    Attributes:
        data: With only the people whom the protocol uses.
        protocol: Makes the folds.
        data_hash: Of the cohort's rows and its recordings' content.
        debug: Whether it is cut down to a few samples of a few people.
        exclusions: The manifest's rows that were left out as unusable.
    """

    data: CohortDataModule = field(compare=False)
    protocol: Protocol = field(compare=False)
    data_hash: str
    debug: bool = False
    exclusions: Sequence[Exclusion] = field(default=(), compare=False)

    @classmethod
    def of(
        cls,
        data: CohortDataModule,
        protocol: Protocol,
        *,
        debug: bool = False,
        exclusions: Sequence[Exclusion] = (),
    ) -> Self:
        """Divide the cohort as the protocol asks, and refuse what cannot work."""
        data, protocol, excluded = _people(data, protocol, debug, exclusions)
        cohort = data.cohort
        if not debug:
            check_covariates(data.recordings)
        rows = [
            [
                r.participant,
                r.name,
                r.label,
                r.age,
                r.sex,
                r.site,
                r.visit,
                reading(r.source),
                hashed,
            ]
            for r, hashed in zip(data.recordings, data.digests, strict=True)
        ]
        labels = [cohort.negative_label, cohort.positive_label]
        left_out = [(e.recording.participant, e.recording.label, e.cause) for e in excluded]
        identity = [rows, labels, len(cohort.recordings), _is_synthetic(data), *left_out]
        return cls(data, protocol, fingerprint(identity), debug, excluded)

    @property
    def labels(self) -> list[str]:
        """The names of class 0 and class 1."""
        return [self.data.cohort.negative_label, self.data.cohort.positive_label]

    @property
    def synthetic(self) -> bool:
        return _is_synthetic(self.data)

    @property
    def has_demographics(self) -> bool:
        return any(r.age is not None or r.sex for r in self.data.cohort.recordings)

    @cached_property
    def is_of_videos(self) -> bool:
        """Whether its models see pictures, and so could learn the room."""
        files = (recording.source.path for recording in self.data.recordings)
        return not self.data.extractor.layout.is_spoken and all(map(is_video, files))

    @cached_property
    def covariates(self) -> pd.DataFrame:
        """The diagnoses and covariates. A run that does not read them is the same without them."""
        return covariates_table(self.data.recordings)

    def comparable(self, settings: Mapping[str, Any]) -> str:
        """Equal for runs with the same people, labels and folds."""
        people = [self.data.cohort.labels, self.data.external.labels if self.data.external else {}]
        samples = [self.data_hash, asdict(self.data.extractor)]
        return comparable(settings, people, samples, synthetic=self.synthetic, debug=self.debug)


def unusable_in(
    data: CohortDataModule, protocol: Protocol, debug: bool, exclusions: Sequence[Exclusion]
) -> list[Exclusion]:
    """Further rows that a study could not use, once `exclusions` are left out."""
    data = _people(data, protocol, debug, exclusions)[0]
    external = data.external.recordings if data.external else ()
    return find_unusable(data.cohort.recordings, data.extractor, data.cache, external)


def _people(
    data: CohortDataModule, protocol: Protocol, debug: bool, exclusions: Sequence[Exclusion]
) -> tuple[CohortDataModule, Protocol, list[Exclusion]]:
    """The data with only the people who take part, the protocol, and the rows left out."""
    cohort, external = protocol.divide(data.cohort, data.read)
    if external and data.read.keywords["negative_label"] is None:
        _require_same_controls(cohort, external)
    cohort, excluded = without(cohort, exclusions)
    external, more = without(external, exclusions) if external else (None, [])
    if debug:
        cohort, external = _few(cohort), external and _few(external)
        data, protocol = data.for_debug(), protocol.for_debug()
    try:
        protocol.check(cohort)
        if external and not external.recordings:
            raise UserError("No external recording can be used.")
    except UserError as error:
        refuse([*briefly(said_once((e.recording, e.message) for e in excluded + more)), str(error)])
    return data.with_people(cohort, external), protocol, excluded + more


def _is_synthetic(data: CohortDataModule) -> bool:
    return data.cohort.synthetic or bool(data.external and data.external.synthetic)


def _require_same_controls(cohort: Cohort, external: Cohort) -> None:
    ours, theirs = cohort.negative_label, external.negative_label
    if label_key(ours) != label_key(theirs):
        raise UserError(
            f'The negative label is "{ours}" in the cohort and "{theirs}" in the external one. If '
            f"they mean the same, set data.negative_label=[{ours},{theirs}]."
        )


def _few(cohort: Cohort) -> Cohort:
    first = {recording.participant: recording for recording in reversed(cohort.recordings)}
    by_class = ([first[p] for p in sorted(first) if first[p].label == label] for label in (0, 1))
    kept = {recording for members in by_class for recording in members[:_DEBUG_PEOPLE_PER_CLASS]}
    return replace(cohort, recordings=tuple(r for r in cohort.recordings if r in kept))
