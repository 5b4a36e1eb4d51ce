"""A recording's samples, and `Extractor`, the base class that makes them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dementia_lightning.cache import Cache, EntryWriter
from dementia_lightning.code import PARSING, code_named_in, code_of
from dementia_lightning.cohort.records import Layout, Recording, Source
from dementia_lightning.features.declarations import checked_views
from dementia_lightning.features.likeness import Likeness
from dementia_lightning.features.pictures import as_rgb
from dementia_lightning.features.quality import picture_quality
from dementia_lightning.features.sources import reading
from dementia_lightning.naming import name_of
from dementia_lightning.views import View, ViewError


@dataclass(frozen=True)
class Footage:
    """The format and length of the part of a recording that is used.

    Attributes:
        format: The container and codec, or the kind of keypoint file.
        seconds: Its length, between the manifest's `start` and `end`.
        width: Of the upright picture, in pixels.
        height: Likewise.
        fps: The measured frame rate.
        bit_rate: Of a video, as in `Quality`. An extractor need not give this or the next two.
        sharpness: Likewise.
        brightness: Likewise.
        sample_rate: Of the sound in hertz, if the sound is what is used.
        loudness: Of the participant's speech, in decibels from full scale.
        noise_floor: Likewise, of the silences.
    """

    format: str
    seconds: float | None = None
    width: int | None = None
    height: int | None = None
    fps: float | None = None
    bit_rate: float | None = None
    sharpness: float | None = None
    brightness: float | None = None
    sample_rate: int | None = None
    loudness: float | None = None
    noise_floor: float | None = None


@dataclass(frozen=True)
class Summary:
    """What is known of a recording's samples besides their arrays.

    Attributes:
        footage: The recording's format.
        times: The second at which each sample starts, from the recording's first frame.
        usable: The share of the recording in which the participant could be measured.
        left_out: How many samples were wanted but could not be made.
        measures: The names of the columns of the `measures` view, if `views` does not give them.
        views: What each array is. `(N, 3, H, W)` uint8 RGB and `(N, F)` float32 vectors may be
            left out. Every recording that has a view must declare it in the same way.
        not_views: The arrays that no model reads, which may have any type and shape.
        on_demand: Those of the declared vector `views` that `Extractor.make` makes, if a model
            reads them.
    """

    footage: Footage
    times: Sequence[float]
    usable: float = 1.0
    left_out: int = 0
    measures: Sequence[str] = ()
    views: Mapping[str, View] = field(default_factory=dict)
    not_views: Sequence[str] = ()
    on_demand: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name, view in self.views.items():
            if not isinstance(view, View):
                raise ViewError(
                    f'Summary(views=...) needs a View for "{name}", such as View.rgb(height, '
                    "width) or View.vector(units_by_name), from dementia_lightning.views."
                )
        if "measures" in self.views:
            object.__setattr__(self, "measures", self.views["measures"].names)


@dataclass(frozen=True)
class Samples:
    """A recording's samples: its arrays, in which each view has a row per sample."""

    digest: str
    key: str
    arrays: Mapping[str, NDArray[Any]]
    summary: Summary

    def __len__(self) -> int:
        return len(self.summary.times)

    @property
    def declared(self) -> dict[str, View]:
        """The views that the extractor declared, not checked against the arrays."""
        is_named = (
            "measures" in {*self.arrays} - {*self.summary.not_views} and self.summary.measures
        )
        named = {"measures": View.vector(self.summary.measures)} if is_named else {}
        return named | dict(self.summary.views)

    @cached_property
    def views(self) -> dict[str, View]:
        """Every view. It raises `ViewError` if an array is not what it is declared to be."""
        written, later = self.declared, self.summary.on_demand
        later_views = {name: written.pop(name) for name in later}
        return checked_views(self.arrays, len(self), written, self.summary.not_views) | later_views


