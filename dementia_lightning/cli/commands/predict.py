"""`predict`: new recordings' scores."""

from dementia_lightning.cli.config import Config, cache_of
from dementia_lightning.errors import refuse
from dementia_lightning.experiment.prediction import predict
from dementia_lightning.progress import say


def main(config: Config) -> None:
    """Score what can be scored, and fail at the end if anything could not be."""
    cache, manifest = cache_of(config), config.pop("data")
    del config["cache_dir"], config["cache_limit_gb"]
    predictions = predict(**config, **manifest, cache=cache)
    say(f"{predictions.summary()}\nResults: {config['output']}")
    refuse(predictions.problems())
