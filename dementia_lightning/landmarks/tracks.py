"""Telling people apart over time by where they are and how large they look.

Sightings are first chained into tracks wherever there is no doubt. Tracks are then joined into
people, likeliest first, under the one rule that always holds: nobody is in two places at once.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Candidates = NDArray[np.float64]
"""`(K, 3)`: the x, y and size of each head in one frame, in pixels."""

_JITTER = 0.6
_SPEED = 2.5
"""A head continues a track if within `_JITTER` sizes, and this many more for each second."""
_MAX_STEP = 0.35
"""Seconds between frames over which a track continues."""
_MAX_JUMP = 2.0
"""How many sizes from where they were last seen a person may come back."""
_CROSSING = 2.0
"""Seconds for which one head, where two have just met, is nobody's."""
_LOOK_BACK, _LINKS = 500, 8
"""A track is compared with so many earlier ones, and may be joined to so many of them."""


@dataclass
class _Track:
    """`choices` maps each frame to a candidate. A `contested` track began where two met."""

    contested: bool
    choices: dict[int, int] = field(default_factory=dict)

    @property
    def first(self) -> int:
        return next(iter(self.choices))

    @property
    def last(self) -> int:
        return next(reversed(self.choices))


def collected(frames: Iterable[Candidates]) -> list[Candidates]:
    """`list`, for frames that are still being decoded, which keeps no array until the last.

    glibc puts small arrays in the gaps beside FFmpeg's aligned pictures, whose memory it then
    never uses again: up to a picture's worth for each array.
    """
    plain = [heads.tolist() for heads in frames]
    return [np.reshape(heads, (-1, 3)) for heads in plain]


def people(times: NDArray[np.float64], frames: Sequence[Candidates]) -> list[dict[int, int]]:
    """For each person, the candidate that they are in each frame in which they are seen."""
    tracks = [
        track
        for track in _tracks(times, frames)
        if not track.contested or times[track.last] - times[track.first] > _CROSSING
    ]
    tracks.sort(key=lambda track: track.last)
    owners = list(range(len(tracks)))
    members = {number: [number] for number in owners}
    seen = {number: dict(track.choices) for number, track in enumerate(tracks)}
    for _, earlier, later in sorted(_links(times, frames, tracks)):
        small, large = sorted((owners[earlier], owners[later]), key=lambda n: len(seen[n]))
        if small != large and seen[large].keys().isdisjoint(seen[small].keys()):
            seen[large].update(seen.pop(small))
            for number in members.pop(small):
                owners[number] = large
                members[large].append(number)
    return list(seen.values())


def distances(these: Candidates, those: Candidates) -> NDArray[np.float64]:
    """How far each of these is from each of those, in sizes. Growing by 40% counts as one size."""
    a, b = these[:, None], those[None]
    moved = np.hypot(a[..., 0] - b[..., 0], a[..., 1] - b[..., 1]) * 2 / (a[..., 2] + b[..., 2])
    return np.asarray(np.hypot(moved, 3 * np.log(a[..., 2] / b[..., 2])))


def _tracks(times: NDArray[np.float64], frames: Sequence[Candidates]) -> list[_Track]:
    """Chains of sightings in which each has one successor within reach, and each one forerunner."""
    tracks: list[_Track] = []
    before: list[_Track] = []
    for frame, heads in enumerate(frames):
        step = times[frame] - times[frame - 1] if frame else math.inf
        near = np.zeros((len(heads), len(before)), bool)
        if near.size and step <= _MAX_STEP:
            near = distances(heads, frames[frame - 1]) < _JITTER + _SPEED * step
        successors, now = near.sum(axis=0), []
        for choice, row in enumerate(near):
            only_heir_of = [before[n] for n in np.flatnonzero(row & (successors == 1))]
            if len(only_heir_of) == row.sum() == 1:
                track = only_heir_of[0]
            else:
                # A head that was found twice in one frame is not two people meeting.
                track = _Track(contested=sum(len(t.choices) > 1 for t in only_heir_of) > 1)
                tracks.append(track)
            track.choices[frame] = choice
            now.append(track)
        before = now
    return tracks


def _links(
    times: NDArray[np.float64], frames: Sequence[Candidates], tracks: Sequence[_Track]
) -> list[tuple[float, int, int]]:
    """The cost of joining each track to earlier ones, given in the order in which they end."""
    ends = np.array([track.last for track in tracks], int)
    last_seen = np.reshape([frames[t.last][t.choices[t.last]] for t in tracks], (-1, 3))
    links = []
    for later, track in enumerate(tracks):
        ended = int(ends.searchsorted(track.first))
        earlier = np.arange(max(0, ended - _LOOK_BACK), ended)
        jumps = distances(frames[track.first][[track.choices[track.first]]], last_seen[earlier])[0]
        costs = jumps + 0.1 * np.log1p(times[track.first] - times[ends[earlier]])
        best = [n for n in np.argsort(costs, kind="stable")[:_LINKS] if jumps[n] < _MAX_JUMP]
        links += [(float(costs[n]), int(earlier[n]), later) for n in best]
    return links
