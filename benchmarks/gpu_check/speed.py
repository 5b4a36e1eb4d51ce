"""Whole MCNN runs, beside the same steps in plain Lightning and timm in bf16.

Ours is charged for the trunks, model building, scoring and checkpoints. The baseline is charged for
its steps alone: it is timed on warm epochs, and scaled.
"""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import timm
import torch
from lightning import LightningModule, Trainer
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from benchmarks.gpu_check.inputs import FIELDS, prepared_study
from benchmarks.gpu_check.plan import Plan, Row
from benchmarks.gpu_check.training import OPTIMIZERS, trained
from benchmarks.timing import seconds
from dementia_lightning.parallel import cores

_CHANNELS = (3, FIELDS, FIELDS)


class _Plain(LightningModule):
    """A ResNet for each view, of which the last block learns. It notes when each epoch ends."""

    def __init__(self, backbone: str, optimizer: Callable) -> None:
        super().__init__()
        networks = [
            timm.create_model(backbone, num_classes=0, in_chans=count) for count in _CHANNELS
        ]
        for network in networks:
            network.eval().requires_grad_(False).to(memory_format=torch.channels_last)
            network.layer4.train().requires_grad_(True)
        self.networks, self.optimizer, self.ends = nn.ModuleList(networks), optimizer, []
        features = sum(network.num_features for network in networks)
        self.head = nn.Sequential(nn.BatchNorm1d(features), nn.Linear(features, 2))

    def training_step(self, batch):
        *views, label = batch
        images = (view.to(torch.bfloat16, memory_format=torch.channels_last) for view in views)
        features = [network(own) for network, own in zip(self.networks, images, strict=True)]
        return nn.functional.cross_entropy(self.head(torch.cat(features, dim=1)), label)

    def on_train_epoch_end(self) -> None:
        self.head[1].bias.cpu()  # Waits for the GPU.
        self.ends.append(time.perf_counter())

    def configure_optimizers(self):
        return self.optimizer([p for p in self.parameters() if p.requires_grad])


def _plain_epoch(plan: Plan, optimizer: Callable, inputs: list[Tensor], workers: int) -> float:
    """The seconds of the fastest epoch after the first."""
    loading = {"num_workers": workers, "persistent_workers": True, "pin_memory": True}
    loader = DataLoader(TensorDataset(*inputs), 32, True, **(loading if workers else {}))
    Trainer(
        accelerator=plan.device,
        devices=1,
        precision="bf16-mixed",
        max_epochs=1 + min(2, plan.epochs),
        barebones=True,
    ).fit(model := _Plain(plan.backbone, optimizer), loader)
    return torch.tensor(model.ends, dtype=torch.float64).diff().min().item()


def check(plan: Plan, folder: Path) -> Iterator[Row]:
    """A run for each optimiser, from prepared samples with no trunk output cached."""
    study = prepared_study(folder, plan.people, plan.segments, plan.side, plan.folds)
    ours = seconds(lambda: [trained(plan, study, each) for each in OPTIMIZERS.values()])
    samples = plan.people * plan.segments * (plan.folds - 1) // plan.folds
    shapes = ((samples, count, plan.side, plan.side) for count in _CHANNELS)
    views = [torch.randn(shape, dtype=torch.float16, device=plan.device) for shape in shapes]
    on_device = [*views, torch.arange(samples, device=plan.device) % 2]

    def plain(inputs: list[Tensor], workers: int) -> float:
        epochs = sum(_plain_epoch(plan, each, inputs, workers) for each in OPTIMIZERS.values())
        return epochs * plan.folds * plan.epochs

    what = f"{len(OPTIMIZERS)} runs: s, against plain Lightning in bf16"
    workers = min(8, cores()) if plan.device == "cuda" else 0
    yield Row.speed(what, ours, plain([each.cpu() for each in on_device], workers), goal=5)
    yield Row.speed("The same, with its inputs held on the GPU", ours, plain(on_device, 0))
