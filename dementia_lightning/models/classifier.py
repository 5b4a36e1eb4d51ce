"""The base of every model: the loss, the optimiser's wiring, scores and checkpoints."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, ClassVar, Literal, Self

import torch
from lightning import LightningModule
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer
from torch.optim.lr_scheduler import ReduceLROnPlateau

from dementia_lightning.errors import UserError
from dementia_lightning.models.arguments import rebuilt
from dementia_lightning.models.batchnorm import estimate_statistics
from dementia_lightning.models.stored_views import read_checkpoint, stored_views, with_shapes
from dementia_lightning.models.stream import Stream
from dementia_lightning.models.vector import Standardise
from dementia_lightning.models.views import Batch, Batches, as_views
from dementia_lightning.naming import class_named, name_of
from dementia_lightning.precision import computing_in

OptimizerFactory = Callable[..., Optimizer]
"""Makes an optimiser from parameters."""
SchedulerFactory = Callable[..., Any]
"""Makes a scheduler, stepped once an epoch, from an optimiser."""


class Classifier(LightningModule):
    """A model whose `forward` maps a batch to the `(B,)` log-odds of the positive class.

    A subclass takes `views` and other plain arguments, which its checkpoints keep.

    Args:
        reads: The views that `forward` needs.
        optimizer: Adam by default.
        scheduler: None by default.

    Attributes:
        decision: How a recording's samples decide: by `vote`, by their `mean` score, or by their
            mean log-`odds`.
        epochs: How long it trains unless `trainer.max_epochs` is given.
        epoch_samples: How many of each recording's samples `train` draws in an epoch, unless the
            key of that name is given. `None` is all of them.
        is_baseline: Whether it never sees the person move.
        declared_views: The `views` that it was built from.
    """

    decision: ClassVar[Literal["vote", "mean", "odds"]] = "mean"
    epochs: ClassVar[int] = 40
    epoch_samples: ClassVar[int | None] = None
    is_baseline: ClassVar[bool] = False

    def __init__(
        self,
        reads: Iterable[str],
        optimizer: OptimizerFactory | None = None,
        scheduler: SchedulerFactory | None = None,
    ) -> None:
        super().__init__()
        self.save_hyperparameters(ignore=["reads", "optimizer", "scheduler"], logger=False)
        self.reads = tuple(reads)
        self.declared_views = as_views(self.hparams.get("views", {}))
        self.make_optimizer = optimizer or partial(torch.optim.Adam, lr=3e-4, fused=True)
        self.make_scheduler = scheduler
        self._is_adapted = False

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *args: Any, **kwargs: Any) -> Self:
        """Lightning's own, but the model is built from `View`s and not from their plain data."""
        checkpoint = read_checkpoint(checkpoint_path, kwargs.get("weights_only"))
        stored = checkpoint.get("hyper_parameters", {})
        kwargs = {k: built for k, v in stored.items() if (built := rebuilt(v)) != v} | kwargs
        if "views" not in kwargs and (views := stored_views(checkpoint)):
            kwargs["views"] = views
        return super().load_from_checkpoint(checkpoint_path, *args, **kwargs)

    @property
    def hparams_initial(self) -> Any:
        """The arguments as loggers get them, which is as plain data."""
        return with_shapes(super().hparams_initial)

    def adapt(self, batches: Batches) -> None:
        """Fit what is not fitted by gradients, such as scaling, on the training samples.

        Each call of `batches` gives one shuffled pass over them.
        """

    def all_streams(self) -> list[Stream]:
        """The pretrained networks inside."""
        return [module for module in self.modules() if isinstance(module, Stream)]

    def reusable_streams(self) -> list[Stream]:
        """Those whose trunk's output can stand in for their view, which no other stream reads."""
        views = [stream.view for stream in self.all_streams()]
        return [s for s in self.all_streams() if s.is_frozen and views.count(s.view) == 1]

    def stores_faces(self) -> bool:
        """Whether its weights keep the pixels of a view that shows people, as an SVM's would."""
        return any(m.shows_people for m in self.modules() if isinstance(m, Standardise))

    def adapt_to(self, loader: Iterable[Batch]) -> None:
        """Call `adapt` on a training loader, once for each fit."""
        if not self._is_adapted:
            self.adapt(partial(self._on_device, loader))
        self._is_adapted = True

    def on_train_start(self) -> None:
        self.adapt_to(loader := self._train_loader)
        if getattr(loader, "persistent_workers", False):
            iter(loader)  # Its one iterator is also the first epoch's, so it has to start again.

    def on_fit_end(self) -> None:
        self._is_adapted = False

    def training_step(self, batch: Batch) -> Tensor | None:
        return self._loss(batch, "train")

    def validation_step(self, batch: Batch) -> None:
        self._loss(batch, "val")

    def test_step(self, batch: Batch) -> None:
        self._loss(batch, "test")

    def predict_step(self, batch: Batch, batch_idx: int = 0, dataloader_idx: int = 0) -> Tensor:
        """The `(B,)` probabilities, in full precision so that any machine gives the same ones."""
        with computing_in(torch.float32, self.device):
            return torch.sigmoid(self(batch).cpu().double())

    def on_train_end(self) -> None:
        # Running statistics trail the weights, and a small cohort ends before they catch up.
        learning = [module for module in self.modules() if module.training]
        self.eval()
        with self.trainer.precision_plugin.train_step_context():
            estimate_statistics(learning, self, self._on_device(self._train_loader))
        for module in learning:
            module.training = True

    def configure_optimizers(self) -> Any:
        optimizer = self.make_optimizer([p for p in self.parameters() if p.requires_grad])
        if self.trainer.gradient_clip_val:
            # Under mixed precision Lightning will not clip for an optimiser that unscales itself.
            optimizer._step_supports_amp_scaling = False  # type: ignore[attr-defined]
        if self.make_scheduler is None:
            return optimizer
        scheduler = self.make_scheduler(optimizer)
        watches = {"monitor": "val_loss"} if isinstance(scheduler, ReduceLROnPlateau) else {}
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, **watches}}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["class_path"] = name_of(type(self))
        checkpoint["views"] = {name: asdict(view) for name, view in self.declared_views.items()}
        if "hyper_parameters" in checkpoint:
            checkpoint["hyper_parameters"] = with_shapes(checkpoint["hyper_parameters"])
        checkpoint["pretrained"] = {stream.tag: stream.checksum for stream in self.all_streams()}
        checkpoint["flow_channels"] = [s.trunk.normalise.flow_channels for s in self.all_streams()]
        for name in self._frozen_weights():
            del checkpoint["state_dict"][name]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        streams = self.all_streams()
        in_format_1 = ["sum" if stream.is_frozen else None for stream in streams]
        for stream, channels in zip(
            streams, checkpoint.get("flow_channels", in_format_1), strict=True
        ):
            stream.trunk.normalise.flow_channels = channels
            if checkpoint["pretrained"].get(stream.tag) != stream.checksum:
                raise UserError(
                    f"The weights of {stream.tag} on this machine are not those that the model "
                    "was trained on. Export a bundle where it was trained, and use that."
                )
        checkpoint["state_dict"].update(self._frozen_weights())

    def _frozen_weights(self) -> dict[str, Tensor]:
        frozen = {id(p) for stream in self.all_streams() for p in stream.trunk.parameters()}
        return {name: p for name, p in self.named_parameters() if id(p) in frozen}

    @property
    def _train_loader(self) -> Any:
        return self.trainer.train_dataloader

    def _on_device(self, loader: Iterable[Batch]) -> Iterator[Batch]:
        for batch in loader:
            yield self.transfer_batch_to_device(batch, self.device, 0)

    def _loss(self, batch: Batch, split: str) -> Tensor:
        logits, label, weight = self(batch).float(), batch["label"], batch["weight"]
        loss = F.binary_cross_entropy_with_logits(logits, label.float(), weight)
        accuracy = (weight * ((logits > 0) == label)).mean()
        metrics = {f"{split}_loss": loss, f"{split}_accuracy": accuracy}
        self.log_dict(metrics, on_step=False, on_epoch=True, batch_size=len(label))
        return loss


