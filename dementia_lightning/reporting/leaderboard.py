"""The leaderboard, as a table and as text for the terminal."""

import textwrap
from collections.abc import Sequence
from statistics import stdev
from typing import Any

import pandas as pd

from dementia_lightning.evaluation.metrics import METRICS, as_plain
from dementia_lightning.evaluation.votes import Level
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.wording import WIDTH, interval, number


def flat_metrics(
    configuration: Configuration, split: str = "test", level: Level = "participant"
) -> dict[str, float | None]:
    """Its metrics as `auroc`, `auroc_low`, `auroc_high` and so on."""
    return {
        name if end == "value" else f"{name}_{end}": value
        for name in METRICS
        for end, value in as_plain(configuration.metric(name, level, split)).items()
    }


def seed_spread(configuration: Configuration) -> float | None:
    """The standard deviation of participant AUROC between seeds."""
    values = [run.metrics["participant"]["auroc"]["value"] for run in configuration.done]
    return stdev(values) if len(values) > 1 and None not in values else None


def rank(group: Group, configuration: Configuration) -> int | None:
    """Its place among those that the best is picked from, from 1."""
    return group.rivals.index(configuration) + 1 if configuration in group.rivals else None


def note(group: Group, configuration: Configuration) -> str:
    """What a reader must know of a row beside its score."""
    info = configuration.run.info
    tied = group.comparison and configuration.run.name in group.comparison.indistinguishable
    words = {
        "best": configuration is group.best,
        "tied": tied,
        "confounded": configuration is group.best and group.confounded,
        "baseline": info.baseline,
        "debug": info.debug,
        "superseded": configuration.superseded,
        configuration.status: configuration.status != "done",
    }
    return ", ".join(word for word, applies in words.items() if applies)


def leaderboard(groups: Sequence[Group]) -> pd.DataFrame:
    """A row per configuration, ranked within each group."""
    keys = list(dict.fromkeys(key for group in groups for key in group.columns))

    def row(place: int, group: Group, configuration: Configuration) -> dict[str, Any]:
        info = configuration.run.info
        external = {}
        if group.external and configuration is group.best:
            external = flat_metrics(configuration, "external")
        return {
            "run": configuration.run.name,
            "status": configuration.status,
            **{key: group.settings[configuration].get(key) for key in keys},
            **flat_metrics(configuration),
            "seeds": len(configuration.done),
            "auroc_seed_sd": seed_spread(configuration),
            "group": place,
            "rank": rank(group, configuration),
            "note": note(group, configuration),
            "protocol": info.settings.get("protocol"),
            "baseline": info.baseline,
            "optimistic": group.optimistic,
            "synthetic": info.synthetic,
            "debug": info.debug,
            "superseded": configuration.superseded,
            **{f"external_{name}": value for name, value in external.items()},
        }

    rows = [row(n, group, c) for n, group in enumerate(groups, 1) for c in group.rows]
    # As objects, whole numbers stay whole beside empty cells.
    return pd.DataFrame(rows, dtype=object)


def as_text(group: Group) -> str:
    """One group's leaderboard within `WIDTH` columns. A long title runs on to further lines."""
    seeded = any(len(c.done) > 1 for c in group.rows)

    def cells(c: Configuration) -> list[str]:
        found = [c.metric(name) for name in ("sensitivity", "specificity")]
        scores = [
            interval(c.metric("auroc")),
            *([number(seed_spread(c))] if seeded else []),
            *(number(estimate.value if estimate else None) for estimate in found),
        ]
        shown = scores if c.done else [""] * len(scores)
        return [str(rank(group, c) or ""), group.title(c), *shown, note(group, c)]

    header = ["#", "configuration", "AUROC (95% CI)", *["seed SD"] * seeded, "sens", "spec", ""]
    rows = [header, *map(cells, group.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths[1] -= max(sum(widths) + 2 * (len(widths) - 1) - WIDTH, 0)
    lines = []
    for row in rows:
        first, *rest = textwrap.wrap(row[1], widths[1])
        lines.append("  ".join(map(str.ljust, [row[0], first, *row[2:]], widths)).rstrip())
        lines.extend(" " * (widths[0] + 2) + line for line in rest)
    return "\n".join(lines)
