"""A run's fold models together: their scores, and what each input added to them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from dementia_lightning.cache import Cache
from dementia_lightning.data.batches import Columns
from dementia_lightning.data.module import view_columns
from dementia_lightning.data.sampling import EvenBatches
from dementia_lightning.errors import refuse
from dementia_lightning.experiment.attribution import Attribution, attribute
from dementia_lightning.experiment.heat_maps import heat_maps
from dementia_lightning.experiment.reuse import TrunkOutputs
from dementia_lightning.features.pictures import as_rgb
from dementia_lightning.features.preparation import Prepared
from dementia_lightning.features.samples import Samples
from dementia_lightning.models.classifier import load_model
from dementia_lightning.models.linear import Linear
from dementia_lightning.models.stream import move_together
from dementia_lightning.models.views import Batch
from dementia_lightning.progress import progress
from dementia_lightning.runs.folder import Run
from dementia_lightning.views import DTYPES

_BATCH = 64
_MOST_MODELS_MAPPED = 5


@dataclass(frozen=True)
class Parts:
    """One model's log-odds for one recording's samples, taken apart.

    Attributes:
        inputs: Each one's view and column. The column is empty for a whole view.
        log_odds: `(samples, 1 + inputs)`: the start, and then each input's term.
        averages: `(inputs,)` of the model's training samples, or NaN for a whole view.
    """

    inputs: list[tuple[str, str]]
    log_odds: NDArray[np.float64]
    averages: NDArray[np.float64]


class FoldModels:
    """Every fold's model, on one device."""

    def __init__(self, run: Run, device: torch.device) -> None:
        self.device = device
        self._checkpoints = run.checkpoints()
        self._categories = run.info.preprocessing["categories"]
        self._load()
        self.reads = self.models[0].reads

    def _load(self, flow: Collection[str] = ()) -> None:
        self.models = [load_model(path, flow) for path in self._checkpoints]
        move_together(self.models, self.device)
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

    def attributions(
        self, columns: Columns, trunks: TrunkOutputs, is_wanted: NDArray[np.bool_]
    ) -> Iterator[tuple[int, Parts]]:
        """A recording's number and its `Parts`, where `(recordings, models)` `is_wanted`."""
        counts = [len(samples) for samples in trunks.prepared.samples]
        indices = torch.arange(sum(counts)).split(counts)
        for model, wanted in zip(self.models, is_wanted.T, strict=True):
            reused = Columns(trunks.in_place_of(columns.columns, model))
            for row in np.flatnonzero(wanted).tolist():
                batches = [self._batch(reused, index) for index in indices[row].split(_BATCH)]
                yield row, self._parts([attribute(model, batch) for batch in batches])

    def _parts(self, batches: Sequence[Attribution]) -> Parts:
        """An image's features have no names, so each image view is one input."""
        first, unknown = batches[0], torch.full((1,), torch.nan, device=self.device)
        names = {view: self.views[view].names if view in self.views else () for view in first.terms}
        names = {view: own if view in first.averages else () for view, own in names.items()}

        def joined(each: Attribution) -> Tensor:
            terms = [t if names[view] else t.sum(1, keepdim=True) for view, t in each.terms.items()]
            return torch.cat([each.start[:, None], *terms], dim=1)

        averages = [first.averages[view] if own else unknown for view, own in names.items()]
        return Parts(
            [(view, name) for view, own in names.items() for name in own or [""]],
            torch.cat([*map(joined, batches)]).cpu().double().numpy(),
            torch.cat(averages).cpu().double().numpy(),
        )

    def contributions(
        self, columns: Columns, trunks: TrunkOutputs, is_fair: NDArray[np.bool_]
    ) -> pd.DataFrame | None:
        """For a linear model, a row for each recording that adds up to its log-odds.

        `is_fair` is `(recordings, models)`: which models count for each.
        """
        if not isinstance(self.models[0], Linear):
            return None
        totals: dict[int, Any] = dict.fromkeys(range(len(is_fair)), 0)
        for row, parts in self.attributions(columns, trunks, is_fair):
            totals[row] = totals[row] + parts.log_odds.mean(0) / is_fair[row].sum()
        names = [f"{view}: {name}" if name else view for view, name in parts.inputs]
        return pd.DataFrame(np.array([*totals.values()]), columns=["intercept", *names])

    def evidence(
        self, columns: Columns, sample: int, folds: list[int]
    ) -> dict[str, tuple[NDArray[Any], NDArray[np.float32]]]:
        """One sample's image views as RGB, each with a map of what raises the log-odds."""
        batch = self._batch(columns, torch.tensor([sample]))
        maps = [heat_maps(self.models[fold], batch) for fold in folds[:_MOST_MODELS_MAPPED]]
        return {
            view: (
                as_rgb(self.views[view], batch[view][0].cpu().numpy()),
                np.mean([each[view] for each in maps], axis=0),
            )
            for view in maps[0]
        }

    def _batch(self, columns: Columns, index: Tensor) -> Batch:
        return {name: rows.to(self.device) for name, rows in columns[index].items()}
