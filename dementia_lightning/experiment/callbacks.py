"""What watches a fold's training."""

import math
import signal
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.loggers import Logger

from dementia_lightning.cohort.splits import Fold
from dementia_lightning.evaluation.auroc import Scores, auroc
from dementia_lightning.evaluation.votes import levels
from dementia_lightning.progress import progress


class StopAtBest(EarlyStopping):
    """Early stopping that ends with the weights of the best epoch."""

    _best_weights: Mapping[str, Any] = {}

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._keep_if_best(super().on_validation_end, trainer, pl_module)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._keep_if_best(super().on_train_epoch_end, trainer, pl_module)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        pl_module.load_state_dict(self._best_weights, strict=False)

    def _keep_if_best(self, check: Any, trainer: Trainer, model: LightningModule) -> None:
        before = self.best_score
        check(trainer, model)
        if self.best_score != before:
            trained = ((name, p) for name, p in model.named_parameters() if p.requires_grad)
            self._best_weights = {name: p.detach().clone() for name, p in trained}


class ValidationAuroc(Callback):
    """Logs `val_auroc`, by participant. Its `monitor` has training participants set aside."""

    monitor = "val_auroc"

    def on_validation_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._scores: list[pd.Series] = []

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, *args: Any
    ) -> None:
        scores = pl_module.predict_step(batch, 0)
        self._scores.append(pd.Series(scores.cpu().numpy(), batch["index"].tolist()))

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        scores, area = pd.concat(self._scores), None
        if scores.notna().all():  # Early stopping can still save a fold that has diverged.
            rows = trainer.datamodule.samples.loc[scores.index]  # type: ignore[attr-defined]
            rows = rows.assign(score=scores, repeat=0, fold=0, split="validation")
            decision: Any = pl_module.decision
            area = auroc(Scores.of(levels(rows, decision, "validation")["participant"]))
        pl_module.log(self.monitor, area.value if area else math.nan)


class AtFitStart(Callback):
    """Calls a function. Lightning's `LambdaCallback` cannot be built under a debugger."""

    def __init__(self, function: Callable[[], None]) -> None:
        self.function = function

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.function()


class LoadBestCheckpoint(Callback):
    """Ends training with the weights that a `ModelCheckpoint(monitor=...)` found best."""

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        for saver in trainer.checkpoint_callbacks:
            if isinstance(saver, ModelCheckpoint) and saver.monitor and saver.best_model_path:
                best = torch.load(saver.best_model_path, "cpu", weights_only=True)
                pl_module.load_state_dict(best["state_dict"], strict=False)  # Less frozen ones.
                return


class Curves(Logger):
    """Keeps the last value of everything logged in each epoch.

    Args:
        on_epoch: Gets each epoch's row once, when `pass_on` is told that the epoch is over.
    """

    name = "curves"
    version = 0

    def __init__(self, on_epoch: Callable[[Mapping[str, float]], None]) -> None:
        super().__init__()
        self._on_epoch, self._passed_on = on_epoch, 0
        self._epochs: dict[int, dict[str, float]] = {}
        self._undated: dict[str, float] = {}

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self._undated.update(metrics)
        if "epoch" in metrics:
            self._epochs.setdefault(int(metrics["epoch"]), {}).update(self._undated)
            self._undated = {}

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """The run's config is kept elsewhere."""

    def pass_on(self, before: float = math.inf) -> None:
        """Give `on_epoch` the rows that it has not had, of the epochs before this one."""
        for epoch, row in list(self._epochs.items())[self._passed_on :]:
            if epoch < before:
                self._on_epoch(row)
                self._passed_on += 1

    def table(self) -> pd.DataFrame:
        """A row per epoch."""
        rows = list(self._epochs.values())
        return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["epoch", "train_loss"])


class PassOnCurves(Callback):
    """Passes on an epoch as the next begins. Lightning logs it only after its last hook."""

    def __init__(self, curves: Curves) -> None:
        self.curves = curves

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.curves.pass_on(trainer.current_epoch)

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self.curves.pass_on()


class FoldProgress(Callback):
    """One bar over all the epochs of a fold."""

    def __init__(self, fold: Fold) -> None:
        self.what = f"Fold {fold.number + 1}" + f" of repeat {fold.repeat + 1}" * (fold.repeat > 0)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        steps = max(trainer.max_epochs or 0, 0) * trainer.num_training_batches
        self.bar = progress(None, self.what, total=steps or None, unit="batch")

    def on_train_batch_end(self, *args: Any, **kwargs: Any) -> None:
        self.bar.update()

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.bar.close()


class LeaveSignals(Callback):
    """Undoes Lightning's SIGTERM handler, which would end a preempted job before it requeues."""

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self.handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if signal.getsignal(signal.SIGTERM) is not self.handler:
            signal.signal(signal.SIGTERM, self.handler)
