"""Where the pretrained models' files are kept."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from platformdirs import user_cache_path

from dementia_lightning.environment import environment

VARIABLE = "DEMENTIA_LIGHTNING_MODELS"


def model_folder() -> Path:
    """The folder that is searched for models before anything is downloaded."""
    return Path(os.environ.get(VARIABLE) or user_cache_path("dementia-lightning") / "models")


def models_from(folder: Path) -> AbstractContextManager[None]:
    """Take the models from `folder`, such as a bundle's, within the block."""
    return environment(**{VARIABLE: str(folder)})
