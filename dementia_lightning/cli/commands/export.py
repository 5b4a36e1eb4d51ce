"""`export`: a run as a bundle."""

from pathlib import Path

from dementia_lightning.cli.config import Config
from dementia_lightning.cli.retraining import with_models
from dementia_lightning.evaluation.thresholds import Target
from dementia_lightning.experiment.bundle import export
from dementia_lightning.progress import say
from dementia_lightning.reporting.choice import find_run


def main(config: Config) -> None:
    """Write the bundle, and say where its card is."""
    allowed, target = config["allow_changed_code"], Target(**config["decision"])
    with with_models(find_run(config["run"], needs_models=False), allow_changed=allowed) as run:
        say(export(run.path, Path(config["output"]), allow_changed_code=allowed, target=target))
