"""A configuration as a study and a recipe: the factories that are handed down to training."""

import inspect
from pathlib import Path

from lightning import Callback
from lightning.pytorch.loggers import Logger

from dementia_lightning.cli.configure import Config
from dementia_lightning.cli.parts import built, cache_of, factory
from dementia_lightning.errors import UserError
from dementia_lightning.experiment.study import Study
from dementia_lightning.experiment.training import Recipe
from dementia_lightning.files import fingerprint
from dementia_lightning.models.classifier import Classifier
from dementia_lightning.models.views import Views
from dementia_lightning.naming import named


def study_key(config: Config) -> str:
    """Equal for configurations that can share a study."""
    keys = ("data", "augment", "protocol", "debug", "cache_dir", "cache_limit_gb")
    return fingerprint([config.get(key) or None for key in keys])


def study_of(config: Config) -> Study:
    """The configuration's DataModule and protocol."""
    data = factory(config["data"])(
        cache=cache_of(config), augment=built(config.get("augment") or None)
    )
    return Study(data, factory(config["protocol"])(), debug=config["debug"])


def recipe_of(config: Config) -> Recipe:
    """The configuration's model, optimiser, callbacks and Trainer."""

    def model(views: Views) -> Classifier:
        parts = {key: factory(config[key]) for key in ("optimizer", "scheduler") if config.get(key)}
        made: Classifier = factory(config["model"])(views=views, **parts)
        return made

    def callbacks() -> list[Callback]:
        node = config.get("callbacks") or {}
        made = [built(item) for item in ([node] if "_target_" in node else node.values()) if item]
        if not all(isinstance(callback, Callback) for callback in made):
            raise UserError("Each entry of callbacks needs the _target_ of a Lightning callback.")
        return made

    def loggers(folder: Path) -> list[Logger]:
        node = config.get("logger")
        if not node or not issubclass(kind := named(node["_target_"]), Logger):
            return []
        needs_folder = "save_dir" in inspect.signature(kind).parameters and "save_dir" not in node
        return [factory(node)(**{"save_dir": folder} if needs_folder else {})]

    return Recipe(
        model,
        callbacks,
        loggers,
        {name: built(value) for name, value in config.get("trainer", {}).items()},
        seed=config.get("seed", 0),
        reuse_trunk=config.get("reuse_trunk", True),
    )
