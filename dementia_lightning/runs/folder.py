"""A run folder: one configuration's settings, folds, predictions and models."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from dementia_lightning.errors import UserError
from dementia_lightning.files import checksum, csv_text, read_csv, write_csv, write_json
from dementia_lightning.runs import format_1
from dementia_lightning.runs.tables import TEXT_COLUMNS, TableName

FORMAT = 2
PARTICIPANTS = "participants.csv"
"""Each report writes this file anew, so it is no part of a run's results."""

Status = Literal["pending", "running", "done", "failed"]
Decision = Literal["vote", "mean", "odds"]
_OF_A_FOLD = ("model.ckpt", "folds.csv", "curves.csv", "predictions.csv")


@dataclass(frozen=True)
class RunInfo:
    """The content of `run.json`.

    Attributes:
        settings: The flat keys that make the run what it is, such as `model`, `model.backbone`,
            `optimizer` and `seed`, with scalar values. It holds no path or id.
        data_hash: Of the cohort's rows and its recordings' content.
        comparable: Equal for runs on the same people, labels and folds, whatever they read.
        labels: The names of class 0 and class 1.
        decision: `vote` for a strict majority of samples, `mean` for a mean score over 0.5,
            and `odds` for a mean log-odds over 0.
        status: Only a run that is `done` has a score.
        optimistic: Whether the protocol is one that overstates results.
        searched: Whether a search chose it by other runs' test scores.
        baseline: Whether the model never sees the person move.
        debug: Whether it was a trial on a few participants, which is never ranked.
        synthetic: Whether the cohort was made up.
        fits: How many fold models it has when it is done.
        has_models: Whether those were kept. If not, `export` trains them again.
        preprocessing: How a new recording becomes this run's views.
        versions: Of this package and its main libraries.
        code: The checksum of each module that it was trained with.
        source: A hash of where its manifest and recordings lay, to tell an edit from another task.
        covariates: A hash of their values, if its model may read them.
        reads: The views that its model reads.
        members: The runs whose mean it is, if it is an ensemble. It then has no models of its own.
        devices: What its folds were trained on, such as `cpu` or a GPU's name.
        files: Once it is done, each result's checksum by its path in the folder.
        error: Why it failed. It may hold paths and ids; `error.txt` has the traceback.
        format: The version of the folder's format.
    """

    settings: dict[str, Any]
    data_hash: str
    comparable: str
    labels: list[str]
    decision: Decision
    status: Status = "pending"
    optimistic: bool = False
    searched: bool = False
    baseline: bool = False
    debug: bool = False
    synthetic: bool = False
    fits: int = 0
    has_models: bool = True
    preprocessing: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    code: dict[str, str] = field(default_factory=dict)
    source: str = ""
    covariates: str = ""
    reads: list[str] = field(default_factory=list)
    members: list[str] = field(default_factory=list)
    devices: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    error: str | None = None
    format: int = FORMAT

    @property
    def results(self) -> dict[str, str]:
        """`files` without the models."""
        return {name: value for name, value in self.files.items() if not name.endswith(".ckpt")}


@dataclass(frozen=True)
class FoldInfo:
    """The content of a fold's `fold.json`: its time, its device and its files' checksums."""

    seconds: float
    device: str
    files: dict[str, str]


