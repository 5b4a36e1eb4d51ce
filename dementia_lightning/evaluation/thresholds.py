"""A threshold for a wanted sensitivity, and what it would mean in a clinic."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from dementia_lightning.errors import require_number
from dementia_lightning.evaluation.auroc import Floats
from dementia_lightning.evaluation.intervals import Estimate, average
from dementia_lightning.evaluation.metrics import measure


@dataclass(frozen=True)
class Target:
    """The keys under `decision`. It is false if neither is given.

    Attributes:
        sensitivity: The share of cases to find. Without it, the model's own rule decides.
        prevalence: The share of cases where it will be used. By default it is the cohort's.
    """

    sensitivity: float | None = None
    prevalence: float | None = None

    def __post_init__(self) -> None:
        if self.sensitivity is not None:
            require_number("decision.sensitivity", self.sensitivity, 0.01, 1)
        if self.prevalence is not None:
            require_number("decision.prevalence", self.prevalence, 0.0001, 0.9999)

    def __bool__(self) -> bool:
        return bool(self.sensitivity or self.prevalence)

    def over(self, other: "Target") -> "Target":
        """This one, with what it lacks taken from `other`."""
        return Target(self.sensitivity or other.sensitivity, self.prevalence or other.prevalence)


@dataclass(frozen=True)
class OperatingPoint:
    """What a target's decisions reached, on people who had no say in their threshold.

    Attributes:
        wanted: The target's sensitivity.
        threshold: The lowest positive score for a new person, or `None` for the model's own rule.
        sensitivity: As reached.
        specificity: Likewise.
        prevalence: The target's, or the cohort's.
        ppv: The share of positive decisions that are right, at that prevalence.
        npv: Likewise, of negative ones. Each is `None` if there would be no such decision.
        external: Whether it was judged on an external cohort.
        picked: Whether its run was picked as the best on the people who judge it.
    """

    wanted: float | None
    threshold: float | None
    sensitivity: Estimate
    specificity: Estimate
    prevalence: float
    ppv: Estimate | None
    npv: Estimate | None
    external: bool
    picked: bool = False


def operating_point(
    people: pd.DataFrame, target: Target, external: pd.DataFrame | None = None
) -> OperatingPoint | None:
    """From test scores by participant, or `None` if too few of a class were tested.

    With `external` scores, those are judged by the threshold that `people` give.
    """
    judged, threshold = people if external is None else external, None
    if wanted := target.sensitivity:
        cases = people[people["label"] == 1]
        threshold = float(cases.groupby("repeat")["score"].agg(_threshold, wanted).median())
        own = _from_the_others(people, wanted) if external is None else threshold
        if np.isnan(own).any():
            return None
        judged = judged.assign(positive=judged["score"] >= own)
    found = measure(judged)
    if not ((sensitivity := found["sensitivity"]) and (specificity := found["specificity"])):
        return None
    prevalence = target.prevalence or float(judged["label"].mean())
    return OperatingPoint(
        wanted,
        threshold,
        sensitivity,
        specificity,
        prevalence,
        _predictive_value(sensitivity, specificity, prevalence),
        _predictive_value(specificity, sensitivity, 1 - prevalence),
        external is not None,
    )


def over_seeds(points: Sequence[OperatingPoint | None], *, picked: bool) -> OperatingPoint | None:
    """The mean of what each seed reached, with the first one's threshold."""
    if not (found := [point for point in points if point]):
        return None
    rates = ("sensitivity", "specificity", "ppv", "npv")
    means: Any = {name: average(getattr(point, name) for point in found) for name in rates}
    return replace(found[0], picked=picked, **means)


def net_benefit(
    sensitivity: Floats | float, specificity: Floats | float, prevalence: float, risks: Floats
) -> Floats:
    """Cases found for each person screened, less false alarms weighed by the odds of `risks`.

    A clinic's risk is that from which it would refer someone (Vickers and Elkin, 2006).
    """
    return sensitivity * prevalence - (1 - specificity) * (1 - prevalence) * risks / (1 - risks)


def benefit_by_risk(people: pd.DataFrame, prevalence: float, risks: Floats) -> Floats:
    """The net benefit of referring those whose score at this prevalence reaches each risk."""
    odds = risks / (1 - risks) * (1 - prevalence) / prevalence  # Scores assume even odds.
    controls, cases = (
        (people["score"][people["label"] == n].to_numpy()[:, None] >= odds / (1 + odds)).mean(
            axis=0
        )
        for n in (0, 1)
    )
    return net_benefit(cases, 1 - controls, prevalence, risks)


def _threshold(cases: pd.Series, sensitivity: float) -> float:
    """A new case falls under the k-th lowest of m with a chance of k / (m + 1)."""
    return float(np.quantile(cases, 1 - sensitivity, method="weibull"))


def _from_the_others(people: pd.DataFrame, sensitivity: float) -> pd.Series:
    """Each row's threshold, from the cases in the other folds of its repeat.

    Where a repeat has one test set, it is from the other people in that.
    """
    thresholds = pd.Series(np.nan, people.index)
    for _, rows in people.groupby("repeat"):
        part = rows["fold" if rows["fold"].nunique() > 1 else "participant"]
        for name, members in rows.groupby(part):
            others = rows["score"][(rows["label"] == 1) & (part != name)]
            thresholds[members.index] = _threshold(others, sensitivity) if len(others) else np.nan
    return thresholds


def _predictive_value(found: Estimate, spared: Estimate, share: float) -> Estimate | None:
    """Bayes' rule for a class with this `share`, at both rates' values and at their limits."""

    def value(hits: float, correct_rejections: float) -> float:
        right, wrong = hits * share, (1 - correct_rejections) * (1 - share)
        return right / (right + wrong)

    if found.value == 0 and spared.value == 1:
        return None
    return Estimate(
        *(value(getattr(found, e), getattr(spared, e)) for e in ("value", "low", "high"))
    )
