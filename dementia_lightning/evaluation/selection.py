"""What picking the best of many runs does to its score."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.evaluation.auroc import Floats, Scores, weighted_pairs

RESAMPLES = 1000

Replicates = Sequence[Scores]
"""One configuration's participant scores under each of its seeds."""


def _pairs(
    rivals: Sequence[Replicates], as_case: NDArray[np.float32], as_control: NDArray[np.float32]
) -> tuple[Floats, Floats]:
    """The pairs won and met, each `(rivals, draws)`, averaged over seeds."""
    counts = np.array(
        [
            np.mean([weighted_pairs(seed, as_case, as_control) for seed in seeds], axis=0)
            for seeds in rivals
        ]
    )
    return counts[:, 0], counts[:, 1]


def corrected_auroc(rivals: Sequence[Replicates]) -> float:
    """Bootstrap bias correction (Tsamardinos et al. 2018).

    Each resample of participants picks its own best rival, which is then scored on the people that
    the resample left out. Rivals that tie share the pick.
    """
    is_case = rivals[0][0].labels[:, None]
    # Poisson counts, unlike a fixed total, can leave out both people of the smallest test set.
    drawn = np.random.default_rng(0).poisson(size=(len(is_case), RESAMPLES))
    weights = np.hstack([drawn, drawn == 0]).astype(np.float32, order="C")
    wins, pairs = _pairs(rivals, weights * is_case, weights * ~is_case)
    inside = np.divide(wins, pairs, out=np.full_like(wins, 0.5), where=pairs > 0)[:, :RESAMPLES]
    picked = inside >= inside.max(axis=0) - 1e-9
    share = picked / picked.sum(axis=0)
    return float((share * wins[:, RESAMPLES:]).sum() / (share * pairs[:, RESAMPLES:]).sum())
