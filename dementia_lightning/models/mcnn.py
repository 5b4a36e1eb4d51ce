"""The multi-stream CNN of Lee et al."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from dementia_lightning.errors import UserError
from dementia_lightning.models.batchnorm import estimate_statistics
from dementia_lightning.models.classifier import (
    Classifier,
    OptimizerFactory,
    SchedulerFactory,
    zeroed_output,
)
from dementia_lightning.models.stream import Activation, Finetune, FlowChannels, Scope, Stream
from dementia_lightning.models.views import Batch, Batches, Views, image_view, image_views


class MCNN(Classifier):
    """One CNN per view; their features are concatenated, batch-normalised and classified.

    `streams` names the views, and defaults to every image view. `Stream` describes the rest.
    """

    decision = "vote"
    epochs = 5
    epoch_samples = 4

    def __init__(
        self,
        views: Views,
        backbone: str = "resnet18",
        activation: Activation = "relu",
        activation_scope: Scope = "tail",
        streams: str | Sequence[str] | None = None,
        finetune: Finetune = "last_block",
        optimizer: OptimizerFactory | None = None,
        scheduler: SchedulerFactory | None = None,
        flow_channels: FlowChannels = "motion",
    ) -> None:
        wanted = [streams] if isinstance(streams, str) else streams
        names = image_views(views) if wanted is None else wanted
        if not names or len(set(names)) < len(names):
            raise UserError("model.streams must name at least one view, and each only once.")
        super().__init__(
            [image_view(views, n, "model.streams") for n in names], optimizer, scheduler
        )
        self.activation_scope = activation_scope
        self.streams = nn.ModuleList(
            Stream(
                name, views[name], backbone, finetune, activation, activation_scope, flow_channels
            )
            for name in self.reads
        )
        self.hparams["backbone"] = self.all_streams()[0].tag
        features = sum(stream.features for stream in self.all_streams())
        self.norm = nn.BatchNorm1d(features)
        self.classify = zeroed_output(features)

    def setup(self, stage: str) -> None:
        data = getattr(self.trainer, "datamodule", None)
        if stage == "fit" and getattr(data, "batch_size", None) == 1:
            raise UserError("model=mcnn normalises over a batch: set data.batch_size to 2 or more.")

    def adapt(self, batches: Batches) -> None:
        if self.activation_scope == "all":
            # ImageNet's statistics were measured behind ReLUs.
            streams = self.all_streams()
            estimate_statistics(
                [module for stream in streams for module in stream.trunk.modules()],
                lambda batch: [stream.trunk(batch[stream.view]) for stream in streams],
                batches(),
            )

    def forward(self, batch: Batch) -> Tensor:
        fused = torch.cat([stream(batch) for stream in self.streams], dim=1)
        logits: Tensor = self.classify(self.norm(fused))
        return logits[:, 0]
