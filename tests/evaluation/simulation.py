"""Sweeps of 27 cheap learners, really cross-validated on cohorts whose truth is known.

A person has 6 latent traits, and cases are shifted along them. Each of 3 views sees the traits
through noise of its own. A learner is a shrunken linear discriminant on some features of one view,
with noise added to its weights as training would add. The data are Gaussian, so every fitted
model's AUROC on the whole population is known exactly. The views are alike unless one is weakened.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr
from sklearn.model_selection import RepeatedStratifiedKFold

from dementia_lightning.evaluation.auroc import Scores
from dementia_lightning.evaluation.comparison import Comparison, compare
from dementia_lightning.evaluation.differences import Candidate

LABELS = np.repeat([True, False], [13, 32])
TRAITS, FOLDS, VIEW_NOISE, TRAINING_NOISE = 6, 5, 0.5, 0.2
KEYS = {"view": [0, 1, 2], "features": [2, 4, 6], "shrinkage": [0.1, 1.0, 10.0]}
LEARNERS = [dict(zip(KEYS, values, strict=True)) for values in product(*KEYS.values())]
VIEW, FEATURES, SHRINKAGE = np.array([list(learner.values()) for learner in LEARNERS]).T
USED = np.arange(TRAITS) < FEATURES[:, None]


def cross_validate(seed, separation, repeats=1, weakened=1.0, seeds=1):
    """The 27 candidates on one cohort, and the true AUROC of each one's fold models."""
    rng = np.random.default_rng(seed)
    shift = np.outer([weakened, 1, 1], separation / np.arange(1, TRAITS + 1))[:, None]
    views = rng.normal(size=(len(LABELS), TRAITS)) + LABELS[:, None] * shift
    views += VIEW_NOISE * rng.normal(size=views.shape)
    x, shift = (array[VIEW.astype(int)] * USED[:, None] for array in (views, shift))
    splitter = RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=repeats, random_state=seed)
    rows, scores, truths = [], [], []
    for number, (train, test) in enumerate(splitter.split(LABELS, LABELS)):
        cases, controls = x[:, train[LABELS[train]]], x[:, train[~LABELS[train]]]
        centred = np.hstack([c - c.mean(axis=1, keepdims=True) for c in (cases, controls)])
        spread = centred.mT @ centred / len(train) + SHRINKAGE[:, None, None] * np.eye(TRAITS)
        gap = cases.mean(axis=1) - controls.mean(axis=1)
        gap = gap[..., None] + TRAINING_NOISE * rng.normal(size=(*gap.shape, seeds))
        weights = np.linalg.solve(spread, gap * USED[..., None])
        deviation = np.sqrt(2 * (1 + VIEW_NOISE**2)) * np.linalg.norm(weights, axis=1)
        truths.append(ndtr((shift @ weights)[:, 0] / deviation))
        scores.append(x[:, test] @ weights)
        rows.extend((person, *divmod(number, FOLDS)) for person in test)
    columns = np.array(rows).T
    candidates = [
        Candidate(str(n), keys, [Scores(LABELS, *columns, score) for score in by_seed.T])
        for n, (keys, by_seed) in enumerate(zip(LEARNERS, np.hstack(scores), strict=True))
    ]
    return candidates, np.mean(truths, axis=(0, 2))


@cache
def separation_for(auroc):
    """The shift at which the learners' mean true AUROC is `auroc`."""

    def miss(separation):
        return np.mean([cross_validate(10_000 + n, separation)[1] for n in range(20)]) - auroc

    return 0.0 if auroc == 0.5 else brentq(miss, 0, 6, xtol=0.01)


@dataclass(frozen=True)
class Trial:
    candidates: list[Candidate]
    truths: np.ndarray
    comparison: Comparison


def trials(count, auroc, **design):
    """`count` cohorts, each swept and compared."""
    cohorts = range(1000, 1000 + count)  # The dependence factor was chosen on lower seeds.
    swept = (cross_validate(seed, separation_for(auroc), **design) for seed in cohorts)
    return [Trial(candidates, truths, compare(candidates)) for candidates, truths in swept]


def figures(trials):
    """What the comparison said, against the truth, as means over the trials."""

    def covers(estimate, truth):
        return estimate.low <= truth <= estimate.high

    def of(trial):
        best, truths = trial.comparison.best, trial.truths
        kept = [best.run, *trial.comparison.indistinguishable]
        real = {key: any(c.real for c in found) for key, found in trial.comparison.effects.items()}
        estimates = [candidate.estimate() for candidate in trial.candidates]
        return {
            "true AUROC of the best": truths[int(best.run)],
            "observed": best.auroc.value,
            "corrected": best.corrected.value,
            "better than chance": best.beats_chance,
            "a run's interval covers": np.mean(list(map(covers, estimates, truths))),
            "corrected interval covers": covers(best.corrected, truths[int(best.run)]),
            "truly best run kept": str(truths.argmax()) in kept,
            "runs kept": len(kept),
            "true effect of view": truths[VIEW != 0].mean() - truths[VIEW == 0].mean(),
            "view called real": real["view"],
            "any key called real": any(real.values()),
        }

    rows = [of(trial) for trial in trials]
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
