"""`checkpoints=best` and `none`: deleting the models that a sweep need not keep."""

from dementia_lightning.reporting.grouping import groups
from dementia_lightning.runs.sweep import Sweep


def prune(sweep: Sweep, command: str, checkpoints: str) -> None:
    """Delete the models of this command's finished runs, but for each group's `best` if asked.

    A configuration is judged once all its seeds are done, so the final best is never among them.
    """
    if checkpoints == "all":
        return
    asked = {run.name for run in sweep.latest(command)}
    for group in groups(sweep):
        done = [c for c in group.rows if c.status == "done" and not (c.baseline or c.is_ensemble)]
        for configuration in done[1:] if checkpoints == "best" else done:
            for run in configuration.runs:
                if run.name in asked:
                    run.drop_models()
