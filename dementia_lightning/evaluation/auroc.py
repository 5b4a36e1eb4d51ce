"""AUROC over the pairs that share a test fold, and its interval over participants."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dementia_lightning.evaluation.intervals import Estimate, Z

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]


@dataclass(frozen=True)
class Scores:
    """Test scores, with a row per sample, recording or participant in each repeat.

    Attributes:
        labels: `(people,)`, true for a case.
        person: Each row's index into `labels`.
        repeat: Each row's repeat.
        fold: Each row's fold.
        score: Each row's score.
    """

    labels: NDArray[np.bool_]
    person: Integers
    repeat: Integers
    fold: Integers
    score: Floats

    @classmethod
    def of(cls, units: pd.DataFrame, labels: pd.Series | None = None) -> Self:
        """From a table of `levels`. `labels`, by participant, lines up several runs."""
        if labels is None:
            labels = units.groupby("participant")["label"].first()
        person = labels.index.get_indexer(units["participant"])
        columns = (units[name].to_numpy() for name in ("repeat", "fold", "score"))
        return cls(labels.to_numpy(bool), person, *columns)

    @cached_property
    def repeats(self) -> list[list[Integers]]:
        """The rows of each fold of each repeat, by rising score."""
        order = np.lexsort((self.score, self.fold, self.repeat))
        return [_split(rows, self.fold) for rows in _split(order, self.repeat)]

    def folds(self) -> Iterator[Integers]:
        for folds in self.repeats:
            yield from folds


def _split(rows: Integers, key: Integers) -> list[Integers]:
    return np.split(rows, np.flatnonzero(np.diff(key[rows])) + 1)


@dataclass(frozen=True)
class Auroc:
    """An AUROC and what its uncertainty follows from.

    Attributes:
        value: The share of pairs in which the case scores higher, a tie counting half.
        influence: `(people,)`, how far each person moves the value.
        cases: The number of positive participants tested.
        controls: Likewise, negative.
        pairs: How many different pairs of them met in a fold.
        crossed: Whether the people of one test fold trained the models of the others.
    """

    value: float
    influence: Floats
    cases: float
    controls: float
    pairs: float
    crossed: bool

    def dependence(self, truth: float | Floats) -> Floats:
        """The factor by which cross-validation inflates a variance, at a true AUROC.

        A model that fits mostly noise scores two people well or badly together, as each trains
        the other's fold. That fades as the signal takes over. The size is from simulation.
        """
        return np.asarray(1 + self.crossed * (0.5 - np.abs(truth - 0.5)))

    def variance(self, influence: Floats) -> float:
        """DeLong's variance of any statistic of these people, from its influences."""
        fewest = max(min(self.cases, self.controls), 2)
        return float(influence @ influence) * fewest / (fewest - 1)

    def estimate(self, centre: float | None = None) -> Estimate:
        """A score interval, like Wilson's, on the larger of two variances.

        DeLong's follows the scores' real spread, but vanishes when they separate perfectly or are
        all equal. Hanley and McNeil's depends only on the number of people.

        Args:
            centre: Another value to put the interval around, such as a corrected one.
        """
        value = self.value if centre is None else centre
        truth = np.linspace(0, 1, 2001)
        variance = self._expected_variance(truth)
        if 0 < self.value < 1:
            scale = truth * (1 - truth) / (self.value * (1 - self.value))
            variance = np.maximum(variance, scale * self.variance(self.influence))
        variance *= self.dependence(truth)
        plausible = np.append(truth[(value - truth) ** 2 <= Z**2 * variance], value)
        return Estimate(value, float(plausible.min()), float(plausible.max()))

    def _expected_variance(self, truth: Floats) -> Floats:
        """Hanley and McNeil's variance, made symmetric, for the pairs that were counted."""
        shared = (1 - truth) / (2 - truth) + truth / (1 + truth)
        per_person = (1 / self.cases + 1 / self.controls) / 2 - 1 / self.pairs
        return truth * (1 - truth) * (1 / self.pairs + per_person * shared)


