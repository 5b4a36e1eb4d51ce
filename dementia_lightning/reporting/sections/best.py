"""A closer look at the best configuration."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from dementia_lightning.evaluation.auroc import Scores, roc_curve
from dementia_lightning.evaluation.intervals import wilson
from dementia_lightning.evaluation.metrics import METRICS, confusion, measure
from dementia_lightning.evaluation.people import People
from dementia_lightning.evaluation.votes import LEVELS, Level
from dementia_lightning.reporting import plots
from dementia_lightning.reporting.clinic import diagnoses
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.page import Figure, Section, Table
from dementia_lightning.reporting.results import Group

_CALIBRATION_BINS = 5
_MOST_POINTS = 20_000
_MOST_CURVES = 30


def performance(group: Group, best: Configuration) -> Section:
    """Its metrics, curves and scores on the test folds."""
    people, samples = best.units("participant"), best.units("sample")
    labels = best.run.info.labels
    caveat = "It was picked on these same participants, so the figures here flatter it."
    picked = group.comparison and group.comparison.best.rivals > 1
    return Section(
        "The best run",
        [
            f"This is {group.title(best)}. {caveat if picked else ''}",
            _metrics(best, "test", "Test metrics"),
            *_diagnoses(group, best),
            _roc(group, best),
            _calibration(people),
            *_learning_curves(group, best),
            _confusion(people, "participant", labels),
            _confusion(samples, "sample", labels),
            _sample_scores(people, samples, labels),
            _subgroups(people, group.part([best]).people),
        ],
    )


def external(group: Group, best: Configuration) -> Section:
    """Its result on another site or manifest. No other run's is shown, lest one be picked on it."""
    if not best.has_split("external"):
        return Section("External validation", [])
    people, samples = best.units("participant", "external"), best.units("sample", "external")
    labels = best.run.info.labels
    curve = plots.line(*roc_curve(Scores.of(people)), "external", plots.BLUE)
    return Section(
        "External validation",
        [
            f"Cross-validation chose {group.title(best)}. The mean of its fold models then scored "
            f"{people['participant'].nunique()} other participants.",
            _metrics(best, "external", "External metrics"),
            *([_roc_figure([curve])] if people["label"].nunique() > 1 else []),
            _confusion(people, "participant", labels),
            _calibration(people),
            _sample_scores(people, samples, labels),
        ],
    )


def _metrics(best: Configuration, split: str, title: str) -> Table:
    rows = [
        {"Metric": name, **{f"By {level}": best.metric(key, level, split) for level in LEVELS}}
        for key, name in METRICS.items()
    ]
    return Table(title, rows, "The 95% intervals count participants at every level.")


def _diagnoses(group: Group, best: Configuration) -> list[Table]:
    rows = [
        {"Diagnosis": d.name, "Participants": d.participants, "AUROC": d.auroc, "Right": d.right}
        for d in diagnoses(group, best)
    ]
    note = "AUROC is against the whole of the other class. Right is the share put in their class."
    return [Table("By diagnosis", rows, note)] * bool(rows)


def _roc_figure(curves: list[plots.Spec], note: str = "") -> Figure:
    layout = plots.axes("1 - specificity", "Sensitivity", unit=True)
    return Figure(
        "ROC by participant", curves, layout | {"shapes": [plots.guide(0, 0, 1, 1)]}, note
    )


def _roc(group: Group, best: Configuration) -> Figure:
    def curve(c: Configuration, name: str, colour: str) -> plots.Spec:
        return plots.line(*roc_curve(Scores.of(c.units("participant"))), name, colour)

    others = [c for c in group.ranked if c is not best]
    models = [c for c in others if not c.baseline][:_MOST_CURVES]
    baselines = zip((c for c in others if c.baseline), cycle(plots.BASELINE_COLOURS))
    curves = [
        *(curve(c, group.title(c), plots.GREY) | {"opacity": 0.5} for c in models),
        *(curve(c, group.title(c), colour) for c, colour in baselines),
        curve(best, "best", plots.BLUE),
    ]
    return _roc_figure(curves, "The mean of the test folds' curves.")


