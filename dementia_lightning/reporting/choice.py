"""Which run `run=` means."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dementia_lightning.errors import UserError
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.findings import heading
from dementia_lightning.reporting.grouping import groups
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.summary import is_sweep
from dementia_lightning.reporting.wording import counted, interval
from dementia_lightning.runs.folder import Run
from dementia_lightning.runs.sweep import Sweep


def find_run(path: str | Path, *, needs_models: bool = True) -> Run:
    """A run, a bundle, or a sweep's best model, with its files verified.

    Raises:
        UserError: Also for a sweep with no clear best model, listing the runs to choose from.
    """
    run = Run(Path(path).expanduser())
    if not run.exists():
        if not is_sweep(run.path):
            raise UserError(
                f"{path} is not a run, a finished sweep or a bundle. Give run= the `output` of "
                "`train` or `export`, or one run's folder."
            )
        run = _best_model(Sweep(run.path))
    if run.info.debug:
        raise UserError(f"{run.path} is a debug run, which keeps no models. Train without debug.")
    if run.info.status != "done":
        raise UserError(f"{run.path} is {run.info.status}. Run its `train` command again first.")
    run.verify()
    if needs_models and not all(each.info.has_models for each in run.members() or [run]):
        raise UserError(
            f"The models of {run.path} were not kept. `dementia-lightning export "
            f"run={shlex.quote(str(run.path))}` trains them again. Then use its bundle."
        )
    return run


def _best_model(sweep: Sweep) -> Run:
    """The run folders decide, since `comparison.json` may be older than they are."""
    found, latest = groups(sweep), {run.name for run in sweep.latest()}
    ranked = [group for group in found if group.ranked]
    with_models = [group for group in ranked if not group.rivals[0].baseline]
    current = (c for group in found for c in group.configurations if not c.superseded)
    unfinished = [
        run
        for run in (run for c in current for run in c.runs if not run.info.debug)
        if run.info.status in ("pending", "running")
        or (run.info.status == "failed" and run.name in latest)
    ]
    if unfinished:
        raise UserError(
            f"{sweep.path} is unfinished: it has {counted(len(unfinished), 'run')} with no result "
            f"({unfinished[0].name} is {unfinished[0].info.status}). Run its `train` command again."
            + _offer("Or name the best so far:", with_models)
        )
    if sweep.is_preparing():
        raise UserError(
            f"{sweep.path} is unfinished: its latest `train` command got no further than "
            "preparing. Run it again." + _offer("Or name the best from before:", with_models)
        )
    if not with_models:
        if ranked:
            raise UserError(
                f"{sweep.path} has only baselines to offer, which never see the person move. Train "
                "a model there." + _offer("To use a baseline all the same, name it:", ranked)
            )
        raise UserError(f"{sweep.path} has no ranked run. Finish a sweep there without debug=true.")
    if len(with_models) > 1:
        raise UserError(
            f"{sweep.path} holds {len(with_models)} groups of runs on different people, labels or "
            "folds, whose scores cannot be compared."
            + _offer("Name the one you mean:", with_models)
        )
    if abandoned := _not_trained_again(with_models[0]):
        raise UserError(
            f"The data or code of {sweep.path} changed, and since then it has not trained "
            f"{counted(len(abandoned), 'configuration')} again, such as {abandoned[0].run.name}. "
            "Run the whole sweep's `train` command again."
            + _offer("Or name the best of the rest:", with_models)
        )
    return with_models[0].rivals[0].run


def _not_trained_again(group: Group) -> list[Configuration]:
    """The superseded models for which no current one stands."""

    def chosen(c: Configuration) -> dict[str, Any]:
        return {key: value for key, value in c.settings.items() if key not in ("version", "code")}

    current = [chosen(c) for c in group.rivals]
    return [
        c
        for c in group.rows
        if c.superseded and c.done and not (c.baseline or c.run.info.members)
        # A newer release may have more keys, or fewer.
        if not any(all(now.get(k, v) == v for k, v in chosen(c).items()) for now in current)
    ]


def _offer(request: str, among: Sequence[Group]) -> str:
    """The request, then each group's best run as it would be typed."""
    lines = []
    for group in among:
        assert group.comparison
        best = group.comparison.best
        run = group.named(best.run).run
        picked = f", corrected as the best of {best.rivals}" * (best.rivals > 1)
        lines += [
            f"  run={shlex.quote(str(run.path))}",
            f"    {heading(group)}, {counted(group.first.info.fits, 'fold model')}",
            f"    AUROC {interval(best.corrected)}{picked}{', confounded' * best.confounded}",
        ]
    return "\n".join([f" {request}", *lines]) if lines else ""
