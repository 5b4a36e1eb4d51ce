"""One configuration over its folds, written to a run folder."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import cast

import numpy as np
import pandas as pd
import torch
from lightning.pytorch.loggers import Logger, WandbLogger

from dementia_lightning.cohort.splits import Fold
from dementia_lightning.evaluation.auroc import Scores, auroc
from dementia_lightning.evaluation.metrics import evaluate
from dementia_lightning.evaluation.votes import levels
from dementia_lightning.experiment.fitting import Fit, Recipe, fit_fold, free_models
from dementia_lightning.experiment.preprocessing import describe
from dementia_lightning.experiment.reuse import TrunkOutputs
from dementia_lightning.experiment.study import Study
from dementia_lightning.features import tables
from dementia_lightning.features.unusable import exclusions_table
from dementia_lightning.parallel import cores
from dementia_lightning.precision import allows_bf16
from dementia_lightning.runs.folder import Run
from dementia_lightning.runs.tables import PREDICTION_COLUMNS, TableName

_OF_EACH_FOLD: tuple[TableName, ...] = ("folds", "curves", "predictions")
_QUICK_SECONDS = 0.2
"""A quicker fit leaves too little behind to be worth a collection, which would take as long."""


def train_run(
    run: Run,
    study: Study,
    recipe: Recipe,
    on_epoch: Callable[[int, Mapping[str, float]], None] = lambda fold, values: None,
) -> None:
    """Train the folds that `run` lacks or has damaged, write its tables, and mark it done.

    `on_epoch` gets every row of its curves in order, also those of the folds that it had already.
    """
    data, protocol = study.data, study.protocol
    torch.set_num_threads(cores())
    reads = list(recipe.model(data.views).reads)
    run.update(status="running", error=None, files={}, preprocessing=describe(data), reads=reads)
    bf16 = allows_bf16(recipe.trainer.get("precision"))
    trunks = TrunkOutputs(data.with_extras, data.cache, bf16=bf16)
    folds, is_large = protocol.split(data.samples), True
    has_models = recipe.checkpoints != "none" and not run.info.debug
    for index, fold in enumerate(folds):
        checkpoint = (folder := run.fold_path(index)) / "model.ckpt"
        if run.has_fold(index) and (checkpoint.is_file() or not has_models):
            for row in run.table("curves", index).to_dict("records"):
                on_epoch(index, row)
            continue
        if is_large:
            free_models()
        shutil.rmtree(folder, ignore_errors=True)
        with _fold_loggers(run, index, recipe) as loggers:
            fit = fit_fold(recipe, study, fold, trunks, folder, loggers, partial(on_epoch, index))
            if has_models:
                fit.model.trainer.save_checkpoint(checkpoint, weights_only=True)
            _write_fold(run, index, fit, data.samples)
        run.mark_fold(index, fit.seconds, fit.device)
        is_large = fit.seconds > _QUICK_SECONDS
        del fit

    joined = {
        name: pd.concat([run.table(name, index) for index in range(len(folds))])
        for name in _OF_EACH_FOLD
    }
    for name, table in joined.items():
        run.write_table(name, table)
    run.write_table("recordings", tables.recordings_table(data.prepared))
    run.write_table("covariates", study.covariates)
    run.write_table("measures", _measures(study, folds))
    if study.exclusions:
        run.write_table("exclusions", exclusions_table(study.exclusions))
    for own, table in tables.modality_tables(data.prepared).items():
        run.write_table(cast(TableName, own), table)
    info = run.info
    run.write_metrics(evaluate(joined["predictions"], info.decision, optimistic=info.optimistic))
    devices = {done.device for index in range(len(folds)) if (done := run.fold_info(index))}
    if not has_models:
        run.drop_models()  # An earlier command may have kept some.
    run.update(status="done", devices=sorted(devices), files=run.checksums())


@contextmanager
def _fold_loggers(run: Run, index: int, recipe: Recipe) -> Iterator[Sequence[Logger]]:
    """A fold's Lightning loggers. They get the settings first, and the fold's score last."""
    loggers, status = recipe.loggers(run.fold_path(index)), "failed"
    try:
        for logger in loggers:
            logger.log_hyperparams({**run.info.settings, "run": run.name, "fold": index})
        yield loggers
        if loggers:
            people = levels(run.table("predictions", index), run.info.decision)["participant"]
            area = auroc(Scores.of(people))
            for logger in loggers:
                logger.log_metrics({"test_auroc": area.value if area else np.nan}, None)
        status = "success"
    finally:
        for logger in loggers:
            logger.finalize(status)
            if isinstance(logger, WandbLogger):  # Or every later fold would log to this W&B run.
                logger.experiment.finish(exit_code=int(status == "failed"))


def _write_fold(run: Run, index: int, fit: Fit, samples: pd.DataFrame) -> None:
    place = {"repeat": fit.fold.repeat, "fold": fit.fold.number}
    people = [
        (*place.values(), participant, split)
        for split, mask in fit.fold.splits.items()
        for participant in samples["participant"][mask].unique()
    ]
    run.write_table("folds", pd.DataFrame(people, columns=[*place, "participant", "split"]), index)
    columns = list(dict.fromkeys([*place, "epoch", *fit.curves]))
    run.write_table("curves", fit.curves.assign(**place)[columns], index)
    run.write_table("predictions", fit.scores.assign(**place)[PREDICTION_COLUMNS], index)


def _measures(study: Study, folds: Sequence[Fold]) -> pd.DataFrame:
    """The measures, with each sample's derived ones from the first fold that scores it."""
    measures = tables.measures_table(study.data.prepared)
    for fold in reversed(folds):
        masks = {split: mask[: len(measures)] for split, mask in fold.splits.items()}
        derived = study.data.prepared.extractor.derived_measures(measures, measures[masks["train"]])
        scored = np.any([masks[split] for split in fold.scored], axis=0)
        for name, column in derived.items():
            measures.loc[scored, name] = column[scored]
    return measures
