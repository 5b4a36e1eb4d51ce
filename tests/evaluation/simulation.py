"""Sweeps of 27 cheap learners, really cross-validated on synthetic cohorts whose truth is known.

Both generators give each person 3 views of the same latent traits, so `view` is a key with no
effect unless the first view is weakened.

`Gaussian` shifts cases along 6 traits. Its learners are shrunken linear discriminants, with noise
added to their weights as training would add, and their true AUROC is known exactly.

`Clips` is harder. Four traits follow a severity that varies between cases, and ten are personal
style. They are mixed into 150 rectified features for each of 3 clips. Its learners are ridge, RBF
kernel ridge and an unstable top-k screen, and their true AUROC is measured on 400 more people.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr
from scipy.stats import rankdata
from sklearn.model_selection import RepeatedStratifiedKFold

from dementia_lightning.evaluation.adding import Picked
from dementia_lightning.evaluation.auroc import Scores
from dementia_lightning.evaluation.candidates import Candidate, by_auroc
from dementia_lightning.evaluation.comparison import compare
from dementia_lightning.evaluation.effects import effects
from dementia_lightning.evaluation.intervals import LEVEL

FOLDS = 5
COVARIATE_SHIFTS = np.array([1.2, 0.0, 0.5, 0.3, 0.8, 0.0, 0.5])
"""In standard deviations, of age, sex and five more covariates."""


@dataclass(frozen=True)
class Design:
    """A kind of cohort and sweep. `separation` scales the cases' shift, and `weakened` view 0's.

    If `sees` lists any covariates, the features follow those and know nothing else of the label.
    """

    separation: float = 0.0
    weakened: float = 1.0
    repeats: int = 3
    seeds: int = 1
    cases: int = 13
    controls: int = 32
    features: int | None = None
    sees: tuple[int, ...] = ()


class Gaussian:
    KEYS = {"view": [0, 1, 2], "features": [1, 2, 3], "shrinkage": [0.1, 1.0, 10.0]}  # noqa: RUF012
    VIEW_NOISE, TRAINING_NOISE = 0.5, 0.2

    def __init__(self, rng, design, driver):
        self.rng, self.seeds, width = rng, design.seeds, design.features or 6
        view, thirds, self.shrinkage = np.array(list(product(*self.KEYS.values()))).T
        self.used = np.arange(width) < thirds[:, None] * width // 3
        shift = np.outer([design.weakened, 1, 1], design.separation / np.arange(1, width + 1))
        views = rng.normal(size=(len(driver), width)) + driver[:, None] * shift[:, None]
        views += self.VIEW_NOISE * rng.normal(size=views.shape)
        self.x = views[view.astype(int)] * self.used[:, None]
        self.shift = shift[view.astype(int)] * self.used

    def fit(self, train, labels, test, truth):
        """`(learners, test, seeds)` scores, and each learner's true AUROC."""
        cases, controls = self.x[:, train[labels]], self.x[:, train[~labels]]
        centred = np.hstack([c - c.mean(axis=1, keepdims=True) for c in (cases, controls)])
        gap = cases.mean(axis=1) - controls.mean(axis=1)
        noise = self.TRAINING_NOISE * self.rng.normal(size=(*gap.shape, self.seeds))
        gap = (gap[..., None] + noise) * self.used[..., None]
        penalty = len(train) * self.shrinkage[:, None, None]
        if centred.shape[2] < len(train):
            weights = np.linalg.solve(centred.mT @ centred + penalty * np.eye(gap.shape[1]), gap)
        else:
            dual = centred @ centred.mT + penalty * np.eye(len(train))
            weights = gap - centred.mT @ np.linalg.solve(dual, centred @ gap)
        deviation = np.sqrt(2 * (1 + self.VIEW_NOISE**2)) * np.linalg.norm(weights, axis=1)
        true = ndtr((self.shift[:, None] @ weights)[:, 0] / deviation).mean(axis=1)
        return self.x[:, test] @ weights, true


