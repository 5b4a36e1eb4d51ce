"""A run as one folder that predicts anywhere, with no ids or paths in it."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from dementia_lightning.errors import UserError
from dementia_lightning.experiment.preprocessing import extractor_of
from dementia_lightning.files import replacing, write_text
from dementia_lightning.models.backbone import weights_file
from dementia_lightning.models.classifier import load_model
from dementia_lightning.reporting.model_card import model_card
from dementia_lightning.runs.folder import Run

CARD = "MODEL_CARD.md"


def export(run: Run, folder: Path) -> None:
    """Write the bundle. Its `run.json` comes last, so half a bundle never opens."""
    if not run.has_table("recordings"):
        raise UserError(f"{run.path} is a bundle already. Copy it, or export from its run folder.")
    card, model, bundle = model_card(run), load_model(run.checkpoints()[0]), Run(folder)
    is_this_bundle = (folder / CARD).is_file() and (folder / CARD).read_text("utf-8") == card
    if folder.exists() and any(folder.iterdir()) and not is_this_bundle:
        raise UserError(f"{folder} holds something else. Remove it, or choose another output.")

    write_text(folder / CARD, card)
    (folder / "run.json").unlink(missing_ok=True)
    (folder / "models").mkdir(exist_ok=True)
    for checkpoint in run.checkpoints():
        _copy(checkpoint, folder / checkpoint.relative_to(run.path))
    preprocessing = dict(run.info.preprocessing)
    tags = {stream.tag for stream in model.all_streams()}
    copy_models(tags, extractor_of(preprocessing).model_files(), folder / "models")
    if "metadata" not in model.reads:  # Sites' names are needed only by that baseline.
        preprocessing["categories"] = {**preprocessing["categories"], "site": []}
    bundle.write_metrics(run.metrics)
    bundle.write_info(replace(run.info, preprocessing=preprocessing, files=bundle.checksums()))


def copy_models(tags: Iterable[str], files: Iterable[Path], folder: Path) -> None:
    """Put pretrained models in a folder, under the names by which they are looked for."""
    for tag in tags:
        _copy(weights_file(tag), folder / f"{tag}.safetensors")
    for file in files:
        _copy(file, folder / file.name)


def _copy(source: Path, target: Path) -> None:
    with replacing(target) as temporary:
        shutil.copyfile(source, temporary)
