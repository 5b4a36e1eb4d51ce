"""A run folder: one configuration's settings, folds, predictions and models."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from dementia_lightning.errors import UserError
from dementia_lightning.files import read_csv, write_csv, write_json

FORMAT = 1

Status = Literal["pending", "running", "done", "failed"]
Decision = Literal["vote", "mean"]
Table = Literal["folds", "predictions", "curves", "recordings", "measures", "elbows"]
"""The CSV files of a finished run, and their columns.

- `folds`: repeat, fold, participant, split. Both numbers count from 0.
- `predictions`: participant, recording, sample, repeat, fold, split, label (0 or 1), score.
  The split `test` is what a run is ranked on. `protocol=clip_split` adds `train` and `heldout`.
  `protocol=external` adds `external`, scored once by every fold's model.
- `curves`: repeat, fold, epoch, then `train_loss` and whatever else was logged. It has no rows
  for a model that is fitted in one step.
- `recordings`: participant, recording, label, age, sex, site, visit, format, width, height, fps,
  seconds, usable, samples, left_out.
- `measures`: participant, recording, sample, label, time, then a column per measure.
- `elbows`: participant, label, arm, offset (a bin's centre), share (of the participant's frames).
  It has no rows for face video.
"""

_TEXT = ("participant", "recording", "split", "sex", "site", "visit", "format", "arm")


@dataclass(frozen=True)
class RunInfo:
    """The content of `run.json`.

    Attributes:
        settings: The flat keys that make the run what it is, such as `model`, `model.backbone`,
            `optimizer` and `seed`, with scalar values. It holds no path or id.
        data_hash: Of the cohort's rows and its recordings' content.
        comparable: Equal for runs that share cohort, folds and protocol.
        labels: The names of class 0 and class 1.
        decision: `vote` for a strict majority of samples, `mean` for a mean score over 0.5.
        status: Only a run that is `done` has a score.
        optimistic: Whether the protocol is one that overstates results.
        baseline: Whether the model never sees the person move.
        debug: Whether it was a trial on a few participants, which is never ranked.
        synthetic: Whether the cohort was made up.
        fits: How many fold models it has when it is done.
        preprocessing: How a new recording becomes this run's views.
        versions: Of this package and its main libraries.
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
    baseline: bool = False
    debug: bool = False
    synthetic: bool = False
    fits: int = 0
    preprocessing: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    error: str | None = None
    format: int = FORMAT


class Run:
    """Reads and writes one run folder."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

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
        return RunInfo(**stored)

    def write_info(self, info: RunInfo) -> None:
        write_json(self.path / "run.json", asdict(info))
        self.info = info

    def update(self, **changes: Any) -> None:
        """Change some fields of `run.json`."""
        self.write_info(replace(self.info, **changes))

    def table(self, name: Table, fold: int | None = None) -> pd.DataFrame:
        """One of the run's tables, or one fold's part of it."""
        return read_csv(self._table_path(name, fold), _TEXT)

    def write_table(self, name: Table, table: pd.DataFrame, fold: int | None = None) -> None:
        write_csv(self._table_path(name, fold), table)

    def has_table(self, name: Table, fold: int | None = None) -> bool:
        return self._table_path(name, fold).is_file()

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return read_json(self.path / "metrics.json")

    def write_metrics(self, metrics: dict[str, Any]) -> None:
        write_json(self.path / "metrics.json", metrics)
        self.metrics = metrics

    def fold_path(self, fold: int) -> Path:
        """The folder of a fold. Folds are numbered on through the repeats."""
        return self.path / f"fold-{fold}"

    def checkpoints(self) -> list[Path]:
        """Every fold's model, in order."""
        found = self.path.glob("fold-*/model.ckpt")
        return sorted(found, key=lambda path: int(path.parent.name.removeprefix("fold-")))

    def _table_path(self, name: Table, fold: int | None) -> Path:
        return (self.path if fold is None else self.fold_path(fold)) / f"{name}.csv"


def read_json(path: Path) -> dict[str, Any]:
    """A JSON file of a run or sweep."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError) as error:
        raise UserError(
            f"{path} is missing or damaged. Restore it, or remove its folder and train again."
        ) from error


def check_output(folder: Path, headers: Mapping[str, str], source: Path) -> None:
    """Refuse to write tables over a run's, over the input, or over a file that we did not write.

    Args:
        folder: Where the tables are to go.
        headers: How each one's first line starts, by file name.
        source: What they are made from.
    """
    if Run(folder).exists():
        raise UserError(
            f"{folder} is a run or bundle, with files of its own. Choose another output."
        )
    for name, header in headers.items():
        if (file := folder / name).is_file():
            with file.open("rb") as table:
                is_ours = table.readline().startswith(header.encode())
            if not is_ours or file.resolve() == source.resolve():
                raise UserError(f"{file} would be overwritten. Choose another output.")
