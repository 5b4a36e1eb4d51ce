"""A sweep folder: the runs that were trained into one `output`."""

from collections.abc import Sequence
from pathlib import Path

from dementia_lightning.errors import UserError
from dementia_lightning.files import write_json
from dementia_lightning.runs.folder import Run, read_json


class Sweep:
    """Finds the runs in a folder."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def runs(self) -> list[Run]:
        """Every run, with those of the latest `train` command first."""
        found = [Run(file.parent) for file in self.path.glob("*/run.json")]
        if not found:
            raise UserError(f"{self.path} holds no runs. Name the `output` folder of `train`.")
        record = self.path / "sweep.json"
        latest = set(read_json(record)["latest"]) if record.is_file() else set()
        return sorted(found, key=lambda run: (run.name not in latest, run.name))

    def mark_latest(self, runs: Sequence[Run]) -> None:
        """Note the runs that the latest command asked for."""
        write_json(self.path / "sweep.json", {"latest": [run.name for run in runs]})
