"""Writing a sweep's leaderboard, comparison and report."""

import textwrap
from dataclasses import asdict
from typing import Any

from dementia_lightning.evaluation.metrics import METRICS, as_plain
from dementia_lightning.files import write_csv, write_json, write_text
from dementia_lightning.reporting.findings import WARNINGS, finding, heading
from dementia_lightning.reporting.leaderboard import WIDTH, as_text, leaderboard
from dementia_lightning.reporting.report import report_page
from dementia_lightning.reporting.results import Group, groups
from dementia_lightning.reporting.wording import counted
from dementia_lightning.runs.sweep import Sweep


def report_sweep(sweep: Sweep) -> str:
    """Write `leaderboard.csv`, `comparison.json` and `report.html`.

    Returns:
        The latest command's leaderboard and finding, for the terminal.
    """
    latest, *others = found = groups(sweep)
    write_csv(sweep.path / "leaderboard.csv", leaderboard(found))
    write_json(
        sweep.path / "comparison.json",
        {**_comparison(latest), "others": [_comparison(group) for group in others]},
    )
    write_text(sweep.path / "report.html", report_page(found))
    notes = [" ".join(finding(latest)), *(WARNINGS[mark] for mark in latest.marks)]
    if others:
        notes.append(
            f"The report also has {counted(len(others), 'earlier group')} of runs, on another "
            "cohort, folds or protocol."
        )
    return "\n\n".join(
        [
            f"{textwrap.fill(heading(latest), WIDTH)}\n{as_text(latest)}",
            "\n".join(textwrap.fill(note, WIDTH) for note in notes),
            f"Report: {sweep.path / 'report.html'}\n"
            "Beside it are leaderboard.csv, comparison.json and a folder per run.",
        ]
    )


def _comparison(group: Group) -> dict[str, Any]:
    """One group's part of `comparison.json`."""
    info = group.first.info
    verdicts: dict[str, Any] = {
        "best": None,
        "indistinguishable": [],
        "effects": {},
        "baselines": [],
    }
    if group.comparison and group.best:
        verdicts = asdict(group.comparison)
        verdicts["best"]["settings"] = group.best.settings
        if group.external:
            verdicts["best"]["external"] = {
                name: as_plain(group.best.metric(name, split="external")) for name in METRICS
            }
    return {
        "finding": " ".join(finding(group)),
        "protocol": info.settings.get("protocol"),
        "optimistic": info.optimistic,
        "synthetic": info.synthetic,
        **verdicts,
        "confounds": group.confounds,
        "runs": [run.name for configuration in group.rows for run in configuration.runs],
    }
