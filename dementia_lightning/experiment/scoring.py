"""One run's scores for new recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Recording
from dementia_lightning.errors import UserError
from dementia_lightning.evaluation.votes import decide, mean_score
from dementia_lightning.experiment.doubts import Doubts
from dementia_lightning.experiment.explaining import Explainer
from dementia_lightning.experiment.fold_models import FoldModels
from dementia_lightning.experiment.members import Folds
from dementia_lightning.experiment.provenance import Provenance
from dementia_lightning.experiment.reuse import TrunkOutputs
from dementia_lightning.features.preparation import Prepared, attempt_each
from dementia_lightning.features.samples import Extractor, Samples
from dementia_lightning.features.tables import samples_table
from dementia_lightning.parallel import cores
from dementia_lightning.precision import allows_bf16
from dementia_lightning.reporting.explanation import MOST_EXPLAINED, Reasons
from dementia_lightning.reporting.predictions import OK
from dementia_lightning.runs.folder import Run


@dataclass(frozen=True)
class Scored:
    """A run's results.

    Attributes:
        recordings: A row for each, indexed by its `where`.
        samples: A row for each sample of those that got a score.
        contributions: For a linear model, what each feature added to each score's log-odds.
        explanation: The reasons for each recording that the page explains, by its name.
        folds: Indexed as `recordings`, the score of each fold model that did not know the person.
    """

    recordings: pd.DataFrame
    samples: pd.DataFrame
    contributions: pd.DataFrame | None = None
    explanation: Mapping[str, Reasons] = field(default_factory=dict)
    folds: pd.DataFrame = field(default_factory=pd.DataFrame)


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
        with_maps: bool = True,
    ) -> Scored:
        """Score what can be scored, each with the fold models that do not know the person."""
        info, models = self.run.info, FoldModels(self.run, device)
        least = self.extractor.min_usable if min_usable is None else min_usable
        doubts = Doubts(self.extractor, info.preprocessing, self.provenance.ranges, models, least)
        pairs = list(zip(self.recordings, self._made, strict=True))
        rows = [_row(r, made, left_out.get(r.where), doubts) for r, made in pairs]
        table = pd.DataFrame(rows, [r.where for r in self.recordings])
        counted = dict.fromkeys(["samples", "fold_models", "samples_positive"], "Int64")
        table = table.astype({"decision": object, **counted})
        good = [
            (r, s) for r, s in pairs if isinstance(s, Samples) and table["status"][r.where] == OK
        ]
        prepared = Prepared(self.extractor, [r for r, _ in good], [s for _, s in good])
        samples = samples_table(prepared).drop(columns="label")
        if not good:
            return Scored(table, samples)

        settings = self.run.info.settings
        bf16 = allows_bf16(settings.get("trainer.precision")) and settings["version"] != "0.1.0"
        trunks = TrunkOutputs(prepared, self.cache, bf16=bf16)
        views = models.batches(prepared, self.cache)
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
        table.loc[where, "samples_positive"] = [self._votes(each) for each in own]
        by_recording = np.split(scores, np.cumsum(counts)[:-1])
        fold_scores = pd.DataFrame(
            {k: mean_score(each[:, k], info.decision) for k in np.flatnonzero(fair)}
            for each, fair in zip(by_recording, is_fair, strict=True)
        ).set_axis(where)

        contributions = models.contributions(views, trunks, is_fair)
        if contributions is not None:
            contributions.index = table.loc[where].set_index(["recording", "participant"]).index
        explanation = {}
        if explain:
            shown = {recording.where for recording in self.recordings[:MOST_EXPLAINED]}
            is_shown = is_fair & np.array([each in shown for each in where])[:, None]
            explainer = Explainer(info, models, views, trunks)
            explanation = explainer.reasons(is_shown, own, with_maps=with_maps)
        return Scored(table, samples, contributions, explanation, fold_scores)

    def _votes(self, scores: NDArray[np.float64]) -> int:
        """How many of these samples would be positive on their own."""
        return sum(decide(each, self.run.info.decision, self.threshold) for each in scores[:, None])


def _row(
    recording: Recording, made: Samples | UserError, left_out: Folds | None, doubts: Doubts
) -> dict[str, Any]:
    row = {"recording": recording.name, "participant": recording.participant, "score": np.nan}
    row |= dict.fromkeys(
        ["decision", "usable", "samples", "fold_models", "samples_positive"], np.nan
    )
    if isinstance(made, UserError):
        return row | {"status": str(made)}
    status = doubts.about(recording, made, left_out) or OK
    return row | {"status": status, "usable": made.summary.usable, "samples": len(made)}


def spread(folds: pd.DataFrame, threshold: float | None) -> pd.DataFrame:
    """From `Scored.folds`, the lowest and highest score, and how many would be positive."""
    is_positive = folds.map(lambda s: decide(np.array([s]), "mean", threshold), na_action="ignore")
    several = folds[folds.count(axis=1) > 1]  # One model has no spread, which is not a narrow one.
    return pd.DataFrame(
        {
            "fold_low": several.min(axis=1),
            "fold_high": several.max(axis=1),
            "folds_positive": is_positive.sum(axis=1).astype("Int64"),
        }
    )
