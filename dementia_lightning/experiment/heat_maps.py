"""Where in an image view a model finds what raises or lowers its log-odds."""

from contextlib import ExitStack
from typing import Any

import cv2
import torch
from torch import Tensor, nn

from dementia_lightning.experiment.attribution import (
    integrated_gradients,
    outputs_of,
    smooth_scaler,
)
from dementia_lightning.models.classifier import Classifier
from dementia_lightning.models.stream import Stream
from dementia_lightning.models.views import Batch

_FEWEST_CELLS = 7
"""A side of the coarsest map that shows a place: that of a ResNet's last block at 224 pixels."""


def heat_maps(model: Classifier, batch: Batch) -> dict[str, Any]:
    """For a batch of one sample, each image view's signed map."""
    if (scaler := smooth_scaler(model, batch)) and scaler.side:
        shares = integrated_gradients(model, scaler, batch)[1]
        return {scaler.view: shares.view(-1, scaler.side, scaler.side).sum(0).cpu().numpy()}
    return grad_cam(model, batch)


def grad_cam(model: Classifier, batch: Batch) -> dict[str, Any]:
    """Each stream's signed map of what raises the log-odds (Selvaraju et al., 2017).

    A small image leaves the last block too few cells, so an earlier one is read. There each cell
    keeps its own gradient, as their mean no longer says what a channel does. That is noisy, and
    is smoothed a little.
    """
    seen: dict[Stream, Tensor] = {}
    earlier = {stream: _earlier_block(stream, batch) for stream in model.all_streams()}

    def watch(stream: Stream) -> Any:
        block = earlier[stream] or _last_block(stream)

        def again(_: Any, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
            # A transformer reads only its class token after this block, so its input is watched.
            is_tokens = output.ndim == 3
            seen[stream] = (inputs[0] if is_tokens else output).detach().requires_grad_()
            result: Tensor = block.forward(seen[stream]) if is_tokens else seen[stream].clone()
            return result

        return block.register_forward_hook(again)

    with ExitStack() as hooks, torch.enable_grad():
        for stream in earlier:
            hooks.enter_context(watch(stream))
        logit = model(batch).sum()
        gradients = torch.autograd.grad(logit, list(seen.values())) if seen else ()
    maps = {}
    for (stream, features), gradient in zip(seen.items(), gradients, strict=True):
        channels_first = features.ndim == 4 and not stream.channels_last
        values, slopes = (
            (x[0].movedim(0, -1) if channels_first else x[0]).flatten(0, -2)
            for x in (features.detach(), gradient)
        )
        if features.ndim == 4:
            height, width = features.shape[2:] if channels_first else features.shape[1:3]
        else:
            height, width = _patch_grid(len(values), *batch[stream.view].shape[2:])
        patches = slice(-height * width, None)  # Class and register tokens come before them.
        weights = slopes if earlier[stream] else slopes[patches].mean(0)
        heat = (values[patches] * weights).sum(1).view(height, width).cpu().numpy()
        maps[stream.view] = cv2.GaussianBlur(heat, (3, 3), 0.6) if earlier[stream] else heat
    return maps


def _last_block(stream: Stream) -> nn.Module:
    layers = stream.trunk.layers if stream.finetune == "head" else stream.tail
    return layers.get_submodule(stream.last_block)


def _earlier_block(stream: Stream, batch: Batch) -> nn.Module | None:
    """The last layer with enough cells, if a convolutional network's last block has too few."""
    if stream.channels_last or min(batch[stream.view].shape[2:]) >= 32 * _FEWEST_CELLS:
        return None
    with (
        torch.no_grad(),
        outputs_of([*stream.trunk.layers.modules(), *stream.tail.modules()]) as seen,
    ):
        stream(batch)
    maps = {m: out for m, out in seen.items() if isinstance(out, Tensor) and out.ndim == 4}
    fine = [module for module, out in maps.items() if min(out.shape[2:]) >= _FEWEST_CELLS]
    last = _last_block(stream)
    return fine[-1] if fine and last in maps and last not in fine else None


def _patch_grid(tokens: int, height: int, width: int) -> tuple[int, int]:
    """The rows and columns of the smallest square patches that are no more than the tokens."""
    side = next(s for s in range(1, height + 1) if (height // s) * (width // s) <= tokens)
    return height // side, width // side
