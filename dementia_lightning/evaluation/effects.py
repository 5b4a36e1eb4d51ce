"""Whether each swept key matters."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from dementia_lightning.evaluation.candidates import Candidate
from dementia_lightning.evaluation.differences import Paired
from dementia_lightning.evaluation.intervals import LEVEL, Estimate

Matches = dict[tuple[Any, Any], list[tuple[int, int]]]
"""For two values of a key, the places of the pairs of runs that differ in nothing else."""


@dataclass(frozen=True)
class Contrast:
    """Two values of a key, compared between configurations that are otherwise the same.

    Attributes:
        better: The value with the higher mean AUROC.
        worse: The other.
        difference: In AUROC.
        pairs: How many pairs of configurations it averages.
        real: Whether the key matters and this interval excludes 0. `None` if the protocol cannot
            show it.
    """

    better: Any
    worse: Any
    difference: Estimate
    pairs: int
    real: bool | None


@dataclass(frozen=True)
class Effect:
    """The verdict on one key.

    Attributes:
        contrasts: Largest first. There is none if the key changed only along with others.
        p: Of its values being equally good.
        p_adjusted: The same, allowing for the number of keys (Šidák).
        matters: `None` if these runs cannot show it.
    """

    contrasts: list[Contrast]
    p: float | None = None
    p_adjusted: float | None = None
    matters: bool | None = None


def effects(runs: Sequence[Candidate], *, optimistic: bool = False) -> dict[str, Effect]:
    """A verdict on every key of which the runs have several values."""
    paired, matched = Paired(runs), _matched(runs)
    keys = dict.fromkeys(key for run in runs for key in run.keys)
    return {
        key: _effect(paired, matched[key], len(matched), optimistic)
        if key in matched
        else Effect([])
        for key in keys
        if len({run.keys[key] for run in runs if key in run.keys}) > 1
    }


def _matched(runs: Sequence[Candidate]) -> dict[str, Matches]:
    """The pairs that differ in just one of the keys that both read, by that key."""
    found: dict[str, Matches] = defaultdict(lambda: defaultdict(list))
    for (i, a), (j, b) in combinations(enumerate(runs), 2):
        differing = [key for key in a.keys if a.keys[key] != b.keys.get(key, a.keys[key])]
        if len(differing) == 1:
            key = differing[0]
            first, second = (i, j) if str(a.keys[key]) < str(b.keys[key]) else (j, i)
            found[key][runs[first].keys[key], runs[second].keys[key]].append((first, second))
    return dict(found)


def _effect(paired: Paired, matches: Matches, keys: int, optimistic: bool) -> Effect:
    values = list(dict.fromkeys(value for both in matches for value in both))
    compared = np.array([[(v == a) - (v == b) for v in values] for a, b in matches], float)
    each = np.eye(len(paired.runs))
    weights = np.array([np.mean([each[i] - each[j] for i, j in m], 0) for m in matches.values()])
    # Least squares turns the differences into levels, also where a grid has holes.
    p = paired.p_value(np.linalg.pinv(compared, 1e-9) @ weights)

    contrasts = []
    for row, (both, pairs) in zip(weights, matches.items(), strict=True):
        way = 1 if row @ paired.values >= 0 else -1
        gap, (better, worse) = paired.interval(way * row), both[::way]
        real = None if optimistic else p <= LEVEL and gap.low > 0
        contrasts.append(Contrast(better, worse, gap, len(pairs), real))
    contrasts.sort(key=lambda contrast: -contrast.difference.value)
    matters = None if optimistic else any(contrast.real for contrast in contrasts)
    return Effect(contrasts, p, 1 - (1 - p) ** keys, matters)