class Clips:
    KEYS = {"view": [0, 1, 2], "learner": ["ridge", "kernel", "screen"], "strength": [0, 1, 2]}  # noqa: RUF012
    CLIPS, FRESH = 3, np.arange(400) < 200
    PENALTIES, KEPT = np.array([0.3, 1, 3], np.float32), (5, 15, 45)

    def __init__(self, rng, design, driver):
        self.rng, self.design, width = rng, design, design.features or 150
        self.mixing = (rng.normal(size=(3, 14, width)) / np.sqrt(14)).astype(np.float32)
        self.x, self.fresh = self._clips(driver), None

    def _clips(self, driver):
        """`(views, people, clips, features)`."""
        rng, people = self.rng, len(driver)
        severity = self.design.separation * driver
        severity *= 1 if self.design.sees else rng.gamma(4, 1 / 4, people)
        shift = np.outer([self.design.weakened, 1, 1], severity)[..., None] * (np.arange(14) < 4)
        traits = rng.normal(size=(people, 14)) + shift / 2
        traits = traits[:, :, None] + 0.6 * rng.normal(size=(3, people, self.CLIPS, 14))
        mixed = traits.astype(np.float32) @ self.mixing[:, None]
        return np.maximum(mixed + 0.5 * rng.standard_normal(mixed.shape, np.float32), 0)

    def fit(self, train, labels, test, truth):
        """`(learners, test, seeds)` scores and, if `truth`, each learner's true AUROC."""
        if truth and self.fresh is None:
            self.fresh = self._clips(self.FRESH * 1.0)
        new = np.hstack([self.x[:, test], self.fresh]) if truth else self.x[:, test]
        width, y = new.shape[-1], np.repeat(labels, self.CLIPS)
        x = self.x[:, train].reshape(3, -1, width)
        mean, spread = x.mean(axis=1, keepdims=True), x.std(axis=1, keepdims=True) + 1e-3
        x, new = ((a.reshape(3, -1, width) - mean) / (spread * width**0.5) for a in (x, new))
        target = np.where(y, 1 / y.mean(), -1 / (1 - y.mean())).astype(np.float32)

        def kernels(a):
            dots = a @ x.mT
            distances = (a**2).sum(2)[..., None] + (x**2).sum(2)[:, None] - 2 * dots
            return np.stack([dots, np.exp(-distances / 2)], axis=1)

        ridges = 3 * self.PENALTIES[:, None, None] * np.eye(len(y), dtype=np.float32)
        duals = np.linalg.solve(kernels(x)[:, :, None] + ridges, target)
        smooth = (kernels(new) @ duals.mT)[..., None].repeat(self.design.seeds, -1)
        gaps = (target @ x)[..., None] / len(y) * width**0.5
        gaps = gaps + 0.3 * self.rng.standard_normal((3, width, self.design.seeds), np.float32)
        place = rankdata(-np.abs(gaps), axis=1)
        screens = np.stack([new @ (np.sign(gaps) * (place <= k)) for k in self.KEPT], axis=2)
        scores = np.hstack([smooth, screens[:, None]]).swapaxes(2, 3)
        scores = scores.reshape(27, -1, self.CLIPS, self.design.seeds).mean(axis=2)
        if not truth:
            return scores, np.full(27, np.nan)
        ranks = scores[:, len(test) :].argsort(axis=1).argsort(axis=1)[:, self.FRESH]
        return scores[:, : len(test)], (ranks.mean(axis=(1, 2)) - 199 / 2) / 200


@dataclass(frozen=True)
class Swept:
    """The 27 candidates on one cohort, each one's true AUROC, and `(people, 7)` covariates."""

    candidates: list[Candidate]
    truths: np.ndarray
    covariates: np.ndarray


