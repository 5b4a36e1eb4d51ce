"""One fold: from a recipe, the data and a split to a model and its scores."""

import atexit
import gc
import logging
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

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
from dementia_lightning.errors import UserError, require_choice, require_number
from dementia_lightning.experiment.callbacks import (
    AtFitStart,
    Curves,
    FoldProgress,
    LeaveSignals,
    LoadBestCheckpoint,
    PassOnCurves,
)
from dementia_lightning.experiment.devices import choose_device, device_name
from dementia_lightning.experiment.reuse import TrunkOutputs
from dementia_lightning.experiment.study import Study
from dementia_lightning.features.tables import SAMPLE_KEYS
from dementia_lightning.files import replacing
from dementia_lightning.models.classifier import Classifier
from dementia_lightning.models.closed_form import ClosedForm
from dementia_lightning.models.views import Views
from dementia_lightning.precision import has_bf16

_ROWS_AT_ONCE = 256
"""For a model whose fit does not depend on the batches."""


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
        trainer: Arguments of `trainer_type`. A `precision` of `None` is bf16 where that is faster.
        trainer_type: `Trainer`, or a subclass.
        seed: Of training. The protocol has its own.
        reuse_trunk: Whether frozen trunks' outputs are cached.
        epoch_samples: How many of each recording's samples an epoch draws, or `all`, as is `None`.
        checkpoints: Which runs of the sweep keep their models: `all`, the `best` or `none`.
    """

    model: Callable[[Views], Classifier]
    callbacks: Callable[[], Sequence[Callback]] = tuple
    loggers: Callable[[Path], Sequence[Logger]] = lambda folder: ()
    trainer: Mapping[str, Any] = field(default_factory=dict)
    trainer_type: type[Trainer] = Trainer
    seed: int = 0
    reuse_trunk: bool = True
    epoch_samples: int | Literal["all"] | None = None
    checkpoints: str = "all"

    def __post_init__(self) -> None:
        require_number("seed", self.seed, 0, whole=True)
        require_choice("checkpoints", self.checkpoints, ("all", "best", "none"))
        if self.epoch_samples not in (None, "all"):
            require_number("epoch_samples", self.epoch_samples, 1, whole=True)
        devices = self.trainer.get("devices", 1)
        if (
            (len(devices) if isinstance(devices, list) else devices) != 1
            or self.trainer.get("num_nodes", 1) != 1
            or self.trainer.get("strategy", "auto") != "auto"
        ):
            raise UserError(
                "A run trains on one device: a multi-process strategy starts the whole command "
                "again in each process, which would repeat the sweep and split each fold's test "
                "samples. Leave trainer.strategy, devices and num_nodes alone, and spread runs "
                "over GPUs with hydra/launcher=joblib."
            )

    def make_trainer(
        self,
        model: Classifier,
        folder: Path,
        callbacks: Sequence[Callback],
        loggers: Sequence[Logger],
        *,
        reuses_trunks: bool = True,
    ) -> Trainer:
        """A quiet Trainer on one device, which has been seen to work."""
        given = {name: value for name, value in self.trainer.items() if value is not None}
        if isinstance(model, ClosedForm):
            given["accelerator"] = "cpu"
        if given.get("accelerator", "auto") != "cpu" and torch.cuda.is_available():
            index = given["devices"][0] if isinstance(given.get("devices"), list) else 0
            in_bf16 = has_bf16(choose_device(f"cuda:{index}", remedy="trainer.accelerator=cpu"))
        else:  # A CPU gains only on networks. A few dense layers lose more by the conversions.
            runs_network = any(
                s.finetune != "head" or not reuses_trunks for s in model.all_streams()
            )
            in_bf16 = runs_network and has_bf16(torch.device("cpu"))
        defaults: dict[str, Any] = {
            "devices": 1,
            "max_epochs": model.epochs,
            "precision": "bf16-mixed" if in_bf16 else 32,
            "default_root_dir": folder,
            "enable_checkpointing": any(isinstance(c, Checkpoint) for c in callbacks),
            "enable_model_summary": False,
            "enable_progress_bar": False,
            "num_sanity_val_steps": 0,
            "plugins": [LightningEnvironment(), _InPlace()],  # One process, even under Slurm.
        }
        return self.trainer_type(
            **(defaults | given), callbacks=list(callbacks), logger=list(loggers)
        )


@dataclass(frozen=True)
class Fit:
    """A fold's result.

    Attributes:
        model: Trained, with its Trainer attached.
        fold: With any participants who were set aside for validation.
        scores: A row for each scored sample, with its `split` and `score`.
        curves: A row for each epoch.
        device: What it was trained on.
        seconds: Its time, less the work that later folds reuse.
    """

    model: Classifier
    fold: Fold
    scores: pd.DataFrame
    curves: pd.DataFrame
    device: str
    seconds: float


def fit_fold(
    recipe: Recipe,
    study: Study,
    fold: Fold,
    trunks: TrunkOutputs,
    folder: Path,
    loggers: Sequence[Logger],
    on_epoch: Callable[[Mapping[str, float]], None],
) -> Fit:
    """Train a model on a fold and score it. Only the user's loggers and callbacks use `folder`."""
    entropy = np.random.SeedSequence([recipe.seed, fold.repeat, fold.number])
    seed_everything(int(entropy.generate_state(1)[0]), verbose=False)
    model, callbacks, curves = recipe.model(study.data.views), recipe.callbacks(), Curves(on_epoch)
    if _watches_validation(model, callbacks):
        fold = study.protocol.with_validation(fold, study.data.samples)
    columns = {view: study.data.columns[view].made() for view in model.reads}
    data = study.data.select(fold, columns)
    data.epoch_samples = None if recipe.epoch_samples == "all" else recipe.epoch_samples
    if isinstance(model, ClosedForm):
        data.batch_size = _ROWS_AT_ONCE

    def adapt() -> None:
        model.adapt_to(data.train_dataloader())

    ours = [AtFitStart(adapt), FoldProgress(fold), LeaveSignals(), PassOnCurves(curves)]
    reuses = recipe.reuse_trunk and not data.augment
    trainer = recipe.make_trainer(
        model,
        folder,
        [*ours, *callbacks, LoadBestCheckpoint()],
        [*loggers, curves],
        reuses_trunks=reuses,
    )
    device = trainer.strategy.root_device
    if reuses and model.reusable_streams():
        model.to(device).trainer = trainer
        if not isinstance(model, ClosedForm):
            adapt()  # It may change the trunks' statistics, and so their outputs.
        data = data.select(fold, trunks.in_place_of(columns, model))
    start = time.perf_counter()
    trainer.fit(model, datamodule=data)
    trainer.limit_predict_batches = 1.0  # Every test sample is scored, whatever was asked.
    batches: Any = trainer.predict(model, datamodule=data)

    by_split = zip(fold.scored, batches if fold.scored[1:] else [batches], strict=True)
    scores = pd.concat(
        data.rows(split)[SAMPLE_KEYS].assign(split=split, score=torch.cat(parts).numpy())
        for split, parts in by_split
    )
    if scores["score"].isna().any():
        raise UserError("Training diverged, and its scores are not numbers. Lower optimizer.lr.")
    return Fit(
        model, fold, scores, curves.table(), device_name(device), time.perf_counter() - start
    )


def free_models() -> None:
    """Free the models that are done with. They are in reference cycles, and would pile up."""
    gc.collect()
    _freeze_libraries()


@cache
def _freeze_libraries() -> None:
    gc.freeze()  # What is alive at the first fit is the libraries, which collections can skip.
    atexit.register(gc.unfreeze)  # Or Triton, which torch imports, reports them as leaks.


def quieten() -> None:
    """Silence Lightning's banners, and its advice on what is done here on purpose."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", "A worker stopped while")  # joblib renews one that has grown.
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    warnings.filterwarnings(
        "ignore", ".*(no optimizer|across ranks is zero|exists and is not empty|LeafSpec)"
    )


def _watches_validation(model: Classifier, callbacks: Sequence[Callback]) -> bool:
    scheduler = getattr(model.make_scheduler, "func", None)
    return scheduler is ReduceLROnPlateau or any(
        str(getattr(callback, "monitor", "")).startswith("val") for callback in callbacks
    )
