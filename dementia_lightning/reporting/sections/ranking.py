"""Which configuration won, and which choices mattered."""

from itertools import combinations
from typing import Any

import pandas as pd

from dementia_lightning.evaluation.comparison import Comparison
from dementia_lightning.evaluation.metrics import METRICS
from dementia_lightning.reporting import plots
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.leaderboard import note, rank, seed_spread
from dementia_lightning.reporting.page import Figure, Section, Table
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.wording import VERDICTS, p_digits

_MOST_HEAT_MAPS = 10


def leaderboard(group: Group) -> Section:
    """Every configuration's participant metrics."""
    seeded = any(len(c.done) > 1 for c in group.rows)

    def row(c: Configuration) -> dict[str, Any]:
        values = {"model": c.settings["model"], **group.values(c)}
        cells: dict[str, Any] = {
            "Rank": rank(group, c) or "",
            "AUROC": c.metric("auroc") if c.done else "",
            **{key: str(values.get(key, "")) for key in group.columns},
            "Note": note(group, c),
        }
        if c.done and seeded:
            cells |= {"Seeds": len(c.done), "Seed SD": seed_spread(c)}
        if c.done:
            cells |= {METRICS[n]: c.metric(n) for n in ("sensitivity", "specificity", "f1")}
        return {**cells, "Run": c.run.name}

    explanation = (
        "By participant, with 95% intervals, before the correction for picking the best. "
        "A tied run may be as good as the best. Baselines have no rank. Click a heading to sort."
    )
    return Section("Leaderboard", [Table("Leaderboard", [*map(row, group.rows)], explanation)])


def ablations(group: Group, comparison: Comparison) -> Section:
    """Each run's interval, each key's effect, and heat maps of pairs of keys."""
    parts: list[Table | Figure] = []
    if any(effect.contrasts for effect in comparison.keys.values()):
        parts.extend([*_heat_maps(group), *_effects(comparison)])
    if len(group.ranked) > 1:
        parts.append(_intervals(group, comparison))
    return Section("What mattered", parts)


def _intervals(group: Group, comparison: Comparison) -> Figure:
    def colour(c: Configuration) -> str:
        return plots.GREEN if c.baseline else plots.BLUE if c is group.best else plots.GREY

    rows = [(group.title(c), e, colour(c)) for c in group.ranked if (e := c.metric("auroc"))]
    if comparison.best.rivals > 1:
        rows.insert(0, ("the best, corrected", comparison.best.corrected, plots.ORANGE))
    return Figure("Each configuration", *plots.forest(rows, "Participant AUROC", 0.5), wide=True)


def _effects(comparison: Comparison) -> list[Table | Figure]:
    contrasts = [(key, c) for key, effect in comparison.keys.items() for c in effect.contrasts]
    points = [
        (
            f"{key.rpartition('.')[2]}: {c.better} over {c.worse}",
            c.difference,
            plots.ORANGE if c.real else plots.GREY,
        )
        for key, c in contrasts
    ]
    rows = [
        {
            "Key": key,
            "Better": str(c.better),
            "Worse": str(c.worse),
            "Difference in AUROC": c.difference,
            "Pairs of runs": c.pairs,
            "Effect": VERDICTS[c.real],
        }
        for key, c in contrasts
    ]
    keys = [
        {
            "Key": key,
            "p": p_digits(e.p),
            "Adjusted p": p_digits(e.p_adjusted),
            "Effect": VERDICTS[e.matters],
        }
        for key, e in comparison.keys.items()
    ]
    explanation = (
        "Between runs that are otherwise the same, paired on participants, with 95% intervals. "
        "An effect that is not shown may still exist: its interval says how large it could be."
    )
    return [
        Figure("Effect of each key", *plots.forest(points, "Difference in AUROC", 0), wide=True),
        Table("Swept keys", keys, "The adjusted p allows for the number of keys."),
        Table("Effects", rows, explanation),
    ]


def _heat_maps(group: Group) -> list[Figure]:
    scores = pd.DataFrame(
        {**{key: str(value) for key, value in group.values(c).items()}, "auroc": estimate.value}
        for c in group.ranked
        if not c.baseline and (estimate := c.metric("auroc"))
    )
    # One scale for all, which always spans 0.5 to 1, so that noise does not look like a pattern.
    scale = {"zmin": min(scores["auroc"].min(), 0.5), "zmax": 1, "texttemplate": "%{z:.2f}"}
    figures = []
    for y, x in combinations([key for key in group.keys if key in scores], 2):
        grid = scores.pivot_table("auroc", y, x)
        if min(grid.shape) > 1:
            drawn = plots.heat_map(grid.to_numpy(), grid.columns, grid.index, x, y, **scale)
            figures.append(Figure("Mean AUROC", *drawn))
    return figures[:_MOST_HEAT_MAPS]


def unfinished(group: Group) -> Section:
    """The runs that have no score. An error's text stays in its folder, as it may hold ids."""
    rows = [
        {
            "Configuration": group.title(c),
            "Seed": run.info.settings.get("seed", ""),
            "Status": run.info.status,
            "Run": run.name,
        }
        for c in group.rows
        for run in c.runs
        if run not in c.done
    ]
    advice = "A failed run's folder has the cause in error.txt. The same command finishes the rest."
    return Section("Unfinished runs", [Table("Runs with no score", rows, advice)] if rows else [])
