"""Recordings that show the same face."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import euclidean_distances

from dementia_lightning.landmarks.looks import EDGES, Looks, apart, mirrored

_SURE, _AT_MOST = 0.06, 0.19
"""Looks that are closer than the first are one person's, and those past the second are not."""
_STANDS_OUT = 0.45
"""Between those, a pair must be within this share of the distance to the crowd around it.

Chance brings two people closer in a larger cohort, and in one whose faces are much alike.
"""
_CROWD = 10
"""The crowd is so many people away, or half the cohort."""
_STRANGER = 0.33
"""The distance to the crowd when there are only two people."""
_ROWS = 256


def same_faces(looks: Mapping[int, Looks], people: NDArray[np.intp]) -> Iterator[tuple[int, int]]:
    """Pairs of recordings, by their places in `people`, that look alike under different ids."""
    if len(set(people[list(looks)])) < 2:
        return
    numbers = np.array(sorted(looks, key=lambda n: people[n]))
    # The mean is free of one picture's noise, and a single look of a hand that spoils the others.
    means = np.array([np.ma.masked_invalid(looks[n]).mean(0).filled(np.nan) for n in numbers], "f")
    each = [np.vstack([mean, looks[n]]) for mean, n in zip(means, numbers, strict=True)]
    limits, close = np.empty(len(numbers)), []
    for row, others in enumerate(_shortlists(means, people[numbers])):
        either_way = np.vstack([each[row], mirrored(each[row][:2])])
        theirs = [each[n] for n in others]
        to_looks = apart(either_way, np.vstack(theirs), one_sitting=False).min(axis=0)
        distances = np.minimum.reduceat(to_looks, np.cumsum([0, *map(len, theirs[:-1])]))
        rank = min(_CROWD - 1, len(others) // 2)
        crowd = np.sort(distances)[rank] if rank else _STRANGER
        limits[row] = np.clip(_STANDS_OUT * crowd, _SURE, _AT_MOST)
        close += [(row, n, d) for n, d in zip(others, distances, strict=True) if d < limits[row]]
    yield from ((numbers[row], numbers[n]) for row, n, d in close if d < limits[n])


def _shortlists(means: Looks, people: NDArray[np.intp]) -> Iterator[list[int]]:
    """For each recording, the nearest one of each of the nearest other people, roughly."""
    ways = [pd.DataFrame(way[:, EDGES]) for way in (means, mirrored(means))]
    usual = ways[0].mean().fillna(0)
    plain, flipped = ((way - usual).fillna(0).to_numpy(np.float32) for way in ways)
    bounds = np.append(np.flatnonzero(np.diff(people, prepend=-1)), len(people))
    for first in range(0, len(means), _ROWS):
        rows = slice(first, first + _ROWS)
        away = np.minimum(*(euclidean_distances(way[rows], plain) for way in (plain, flipped)))
        away[people[rows, None] == people] = np.inf
        by_person = np.minimum.reduceat(away, bounds[:-1], axis=1)
        for to_all, to_people in zip(away, by_person, strict=True):
            nearest = np.argsort(to_people)[: min(2 * _CROWD, len(to_people) - 1)]
            yield [bounds[p] + int(to_all[bounds[p] : bounds[p + 1]].argmin()) for p in nearest]
