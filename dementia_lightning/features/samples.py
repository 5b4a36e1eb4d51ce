"""What every kind of recording becomes, and the base of what makes it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import pandas as pd
from numpy.typing import NDArray

from dementia_lightning.cache import Cache, EntryWriter
from dementia_lightning.cohort.records import Source


@dataclass(frozen=True)
class Footage:
    """The part of a recording that is used, as opposed to the person in it.

    Attributes:
        format: The container and codec, or the kind of keypoint file.
        seconds: Its length, between the manifest's `start` and `end`.
        width: Of the upright picture, in pixels.
        height: Likewise.
        fps: The measured frame rate.
    """

    format: str
    seconds: float | None = None
    width: int | None = None
    height: int | None = None
    fps: float | None = None


@dataclass(frozen=True)
class Summary:
    """What is known of a recording's samples besides their arrays.

    Attributes:
        footage: The recording's format.
        times: The second at which each sample starts, from the recording's first frame.
        usable: The share of the recording in which the participant could be measured.
        left_out: How many samples were wanted but could not be made.
        measures: The names of the columns of the `measures` view.
    """

    footage: Footage
    times: Sequence[float]
    usable: float = 1.0
    left_out: int = 0
    measures: Sequence[str] = ()


@dataclass(frozen=True)
class Samples:
    """A recording's samples. Each array has a row per sample.

    An image view is `(N, 3, H, W)` uint8 RGB, or `(N, C, H, W)` float16 flow in pixels. A vector
    view is `(N, F)` float32, with NaN for what was not seen. Any other array is not a view.
    """

    digest: str
    key: str
    arrays: Mapping[str, NDArray[Any]]
    summary: Summary

    def __len__(self) -> int:
        return len(self.summary.times)

    @property
    def views(self) -> list[str]:
        """The names of the arrays that are views."""
        return [name for name, array in self.arrays.items() if array.ndim in (2, 4)]


def reading(source: Source) -> dict[str, Any]:
    """The way a source is read, as part of a cache key. Its path is not."""
    return {name: value for name, value in asdict(source).items() if name != "path"}


@dataclass(frozen=True)
class Extractor(ABC):
    """Turns a recording into samples. Its fields are plain data: a cache key, kept with each run.

    Attributes:
        kind: A word for its cache entries.
        version: Raised whenever the same settings start to give other samples.
        min_usable: The share of a new recording that must be usable for it to get a score.
        ceilings: Values of some `checked_measures` that a moving person does not reach.
    """

    kind: ClassVar[str] = "samples"
    version: ClassVar[int] = 1
    min_usable: ClassVar[float] = 0.5
    ceilings: ClassVar[Mapping[str, float]] = {}

    @abstractmethod
    def extract(self, source: Source, writer: EntryWriter, cache: Cache, threads: int) -> Summary:
        """Append each view's rows to `writer`, default image view first.

        Raises:
            UserError: If there is no sample. The caller adds the row and the file's name.
        """

    def samples(self, source: Source, cache: Cache, threads: int = 1) -> Samples:
        """The recording's samples, from the cache if they are there."""
        digest = cache.digest(source.path)
        entry = cache.entry(
            digest,
            self.kind,
            [type(self).__qualname__, self.version, asdict(self), reading(source)],
            lambda writer: asdict(self.extract(source, writer, cache, threads)),
        )
        summary = Summary(**{**entry.facts, "footage": Footage(**entry.facts["footage"])})
        return Samples(digest, entry.key, entry.arrays, summary)

    def survey(self, source: Source, cache: Cache, threads: int = 1) -> Footage:
        """Do the slow work that does not depend on the rest of the cohort."""
        return self.samples(source, cache, threads).summary.footage

    def for_cohort(self, footage: Sequence[Footage]) -> Self:
        """This extractor with the settings that a cohort shares, such as plot axes, fixed."""
        return self

    def brief(self) -> Self:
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

    def landmark_models(self) -> tuple[str, ...]:
        """The names of the landmark model files that it may need."""
        return ()
