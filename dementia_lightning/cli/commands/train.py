"""`train`: plan, prepare, launch, report."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from dementia_lightning.cli import launching, planning
from dementia_lightning.cli.config import composed, excludes
from dementia_lightning.cli.describe import baselines_of, job_of, loggers_of, resolve
from dementia_lightning.cli.keys import Keys
from dementia_lightning.errors import UserError, refuse
from dementia_lightning.evaluation.thresholds import Target
from dementia_lightning.experiment import rehearsal
from dementia_lightning.experiment.ensemble import TOO_FEW, write_ensembles
from dementia_lightning.experiment.estimate import Endings, announcement, showing_progress
from dementia_lightning.experiment.fitting import quieten
from dementia_lightning.experiment.jobs import Job, failures, launch_until_over
from dementia_lightning.experiment.pruning import prune
from dementia_lightning.progress import say
from dementia_lightning.reporting.sweep import check_report_files, report_sweep
from dementia_lightning.runs.folder import Run
from dementia_lightning.runs.sweep import Sweep
from hydra_plugins.dementia_lightning_grid import GridSweeper

if TYPE_CHECKING:
    from dementia_lightning.cli.application import Command


def task(command: "Command", composition: DictConfig) -> float:
    """Hydra's task function: train one run, and return its participant AUROC."""
    quieten()
    hydra, keys = HydraConfig.get(), Keys(command.folders)
    config = resolve(composition, keys)
    is_planned, baselines = hydra.runtime.choices["hydra/sweeper"] == "grid", []
    if not is_planned and excludes(config):
        command.exclusions = planning.find_exclusions([config], None)
    job = job_of(config, command, searched=_adapts_to_scores(hydra.sweeper))
    if is_planned and job.status == "new":
        raise UserError("A recording, setting or module changed during the sweep. Train again.")
    if not is_planned:  # Any other sweeper shows us one run at a time.
        keys.refuse_unread(typed=())
        _check_output(config)
        Path(hydra.sweep.dir).chmod(0o700)
        baselines = list(baselines_of(config, job, command))
        _enlist(jobs := [*baselines, job], jobs, command)
        swept = [*command.swept, *(key.lstrip("+") for key in hydra.sweeper.get("params") or ())]
        endings = Endings(jobs, [each for each in jobs if each.status != "done"], swept)
    with launching.job_environment(command):
        for each in (*baselines, job):
            each.train(loggers_of(config).dashboards)
        launching.note_gpu(command, works=job.status != "pending")
    if job.spec.recipe.checkpoints == "best":  # Now, so that the disk never holds them all.
        prune(Sweep(job.sweep), command.id, "best")
    if not is_planned:
        if not job.is_over():
            job.fail()
        endings.say()
        refuse(failures([Run(job.path)]))
    score = Run(job.path).metrics["participant"]["auroc"]["value"] if job.status == "done" else None
    return math.nan if score is None else float(score)


def sweep(sweeper: GridSweeper) -> None:
    """Finish every distinct run of the grid, and its baselines."""
    quieten()
    command, keys = sweeper.command, Keys(sweeper.command.folders)
    configs = [resolve(composition, keys) for composition in composed(sweeper)]
    keys.refuse_unread(command.typed_keys)
    if len({config["output"] for config in configs}) > 1:
        raise UserError("These configurations name different folders. Give one output=FOLDER.")
    _check_output(configs[0])
    folder = Sweep(configs[0]["output"])
    if any(map(excludes, configs)):
        folder.mark_preparing()
        command.exclusions = planning.find_exclusions(configs, sweeper)
    if any(map(planning.is_each, configs)):
        folder.mark_preparing()
        sweeper.points = planning.points_for_each_view(configs, sweeper, command)
        configs = [resolve(composition, keys) for composition in composed(sweeper)]
    asked = [job_of(config, command) for config in configs]
    point_of = dict(zip(asked, sweeper.points, strict=True))  # Equal runs merge here.
    added = (
        b for c, job in zip(configs, asked, strict=True) for b in baselines_of(c, job, command)
    )
    jobs = list(dict.fromkeys([*asked, *{job.spec.result: job for job in added}.values()]))
    waiting = [job for job in jobs if not job.is_done()]
    rivals = Counter(job.spec.comparable for job in jobs if not job.spec.is_baseline)
    if configs[0]["ensemble"] and max(rivals.values(), default=0) < 2:
        raise UserError(TOO_FEW)
    say(announcement(jobs, waiting, with_baselines=configs[0]["baselines"]))

    here = launching.launcher_name(sweeper.master.hydra) == "basic"
    rehearsal.build_on_first_recording(waiting, here=here)
    folder.mark_preparing()
    notes = []
    for data in dict.fromkeys(job.spec.study.data for job in waiting):
        launching.prepare_in_jobs(sweeper, data.recordings, data.extractor, data.cache)
        notes += data.prepared.notes()
    for note in dict.fromkeys(notes):
        say(note)
    rehearsal.build_on_whole_cohort(waiting)

    _enlist(jobs, waiting, command)
    for baseline in waiting:
        if baseline not in point_of:
            baseline.train()  # It takes a moment, and needs no job.
    launched = [job for job in waiting if job in point_of]
    with showing_progress(jobs, waiting, launched):
        launch_until_over(
            launched, lambda some: launching.launch(sweeper, command, [*map(point_of.get, some)])
        )
    _enlist([job for job in jobs if job.is_over()], [], command)  # Another command may have begun.


def finish(command: "Command", config: DictConfig) -> Path:
    """Report on the sweep, whichever sweeper ran it and however it ended."""
    sweep = Sweep(Path(str(config.output)).absolute())
    if runs := sweep.latest(command.id):
        if config.ensemble and all(run.info.status == "done" for run in runs):
            sweep.mark_latest(ensembles := write_ensembles(runs), command.id)
            runs += ensembles
        prune(sweep, command.id, config.get("checkpoints", "all"))
        sweep.mark_decision(config.decision)
        if note := sweep.write_exclusions():
            say(note)
        say(f"\n{report_sweep(sweep)}")
        loggers_of(config).finish(sweep, runs)
    refuse(failures(runs))
    return sweep.path


def _check_output(config: dict[str, Any]) -> None:
    """Refuse now what would otherwise fail after the training."""
    Target(**config["decision"])
    check_report_files(config["output"])
    Sweep(config["output"]).check(excludes=excludes(config))
    loggers_of(config).check()


def _enlist(jobs: Sequence[Job], waiting: Sequence[Job], command: "Command") -> None:
    for job in waiting:
        job.enlist()
    for job in jobs:
        job.update_covariates()
    Sweep(jobs[0].sweep).mark_latest([Run(job.path) for job in jobs], command.id)


def _adapts_to_scores(sweeper: Any) -> bool:
    """Whether the sweeper may choose a run by earlier runs' scores, as any unknown one may."""
    chooser = (sweeper.get("sampler") or sweeper).get("_target_", "")
    return not chooser.endswith(("GridSweeper", "BasicSweeper", "GridSampler", "RandomSampler"))
