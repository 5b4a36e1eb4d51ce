import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as reference

from dementia_lightning.errors import UserError
from dementia_lightning.evaluation.auroc import Scores, auroc, roc_curve, weighted_pairs
from dementia_lightning.evaluation.metrics import evaluate
from dementia_lightning.evaluation.votes import decide, levels
from tests.reporting.sweeps import cohort, scored


def table(labels, scores, **columns):
    rows = pd.DataFrame({"label": labels, "score": scores})
    defaults = {"participant": rows.index.astype(str), "recording": "a", "sample": rows.index}
    return rows.assign(**{**defaults, "repeat": 0, "fold": 0, "split": "test", **columns})


def metrics(predictions, decision="mean"):
    return evaluate(predictions, decision, optimistic=False)


def values(level):
    return {name: estimate["value"] for name, estimate in level.items()}


@pytest.fixture
def predictions():
    return scored(cohort(), np.random.default_rng(0), repeats=2)


@pytest.mark.parametrize(
    ("scores", "vote", "mean"),
    [
        ([0.6, 0.6, 0.1], True, False),
        ([0.4, 0.4, 0.9], False, True),
        ([0.9, 0.4], False, True),
        ([0.5], False, False),
        ([0.9, 0.8, 0.2, 0.1], False, False),
        ([0.51], True, True),
    ],
)
def test_a_decision_needs_more_than_half(scores, vote, mean):
    assert (decide(np.array(scores), "vote"), decide(np.array(scores), "mean")) == (vote, mean)
    one = table(1, scores, participant="p")
    for decision, expected in {"vote": vote, "mean": mean}.items():
        assert levels(one, decision)["participant"]["positive"].item() == expected


def test_a_participants_recordings_weigh_the_same():
    rows = table(1, [0.9] * 3 + [0.2, 0.2], participant="p", recording=list("aaabc"))
    person = levels(rows, "vote")["participant"]
    assert person["score"].item() == pytest.approx(1.3 / 3)
    assert not person["positive"].item()


@pytest.mark.real_data
def test_liang_table_2(shared):
    paper = pd.read_csv(shared / "papers" / "liang-table-2.csv")
    rows = table(paper["label"].eq("MCI") * 1, paper["mci_probability"])
    found = metrics(rows.assign(participant=paper["participant"].astype(str)))
    assert found["sample"]["accuracy"]["value"] == 0.875
    assert found["participant"]["accuracy"]["value"] == 1
    assert round(found["sample"]["auroc"]["value"], 2) == 0.92
    assert found["participant"]["sensitivity"]["low"] < 0.25


def test_one_fold_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=60)
    scores = (0.3 * labels + 0.7 * rng.random(60)).round(1)
    said = scores > 0.5
    found = metrics(table(labels, scores))["participant"]
    assert values(found) == pytest.approx(
        {
            "auroc": reference.roc_auc_score(labels, scores),
            "accuracy": reference.accuracy_score(labels, said),
            "balanced_accuracy": reference.balanced_accuracy_score(labels, said),
            "sensitivity": reference.recall_score(labels, said),
            "specificity": reference.recall_score(labels, said, pos_label=0),
            "precision": reference.precision_score(labels, said),
            "f1": reference.f1_score(labels, said),
            "brier": reference.brier_score_loss(labels, scores),
        }
    )
    wilson = binomtest(int((said == labels).sum()), 60).proportion_ci(method="wilson")
    assert (found["accuracy"]["low"], found["accuracy"]["high"]) == pytest.approx(wilson)


def test_adding_a_constant_to_one_fold_leaves_auroc_unchanged(predictions):
    shifted = predictions.assign(score=predictions["score"] + 0.7 * (predictions["fold"] == 2))
    before, after = metrics(predictions), metrics(shifted)
    for level in ("participant", "recording", "sample"):
        assert after[level]["auroc"] == pytest.approx(before[level]["auroc"])


