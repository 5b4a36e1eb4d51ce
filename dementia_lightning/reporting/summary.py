"""The results of one sweep or several, for a notebook or the terminal."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from dementia_lightning.errors import UserError
from dementia_lightning.evaluation.comparison import Comparison
from dementia_lightning.evaluation.metrics import METRICS, as_plain
from dementia_lightning.evaluation.thresholds import Target
from dementia_lightning.reporting.clinic import diagnoses, open_questions
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.findings import finding, heading, warnings
from dementia_lightning.reporting.grouping import groups, is_bundle
from dementia_lightning.reporting.leaderboard import as_text, leaderboard
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.wording import counted, paragraph
from dementia_lightning.runs.folder import Run
from dementia_lightning.runs.sweep import Sweep

Folders = str | Path | Sequence[str | Path]


class Results:
    """What the run folders of some sweeps show. It prints as the leaderboard and the finding.

    Attributes:
        sweeps: Where the runs are.
        groups: The runs that are ranked together. For one sweep the latest command's group comes
            first, and for several the one with the most ranked configurations.
    """

    def __init__(self, sweeps: Sequence[Sweep], target: Target | None = None) -> None:
        self.sweeps, self.groups = sweeps, groups(*sweeps, target=target)
        if len(sweeps) > 1:
            self.groups.sort(key=lambda group: -len(group.ranked))

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """The table in `leaderboard.csv`."""
        return leaderboard(self.groups).infer_objects()

    @cached_property
    def comparison(self) -> dict[str, Any]:
        """The content of `comparison.json`."""
        first, *others = map(_comparison, self.groups)
        return {**first, "others": others}

    @cached_property
    def runs(self) -> list[Run]:
        """Every run, in the leaderboard's order."""
        return [run for group in self.groups for row in group.rows for run in row.runs]

    def __repr__(self) -> str:
        first, *others = self.groups
        notes = [*finding(first), *warnings(first)]
        if others:
            kind = "earlier group" if len(self.sweeps) == 1 else "other group"
            notes.append(
                f"The report also has {counted(len(others), kind)} of runs, on other people, "
                "labels or folds."
            )
        lines = [paragraph(heading(first)), as_text(first)]
        return "\n\n".join(["\n".join(lines), *map(paragraph, notes)])


def load(
    folder: Folders, *, sensitivity: float | None = None, prevalence: float | None = None
) -> Results:
    """Open a sweep, a folder of sweeps, or a list of either. Nothing is written.

    `sensitivity` and `prevalence` are the keys under `decision`.
    """
    return Results(find_sweeps(folders_of(folder)), Target(sensitivity, prevalence))


def folders_of(given: Folders) -> list[Path]:
    """One folder or several as a list of paths, each folder once."""
    names = [given] if isinstance(given, str | Path) else given
    if not names:
        raise UserError("The list of folders is empty. Name the `output` folder of `train`.")
    paths = [Path(name).expanduser() for name in names]
    return list({path.resolve(): path for path in paths}.values())


def find_sweeps(folders: Sequence[Path]) -> list[Sweep]:
    """Each folder that is a sweep, and the sweeps directly inside each one that is not."""
    found = []
    for folder in folders:
        inside = [folder] if is_sweep(folder) else [*filter(is_sweep, sorted(folder.glob("*")))]
        if not inside:
            raise UserError(
                f"{folder} holds no runs. Name the `output` folder of `train`, or a folder of them."
            )
        found += inside
    return [Sweep(path) for path in folders_of(found)]


def is_sweep(folder: Path) -> bool:
    """Whether `train` has put any run in the folder."""
    return any(not is_bundle(Run(file.parent)) for file in folder.glob("*/run.json"))


def _comparison(group: Group) -> dict[str, Any]:
    """One group's part of `comparison.json`."""
    info = group.first.info
    verdicts: dict[str, Any] = {"best": None, "decision": None, "effects": {}, "keys": {}}
    lists = ("indistinguishable", "baselines", "confounds", "diagnoses", "open_questions")
    verdicts |= {name: [] for name in lists}
    if group.comparison and group.best:
        verdicts |= _verdicts(group, group.comparison, group.best)
    return {
        "finding": " ".join(finding(group)),
        "protocol": info.settings.get("protocol"),
        "optimistic": group.optimistic,
        "searched": group.searched,
        "synthetic": info.synthetic,
        **verdicts,
        "exclusions": group.exclusions and group.exclusions.plain(),
        "runs": [run.name for row in group.rows for run in row.runs],
        "superseded": [run.name for row in group.rows if row.superseded for run in row.runs],
    }


def _verdicts(group: Group, comparison: Comparison, best: Configuration) -> dict[str, Any]:
    plain, point = asdict(comparison), group.operating_point(best)
    plain["best"]["settings"] = best.settings
    if group.external:
        plain["best"]["external"] = {n: as_plain(best.metric(n, split="external")) for n in METRICS}
    contrasts = {key: effect.pop("contrasts") for key, effect in plain["keys"].items()}
    tested = [t for c in (group.developed, comparison) if c for t in c.traits]
    return {
        **{name: plain[name] for name in ("best", "indistinguishable", "keys", "baselines")},
        "effects": {key: found for key, found in contrasts.items() if found},
        "confounds": list(dict.fromkeys(trait.name for trait in tested if trait.is_confound)),
        "decision": point and asdict(point),
        "diagnoses": [*map(asdict, diagnoses(group, best))],
        "open_questions": [*map(asdict, open_questions(group, comparison))],
    }
