"""A run's fold models together: their scores, and Grad-CAM maps that explain them."""

from collections.abc import Collection
from contextlib import ExitStack
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from dementia_lightning.cache import Cache
from dementia_lightning.data.batches import Columns, EvenBatches
from dementia_lightning.data.module import view_columns
from dementia_lightning.errors import refuse
from dementia_lightning.experiment.reuse import TrunkOutputs
from dementia_lightning.features.pictures import as_rgb
from dementia_lightning.features.preparation import Prepared
from dementia_lightning.features.samples import Samples
from dementia_lightning.models.classifier import Classifier, load_model
from dementia_lightning.models.linear import Linear
from dementia_lightning.models.stream import Stream
from dementia_lightning.models.views import Batch
from dementia_lightning.progress import progress
from dementia_lightning.runs.folder import Run
from dementia_lightning.views import DTYPES

_BATCH = 64
_MOST_MODELS_EXPLAINED = 5


class FoldModels:
    """Every fold's model, on one device."""

    def __init__(self, run: Run, device: torch.device) -> None:
        self.device = device
        self._checkpoints = run.checkpoints()
        self._categories = run.info.preprocessing["categories"]
        self._load()
        self.reads = self.models[0].reads

    def _load(self, flow: Collection[str] = ()) -> None:
        self.models = [load_model(path, flow).to(self.device) for path in self._checkpoints]
        self.views = self.models[0].declared_views

    def mismatch(self, samples: Samples) -> str | None:
        """Why the models cannot read a recording's views, if they differ from the cohort's."""
        for name in self.reads:
            if name not in samples.arrays or name not in self.views:
                continue
            array, trained, new = samples.arrays[name], self.views[name], samples.declared.get(name)
            difference = None
            if array.shape != (len(samples), *trained):
                difference = f"has the shape {array.shape} and not {(len(samples), *trained)}"
            elif new and trained.names:
                difference = new.difference(trained)
            if difference:
                return f'its view "{name}" {difference}, as it was in training.'
        return None

    def batches(self, prepared: Prepared, cache: Cache) -> Columns:
        """The views that the models read, for any of these recordings' samples."""
        found = [(recording, self.mismatch(samples)) for recording, samples in prepared.pairs()]
        refuse([f"{recording.name}: {why}" for recording, why in found if why])
        columns = view_columns(prepared, self._categories, self.reads, cache)
        # Format 1 took any image of floats for flow, and did not record which views those were.
        rgb = [name for name, view in self.views.items() if view.kind == "rgb" and name in columns]
        if flow := [name for name in rgb if columns[name].arrays[0].dtype != DTYPES["rgb"]]:
            self._load(flow)
        refuse(
            [
                f'The view "{name}" was uint8 RGB in training, and is no longer. Train again.'
                for name in flow
                if self.views[name].kind == "rgb"
            ]
        )
        return Columns(columns)

    @torch.inference_mode()
    def scores(self, columns: Columns, trunks: TrunkOutputs) -> NDArray[np.float64]:
        """`(samples, models)` probabilities. A trunk that the models share runs once."""
        samples = torch.arange(sum(map(len, trunks.prepared.samples)))
        batches, scores = EvenBatches(samples, _BATCH, shuffle=False), []
        for model in progress(self.models, "Scoring", unit="model"):
            reused = Columns(trunks.in_place_of(columns.columns, model))
            scores.append(torch.cat([model.predict_step(self._batch(reused, i)) for i in batches]))
        return torch.stack(scores, dim=1).numpy()

    @torch.inference_mode()
    def contributions(
        self, columns: Columns, trunks: TrunkOutputs, is_fair: NDArray[np.bool_]
    ) -> pd.DataFrame | None:
        """For a linear model, a row for each recording that adds up to its log-odds.

        An image's features have no names, so each image view is one column. `is_fair` is
        `(recordings, models)`: which models count for each.
        """
        linear = [model for model in self.models if isinstance(model, Linear)]
        if not linear:
            return None
        names = {
            view: [f"{view}: {name}" for name in self.views[view].names] or [view]
            for view in self.reads
        }
        counts = [len(samples) for samples in trunks.prepared.samples]
        total = np.zeros((len(counts), 1 + sum(map(len, names.values()))))
        shares = is_fair / is_fair.sum(axis=1, keepdims=True)
        for model, share in zip(linear, shares.T, strict=True):
            reused = Columns(trunks.in_place_of(columns.columns, model))
            for row, index in enumerate(torch.arange(sum(counts)).split(counts)):
                terms = model.contributions(self._batch(reused, index))
                means = [t.mean(0).view(len(names[v]), -1).sum(1) for v, t in terms.items()]
                total[row] += share[row] * torch.cat([model.intercept[None], *means]).cpu().numpy()
        return pd.DataFrame(total, columns=["intercept", *chain(*names.values())])

    def evidence(
        self, columns: Columns, sample: int, folds: list[int], *, positive: bool
    ) -> dict[str, tuple[NDArray[Any], NDArray[np.float32]]]:
        """One sample's image views as RGB, each with its Grad-CAM for a class, from 0 to 1."""
        batch = self._batch(columns, torch.tensor([sample]))
        maps = [grad_cam(self.models[fold], batch) for fold in folds[:_MOST_MODELS_EXPLAINED]]
        sign = 1 if positive else -1
        total = {view: (sign * np.sum([m[view] for m in maps], 0)).clip(min=0) for view in maps[0]}
        peak = max([1e-12, *(heat.max() for heat in total.values())])
        return {
            view: (as_rgb(self.views[view], batch[view][0].cpu().numpy()), heat / peak)
            for view, heat in total.items()
        }

    def _batch(self, columns: Columns, index: Tensor) -> Batch:
        return {name: rows.to(self.device) for name, rows in columns[index].items()}


def grad_cam(model: Classifier, batch: Batch) -> dict[str, Any]:
    """Each stream's signed map of what raises the log-odds (Selvaraju et al., 2017)."""
    seen: dict[Stream, Tensor] = {}

    def watch(stream: Stream) -> Any:
        block = (stream.trunk.layers if stream.finetune == "head" else stream.tail).get_submodule(
            stream.last_block
        )

        def again(_: Any, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
            # A transformer reads only its class token after this block, so its input is watched.
            is_tokens = output.ndim == 3
            seen[stream] = (inputs[0] if is_tokens else output).detach().requires_grad_()
            result: Tensor = block.forward(seen[stream]) if is_tokens else seen[stream].clone()
            return result

        return block.register_forward_hook(again)

    with ExitStack() as hooks, torch.enable_grad():
        for stream in model.all_streams():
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
        heat = values[patches] @ slopes[patches].mean(0)
        maps[stream.view] = heat.view(height, width).cpu().numpy()
    return maps


def _patch_grid(tokens: int, height: int, width: int) -> tuple[int, int]:
    """The rows and columns of the smallest square patches that are no more than the tokens."""
    side = next(s for s in range(1, height + 1) if (height // s) * (width // s) <= tokens)
    return height // side, width // side
