"""How much each input moved one model's log-odds from that of an average training person."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor, nn
from torch.autograd.graph import allow_mutation_on_saved_tensors

from dementia_lightning.models.classifier import Classifier
from dementia_lightning.models.linear import Linear
from dementia_lightning.models.mcnn import MCNN
from dementia_lightning.models.vector import Standardise
from dementia_lightning.models.views import Batch

_STEPS = 32


@dataclass(frozen=True)
class Attribution:
    """A batch's log-odds, taken apart.

    Attributes:
        start: `(B,)` what is left without the terms.
        terms: For each view that can be told apart, `(B, features)`.
        averages: For each vector view, the training samples' `(features,)`.
    """

    start: Tensor
    terms: dict[str, Tensor]
    averages: dict[str, Tensor]


@torch.no_grad()
def attribute(model: Classifier, batch: Batch) -> Attribution:
    """Exact for `linear` and `mcnn`, and by integrated gradients behind a `Standardise`.

    Any other model has one term for all that it reads, from even odds.
    """
    # A subclass with a `forward` of its own may be another model altogether.
    if isinstance(model, Linear) and type(model).forward is Linear.forward:
        terms = model.contributions(batch)
        averages = dict(zip(model.reads, model.mean.split(model.widths), strict=True))
        return Attribution(model.intercept.expand(len(batch["index"])), terms, averages)
    if isinstance(model, MCNN) and type(model).forward is MCNN.forward:
        return _by_stream(model, batch)
    if scaler := smooth_scaler(model, batch):
        # An image's pixels are added up, and the sum does not depend on the steps.
        start, shares = integrated_gradients(model, scaler, batch, 1 if scaler.side else _STEPS)
        return Attribution(start, {scaler.view: shares}, {scaler.view: scaler.mean})
    logits = model(batch)
    return Attribution(torch.zeros_like(logits), {" and ".join(model.reads): logits[:, None]}, {})


def smooth_scaler(model: Classifier, batch: Batch) -> Standardise | None:
    """The `Standardise` through which a model reads its only view, if gradients reach it."""
    scalers = [module for module in model.modules() if isinstance(module, Standardise)]
    if not len(scalers) == len(model.reads) == 1 or model.all_streams():
        return None
    try:
        integrated_gradients(model, scalers[0], {name: rows[:1] for name, rows in batch.items()}, 1)
    except RuntimeError:  # A user's model may leave torch, as a forest does.
        return None
    return scalers[0]


def integrated_gradients(
    model: Classifier, scaler: Standardise, batch: Batch, steps: int = _STEPS
) -> tuple[Tensor, Tensor]:
    """The log-odds at the training mean, and each feature's share of the way from it.

    The gradient is averaged along a straight line (Sundararajan et al., 2017). What the steps
    miss is shared out in proportion, so that the shares add up exactly.
    """

    def logits_at(points: Tensor) -> Tensor:
        """From `(N, B, features)`, as `(N, B)`."""
        repeated = {name: torch.cat([rows] * len(points)) for name, rows in batch.items()}
        with scaler.register_forward_hook(lambda *_: points.flatten(0, 1)):
            logits: Tensor = model(repeated)
            return logits.view(len(points), -1)

    scaled = scaler(batch)
    path = torch.stack([scaled * (step + 0.5) / steps for step in range(steps)]).requires_grad_()
    with torch.enable_grad(), allow_mutation_on_saved_tensors():  # The SVM works in place.
        shares = torch.autograd.grad(logits_at(path).sum(), path)[0].mean(0) * scaled
    with torch.no_grad():
        start, end = logits_at(torch.stack([0 * scaled, scaled]))
    missed = end - start - shares.sum(1)
    weights = shares.abs() + 1e-12 * scaled.abs()
    return start, shares + missed[:, None] * (weights / weights.sum(1, keepdim=True)).nan_to_num()


def _by_stream(model: MCNN, batch: Batch) -> Attribution:
    """The normalisation holds the training mean, and only a linear layer follows it."""
    with outputs_of([model.norm]) as seen:
        logits = model(batch)
    terms = (seen[model.norm] - model.norm.bias) * model.classify.weight[0]
    widths = [stream.features for stream in model.all_streams()]
    by_view = dict(zip(model.reads, terms.split(widths, dim=1), strict=True))
    return Attribution(logits - terms.sum(1), by_view, {})


@contextmanager
def outputs_of(modules: list[nn.Module]) -> Iterator[dict[nn.Module, Any]]:
    """What these modules return while it is open, in the order in which they first do."""
    seen: dict[nn.Module, Any] = {}
    hooks = [m.register_forward_hook(lambda m, _, out: seen.update({m: out})) for m in modules]
    try:
        yield seen
    finally:
        for hook in hooks:
            hook.remove()


def on_score_scale(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rows of a start and terms that add up to a log-odds, as rows that add up to its score."""
    start, terms = log_odds[..., :1], log_odds[..., 1:]
    total, first = terms.sum(-1, keepdims=True), expit(start)
    is_flat = abs(total) < 1e-6
    slope = (expit(start + total) - first) / np.where(is_flat, 1, total)
    return np.concatenate([first, terms * np.where(is_flat, first * (1 - first), slope)], -1)
