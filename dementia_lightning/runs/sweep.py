"""A sweep folder: the runs that were trained into one `output`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from dementia_lightning.errors import UserError
from dementia_lightning.files import write_json
from dementia_lightning.runs.comparable import comparable, splits_people
from dementia_lightning.runs.folder import Run, read_json
from dementia_lightning.runs.superseded import superseded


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
        return sorted(found, key=lambda run: (run.name not in latest, run.name))

    def latest(self) -> list[Run]:
        """The runs that the latest `train` command asked for."""
        names = set(self._record()["latest"])
        return [run for run in self.runs() if run.name in names] if names else []

    def superseded(self) -> set[str]:
        """The names of the runs whose recordings or code have since changed in this sweep."""
        record = self._record()
        age = {name: n for n, name in enumerate(record["earlier"], 1)}
        age |= dict.fromkeys(record["latest"], 0)

        def newest_first(run: Run) -> tuple[int, float]:
            return age.get(run.name, len(age) + 1), -(run.path / "run.json").stat().st_mtime

        return superseded(sorted(self.runs(), key=newest_first)) - set(record["latest"])

    def mark_latest(self, runs: Sequence[Run], *, add: bool = False) -> None:
        """Note the runs that a new command asks for, or `add` to those of the latest one."""
        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path / ".lock"):
            record = self._record()
            latest = dict.fromkeys([*record["latest"] * add, *(run.name for run in runs)])
            earlier = [name for name in record["latest"] + record["earlier"] if name not in latest]
            content = {"latest": list(latest), "earlier": earlier}
            write_json(self.path / "sweep.json", content, public=True)

    def _record(self) -> dict[str, list[str]]:
        file = self.path / "sweep.json"
        return {"latest": [], "earlier": [], **(read_json(file) if file.is_file() else {})}


def _regroup(runs: Sequence[Run]) -> None:
    """Give runs of format 1, which were grouped by their recordings too, today's groups."""
    groups: dict[str, str] = {}
    for run in runs:
        info = run.info
        if info.status == "done" and info.comparable not in groups and splits_people(info.settings):
            if not run.has_table("folds"):  # A bundle.
                continue
            labels = run.table("recordings").groupby("participant")["label"].first()
            outside = labels.index.isin(run.table("folds").query("split == 'external'").participant)
            people = [labels[~outside].to_dict(), labels[outside].to_dict()]
            groups[info.comparable] = comparable(
                info.settings, people, None, synthetic=info.synthetic, debug=info.debug
            )
    for run in runs:
        run.info = replace(
            run.info, comparable=groups.get(run.info.comparable, run.info.comparable)
        )
