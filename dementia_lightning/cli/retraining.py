"""Training a finished run again from its `config.yaml`, for the models that it did not keep."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import yaml
from filelock import FileLock

from dementia_lightning import __version__
from dementia_lightning.cli.application import Command
from dementia_lightning.cli.describe import cohort_and_protocol, job_of
from dementia_lightning.cli.usage import GROUPS
from dementia_lightning.code import changed_since
from dementia_lightning.errors import UserError
from dementia_lightning.evaluation.metrics import from_plain
from dementia_lightning.experiment.ensemble import write_ensemble
from dementia_lightning.experiment.fitting import quieten
from dementia_lightning.experiment.provenance import refuse_changed
from dementia_lightning.experiment.spec import RunSpec
from dementia_lightning.experiment.training import train_run
from dementia_lightning.features.unusable import exclusions_in
from dementia_lightning.progress import say
from dementia_lightning.reporting.wording import interval
from dementia_lightning.runs.folder import Run, damaged


@contextmanager
def with_models(run: Run, *, allow_changed: bool) -> Iterator[Run]:
    """The run, or else a copy that has been trained again, beside links to the rest of its sweep.

    Training is not bit for bit the same on other hardware. So the copy is tested afresh, and the
    sweep's own results stay as they are. If this is cut short, the finished folds are kept.
    """
    lacking = [each for each in run.members() or [run] if not each.info.has_models]
    if not lacking:
        yield run
        return
    quieten()
    specs = {each.name: (each, _spec(each, allow_changed)) for each in lacking}
    place = run.path.resolve()
    with FileLock(place / ".lock"):
        (folder := place.parent / ".export" / place.name).mkdir(0o700, parents=True, exist_ok=True)
        for link in filter(Path.is_symlink, list(folder.iterdir())):
            link.unlink()
        for other in place.parent.glob("[!.]*"):
            if other.name not in (*specs, place.name) and not (folder / other.name).exists():
                (folder / other.name).symlink_to(other)
        for name, (original, spec) in specs.items():
            say(f"The models of {name} were not kept. Training them again.")
            (copy := Run(folder / name)).write_info(replace(original.info, has_models=True))
            train_run(copy, spec.study, spec.recipe)
        if run.info.members:
            copy = write_ensemble([Run(folder / name) for name in run.info.members])
        if _auroc(copy) != _auroc(run):
            say(
                f"Its AUROC is now {_auroc(copy)}, and was {_auroc(run)} in the sweep. The bundle "
                "has the results of its own models."
            )
        yield copy
        shutil.rmtree(folder)


def _spec(run: Run, allow_changed: bool) -> RunSpec:
    """The run as its config describes it today, which must be as it was."""
    info, command = run.info, Command("export", [])
    try:
        config = dict(yaml.safe_load((run.path / "config.yaml").read_bytes()))
    except (FileNotFoundError, TypeError, ValueError, yaml.YAMLError) as error:
        raise damaged(run.path / "config.yaml") from error
    choices = {group: info.settings.get(group) for group in GROUPS}
    config |= {"_choices": choices, "logger": None, "checkpoints": "all"}
    try:
        if run.has_table("exclusions"):
            data, protocol = cohort_and_protocol(config)
            cohorts = filter(None, protocol.divide(data.cohort, data.read))
            rows = [recording for cohort in cohorts for recording in cohort.recordings]
            command.exclusions = exclusions_in(run.table("exclusions"), rows)
        spec = job_of(config, command).spec
        if (spec.study.data_hash, spec.covariates) != (info.data_hash, info.covariates):
            raise UserError("They have changed since. Restore them, or run `train` again.")
    except UserError as error:
        raise UserError(
            f"The models of {run.path} were not kept, and training them again needs the manifest "
            f"and recordings that its config.yaml names. {error}"
        ) from error
    same_release = info.settings.get("version") == __version__
    if not allow_changed:
        refuse_changed(run, changed_since(info.code, dict(spec.code), same_release=same_release))
    return spec


def _auroc(run: Run) -> str:
    return interval(from_plain(run.metrics["participant"]["auroc"]))
