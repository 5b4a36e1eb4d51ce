"""Differences in AUROC between configurations, paired on participants."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import sqrt
from typing import Any

import numpy as np
from scipy.special import stdtrit

from dementia_lightning.evaluation.auroc import Auroc, Scores, auroc
from dementia_lightning.evaluation.intervals import Estimate, average


@dataclass(frozen=True)
class Candidate:
    """A configuration with a defined AUROC.

    Attributes:
        name: Its run's name.
        keys: Its values of the swept keys. One that it does not read is absent.
        seeds: Its participant scores under each seed.
    """

    name: str
    keys: Mapping[str, Any]
    seeds: Sequence[Scores]

    @cached_property
    def areas(self) -> list[Auroc]:
        return [area for area in map(auroc, self.seeds) if area]

    @cached_property
    def area(self) -> Auroc:
        """The mean over seeds: what a typical training scores, which an ensemble would beat."""
        return replace(
            self.areas[0],
            value=float(np.mean([area.value for area in self.areas])),
            influence=np.mean([area.influence for area in self.areas], axis=0),
        )

    def estimate(self, centre: float | None = None) -> Estimate:
        """Its AUROC's interval, or the same interval around another value."""
        found = average(area.estimate(centre) for area in self.areas)
        assert found
        return found


Pair = tuple[Candidate, Candidate]


@dataclass(frozen=True)
class Noise:
    """A variance and its degrees of freedom, which are 0 if it could not be estimated."""

    variance: float = 0
    freedom: float = 0


def seed_noise(candidates: Sequence[Candidate]) -> Noise:
    """The variance of AUROC between seeds of one configuration, pooled."""
    squares = sum((a.value - c.area.value) ** 2 for c in candidates for a in c.areas)
    freedom = sum(len(c.areas) - 1 for c in candidates)
    return Noise(squares / freedom, freedom) if freedom else Noise()


def training_noise(pairs: Sequence[Pair], seeds: Noise) -> Noise:
    """What training anew would add to a mean difference: from seeds, or else the pairs' spread."""
    if seeds.freedom:
        weights: dict[str, float] = defaultdict(float)
        for member in (member for pair in pairs for member in pair):
            weights[member.name] += 1 / len(pairs) / sqrt(len(member.areas))
        return Noise(seeds.variance * sum(w**2 for w in weights.values()), seeds.freedom)
    if len(pairs) == 1:
        return Noise()
    gaps = [a.area.value - b.area.value for a, b in pairs]
    return Noise(float(np.var(gaps, ddof=1)) / len(pairs), len(pairs) - 1)


def difference(pairs: Sequence[Pair], seeds: Noise, tail: float, shift: float = 0) -> Estimate:
    """The mean AUROC of the first of each pair less the second's, plus `shift`.

    `tail` is the chance of error that each end of the interval is allowed.
    """
    area = pairs[0][0].area
    value = float(np.mean([a.area.value - b.area.value for a, b in pairs])) + shift
    influence = np.mean([a.area.influence - b.area.influence for a, b in pairs], axis=0)
    dependence = np.mean([max(c.area.dependence(c.area.value) for c in pair) for pair in pairs])
    # The floor is one person per class on whom the two disagree: a handful can agree by luck.
    floor = (0.5 / area.cases) ** 2 + (0.5 / area.controls) ** 2
    people = Noise(
        max(float(dependence) * area.variance(influence), floor),
        max(area.cases + area.controls - 2, 1),
    )
    parts = [part for part in (people, training_noise(pairs, seeds)) if part.freedom]
    variance = sum(part.variance for part in parts)
    freedom = variance**2 / sum(part.variance**2 / part.freedom for part in parts)  # Satterthwaite
    half = float(stdtrit(freedom, 1 - tail)) * sqrt(variance)
    return Estimate(value, max(value - half, -1), min(value + half, 1))


@dataclass(frozen=True)
class Contrast:
    """Two values of a key, compared between configurations that are otherwise the same.

    Attributes:
        better: The value with the higher mean AUROC.
        worse: The other.
        difference: In AUROC. The intervals of all of a sweep's contrasts hold together at 95%.
        pairs: How many pairs of configurations it averages.
        real: Whether the interval excludes 0. `None` if it does, but cannot be trusted to: one
            pair under one seed says nothing of training noise.
    """

    better: Any
    worse: Any
    difference: Estimate
    pairs: int
    real: bool | None


def _matched(candidates: Sequence[Candidate]) -> dict[tuple[str, Any, Any], list[Pair]]:
    """The pairs that differ in just one of the keys that both read, by that key and its values."""
    found = defaultdict(list)
    for a, b in combinations(candidates, 2):
        differing = [key for key in a.keys if a.keys[key] != b.keys.get(key, a.keys[key])]
        if len(differing) == 1:
            key = differing[0]
            first, second = (a, b) if str(a.keys[key]) < str(b.keys[key]) else (b, a)
            found[key, first.keys[key], second.keys[key]].append((first, second))
    return found


def effects(candidates: Sequence[Candidate]) -> dict[str, list[Contrast]]:
    """Every contrast of each swept key, largest first, with Bonferroni's correction over all."""
    matched, seeds = _matched(candidates), seed_noise(candidates)
    found: dict[str, list[Contrast]] = defaultdict(list)
    for (key, better, worse), pairs in matched.items():
        if sum(a.area.value - b.area.value for a, b in pairs) < 0:
            better, worse, pairs = worse, better, [(b, a) for a, b in pairs]
        gap = difference(pairs, seeds, 0.025 / len(matched))
        untested = gap.low > 0 and not training_noise(pairs, seeds).freedom
        found[key].append(
            Contrast(better, worse, gap, len(pairs), None if untested else gap.low > 0)
        )
    return {key: sorted(found[key], key=lambda c: -c.difference.value) for key in sorted(found)}
