"""Trunk reuse: each sample passes through a frozen trunk once, ever."""

from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from dementia_lightning.cache import TRUNK, EntryWriter
from dementia_lightning.data.batches import Column, Rows
from dementia_lightning.data.module import CohortDataModule
from dementia_lightning.features.samples import Samples
from dementia_lightning.models.classifier import Classifier
from dementia_lightning.models.stream import Stream
from dementia_lightning.progress import progress

_VERSION = 1
_BATCH = 128


class TrunkReuse(Callback):
    """Makes batches bring each frozen trunk's cached output in place of its view.

    Predictions are those of running the trunk each time, which is what augmentation falls back
    to. On a GPU the outputs stay on the device if they fit in half of its free memory. Give one
    instance to the Trainers of all the folds of a DataModule.
    """

    def __init__(self) -> None:
        self._held: dict[str, tuple[Any, Column]] = {}

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        data = getattr(trainer, "datamodule", None)
        if not (isinstance(data, CohortDataModule) and isinstance(pl_module, Classifier)):
            return
        data.stand_ins = {}
        streams = pl_module.reusable_streams()
        if data.augment or not streams:
            return
        pl_module.to(trainer.strategy.root_device)
        if stage == "fit":
            pl_module.on_fit_start()  # It may change the trunks' statistics.
        for stream in streams:
            identity = data, stream.trunk.key()
            if self._held.get(stream.view, [None])[0] != identity:
                self._held.pop(stream.view, None)
                self._held[stream.view] = identity, _outputs(stream, data, pl_module.device)
            data.stand_ins[stream.view] = stream.reused_view, self._held[stream.view][1]

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if isinstance(data := getattr(trainer, "datamodule", None), CohortDataModule):
            data.stand_ins = {}


def _outputs(stream: Stream, data: CohortDataModule, device: torch.device) -> Column:
    key = stream.trunk.key()

    def of(samples: Samples) -> Any:
        @torch.no_grad()
        def fill(writer: EntryWriter) -> dict[str, Any]:
            for start in range(0, len(samples), _BATCH):
                images = torch.tensor(samples.arrays[stream.view][start : start + _BATCH])
                writer.append("features", stream.trunk.in_parts(images.to(device)).cpu().numpy())
            return {}

        settings = [_VERSION, key, samples.key, stream.view]
        return data.cache.entry(samples.digest, TRUNK, settings, fill).arrays["features"]

    everyone = progress(data.served.samples, f"{stream.tag} on {stream.view}", unit="recording")
    rows = Rows([of(samples) for samples in everyone])
    fits = device.type == "cuda" and 2 * rows.nbytes < torch.cuda.mem_get_info(device)[0]
    return rows.on(device) if fits else rows
