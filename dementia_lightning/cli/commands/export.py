"""`export`: a run as a bundle."""

from pathlib import Path

from dementia_lightning.cli.config import Config
from dementia_lightning.evaluation.thresholds import Target
from dementia_lightning.experiment.bundle import export
from dementia_lightning.progress import say


def main(config: Config) -> None:
    """Write the bundle, and say where its card is."""
    allowed, target = config["allow_changed_code"], Target(**config["decision"])
    say(export(config["run"], Path(config["output"]), allow_changed_code=allowed, target=target))
