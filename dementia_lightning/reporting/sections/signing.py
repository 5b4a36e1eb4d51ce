"""The report's figures of the tables that only signing runs fill."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from dementia_lightning.reporting import plots
from dementia_lightning.reporting.page import Figure
from dementia_lightning.reporting.results import Group


def elbow_figures(group: Group) -> list[Figure]:
    """Each arm's figures, or none if the run's `elbows` table has no rows."""
    elbows, labels = group.first.table("elbows"), group.first.info.labels
    arms = elbows[elbows["participant"].isin(group.people.labels.index)].groupby("arm")
    return [
        figure
        for arm, rows in arms
        for figure in _elbow(arm, rows.pivot_table("share", "offset", "label"), labels)
    ]


def _elbow(arm: str, shares: pd.DataFrame, labels: list[str]) -> list[Figure]:
    """A histogram and a normal probability plot, from each class's mean share in each bin."""
    offsets = shares.index.to_numpy()
    upper_edges = offsets + np.diff(offsets).mean() / 2
    histograms, quantiles = [], []
    for label in shares:
        look = labels[label], plots.CLASS_COLOURS[label]
        share = (shares[label] / shares[label].sum()).to_numpy()
        below = share.cumsum()
        seen = (below > 1e-3) & (below < 1 - 1e-3)
        histograms.append(plots.line(offsets, share, *look))
        histograms[-1]["line"]["shape"] = "hvh"
        quantiles.append(plots.line(upper_edges[seen], ndtri(below[seen]), *look, mode="markers"))
    x, title = "Distance to the neck, less its mean", f"{arm.capitalize()} elbow"
    return [
        Figure(f"{title}: histogram", histograms, plots.axes(x, "Share of frames")),
        Figure(
            f"{title}: probability plot",
            quantiles,
            plots.axes(x, "Normal quantile"),
            "A normal distribution is a straight line.",
        ),
    ]
