"""Protocols: which samples train each model, and which test it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import RepeatedStratifiedKFold

from dementia_lightning.cohort.cells import id_key
from dementia_lightning.cohort.records import Cohort
from dementia_lightning.cohort.sheets import folded
from dementia_lightning.errors import UserError, refuse, require_number, suggestion

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Fold:
    """One model's splits, each a mask over the rows of the sample table.

    `train` and `test` are always there. `validation` is what early stopping watches.
    """

    repeat: int
    number: int
    splits: Mapping[str, Mask]
    scored: tuple[str, ...] = ("test",)


@dataclass(frozen=True, kw_only=True)
class Protocol(ABC):
    """A way to split a table with the columns `participant`, `label` and `external`.

    Attributes:
        seed: Fixes the splits, and nothing else.
        repeats: How often the whole procedure is done, on new splits.
        validation: The share of training participants set aside when something watches `val_loss`.
        optimistic: Whether its results overstate what new people would get.
    """

    seed: int = 0
    repeats: int = 1
    validation: float = 0.2
    optimistic: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require_number("protocol.seed", self.seed, 0, 2**32 - 1, whole=True)
        require_number("protocol.repeats", self.repeats, 1, 1000, whole=True)
        require_number("protocol.validation", self.validation, 0.01, 0.5)

    @property
    def fits(self) -> int:
        """How many models a run trains."""
        return self.repeats

    @abstractmethod
    def split(self, samples: pd.DataFrame) -> list[Fold]:
        """The folds, in order."""

    @abstractmethod
    def check(self, cohort: Cohort) -> None:
        """Refuse a cohort that is too small, before anything is prepared."""

    def divide(self, cohort: Cohort, read: Callable[..., Cohort]) -> tuple[Cohort, Cohort | None]:
        """The cohort to develop on, and the external one. `read` reads another manifest."""
        return cohort, None

    def for_debug(self) -> Self:
        """The smallest protocol of this kind, for `debug=true`."""
        return replace(self, repeats=1)

    def with_validation(self, fold: Fold, samples: pd.DataFrame) -> Fold:
        """The fold with some of its training participants set aside."""
        train = fold.splits["train"]
        random = np.random.default_rng([self.seed, fold.repeat, fold.number])
        labels = _labels(samples[train])
        if labels.value_counts().min() < 2:
            raise UserError(
                "Validation sets training participants aside, and a fold has only one of a "
                "class. Train with callbacks=none, or add participants."
            )
        aside = _of(samples, _draw(labels, self.validation, random)) & train
        return replace(fold, splits={**fold.splits, "train": train & ~aside, "validation": aside})


@dataclass(frozen=True, kw_only=True)
class CrossValidation(Protocol):
    """Stratified folds of participants: everyone is tested once in each repeat."""

    folds: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("protocol.folds", self.folds, 2, whole=True)

    @property
    def fits(self) -> int:
        return self.folds * self.repeats

    def split(self, samples: pd.DataFrame) -> list[Fold]:
        internal = ~samples["external"].to_numpy()
        labels = _labels(samples[internal])
        splitter = RepeatedStratifiedKFold(
            n_splits=self.folds, n_repeats=self.repeats, random_state=self.seed
        )
        tests = (_of(samples, labels.index[test]) for _, test in splitter.split(labels, labels))
        return [
            Fold(*divmod(index, self.folds), {"train": internal & ~test, "test": test})
            for index, test in enumerate(tests)
        ]

    def check(self, cohort: Cohort) -> None:
        people, name = _smaller_class(cohort)
        if people < self.folds:
            remedy = f"Set protocol.folds={people}, or add" if people > 1 else "Add"
            raise UserError(
                f'protocol.folds={self.folds} needs at least {self.folds} "{name}" participants, '
                f"one to test in each fold, and there are {people}. {remedy} participants."
            )

    def for_debug(self) -> Self:
        return replace(self, folds=2, repeats=1)


@dataclass(frozen=True, kw_only=True)
class Holdout(CrossValidation):
    """Lee et al.'s procedure: one fold of the participants both picks and scores the best model."""

    optimistic: ClassVar[bool] = True

    @property
    def fits(self) -> int:
        return self.repeats

    def split(self, samples: pd.DataFrame) -> list[Fold]:
        return [fold for fold in super().split(samples) if fold.number == 0]


