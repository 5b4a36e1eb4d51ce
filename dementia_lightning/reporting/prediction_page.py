"""The page that shows what drove each new recording's score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from dementia_lightning.reporting import plots
from dementia_lightning.reporting.page import Figure, Section, Table
from dementia_lightning.reporting.pictures import Picture, Sheet, sheets_page
from dementia_lightning.reporting.predictions import TITLE, Predictions
from dementia_lightning.runs.folder import RunInfo

MOST_EXPLAINED = 50
_MOST_MEASURES, _MOST_CONTRIBUTIONS = 60, 12


@dataclass(frozen=True)
class Explanation:
    """The scored recordings' `measures` by sample, and Grad-CAM pictures of those to explain."""

    measures: pd.DataFrame
    pictures: Mapping[str, Sequence[Picture]]


def prediction_page(
    info: RunInfo, predictions: Predictions, explanation: Explanation | None
) -> str:
    """All the results, then a sheet for each recording that is explained."""
    evidence = explanation.pictures if explanation else {}
    samples = predictions.samples
    rule = "most of its samples score" if info.decision == "vote" else "its score is"
    threshold = predictions.verdict.threshold
    rule = f"{rule} over 0.5" if threshold is None else f"its score is {threshold:.3g} or more"
    summary: list[str | Table] = [
        f'A recording is called "{info.labels[1]}" when {rule}. Scores assume that both '
        "classes are equally likely, so they are not a person's risk.",
        Table.of("Predictions", predictions.results),
    ]
    if info.members:
        summary.append("Each score is the mean of several models'. samples.csv has each one's own.")
    if len(evidence) == MOST_EXPLAINED:
        summary.append(f"Only the first {MOST_EXPLAINED} scored recordings are explained below.")
    sheets = [Sheet(Section("Results", summary))]
    for name, pictures in evidence.items():
        own = samples[samples["recording"] == name]
        parts: list[str | Table | Figure] = [
            _over_time(own, 0.5 if threshold is None else threshold)
        ]
        if predictions.contributions is not None:
            parts.append(_contributions(predictions.contributions.loc[name].iloc[0], info.labels))
        if explanation and info.preprocessing["quartiles"]:
            measures = explanation.measures
            parts.append(_beside_cohort(info, measures[measures["recording"] == name]))
        if pictures:
            parts.append(
                "Grad-CAM: green marks what speaks for the decision, in the sample that does so "
                "most. It shows where the model looks, not what is wrong with a person."
            )
        sheets.append(Sheet(Section(name, parts), pictures))
    return sheets_page(TITLE, predictions.remarks(), sheets)


def _over_time(samples: pd.DataFrame, threshold: float) -> Figure:
    times = samples["time"].tolist()
    folds = samples.filter(like="fold_").dropna(axis=1).items()
    traces = [plots.line(times, scores.tolist(), name, plots.GREY) for name, scores in folds]
    mean = plots.line(times, samples["score"].tolist(), "mean", plots.BLUE, mode="lines+markers")
    layout = plots.axes("seconds", "score")
    layout["yaxis"]["range"] = plots.UNIT
    layout.update(height=240, shapes=[plots.guide(0, threshold, 1, threshold, xref="paper")])
    return Figure("Scores over time", [*traces, mean], layout, "Grey: each fold's model.", True)


def _contributions(terms: pd.Series, labels: Sequence[str]) -> Table:
    features = terms.drop("intercept").sort_values(key=abs, ascending=False)
    shown = features.head(_MOST_CONTRIBUTIONS).to_dict()
    if len(rest := features.iloc[_MOST_CONTRIBUTIONS:]):
        shown[f"the other {len(rest):,} together"] = rest.sum()
    rows = [
        {"feature": name, "log-odds": f"{value:+.3f}", "towards": labels[int(value > 0)]}
        for name, value in shown.items()
        if value
    ]
    note = "Against an average person of the training cohort. contributions.csv has every feature."
    return Table("What moved the score", rows, note)


def _beside_cohort(info: RunInfo, measures: pd.DataFrame) -> Table:
    rows = [
        {
            "measure": name,
            "this recording": f"{measures[name].mean():.3g}".replace("nan", "not seen"),
            **{
                f"{label} participants": f"{median:.3g} ({low:.3g} to {high:.3g})"
                for label, (low, median, high) in zip(info.labels, classes, strict=True)
            },
        }
        for name, classes in info.preprocessing["quartiles"].items()
        if name in measures
    ]
    return Table(
        "Measures beside the training cohort's", rows[:_MOST_MEASURES], "Medians, with quartiles."
    )
