"""`synth`: a made-up cohort."""

from pathlib import Path

from dementia_lightning.cli.configure import Request
from dementia_lightning.progress import say
from dementia_lightning.synthetic.cohort import write_cohort


def main(request: Request) -> None:
    """Write the cohort, and say where its manifest is."""
    config = request.config()
    manifest = write_cohort(config.pop("data"), Path(config.pop("output")), **config)
    say(f"A synthetic cohort of {config['participants']} people: {manifest}")
