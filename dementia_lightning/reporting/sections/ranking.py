"""Which configuration won, and which choices mattered."""

from itertools import combinations
from typing import Any

import pandas as pd

from dementia_lightning.evaluation.comparison import Comparison
from dementia_lightning.evaluation.metrics import METRICS
from dementia_lightning.reporting import plots
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.leaderboard import note, rank, seed_spread
from dementia_lightning.reporting.page import Figure, Section, Table, Tick
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.sections.explorer import explorable
from dementia_lightning.reporting.swept import in_order
from dementia_lightning.reporting.wording import VERDICTS, interval, p_digits

_MOST_HEAT_MAPS = 10


def leaderboard(group: Group) -> Section:
    """Every configuration's participant metrics, with a box to tick for those that have a score."""
    seeded, places = any(len(c.done) > 1 for c in group.rows), explorable(group)
    corrected = group.comparison.best.corrected if group.comparison and group.rivals[1:] else None

    def row(c: Configuration) -> dict[str, Any]:
        values, place = {"model": c.settings["model"], **group.values(c)}, str(rank(group, c) or "")
        cells: dict[str, Any] = {
            "Rank": Tick(place, places.index(c), c in ticked) if c in places else place,
            "AUROC": c.metric("auroc") if c.done else "",
            **{name: str(values.get(key, "")) for key, name in group.headings.items()},
            "Note": note(group, c),
            **({"Corrected": corrected if c is group.best else ""} if corrected else {}),
        }
        if c.done and seeded:
            cells |= {"Seeds": len(c.done), "Seed SD": seed_spread(c)}
        if c.done:
            cells |= {METRICS[n]: c.metric(n) for n in ("sensitivity", "specificity", "f1")}
        return {**cells, "Run": c.run.name}

    ticked = [*group.rivals[:2], *[c for c in group.ranked if c.baseline][:1]]
    explanation = "By participant, with 95% intervals."
    if corrected:
        explanation += (
            f" Picking the best run inflates its AUROC, so quote the corrected one, "
            f"{interval(corrected)}. A tied run may be as good as the best."
        )
    rows = [*map(row, group.rows)]
    filters = [name for name in group.headings.values() if len({r[name] for r in rows} - {""}) > 1]
    paper = [_for_paper(group, c) for c in group.rows]
    table = Table("Leaderboard", rows, explanation, filters, for_paper=paper)
    return Section("Leaderboard", [table])


def _for_paper(group: Group, c: Configuration) -> dict[str, Any]:
    rates = {"Sens.": c.metric("sensitivity"), "Spec.": c.metric("specificity")}
    return {
        "Rank": rank(group, c) or "",
        "Configuration": group.title(c),
        "AUROC": c.metric("auroc"),
        **{name: rate and rate.value for name, rate in rates.items()},
        "Note": note(group, c),
    }


def ablations(group: Group, comparison: Comparison) -> Section:
    """Each run's interval, each key's effect, and heat maps of pairs of keys."""
    parts: list[Table | Figure] = []
    if any(effect.contrasts for effect in comparison.keys.values()):
        parts.extend([*_heat_maps(group), *_effects(group, comparison)])
    if len(group.ranked) > 1:
        parts.append(_intervals(group, comparison))
    return Section("What mattered", parts)


def _intervals(group: Group, comparison: Comparison) -> Figure:
    def colour(c: Configuration) -> str:
        return plots.GREEN if c.baseline else plots.BLUE if c is group.best else plots.GREY

    rows = [(group.title(c), e, colour(c)) for c in group.ranked if (e := c.metric("auroc"))]
    if comparison.best.rivals > 1:
        rows.insert(0, ("the best run, corrected", comparison.best.corrected, plots.ORANGE))
    return Figure("Each configuration", *plots.forest(rows, "Participant AUROC", 0.5), wide=True)


def _effects(group: Group, comparison: Comparison) -> list[Table | Figure]:
    effects = {group.headings.get(key, key): effect for key, effect in comparison.keys.items()}
    contrasts = [(key, c) for key, effect in effects.items() for c in effect.contrasts]
    points = [
        (
            f"{key}: {c.better} over {c.worse}",
            c.difference,
            plots.ORANGE if c.real else plots.GREY,
        )
        for key, c in contrasts
    ]
    rows = [
        {
            "Setting": key,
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
            "Setting": key,
            "p": p_digits(e.p),
            "Adjusted p": p_digits(e.p_adjusted),
            "Effect": VERDICTS[e.matters],
        }
        for key, e in effects.items()
    ]
    explanation = (
        "Between runs that are otherwise the same, paired on participants, with 95% intervals. "
        "An effect that is not shown may still exist: its interval says how large it could be."
    )
    return [
        Figure(
            "Effect of each setting", *plots.forest(points, "Difference in AUROC", 0), wide=True
        ),
        Table("Swept settings", keys, "The adjusted p allows for the number of settings."),
        Table("Effects", rows, explanation),
    ]


def _heat_maps(group: Group) -> list[Figure]:
    scores = pd.DataFrame(
        {**{key: str(value) for key, value in group.values(c).items()}, "auroc": estimate.value}
        for c in group.ranked
        if not c.baseline and (estimate := c.metric("auroc"))
    )

    def ordered(key: str, shown: pd.Index) -> list[str]:
        values = in_order({group.values(c).get(key) for c in group.ranked})
        return [str(value) for value in values if str(value) in shown]

    # One scale for all, which always spans 0.5 to 1, so that noise does not look like a pattern.
    scale = {"zmin": min(scores["auroc"].min(), 0.5), "zmax": 1, "texttemplate": "%{z:.2f}"}
    figures = []
    for y, x in combinations([key for key in group.keys if key in scores], 2):
        grid = scores.pivot_table("auroc", y, x)
        grid = grid.loc[ordered(y, grid.index), ordered(x, grid.columns)]
        if min(grid.shape) > 1:
            across, down = group.headings[x], group.headings[y]
            drawn = plots.heat_map(grid.to_numpy(), grid.columns, grid.index, across, down, **scale)
            figures.append(Figure(f"Mean AUROC by {down.lower()} and {across.lower()}", *drawn))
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
    paper = [{name: cell for name, cell in row.items() if name != "Run"} for row in rows]
    table = Table("Runs with no score", rows, advice, for_paper=paper)
    return Section("Unfinished runs", [table] if rows else [])
