"""Sorting sweeps' runs into configurations, and those into groups that may be ranked together."""

import pandas as pd

from dementia_lightning.cohort.rows import grouped
from dementia_lightning.evaluation.thresholds import Target
from dementia_lightning.files import fingerprint
from dementia_lightning.reporting.configuration import Configuration, settings_without_seed
from dementia_lightning.reporting.results import Group
from dementia_lightning.runs.folder import Run
from dementia_lightning.runs.sweep import Sweep

CARD = "MODEL_CARD.md"


def is_bundle(run: Run) -> bool:
    """Whether the folder was written by `export`."""
    exported = (run.path / CARD).is_file() or (run.path / "models").is_dir()
    return exported and not run.has_table("recordings")


def groups(*sweeps: Sweep, target: Target | None = None) -> list[Group]:
    """The sweeps' groups, starting with that of the first one's latest command.

    A run that is in several sweeps counts once, and is superseded only if it is in all of them.
    What `target` lacks is taken from the sweeps' latest `train` commands, if those agree.
    """
    found = []
    for sweep in sweeps:
        superseded = sweep.superseded()
        found += [(run, run.name in superseded) for run in sweep.runs() if not is_bundle(run)]
    runs = {
        min(copies, key=lambda copy: copy[0].info.status != "done")[0]: all(s for _, s in copies)
        for copies in grouped(found, lambda copy: copy[0].name).values()
    }

    def identity(run: Run) -> str:
        info = run.info
        made_from = [
            info.data_hash,
            info.code,
            info.covariates,
            info.members,
            info.debug,
            runs[run],
        ]
        return fingerprint([settings_without_seed(run), made_from])

    def configurations(members: list[Run]) -> list[Configuration]:
        return [
            Configuration(
                sorted(seeds, key=lambda r: r.info.settings.get("seed", 0)), runs[seeds[0]]
            )
            for seeds in grouped(members, identity).values()
        ]

    stored = {Target(**sweep.decision()) for sweep in sweeps} - {Target()}
    target = (target or Target()).over(stored.pop() if len(stored) == 1 else Target())
    comparable = grouped(runs, lambda run: run.info.comparable)

    def covariates(members: list[Run]) -> list[pd.DataFrame]:
        current = (r for r in members if not runs[r] and r.info.status == "done")
        by_sweep = grouped(
            (r for r in current if r.has_table("covariates")), lambda r: r.path.parent
        )
        return [latest.table("covariates") for latest, *_ in by_sweep.values()]

    return [Group(configurations(each), target, covariates(each)) for each in comparable.values()]
