"""A small version of `benchmarks/calibration.py`, and cases with a known answer."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dementia_lightning.evaluation.adding import Picked
from dementia_lightning.evaluation.auroc import Scores
from dementia_lightning.evaluation.candidates import Candidate
from dementia_lightning.evaluation.comparison import Context, compare
from dementia_lightning.evaluation.effects import effects
from dementia_lightning.evaluation.sample_size import for_difference, for_signal
from tests.evaluation.simulation import Clips, Design, Gaussian, figures, sweep

LABELS = np.repeat([True, False], [13, 32])
PEOPLE = np.arange(len(LABELS))
AUROC_OF_0_8, AUROC_OF_0_9 = 1.36, 1.92
COHORTS = range(2000, 2040)


def candidate(name, *seeds, **keys):
    return Candidate(name, keys, [Scores(LABELS, PEOPLE, 0 * PEOPLE, PEOPLE % 5, s) for s in seeds])


def noisy(signal, seed):
    return signal * LABELS + np.random.default_rng(seed).normal(size=len(LABELS))


def assert_intervals_cover(found):
    assert found["a run's interval covers"] >= 0.9
    assert found["corrected interval covers"] >= 0.9


def test_noise_is_not_taken_for_a_result():
    found = figures(Gaussian, Design(repeats=1), range(2000, 2100), estimates=True)
    assert found["observed"] > 0.6
    assert found["corrected"] == pytest.approx(0.5, abs=0.05)
    assert found["better than chance"] <= 0.08
    assert found["view matters"] <= 0.08
    assert_intervals_cover(found)


def test_a_true_auroc_of_0_8_is_found_and_not_overstated():
    found = figures(Gaussian, Design(AUROC_OF_0_8), COHORTS, estimates=True)
    assert found["better than chance"] >= 0.9
    assert found["adds to age and sex"] >= 0.75
    assert found["corrected"] == pytest.approx(found["true AUROC of the best"], abs=0.04)
    assert found["view matters"] <= 0.08
    assert_intervals_cover(found)


@pytest.mark.parametrize(("generator", "separation"), [(Gaussian, AUROC_OF_0_9), (Clips, 3.1)])
def test_features_that_see_only_age_do_not_add_to_it(generator, separation):
    found = figures(generator, Design(separation, sees=(0,), repeats=1), COHORTS)
    assert found["better than chance"] >= 0.5
    assert found["adds to age and sex"] <= 0.1


def test_a_planted_effect_is_found_in_the_right_key():
    design = Design(AUROC_OF_0_9, weakened=0.0)
    found = [effects(sweep(Gaussian, seed, design).candidates)["view"] for seed in COHORTS[:20]]
    assert np.mean([effect.matters for effect in found]) >= 0.9
    assert all(effect.contrasts[0].worse == 0 for effect in found if effect.matters)


def test_the_same_runs_give_the_same_comparison():
    first, again = (compare(sweep(Gaussian, 0, Design(1.0)).candidates) for _ in range(2))
    assert first == again


def test_one_run_that_works_is_not_lost_among_many_that_do_not():
    runs = [candidate(str(n), noisy(0, n)) for n in range(26)]
    comparison = compare([candidate("good", noisy(4, 26)), *runs])
    assert comparison.best.beats_chance
    assert comparison.indistinguishable == []


def test_a_trait_that_gives_the_class_away_confounds_even_a_perfect_score():
    for seed in range(10):
        recordings = {"": pd.DataFrame({"bit rate": noisy(4, seed), "frame rate": 25})}
        known = pd.DataFrame({"age": noisy(0, seed + 50)})
        best = compare([candidate("a", noisy(9, 99))], [], Context(known, recordings)).best
        assert (best.confounded, best.adds_to_recording) == (True, False)
        assert (best.beats_chance, best.adds) == (None, None)


def test_a_model_that_sees_only_the_room_is_confounded_where_rooms_overlap():
    room = np.where(PEOPLE % 8 == 0, ~LABELS, LABELS)
    context = Context(
        recordings={"": pd.DataFrame({"frame rate": 25}, PEOPLE)}, recording_baselines=["b"]
    )
    verdicts = [
        compare(
            [candidate("a", 5 * room + noisy(0, seed))],
            [candidate("b", 9 * room + noisy(0, seed + 50))],
            context,
        ).best.adds_to_recording
        for seed in range(20)
    ]
    assert verdicts.count(False) >= 19


def test_a_real_effect_beside_a_weak_confound_is_found():
    site = np.where(np.where(PEOPLE % 4 == 0, ~LABELS, LABELS), "north", "south")
    context = Context(recordings={"": pd.DataFrame({"site": site})})
    found = compare([candidate("a", noisy(2.5, 0) + (site == "north"))], [], context)
    assert [(trait.name, trait.is_confound) for trait in found.traits] == [("site", True)]
    assert (found.best.beats_chance, found.best.adds_to_recording) == (True, True)


def test_people_who_lack_a_covariate_cannot_make_the_scores_add_to_it():
    mmse = noisy(1.5, 0)
    known = pd.DataFrame({"MMSE": np.where(PEOPLE % 3 == 0, mmse, np.nan), "age": np.nan})
    known.loc[::5, "age"] = PEOPLE[::5]
    best = compare([candidate("a", mmse)], [], Context(known)).best
    assert (best.beats_chance, best.adds) == (True, False)
    assert (best.known.variables, best.known.people) == (["MMSE"], 15)


def test_a_model_of_several_covariates_does_not_add_to_them_in_a_large_cohort():
    design = Design(3.0, cases=60, controls=60, repeats=1, sees=(0, 2, 4))
    found = figures(Gaussian, design, COHORTS)
    assert found["adds to age and sex"] > 0.5
    assert found["adds to those and five covariates"] <= 0.1


def test_a_winner_that_sees_only_a_confound_borrows_no_claim_from_its_rivals():
    traits = pd.DataFrame({"site": np.where(PEOPLE % 4 == 0, ~LABELS, LABELS) * 1.0})
    camera = candidate("camera", 9 * traits["site"].to_numpy() + noisy(0, 0) / 9)
    runs = [camera, candidate("sign", noisy(3, 1))]
    picked = Picked(runs[0], runs)
    for test in (picked.beyond_known(traits), picked.beyond_recording(dict(traits.items()))):
        assert (test.p > 0.05, test.instead) == (True, "sign")
    assert Picked(runs[1], runs).beyond_known(traits).p <= 0.05


def test_nothing_adds_to_a_covariate_that_decides_the_label():
    known = pd.DataFrame({"age": noisy(0, 0), "CDR": 0.5 * LABELS})
    best = compare([candidate("a", noisy(9, 1))], [], Context(known)).best
    assert (best.adds, best.known.decisive) == (False, "CDR")


def test_more_people_are_needed_for_a_fainter_signal():
    run = candidate("a", noisy(0.5, 0))
    assert 45 < for_signal(0.06, run.area) < for_signal(0.1, run.area) < for_signal(0.5, run.area)
    assert for_signal(0.5, run.area) == for_signal(0.9, run.area)
    gap = compare([run], [candidate("b", noisy(0, 1))]).baselines[0].lead
    assert for_difference(replace(gap, value=0.1, low=-0.096, high=0.296), run.area) == 360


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


def test_seeds_that_disagree_count_against_an_effect():
    def verdict(good, bad):
        runs = [candidate("a", *good, lr=1), candidate("b", *bad, lr=2)]
        (contrast,) = compare(runs).keys["lr"].contrasts
        assert (contrast.better, contrast.worse) == (1, 2)
        return contrast.real

    good, bad = [noisy(4, n) for n in range(3)], [noisy(-1, n) for n in range(3)]
    assert verdict(good[:1], bad[:1]) is True
    assert verdict(good, bad) is True
    assert verdict(good, [noisy(-4, 0), noisy(4, 1), noisy(4, 2)]) is False


def test_an_effect_is_paired_only_between_runs_that_are_otherwise_the_same():
    runs = [
        candidate("a", noisy(3, 0), model="mcnn", backbone=18, optimizer="adam"),
        candidate("b", noisy(0, 1), model="mcnn", backbone=34, optimizer="sgd"),
        candidate("c", noisy(1, 2), model="svm"),
    ]
    found = compare(runs).keys
    pairs = {key: [c.pairs for c in effect.contrasts] for key, effect in found.items()}
    assert pairs == {"model": [2], "backbone": [], "optimizer": []}
    assert (found["backbone"].matters, found["backbone"].p) == (None, None)


def test_a_baseline_is_set_against_the_corrected_score():
    models = sweep(Gaussian, 3, Design()).candidates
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
        assert comparison.keys["lr"].matters is verdict
        assert comparison.baselines[0].beaten is verdict
