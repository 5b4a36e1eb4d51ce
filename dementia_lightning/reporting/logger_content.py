"""What a dashboard is told: settings and figures over the whole cohort, never a person's row."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from dementia_lightning.evaluation.auroc import Scores, roc_curve
from dementia_lightning.evaluation.metrics import confusion
from dementia_lightning.evaluation.votes import LEVELS
from dementia_lightning.files import fingerprint
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.findings import finding
from dementia_lightning.reporting.leaderboard import flat_metrics, leaderboard
from dementia_lightning.reporting.results import Group, marks
from dementia_lightning.runs.folder import Run


@dataclass(frozen=True)
class Chart:
    """One of W&B's stock charts: its name there, its fields' columns, and its text."""

    spec: str
    fields: dict[str, str]
    strings: dict[str, str]


_CLAIMS = ("beats_chance", "adds", "adds_to_recording", "confounded")
CHARTS = {
    "roc": Chart(
        "wandb/area-under-curve/v0",
        {"x": "fpr", "y": "tpr", "class": "class"},
        {"title": "ROC", "x-axis-title": "1 - specificity", "y-axis-title": "Sensitivity"},
    ),
    "confusion": Chart(
        "wandb/confusion_matrix/v1",
        {name: name for name in ("Actual", "Predicted", "nPredictions")},
        {"title": "Confusion by participant"},
    ),
}


@dataclass(frozen=True)
class Content:
    """One run of a dashboard.

    Attributes:
        name: As it is listed.
        job_type: `train`, `baseline` or `summary`.
        tags: Its marks, such as `optimistic`.
        config: Flat settings.
        summary: Final values.
        history: A row per fold and epoch, in the order of training, then each epoch's mean.
        tables: By name. One that is named in `CHARTS` is drawn as that chart.
        failed: Whether it ended without a result.
    """

    name: str
    job_type: str
    tags: list[str]
    config: dict[str, Any]
    summary: dict[str, Any]
    history: list[dict[str, float]] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    failed: bool = False

    def fingerprint(self) -> str:
        """A hash of all of it, by which the server's copy is known to be current."""
        tables = {name: table.to_csv() for name, table in self.tables.items()}
        return fingerprint(repr(replace(self, tables={})) + repr(tables))


def key(name: str) -> str:
    """A name that W&B can sort and filter by: letters, digits and underscores."""
    return re.sub(r"\W", "_", name, flags=re.ASCII)


def _flat(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    return {key(prefix + name): value for name, value in values.items() if value is not None}


def _named(name: str, tags: Sequence[str]) -> str:
    return " ".join([name, *(f"[{tag}]" for tag in tags)])


def run_name(run: Run) -> str:
    """As a dashboard lists it."""
    return _named(run.name, marks(run.info))


def run_state(run: Run) -> list[Any]:
    """What tells whether a run has changed since it was logged. It is quicker than its content."""
    return [run.info.settings, run.info.status == "done" and run.metrics]


def run_content(run: Run, *, has_ended: bool = True) -> Content:
    """A run's settings, and any results. Why it failed is left out, as that may name someone."""
    info = run.info
    flags = {name: getattr(info, name) for name in ("optimistic", "synthetic", "baseline", "debug")}
    content = Content(
        name=run_name(run),
        job_type="baseline" if info.baseline else "train",
        tags=marks(info),
        config=_flat({**info.settings, **flags, "comparable": info.comparable}),
        summary={},
    )
    if not has_ended:
        return content
    return _with_results(content, run) if info.status == "done" else replace(content, failed=True)


def _with_results(content: Content, run: Run) -> Content:
    """The external result is left out, lest a run be picked on it."""
    info, alone = run.info, Configuration([run])
    summary: dict[str, Any] = {}
    for split in filter(alone.has_split, ("test", "train", "heldout")):
        for level in LEVELS:
            prefix = f"{level}_" if split == "test" else f"{split}_{level}_"
            summary |= _flat(flat_metrics(alone, split, level), prefix)
    people = alone.units("participant")
    fpr, tpr = roc_curve(Scores.of(people))
    counts = pd.DataFrame(confusion(people), info.labels, info.labels).stack().reset_index()
    tables = {
        "roc": pd.DataFrame({"class": info.labels[1], "fpr": fpr.round(4), "tpr": tpr.round(4)}),
        "confusion": counts.set_axis(list(CHARTS["confusion"].fields), axis=1),
    }
    return replace(content, summary=summary, history=_history(run.table("curves")), tables=tables)


def fold_row(fold: int, values: Mapping[str, float]) -> dict[str, float]:
    """One epoch of one fold, with names such as `train_loss_fold_0`."""
    return _row(values, f"_fold_{fold}")


def _row(values: Mapping[str, float], suffix: str = "") -> dict[str, float]:
    names = [name for name in values if name not in ("repeat", "fold", "epoch")]
    logged = {name + suffix: values[name] for name in names if not math.isnan(values[name])}
    return _flat({"epoch": int(values["epoch"]), **logged})


def _history(curves: pd.DataFrame) -> list[dict[str, float]]:
    folds = curves.groupby(["repeat", "fold"]).ngroup()
    means = curves.groupby("epoch", as_index=False).mean()
    return [*map(fold_row, folds, curves.to_dict("records")), *map(_row, means.to_dict("records"))]


def sweep_content(groups: Sequence[Group]) -> Content:
    """The leaderboard, and the verdict on the latest group."""
    group = groups[0]
    summary: dict[str, Any] = {"finding": " ".join(finding(group))}
    if group.comparison and group.best:
        best = group.comparison.best
        verdict = {
            "run": best.run,
            "auroc": best.auroc.value,
            "corrected_auroc": best.corrected.value,
            "corrected_auroc_low": best.corrected.low,
            "corrected_auroc_high": best.corrected.high,
            **{name: getattr(best, name) for name in _CLAIMS},
        }
        if point := group.operating_point(group.best):
            reached = {
                name: getattr(point, name) for name in ("sensitivity", "specificity", "ppv", "npv")
            }
            summary |= _flat({name: e and e.value for name, e in reached.items()}, "decision_")
        summary |= _flat(verdict, "best_") | _flat(
            flat_metrics(group.best, "external"), "external_"
        )
    table = leaderboard(groups).rename(columns=key)
    return Content(
        name=_named("summary", group.marks),
        job_type="summary",
        tags=group.marks,
        config={"comparable": group.first.info.comparable},
        summary=summary,
        tables={"leaderboard": table.where(table.notna(), None)},
    )
