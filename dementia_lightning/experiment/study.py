"""A DataModule and a protocol: who is in a run, and the hashes that say so."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from dementia_lightning.cohort.cells import label_key
from dementia_lightning.cohort.records import Cohort
from dementia_lightning.cohort.splits import Protocol
from dementia_lightning.data.module import CohortDataModule
from dementia_lightning.errors import UserError
from dementia_lightning.features.samples import reading
from dementia_lightning.files import fingerprint
from dementia_lightning.runs.comparable import comparable

_DEBUG_PEOPLE_PER_CLASS = 4


class Study:
    """Narrows `data` to the people whom the protocol uses, and refuses what cannot work.

    Nothing is prepared yet. With `debug`, only a few samples of a few people ever will be.
    """

    def __init__(self, data: CohortDataModule, protocol: Protocol, *, debug: bool = False) -> None:
        self.data, self.protocol = data, protocol.brief() if debug else protocol
        self.debug = debug
        data.cohort, data.external = protocol.divide(data.cohort, data.read)
        if data.external and data.read.keywords["negative_label"] is None:
            _require_same_controls(data.cohort, data.external)
        if debug:
            data.shorten()
            data.cohort, data.external = _few(data.cohort), data.external and _few(data.external)
        self.protocol.check(data.cohort)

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
                digest,
            ]
            for r, digest in zip(data.recordings, data.digests, strict=True)
        ]
        self.labels = [data.cohort.negative_label, data.cohort.positive_label]
        self.synthetic = data.cohort.synthetic or bool(data.external and data.external.synthetic)
        self.data_hash = fingerprint(
            [rows, self.labels, len(data.cohort.recordings), self.synthetic]
        )

    def comparable(self, settings: Mapping[str, Any]) -> str:
        """Equal for studies with the same people, labels and folds."""
        external = self.data.external.labels if self.data.external else {}
        samples = [self.data_hash, asdict(self.data.extractor)]
        people = [self.data.cohort.labels, external]
        return comparable(settings, people, samples, synthetic=self.synthetic, debug=self.debug)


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