def test_repeats_are_scored_apart_and_then_averaged(predictions):
    apart = [values(metrics(rows)["participant"]) for _, rows in predictions.groupby("repeat")]
    expected = pd.DataFrame(apart).mean().to_dict()
    assert values(metrics(predictions)["participant"]) == pytest.approx(expected)


def test_copies_of_samples_do_not_narrow_an_interval(predictions):
    copies = pd.concat(predictions.assign(sample=predictions["sample"] + 9 * n) for n in range(9))
    once = metrics(predictions)["sample"]
    for name, estimate in metrics(copies)["sample"].items():
        assert estimate == pytest.approx(once[name])


def test_perfect_separation_leaves_doubt_that_shrinks_with_people():
    lows = [metrics(table([0, 1] * n, [0.1, 0.9] * n))["participant"]["auroc"] for n in (2, 10, 50)]
    assert {(e["value"], e["high"]) for e in lows} == {(1, 1)}
    assert lows[0]["low"] < 0.5 < lows[1]["low"] < lows[2]["low"] < 1


def test_constant_scores_are_chance_however_many_samples_each_class_has():
    people = np.repeat(list("abcd"), [3, 3, 7, 7])
    found = metrics(table((people > "b") * 1, 0.1, participant=people))["participant"]
    assert found["auroc"]["value"] == 0.5
    assert found["auroc"]["low"] < 0.3
    assert found["precision"] == {"value": None, "low": None, "high": None}


def test_auroc_is_undefined_when_no_fold_holds_both_classes():
    found = metrics(table([0, 1], [0.2, 0.8], fold=[0, 1]))["participant"]
    assert (found["auroc"]["value"], found["accuracy"]["value"]) == (None, 1)


def test_external_samples_get_the_mean_of_the_fold_models():
    outside = table([0, 1, 0, 1], [0.6, 0.55, 0.0, 0.9], split="external", fold=[0, 0, 1, 1])
    outside = outside.assign(participant=list("xyxy"), sample=0)
    found = metrics(pd.concat([table([0, 1], [0.9, 0.1]), outside]))
    assert values(found["external"]["sample"])["accuracy"] == 1
    assert values(found["external"]["sample"])["brier"] == pytest.approx((0.3**2 + 0.275**2) / 2)
    assert found["participant"]["auroc"]["value"] == 0


def test_scores_that_are_not_numbers_are_refused():
    with pytest.raises(UserError, match="diverged"):
        metrics(table([0, 1], [0.2, np.nan]))


ROWS = st.lists(
    st.tuples(st.integers(0, 1), st.sampled_from([0, 0.2, 0.5, 0.7, 1]), st.integers(0, 2)),
    min_size=1,
    max_size=20,
)


@given(ROWS)
def test_any_table_gives_strict_json_with_ordered_intervals(rows):
    labels, scores, folds = zip(*rows, strict=True)
    found = json.loads(json.dumps(metrics(table(labels, scores, fold=folds)), allow_nan=False))
    for e in found["participant"].values():
        assert e["value"] is None or 0 <= e["low"] <= e["value"] <= e["high"] <= 1
        assert e["value"] is None or e["low"] < e["high"]


@given(ROWS)
def test_auroc_its_curve_and_its_resampling_all_count_pairs_within_folds(rows):
    rows = [*rows, (0, 0.5, 0), (1, 0.5, 0)]
    labels, values, folds = map(np.array, zip(*rows, strict=True))
    people = np.arange(len(rows))
    scores = Scores(labels == 1, people, 0 * people, folds, values)
    met = (labels[:, None] > labels) & (folds[:, None] == folds)
    won = met * (np.sign(values[:, None] - values) + 1) / 2
    assert auroc(scores).value == pytest.approx(won.sum() / met.sum())
    assert np.trapezoid(*roc_curve(scores)[::-1]) == pytest.approx(won.sum() / met.sum(), abs=1e-6)
    weight = (people % 3).astype(np.float32)
    found = weighted_pairs(scores, (weight * labels)[:, None], (weight * (1 - labels))[:, None])
    assert np.ravel(found) == pytest.approx([weight @ won @ weight, weight @ met @ weight])
