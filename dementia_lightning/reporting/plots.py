"""The pieces that figures share, as Plotly's plain dictionaries."""

import html
from collections.abc import Sequence
from typing import Any

from dementia_lightning.evaluation.intervals import Estimate
from dementia_lightning.reporting.wording import interval

BLUE, ORANGE, GREEN, RED = "#2f86c6", "#d9730d", "#1b9e77", "#d63a3a"
GREY, SLATE = "#a9b4be", "#6f7d8b"
"""All of these show on a light page and on a dark one."""
CLASS_COLOURS = (BLUE, ORANGE)
BASELINE_COLOURS = (GREEN, ORANGE, "#8a5fb0", "#b0466e")
SHADES = [[0, "#f4f8fb"], [1, "#58a8e0"]]
UNIT = [-0.02, 1.02]

Spec = dict[str, Any]


def literal(text: object) -> str:
    """Text that Plotly will not read as markup."""
    return html.escape(str(text), quote=False)


def axes(x: str, y: str, *, unit: bool = False) -> Spec:
    """A layout with titled axes, from 0 to 1 if `unit`."""
    span = {"range": UNIT} if unit else {}
    return {
        name: {"title": {"text": literal(text)}, **span}
        for name, text in {"xaxis": x, "yaxis": y}.items()
    }


def guide(x0: float, y0: float, x1: float, y1: float, **references: str) -> Spec:
    """A dotted line, such as that of chance."""
    ends = {"x0": x0, "y0": y0, "x1": x1, "y1": y1}
    return {"type": "line", **ends, "line": {"color": GREY, "dash": "dot"}, **references}


def line(x: Any, y: Any, name: str, colour: str, **more: Any) -> Spec:
    """A curve. A grey one is thin, and left out of the legend."""
    return {
        "type": "scatter",
        "mode": "lines",
        "x": x,
        "y": y,
        "name": literal(name),
        "line": {"color": colour, "width": 1 if colour == GREY else 2.5},
        "showlegend": colour != GREY,
        "hoverlabel": {"namelength": -1},
        **more,
    }


def error_bars(estimates: Sequence[Estimate], colour: str) -> Spec:
    """The intervals of points that are drawn at the estimates' values."""
    return {
        "array": [e.high - e.value for e in estimates],
        "arrayminus": [e.value - e.low for e in estimates],
        "color": colour,
        "width": 0,
    }


def forest(
    rows: Sequence[tuple[str, Estimate, str]], quantity: str, null: float
) -> tuple[list[Spec], Spec]:
    """Traces and a layout with a row per name, estimate and colour, and a line at `null`."""
    traces = [
        line([estimate.value], [place], name, colour, mode="markers", showlegend=False)
        | {"error_x": error_bars([estimate], colour), "hovertemplate": interval(estimate)}
        for place, (name, estimate, colour) in enumerate(rows)
    ]
    layout = axes(quantity, "")
    layout["yaxis"] = {
        "tickvals": list(range(len(rows))),
        "ticktext": [literal(name) for name, _, _ in rows],
        "range": [len(rows) - 0.5, -0.5],
    }
    chance = guide(null, 0, null, 1, yref="paper")
    return traces, {**layout, "shapes": [chance], "height": 90 + 22 * len(rows)}


def heat_map(
    z: Any, columns: Sequence[object], rows: Sequence[object], x: str, y: str, **more: Any
) -> tuple[list[Spec], Spec]:
    """Traces and a layout for a grid of numbers, each written in its cell."""
    trace = {
        "type": "heatmap",
        "z": z,
        "x": [*map(literal, columns)],
        "y": [*map(literal, rows)],
        "colorscale": SHADES,
        "showscale": False,
        "textfont": {"color": "black"},
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "skip",
        **more,
    }
    layout = axes(x, y)
    layout["xaxis"].update(type="category", showgrid=False)
    layout["yaxis"].update(type="category", showgrid=False, autorange="reversed")
    return [trace], {**layout, "height": max(240, 100 + 30 * len(rows))}
