"""Whole sweeps through the command line, beside the same fits in plain Lightning and timm.

The baselines have their inputs in memory, keep frozen layers in eval mode with no gradients, and
use a GPU in bf16 if there is one. They are timed on a few epochs and scaled, and are charged for
no start-up, model building, scoring or checkpoints. Ours is charged for all of those.
"""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import timm
import torch
from lightning import LightningModule, Trainer
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from benchmarks.timing import command, row, seconds
from dementia_lightning.experiment.fitting import quieten
from dementia_lightning.models.ranger import Ranger

ON_GPU = torch.cuda.is_available()
PEOPLE, SEGMENTS = (40, 100) if ON_GPU else (10, 8)
FOLDS, EPOCHS, BATCH = 5, 5, 32
CLIPS, VGG_EPOCHS = 162, 40


class Plain(LightningModule):
    """Pretrained networks whose features are joined and classified."""

    def __init__(self, networks: list[nn.Module], head: nn.Module, optimizer: Callable) -> None:
        super().__init__()
        self.networks, self.head, self.optimizer = nn.ModuleList(networks), head, optimizer

    def training_step(self, batch):
        *views, label = batch
        features = [net(view.float()) for net, view in zip(self.networks, views, strict=True)]
        return nn.functional.cross_entropy(self.head(torch.cat(features, dim=1)), label)

    def configure_optimizers(self):
        return self.optimizer([p for p in self.parameters() if p.requires_grad])


def frozen(tag: str, channels: int = 3, but: str | None = None) -> nn.Module:
    """A timm network of which only one block learns."""
    network = timm.create_model(tag, pretrained=True, num_classes=0, in_chans=channels)
    network.eval().requires_grad_(False)
    if but:
        network.get_submodule(but).train().requires_grad_(True)
    return network


def epoch_seconds(model: Plain, views: list[torch.Tensor], epochs: int) -> float:
    """One epoch's time, after one to warm up."""
    labels = torch.arange(len(views[0])) % 2
    workers = {"num_workers": min(8, os.cpu_count()), "persistent_workers": True} if ON_GPU else {}
    loader = DataLoader(TensorDataset(*views, labels), BATCH, True, pin_memory=ON_GPU, **workers)
    settings = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    settings |= {"enable_model_summary": False, "precision": "bf16-mixed" if ON_GPU else 32}
    Trainer(max_steps=-1 if ON_GPU else 1, max_epochs=1, devices=1, **settings).fit(model, loader)
    return (
        seconds(lambda: Trainer(max_epochs=epochs, devices=1, **settings).fit(model, loader))
        / epochs
    )


def ours(folder: Path, data: str, sweep: str) -> float:
    """The seconds of a sweep on recordings that are prepared, with no trunk output cached."""
    where = f"{data} data.manifest={folder}/people/manifest.csv cache_dir={folder}/cache"
    command(f"prepare {where}")
    return command(
        f"train -m {where} output={folder}/runs logger=none baselines=false {sweep}"
    ).seconds


def mcnn(folder: Path) -> None:
    """ResNet-18 on three streams at 224x224."""
    command(f"synth output={folder}/people participants={PEOPLE} seconds={2 * SEGMENTS}")
    spent = ours(folder, "data=mmse", "optimizer=sgd,adam,ranger")
    samples = PEOPLE * SEGMENTS * (FOLDS - 1) // FOLDS
    views = [torch.randn(samples, channels, 224, 224).half() for channels in (3, 9, 9)]
    epoch = 0.0
    for optimizer in (partial(torch.optim.SGD, momentum=0.9), torch.optim.Adam, Ranger):
        networks = [frozen("resnet18.tv_in1k", view.shape[1], "layer4") for view in views]
        head = nn.Sequential(nn.BatchNorm1d(1536), nn.Linear(1536, 2))
        epoch += epoch_seconds(Plain(networks, head, optimizer), views, epochs=1)
    note = f"{PEOPLE * SEGMENTS} segments. The baseline is scaled from one epoch per optimiser."
    goal = 5 if ON_GPU else 2.5
    row("MCNN, 3 optimisers x 5 folds x 5 epochs", spent, epoch * FOLDS * EPOCHS, goal, note)


def vgg16(folder: Path) -> None:
    """The paper's head on trajectory images."""
    command(f"synth data=bsl output={folder}/people participants={CLIPS // 3} seconds=60")
    spent = ours(folder, "data=bsl data.clip_seconds=20", "model=vgg16")
    head = nn.Sequential(nn.Linear(4096, 128), nn.ReLU(), nn.Dropout(0.4), nn.Linear(128, 2))
    model = Plain([frozen("vgg16.tv_in1k")], head, torch.optim.Adam)
    epoch = epoch_seconds(model, [torch.randn(BATCH, 3, 224, 224)], epochs=1)
    baseline = epoch / BATCH * CLIPS * (FOLDS - 1) * VGG_EPOCHS
    note = "The baseline is scaled from one batch."
    row("VGG16, 162 clips, 5 folds x 40 epochs", spent, baseline, 50, note)


def main() -> None:
    """Print the rows."""
    quieten()
    for benchmark in (mcnn, vgg16):
        with tempfile.TemporaryDirectory() as folder:
            benchmark(Path(folder))


if __name__ == "__main__":
    main()