def sweep(generator, seed, design, truth=True):
    """Cross-validate a generator's learners on one of its cohorts."""
    rng, labels = (
        np.random.default_rng(seed),
        np.repeat([True, False], [design.cases, design.controls]),
    )
    covariates = rng.normal(size=(len(labels), 7)) + np.outer(labels, COVARIATE_SHIFTS)
    covariates[:, 1] = covariates[:, 1] > 0
    seen = covariates[:, list(design.sees)].sum(axis=1) / max(len(design.sees), 1) ** 0.5
    learners = generator(rng, design, seen if design.sees else labels * 1.0)
    splitter = RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=design.repeats, random_state=seed)
    splits = list(splitter.split(labels, labels))
    truth = truth and design.separation > 0
    scores, truths = zip(
        *(learners.fit(t, labels[t], test, truth) for t, test in splits), strict=True
    )
    rows = [(p, *divmod(number, FOLDS)) for number, (_, test) in enumerate(splits) for p in test]
    columns = np.array(rows).T
    keys = (dict(zip(generator.KEYS, v, strict=True)) for v in product(*generator.KEYS.values()))
    candidates = [
        Candidate(str(n), own, [Scores(labels, *columns, score) for score in by_seed.T])
        for n, (own, by_seed) in enumerate(zip(keys, np.hstack(scores).astype(float), strict=True))
    ]
    true = np.mean(truths, axis=0) if design.separation else np.full(27, 0.5)
    return Swept(candidates, true, covariates)


def claims_on(swept):
    """Which claims the tests make of a sweep. This is `compare` without its bootstrap."""
    runs, known = swept.candidates, pd.DataFrame(swept.covariates)
    picked = Picked(by_auroc(runs)[0], runs)
    return {
        "better than chance": picked.p_chance <= LEVEL,
        "adds to age and sex": picked.beyond_known(known[[0, 1]]).p <= LEVEL,
        "adds to those and five covariates": picked.beyond_known(known).p <= LEVEL,
        "view matters": effects(runs)["view"].matters,
    }


def estimates_on(swept):
    """How a sweep's estimates stand to the truth."""
    found, truths = compare(swept.candidates), swept.truths
    best, each = found.best, zip(swept.candidates, truths, strict=True)
    return {
        "mean true AUROC": truths.mean(),
        "true gap of view 0": truths[9:].mean() - truths[:9].mean(),
        "true AUROC of the best": truths[int(best.run)],
        "observed": best.auroc.value,
        "corrected": best.corrected.value,
        "a run's interval covers": np.mean([covers(c.estimate(), true) for c, true in each]),
        "corrected interval covers": covers(best.corrected, truths[int(best.run)]),
        "truly best run kept": str(truths.argmax()) in [best.run, *found.indistinguishable],
    }


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def figures(generator, design, seeds, estimates=False):
    """The means of `claims_on`, and of `estimates_on` if asked, over a cohort for each seed."""
    sweeps = (sweep(generator, seed, design, estimates) for seed in seeds)
    rows = [claims_on(swept) | (estimates_on(swept) if estimates else {}) for swept in sweeps]
    return pd.DataFrame(rows).astype(float).mean()


@cache
def design_for(generator, auroc, weak=None, **settings):
    """The design at which the mean true AUROC is `auroc`, and that of view 0 is `weak`."""
    design = Design(**settings)

    def miss(views, wanted, **changes):
        trial = replace(design, repeats=1, seeds=1, sees=(), **changes)
        truths = [sweep(generator, 10**6 + n, trial).truths[views] for n in range(100)]
        return np.mean(truths) - wanted

    if auroc > 0.5:
        found = brentq(lambda s: miss(slice(9, None), auroc, separation=s), 0.1, 8, xtol=0.02)
        design = replace(design, separation=found)
    if weak == 0.5:
        return replace(design, weakened=0.0)
    if weak:
        found = brentq(lambda w: miss(slice(9), weak, weakened=w), 0, 1, xtol=0.01)
        design = replace(design, weakened=found)
    return design