@dataclass(frozen=True)
class Preview:
    """What `check` shows of a recording.

    Attributes:
        footage: Of the whole recording.
        usable: The usable share of the part that was looked at.
        samples: About how many the whole recording gives.
        pictures: `(3, H, W)` uint8 RGB images, by caption.
        share: How much of the work of preparing the recording the preview did, from 0 to 1.
        note: A sentence on what was looked at, if that was not everything.
        core_seconds: About how long preparing it takes one core. `check` measures this.
        joints: The share of the frames in which each of a body's joints was seen.
        clip: Draws a short clip's evenly spaced frames, by their second, if the page shows it.
        likeness: Of the part that was looked at.
        shows: What its pictures show of a person, for a sentence.
    """

    footage: Footage
    usable: float
    samples: int
    pictures: dict[str, NDArray[np.uint8]]
    share: float = 1.0
    note: str = ""
    core_seconds: float = 0.0
    joints: Mapping[str, float] = field(default_factory=dict)
    clip: Callable[[], Mapping[float, NDArray[np.uint8]]] | None = None
    likeness: Likeness = field(default_factory=Likeness)
    shows: str = "pictures of people"

    @classmethod
    def of(cls, samples: Samples) -> Self:
        """The image views of the middle sample."""
        pictures = {
            name: as_rgb(view, samples.arrays[name][len(samples) // 2])
            for name, view in samples.views.items()
            if view.is_image
        }
        return cls(samples.summary.footage, samples.summary.usable, len(samples), pictures)


@dataclass(frozen=True)
class Extractor(ABC):
    """Turns a recording into samples. A modality is a subclass, which needs only `extract`.

    Its fields are its settings. Keep them plain data: they key the cache, and each run stores them.

    Attributes:
        kind: A word for its cache entries.
        version: Raise it when the same settings start to give other samples. `predict` then refuses
            the runs that were trained on the old ones.
        min_usable: The share of a new recording that must be usable for it to get a score.
        ceilings: Values of some `checked_measures` that a moving person does not reach.
    """

    kind: ClassVar[str] = "samples"
    version: ClassVar[int] = 1
    min_usable: ClassVar[float] = 0.5
    ceilings: ClassVar[Mapping[str, float]] = {}

    @property
    def layout(self) -> Layout:
        """Where a manifest keeps its input."""
        return Layout()

    @abstractmethod
    def extract(self, source: Source, writer: EntryWriter, cache: Cache, threads: int) -> Summary:
        """Append each view's rows to `writer`, default image view first, and describe them.

        Raises:
            UserError: If there is no sample. The caller adds the row and the file's name.
        """

    def samples(self, source: Source, cache: Cache, threads: int = 1) -> Samples:
        """The recording's samples, from the cache if they are there."""
        digest = cache.digest(source.path)

        def fill(writer: EntryWriter) -> dict[str, Any]:
            summary = self.extract(source, writer, cache, threads)
            quality = {} if summary.footage.sample_rate else picture_quality(source, cache, threads)
            return asdict(replace(summary, footage=replace(summary.footage, **quality)))

        settings = [self.code_key(), asdict(self), reading(source)]
        entry = cache.entry(digest, self.kind, settings, fill)
        footage = Footage(**entry.facts["footage"])
        views = {name: View(**view) for name, view in entry.facts["views"].items()}
        summary = Summary(**{**entry.facts, "footage": footage, "views": views})
        return Samples(digest, entry.key, entry.arrays, summary)

    def make(self, view: str, source: Source, samples: Samples, cache: Cache, threads: int) -> Any:
        """The rows of a view that the recording's `Summary` lists as `on_demand`."""
        raise NotImplementedError

    def on_demand(
        self, view: str, source: Source, cache: Cache, threads: int, samples: Samples
    ) -> NDArray[Any]:
        """What `make` returns, from the cache if it is there."""

        def fill(writer: EntryWriter) -> dict[str, Any]:
            rows = self.make(view, source, samples, cache, threads)
            checked_views({view: rows}, len(samples), {view: samples.views[view]}, ())
            writer.append("rows", rows)
            return {}

        settings = [samples.key, asdict(self), view]
        return cache.entry(samples.digest, "view", settings, fill).arrays["rows"]

    def code_key(self) -> list[Any]:
        """Its import path, version and source code, for the key of anything that it caches."""
        with PARSING:
            return [
                name_of(type(self)),
                self.version,
                code_of(type(self)) | code_named_in(vars(self)),
            ]

    def survey(self, source: Source, cache: Cache, threads: int = 1) -> Footage:
        """Do the slow work that does not depend on the rest of the cohort."""
        samples = self.samples(source, cache, threads)
        _ = samples.views  # A mistake in the extractor shows now, and not after hours.
        return samples.summary.footage

    def check_cohort(self, recordings: Sequence[Recording], cache: Cache) -> None:  # noqa: B027
        """Refuse recordings that do not go together."""

    def likeness(self, source: Source, samples: Samples, cache: Cache, threads: int) -> Likeness:
        """What the recording's person can be recognised by under another id."""
        return Likeness()

    def for_cohort(self, footage: Sequence[Footage]) -> Self:
        """This extractor with the settings that a cohort shares, such as plot axes, fixed."""
        return self

    def for_debug(self) -> Self:
        """This extractor set to make only a few samples, quickly, for `debug=true`."""
        return self

    def seconds_needed(self, shortest: float) -> float:
        """The length under which a new recording gets no score, given the cohort's shortest."""
        return 0.0

    def checked_measures(self, means: pd.DataFrame) -> pd.DataFrame:
        """From recordings' mean measures, what must be near the cohort's for a score."""
        return means

    def bytes_per_sample(self) -> int:
        """Roughly what a sample takes in the cache."""
        return 0

    def model_files(self) -> list[Path]:
        """The pretrained files that it needs, from `pretrained.model_folder()`, for a bundle."""
        return []

    def model_files_for(self, views: Collection[str]) -> list[Path]:
        """The files and folders for a model that reads only these views."""
        return self.model_files()

    def preview(self, source: Source, cache: Cache) -> Preview:
        """What `check` shows. Override it to look at only a part of a slow recording."""
        samples = self.for_cohort([self.survey(source, cache)]).samples(source, cache)
        return replace(Preview.of(samples), likeness=self.likeness(source, samples, cache, 1))

    def tables(self, cohort: Sequence[tuple[Recording, Samples]]) -> dict[str, pd.DataFrame]:
        """Its own tables, by name. Each becomes a CSV file in the run folder."""
        return {}

    def derived_measures(self, measures: pd.DataFrame, training: pd.DataFrame) -> pd.DataFrame:
        """More columns for the table `measures`, with any threshold taken from `training`'s rows.

        They are reported, and no model reads them.
        """
        return pd.DataFrame(index=measures.index)
