"""The base of the models that scikit-learn fits in one step."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from dementia_lightning.models.classifier import Classifier
from dementia_lightning.models.vector import Standardise
from dementia_lightning.models.views import Batch, Batches, Views


class ClosedForm(Classifier):
    """`Trainer.fit` calls `adapt` once, and stops. The fitted state is kept as buffers."""

    epochs = 1

    def __init__(self, reads: Iterable[str]) -> None:
        super().__init__(reads)
        self.automatic_optimization = False

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> int:
        self.trainer.should_stop = True
        return -1

    def configure_optimizers(self) -> Any:
        return []

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        for name, _ in list(self.named_buffers(recurse=False)):
            setattr(self, name, torch.empty_like(checkpoint["state_dict"][name]))


class VectorModel(ClosedForm):
    """A model that is solved from all the training samples of one standardised view."""

    def __init__(self, views: Views, view: str) -> None:
        super().__init__([view])
        self.standardise = Standardise(views, view)

    def solve(self, vectors: Tensor, labels: Tensor, weights: Tensor, people: int) -> None:
        """Set the buffers from all the training samples, which are on the CPU."""
        raise NotImplementedError

    def adapt(self, batches: Batches) -> None:
        self.standardise.fit(batches())
        parts = [
            (
                self.standardise(batch),
                batch["index"],
                batch["label"],
                batch["weight"],
                batch["participant"],
            )
            for batch in batches()
        ]
        vectors, index, labels, weights, people = (
            torch.cat(part).cpu() for part in zip(*parts, strict=True)
        )
        order = index.argsort()  # A solver's last digits depend on the order, and so on the seed.
        self.solve(vectors[order], labels[order], weights[order], len(people.unique()))
        self.to(self.device)
