"""A closer look at the best configuration."""

from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from dementia_lightning.evaluation.metrics import METRICS, confusion, measure
from dementia_lightning.evaluation.people import People
from dementia_lightning.evaluation.votes import LEVELS
from dementia_lightning.reporting import plots
from dementia_lightning.reporting.clinic import diagnoses
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.page import Figure, Section, Table
from dementia_lightning.reporting.participants import numbered
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.sections import curves

_MOST_POINTS = 20_000


def performance(group: Group, best: Configuration) -> Section:
    """Its metrics, curves and scores on the test folds."""
    people, samples = best.units("participant"), best.units("sample")
    labels, title = best.run.info.labels, group.title(best)
    caveat = "It was picked on these same participants, so the figures here flatter it."
    baselines = (c for c in group.ranked if c.baseline and c is not best)
    rocs = [(best, plots.BLUE), *zip(baselines, cycle(plots.BASELINE_COLOURS))]
    return Section(
        "The best run",
        [
            f"This is {title}. {caveat * bool(group.rivals[1:])}",
            _metrics(group, best, "test", "Test metrics"),
            *_diagnoses(group, best),
            curves.roc_figure(
                "ROC of the best run and the baselines",
                [curves.roc(c.units("participant"), group.title(c), colour) for c, colour in rocs],
            ),
            curves.calibration_figure(
                "Calibration", [curves.calibration(people, title, plots.BLUE)]
            ),
            *_learning_curves(group, best),
            _confusion("Confusion by participant", people, labels),
            _confusion("Confusion by sample", samples, labels),
            _sample_scores("Each participant's samples", best, "test", samples),
            _subgroups(people, group.part([best]).people),
        ],
    )


def external(group: Group, best: Configuration) -> Section:
    """Its result on another site or manifest. No other run's is shown, lest one be picked on it."""
    if not best.has_split("external"):
        return Section("External validation", [])
    people, samples = best.units("participant", "external"), best.units("sample", "external")
    look = group.title(best), plots.BLUE
    roc = curves.roc_figure("External ROC", [curves.roc(people, *look)])
    return Section(
        "External validation",
        [
            f"Cross-validation chose {group.title(best)}. The mean of its fold models then scored "
            f"{people['participant'].nunique()} other participants.",
            _metrics(group, best, "external", "External metrics"),
            *([replace(roc, note="")] if people["label"].nunique() > 1 else []),
            _confusion("External confusion", people, best.run.info.labels),
            curves.calibration_figure("External calibration", [curves.calibration(people, *look)]),
            _sample_scores("Each external participant's samples", best, "external", samples),
        ],
    )


def _metrics(group: Group, best: Configuration, split: str, title: str) -> Table:
    rows = [
        {"Metric": name, **{f"By {level}": best.metric(key, level, split) for level in LEVELS}}
        for key, name in METRICS.items()
    ]
    if split == "test" and group.comparison and group.rivals[1:]:
        corrected = group.comparison.best.corrected
        rows.insert(0, {"Metric": "AUROC, corrected for picking", "By participant": corrected})
    return Table(title, rows, "The 95% intervals count participants at every level.")


def _diagnoses(group: Group, best: Configuration) -> list[Table]:
    rows = [
        {"Diagnosis": d.name, "Participants": d.participants, "AUROC": d.auroc, "Right": d.right}
        for d in diagnoses(group, best)
    ]
    note = "AUROC is against the whole of the other class. Right is the share put in their class."
    return [Table("By diagnosis", rows, note)] * bool(rows)


def _confusion(title: str, units: pd.DataFrame, labels: list[str]) -> Figure:
    counts = confusion(units)
    drawn = plots.heat_map(
        counts / counts.sum(axis=1, keepdims=True).clip(1e-9),
        labels,
        labels,
        "Decision",
        "Label",
        text=[[f"{round(count, 1):g}" for count in row] for row in counts],
        texttemplate="%{text}",
        zmin=0,
        zmax=1,
    )
    averaged = "The mean over repeats and seeds." if units["repeat"].nunique() > 1 else ""
    return Figure(title, *drawn, averaged)


