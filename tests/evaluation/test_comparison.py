"""A small version of `benchmarks/calibration.py`, and cases with a known answer."""

from dataclasses import replace

import numpy as np
import pytest

from dementia_lightning.evaluation.auroc import Scores
from dementia_lightning.evaluation.comparison import compare
from dementia_lightning.evaluation.differences import Candidate
from tests.evaluation.simulation import LABELS, cross_validate, figures, trials

PEOPLE = np.arange(len(LABELS))


def candidate(name, *seeds, **keys):
    return Candidate(name, keys, [Scores(LABELS, PEOPLE, 0 * PEOPLE, PEOPLE % 5, s) for s in seeds])


def noisy(signal, seed):
    return signal * LABELS + np.random.default_rng(seed).normal(size=len(LABELS))


def assert_intervals_cover(found):
    assert found["a run's interval covers"] >= 0.9
    assert found["corrected interval covers"] >= 0.9


def test_noise_is_not_taken_for_a_result():
    found = figures(trials(50, 0.5))
    assert found["observed"] > 0.6
    assert found["corrected"] == pytest.approx(0.5, abs=0.05)
    assert found["better than chance"] <= 0.08
    assert found["view called real"] <= 0.08
    assert_intervals_cover(found)


def test_a_true_auroc_of_0_8_is_found_and_not_overstated():
    found = figures(trials(40, 0.8))
    assert found["better than chance"] >= 0.65
    assert found["corrected"] == pytest.approx(found["true AUROC of the best"], abs=0.04)
    assert found["view called real"] <= 0.08
    assert_intervals_cover(found)


def test_a_planted_effect_is_found_in_the_right_key():
    swept = trials(20, 0.95, weakened=0.0)
    assert figures(swept)["view called real"] >= 0.8
    assert_intervals_cover(figures(swept))
    real = [(k, c) for t in swept for k, cs in t.comparison.effects.items() for c in cs if c.real]
    assert {(key, contrast.worse) for key, contrast in real} == {("view", 0)}


def test_the_same_runs_give_the_same_comparison():
    assert compare(cross_validate(0, 1.0)[0]) == compare(cross_validate(0, 1.0)[0])


def test_a_run_without_rivals_is_not_corrected():
    best = compare([candidate("a", noisy(2, 0))]).best
    assert best.corrected == best.auroc


def test_a_lucky_seed_is_averaged_not_picked():
    perfect = LABELS * 1.0
    best = compare([candidate("lucky", perfect, -perfect), candidate("steady", noisy(2, 0))]).best
    assert (best.run, best.rivals) == ("steady", 2)


def test_only_clearly_worse_runs_are_told_from_the_best():
    runs = {"best": noisy(5, 0), "close": noisy(2.5, 1), "backwards": noisy(-2, 2)}
    comparison = compare([candidate(name, scores) for name, scores in runs.items()])
    assert comparison.indistinguishable == ["close"]


def test_one_pair_needs_seeds_before_its_effect_is_called_real():
    def verdict(good, bad):
        runs = [candidate("a", *good, lr=1), candidate("b", *bad, lr=2)]
        (contrast,) = compare(runs).effects["lr"]
        assert (contrast.better, contrast.worse) == (1, 2)
        return contrast.real

    good, bad = [noisy(4, n) for n in range(3)], [noisy(-1, n) for n in range(3)]
    assert verdict(good[:1], bad[:1]) is None
    assert verdict(good, bad) is True
    assert verdict(good, [noisy(-4, 0), noisy(4, 1), noisy(-4, 2)]) is False


def test_an_effect_is_paired_only_between_runs_that_are_otherwise_the_same():
    runs = [
        candidate("a", noisy(3, 0), model="mcnn", backbone=18, optimizer="adam"),
        candidate("b", noisy(0, 1), model="mcnn", backbone=34, optimizer="sgd"),
        candidate("c", noisy(1, 2), model="svm"),
    ]
    effects = compare(runs).effects
    assert {key: [c.pairs for c in found] for key, found in effects.items()} == {"model": [2]}


def test_a_baseline_is_set_against_the_corrected_score():
    models, _ = cross_validate(3, 0.0)
    comparison = compare(models[1:], [replace(models[0], name="baseline")])
    (baseline,) = comparison.baselines
    assert comparison.best.corrected.value < comparison.best.auroc.value
    expected = comparison.best.corrected.value - baseline.auroc.value
    assert baseline.lead.value == pytest.approx(expected)
    assert not baseline.beaten


def test_an_optimistic_protocol_proves_nothing():
    runs = [candidate(str(s), noisy(s, 0), noisy(s, 1), lr=s) for s in (4, -2)]
    for optimistic, verdict in {False: True, True: None}.items():
        comparison = compare(runs, [candidate("baseline", 0.0 * PEOPLE)], optimistic=optimistic)
        assert comparison.best.beats_chance is verdict
        assert comparison.effects["lr"][0].real is verdict
        assert comparison.baselines[0].beaten is verdict
