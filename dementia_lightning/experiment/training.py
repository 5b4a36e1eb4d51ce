"""One configuration over its folds, written to a run folder."""

import gc
import logging
import shutil
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import torch
from lightning import Callback, Trainer, seed_everything
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.utilities.warnings import PossibleUserWarning
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins import TorchCheckpointIO
from torch.optim.lr_scheduler import ReduceLROnPlateau

from dementia_lightning.cohort.splits import Fold
from dementia_lightning.errors import UserError
from dementia_lightning.evaluation.metrics import evaluate
from dementia_lightning.experiment.callbacks import Curves, FoldProgress, LeaveSignals
from dementia_lightning.experiment.preprocessing import describe
from dementia_lightning.experiment.reuse import TrunkReuse
from dementia_lightning.experiment.study import Study
from dementia_lightning.features import tables
from dementia_lightning.files import replacing
from dementia_lightning.models.classifier import Classifier
from dementia_lightning.models.closed_form import ClosedForm
from dementia_lightning.models.views import Views
from dementia_lightning.runs.folder import Run, TableName


class _InPlace(TorchCheckpointIO):
    """Lightning's own writer copies a checkpoint through memory and the temporary folder."""

    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        with replacing(Path(path)) as temporary, temporary.open("wb") as file:
            torch.save(checkpoint, file)


@dataclass(frozen=True)
class Recipe:
    """How to build each fold's parts afresh.

    Attributes:
        model: Makes a model for the data's views.
        callbacks: Makes the user's callbacks.
        loggers: Makes the user's Lightning loggers, given the fold's folder.
        trainer: Arguments of `Trainer`. A `precision` of `None` is bf16 on a GPU that has it.
        seed: Of training. The protocol has its own.
        reuse_trunk: Whether frozen trunks' outputs are cached.
    """

    model: Callable[[Views], Classifier]
    callbacks: Callable[[], Sequence[Callback]] = tuple
    loggers: Callable[[Path], Sequence[Logger]] = lambda folder: ()
    trainer: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    reuse_trunk: bool = True

    def make_trainer(
        self, model: Classifier, folder: Path, callbacks: Sequence[Callback], curves: Curves
    ) -> Trainer:
        """A quiet Trainer on one device."""
        given = {name: value for name, value in self.trainer.items() if value is not None}
        if isinstance(model, ClosedForm):
            given["accelerator"] = "cpu"
        on_cuda = given.get("accelerator", "auto") != "cpu" and torch.cuda.is_available()
        defaults: dict[str, Any] = {
            "devices": 1,
            "max_epochs": model.epochs,
            "precision": "bf16-mixed" if on_cuda and torch.cuda.is_bf16_supported(False) else 32,
            "default_root_dir": folder,
            "enable_checkpointing": any(isinstance(c, Checkpoint) for c in callbacks),
            "enable_model_summary": False,
            "enable_progress_bar": False,
            "num_sanity_val_steps": 0,
            "plugins": [LightningEnvironment(), _InPlace()],  # One process, even under Slurm.
        }
        loggers = [*self.loggers(folder), curves]
        return Trainer(**(defaults | given), callbacks=list(callbacks), logger=loggers)


def train_run(run: Run, study: Study, recipe: Recipe) -> None:
    """Train the folds that `run` lacks, then write its tables and metrics, and mark it done."""
    data, protocol = study.data, study.protocol
    run.update(status="running", error=None, files={}, preprocessing=describe(data))
    folds = protocol.split(data.samples)
    reuse = [TrunkReuse()] if recipe.reuse_trunk else []
    for index, fold in enumerate(folds):
        if not run.has_table("predictions", index):
            free_models()
            bar = FoldProgress(f"Fold {index + 1} of {len(folds)}")
            _train_fold(run, index, fold, study, recipe, [*reuse, bar, LeaveSignals()])

    parts: dict[TableName, pd.DataFrame] = {
        name: pd.concat([run.table(name, index) for index in range(len(folds))])
        for name in ("folds", "curves", "predictions")
    }
    for name, table in parts.items():
        run.write_table(name, table)
    run.write_table("recordings", tables.recordings_table(data.prepared))
    run.write_table("measures", _measures(study, folds))
    for own, table in tables.modality_tables(data.prepared).items():
        run.write_table(cast(TableName, own), table)
    metrics = evaluate(parts["predictions"], run.info.decision, optimistic=protocol.optimistic)
    run.write_metrics(metrics)
    run.update(status="done", files=run.checksums())


def _train_fold(
    run: Run, index: int, fold: Fold, study: Study, recipe: Recipe, ours: Sequence[Callback]
) -> None:
    data, folder = study.data, run.fold_path(index)
    shutil.rmtree(folder, ignore_errors=True)
    entropy = np.random.SeedSequence([recipe.seed, fold.repeat, fold.number])
    seed_everything(int(entropy.generate_state(1)[0]), verbose=False)

    model, callbacks, curves = recipe.model(data.views), recipe.callbacks(), Curves()
    watched = _watches_validation(model, callbacks)
    data.fold = study.protocol.with_validation(fold, data.samples) if watched else fold
    trainer = recipe.make_trainer(model, folder, [*ours, *callbacks], curves)
    trainer.fit(model, datamodule=data)
    trainer.limit_predict_batches = 1.0  # Every test sample is scored, whatever was asked.
    batches: Any = trainer.predict(model, datamodule=data)
    if not run.info.debug:
        trainer.save_checkpoint(folder / "model.ckpt", weights_only=True)

    place = {"repeat": fold.repeat, "fold": fold.number}
    scored = [
        data.rows(split)[tables.SAMPLE_KEYS].assign(
            **place, split=split, score=torch.cat(scores).numpy()
        )
        for split, scores in zip(
            fold.scored, batches if fold.scored[1:] else [batches], strict=True
        )
    ]
    predictions = pd.concat(scored)
    if predictions["score"].isna().any():
        raise UserError("Training diverged, and its scores are not numbers. Lower optimizer.lr.")
    people = [
        (*place.values(), participant, split)
        for split, mask in data.fold.splits.items()
        for participant in data.samples["participant"][mask].unique()
    ]
    columns = ["participant", "recording", "sample", *place, "split", "label", "score"]
    run.write_table("folds", pd.DataFrame(people, columns=[*place, "participant", "split"]), index)
    history = curves.table()
    run.write_table(
        "curves", history.assign(**place)[list(dict.fromkeys([*place, "epoch", *history]))], index
    )
    run.write_table("predictions", predictions[columns], index)  # Last: it marks the fold done.


def free_models() -> None:
    """Free the models that are done with. They are in reference cycles, and would pile up."""
    gc.collect()
    if not gc.get_freeze_count():
        gc.freeze()  # What is alive by now is the libraries, which later collections can skip.


def quieten() -> None:
    """Silence Lightning's banners, and its advice on what is done here on purpose."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    warnings.filterwarnings(
        "ignore", ".*(no optimizer|across ranks is zero|exists and is not empty|LeafSpec)"
    )


def _watches_validation(model: Classifier, callbacks: Sequence[Callback]) -> bool:
    scheduler = getattr(model.make_scheduler, "func", None)
    return scheduler is ReduceLROnPlateau or any(
        str(getattr(callback, "monitor", "")).startswith("val") for callback in callbacks
    )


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
