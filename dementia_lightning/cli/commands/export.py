"""`export`: a run as a bundle."""

from pathlib import Path

from dementia_lightning.cli.config import Config
from dementia_lightning.experiment.bundle import CARD, export
from dementia_lightning.progress import say
from dementia_lightning.runs.sweep import find_run


def main(config: Config) -> None:
    """Write the bundle, and say where its card is."""
    run, folder = find_run(config["run"]), Path(config["output"])
    export(run, folder)
    say(f"Exported {run.name}. Read its card before you share it: {folder / CARD}")