@dataclass(frozen=True, kw_only=True)
class External(CrossValidation):
    """Cross-validation to choose a model, whose folds then score another site or manifest."""

    site: str | None = None
    manifest: str | None = None
    root: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.site is None) == (self.manifest is None):
            raise UserError(
                "protocol=external needs the people to hold out: give either protocol.site=NAME "
                "or protocol.manifest=FILE."
            )

    def divide(self, cohort: Cohort, read: Callable[..., Cohort]) -> tuple[Cohort, Cohort | None]:
        if self.manifest is not None:
            external = read(self.manifest, root=self.root)
        else:
            wanted = folded(str(self.site))
            there = tuple(r for r in cohort.recordings if folded(r.site) == wanted)
            if not there:
                sites = sorted({r.site for r in cohort.recordings if r.site})
                hint = suggestion(str(self.site), sites) if sites else "Add a site column."
                raise UserError(f'No row of the manifest has the site "{self.site}". {hint}')
            rest = tuple(r for r in cohort.recordings if folded(r.site) != wanted)
            cohort, external = replace(cohort, recordings=rest), replace(cohort, recordings=there)
        known = {id_key(recording.participant): recording for recording in cohort.recordings}
        shared = {
            id_key(r.participant): r for r in external.recordings if id_key(r.participant) in known
        }
        refuse(
            [
                f"{known[person].where} and {recording.where}: participant "
                f"{recording.participant} is in both the training and the external cohort. "
                "Keep each person on one side, and give different people different ids."
                for person, recording in shared.items()
            ]
        )
        return cohort, external

    def split(self, samples: pd.DataFrame) -> list[Fold]:
        external = samples["external"].to_numpy()
        return [
            replace(fold, splits={**fold.splits, "external": external}, scored=("test", "external"))
            for fold in super().split(samples)
        ]


@dataclass(frozen=True, kw_only=True)
class ClipSplit(Protocol):
    """Liang et al.'s procedure: one person's samples lie on both sides of the split.

    Attributes:
        test: The share of samples to test on, and to stop early on.
        heldout: The share of participants who are kept out of both sides.
    """

    test: float = 0.2
    heldout: float = 0.0
    optimistic: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("protocol.test", self.test, 0.01, 0.9)
        require_number("protocol.heldout", self.heldout, 0, 0.5)

    def split(self, samples: pd.DataFrame) -> list[Fold]:
        folds = []
        for repeat in range(self.repeats):
            random = np.random.default_rng([self.seed, repeat])
            heldout = _of(samples, _draw(_labels(samples), self.heldout, random))
            test = samples.index.isin(_draw(samples["label"][~heldout], self.test, random))
            splits = {"train": ~heldout & ~test, "test": test, "heldout": heldout}
            used = {name: mask for name, mask in splits.items() if mask.any()}
            folds.append(Fold(repeat, 0, used, scored=tuple(used)))
        return folds

    def check(self, cohort: Cohort) -> None:
        people, name = _smaller_class(cohort)
        if people < (needed := 3 if self.heldout else 2):
            raise UserError(
                f'protocol=clip_split needs at least {needed} "{name}" participants, and there '
                f"are {people}. Add participants."
            )

    def with_validation(self, fold: Fold, samples: pd.DataFrame) -> Fold:
        return replace(fold, splits={**fold.splits, "validation": fold.splits["test"]})


def _labels(samples: pd.DataFrame) -> pd.Series:
    """Each participant's label, sorted by id."""
    return samples.groupby("participant")["label"].first()


def _of(samples: pd.DataFrame, participants: Any) -> Mask:
    return np.asarray(samples["participant"].isin(participants))


def _draw(labels: pd.Series, share: float, random: np.random.Generator) -> list[Any]:
    """A share of each class: at least one member unless the share is 0, and never all."""
    drawn: list[Any] = []
    for _, members in labels.groupby(labels):
        count = min(max(round(share * len(members)), share > 0), len(members) - 1)
        drawn.extend(random.choice(members.index, int(count), replace=False))
    return drawn


def _smaller_class(cohort: Cohort) -> tuple[int, str]:
    labels = list(cohort.labels.values())
    return min((labels.count(1), cohort.positive_label), (labels.count(0), cohort.negative_label))
