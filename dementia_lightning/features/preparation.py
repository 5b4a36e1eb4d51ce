"""A whole cohort's recordings as samples, on all cores."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from dementia_lightning.cache import Cache, Entry, EntryWriter
from dementia_lightning.cohort.records import Recording, Source
from dementia_lightning.errors import UserError, refuse
from dementia_lightning.features.samples import Extractor, Samples
from dementia_lightning.parallel import cores, thread_map
from dementia_lightning.progress import progress
from dementia_lightning.views import View, ViewError

T = TypeVar("T")


@dataclass(frozen=True)
class Prepared:
    """Recordings, each with its samples, and the extractor as the cohort fixed it."""

    extractor: Extractor
    recordings: Sequence[Recording]
    samples: Sequence[Samples]

    @cached_property
    def views(self) -> dict[str, View]:
        """The views that every recording has, the default image first. `notes` names the rest."""
        first: dict[str, tuple[Recording, View]] = {}
        for recording, samples in self.pairs():
            for name, view in samples.views.items():
                other, expected = first.setdefault(name, (recording, view))
                if difference := view.difference(expected):
                    raise ViewError(
                        f'{recording.where} ({recording.name}): the view "{name}" {difference}, '
                        f"as it is at {other.where}. Make the extractor give every recording the "
                        "same shape and names, or declare an array that no model reads with "
                        f'Summary(..., not_views=["{name}"]).'
                    )
        return {
            name: view
            for name, (_, view) in first.items()
            if all(name in samples.views for samples in self.samples)
        }

    def notes(self) -> list[str]:
        """Sentences on what could not be used."""
        notes = []
        if left_out := sum(samples.summary.left_out for samples in self.samples):
            usable, where = min((s.summary.usable, r.where) for r, s in self.pairs())
            notes.append(
                f"{left_out:,} samples are left out because the participant was not seen in them. "
                f"The least usable recording is at {where} ({usable:.0%})."
            )
        some = {view for samples in self.samples for view in samples.views}
        for name in sorted(some - set(self.views)):
            lacking = [r.where for r, samples in self.pairs() if name not in samples.views]
            notes.append(
                f'The view "{name}" is left out, because {len(lacking)} of the recordings lack it '
                f"(the first is at {lacking[0]})."
            )
        return notes

    def pairs(self) -> list[tuple[Recording, Samples]]:
        return list(zip(self.recordings, self.samples, strict=True))


def attempt_each(
    work: Callable[[Source, Cache, int], T],
    recordings: Sequence[Recording],
    cache: Cache,
    what: str,
) -> list[T | UserError]:
    """Do `work(source, cache, threads)` for every recording. A bad one does not stop the rest.

    A `ViewError` does, as the extractor would make the same mistake for every recording.
    """
    workers = max(1, min(cores(), len(recordings)))
    # Spare threads let the last recordings use the cores that the others leave, if they are few.
    threads = min(cores(), math.ceil(2 * cores() / max(1, len(recordings))))

    def attempt(recording: Recording) -> T | UserError:
        try:
            return work(recording.source, cache, threads)
        except ViewError as error:
            raise ViewError(problem(recording, error)) from None
        except UserError as error:
            return UserError(str(error))  # Without its traceback, which holds on to frames.
        except OSError as error:
            failed = Path(str(error.filename)).absolute()
            if not failed.is_relative_to(recording.source.path.absolute()):
                raise
            return UserError(f"it cannot be read ({error.strerror}).")

    results = thread_map(attempt, recordings, workers, ahead=len(recordings))
    return list(progress(results, what, total=len(recordings), unit="recording"))


def problem(recording: Recording, error: UserError) -> str:
    """A recording's error, with its row and name."""
    return f"{recording.where} ({recording.name}): {error}"


def for_each(
    work: Callable[[Source, Cache, int], T],
    recordings: Sequence[Recording],
    cache: Cache,
    what: str,
) -> list[T]:
    """Like `attempt_each`, but it ends by raising every recording's problem at once."""
    results = attempt_each(work, recordings, cache, what)
    pairs = zip(recordings, results, strict=True)
    refuse([problem(r, result) for r, result in pairs if isinstance(result, UserError)])
    return [result for result in results if not isinstance(result, UserError)]


def prepare(
    recordings: Sequence[Recording],
    extractor: Extractor,
    cache: Cache,
    external: Sequence[Recording] = (),
) -> Prepared:
    """Make whatever the cache lacks. Shared settings come from `recordings`, not `external`."""
    everyone = [*recordings, *external]
    footage = for_each(extractor.survey, everyone, cache, "Preparing")
    extractor = extractor.for_cohort(footage[: len(recordings)])

    def checked(source: Source, cache: Cache, threads: int) -> Samples:
        samples = extractor.samples(source, cache, threads)
        _ = samples.views
        return samples

    prepared = Prepared(extractor, everyone, for_each(checked, everyone, cache, "Sampling"))
    _ = prepared.views
    return prepared


def digests(recordings: Sequence[Recording], cache: Cache) -> list[str]:
    """Each recording's content hash."""
    return for_each(
        lambda source, cache, _: cache.digest(source.path), recordings, cache, "Reading"
    )


def unprepared(
    recordings: Sequence[Recording], extractor: Extractor, cache: Cache
) -> list[Recording]:
    """The recordings whose slow work has yet to be done."""
    results = attempt_each(extractor.survey, recordings, _ReadOnly(cache.root), "Looking")
    pairs = zip(recordings, results, strict=True)
    return [recording for recording, result in pairs if isinstance(result, UserError)]


class _ReadOnly(Cache):
    def entry(
        self,
        digest: str,
        kind: str,
        settings: Any,
        fill: Callable[[EntryWriter], Mapping[str, Any]],
    ) -> Entry:
        def decline(_: EntryWriter) -> Mapping[str, Any]:
            raise UserError("it is not in the cache.")

        return super().entry(digest, kind, settings, decline)
