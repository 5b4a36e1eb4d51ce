import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from dementia_lightning.evaluation.thresholds import (
    Target,
    benefit_by_risk,
    net_benefit,
    operating_point,
)


def people(cases=20, controls=20, seed=0, folds=5):
    label = np.repeat([1, 0], [cases, controls])
    score = expit(2 * np.random.default_rng(seed).normal(2 * label - 1))
    table = pd.DataFrame({"label": label, "score": score, "positive": score > 0.5, "repeat": 0})
    return table.assign(participant=table.index.astype(str), fold=table.index % folds)


@pytest.mark.parametrize("folds", [5, 1])
def test_a_case_cannot_pull_the_threshold_down_to_itself(folds):
    table = people(folds=folds)
    point = operating_point(table, Target(sensitivity=1))
    assert point.threshold == table["score"][:20].min()
    assert point.sensitivity.value < 1


def test_the_threshold_reaches_the_wanted_sensitivity_on_new_people():
    new = people(4000, 10, seed=99)
    reached = [
        operating_point(people(seed=seed), Target(0.8), new).sensitivity.value for seed in range(30)
    ]
    assert np.mean(reached) == pytest.approx(0.8, abs=0.04)


def test_predictive_values_follow_bayes_rule():
    table = people(10, 10).assign(positive=[True] * 9 + [False] * 9 + [True] * 2)
    point = operating_point(table, Target(prevalence=0.1))
    assert (point.threshold, point.sensitivity.value, point.specificity.value) == (None, 0.9, 0.8)
    assert point.ppv.value == pytest.approx(0.09 / (0.09 + 0.18))
    assert point.npv.value == pytest.approx(0.72 / (0.72 + 0.01))
    assert point.ppv.low < point.ppv.value < point.ppv.high
    assert operating_point(table.assign(positive=False), Target(prevalence=0.1)).ppv is None


def test_net_benefit_at_the_prevalence_is_that_of_a_score_of_one_half():
    table, risk = people(), np.array([0.15])
    point = operating_point(table, Target(prevalence=0.15))
    expected = net_benefit(point.sensitivity.value, point.specificity.value, 0.15, risk)
    assert benefit_by_risk(table, 0.15, risk) == pytest.approx(expected)
    assert net_benefit(1, 0, 0.15, risk) == pytest.approx(0)
