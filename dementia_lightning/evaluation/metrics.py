"""Every metric of a run, at each level, with intervals over participants."""

from dataclasses import asdict, astuple
from math import hypot
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dementia_lightning.evaluation.auroc import Scores, auroc
from dementia_lightning.evaluation.intervals import Estimate, average, wilson
from dementia_lightning.evaluation.votes import levels
from dementia_lightning.runs.folder import Decision

METRICS = {
    "auroc": "AUROC",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1",
    "brier": "Brier",
}
"""The keys of a level in `metrics.json`, and their names for a reader."""


def evaluate(predictions: pd.DataFrame, decision: Decision, *, optimistic: bool) -> dict[str, Any]:
    """The content of `metrics.json`.

    The levels of the split `test` are at the top, and any other split's are under its name.
    """

    def of_split(split: str) -> dict[str, Any]:
        return {
            level: {name: as_plain(estimate) for name, estimate in measure(units).items()}
            for level, units in levels(predictions, decision, split).items()
        }

    others = sorted(set(predictions["split"].unique()) - {"test"})
    return {"optimistic": optimistic, **of_split("test"), **{s: of_split(s) for s in others}}


def as_plain(estimate: Estimate | None) -> dict[str, float | None]:
    """An estimate as it is stored: `value`, `low` and `high`, all `None` if it is undefined."""
    return asdict(estimate) if estimate else dict.fromkeys(("value", "low", "high"))


def from_plain(stored: dict[str, Any]) -> Estimate | None:
    """The inverse of `as_plain`."""
    return None if stored["value"] is None else Estimate(**stored)


def measure(units: pd.DataFrame) -> dict[str, Estimate | None]:
    """Each of `METRICS` for one table of `levels`: per repeat, and then averaged."""
    repeats = [_of_repeat(rows) for _, rows in units.groupby("repeat")]
    area = auroc(Scores.of(units))
    means = {name: average(repeat[name] for repeat in repeats) for name in list(METRICS)[1:]}
    return {"auroc": area.estimate() if area else None, **means}


def confusion(units: pd.DataFrame) -> NDArray[np.float64]:
    """Counts per repeat, `(2, 2)`: the label by row and the decision by column."""
    cells = 2 * units["label"].to_numpy(int) + units["positive"].to_numpy(int)
    return np.bincount(cells, minlength=4).reshape(2, 2) / int(units["repeat"].nunique())


def _of_repeat(units: pd.DataFrame) -> dict[str, Estimate | None]:
    person = units["participant"].factorize()[0]
    is_case, positive = units["label"].to_numpy(bool), units["positive"].to_numpy(bool)
    right, everyone = is_case == positive, np.ones_like(is_case)

    def mean(values: NDArray[Any], among: NDArray[np.bool_]) -> Estimate | None:
        """A person's rows may all agree, so the interval counts people (Kish's number)."""
        rows = np.bincount(person[among])
        if not rows.any():
            return None
        return wilson(float(values[among].mean()), float(rows.sum() ** 2 / (rows @ rows)))

    sensitivity, specificity = mean(right, is_case), mean(right, ~is_case)
    overlap = mean(right, is_case | positive)
    return {
        "accuracy": mean(right, everyone),
        "balanced_accuracy": _midpoint(sensitivity, specificity),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "precision": mean(right, positive),
        # F1 rises with the overlap of cases and positives, which is a proportion.
        "f1": Estimate(*(2 * j / (1 + j) for j in astuple(overlap))) if overlap else None,
        "brier": mean((units["score"].to_numpy() - is_case) ** 2, everyone),
    }


def _midpoint(a: Estimate | None, b: Estimate | None) -> Estimate | None:
    """The mean of two independent proportions, by Newcombe's square-and-add rule."""
    if a is None or b is None:
        return None
    value = (a.value + b.value) / 2
    below, above = (
        hypot(a.value - a.low, b.value - b.low),
        hypot(a.high - a.value, b.high - b.value),
    )
    return Estimate(value, value - below / 2, value + above / 2)
