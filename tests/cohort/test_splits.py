import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold

from dementia_lightning.cohort.splits import ClipSplit, CrossValidation, Holdout


def cohort(cases, controls, seed=0):
    random = np.random.default_rng(seed)
    labels = random.permutation([1] * cases + [0] * controls)
    people = pd.DataFrame(
        {"participant": [f"p{i:02}" for i in range(len(labels))], "label": labels}
    )
    rows = people.loc[people.index.repeat(random.integers(1, 6, len(people)))]
    return rows.sample(frac=1, random_state=seed).reset_index(drop=True).assign(external=False)


def people(samples, mask):
    return set(samples["participant"][mask])


@given(st.integers(5, 15), st.integers(5, 30), st.integers(2, 5), st.integers(0, 99))
def test_no_participant_is_on_two_sides_and_each_is_tested_once(cases, controls, folds, seed):
    samples = cohort(cases, controls, seed)
    protocol = CrossValidation(folds=folds, repeats=2, seed=seed)
    split = [protocol.with_validation(fold, samples) for fold in protocol.split(samples)]
    for fold in split:
        sides = [people(samples, mask) for mask in fold.splits.values()]
        assert sum(map(len, sides)) == len(set.union(*sides)) == cases + controls
        assert all(set(samples["label"][mask]) == {0, 1} for mask in fold.splits.values())
    for repeat in (0, 1):
        assert (sum(f.splits["test"] for f in split if f.repeat == repeat) == 1).all()


def test_folds_are_stratified_k_fold_over_sorted_ids():
    samples = cohort(13, 32)
    labels = samples.groupby("participant")["label"].first().sort_index()
    expected = StratifiedKFold(5, shuffle=True, random_state=3).split(labels, labels)
    for fold, (_, test) in zip(CrossValidation(seed=3).split(samples), expected, strict=True):
        assert people(samples, fold.splits["test"]) == set(labels.index[test])


def test_holdout_tests_nine_of_lee_et_als_45():
    samples = cohort(13, 32)
    (fold,) = Holdout().split(samples)
    assert len(people(samples, fold.splits["test"])) == 9
    assert len(people(samples, fold.splits["train"])) == 36


def test_clip_split_shares_people_between_train_and_test_but_not_with_the_held_out():
    samples = cohort(20, 26)
    (fold,) = ClipSplit(heldout=0.13).split(samples)
    train, test, heldout = (people(samples, mask) for mask in fold.splits.values())
    assert train & test
    assert len(heldout) == 6
    assert not heldout & (train | test)
    assert fold.splits["test"].sum() / (~fold.splits["heldout"]).sum() == pytest.approx(
        0.2, abs=0.01
    )
