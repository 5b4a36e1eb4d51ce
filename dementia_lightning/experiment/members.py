"""Recognising the training cohort's recordings and people among what `predict` is given."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from dementia_lightning.cohort.cells import id_key
from dementia_lightning.cohort.records import Recording, Source
from dementia_lightning.cohort.rows import grouped
from dementia_lightning.errors import UserError
from dementia_lightning.experiment.preprocessing import content_hash
from dementia_lightning.features.samples import Samples

Folds = frozenset[int]
"""The fold models that did not train on a person."""

_TOLERANCE, _OF_ONE = 0.02, 0.25
"""Two samples are the same if their measures agree to the first share, but for one to the second.

A measure that is a small difference of large ones moves that far with the rounding of the flow.
"""
_FEWEST_MEASURES = 8
"""With fewer that are more than counts or ratings, two people's could agree by chance."""


@dataclass(frozen=True)
class Member:
    """A recording of the cohort, with nothing that names it.

    Attributes:
        folds: The fold models that did not train on its participant.
        measures: Those of some of its samples, a row each.
        content: The `content_hash` of its file. It is `None` in runs of format 1, and empty for
            a row of features that someone else could have.
        start: The manifest's `start`.
        end: The manifest's `end`.
        subject: The manifest's `subject`.
    """

    folds: Sequence[int]
    measures: Any = ()
    content: str | None = None
    start: float | None = None
    end: float | None = None
    subject: Any = None


@dataclass(frozen=True)
class Members:
    """The cohort's recordings and, from a run folder, its participants by `id_key`."""

    recordings: Sequence[Member]
    people: Mapping[str, Folds]

    @classmethod
    def of(
        cls,
        recordings: pd.DataFrame,
        folds: pd.DataFrame,
        measures: pd.DataFrame,
        parts: Sequence[Mapping[str, Any]],
    ) -> Self:
        """From a run's tables, its measures indexed by row of `recordings`, and its `parts`."""
        model = folds.groupby(["repeat", "fold"]).ngroup()
        fitted = folds["split"].isin(["train", "validation"])
        trained = model[fitted].groupby(folds["participant"]).agg(set)
        every = frozenset(model.tolist())
        people = {p: every - trained.get(p, set()) for p in recordings["participant"].unique()}
        values = {row: own.to_numpy(float) for row, own in measures.groupby(level=0)}
        members = [
            Member(sorted(people[person]), values[row], **(parts[row] if parts else {}))
            for row, person in enumerate(recordings["participant"])
        ]
        return cls(members, {id_key(person): left_out for person, left_out in people.items()})

    def for_bundle(self) -> list[dict[str, Any]]:
        """The recordings as plain data, in an order that does not follow their ids.

        A person's measures are kept only where there is no hash, and then for one sample.
        """

        def plain(member: Member) -> dict[str, Any]:
            first = member.measures[:1] if member.content is None else ()
            measures = [[None if math.isnan(v) else float(v) for v in row] for row in first]
            return asdict(replace(member, measures=measures))

        return sorted(map(plain, self.recordings), key=lambda m: str([m["content"], m["measures"]]))

    @property
    def knows_recordings(self) -> bool:
        """Whether a recording of the cohort can be recognised at all."""
        return bool(self._by_content) or self._index is not None

    def recognise(
        self,
        recordings: Sequence[Recording],
        made: Sequence[Samples | UserError],
        sample: Callable[[Source], Samples],
    ) -> list[Folds | None]:
        """For each recording of someone in the cohort, the folds that left them out.

        Args:
            recordings: Those that share a participant are taken for one person's.
            made: Their samples.
            sample: Makes the samples of a whole file, if only its measures can identify it.
        """
        found: dict[str, list[Collection[int]]] = {}
        for recording, samples in zip(recordings, made, strict=True):
            key, source = _person(recording), recording.source
            found.setdefault(key, [self.people[key]] if key in self.people else [])
            if isinstance(samples, UserError):
                continue
            same = self._same_file(source, samples.digest) or self._same_measures(samples)
            if not (same or self._by_content) and self._index and (source.start or source.end):
                with suppress(UserError):
                    same = self._same_measures(sample(replace(source, start=None, end=None)))
            found[key] += [member.folds for member in same]
        return [
            frozenset.intersection(*map(frozenset, folds)) if folds else None
            for folds in (found[_person(recording)] for recording in recordings)
        ]

    def _same_file(self, source: Source, digest: str) -> list[Member]:
        members = self._by_content.get(content_hash(digest), [])
        members = [m for m in members if {str(m.subject), source.subject} != {"left", "right"}]
        subject = list(source.subject) if isinstance(source.subject, tuple) else source.subject
        members = [m for m in members if m.subject == subject] or members
        start, end = source.start or 0, source.end or math.inf
        overlapping = [m for m in members if (m.start or 0) < end and start < (m.end or math.inf)]
        # Another part of a file still shows that person, unless the file holds several in turn.
        return overlapping or (members if len({tuple(m.folds) for m in members}) == 1 else [])

    def _same_measures(self, new: Samples) -> list[Member]:
        if self._index is None or "measures" not in new.arrays:
            return []
        tree, unit, owners = self._index
        if new.arrays["measures"].shape[1] != len(unit):
            return []
        points = _relative(new.arrays["measures"], unit)
        points = points[(np.abs(points) > 1).mean(axis=1) > 0.5]  # Frozen pictures are all alike.
        same = set[int]()
        for point, rows in zip(
            points, tree.query_ball_point(points, _OF_ONE, math.inf), strict=True
        ):
            disagreeing = (abs(tree.data[rows] - point) > _TOLERANCE).sum(axis=1)
            same.update(owners[rows][disagreeing <= 1])
        return [self.recordings[number] for number in same]

    @cached_property
    def _by_content(self) -> dict[str | None, list[Member]]:
        return grouped((m for m in self.recordings if m.content), lambda m: m.content)

    @cached_property
    def _index(self) -> tuple[KDTree, NDArray[np.float64], NDArray[np.intp]] | None:
        """The samples' measures, the size under which each is noise, and whose each sample is."""
        values = pd.DataFrame([row for m in self.recordings for row in m.measures], dtype=float)
        if (values.nunique() > len(values) / 2).sum() < _FEWEST_MEASURES:
            return None
        unit = (values.std().fillna(0) / 100).clip(lower=1e-9).to_numpy()
        owners = np.repeat(range(len(self.recordings)), [len(m.measures) for m in self.recordings])
        return KDTree(_relative(values.to_numpy(), unit)), unit, owners


def _person(recording: Recording) -> str:
    """A recording with no id goes by its name, which `id_key` never returns for an id."""
    has_id = recording.participant != recording.name
    return id_key(recording.participant) if has_id else f" {recording.name}"


def _relative(values: NDArray[Any], unit: NDArray[np.float64]) -> NDArray[np.float64]:
    """Values on a scale where a distance is a relative difference. What was not seen is 0."""
    return np.asarray(np.nan_to_num(np.arcsinh(values / unit)))
