"""AUROC over the pairs that share a test fold, and its interval over participants."""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dementia_lightning.evaluation.intervals import Estimate, Z

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

_TRUTHS = np.linspace(0, 1, 2001)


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

    def among(self, kept: NDArray[np.bool_]) -> Self:
        """The rows of some of the people, who are numbered anew."""
        rows = kept[self.person]
        person = (kept.cumsum() - 1)[self.person[rows]]
        return type(self)(
            self.labels[kept], person, self.repeat[rows], self.fold[rows], self.score[rows]
        )

    @cached_property
    def order(self) -> Integers:
        """The rows by repeat, fold and rising score."""
        return np.lexsort((self.score, self.fold, self.repeat))

    @cached_property
    def _spans(self) -> tuple[Integers, ...]:
        """Places in `order`: its fold's start, its ties' start and stop, its fold's stop."""
        repeat, fold, score = (key[self.order] for key in (self.repeat, self.fold, self.score))
        new_fold = np.append(True, (np.diff(repeat) != 0) | (np.diff(fold) != 0))
        start, stop = _runs(new_fold)
        spans = np.empty((4, len(score)), np.intp)
        spans[:, self.order] = start, *_runs(new_fold | np.append(True, np.diff(score) != 0)), stop
        return tuple(spans)

    def folds(self) -> list[Integers]:
        """The rows of each fold of each repeat, by rising score."""
        return np.split(self.order, np.unique(self._spans[0])[1:])

    def outscored(self, among: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """For each row, how many fold-mates `among` these it outscores, and how many there are.

        A tie counts half.
        """
        below = np.append(0.0, np.cumsum(among[self.order]))
        start, first, last, stop = (below[places] for places in self._spans)
        return (first + last) / 2 - start, stop - start

    @cached_property
    def standing(self) -> Floats:
        """`(people,)`: the fold-mates outscored less half of them all, summed over the repeats."""
        beaten, size = self.outscored(np.ones(len(self.score), bool))
        return np.bincount(self.person, beaten - size / 2, len(self.labels)).astype(float)


def _runs(is_first: NDArray[np.bool_]) -> tuple[Integers, Integers]:
    """For each place, where its run of places starts and stops."""
    edges, run = np.append(np.flatnonzero(is_first), len(is_first)), np.cumsum(is_first)
    return edges[run - 1], edges[run]


@dataclass(frozen=True)
class Auroc:
    """An AUROC and what its uncertainty follows from.

    Attributes:
        value: The share of pairs in which the case scores higher, a tie counting half.
        influence: `(people,)`, how far each person moves the value.
        cases: The number of positive participants tested.
        controls: Likewise, negative.
        pairs: How many different pairs of them met in a fold.
        repeats: How many splits it averages.
        crossed: Whether the people of one test fold trained the models of the others.
    """

    value: float
    influence: Floats
    cases: float
    controls: float
    pairs: float
    repeats: int
    crossed: bool

    def dependence(self, truth: float) -> float:
        """The factor by which cross-validation inflates the variance of a difference.

        A model that fits mostly noise scores two people well or badly together, as each trains
        the other's fold. That fades as the signal takes over. The size is from simulation.
        """
        if not self.crossed:
            return 1
        return (2.2 - 2.75 * min(abs(truth - 0.5), 0.4)) * (1.2 - 0.45 / sqrt(self.repeats))

    @property
    def small_sample(self) -> float:
        """The factor that makes a sum of squared influences DeLong's unbiased variance."""
        fewest = max(min(self.cases, self.controls), 2)
        return fewest / (fewest - 1)

    def estimate(self, corrected: float | None = None) -> Estimate:
        """A score interval, like Wilson's, on the mean of two variances.

        DeLong's follows the scores' real spread, but vanishes when they separate perfectly or are
        all equal. Hanley and McNeil's depends only on the number of people.

        Args:
            corrected: The value to expect of a run that was picked for this one. Being picked also
                flatters its spread, so the lower limit then leaves DeLong's variance out.
        """
        ratio = 1.0
        if 0 < self.value < 1:
            delong = float(self.influence @ self.influence) * self.small_sample
            ratio = delong / self.expected_variance(self.value)
        scale = (1 + ratio) / 2 if self.crossed else max(1, ratio)
        if corrected is None:
            return Estimate(self.value, *self._limits(self.value, scale))
        low, high = self._limits(corrected, 1), self._limits((corrected + self.value) / 2, scale)
        return Estimate(corrected, low[0], high[1])

    def _limits(self, centre: float, scale: float) -> tuple[float, float]:
        variance = scale * self.expected_variance(_TRUTHS)
        if self.crossed:
            variance *= 1.5 * np.where(centre > _TRUTHS, np.minimum(1.5 - _TRUTHS, 1), 1)
        plausible = np.append(_TRUTHS[(centre - _TRUTHS) ** 2 <= Z**2 * variance], centre)
        return float(plausible.min()), float(plausible.max())

    def expected_variance(self, truth: Any) -> Any:
        """Hanley and McNeil's variance, made symmetric, for the pairs that were counted."""
        shared = (1 - truth) / (2 - truth) + truth / (1 + truth)
        per_person = (1 / self.cases + 1 / self.controls) / 2 - 1 / self.pairs
        return truth * (1 - truth) * (1 / self.pairs + per_person * shared)


def auroc(scores: Scores) -> Auroc | None:
    """The mean AUROC of the repeats, or `None` if no fold holds both classes."""
    people, is_case = len(scores.labels), scores.labels[scores.person]
    (lower, controls), (lower_cases, cases) = map(scores.outscored, (~is_case, is_case))
    repeat = np.unique(scores.repeat, return_inverse=True)[1]
    repeats, cell = repeat.max(initial=0) + 1, repeat * people + scores.person

    def by_person(values: Floats | None) -> Floats:
        return np.bincount(cell, values, repeats * people).reshape(repeats, people).astype(float)

    wins = by_person(np.where(is_case, lower, cases - lower_cases))
    pairs = by_person(np.where(is_case, controls, cases))
    if not (defined := pairs.any(axis=1)).any():
        return None
    wins, pairs = wins[defined], pairs[defined]
    total = pairs.sum(axis=1, keepdims=True)
    values = wins.sum(axis=1, keepdims=True) / total

    # A person counts once in a fold, however many rows they have there.
    place = repeat * (scores.fold.max() + 1) + scores.fold
    place, person = np.divmod(np.unique(place * people + scores.person), people)
    met = np.bincount(place, scores.labels[person]) @ np.bincount(place, ~scores.labels[person])
    tested = (pairs > 0).mean(axis=0)
    positive, negative = float(tested @ scores.labels), float(tested @ ~scores.labels)
    never_met = (1 - met / len(values) / (positive * negative)) ** len(values)
    return Auroc(
        value=float(values.mean()),
        influence=((wins - values * pairs) / (total / 2)).mean(axis=0),
        cases=positive,
        controls=negative,
        pairs=float(positive * negative * (1 - never_met)),
        repeats=len(values),
        crossed=bool(len(np.unique(place)) > repeats),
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
