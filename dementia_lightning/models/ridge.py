"""Ridge regression on two classes, calibrated on its own leave-one-out scores."""

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

_PRIOR_SD = 2.5
"""Of the log-odds for each standard deviation of score, so that a perfect split stays finite."""
_LEAST_SLOPE = 0.02
"""Leave-one-out scores of noise run against the label, and must not turn the model round."""


def calibrated_ridge(
    vectors: Tensor, labels: Tensor, weights: Tensor, penalty: float
) -> tuple[Tensor, Tensor]:
    """The coefficients and intercept of the log-odds, from a row for each participant."""
    weights, targets = weights / weights.mean(), 2.0 * labels.double() - 1
    share, root = weights / weights.sum(), weights.sqrt()
    centre, offset = share @ vectors, share @ targets
    left, values, right = torch.linalg.svd(root[:, None] * (vectors - centre), full_matrices=False)
    shrunk = values / (values**2 + penalty)
    coefficients = (shrunk * ((root * (targets - offset)) @ left)) @ right

    fitted = (vectors - centre) @ coefficients + offset
    leverage = left.square() @ (values * shrunk) + share
    left_out = targets - (targets - fitted) / (1 - leverage)
    middle = share @ left_out
    spread = (share @ (left_out - middle).square()).sqrt().clamp(min=1e-6)
    logistic = LogisticRegression(alpha=_PRIOR_SD**-2)
    logistic.fit(((left_out - middle) / spread)[:, None].numpy(), labels.numpy(), weights.numpy())
    slope, intercept = float(logistic.coef_[0, 0]), float(logistic.intercept_[0])
    if slope < _LEAST_SLOPE:
        slope, intercept, middle = _LEAST_SLOPE, float((share @ labels.double()).logit()), offset
    gain = slope / spread
    return gain * coefficients, gain * (offset - centre @ coefficients - middle) + intercept
