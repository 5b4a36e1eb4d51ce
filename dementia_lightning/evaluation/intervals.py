"""A value with its 95% interval, and the interval of a proportion."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist, fmean

import numpy as np

LEVEL = 0.05
"""How often a test may make a false claim."""
Z = NormalDist().inv_cdf(1 - LEVEL / 2)


@dataclass(frozen=True)
class Estimate:
    """A value and the ends of its 95% interval."""

    value: float
    low: float
    high: float


def wilson(share: float, people: float) -> Estimate:
    """Wilson's interval. It also bounds any other mean of values from 0 to 1."""
    pull = Z**2 / people
    centre = (share + pull / 2) / (1 + pull)
    half = sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4) / (1 + pull)
    return Estimate(share, min(max(centre - half, 0), share), max(min(centre + half, 1), share))


def hedges_g(cases: Collection[float], controls: Collection[float]) -> Estimate | None:
    """The difference of two means in pooled standard deviations, less its small-sample bias."""
    a, b = len(cases), len(controls)
    if min(a, b) < 2:
        return None
    pooled = ((a - 1) * np.var(list(cases), ddof=1) + (b - 1) * np.var(list(controls), ddof=1)) / (
        a + b - 2
    )
    if not pooled > 0:
        return None
    g = (fmean(cases) - fmean(controls)) / sqrt(pooled) * (1 - 3 / (4 * (a + b) - 9))
    half = Z * sqrt(1 / a + 1 / b + g**2 / (2 * (a + b)))
    return Estimate(g, g - half, g + half)


def average(estimates: Iterable[Estimate | None]) -> Estimate | None:
    """The mean of the defined estimates. They share their people, so the interval stays as wide."""
    defined = [(e.value, e.low, e.high) for e in estimates if e is not None]
    return Estimate(*map(fmean, zip(*defined, strict=True))) if defined else None
