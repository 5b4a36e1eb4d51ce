"""Features that users already have: the manifest's own columns, or a file for each recording."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from dementia_lightning.cache import Cache, EntryWriter
from dementia_lightning.cohort.records import Layout, Recording, Source
from dementia_lightning.cohort.rows import quoted
from dementia_lightning.cohort.sheets import heading
from dementia_lightning.errors import UserError
from dementia_lightning.features.dynamics import RATE, WINDOW, dynamics, dynamics_units, window_for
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
        window: The seconds over which `dynamics` is measured, which the cohort's files can fill.
    """

    kind: ClassVar[str] = "table"

    features: Sequence[str] | None = None
    names: Sequence[str] = ()
    in_manifest: bool = False
    window: float = WINDOW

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
        window = window_for([each.seconds or WINDOW for each in footage])
        return replace(self, names=first.names, in_manifest=first.in_manifest, window=window)

    def samples(self, source: Source, cache: Cache, threads: int = 1) -> Samples:
        if row := source.row:
            if all(value is None for value in row.values):
                raise UserError("it has no value under any feature.", cause="no values")
            usable = 1 - row.values.count(None) / len(row.values)
            summary = Summary(Footage("table"), [0.0], usable, measures=row.columns)
            arrays = {"measures": np.array([row.values], np.float32)}
            return self._in_order(Samples(row.digest, row.digest, arrays, summary))
        return self._in_order(self._of_file(source, cache))

    def extract(self, source: Source, writer: EntryWriter, cache: Cache, threads: int) -> Summary:
        found = read_feature_file(source, self.features or ())
        writer.append("measures", pd.DataFrame(found.values).mean().to_numpy(np.float32)[None])
        usable = float(np.isfinite(found.values).any(axis=1).mean())
        if found.times is None:
            return Summary(Footage(found.format), [0.0], usable, measures=found.names)
        times = found.times - found.times[0]
        writer.append("steps", resample(times, found.values, times[-1], RATE).astype(np.float32))
        step = float(np.median(np.diff(times))) if len(times) > 1 else 1
        footage = Footage(found.format, round(times[-1] + step, 3), fps=round(1 / step, 2))
        return Summary(footage, [float(found.times[0])], usable, 0, found.names, {}, ["steps"])

    def make(self, view: str, source: Source, samples: Samples, cache: Cache, threads: int) -> Any:
        order = _places(samples.summary.measures, self._of_file(source, cache).summary.measures)
        return dynamics(samples.arrays["steps"][:, order], self.window)[None]

    def _of_file(self, source: Source, cache: Cache) -> Samples:
        """With all the file's features, so that one cache entry serves any cohort."""
        return Extractor.samples(replace(self, names=(), window=WINDOW), source, cache)

    def _in_order(self, samples: Samples) -> Samples:
        """The samples with just the cohort's columns, in its order and spelling."""
        names, arrays = self.names or samples.summary.measures, dict(samples.arrays)
        arrays["measures"] = arrays["measures"][:, _places(names, samples.summary.measures)]
        over_time = {}
        if "steps" in arrays:
            over_time["dynamics"] = View.vector(dynamics_units(dict.fromkeys(names, "")))
        summary = replace(samples.summary, measures=names, views=over_time, on_demand=[*over_time])
        return replace(samples, arrays=arrays, summary=summary)


def _places(wanted: Sequence[str], own: Sequence[str]) -> slice | list[int]:
    if tuple(wanted) == tuple(own):
        return slice(None)
    places = {heading(name): at for at, name in enumerate(own)}
    if lacking := [name for name in wanted if heading(name) not in places]:
        raise UserError(
            f"it lacks {quoted(lacking, 3)}, which the training cohort has.", cause="columns differ"
        )
    return [places[heading(name)] for name in wanted]
