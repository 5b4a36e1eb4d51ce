"""Per-recording arrays gathered into batches."""

from collections import UserDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

Arrays = Sequence[NDArray[Any]]


class Rows:
    """Arrays read as if they were joined end to end, without being copied into memory.

    Args:
        arrays: The arrays, or a function that makes them when they are first needed.
    """

    def __init__(self, arrays: Arrays | Callable[[], Arrays]) -> None:
        self._given = arrays

    @cached_property
    def arrays(self) -> Arrays:
        return self._given() if callable(self._given) else self._given

    def made(self) -> "Rows":
        """The same rows, made now."""
        return Rows(self.arrays)

    @cached_property
    def _starts(self) -> NDArray[np.intp]:
        return np.cumsum([0, *map(len, self.arrays)])

    def __getitem__(self, index: Tensor) -> Tensor:
        wanted = index.numpy()
        parts = np.searchsorted(self._starts, wanted, side="right") - 1
        rows = wanted - self._starts[parts]
        return torch.from_numpy(
            np.stack([self.arrays[part][row] for part, row in zip(parts, rows, strict=True)])
        )

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    def on(self, device: torch.device) -> Tensor:
        """All the rows as one tensor on `device`, sent a recording at a time."""
        first = torch.tensor(self.arrays[0][:0])
        joined = first.new_empty((self._starts[-1], *first.shape[1:]), device=device)
        for start, array in zip(self._starts, self.arrays, strict=False):
            joined[start : start + len(array)] = torch.tensor(array)
        return joined


Column = Rows | Tensor


@dataclass(frozen=True)
class Columns(Dataset[dict[str, Tensor]]):
    """A data set whose item is a whole batch: each column's rows at a tensor of indices."""

    columns: Mapping[str, Column]

    def __getitem__(self, index: Tensor) -> dict[str, Tensor]:
        return {"index": index, **{name: column[index] for name, column in self.columns.items()}}


class LazyColumns(Columns):
    """For a model that has not said what it reads: only the rows that it asks for are copied."""

    def __getitem__(self, index: Tensor) -> Any:
        rows = {name: partial(column.__getitem__, index) for name, column in self.columns.items()}
        return _LazyBatch({"index": index, **rows})


class _LazyBatch(UserDict[str, Any]):
    def __getitem__(self, name: str) -> Any:
        if isinstance(rows := self.data[name], partial):
            rows = self.data[name] = rows()
        return rows

    def to(self, device: torch.device) -> "_LazyBatch":
        """What Lightning calls to move a batch."""
        return _LazyBatch({name: partial(lambda n: self[n].to(device), name) for name in self})

    def __reduce__(self) -> Any:
        return dict, (dict(self),)  # From a loader's worker, which cannot send the arrays.
