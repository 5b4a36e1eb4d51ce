"""How many people would probably settle a question that a cohort leaves open.

A test's z grows with the root of the number of people. So the size follows from the z that this
cohort gave, or from that of the smallest effect worth finding if the cohort showed less.
"""

from math import ceil, floor, log10, sqrt

from scipy.special import ndtri

from dementia_lightning.evaluation.auroc import Auroc
from dementia_lightning.evaluation.intervals import LEVEL, Estimate, Z

POWER = 0.8
SMALLEST_AUROC, SMALLEST_DIFFERENCE = 0.6, 0.05
_LEAST_GROWTH = 1.5


def for_signal(p: float, area: Auroc) -> int:
    """For a test against chance, or against what is known, that gave `p`."""
    spread = sqrt(area.dependence(SMALLEST_AUROC) * area.expected_variance(SMALLEST_AUROC))
    z = max(float(ndtri(1 - p)), (SMALLEST_AUROC - 0.5) / spread)
    return _size(area, z, float(ndtri(1 - LEVEL)))


def for_difference(gap: Estimate, area: Auroc) -> int:
    """For a difference in AUROC whose interval holds 0."""
    spread = max(gap.high - gap.value, gap.value - gap.low) / Z
    return _size(area, max(gap.value, SMALLEST_DIFFERENCE) / spread, Z)


def _size(area: Auroc, z: float, critical: float) -> int:
    """Rounded up to two digits, as it is a rough figure."""
    growth = max(((critical + float(ndtri(POWER))) / z) ** 2, _LEAST_GROWTH)
    people = (area.cases + area.controls) * growth
    step: int = 10 ** max(floor(log10(people)) - 1, 1)
    return ceil(people / step) * step
