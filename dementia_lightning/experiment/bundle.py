"""A run as one folder that predicts anywhere, with no ids or paths in it."""

import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from dementia_lightning.errors import UserError
from dementia_lightning.evaluation.thresholds import Target
from dementia_lightning.experiment.preprocessing import extractor_of
from dementia_lightning.experiment.provenance import FILE, Provenance, check_code, verdict_of
from dementia_lightning.features.tables import covariate_columns
from dementia_lightning.files import checksum, replacing, write_json, write_text
from dementia_lightning.models.backbone import weights_file
from dementia_lightning.models.classifier import Classifier, load_model
from dementia_lightning.reporting.choice import find_run
from dementia_lightning.reporting.grouping import CARD, is_bundle
from dementia_lightning.reporting.model_card import model_card
from dementia_lightning.reporting.verdict import Verdict
from dementia_lightning.reporting.wording import paragraph
from dementia_lightning.runs.folder import Run, read_json


def export(
    path: str | Path,
    folder: Path,
    *,
    allow_changed_code: bool = False,
    target: Target | None = None,
) -> str:
    """Write the bundle of a run or of a sweep's best model, and return what to tell the user.

    Its `run.json` comes last, so half a bundle never opens.
    """
    run = find_run(path)
    if is_bundle(run):
        raise UserError(f"{run.path} is a bundle already. Copy it, or export from its run folder.")
    runs = run.members() or [run]
    changed = [note for each in runs for note in check_code(each, allow_changed=allow_changed_code)]
    tags, files, reads = set[str](), list[Path](), dict[str, Collection[str]]()
    for each in runs:
        _refuse_private(each, model := load_model(each.checkpoints()[0]))
        reads[each.name] = model.reads
        tags |= {stream.tag for stream in model.all_streams()}
        files += extractor_of(each.info.preprocessing).model_files_for(model.reads)
    verdict = verdict_of(run, target)
    remarks = [verdict.text, *dict.fromkeys(changed)]
    card = model_card(run, remarks)
    is_this_bundle = (folder / CARD).is_file() and (folder / CARD).read_text("utf-8") == card
    if folder.exists() and any(folder.iterdir()) and not is_this_bundle:
        raise UserError(f"{folder} holds something else. Remove it, or choose another output.")

    write_text(folder / CARD, card, public=True)
    (folder / "run.json").unlink(missing_ok=True)
    (folder / "models").mkdir(exist_ok=True)
    copy_models(tags, set(files), folder / "models")
    for member in run.members():
        _write(
            member, verdict_of(member, target), reads[member.name], folder / "members" / member.name
        )
    _write(run, verdict, reads.get(run.name, ()), folder)
    exported = f"Exported {run.name}. Read its card before you share it: {folder / CARD}"
    notes = [*remarks, *_other_threshold(run, verdict)]
    return "\n".join([*map(paragraph, notes), exported])


def _other_threshold(run: Run, verdict: Verdict) -> list[str]:
    """A note if the sweep's report was last written for another sensitivity."""
    with suppress(UserError, KeyError, TypeError):
        reported = read_json(run.path.resolve().parent / "comparison.json")
        point, is_this_run = reported["decision"], reported["best"]["run"] == verdict.run
        if is_this_run and point["wanted"] and point["threshold"] != verdict.threshold:
            return [
                "The sweep's report shows another threshold. To export that one, add "
                f"decision.sensitivity={point['wanted']:g}."
            ]
    return []


def _write(run: Run, verdict: Verdict, reads: Collection[str], folder: Path) -> None:
    """A run's models, results and provenance, with its `run.json` last."""
    bundle, preprocessing = Run(folder), dict(run.info.preprocessing)
    for checkpoint in run.checkpoints():
        _copy(checkpoint, folder / checkpoint.relative_to(run.path))
    provenance = {} if run.info.members else Provenance.of(run).plain()
    preprocessing.pop("parts", None)
    if "covariates" not in reads:
        preprocessing.pop("covariates", None)
    if preprocessing:
        # The names of sites and of covariates' categories are each needed by one view only.
        categories = preprocessing["categories"]
        unread = ["site"] * ("metadata" not in reads)
        unread += [] if "covariates" in reads else covariate_columns(categories)
        preprocessing["categories"] = categories | {name: [] for name in unread}
    bundle.write_metrics(run.metrics, public=True)
    write_json(folder / FILE, {"verdict": asdict(verdict), **provenance}, public=True)
    more = [folder / FILE, *filter(Path.is_file, (folder / "models").rglob("[!.]*"))]
    files = bundle.checksums() | {f.relative_to(folder).as_posix(): checksum(f) for f in more}
    # These hashes are of ids and paths, and ids such as P01 to P20 can be guessed from a hash.
    info = replace(run.info, data_hash="", comparable="", source="", covariates="")
    bundle.write_info(replace(info, preprocessing=preprocessing, files=files), public=True)


def _refuse_private(run: Run, model: Classifier) -> None:
    if model.stores_faces() and not any(model.declared_views[v].is_image for v in model.reads):
        raise UserError(
            f"{run.path} keeps what it was trained on, from which voices or words can be "
            "recognised, so it cannot be exported. Train model=linear, or predict from its run "
            "folder."
        )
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
        for member in sorted(file.glob("*")) if file.is_dir() else [file]:
            _copy(member, folder / member.relative_to(file.parent))


def _copy(source: Path, target: Path) -> None:
    with replacing(target, public=True) as temporary:
        shutil.copyfile(source, temporary)
