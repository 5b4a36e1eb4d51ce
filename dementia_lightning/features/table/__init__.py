"""Features that users already have: the manifest's own columns, or a file for each recording."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from dementia_lightning.cache import Cache, EntryWriter
from dementia_lightning.cohort.records import Layout, Recording, Source
from dementia_lightning.cohort.rows import quoted
from dementia_lightning.cohort.sheets import heading
from dementia_lightning.errors import UserError
from dementia_lightning.features.dynamics import RATE, dynamics, dynamics_units
from dementia_lightning.features.preparation import attempt_each
from dementia_lightning.features.resampling import resample
from dementia_lightning.features.samples import Extractor, Footage, Samples, Summary
from dementia_lightning.features.table.checks import refuse_copies_of_label, refuse_other_columns
from dementia_lightning.features.table.files import read_feature_file
from dementia_lightning.views import View


@dataclass(frozen=True)
class _Surveyed(Footage):
    """Footage, with its features' names and whether they came from the manifest."""

    names: Sequence[str] = ()
    in_manifest: bool = False


@dataclass(frozen=True)
class TableFeatures(Extractor):
    """Makes one sample of each recording: `measures`, and for rows over time also `dynamics`.

    Attributes:
        features: Names or globs of the columns. One that starts with `-` leaves columns out.
        names: The columns that the cohort has, in the order of the views.
        in_manifest: Whether those were the manifest's own.
    """

    kind: ClassVar[str] = "table"

    features: Sequence[str] | None = None
    names: Sequence[str] = ()
    in_manifest: bool = False

    def __post_init__(self) -> None:
        given = self.features if isinstance(self.features, list | tuple) else [self.features]
        object.__setattr__(self, "features", tuple(str(f) for f in given if f not in (None, "")))
        object.__setattr__(self, "names", tuple(self.names))

    @property
    def layout(self) -> Layout:
        if self.in_manifest:
            return Layout((), tuple(self.names))
        return Layout(("table", "recording"), None if self.names else tuple(self.features or ()))

    def survey(self, source: Source, cache: Cache, threads: int = 1) -> Footage:
        summary = self.samples(source, cache, threads).summary
        return _Surveyed(
            **asdict(summary.footage), names=summary.measures, in_manifest=bool(source.row)
        )

    def check_cohort(self, recordings: Sequence[Recording], cache: Cache) -> None:
        made = zip(
            recordings, attempt_each(self.samples, recordings, cache, "Reading"), strict=True
        )
        if cohort := [(recording, s) for recording, s in made if isinstance(s, Samples)]:
            refuse_other_columns(cohort)
            refuse_copies_of_label(cohort)

    def for_cohort(self, footage: Sequence[Footage]) -> Self:
        first = footage[0]
        assert isinstance(first, _Surveyed)
        return replace(self, names=self.names or first.names, in_manifest=first.in_manifest)

    def samples(self, source: Source, cache: Cache, threads: int = 1) -> Samples:
        if row := source.row:
            if all(value is None for value in row.values):
                raise UserError("it has no value under any feature.", cause="no values")
            usable = 1 - row.values.count(None) / len(row.values)
            summary = Summary(Footage("table"), [0.0], usable, measures=row.columns)
            arrays = {"measures": np.array([row.values], np.float32)}
            return self._in_order(Samples(row.digest, row.digest, arrays, summary))
        # One cache entry serves whatever the rest of the cohort turns out to have.
        return self._in_order(Extractor.samples(replace(self, names=()), source, cache, threads))

    def extract(self, source: Source, writer: EntryWriter, cache: Cache, threads: int) -> Summary:
        found = read_feature_file(source, self.features or ())
        means = pd.DataFrame(found.values).mean().to_numpy(np.float32)
        writer.append("measures", means[None])
        usable = float(np.isfinite(found.values).any(axis=1).mean())
        if found.times is None:
            return Summary(Footage(found.format), [0.0], usable, views=_views(found.names, False))
        times = found.times - found.times[0]
        writer.append("dynamics", dynamics(resample(times, found.values, times[-1], RATE))[None])
        step = float(np.median(np.diff(times))) if len(times) > 1 else 1
        footage = Footage(found.format, round(times[-1] + step, 3), fps=round(1 / step, 2))
        return Summary(footage, [float(found.times[0])], usable, views=_views(found.names, True))

    def _in_order(self, samples: Samples) -> Samples:
        """The samples with just the cohort's columns, in its order and spelling."""
        own = samples.summary.measures
        if not self.names or tuple(own) == self.names:
            return samples
        places = {heading(name): at for at, name in enumerate(own)}
        if lacking := [name for name in self.names if heading(name) not in places]:
            raise UserError(f"it lacks {quoted(lacking, 3)}, which the training cohort has.")
        order = [places[heading(name)] for name in self.names]
        arrays = {
            k: a.reshape(len(own), -1)[order].reshape(1, -1) for k, a in samples.arrays.items()
        }
        summary = replace(samples.summary, views=_views(self.names, "dynamics" in arrays))
        return replace(samples, arrays=arrays, summary=summary)


def _views(names: Sequence[str], over_time: bool) -> dict[str, View]:
    views = {"measures": View.vector(names)}
    if over_time:
        views["dynamics"] = View.vector(dynamics_units(dict.fromkeys(names, "")))
    return views
