"""Which samples an epoch has, in which batches, and what each weighs in the loss."""

from collections.abc import Iterable, Iterator

import pandas as pd
import torch
from torch import Tensor
from torch.utils.data import Sampler


class EvenBatches(Sampler[Tensor]):
    """Batches of nearly one size, so that BatchNorm never meets a last batch of one."""

    def __init__(self, index: Tensor, size: int, *, shuffle: bool) -> None:
        self.index, self.size, self.shuffle = index, size, shuffle

    def __len__(self) -> int:
        nearest = round(len(self.index) / self.size)
        return max(1, min(nearest, len(self.index) // min(self.size, 2)))

    def __iter__(self) -> Iterator[Tensor]:
        index = self.index[torch.randperm(len(self.index))] if self.shuffle else self.index
        return iter(index.tensor_split(len(self)))


class FreshBatches(EvenBatches):
    """At most `most` samples of each recording in an epoch. None returns until all have come."""

    def __init__(self, recordings: Iterable[Tensor], size: int, most: int) -> None:
        self.rounds = [index[torch.randperm(len(index))] for index in recordings]
        self.most = most
        super().__init__(self._drawn(0), size, shuffle=True)

    def set_epoch(self, epoch: int) -> None:
        """What Lightning calls before each epoch."""
        self.index = self._drawn(epoch)

    def _drawn(self, epoch: int) -> Tensor:
        return torch.cat([index.roll(-epoch * self.most)[: self.most] for index in self.rounds])


def training_epoch(
    rows: pd.DataFrame, weights: pd.Series, size: int, most: int | None
) -> tuple[EvenBatches, pd.Series]:
    """Shuffled batches with at most `most` samples of each recording, and their weights.

    A drawn sample stands for those that were not, so a recording keeps its share of the loss.
    """
    recordings = rows.groupby(["participant", "recording"], sort=False)
    counts = recordings["sample"].transform("size")
    if most is None or counts.max() <= most:
        return EvenBatches(index_of(rows), size, shuffle=True), weights
    drawn = counts.clip(upper=most) / counts
    batches = FreshBatches([index_of(own) for _, own in recordings], size, most)
    return batches, weights / drawn * drawn.mean()


def index_of(rows: pd.DataFrame) -> Tensor:
    """The rows' places in the table of samples."""
    return torch.tensor(rows.index.to_numpy())


def balanced_weights(rows: pd.DataFrame) -> pd.Series:
    """Weights with a mean of 1 that even out classes, their people, and a person's recordings."""
    samples = rows.groupby(["participant", "recording"])["sample"].transform("size")
    recordings = rows.groupby("participant")["recording"].transform("nunique")
    people = rows.groupby("label")["participant"].transform("nunique")
    weights = 1 / (samples * recordings * people)
    return weights / weights.mean()
