"""The base of every DataModule: a manifest and an extractor as folds of batches."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader

from dementia_lightning.cache import Cache
from dementia_lightning.cohort.covariates import covariate_names
from dementia_lightning.cohort.labels import Labels
from dementia_lightning.cohort.manifest import read_manifest, refuse_duplicates
from dementia_lightning.cohort.records import Cohort, Recording
from dementia_lightning.cohort.splits import CrossValidation, Fold
from dementia_lightning.data.augment import Augment
from dementia_lightning.data.batches import Column, Columns, LazyColumns, Rows
from dementia_lightning.data.context import Categories, categories_of, context_array, context_views
from dementia_lightning.data.sampling import EvenBatches, balanced_weights, index_of, training_epoch
from dementia_lightning.errors import UserError, require_number
from dementia_lightning.features.preparation import Prepared, digests, prepare
from dementia_lightning.features.repeats import likenesses_of, refuse_repeats
from dementia_lightning.features.samples import Extractor
from dementia_lightning.features.tables import samples_table
from dementia_lightning.naming import class_named
from dementia_lightning.views import View

Loader = DataLoader[dict[str, Tensor]]


class CohortDataModule(LightningDataModule):
    """Serves one fold of a cohort, as the samples that an extractor makes of it.

    Recordings are prepared when they are first needed. Set `fold` to choose the split; by default
    it is the first of five folds of participants, or of as many as the smaller class allows. Set
    `epoch_samples` to train on only that many samples of each recording in an epoch.

    Args:
        manifest: The CSV or XLSX file. `read_manifest` describes the next five arguments.
        root: Where the recordings' paths start.
        columns: The user's headers.
        positive_label: The label or labels of class 1.
        negative_label: Those of class 0.
        visits: `all`, `first` or `last`.
        covariates: The headers of what is already known of each participant.
        extractor_type: The `Extractor` subclass, or its import path. A subclass of this class may
            give it as a class attribute instead.
        batch_size: Samples in a batch, give or take a few so that all batches are of one size.
        num_workers: Loader processes. Batches are copied from mapped files, so 0 is often best.
        balance: Whether classes, and participants within a class, weigh equally in the loss.
        augment: An `Augment`, or any function from a training batch to a changed one.
        cache: The user's cache by default.
        **settings: The fields of `extractor_type`.
    """

    extractor_type: type[Extractor]
    epoch_samples: int | None = None

    def __init__(
        self,
        manifest: str | Path,
        *,
        root: str | Path | None = None,
        columns: Mapping[str, str | None] | None = None,
        positive_label: Labels = "MCI",
        negative_label: Labels | None = None,
        visits: str = "all",
        covariates: str | Sequence[str] | None = None,
        extractor_type: str | type[Extractor] | None = None,
        batch_size: int = 32,
        num_workers: int = 0,
        balance: bool = True,
        augment: Augment | Callable[[dict[str, Tensor]], dict[str, Tensor]] | None = None,
        cache: Cache | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        require_number("data.batch_size", batch_size, 1, whole=True)
        require_number("data.num_workers", num_workers, 0, whole=True)
        if isinstance(extractor_type, str):
            extractor_type = class_named(extractor_type, Extractor)  # type: ignore[type-abstract]
        if extractor_type is not None:
            self.extractor_type = extractor_type
        elif not hasattr(self, "extractor_type"):
            raise UserError("Set data.extractor_type to the import path of an Extractor subclass.")
        self.extractor = self.extractor_type(**settings)
        self.read = partial(
            read_manifest,
            columns=columns,
            positive_label=positive_label,
            negative_label=negative_label,
            visits=visits,
            layout=replace(self.extractor.layout, covariates=covariate_names(covariates)),
        )
        self.cohort: Cohort = self.read(manifest, root=root)
        self.external: Cohort | None = None
        self.batch_size, self.num_workers = batch_size, num_workers
        self.balance, self.augment, self.cache = balance, augment, cache or Cache()
        self._selected: Mapping[str, Column] | None = None

    @property
    def recordings(self) -> list[Recording]:
        """The cohort's recordings, then the external ones."""
        return [*self.cohort.recordings, *(self.external.recordings if self.external else ())]

    @cached_property
    def digests(self) -> list[str]:
        """Each recording's content hash. One recording under two names is refused."""
        found = digests(self.recordings, self.cache)
        refuse_duplicates(self.recordings, found)
        return found

    @cached_property
    def prepared(self) -> Prepared:
        """Every recording's samples. One person under two ids is refused."""
        internal = len(self.cohort.recordings)
        expected, external = self.digests, self.recordings[internal:]
        prepared = prepare(self.cohort.recordings, self.extractor, self.cache, external)
        if [samples.digest for samples in prepared.samples] != expected:
            raise UserError("A recording changed while it was being prepared. Start again.")
        refuse_repeats(prepared.recordings, likenesses_of(prepared, self.cache))
        return prepared

    @cached_property
    def with_extras(self) -> Prepared:
        """All that batches are made from: `prepared`, then any samples for training alone."""
        return self.prepared

    @cached_property
    def samples(self) -> pd.DataFrame:
        """A row for each of those, with whether it is `external`, `trains` and is `scored`."""
        table = samples_table(self.with_extras)
        scored = table.index < sum(map(len, self.prepared.samples))
        replaced = table["participant"].isin(table["participant"][~scored]) & scored
        external = ~table["participant"].isin(self.cohort.labels)
        return table.assign(external=external, trains=~replaced, scored=scored)

    @cached_property
    def fold(self) -> Fold:
        smaller_class = np.bincount(list(self.cohort.labels.values()), minlength=2).min()
        protocol = CrossValidation(folds=int(smaller_class.clip(2, 5)))
        protocol.check(self.cohort)
        return protocol.split(self.samples)[0]

    @cached_property
    def categories(self) -> dict[str, list[str]]:
        return categories_of(self.prepared)

    @cached_property
    def columns(self) -> dict[str, Rows]:
        """Every view's rows, in the order of `samples`."""
        return view_columns(self.with_extras, self.categories, self.views, self.cache)

    @cached_property
    def views(self) -> dict[str, View]:
        """What a model is built from: the extractor's views, and those that the baselines read."""
        return self.with_extras.views | context_views(self.categories)

    def select(self, fold: Fold, columns: Mapping[str, Column]) -> Self:
        """A copy that serves these columns of a fold. It shares the prepared samples."""
        _ = self.samples, self.columns
        chosen = copy(self)
        chosen.fold, chosen._selected = fold, columns
        return chosen

    def with_people(self, cohort: Cohort, external: Cohort | None) -> Self:
        """A copy for some of the people, or for more."""
        if (cohort, external) == (self.cohort, self.external):
            return self
        other = self._unprepared_copy()
        other.cohort, other.external = cohort, external
        return other

    def for_debug(self) -> Self:
        """A copy that makes only a few samples of each recording, for `debug=true`."""
        other = self._unprepared_copy()
        other.extractor = self.extractor.for_debug()
        return other

    def rows(self, split: str) -> pd.DataFrame:
        """The samples of one of the fold's splits, in the order in which they are scored."""
        return self.samples[self.fold.splits[split] & self.samples["scored"]]

    def setup(self, stage: str) -> None:
        _ = self.columns

    def train_dataloader(self) -> Loader:
        rows = self.samples[self.fold.splits["train"] & self.samples["trains"]]
        return self._loader(rows, shuffle=True)

    def val_dataloader(self) -> Loader | list[Loader]:
        # Never the test split: a callback that watched it would choose the model by its labels.
        return self.loader("validation") if "validation" in self.fold.splits else []

    def test_dataloader(self) -> Loader:
        return self.loader("test")

    def predict_dataloader(self) -> list[Loader] | Loader:
        loaders = [self.loader(split) for split in self.fold.scored]
        return loaders if len(loaders) > 1 else loaders[0]

    def loader(self, split: str) -> Loader:
        """Batches of `rows(split)`."""
        return self._loader(self.rows(split), shuffle=False)

    def on_after_batch_transfer(self, batch: Any, dataloader_idx: int) -> Any:
        is_training = self.trainer is not None and self.trainer.training
        if not (self.augment and is_training):
            return batch
        if isinstance(self.augment, Augment):
            return self.augment(batch, self.views)
        return self.augment(batch)

    def _unprepared_copy(self) -> Self:
        other = copy(self)
        for name in list(vars(other)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(other, name)
        return other

    def _loader(self, rows: pd.DataFrame, *, shuffle: bool) -> Loader:
        is_selected = self._selected is not None
        columns: dict[str, Column] = dict(
            self.columns if self._selected is None else self._selected
        )
        on_gpu = any(isinstance(column, Tensor) and column.is_cuda for column in columns.values())
        to_gpu = self.trainer is not None and self.trainer.strategy.root_device.type == "cuda"
        weights = balanced_weights(rows) if self.balance else pd.Series(1.0, rows.index)
        batches = EvenBatches(index_of(rows), self.batch_size, shuffle=False)
        if shuffle:
            batches, weights = training_epoch(rows, weights, self.batch_size, self.epoch_samples)
        weights = weights.reindex(self.samples.index, fill_value=0)
        columns["weight"] = torch.tensor(weights.to_numpy(np.float32))
        columns["label"] = torch.tensor(self.samples["label"].to_numpy(np.int64))
        columns["participant"] = torch.tensor(self.samples["participant"].factorize()[0])
        return DataLoader(
            Columns(columns) if is_selected else LazyColumns(columns),
            batch_size=None,
            collate_fn=_as_it_is,
            sampler=batches,
            num_workers=0 if on_gpu else self.num_workers,
            pin_memory=is_selected and to_gpu and not on_gpu,
        )


def _as_it_is(batch: Any) -> Any:
    return batch


def view_columns(
    prepared: Prepared, categories: Categories, names: Iterable[str], cache: Cache
) -> dict[str, Rows]:
    """The rows of the named views, which may include those that the baselines read."""

    def arrays(name: str) -> list[Any]:
        if name in context_views(categories):
            return [context_array(name, prepared, categories)]
        return prepared.arrays(name, cache)

    return {name: Rows(partial(arrays, name)) for name in names}
