"""Telling people apart over time by where they are and how large they look.

Sightings are first chained into tracks wherever there is no doubt. Tracks are then joined into
people, likeliest first, under the one rule that always holds: nobody is in two places at once.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Candidates = NDArray[np.float64]
"""`(K, 3)`: the x, y and size of each head in one frame, in pixels."""
Sighting = tuple[int, int]
"""A frame, and one of its candidates."""

_JITTER = 0.6
_SPEED = 2.5
"""A head continues a track if within `_JITTER` sizes, and this many more for each second."""
MAX_STEP = 0.35
"""Seconds between frames over which a track continues."""
MAX_JUMP = 2.0
"""How many sizes from where they were last seen a person may come back."""
_CROSSING = 2.0
"""Seconds for which one head, where two have just met, is nobody's."""
_LOOK_BACK, _LINKS = 500, 8
"""A track is compared with so many earlier ones, and may be joined to so many of them."""


@dataclass
class Track:
    """`choices` maps each frame to a candidate. A `contested` track began where two met."""

    contested: bool
    choices: dict[int, int] = field(default_factory=dict)

    @property
    def first(self) -> int:
        return next(iter(self.choices))

    @property
    def last(self) -> int:
        return next(reversed(self.choices))


class People:
    """Tracks, in the order in which they end, being joined. `owners` has each one's person."""

    def __init__(self, times: NDArray[np.float64], tracks: Sequence[Track]) -> None:
        sure = (t for t in tracks if not t.contested or times[t.last] - times[t.first] > _CROSSING)
        self.tracks = sorted(sure, key=lambda track: track.last)
        self.owners = list(range(len(self.tracks)))
        self._members = {number: [number] for number in self.owners}
        self._seen = {number: dict(track.choices) for number, track in enumerate(self.tracks)}

    def tracks_of(self, track: int) -> list[int]:
        """All the tracks of this one's person."""
        return self._members[self.owners[track]]

    def may_join(self, a: int, b: int) -> bool:
        """Whether two tracks are of two people so far, who are never in view together."""
        these, those = self._seen[self.owners[a]], self._seen[self.owners[b]]
        return these is not those and these.keys().isdisjoint(those.keys())

    def join(self, a: int, b: int) -> None:
        """Make one person of two tracks' people, if they may be joined."""
        if self.may_join(a, b):
            small, large = sorted(
                (self.owners[a], self.owners[b]), key=lambda n: len(self._seen[n])
            )
            self._seen[large].update(self._seen.pop(small))
            for number in self._members.pop(small):
                self.owners[number] = large
                self._members[large].append(number)

    def everyone(self) -> list[dict[int, int]]:
        """For each person, the candidate that they are in each frame in which they are seen."""
        return list(self._seen.values())


def people(times: NDArray[np.float64], frames: Sequence[Candidates]) -> list[dict[int, int]]:
    """`People.everyone`, by place alone."""
    found = People(times, tracks_of(times, frames))
    for _, earlier, later in links_of(times, frames, found.tracks):
        found.join(earlier, later)
    return found.everyone()


def longest_stay(frames: Iterable[int]) -> NDArray[np.intp]:
    """The most of these frames that come in a row."""
    ordered = np.array(sorted(frames), np.intp)
    return max(np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1), key=len)


def distances(these: Candidates, those: Candidates) -> NDArray[np.float64]:
    """How far each of these is from each of those, in sizes. Growing by 40% counts as one size."""
    a, b = these[:, None], those[None]
    moved = np.hypot(a[..., 0] - b[..., 0], a[..., 1] - b[..., 1]) * 2 / (a[..., 2] + b[..., 2])
    return np.asarray(np.hypot(moved, 3 * np.log(a[..., 2] / b[..., 2])))


def tracks_of(
    times: NDArray[np.float64],
    frames: Sequence[Candidates],
    unbroken: Collection[Sighting] | None = None,
) -> list[Track]:
    """Chains of sightings in which each has one successor within reach, and each one forerunner.

    If `unbroken` is given, every other sighting begins a track.
    """
    tracks: list[Track] = []
    before: list[Track] = []
    for frame, heads in enumerate(frames):
        step = times[frame] - times[frame - 1] if frame else math.inf
        near = np.zeros((len(heads), len(before)), bool)
        if near.size and step <= MAX_STEP:
            near = distances(heads, frames[frame - 1]) < _JITTER + _SPEED * step
        successors, now = near.sum(axis=0), []
        for choice, row in enumerate(near):
            only_heir_of = [before[n] for n in np.flatnonzero(row & (successors == 1))]
            is_unbroken = unbroken is None or (frame, choice) in unbroken
            if len(only_heir_of) == row.sum() == 1 and is_unbroken:
                track = only_heir_of[0]
            else:
                # A head that was found twice in one frame is not two people meeting.
                track = Track(contested=sum(len(t.choices) > 1 for t in only_heir_of) > 1)
                tracks.append(track)
            track.choices[frame] = choice
            now.append(track)
        before = now
    return tracks


def links_of(
    times: NDArray[np.float64], frames: Sequence[Candidates], tracks: Sequence[Track]
) -> list[tuple[float, int, int]]:
    """The cost of joining each of `People.tracks` to earlier ones, lowest first."""
    ends = np.array([track.last for track in tracks], int)
    last_seen = np.reshape([frames[t.last][t.choices[t.last]] for t in tracks], (-1, 3))
    links = []
    for later, track in enumerate(tracks):
        ended = int(ends.searchsorted(track.first))
        earlier = np.arange(max(0, ended - _LOOK_BACK), ended)
        jumps = distances(frames[track.first][[track.choices[track.first]]], last_seen[earlier])[0]
        costs = jumps + 0.1 * np.log1p(times[track.first] - times[ends[earlier]])
        best = [n for n in np.argsort(costs, kind="stable")[:_LINKS] if jumps[n] < MAX_JUMP]
        links += [(float(costs[n]), int(earlier[n]), later) for n in best]
    return sorted(links)
