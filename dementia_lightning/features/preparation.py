"""A whole cohort's recordings as samples, on all cores."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from operator import itemgetter
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from dementia_lightning.cache import Cache, Entry, EntryWriter
from dementia_lightning.cohort.records import Recording, Source
from dementia_lightning.cohort.rows import alike, briefly, listed
from dementia_lightning.errors import SetupError, UserError, refuse
from dementia_lightning.features.samples import Extractor, Samples
from dementia_lightning.features.sources import digest_of
from dementia_lightning.parallel import cores, thread_map
from dementia_lightning.progress import progress
from dementia_lightning.views import View, ViewError

OR_EXCLUDE = "Mend the above, or set data.unusable=exclude to leave such recordings out."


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
                f"{left_out:,} samples are left out because the participant was not seen in them, "
                "or the picture froze or cut. "
                f"The least usable recording is at {where} ({usable:.0%})."
            )
        some = {view for samples in self.samples for view in samples.views}
        for name in sorted(some - set(self.views)):
            lacking = [r.where for r, samples in self.pairs() if name not in samples.views]
            notes.append(
                f'The view "{name}" is left out, because {len(lacking)} of the recordings lack it '
                f"(the first is at {lacking[0]})."
            )
        if telling := [name for name, view in self.views.items() if view.shows_length]:
            notes.append(
                f"The samples differ in length, which shows in {listed(telling)}. model=linear "
                "leaves those out unless model.views names them."
            )
        return notes

    def arrays(self, view: str, cache: Cache) -> list[NDArray[Any]]:
        """Each recording's rows of a view. One that is made on demand is made now."""
        if all(view in samples.arrays for samples in self.samples):
            return [samples.arrays[view] for samples in self.samples]
        make = partial(self.extractor.on_demand, view)
        return for_each(make, self.recordings, cache, view.capitalize(), self.samples)

    def pairs(self) -> list[tuple[Recording, Samples]]:
        return list(zip(self.recordings, self.samples, strict=True))


def attempt_each[T](
    work: Callable[..., T],
    recordings: Sequence[Recording],
    cache: Cache,
    what: str,
    *more: Sequence[Any],
) -> list[T | UserError]:
    """Do `work(source, cache, threads)` for every recording. A bad one does not stop the rest.

    A `SetupError` does, as it would befall any recording. Each of `more` has a further argument for
    each recording.
    """
    workers = max(1, min(cores(), len(recordings)))
    # Spare threads let the last recordings use the cores that the others leave, if they are few.
    threads = min(cores(), math.ceil(2 * cores() / max(1, len(recordings))))

    def attempt(arguments: tuple[Any, ...]) -> T | UserError:
        recording, *rest = arguments
        try:
            return work(recording.source, cache, threads, *rest)
        except SetupError as error:
            raise type(error)(problem(recording, error)) from None
        except UserError as error:
            return copy(error)  # Its traceback would hold on to frames.
        except OSError as error:
            failed = Path(str(error.filename)).absolute()
            if not failed.is_relative_to(recording.source.path.absolute()):
                raise
            return UserError(f"it cannot be read ({error.strerror}).")

    results = thread_map(
        attempt, zip(recordings, *more, strict=True), workers, ahead=len(recordings)
    )
    return list(progress(results, what, total=len(recordings), unit="recording"))


def problem(recording: Recording, error: UserError) -> str:
    """A recording's error, with its row and name."""
    return f"{recording.where} ({recording.name}): {error}"


def said_once(failures: Iterable[tuple[Recording, object]]) -> list[str]:
    """A line for each cause among these recordings' errors, with the rows that have it."""
    lines = []
    for group in alike(((r, str(error)) for r, error in failures), itemgetter(1)):
        (first, message), *others = group
        lines.append(f"{first.where} ({first.name}): {message}")
        if others:
            file = f"{first.where.rpartition(', ')[0]}, "
            rows = listed([recording.where.removeprefix(file) for recording, _ in others])
            lines[-1] += f" The same goes for {rows}."
    return lines


def for_each[T](
    work: Callable[..., T],
    recordings: Sequence[Recording],
    cache: Cache,
    what: str,
    *more: Sequence[Any],
) -> list[T]:
    """Like `attempt_each`, but it ends by raising every recording's problem at once."""
    results = attempt_each(work, recordings, cache, what, *more)
    pairs = zip(recordings, results, strict=True)
    if problems := said_once(pair for pair in pairs if isinstance(pair[1], UserError)):
        refuse([*briefly(problems), OR_EXCLUDE])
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
    extractor.check_cohort(everyone, cache)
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
    return for_each(lambda source, cache, _: digest_of(source, cache), recordings, cache, "Reading")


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
