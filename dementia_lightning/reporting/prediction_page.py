"""The page that shows how sure each new recording's score is, and what moved it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from dementia_lightning.reporting import plots
from dementia_lightning.reporting.explanation import MOST_EXPLAINED, Reasons
from dementia_lightning.reporting.page import Figure, Section, Table
from dementia_lightning.reporting.pictures import Sheet, link, long, sheets_page
from dementia_lightning.reporting.predictions import OK, TITLE, Predictions
from dementia_lightning.reporting.reasons import (
    compared_table,
    heat_galleries,
    heat_legends,
    moves_table,
)
from dementia_lightning.reporting.wording import number
from dementia_lightning.runs.folder import RunInfo


def prediction_page(
    info: RunInfo, predictions: Predictions, explanation: Mapping[str, Reasons]
) -> str:
    """All the results, then a sheet for each recording that is explained."""
    threshold, table = predictions.verdict.threshold, predictions.recordings
    anchors = {name: f"recording-{place}" for place, name in enumerate(explanation, 1)}
    scored = list(table[table["status"] == OK].itertuples())
    rule = "most of its samples score" if info.decision == "vote" else "its score is"
    rule = f"{rule} over 0.5" if threshold is None else f"its score is {threshold:.3g} or more"
    summary: list[str | Table] = [
        f'A recording is called "{info.labels[1]}" when {rule}. Scores assume that both '
        "classes are equally likely, so they are not a person's risk."
    ]
    if info.members:
        summary.append(f"Each score is the mean of {len(info.members)} runs' scores.")
    if scored:
        note = (
            "Each fold's model was trained on a part of the cohort. Their range shows how much the "
            "score depends on who was in it, and is not a confidence interval."
        )
        summary.append(Table("Predictions", [_row(r, info, anchors) for r in scored], note))
    if refused := [
        {"recording": row.recording, "participant": row.participant, "why": long(row.status)}
        for row in table[table["status"] != OK].itertuples()
    ]:
        summary.append(Table("Recordings with no score", refused))
    if len(explanation) < len(scored):
        summary.append(f"Only the first {MOST_EXPLAINED} recordings are explained below.")
    *warnings, device = predictions.remarks()
    sheets = [Sheet(Section("Results", [*summary, device]))]
    sheets += [
        _sheet(row, explanation[row.recording], info, predictions, anchors[row.recording])
        for row in scored
        if row.recording in explanation
    ]
    is_pictured = any(reasons.heat_maps for reasons in explanation.values())
    shows = f"{'pictures, ' * is_pictured}measures and ids"
    return sheets_page(TITLE, warnings, sheets, predictions.marks, shows)


def _row(row: Any, info: RunInfo, anchors: Mapping[str, str]) -> dict[str, Any]:
    name, positive = row.recording, info.labels[1]
    cells = {"recording": link(name, anchors[name]) if name in anchors else name}
    cells |= {"participant": row.participant} if row.participant != name else {}
    cells |= {"decision": row.decision, "score": row.score, "range of folds": _range(row)}
    cells[f"folds for {positive}"] = f"{row.folds_positive} of {row.fold_models}"
    if not info.members:
        cells[f"samples for {positive}"] = f"{row.samples_positive} of {row.samples}"
    cells["usable"] = f"{row.usable:.0%}"
    return cells | ({"in cohort": "yes"} if pd.notna(row.in_cohort) and row.in_cohort else {})


def _range(row: Any) -> str | None:
    return None if pd.isna(row.fold_low) else f"{number(row.fold_low)} to {number(row.fold_high)}"


def _sheet(row: Any, reasons: Reasons, info: RunInfo, found: Predictions, anchor: str) -> Sheet:
    name, labels, threshold = row.recording, info.labels, found.verdict.threshold
    samples = found.samples[found.samples["recording"] == name]
    parts: list[str | Table | Figure] = [_finding(row, info, threshold)]
    if reasons.moves or reasons.start != 0.5:
        parts.append(moves_table(name, reasons, labels))
    else:
        parts.append("The model gives no weight to anything that it reads.")
    line = 0.5 if threshold is None else threshold
    if reasons.members or row.fold_models > 1:
        parts.append(_by_fold(name, reasons, line))
    if samples["time"].nunique() > 1:
        parts.append(_over_time(name, samples, line))
    return Sheet(
        Section(name if row.participant == name else f"{row.participant}: {name}", parts),
        heat_galleries(reasons.heat_maps),
        heat_legends(reasons.heat_maps, labels),
        [compared_table(name, reasons, labels)] if reasons.compared else [],
        anchor,
    )


def _finding(row: Any, info: RunInfo, threshold: float | None) -> str:
    """The decision, and how far the samples and the fold models agree with it."""
    positive = f'"{info.labels[1]}"'
    sentences = [f'Called "{row.decision}", with a score of {number(row.score)}.']
    if not info.members and row.samples > 1:
        sentences.append(f"Samples for {positive}: {row.samples_positive} of {row.samples}.")
    if threshold is None and (row.score > 0.5) != (row.decision == info.labels[1]):
        sentences.append("The vote decides, though the mean score is on the other side of 0.5.")
    if row.fold_models == 1:
        sentences.append("Only one fold model could score it, so no spread can be given.")
    else:
        sentences.append(f"The {row.fold_models} fold models give {_range(row)}.")
        if 0 < row.folds_positive < row.fold_models:
            sentences.append(
                f"They disagree, with {row.folds_positive} for {positive}, so the decision is "
                "uncertain."
            )
    return " ".join(sentences)


def _by_fold(name: str, reasons: Reasons, line: float) -> Figure:
    rows = {"score": reasons, **reasons.members}
    traces = []
    for place, each in enumerate(rows.values()):
        dots = {"mode": "markers", "showlegend": not place, "hoverinfo": "x+name"}
        traces += [
            plots.line(each.folds, [place] * len(each.folds), "one fold", plots.GREY, **dots)
            | {"marker": {"size": 9, "opacity": 0.7}},
            plots.line([each.score], [place], "all folds", plots.BLUE, **dots)
            | {"marker": {"size": 11, "symbol": "diamond"}},
        ]
    layout = plots.axes("score", "")
    layout["xaxis"]["range"] = plots.UNIT
    ticks = ["ensemble" if reasons.members else "", *map(plots.literal, reasons.members)]
    places = {"tickvals": [*range(len(rows))], "range": [len(rows) - 0.5, -0.5]}
    layout["yaxis"] = {"ticktext": ticks, **places}
    layout.update(height=130 + 22 * len(rows), shapes=[plots.guide(line, 0, line, 1, yref="paper")])
    note = f"The dotted line is at {line:.3g}."
    return Figure(f"Scores of {name} by fold", traces, layout, note, True)


def _over_time(name: str, samples: pd.DataFrame, line: float) -> Figure:
    traces = []
    if "run" in samples:
        for run, own in samples.groupby("run", sort=False):
            curve = own["time"].tolist(), own["score"].tolist()
            traces.append(plots.line(*curve, str(run), plots.GREY, mode="lines+markers"))
        note = "Each grey line is one run of the ensemble."
    else:
        times, folds = samples["time"].tolist(), samples.filter(like="fold_").dropna(axis=1)
        traces = [plots.line(times, own.tolist(), str(k), plots.GREY) for k, own in folds.items()]
        mean = samples["score"].tolist()
        traces.append(plots.line(times, mean, "all folds", plots.BLUE, mode="lines+markers"))
        note = "Each point is a sample, and each grey line one fold's model."
    layout = plots.axes("seconds", "score")
    layout["yaxis"]["range"] = plots.UNIT
    layout.update(height=240, shapes=[plots.guide(0, line, 1, line, xref="paper")])
    note += f" The dotted line is at {line:.3g}."
    return Figure(f"Scores of {name} over time", traces, layout, note, True)
