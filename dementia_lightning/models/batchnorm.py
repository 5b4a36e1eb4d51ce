"""Measuring BatchNorm's statistics again, once the weights are trained."""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from dementia_lightning.models.views import Batch

_ENOUGH_SAMPLES = 256


@torch.no_grad()
def estimate_statistics(
    modules: Sequence[nn.Module], forward: Callable[[Batch], object], batches: Iterable[Batch]
) -> None:
    """Set the statistics of the BatchNorm layers among `modules` from shuffled training batches."""
    layers = [module for module in modules if isinstance(module, _BatchNorm)]
    if not layers:
        return
    before = [(layer.momentum, layer.training) for layer in layers]
    for layer in layers:
        layer.reset_running_stats()
        layer.momentum, layer.training = None, True  # No momentum gives the plain average.
    seen = 0
    for batch in batches:
        forward(batch)
        if (seen := seen + len(batch["label"])) >= _ENOUGH_SAMPLES:
            break
    for layer, state in zip(layers, before, strict=True):
        layer.momentum, layer.training = state
