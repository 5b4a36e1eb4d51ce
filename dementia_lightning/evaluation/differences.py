"""Differences in AUROC between configurations, paired on participants."""

from collections.abc import Sequence
from functools import cached_property
from math import ceil

import numpy as np
from scipy.special import fdtrc, stdtrit

from dementia_lightning.evaluation.auroc import Floats
from dementia_lightning.evaluation.candidates import Candidate
from dementia_lightning.evaluation.intervals import Estimate

_DRAWS = 500
_TAIL = 0.03
"""For each of two tests that mostly agree, so that together they err about 5% of the time."""


class Paired:
    """Runs on the same people and folds. A contrast gives each a weight, and those sum to 0."""

    def __init__(self, runs: Sequence[Candidate]) -> None:
        self.runs, self.area = runs, runs[0].area
        self.values = np.array([run.area.value for run in runs])
        self.influences = np.array([run.area.influence for run in runs])
        self.freedom = max(self.area.cases + self.area.controls - 2, 1)

    def between(self, better: Candidate, worse: Candidate) -> Floats:
        """The contrast of two runs."""
        return np.array([(run is better) - (run is worse) for run in self.runs], float)

    def interval(self, contrast: Floats, shift: float = 0) -> Estimate:
        """A contrast's value plus `shift`, with its 95% interval."""
        value = float(contrast @ self.values) + shift
        variance = self._covariance(contrast[None], np.ones((1, 1))).item()
        half = float(stdtrit(self.freedom, 0.975) * np.sqrt(variance))
        return Estimate(value, max(value - half, -1), min(value + half, 1))

    def p_value(self, levels: Floats) -> float:
        """Box's F test that all `levels` are 0. Each contrasts a key's value with the mean."""
        covariance = self._covariance(levels, levels @ np.linalg.pinv(levels, 1e-9) / 2)
        total = np.trace(covariance)
        statistic = np.sum((levels @ self.values) ** 2) / total
        return float(fdtrc(total**2 / np.sum(covariance**2), self.freedom, statistic))

    def in_contention(self, best: Estimate) -> list[Candidate]:
        """The others that may be truly better than the first run, whose AUROC is `best`.

        A run is out if it lies under that interval. It is also out if the first beats it, and it is
        too far behind the top third or behind the very top for that to be the luck of the leaders.
        """
        factor = self.area.dependence(float(self.values.mean())) * self.area.small_sample
        noise = np.random.default_rng(0).normal(size=(self.influences.shape[1], _DRAWS))
        draws, is_behind = self.influences @ noise * np.sqrt(factor), np.zeros(len(self.runs), bool)
        for leaders in (1, ceil(len(self.runs) / 3)):
            gaps, by_chance = (
                np.sort(x, axis=0)[-leaders:].mean(0) - x for x in (self.values, draws)
            )
            is_behind |= gaps > np.quantile(by_chance, 1 - _TAIL, axis=1)
        first, *others = self.runs
        return [
            run
            for run, behind in zip(others, is_behind[1:], strict=True)
            if run.area.value >= best.low
            if not (behind and self.interval(self.between(first, run)).low > 0)
        ]

    def _covariance(self, contrasts: Floats, floor: Floats) -> Floats:
        """Of `(k, runs)` contrasts. `floor` is theirs if runs could disagree on just one pair."""
        influences, weights = contrasts @ self.influences, np.abs(contrasts).sum(axis=0)
        delong = influences @ influences.T * self.area.small_sample + floor / self.area.pairs**2
        factor = self.area.dependence(float(np.average(self.values, weights=weights)))
        # Influences hold training noise already, unless whole seeds went well or badly.
        seeds = np.sum(contrasts**2 * self._seed_variances)
        return np.asarray(delong * max(factor, seeds / np.trace(delong)))

    @cached_property
    def _seed_variances(self) -> Floats:
        """What training anew would add to each run's mean, pooled over the runs."""
        squares = sum((a.value - run.area.value) ** 2 for run in self.runs for a in run.areas)
        seeds = np.array([len(run.areas) for run in self.runs])
        return np.asarray(squares / max((seeds - 1).sum(), 1) / seeds)