def _learning_curves(group: Group, best: Configuration) -> list[Figure]:
    """A figure for each quantity that it logged."""
    figures = []
    for name, folds in curves.by_epoch(best.run.table("curves")).items():
        traces = [curves.learning(folds[fold], f"fold {fold[1]}", plots.GREY) for fold in folds]
        traces.append(curves.learning(folds.mean(axis=1), "mean of folds", plots.BLUE))
        figures.append(curves.learning_figure(name, name, traces, f"Of {group.title(best)}."))
    return figures


def _sample_scores(title: str, best: Configuration, split: str, samples: pd.DataFrame) -> Figure:
    """A participant's mark is at what decides for them, and so on their decision's side."""
    people, info = numbered(best, split), best.run.info
    samples = samples[samples["seed"] == 0]
    samples = samples.groupby(["participant", "recording", "sample", "label"], as_index=False)[
        "score"
    ].mean()
    samples = samples.sample(min(len(samples), _MOST_POINTS), random_state=0)
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(samples))
    x = samples["participant"].map(people.set_index("participant")["number"]) + jitter
    traces = []
    for label, colour in enumerate(plots.CLASS_COLOURS):
        rows = samples["label"] == label
        dots = plots.line(
            x[rows].round(2), samples["score"][rows].round(3), info.labels[label], colour
        )
        marker = {"size": 4, "opacity": 0.5}
        traces.append(dots | {"mode": "markers", "marker": marker, "hoverinfo": "skip"})
    what = "share of votes" if info.decision == "vote" else "score"
    is_right = people["positive"] == people["label"]
    marks = [("right", is_right, "line-ew", plots.SLATE), ("wrong", ~is_right, "x-thin", plots.RED)]
    for name, rows, symbol, colour in marks:
        look = {"symbol": symbol, "size": 10, "line": {"width": 2, "color": colour}}
        shown = plots.line(
            people["number"][rows], people["support"][rows], f"{what}, {name}", colour
        )
        traces.append(shown | {"mode": "markers", "marker": look})
    layout = plots.axes(
        "Participant's number",
        "Score" + ", or share of votes" * (info.decision == "vote"),
        unit=True,
    )
    layout["xaxis"].update(range=[0.3, len(people) + 0.7], dtick=len(people) // 10 + 1)
    layout["shapes"] = [plots.guide(0, 0.5, 1, 0.5, xref="paper")]
    note = (
        "Dots are samples. All are means over the repeats of the first seed. The file "
        f"{best.run.name}/participants.csv says who has each number."
    )
    return Figure(title, traces, layout, note, wide=True)


def _subgroups(units: pd.DataFrame, people: People) -> Table:
    traits = {"all": pd.Series("", people.labels.index), "site": people.recording["site"]}
    for name, values in people.known.items():
        traits[name] = _halves(values) if pd.api.types.is_numeric_dtype(values) else values
    rows: list[dict[str, Any]] = []
    for trait, values in traits.items():
        for value, members in units.groupby(units["participant"].map(values).to_numpy()):
            if value or trait == "all":
                found, tested = measure(members), members.drop_duplicates("participant")
                rows.append(
                    {
                        "Group": f"{trait} {value}".strip(),
                        "Participants": len(tested),
                        "Positive": int(tested["label"].sum()),
                        **{METRICS[k]: found[k] for k in ("auroc", "sensitivity", "specificity")},
                    }
                )
    note = "AUROC is undefined where no test fold holds both classes of a group."
    return Table("By subgroup", rows, note)


def _halves(numbers: pd.Series) -> pd.Series:
    """Numbers as those up to their median and the rest, or as themselves if there are only two."""
    known, median = numbers.dropna(), numbers.median()
    if known.nunique() <= 2:
        return known.map("{:g}".format)
    return (known <= median).map({True: f"up to {median:g}", False: f"over {median:g}"})
