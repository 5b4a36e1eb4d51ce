"""Finding one person under two ids, who would be on both sides of a split."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from dementia_lightning.cache import Cache
from dementia_lightning.cohort.cells import id_key
from dementia_lightning.cohort.records import Recording, Source
from dementia_lightning.cohort.rows import briefly, grouped
from dementia_lightning.errors import refuse
from dementia_lightning.features.likeness import Likeness
from dementia_lightning.features.preparation import Prepared, for_each
from dementia_lightning.features.repeats.faces import same_faces
from dementia_lightning.features.repeats.movement import continuations, copies
from dementia_lightning.features.repeats.sounds import same_sounds
from dementia_lightning.features.samples import Samples

_REMEDY = (
    "One person under two ids would be both trained and tested on. Remove a copy, and give one "
    "person one id, in one of the cohorts if there is an external one. If you have checked that "
    "they are two people, add the column `differs_from` to the manifest, and put the other's id "
    "in it in one of their rows."
)


def find_repeats(
    recordings: Sequence[Recording], likenesses: Sequence[Likeness]
) -> list[tuple[Recording, Recording, str]]:
    """Two rows, and what they share, for each two ids that seem to be one person's."""
    ids = [id_key(recording.participant) for recording in recordings]
    people = np.unique(ids, return_inverse=True)[1]
    moving = {n: each.keypoints for n, each in enumerate(likenesses) if each.keypoints}
    looks = {n: each.looks for n, each in enumerate(likenesses) if len(each.looks)}
    sounds = {n: each.sound for n, each in enumerate(likenesses) if each.sound}
    cleared = {frozenset((id_key(r.participant), o)) for r in recordings for o in r.differs_from}
    found: dict[frozenset[str], tuple[int, int, str]] = {}
    for pairs, what in (
        (copies(moving, people), "hold the same movement, so one is a copy of the other"),
        (continuations(moving, people), "are two parts of one recording"),
        (_parts_of_a_file(recordings, moving.keys() - looks.keys()), "are parts of one file"),
        (same_sounds(sounds, people), "hold the same speech, so one is a copy of the other"),
        (same_faces(looks, people), "seem to show the same person"),
    ):
        for a, b in pairs:
            found.setdefault(frozenset((ids[a], ids[b])), (min(a, b), max(a, b), what))
    left = sorted(rows for pair, rows in found.items() if pair not in cleared)
    return [(recordings[a], recordings[b], what) for a, b, what in left]


def _parts_of_a_file(
    recordings: Sequence[Recording], among: Iterable[int]
) -> Iterator[tuple[int, int]]:
    """Neighbouring parts of one file under two ids, where no look could tell the people apart."""
    sources = {n: recordings[n].source for n in among}
    for parts in grouped(sources, lambda n: (sources[n].path, sources[n].subject)).values():
        for a, b in pairwise(sorted(parts, key=lambda n: sources[n].start or 0)):
            if recordings[a].participant != recordings[b].participant:
                yield a, b


def likenesses_of(prepared: Prepared, cache: Cache) -> list[Likeness]:
    """Each recording's."""

    def likeness(source: Source, cache: Cache, threads: int, samples: Samples) -> Likeness:
        return prepared.extractor.likeness(source, samples, cache, threads)

    return for_each(likeness, prepared.recordings, cache, "Comparing", prepared.samples)


def refuse_repeats(recordings: Sequence[Recording], likenesses: Sequence[Likeness]) -> None:
    """Refuse ids that seem to be one person's, with both rows."""
    problems = [
        f"{a.where} and {b.where}: the recordings of {a.participant} and {b.participant} "
        f"({a.name} and {b.name}) {what}."
        for a, b, what in find_repeats(recordings, likenesses)
    ]
    if problems:
        refuse([*briefly(problems), _REMEDY])
