"""A sweep folder: the runs that were trained into one `output`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from dementia_lightning.errors import UserError
from dementia_lightning.files import write_csv, write_json
from dementia_lightning.runs.comparable import comparable, splits_people
from dementia_lightning.runs.folder import Run, damaged, read_json
from dementia_lightning.runs.overwriting import check_output
from dementia_lightning.runs.superseded import superseded

_EXCLUSIONS, _EXCLUSIONS_HEADER = "exclusions.csv", "participant,recording,label,cause,row,message"


class Sweep:
    """Finds the runs in a folder. `sweep.json` names them in the order they were asked for."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def runs(self) -> list[Run]:
        """Every run, with those of the latest `train` command first."""
        found = [Run(file.parent) for file in self.path.glob("*/run.json")]
        if not found:
            raise UserError(f"{self.path} holds no runs. Name the `output` folder of `train`.")
        _regroup([run for run in found if run.info.format == 1])
        latest = set(self._record()["latest"])
        for name in latest - {run.name for run in found}:
            if (self.path / name).is_dir():
                raise damaged(self.path / name / "run.json")
        return sorted(found, key=lambda run: (run.name not in latest, run.name))

    def latest(self, command: str | None = None) -> list[Run]:
        """The runs that the latest `train` command asked for, if it has this `command` id."""
        record = self._record()
        names = set(record["latest"] if command in (None, record.get("command")) else ())
        return [run for run in self.runs() if run.name in names] if names else []

    def superseded(self) -> set[str]:
        """The names of the runs whose data or code have since changed in this sweep."""
        record = self._record()
        age = {name: n for n, name in enumerate(record["earlier"], 1)}
        age |= dict.fromkeys(record["latest"], 0)

        def newest_first(run: Run) -> tuple[int, float]:
            return age.get(run.name, len(age) + 1), -(run.path / "run.json").stat().st_mtime

        return superseded(sorted(self.runs(), key=newest_first)) - set(record["latest"])

    def mark_latest(self, runs: Sequence[Run], command: str | None = None) -> None:
        """Note the runs that a command asks for. A search adds to them under one `command` id."""
        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path / ".lock"):
            record = self._record(repair=True)
            so_far = record["latest"] if command and record.get("command") == command else []
            latest = dict.fromkeys([*so_far, *(run.name for run in runs)])
            earlier = [name for name in record["latest"] + record["earlier"] if name not in latest]
            record.pop("preparing", None)
            content = record | {"latest": list(latest), "earlier": earlier, "command": command}
            write_json(self.path / "sweep.json", content, public=True)

    def decision(self) -> dict[str, float | None]:
        """The keys under `decision`, as the latest `train` command had them."""
        return dict(self._record().get("decision", {}))

    def mark_decision(self, decision: Mapping[str, float | None]) -> None:
        """Keep those for `report`, `predict` and `export`."""
        self._note(decision=dict(decision))

    def check(self, *, excludes: bool) -> None:
        """Refuse a folder in which `sweep.json` or `exclusions.csv` would replace the user's."""
        self._record(repair=True)
        if excludes:
            check_output(self.path, {_EXCLUSIONS: _EXCLUSIONS_HEADER}, self.path)

    def write_exclusions(self) -> str | None:
        """List the rows that the latest command's runs left out. Returns where, if any were."""
        file = self.path / _EXCLUSIONS
        if tables := [r.table("exclusions") for r in self.latest() if r.has_table("exclusions")]:
            write_csv(file, pd.concat(tables).drop_duplicates())
            return f"The recordings that were left out are listed in {file}."
        with suppress(UserError):  # An earlier command's list would mislead. The user's own stays.
            self.check(excludes=True)
            file.unlink(missing_ok=True)
        return None

    def mark_preparing(self) -> None:
        """Note that a command is at work on runs that have no folders yet, until `mark_latest`."""
        self._note(preparing=True)

    def is_preparing(self) -> bool:
        """Whether the latest command has yet to name its runs, or was stopped before it did."""
        return "preparing" in self._record()

    def _note(self, **entries: Any) -> None:
        if (file := self.path / "sweep.json").is_file():
            with FileLock(self.path / ".lock"):
                write_json(file, self._record(repair=True) | entries, public=True)

    def _record(self, *, repair: bool = False) -> dict[str, Any]:
        file = self.path / "sweep.json"
        try:
            stored = read_json(file) if file.is_file() else {"latest": []}
        except UserError:
            if not repair:
                raise
            stored = {"latest": []} if any(self.path.glob("*/run.json")) else {}
        if "latest" not in stored:
            raise UserError(f"{file} would be overwritten. Move it, or choose another output.")
        return {"earlier": [], **stored}


def _regroup(runs: Sequence[Run]) -> None:
    """Give runs of format 1, which were grouped by their recordings too, today's groups."""
    done = [run for run in runs if run.info.status == "done" and run.has_table("folds")]
    for group, one in {run.info.comparable: run for run in done}.items():
        if not splits_people(one.info.settings):
            continue
        labels = one.table("recordings").groupby("participant")["label"].first()
        outside = labels.index.isin(one.table("folds").query("split == 'external'").participant)
        people, info = [labels[~outside].to_dict(), labels[outside].to_dict()], one.info
        today = comparable(info.settings, people, None, synthetic=info.synthetic, debug=info.debug)
        for run in runs:
            if run.info.comparable == group:
                run.info = replace(run.info, comparable=today)
