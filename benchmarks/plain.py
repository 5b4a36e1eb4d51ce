"""The baseline for training: plain Lightning and timm, with channels last and inputs in memory."""

import time
from collections.abc import Callable, Sequence

import timm
import torch
from lightning import LightningModule, Trainer
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

BATCH = 32


class Plain(LightningModule):
    """Networks whose features are joined and classified. It notes when each epoch ends."""

    def __init__(self, networks: Sequence[nn.Module], head: nn.Module, optimizer: Callable) -> None:
        super().__init__()
        self.networks, self.head, self.optimizer = nn.ModuleList(networks), head, optimizer
        self.clock, self.ends = time.perf_counter, []

    @classmethod
    def mcnn(cls, backbone: str, channels: Sequence[int], optimizer: Callable) -> "Plain":
        """A ResNet for each view, of which the last block learns."""
        networks = [frozen(backbone, count) for count in channels]
        for network in networks:
            network.layer4.train().requires_grad_(True)
        features = sum(network.num_features for network in networks)
        head = nn.Sequential(nn.BatchNorm1d(features), nn.Linear(features, 2))
        return cls(networks, head, optimizer)

    def training_step(self, batch):
        *views, label = batch
        dtype = torch.bfloat16 if "bf16" in self.trainer.precision else torch.float32
        images = (view.to(dtype, memory_format=torch.channels_last) for view in views)
        features = [network(own) for network, own in zip(self.networks, images, strict=True)]
        return nn.functional.cross_entropy(self.head(torch.cat(features, dim=1)), label)

    def on_train_epoch_end(self) -> None:
        self.head[-1].bias.cpu()  # Waits for the GPU.
        self.ends.append(self.clock())

    def configure_optimizers(self):
        return self.optimizer([p for p in self.parameters() if p.requires_grad])

    def epoch_seconds(
        self, inputs: Sequence[Tensor], epochs: int, workers: int = 0, **trainer: object
    ) -> float:
        """The fastest of some epochs on these views and labels, after one to warm up."""
        loading = {"num_workers": workers, "persistent_workers": True, "pin_memory": True}
        loader = DataLoader(TensorDataset(*inputs), BATCH, True, **(loading if workers else {}))
        Trainer(devices=1, max_epochs=1 + epochs, barebones=True, **trainer).fit(self, loader)
        return torch.tensor(self.ends, dtype=torch.float64).diff().min().item()


def frozen(backbone: str, channels: int = 3) -> nn.Module:
    """A timm network that does not learn. Its weights' values do not change its speed."""
    network = timm.create_model(backbone, num_classes=0, in_chans=channels)
    return network.eval().requires_grad_(False).to(memory_format=torch.channels_last)
