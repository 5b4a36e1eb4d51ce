"""Joining tracks into people by what they look like, as well as by where they are.

An unbroken track is one person, however the head turns and whatever covers it. Looks decide only
between tracks, and the closest of all that two have is the one that counts.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.landmarks.looks import ALIKE, SIZE, Looks, apart, may_be_one
from dementia_lightning.landmarks.tracks import (
    Candidates,
    People,
    Sighting,
    links_of,
    longest_stay,
    tracks_of,
)

_COMPARED = 128
"""The most looks of a person, or of the rest of a recording, that another is compared with."""
_LINKS = 8
_BRIEF, _HAND = 0.7, 0.06
"""A look that never lasts so many seconds may be so much further off: a hand passed over it."""


@dataclass(frozen=True)
class Appearance:
    """What the pictures add to the heads' places.

    Attributes:
        looks: Of some sightings.
        unbroken: The sightings whose head was seen to be that of the frame before.
        replaced: Those whose head was seen to take another's place, with that other.
        named: The look of the person whom `subject` names by a time.
    """

    looks: Mapping[Sighting, Looks]
    unbroken: Collection[Sighting]
    replaced: Mapping[Sighting, Sighting]
    named: Looks | None = None

    def from_named(self, person: Mapping[int, int]) -> float:
        """How far a person's closest look is from the `named` one. Infinite for someone else."""
        looks = np.array([self.looks[at] for at in sorted(person.items()) if at in self.looks])
        if self.named is None or not len(looks) or not may_be_one(looks, self.named[None]):
            return np.inf
        return float(apart(looks, self.named[None]).min())


def people_by_look(
    times: NDArray[np.float64], frames: Sequence[Candidates], appearance: Appearance
) -> list[dict[int, int]]:
    """For each person, the candidate that they are in each frame in which they are seen."""
    people = People(times, tracks_of(times, frames, appearance.unbroken))
    track_of = {at: n for n, track in enumerate(people.tracks) for at in track.choices.items()}
    looked_at = sorted(appearance.looks.keys() & track_of.keys())
    looks = np.reshape([appearance.looks[at] for at in looked_at], (-1, SIZE)).astype(np.float32)
    owners = np.array([track_of[at] for at in looked_at], int)
    own = [list[int]() for _ in people.tracks]
    for number, owner in enumerate(owners):
        own[owner].append(number)

    def looks_of(tracks: Sequence[int]) -> Looks:
        return looks[thinned([number for track in tracks for number in own[track]])]

    # Place goes first among those who look alike, or twins side by side would be mixed up.
    by_place = links_of(times, frames, people.tracks)
    for _, a, b in by_place:
        is_open = own[a] and own[b] and people.may_join(a, b)
        if is_open and apart(looks_of([a]), looks_of([b])).min() < ALIKE:
            people.join(a, b)
    for _, a, b in sorted(_alike(looks, owners)):
        people.join(a, b)

    # What is left may be a turned or covered head, or one that no mesh fits. Someone who was
    # seen to take another's place, and stayed, gets no such benefit of the doubt.
    swaps = [[track_of.get(at) for at in pair] for pair in appearance.replaced.items()]
    rivals = [(a, b) for a, b in swaps if a is not None and b is not None]
    judged = set[frozenset[tuple[int, int]]]()
    for _, a, b in by_place:
        pair = frozenset((people.owners[n], len(people.tracks_of(n))) for n in (a, b))
        if pair in judged or not people.may_join(a, b):
            continue
        judged.add(pair)
        these, those = (looks_of(people.tracks_of(n)) for n in (a, b))
        both = {people.owners[a], people.owners[b]}
        is_brief = min(_longest_stay(times, people, n) for n in (a, b)) < _BRIEF
        if not is_brief and any({people.owners[c], people.owners[d]} == both for c, d in rivals):
            continue
        if not (len(these) and len(those)) or may_be_one(these, those, _HAND * is_brief):
            people.join(a, b)
    return people.everyone()


def _longest_stay(times: NDArray[np.float64], people: People, track: int) -> float:
    frames = (frame for n in people.tracks_of(track) for frame in people.tracks[n].choices)
    return float(np.ptp(times[longest_stay(frames)]))


def _alike(looks: Looks, owners: NDArray[np.intp]) -> Iterator[tuple[float, int, int]]:
    """The distance and tracks of each look's closest matches, among those near it and far."""
    everywhere = thinned(range(len(looks)))
    for first in range(0, len(looks), _COMPARED):
        near = np.arange(max(0, first - _COMPARED), min(first + _COMPARED, len(looks)))
        rows, columns = near[near >= first], np.union1d(near, everywhere)
        for row, distances in zip(rows, apart(looks[rows], looks[columns]), strict=True):
            others = np.flatnonzero((owners[columns] != owners[row]) & (distances < ALIKE))
            ranked = others[np.argsort(distances[others], kind="stable")]
            # The furthest matches too, or each of a person's poses would stay a group of its own.
            for n in ranked[thinned(range(len(ranked)), _LINKS)]:
                yield float(distances[n]), int(owners[row]), int(owners[columns[n]])


def thinned(numbers: Sequence[int], most: int = _COMPARED) -> NDArray[np.intp]:
    """At most so many of the numbers, evenly spread from the first to the last."""
    places = np.linspace(0, len(numbers) - 1, min(most, len(numbers))).round().astype(int)
    return np.take(np.array(numbers, np.intp), places)
