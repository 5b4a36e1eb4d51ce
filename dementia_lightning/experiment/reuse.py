"""Trunk reuse: each sample passes through a frozen trunk once, ever."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from torch.utils.hooks import RemovableHandle

from dementia_lightning.cache import TRUNK, Cache, EntryWriter
from dementia_lightning.code import code_of
from dementia_lightning.data.batches import Column, Rows
from dementia_lightning.data.module import CohortDataModule
from dementia_lightning.features.preparation import Prepared
from dementia_lightning.features.samples import Samples
from dementia_lightning.models.classifier import Classifier
from dementia_lightning.models.stream import Stream
from dementia_lightning.models.views import Batch
from dementia_lightning.precision import allows_bf16, has_bf16
from dementia_lightning.progress import progress

_BATCH = 128
_ENOUGH_FOR_BF16 = 32
"""Rounding can move one sample's score by 0.06, but it averages out over this many."""


class TrunkOutputs:
    """Maps the views of prepared recordings to what a frozen trunk makes of them.

    The outputs are cached on disk. On a GPU they stay on the device, if they fit in half of its
    free memory, until another trunk reads the same view.

    Args:
        prepared: The recordings.
        cache: Where the outputs are kept.
        bf16: Whether trunks may run in it, where that is faster and changes no score by much.
    """

    def __init__(self, prepared: Prepared, cache: Cache, *, bf16: bool = True) -> None:
        self.prepared, self.cache, self.bf16 = prepared, cache, bf16
        self._held: dict[str, tuple[str, Column]] = {}

    def in_place_of(self, columns: Mapping[str, Column], model: Classifier) -> dict[str, Column]:
        """The columns, with each view that a frozen trunk reads replaced by that trunk's output."""
        streams = model.reusable_streams()
        kept = {v: column for v, column in columns.items() if v not in {s.view for s in streams}}
        return kept | {stream.reused_view: self.of(stream, model.device) for stream in streams}

    def of(self, stream: Stream, device: torch.device) -> Column:
        """One trunk's output for every sample."""
        key = stream.trunk.key()
        if self._held.get(stream.view, [None])[0] != key:
            self._held.pop(stream.view, None)
            what = f"{stream.tag} on {stream.view}"
            everyone = progress(self.prepared.samples, what, unit="recording")
            rows = Rows([self._entry(stream, key, samples, device) for samples in everyone])
            fits = device.type == "cuda" and 2 * rows.nbytes < torch.cuda.mem_get_info(device)[0]
            self._held[stream.view] = key, rows.on(device) if fits else rows
        return self._held[stream.view][1]

    def _entry(self, stream: Stream, key: str, samples: Samples, device: torch.device) -> Any:
        rounds = self.bf16 and stream.tolerates_bf16 and len(samples) >= _ENOUGH_FOR_BF16
        dtype = torch.bfloat16 if rounds and has_bf16(device) else torch.float32

        def fill(writer: EntryWriter) -> dict[str, Any]:
            for start in range(0, len(samples), _BATCH):
                images = torch.tensor(samples.arrays[stream.view][start : start + _BATCH])
                outputs = stream.trunk.in_parts(images.to(device), dtype)
                writer.append("features", outputs.cpu().numpy())
            return {}

        settings = [code_of(type(stream)), key, samples.key, stream.view, str(dtype)]
        return self.cache.entry(samples.digest, TRUNK, settings, fill).arrays["features"]


class TrunkReuse(Callback):
    """Trunk reuse in a plain Trainer: each frozen stream is handed its trunk's cached output.

    Predictions are those of running the trunk each time, which is what augmentation falls back
    to. Give one instance to the Trainers of all the folds of a DataModule.
    """

    def __init__(self) -> None:
        self._trunks: TrunkOutputs | None = None
        self._hooks: list[RemovableHandle] = []

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        data = getattr(trainer, "datamodule", None)
        if not (isinstance(data, CohortDataModule) and isinstance(pl_module, Classifier)):
            return
        if self._trunks is None or self._trunks.prepared is not data.with_extras:
            bf16 = allows_bf16(trainer.precision)
            self._trunks = TrunkOutputs(data.with_extras, data.cache, bf16=bf16)
        # Looked up at the first batch, as the model may adapt its trunks when training starts.
        column_of = cache(self._trunks.of)

        def add_output(stream: Any, inputs: tuple[Batch]) -> tuple[Batch] | None:
            (batch,) = inputs
            if trainer.sanity_checking or stream.reused_view in batch:
                return None
            rows = column_of(stream, pl_module.device)[batch["index"].cpu()]
            return (batch | {stream.reused_view: rows.to(pl_module.device)},)

        streams = [] if data.augment else pl_module.reusable_streams()
        self._hooks = [stream.register_forward_pre_hook(add_output) for stream in streams]

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        while self._hooks:
            self._hooks.pop().remove()

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: Any) -> None:
        self.teardown(trainer, pl_module, "")
