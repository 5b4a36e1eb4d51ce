"""Whether the models add to what the clinic knows, and to how the recordings were made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from dementia_lightning.evaluation.auroc import Floats, Scores
from dementia_lightning.evaluation.candidates import Candidate
from dementia_lightning.evaluation.chance import signal_p
from dementia_lightning.evaluation.confounds import as_columns
from dementia_lightning.evaluation.intervals import LEVEL

_NEARLY_DECIDES = 0.9
"""The AUROC from which a trait of the recordings leaves few people who could be of either class."""


@dataclass(frozen=True)
class Adjusted:
    """The test of a run's signal once some variables are allowed for.

    Attributes:
        variables: Their names.
        people: How many participants it used.
        p: Of the scores saying nothing more of the label. It is the largest of the run's own, its
            sweep's, and that against chance.
        instead: If the sweep passes and this run does not, the run that passes most clearly.
        decisive: A variable that tells the classes apart without error, so that nothing can add.
    """

    variables: list[str]
    people: int
    p: float
    instead: str | None = None
    decisive: str | None = None


@dataclass(frozen=True)
class Picked:
    """A run, and all the runs that it was picked from. A claim has to hold for both."""

    run: Candidate
    among: Sequence[Candidate]

    @property
    def labels(self) -> NDArray[np.bool_]:
        return self.run.seeds[0].labels

    @cached_property
    def p_chance(self) -> float:
        """Of the scores saying nothing of the label."""
        return max(signal_p(self.among), signal_p([self.run]))

    def beyond_known(self, known: pd.DataFrame) -> Adjusted | None:
        """Allow for age, sex and the covariates, among the people who have them all."""
        is_rare = [name in ("age", "sex") and known[name].isna().mean() > 0.5 for name in known]
        known = known.loc[:, ~np.array(is_rare, bool) & (known.nunique() > 1)]
        if known.empty:
            return None
        kept, columns = (
            known.notna().all(axis=1).to_numpy(),
            {n: as_columns(known[n]) for n in known},
        )
        found = self._adjusted(list(known), np.hstack(list(columns.values())), kept)
        decisive = (
            n for n, own in columns.items() if 1 in _separations(own[kept], self.labels[kept])
        )
        return replace(found, p=1.0, decisive=name) if (name := next(decisive, None)) else found

    def beyond_recording(self, suspects: Mapping[str, pd.Series]) -> Adjusted:
        """Allow for the recordings' traits that follow the label. Being unknown is one of them.

        These are only signs of a camera or a room, which a model may see more clearly. So those
        people are left out whose class one of them gives away.
        """
        labels, parts = self.labels, [np.empty((len(self.labels), 0))]
        for trait in suspects.values():
            parts += [np.nan_to_num(as_columns(trait)), trait.isna().to_numpy(float)[:, None]]
        columns, kept = np.hstack(parts), np.ones_like(labels)
        for column in columns.T[_separations(columns, labels) >= _NEARLY_DECIDES]:
            classes = column[labels], column[~labels]
            kept &= (column >= max(map(min, classes))) & (column <= min(map(max, classes)))
        return self._adjusted(list(suspects), columns, kept, as_they_are=True)

    def _adjusted(
        self, names: list[str], columns: Floats, kept: NDArray[np.bool_], as_they_are: bool = False
    ) -> Adjusted:
        labels, columns = self.labels[kept], columns[kept]
        if min(labels.sum(), (~labels).sum()) < 2:
            return Adjusted(names, len(labels), 1.0)
        runs = {run: run.among(kept) for run in (self.run, *self.among)}
        design = _design(runs[self.run].seeds[0], columns[:, np.ptp(columns, axis=0) > 0])
        # A rank would blur two cameras into a slope.
        design = np.hstack([design, columns]) if as_they_are else design
        together, own = (
            signal_p([runs[r] for r in self.among], design),
            signal_p([runs[self.run]], design),
        )
        instead = None
        if together <= LEVEL < own:
            instead = min(self.among, key=lambda run: signal_p([runs[run]], design)).name
        return Adjusted(names, len(labels), max(together, own, self.p_chance), instead)


def mean_scores(run: Candidate) -> pd.Series:
    """Each participant's score, over the repeats and seeds."""
    means = [pd.Series(seed.score).groupby(seed.person).mean() for seed in run.seeds]
    return pd.concat(means, axis=1).mean(axis=1).reindex(range(len(run.standing)))


def _design(folds: Scores, columns: Floats) -> Floats:
    """What a standing and a label follow, if the columns are all that there is to know.

    A model's standing follows the columns' own standings in the same folds, and the label follows
    their logistic risk.
    """
    if not columns.size:
        return columns
    standings = [replace(folds, score=column[folds.person]).standing for column in columns.T]
    return np.column_stack([*standings, _risk(columns, folds.labels)])


def _risk(columns: Floats, labels: NDArray[np.bool_]) -> Floats:
    """Logistic regression with a unit penalty on the standardised columns, by Newton's method."""
    x = np.column_stack([np.ones(len(labels)), (columns - columns.mean(0)) / columns.std(0)])
    weights, penalty = np.zeros(x.shape[1]), np.diag(np.arange(x.shape[1]).clip(max=1))
    for _ in range(8):
        risk = expit(x @ weights)
        curvature = x.T @ (x * (risk * (1 - risk))[:, None]) + penalty
        weights += np.linalg.solve(curvature, x.T @ (labels - risk) - penalty @ weights)
    return np.asarray(expit(x @ weights))


def _separations(columns: Floats, labels: NDArray[np.bool_]) -> Floats:
    """Each column's AUROC, in whichever direction is higher."""
    ranks = pd.DataFrame(columns).rank()
    gaps = (ranks[labels].mean() - ranks[~labels].mean()).abs() / len(labels)
    return np.asarray(0.5 + gaps, float).round(9)
