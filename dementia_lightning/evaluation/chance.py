"""Whether a sweep's scores follow the label, beyond chance or beyond what is already known."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from dementia_lightning.evaluation.auroc import Floats, Integers
from dementia_lightning.evaluation.candidates import Candidate

PERMUTATIONS = 999
_NORM = 4
"""With 2, a sum of squares, one run that works is lost among many that do not."""


def signal_p(runs: Sequence[Candidate], known: Floats | None = None) -> float:
    """The p-value of the runs' scores saying nothing of the label, apart from what is `known`.

    The statistic is a norm, over the runs that lean the right way, of the covariance of people's
    standing with their label. Both are first regressed on the known variables.

    Args:
        runs: All that the best is picked from.
        known: `(people, variables)`.
    """
    labels = runs[0].seeds[0].labels
    people = len(labels)
    design = np.column_stack([np.ones(people), *([] if known is None else [known])])
    freedom = people - 1 - np.linalg.matrix_rank(design)
    if freedom < 1 or not runs[0].areas:
        return 1.0
    table = np.column_stack([labels, *(run.standing for run in runs)])
    residuals = (table - design @ np.linalg.lstsq(design, table)[0]).round(9)
    label, standings = residuals[:, 0], residuals[:, 1:]
    observed, shuffled = (
        np.linalg.norm(np.maximum(y @ standings, 0), _NORM, axis=-1) ** 2
        for y in (label, label[_shuffles(people)])
    )
    # Under cross-validation each of a pair trains the other's model, which doubles the variance.
    # Many repeats add a little to that.
    area = runs[0].area
    inflation = max(2, 0.95 * area.dependence(0.5)) if area.crossed else 1
    return _p_value(observed / inflation * freedom / (people - 1), shuffled)


def tracking_p(runs: Sequence[Candidate], trait: Floats) -> float:
    """The p-value of the runs' mean standing being unrelated to a trait within each class.

    Args:
        runs: The models.
        trait: `(people, columns)`: a number, or a column for each category. NaN is unknown.
    """
    labels, standing = runs[0].seeds[0].labels, np.mean([run.standing for run in runs], axis=0)
    observed, shuffled = np.zeros(trait.shape[1]), np.zeros((PERMUTATIONS, trait.shape[1]))
    random, ranks = np.random.default_rng(0), pd.DataFrame(trait).rank().to_numpy()
    for members in (~np.isnan(trait).any(axis=1) & (labels == side) for side in (False, True)):
        if members.any():
            own = standing[members] - standing[members].mean()
            observed += own @ ranks[members]
            shuffled += random.permuted(np.tile(own, (PERMUTATIONS, 1)), axis=1) @ ranks[members]
    return _p_value(float(observed @ observed), np.sum(shuffled**2, axis=1))


def _p_value(observed: float, shuffled: Floats) -> float:
    return float(1 + np.sum(shuffled >= observed - 1e-9)) / (PERMUTATIONS + 1)


@lru_cache(maxsize=2)
def _shuffles(people: int) -> Integers:
    return np.random.default_rng(0).permuted(np.tile(np.arange(people), (PERMUTATIONS, 1)), axis=1)