def _confusion(units: pd.DataFrame, level: Level, labels: list[str]) -> Figure:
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
    return Figure(f"Confusion by {level}", *drawn, averaged)


def _calibration(people: pd.DataFrame) -> Figure:
    """Scores assume even odds, so each class is given half of the weight."""
    weight = 1 / people.groupby("label")["label"].transform("size")
    bins = (people["score"] * _CALIBRATION_BINS).astype(int).clip(0, _CALIBRATION_BINS - 1)
    scores, shares = [], []
    for _, rows in people.assign(weight=weight).groupby(bins):
        by_person = rows.groupby("participant")["weight"].sum()
        effective = by_person.sum() ** 2 / (by_person**2).sum()
        scores.append(np.average(rows["score"], weights=rows["weight"]))
        shares.append(wilson(np.average(rows["label"], weights=rows["weight"]), effective))
    trace = plots.line(scores, [share.value for share in shares], "", plots.BLUE, showlegend=False)
    trace.update(mode="lines+markers", error_y=plots.error_bars(shares, plots.GREY))
    layout = plots.axes("Participant's score", "Share positive", unit=True)
    layout["shapes"] = [plots.guide(0, 0, 1, 1)]
    return Figure(
        "Calibration", [trace], layout, "With the classes weighted equally, as in training."
    )


def _learning_curves(group: Group, best: Configuration) -> list[Figure]:
    """A figure per logged quantity, of the best run that has epochs."""
    with_epochs = ((c, table) for c in [best, *group.ranked] if len(table := c.run.table("curves")))
    shown, curves = next(with_epochs, (None, pd.DataFrame()))
    if shown is None:
        return []
    figures = []
    for name in curves.columns.drop(["repeat", "fold", "epoch"]):
        folds = curves.pivot_table(name, "epoch", ["repeat", "fold"])
        epochs = folds.index.to_numpy() + 1
        mode = "lines" if len(epochs) > 1 else "markers"
        traces = [
            *(plots.line(epochs, folds[f], f"fold {f[1]}", plots.GREY, mode=mode) for f in folds),
            plots.line(epochs, folds.mean(axis=1), "mean of folds", plots.BLUE, mode=mode),
        ]
        layout = plots.axes("Epoch", name)
        layout["xaxis"]["dtick"] = len(epochs) // 8 + 1
        figures.append(Figure("Learning curve", traces, layout, f"Of {group.title(shown)}."))
    return figures


def _sample_scores(people: pd.DataFrame, samples: pd.DataFrame, labels: list[str]) -> Figure:
    """Participants are numbered by score, so that a number does not lead back to an id."""
    people, samples = (table[table["repeat"] == 0] for table in (people, samples))
    people = people.sort_values(["label", "score"]).assign(place=range(1, len(people) + 1))
    samples = samples.sample(min(len(samples), _MOST_POINTS), random_state=0)
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(samples))
    x = samples["participant"].map(people.set_index("participant")["place"]) + jitter
    traces = []
    for label, colour in enumerate(plots.CLASS_COLOURS):
        rows = samples["label"] == label
        dots = plots.line(x[rows].round(2), samples["score"][rows].round(3), labels[label], colour)
        marker = {"size": 4, "opacity": 0.5}
        traces.append(dots | {"mode": "markers", "marker": marker, "hoverinfo": "skip"})
    bar = {"symbol": "line-ew", "size": 10, "line": {"width": 2, "color": "black"}}
    means = plots.line(people["place"], people["score"], "participant's score", "black")
    traces.append(means | {"mode": "markers", "marker": bar})
    layout = plots.axes("Participant, numbered by class and score", "Sample's score", unit=True)
    layout["xaxis"].update(range=[0.3, len(people) + 0.7], dtick=len(people) // 10 + 1)
    layout["shapes"] = [plots.guide(0, 0.5, 1, 0.5, xref="paper")]
    note = "From the first repeat and seed."
    return Figure("Each participant's samples", traces, layout, note, wide=True)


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
