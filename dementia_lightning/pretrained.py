"""Where the pretrained models' files are kept."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from dementia_lightning.environment import environment
from dementia_lightning.files import user_cache

VARIABLE = "DEMENTIA_LIGHTNING_MODELS"


def model_folder() -> Path:
    """The folder that is searched for models before anything is downloaded."""
    return Path(os.environ.get(VARIABLE) or user_cache() / "models")


def models_from(folder: Path) -> AbstractContextManager[None]:
    """Take the models from `folder`, such as a bundle's, within the block."""
    return environment(**{VARIABLE: str(folder)})