def _beaten(ordered: Floats, scores: Floats) -> Floats:
    """How many of `ordered` lie below each score, a tie counting half."""
    return (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / 2


def auroc(scores: Scores) -> Auroc | None:
    """The mean AUROC of the repeats, or `None` if no fold holds both classes."""
    people, is_case = len(scores.labels), scores.labels[scores.person]
    values, influences, counts = [], [], []
    for folds in scores.repeats:
        wins, pairs, met = np.zeros(people), np.zeros(people), 0
        for rows in folds:
            cases, controls = rows[is_case[rows]], rows[~is_case[rows]]
            high, low = scores.score[cases], scores.score[controls]
            np.add.at(wins, scores.person[cases], _beaten(low, high))
            np.add.at(wins, scores.person[controls], len(cases) - _beaten(high, low))
            np.add.at(pairs, scores.person[rows], np.where(is_case[rows], len(low), len(high)))
            met += len(set(scores.person[cases])) * len(set(scores.person[controls]))
        if met:
            values.append(wins.sum() / pairs.sum())
            influences.append((wins - values[-1] * pairs) / (pairs.sum() / 2))
            tested = scores.labels[pairs > 0]
            counts.append((tested.sum(), (~tested).sum(), met))
    if not values:
        return None
    positive, negative, per_repeat = map(float, np.mean(counts, axis=0))
    never_met = (1 - per_repeat / (positive * negative)) ** len(values)
    return Auroc(
        value=float(np.mean(values)),
        influence=np.mean(influences, axis=0),
        cases=positive,
        controls=negative,
        pairs=positive * negative * (1 - never_met),
        crossed=len(scores.repeats[0]) > 1,
    )


def weighted_pairs(
    scores: Scores, as_case: NDArray[np.float32], as_control: NDArray[np.float32]
) -> tuple[Floats, Floats]:
    """The pairs won and the pairs met, under many resamplings or relabellings at once.

    Args:
        scores: A run's scores.
        as_case: `(people, draws)`, how many times each person counts as a case.
        as_control: Likewise, as a control.
    """
    wins, pairs = np.zeros((2, as_case.shape[1]))
    for rows in scores.folds():
        ordered = scores.score[rows]
        cases, controls = as_case[scores.person[rows]], as_control[scores.person[rows]]
        below = np.zeros((len(rows) + 1, cases.shape[1]), np.float32)
        for row, weights in enumerate(controls):  # Several times as fast as cumsum down columns.
            np.add(below[row], weights, out=below[row + 1])
        beaten = (
            below[ordered.searchsorted(ordered)] + below[ordered.searchsorted(ordered, "right")]
        )
        wins += np.einsum("pd,pd->d", cases, beaten) / 2
        pairs += cases.sum(axis=0) * below[-1]
    return wins, pairs


def roc_curve(scores: Scores) -> tuple[Floats, Floats]:
    """The folds' mean sensitivity at each false positive rate. Its area is the AUROC."""
    is_case = scores.labels[scores.person]
    curves, weights = [], []
    for rows in scores.folds():
        cuts = np.append(np.unique(scores.score[rows]), np.inf)[::-1]
        low, high = (scores.score[rows[is_case[rows] == side]] for side in (False, True))
        if len(low) and len(high):
            curves.append([1 - side.searchsorted(cuts) / len(side) for side in (low, high)])
            weights.append(len(low) * len(high))
    if not curves:
        return np.empty(0), np.empty(0)
    steps = np.unique(np.concatenate([false for false, _ in curves]))
    # A curve has two heights where it rises straight up, so it is read on both sides.
    rates = np.stack([steps - 1e-9, steps + 1e-9], axis=1).ravel()
    found = np.average([np.interp(rates, *curve) for curve in curves], axis=0, weights=weights)
    return rates.clip(0, 1), found
