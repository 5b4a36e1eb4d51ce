"""One run's scores for new recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch

from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Recording
from dementia_lightning.data.batches import Columns
from dementia_lightning.errors import UserError
from dementia_lightning.evaluation.votes import decide, mean_score
from dementia_lightning.experiment.doubts import Doubts
from dementia_lightning.experiment.fold_models import FoldModels
from dementia_lightning.experiment.members import Folds
from dementia_lightning.experiment.provenance import Provenance
from dementia_lightning.experiment.reuse import TrunkOutputs
from dementia_lightning.features.preparation import Prepared, attempt_each
from dementia_lightning.features.samples import Extractor, Samples
from dementia_lightning.features.tables import measures_table, samples_table
from dementia_lightning.parallel import cores
from dementia_lightning.reporting.pictures import Picture, heated, view_picture
from dementia_lightning.reporting.prediction_page import MOST_EXPLAINED, Explanation
from dementia_lightning.reporting.predictions import OK
from dementia_lightning.runs.folder import Run


@dataclass(frozen=True)
class Scored:
    """A run's results.

    Attributes:
        recordings: A row for each, indexed by its `where`.
        samples: A row for each sample of those that got a score.
        contributions: For a linear model, what each feature added to each score's log-odds.
        explanation: What its page shows, if that was asked for.
    """

    recordings: pd.DataFrame
    samples: pd.DataFrame
    contributions: pd.DataFrame | None = None
    explanation: Explanation | None = None


@dataclass(frozen=True)
class Scorer:
    """A run, the recordings that it is to score, and any threshold in place of its own rule."""

    run: Run
    provenance: Provenance
    extractor: Extractor
    recordings: Sequence[Recording]
    cache: Cache
    threshold: float | None

    @cached_property
    def _made(self) -> list[Samples | UserError]:
        return attempt_each(self.extractor.samples, self.recordings, self.cache, "Preparing")

    def recognised(self) -> dict[str, Folds]:
        """By `where`, the folds that left out each recording's person, if it knows them."""
        found = self.provenance.members.recognise(
            self.recordings, self._made, lambda s: self.extractor.samples(s, self.cache, cores())
        )
        return {r.where: f for r, f in zip(self.recordings, found, strict=True) if f is not None}

    def score(
        self,
        left_out: Mapping[str, Folds],
        device: torch.device,
        min_usable: float | None,
        explain: bool,
    ) -> Scored:
        """Score what can be scored, each with the fold models that do not know the person."""
        info, models = self.run.info, FoldModels(self.run, device)
        least = self.extractor.min_usable if min_usable is None else min_usable
        doubts = Doubts(self.extractor, info.preprocessing, self.provenance.ranges, models, least)
        pairs = list(zip(self.recordings, self._made, strict=True))
        rows = [_row(r, made, left_out.get(r.where), doubts) for r, made in pairs]
        table = pd.DataFrame(rows, [r.where for r in self.recordings])
        table = table.astype({"decision": object, "samples": "Int64", "fold_models": "Int64"})
        good = [
            (r, s) for r, s in pairs if isinstance(s, Samples) and table["status"][r.where] == OK
        ]
        prepared = Prepared(self.extractor, [r for r, _ in good], [s for _, s in good])
        samples = samples_table(prepared).drop(columns="label")
        if not good:
            return Scored(table, samples)

        views, trunks = models.batches(prepared, self.cache), TrunkOutputs(prepared, self.cache)
        folds = range(len(models.models))
        is_fair = np.array([[k in left_out.get(r.where, folds) for k in folds] for r, _ in good])
        counts = [len(each) for each in prepared.samples]
        scores = np.where(is_fair.repeat(counts, axis=0), models.scores(views, trunks), np.nan)
        by_fold = pd.DataFrame(scores).add_prefix("fold_")
        samples = samples.assign(score=mean_score(scores, info.decision, axis=1)).join(by_fold)
        own = np.split(samples["score"].to_numpy(), np.cumsum(counts)[:-1])
        where = [recording.where for recording in prepared.recordings]
        table.loc[where, "score"] = [mean_score(each, info.decision) for each in own]
        decisions = (decide(each, info.decision, self.threshold) for each in own)
        table.loc[where, "decision"] = [info.labels[is_positive] for is_positive in decisions]
        table.loc[where, "fold_models"] = is_fair.sum(axis=1)

        contributions = models.contributions(views, trunks, is_fair)
        if contributions is not None:
            contributions.index = table.loc[where].set_index(["recording", "participant"]).index
        explanation = None
        if explain:
            pictures = _evidence(models, views, table.loc[where], samples, info.labels[1])
            explanation = Explanation(measures_table(prepared), pictures)
        return Scored(table, samples, contributions, explanation)


def _row(
    recording: Recording, made: Samples | UserError, left_out: Folds | None, doubts: Doubts
) -> dict[str, Any]:
    row = {"recording": recording.name, "participant": recording.participant, "score": np.nan}
    row |= dict.fromkeys(["decision", "usable", "samples", "fold_models"], np.nan)
    if isinstance(made, UserError):
        return row | {"status": str(made)}
    status = doubts.about(recording, made, left_out) or OK
    return row | {"status": status, "usable": made.summary.usable, "samples": len(made)}


def _evidence(
    models: FoldModels, views: Columns, scored: pd.DataFrame, samples: pd.DataFrame, positive: str
) -> dict[str, list[Picture]]:
    """For each recording, Grad-CAM on the sample that speaks most for its decision."""
    pictures = {}
    for row in scored.head(MOST_EXPLAINED).itertuples():
        own, is_positive = samples[samples["recording"] == row.recording], row.decision == positive
        sample = int(own["score"].idxmax() if is_positive else own["score"].idxmin())
        folds = np.flatnonzero(own.filter(like="fold_").notna().any()).tolist()
        evidence = models.evidence(views, sample, folds, positive=is_positive)
        pictures[row.recording] = [
            Picture(f"{view} at {own['time'][sample]:.0f} s", heated(view_picture(image), heat))
            for view, (image, heat) in evidence.items()
        ]
    return pictures
