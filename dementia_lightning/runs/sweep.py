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


def find_run(path: str | Path) -> Run:
    """What `run=` names: a run, a bundle, or a sweep's best run. It must have its models."""
    run, comparison = Run(path), Path(path) / "comparison.json"
    if not run.exists():
        if not comparison.is_file():
            raise UserError(
                f"{path} is not a run, a finished sweep or a bundle. Give run= the `output` of "
                "`train` or `export`, or one run's folder."
            )
        if not (best := read_json(comparison)["best"]):
            raise UserError(f"{path} has no ranked run. Finish a sweep there without debug=true.")
        run = Run(Path(path) / best["run"])
    if run.info.debug:
        raise UserError(f"{run.path} is a debug run, which keeps no models. Train without debug.")
    if run.info.status != "done":
        raise UserError(f"{run.path} is {run.info.status}. Run its `train` command again first.")
    if len(run.checkpoints()) != run.info.fits:
        raise UserError(
            f"{run.path} has {len(run.checkpoints())} of its {run.info.fits} fold models. "
            "Copy the whole folder, or remove it and train again."
        )
    return run
