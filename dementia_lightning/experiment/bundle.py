"""A run as one folder that predicts anywhere, with no ids or paths in it."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from dementia_lightning.errors import UserError
from dementia_lightning.experiment.preprocessing import extractor_of
from dementia_lightning.experiment.provenance import FILE, Provenance, check_code
from dementia_lightning.files import checksum, replacing, write_json, write_text
from dementia_lightning.models.backbone import weights_file
from dementia_lightning.models.classifier import Classifier, load_model
from dementia_lightning.reporting.choice import find_run
from dementia_lightning.reporting.model_card import model_card
from dementia_lightning.reporting.results import CARD, is_bundle
from dementia_lightning.reporting.wording import paragraph
from dementia_lightning.runs.folder import Run


def export(path: str | Path, folder: Path, *, allow_changed_code: bool = False) -> str:
    """Write the bundle of a run or of a sweep's best model, and return what to tell the user.

    Its `run.json` comes last, so half a bundle never opens.
    """
    run, bundle = find_run(path), Run(folder)
    if is_bundle(run):
        raise UserError(f"{run.path} is a bundle already. Copy it, or export from its run folder.")
    changed = check_code(run, allow_changed=allow_changed_code)
    model, provenance = load_model(run.checkpoints()[0]), Provenance.of(run)
    _refuse_private(run, model)
    remarks = [provenance.verdict.text, *changed]
    card = model_card(run, remarks)
    is_this_bundle = (folder / CARD).is_file() and (folder / CARD).read_text("utf-8") == card
    if folder.exists() and any(folder.iterdir()) and not is_this_bundle:
        raise UserError(f"{folder} holds something else. Remove it, or choose another output.")

    write_text(folder / CARD, card, public=True)
    (folder / "run.json").unlink(missing_ok=True)
    (folder / "models").mkdir(exist_ok=True)
    for checkpoint in run.checkpoints():
        _copy(checkpoint, folder / checkpoint.relative_to(run.path))
    preprocessing = {k: v for k, v in run.info.preprocessing.items() if k != "parts"}
    tags = {stream.tag for stream in model.all_streams()}
    copy_models(tags, extractor_of(preprocessing).model_files(), folder / "models")
    if "metadata" not in model.reads:  # Sites' names are needed only by that baseline.
        preprocessing["categories"] = {**preprocessing["categories"], "site": []}
    bundle.write_metrics(run.metrics, public=True)
    write_json(folder / FILE, provenance.plain(), public=True)
    more = [folder / FILE, *(folder / "models").glob("[!.]*")]
    files = bundle.checksums() | {f.relative_to(folder).as_posix(): checksum(f) for f in more}
    # Both hashes are of ids, and ids such as P01 to P20 can be guessed from a hash.
    info = replace(run.info, data_hash="", comparable="", preprocessing=preprocessing, files=files)
    bundle.write_info(info, public=True)
    exported = f"Exported {run.name}. Read its card before you share it: {folder / CARD}"
    return "\n".join([*map(paragraph, remarks), exported])


def _refuse_private(run: Run, model: Classifier) -> None:
    if model.stores_faces():
        raise UserError(
            f"{run.path} keeps the pixels of its training images, from which faces can be "
            "recovered, so it cannot be exported. Train it with model.input=measures, or predict "
            "from its run folder."
        )
    for name, value in {**run.info.preprocessing["arguments"], **model.hparams}.items():
        if _holds_path(value):
            raise UserError(
                f"{run.path} has a path in its setting {name}, and a bundle holds no paths. Train "
                "again with a name that is relative to the working folder."
            )


def _holds_path(value: object) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_holds_path, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and value.startswith(("/", "~"))


def copy_models(tags: Iterable[str], files: Iterable[Path], folder: Path) -> None:
    """Put pretrained models in a folder, under the names by which they are looked for."""
    for tag in tags:
        _copy(weights_file(tag), folder / f"{tag}.safetensors")
    for file in files:
        _copy(file, folder / file.name)


def _copy(source: Path, target: Path) -> None:
    with replacing(target, public=True) as temporary:
        shutil.copyfile(source, temporary)
