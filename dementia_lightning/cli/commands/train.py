"""`train`: plan, prepare, launch, report."""

import traceback
from collections.abc import Sequence

from dementia_lightning.cli.configure import Request
from dementia_lightning.cli.jobs import Training, dashboard_of
from dementia_lightning.cli.launch import Launcher
from dementia_lightning.cli.plan import Plan
from dementia_lightning.cli.rehearsal import forecast, rehearse
from dementia_lightning.errors import UserError, is_disk_full, refuse
from dementia_lightning.experiment.training import quieten
from dementia_lightning.progress import say, watching
from dementia_lightning.reporting.sweep import report_sweep
from dementia_lightning.reporting.wording import counted
from dementia_lightning.runs.folder import Run
from dementia_lightning.runs.sweep import Sweep


def main(request: Request) -> None:
    """Finish every run of the sweep that is not done, and report on all of them."""
    quieten()
    plan = Plan(request)
    sweep, dashboard = Sweep(plan.config["output"]), dashboard_of(plan.config)
    if dashboard:
        dashboard.check()
    runs = [Run(training.path) for training in plan.runs]
    waiting = [training for training in plan.runs if training.status != "done"]
    say("\n".join([_announcement(plan, waiting), *dict.fromkeys(plan.notes)]))
    if waiting:
        launcher = Launcher(request, plan.variant, sweep.path)
        _prepare(plan, waiting, launcher)
        for training in waiting:
            training.enlist()
        sweep.mark_latest(runs)
        fits = sum(training.info.fits for training in waiting)
        with watching(lambda: sum(t.fits_done for t in waiting), "Sweep", total=fits, unit="fit"):
            _finish(waiting, launcher)
    sweep.mark_latest(runs)

    say(f"\n{report_sweep(sweep)}")
    if dashboard:
        for run in runs:
            if run.info.status == "done":
                dashboard.log_run(run)
        say(dashboard.log_sweep(sweep))
    refuse(
        [
            f"{run.name} failed: {run.info.error}\n  The traceback is in {run.path / 'error.txt'}."
            for run in runs
            if run.info.status != "done"
        ]
    )


def _announcement(plan: Plan, waiting: Sequence[Training]) -> str:
    models = [training for training in plan.runs if not training.info.baseline] or plan.runs
    fits = sum(training.info.fits for training in models)
    text = f"{counted(len(models), 'run')}, {counted(fits, 'fit')}"
    if baselines := len(plan.runs) - len(models):
        text += f", and {counted(baselines, 'baseline')}"
    people = len(plan.study(plan.runs[0]).data.cohort.labels)
    done = len(plan.runs) - len(waiting)
    return f"{text}, on {counted(people, 'participant')}." + (
        f" Already done: {done}." if done else ""
    )


def _prepare(plan: Plan, waiting: Sequence[Training], launcher: Launcher) -> None:
    forecast(plan, waiting, here=not launcher.is_cluster)
    notes = []
    for data in dict.fromkeys(plan.study(training).data for training in waiting):
        launcher.prepare(data.recordings, data.extractor, data.cache)
        notes += data.prepared.notes()
    for note in dict.fromkeys(notes):
        say(note)
    rehearse(plan, waiting)


def _finish(waiting: Sequence[Training], launcher: Launcher) -> None:
    """Launch until every run is done or failed, also when a job's process dies."""
    while waiting:
        crash = _launch(waiting, launcher)
        left = [t for t in waiting if t.settled_status() not in ("done", "failed")]
        started = [training for training in left if training.status == "running"]
        if crash and len(started) > 1:
            for training in started:  # One may have taken the others down with it.
                _finish([training], launcher)
        elif crash and (started or len(left) == len(waiting)):
            what = (
                "its process died" if started else f"the {launcher.name} launcher could not run it"
            )
            reason = str(crash).strip().partition("\n")[0]
            for training in started or left:
                training.fail(f"{what} ({reason})", "".join(traceback.format_exception(crash)))
        waiting = [training for training in left if training.status not in ("done", "failed")]


def _launch(waiting: Sequence[Training], launcher: Launcher) -> Exception | None:
    try:
        launcher.train(waiting)
    except Exception as error:
        if is_disk_full(error) or isinstance(error, UserError):
            raise
        return error
    return None