def zeroed_output(features: int) -> nn.Linear:
    """An output layer that starts at zero, as a few steps would not train away random weights."""
    layer = nn.Linear(features, 1)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def load_model(path: str | Path, flow: Collection[str] = ()) -> Classifier:
    """A model of any class from its checkpoint, on the CPU and ready to score.

    Args:
        path: The checkpoint.
        flow: The three-channel views that are flow. Only a checkpoint of format 1 needs telling.
    """
    checkpoint = _read(path)
    views = stored_views(checkpoint, flow)
    model_class = class_named(checkpoint["class_path"], Classifier)
    return model_class.load_from_checkpoint(path, "cpu", weights_only=True, views=views).eval()


def stored_arguments(path: str | Path) -> dict[str, Any]:
    """The arguments of a checkpoint's model, without building it."""
    return dict(_read(path).get("hyper_parameters", {}))


def _read(path: str | Path) -> Any:
    try:
        checkpoint = torch.load(path, "cpu", weights_only=True, mmap=True)
        _ = checkpoint["class_path"]
    except UnpicklingError as error:
        raise UserError(
            f"{path} is damaged, or holds objects that could run code. A model's arguments must "
            "be plain data: numbers, text, lists and dicts. Restore it, or train again."
        ) from error
    except (OSError, RuntimeError, KeyError) as error:
        raise UserError(f"{path} is missing or damaged. Restore it, or train again.") from error
    return checkpoint
