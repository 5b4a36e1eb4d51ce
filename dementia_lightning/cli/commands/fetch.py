"""`fetch`: every pretrained model, ahead of time."""

from pathlib import Path

from dementia_lightning.cli.config import Config
from dementia_lightning.experiment.bundle import copy_models
from dementia_lightning.features.speech.extra import has_extra
from dementia_lightning.features.speech.model_files import speech_model
from dementia_lightning.landmarks.model_files import MODELS, model_file
from dementia_lightning.models.backbone import full_tag, weights_file
from dementia_lightning.pretrained import VARIABLE
from dementia_lightning.progress import say


def main(config: Config) -> None:
    """Download what is missing, and copy it all to `output` if that is given."""
    names = config["backbones"]
    tags = [full_tag(name) for name in (names if isinstance(names, list) else [names])]
    files = [model_file(name) for name in MODELS]
    keys = [key for key in ("voice_backbone", "words_backbone") if config[key] and has_extra()]
    files += [speech_model(key, str(config[key])) for key in keys]
    for name, path in [(f.name, f) for f in files] + [(t, weights_file(t)) for t in tags]:
        say(f"{name}: {path}")
    if config["output"]:
        copy_models(tags, files, Path(config["output"]))
        say(f"Where there is no internet, set {VARIABLE} to a copy of {config['output']}.")
