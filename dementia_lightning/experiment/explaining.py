"""The reasons for one run's scores, from its fold models."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from dementia_lightning.data.batches import Columns
from dementia_lightning.evaluation.votes import mean_score
from dementia_lightning.experiment.attribution import on_score_scale
from dementia_lightning.experiment.fold_models import FoldModels, Parts
from dementia_lightning.experiment.reuse import TrunkOutputs
from dementia_lightning.features.glossary import Glossary, Measure, glossary_of
from dementia_lightning.features.tables import COVARIATE, measures_table
from dementia_lightning.reporting.explanation import Compared, HeatMap, Move, Reasons
from dementia_lightning.runs.folder import RunInfo


@dataclass(frozen=True)
class Explainer:
    """A run's models, and the views of the recordings that they have scored."""

    info: RunInfo
    models: FoldModels
    views: Columns
    trunks: TrunkOutputs

    def reasons(
        self,
        is_wanted: NDArray[np.bool_],
        scores: Sequence[NDArray[np.float64]],
        *,
        with_maps: bool,
    ) -> dict[str, Reasons]:
        """By name, the reasons of the recordings that `(recordings, models)` `is_wanted` picks.

        `scores` has each recording's samples' scores.
        """
        prepared, found = self.trunks.prepared, defaultdict[int, list[Parts]](list)
        for row, parts in self.models.attributions(self.views, self.trunks, is_wanted):
            found[row].append(self._pooled(parts))
        measures, edges = measures_table(prepared), np.cumsum([0, *map(len, scores)])
        reasons = {}
        for row in sorted(found):
            samples = torch.arange(edges[row], edges[row + 1])
            folds = np.flatnonzero(is_wanted[row])
            own = measures.iloc[samples.numpy()]
            reasons[prepared.recordings[row].name] = Reasons(
                *self._moves(found[row], samples),
                [float(self._as_score(parts.log_odds).sum()) for parts in found[row]],
                self._heat_maps(own["time"], scores[row], folds.tolist()) if with_maps else (),
                self._compared(own),
                self._glossary.units_explained,
            )
        return reasons

    @cached_property
    def _glossary(self) -> Glossary:
        return glossary_of(self.info.preprocessing["extractor"])

    def _pooled(self, parts: Parts) -> Parts:
        """The mean of the samples, on the scale on which the run averages them."""
        rows = parts.log_odds if self.info.decision == "odds" else on_score_scale(parts.log_odds)
        return Parts(parts.inputs, rows.mean(0), parts.averages)

    def _as_score(self, pooled: NDArray[np.float64]) -> NDArray[np.float64]:
        return on_score_scale(pooled) if self.info.decision == "odds" else pooled

    def _moves(self, folds: Sequence[Parts], samples: torch.Tensor) -> tuple[float, list[Move]]:
        mean = np.mean([parts.log_odds for parts in folds], axis=0)
        start, *terms = self._as_score(mean).tolist()
        # A fold that never saw a feature holds 0 as its mean, and gives it no weight.
        averages = pd.DataFrame(np.where(p.log_odds[1:] != 0, p.averages, np.nan) for p in folds)
        values, units = dict[tuple[str, str], float](), dict[tuple[str, str], str]()
        for view in {view for view, column in folds[0].inputs if column}:
            declared = self.models.views[view]
            keys = [(view, column) for column in declared.names]
            rows = pd.DataFrame(self.views.columns[view][samples].numpy())
            values |= dict(zip(keys, rows.mean(), strict=True))
            units |= dict(zip(keys, declared.units, strict=True))
        moves = []
        for key, term, average in zip(folds[0].inputs, terms, averages.mean(), strict=True):
            view, column = key
            if not column:
                moves.append(Move(Measure(self._glossary.picture(view).name), term))
            elif term:
                named = self._categories.get(key, self._glossary.measure(column, view, units[key]))
                moves.append(Move(named, term, values[key] ** named.power, average**named.power))
        return start, moves

    @cached_property
    def _categories(self) -> dict[tuple[str, str], Measure]:
        """The columns that stand for one category each, which a checkpoint only numbers."""
        named = {}
        for key, categories in self.info.preprocessing["categories"].items():
            trait = key.removeprefix(COVARIATE)
            view = "demographics" if key == "sex" else "metadata" if key == trait else "covariates"
            for number, category in enumerate(categories):
                column = f"{trait}_{category if key == 'sex' else number}"
                named[view, column] = Measure(f'category "{category}"', "1 is yes", trait)
        return named

    def _heat_maps(
        self, times: pd.Series, scores: NDArray[np.float64], folds: list[int]
    ) -> list[HeatMap]:
        """Of the sample that goes furthest in the direction of the recording's score."""
        is_high = mean_score(scores, self.info.decision) > 0.5
        sample = int(times.index[scores.argmax() if is_high else scores.argmin()])
        return [
            HeatMap(view, self._glossary.picture(view), times[sample], image, heat)
            for view, (image, heat) in self.models.evidence(self.views, sample, folds).items()
        ]

    def _compared(self, measures: pd.DataFrame) -> list[Compared]:
        return [
            Compared(self._glossary.measure(name), measures[name].mean(), classes)
            for name, classes in self.info.preprocessing["quartiles"].items()
            if name in measures
        ]
