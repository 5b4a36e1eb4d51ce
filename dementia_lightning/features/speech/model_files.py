"""The folders of the speech models, fetched from the Hugging Face Hub at first use."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from filelock import FileLock

from dementia_lightning.errors import SetupError
from dementia_lightning.pretrained import VARIABLE, model_folder

VOICE, WORDS = "whisper-base", "paraphrase-multilingual-MiniLM-L12-v2"
_OWNERS = {"voice_backbone": "openai", "words_backbone": "sentence-transformers"}
"""Whose model a name without an owner is."""
_FILES = ["model.safetensors", "config.json", "*_config.json", "tokenizer.json"]
"""Weights and settings only. A repository's pickles and code could run anything."""


def speech_model(key: str, name: str) -> Path:
    """The folder of the model that `voice_backbone` or `words_backbone` names."""
    repository = name if "/" in name else f"{_OWNERS[key]}/{name}"
    folder = model_folder() / repository.replace("/", "--")
    if not folder.is_dir():
        try:
            _fetch(repository, folder)
        except Exception as error:  # The hub's client raises errors of several libraries.
            raise SetupError(
                f"data.{key}: {repository} could not be downloaded ({type(error).__name__}). Check "
                f"its name, or run `dementia-lightning fetch {key}={name} output=FOLDER` on a "
                f"machine with internet, and set {VARIABLE}=FOLDER here."
            ) from error
    return folder


def config_of(folder: Path, name: str = "config.json") -> dict[str, Any]:
    """One of a model's files of settings, or nothing if it has none."""
    return dict(json.loads((folder / name).read_bytes())) if (folder / name).is_file() else {}


def loaded(kind: Any, folder: Path, **options: Any) -> Any:
    """A class of transformers from a model's folder, with no network and no progress bar."""
    import torch
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    # Building draws random numbers. A fold's result must not depend on whether a view was cached.
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        try:
            return kind.from_pretrained(folder, local_files_only=True, **options)
        except Exception as error:  # Each file's parser has errors of its own.
            raise SetupError(
                f"the model in {folder} cannot be loaded ({type(error).__name__}). Delete that "
                "folder to fetch it again."
            ) from error


def _fetch(repository: str, folder: Path) -> None:
    from huggingface_hub import snapshot_download

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(".speech.lock")):
        if folder.is_dir():
            return
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            fetched = Path(scratch) / "model"
            snapshot_download(repository, allow_patterns=_FILES, local_dir=fetched)
            shutil.rmtree(fetched / ".cache", ignore_errors=True)
            (fetched / "model.safetensors").stat()
            fetched.rename(folder)
