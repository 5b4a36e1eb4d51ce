"""The linear model's fit and calibration, on made-up vectors."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression, Ridge

from dementia_lightning.errors import UserError
from dementia_lightning.models import Linear
from dementia_lightning.models.ridge import calibrated_ridge
from dementia_lightning.views import View


def people(count, width, shift, seed):
    labels = torch.arange(count) % 3 == 0
    rows = torch.randn(count, width, generator=torch.Generator().manual_seed(seed))
    return rows + shift * labels[:, None], labels.long()


def fitted(labels, person=None, **views):
    person = torch.arange(len(labels)) if person is None else person
    weight = 1 / torch.bincount(labels)[labels]
    batch = {"index": torch.arange(len(labels)), "label": labels, "participant": person}
    model = Linear({name: View.vector(rows.shape[1]) for name, rows in views.items()})
    model.adapt(lambda: [batch | {"weight": weight} | views])
    return model


def test_it_is_ridge_calibrated_on_fits_that_each_left_one_out():
    rows, labels = people(24, 40, 0.5, seed=0)
    rows, weights = rows.double() / 6, np.where(labels, 1.5, 0.75)

    def ridge(kept):
        return Ridge(1).fit(rows[kept], 2.0 * labels[kept] - 1, weights[kept])

    everyone = np.arange(24)
    left_out = np.array([ridge(everyone != n).predict(rows[[n]])[0] for n in everyone])
    middle = np.average(left_out, weights=weights)
    spread = np.average((left_out - middle) ** 2, weights=weights) ** 0.5
    logistic = LogisticRegression(alpha=1 / 6.25).fit(
        (left_out[:, None] - middle) / spread, labels, weights
    )
    expected = logistic.decision_function(
        (ridge(everyone).predict(rows)[:, None] - middle) / spread
    )
    coefficients, intercept = calibrated_ridge(rows, labels, torch.tensor(weights), 1)
    np.testing.assert_allclose(rows @ coefficients + intercept, expected, atol=1e-4)


@pytest.mark.parametrize("shift", [0, 0.2, 0.35])
def test_its_probabilities_hold_for_new_people(shift):
    new, truth = people(3000, 60, shift, seed=99)
    weights, confidence, accuracy = np.where(truth, 1.5, 0.75), [], []
    for seed in range(20):
        rows, labels = people(45, 60, shift, seed)
        log_odds = fitted(labels, a=rows)({"a": new})
        confidence.append(np.average(log_odds.abs().sigmoid(), weights=weights))
        accuracy.append(np.average((log_odds > 0) == truth, weights=weights))
    assert np.mean(confidence) == pytest.approx(np.mean(accuracy), abs=0.05)
    assert not shift or min(accuracy) > 0.5


def test_units_repeated_columns_and_repeated_samples_change_no_score():
    (a, labels), (b, _) = people(30, 5, 0.5, seed=0), people(30, 8, 0.2, seed=1)
    expected = fitted(labels, a=a, b=b)({"a": a, "b": b})
    other = {"a": 1000 * a + 7, "b": torch.cat([b.repeat(1, 20), torch.ones(30, 9)], dim=1)}
    twice = {name: rows.repeat(2, 1) for name, rows in other.items()}
    model = fitted(labels.repeat(2), torch.arange(30).repeat(2), **twice)
    torch.testing.assert_close(model(other), expected, atol=1e-3, rtol=0)


def test_what_is_missing_adds_nothing_and_what_is_wild_adds_a_bounded_amount():
    rows, labels = people(30, 3, 1, seed=0)
    model = fitted(labels, a=rows)
    terms = model.contributions({"a": torch.tensor([[torch.nan, 1e3, 1], [torch.inf, 1e9, 1]])})[
        "a"
    ]
    assert terms[:, 0].tolist() == [0, 0]
    assert terms[0, 1] == terms[1, 1] < 10


def test_by_default_it_reads_the_person_and_a_typo_gets_the_nearest_view():
    views = {name: View.vector(2) for name in ("dynamics", "demographics", "metadata")}
    assert Linear(views).reads == ("dynamics",)
    assert Linear(views, ["dynamics", "demographics"]).reads == ("dynamics", "demographics")
    with pytest.raises(UserError, match='Did you mean "dynamics"'):
        Linear(views, "dynamic")
