"""`synth`: a made-up cohort."""

from pathlib import Path

from dementia_lightning.cli.config import Config
from dementia_lightning.progress import say
from dementia_lightning.synthetic.cohort import write_cohort


def main(config: Config) -> None:
    """Write the cohort, and say where its manifest is."""
    manifest = write_cohort(config.pop("data"), Path(config.pop("output")), **config)
    say(f"A synthetic cohort of {config['participants']} people: {manifest}")
