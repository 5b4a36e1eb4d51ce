"""Where the pretrained models' files are kept."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

VARIABLE = "DEMENTIA_LIGHTNING_MODELS"


def model_folder() -> Path:
    """The folder that is searched for models before anything is downloaded."""
    return Path(os.environ.get(VARIABLE) or user_cache_path("dementia-lightning") / "models")


@contextmanager
def models_from(folder: Path) -> Iterator[None]:
    """Take the models from `folder`, such as a bundle's, within the block."""
    before = os.environ.get(VARIABLE)
    os.environ[VARIABLE] = str(folder)
    try:
        yield
    finally:
        if before is None:
            del os.environ[VARIABLE]
        else:
            os.environ[VARIABLE] = before