class Run:
    """Reads and writes one run folder."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def name(self) -> str:
        return self.path.name

    def exists(self) -> bool:
        return (self.path / "run.json").is_file()

    @cached_property
    def info(self) -> RunInfo:
        stored = read_json(self.path / "run.json")
        if stored.get("format", 0) > FORMAT:
            raise UserError(
                f"{self.path} has format {stored['format']}, and this version of "
                f"dementia-lightning reads up to format {FORMAT}. Upgrade it to open this run."
            )
        try:
            return RunInfo(**stored)
        except TypeError as error:
            raise damaged(self.path / "run.json") from error

    def write_info(self, info: RunInfo, *, public: bool = False) -> None:
        write_json(self.path / "run.json", asdict(replace(info, format=FORMAT)), public=public)
        self.info = info

    def update(self, **changes: Any) -> None:
        """Change some fields of `run.json`."""
        self.write_info(replace(self.info, **changes))

    def table(self, name: TableName, fold: int | None = None) -> pd.DataFrame:
        """One of the run's tables, or one fold's part of it."""
        # The user may have named the measures.
        text = TEXT_COLUMNS[:2] if name == "measures" else TEXT_COLUMNS
        return read_csv(self._verified(self._table_path(name, fold)), text)

    def write_table(self, name: TableName, table: pd.DataFrame, fold: int | None = None) -> None:
        write_csv(self._table_path(name, fold), table)

    def replace_table(self, name: TableName, table: pd.DataFrame) -> None:
        """Change a table of a finished run, which stays whole if this is cut short."""
        file = self._table_path(name)
        if file.is_file() and file.read_text("utf-8") == csv_text(table):
            return
        others = {key: value for key, value in self.info.files.items() if key != file.name}
        self.update(files=others)
        write_csv(file, table)
        self.update(files=others | {file.name: checksum(file)})

    def has_table(self, name: TableName, fold: int | None = None) -> bool:
        return self._table_path(name, fold).is_file()

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return read_json(self._verified(self.path / "metrics.json"))

    def write_metrics(self, metrics: dict[str, Any], *, public: bool = False) -> None:
        write_json(self.path / "metrics.json", metrics, public=public)
        self.metrics = metrics

    def fold_path(self, fold: int) -> Path:
        """The folder of a fold. Folds are numbered on through the repeats."""
        return self.path / f"fold-{fold}"

    def mark_fold(self, fold: int, seconds: float, device: str) -> None:
        """Mark a fold as done, once its other files are written."""
        folder = self.fold_path(fold)
        files = {name: checksum(folder / name) for name in _OF_A_FOLD if (folder / name).is_file()}
        write_json(folder / "fold.json", asdict(FoldInfo(seconds, device, files)))

    def fold_info(self, fold: int) -> FoldInfo | None:
        """How a fold was fitted, or `None` if it is not done."""
        with suppress(UserError, TypeError):
            return FoldInfo(**read_json(self.fold_path(fold) / "fold.json"))
        return None

    def has_fold(self, fold: int) -> bool:
        """Whether a fold is done, and its files are as they were written."""
        info, folder = self.fold_info(fold), self.fold_path(fold)
        return info is not None and all(
            (folder / name).is_file() and checksum(folder / name) == recorded
            for name, recorded in info.files.items()
        )

    def checkpoints(self) -> list[Path]:
        """Every fold's model, in order."""
        found = self.path.glob("fold-*/model.ckpt")
        return sorted(found, key=lambda path: int(path.parent.name.removeprefix("fold-")))

    def drop_models(self) -> None:
        """Delete a finished run's checkpoints. It stays whole if this is cut short."""
        if self.info.has_models:
            self.update(has_models=False, files=self.info.results)
        for checkpoint in self.checkpoints():
            checkpoint.unlink(missing_ok=True)

    def members(self) -> list["Run"]:
        """An ensemble's runs, which lie beside it or, in a bundle, inside it."""
        inside = self.path / "members"
        folder = inside if inside.is_dir() else self.path.resolve().parent
        return [Run(folder / Path(name).name) for name in self.info.members]

    def checksums(self) -> dict[str, str]:
        """The checksums of the results that are in the folder now, for `RunInfo.files`."""
        tables = sorted(file for file in self.path.glob("[!.]*.csv") if file.name != PARTICIPANTS)
        found = {file.name: checksum(file) for file in (*tables, self.path / "metrics.json")}
        for fold, file in enumerate(self.checkpoints()):
            recorded = info.files.get(file.name) if (info := self.fold_info(fold)) else None
            found[file.relative_to(self.path).as_posix()] = recorded or checksum(file)
        return found

    def is_done(self) -> bool:
        """Whether it finished, and all its files are as they were written."""
        with suppress(UserError):
            if self.info.status == "done":
                self.verify()
                return True
        return False

    def verify(self) -> None:
        """Refuse a finished run or bundle of which any file is missing or damaged."""
        keeps_models = self.info.has_models and not self.info.debug
        if keeps_models and len(self.checkpoints()) != self.info.fits:
            raise UserError(
                f"{self.path} has {len(self.checkpoints())} of its {self.info.fits} fold models. "
                "Copy the whole folder, or run its `train` command again to repair it."
            )
        recorded = [self.path / name for name in self.info.files]
        for file in recorded or [*self.checkpoints(), *self.path.glob("predictions.csv")]:
            self._verified(file)
        for member in self.members():
            member.verify()

    def _verified(self, file: Path) -> Path:
        recorded = self.info.files.get(file.relative_to(self.path).as_posix())
        if not file.is_file() or (recorded and checksum(file) != recorded):
            raise damaged(file)
        if self.info.format == 1 and not format_1.is_whole(file, self.path):
            raise damaged(file)
        return file

    def _table_path(self, name: TableName, fold: int | None = None) -> Path:
        return (self.path if fold is None else self.fold_path(fold)) / f"{name}.csv"


def read_json(path: Path) -> dict[str, Any]:
    """A JSON file of a run or sweep."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError) as error:
        raise damaged(path) from error


def damaged(path: Path) -> UserError:
    """The error for a file of a run or sweep that is not as it was written."""
    return UserError(
        f"{path} is missing or damaged. Restore it, or run its `train` command again to repair it."
    )
