"""Who took part, and how the classes differ in what was measured."""

from typing import Any

import pandas as pd

from dementia_lightning.evaluation.intervals import hedges_g
from dementia_lightning.evaluation.people import People
from dementia_lightning.features.glossary import measure_words
from dementia_lightning.reporting import plots
from dementia_lightning.reporting.page import Figure, Section, Table
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.sections.signing import elbow_figures
from dementia_lightning.reporting.wording import UNDEFINED

_MOST_MEASURES = 60
_NOT_MEASURES = ["participant", "recording", "sample", "label", "time"]


def _quartiles(values: pd.Series) -> str:
    if values.isna().all():
        return UNDEFINED
    low, median, high = (f"{float(f'{q:.3g}'):g}" for q in values.quantile([0.25, 0.5, 0.75]))
    return f"{median} ({low} to {high})"


def cohort(group: Group) -> Section:
    """Each class's age, sex and covariates, overall and in each split of the first repeat."""
    run, everyone = group.first, group.everyone
    folds = run.table("folds")
    folds = folds[(folds["repeat"] == 0) & (folds["split"] != "external")]
    if folds["fold"].nunique() > 1:
        folds = folds[folds["split"] == "test"].sort_values("fold")
        folds = folds.assign(split="test fold " + folds["fold"].astype(str))
    splits = {"all": group.people.labels.index}
    splits |= {s: rows["participant"].unique() for s, rows in folds.groupby("split", sort=False)}
    if group.external:
        splits["external"] = everyone.labels.index.difference(splits["all"])
    rows = [
        {
            "Split": split,
            "Class": run.info.labels[label],
            "Participants": len(members),
            "Recordings": int(everyone.recording["number of recordings"][members.index].sum()),
            "Age": _quartiles(members["age"]),
            "Female": int((members["sex"] == "female").sum()),
            "Male": int((members["sex"] == "male").sum()),
            "Other or unknown": int((~members["sex"].isin(["female", "male"])).sum()),
        }
        for split, people in splits.items()
        for label, members in everyone.known.loc[people].groupby(everyone.labels)
    ]
    note = "Age is the median, with its quartiles. Splits are those of the first repeat."
    tables = [Table("Participants", rows, note), _covariates(group.people, run.info.labels)]
    return Section("Cohort", [table for table in tables if table.rows])


def _covariates(people: People, labels: list[str]) -> Table:
    """A row for each number, and for each category and diagnosis."""
    traits = dict(people.known.drop(columns=["age", "sex"]).items())
    traits |= {"Diagnosis": people.diagnoses} if people.diagnoses.nunique() > 2 else {}
    rows: list[dict[str, Any]] = []
    for name, values in traits.items():
        classes = {labels[label]: own for label, own in values.groupby(people.labels)}
        if pd.api.types.is_numeric_dtype(values):
            rows.append({"Covariate": name} | {c: _quartiles(own) for c, own in classes.items()})
            kinds = {"unknown": values.isna()} if values.isna().any() else {}
        else:
            kinds = {
                kind: values.fillna("unknown") == kind
                for kind in sorted(set(values.fillna("unknown")))
            }
        rows += [
            {"Covariate": f"{name}: {kind}"}
            | {c: int(has[own.index].sum()) for c, own in classes.items()}
            for kind, has in kinds.items()
        ]
    return Table("Covariates", rows, "Medians with their quartiles, or numbers of participants.")


def measures(group: Group) -> Section:
    """Each measure by class, with a participant as the unit."""
    run, labels = group.first, group.first.info.labels
    samples = run.table("measures")
    samples = samples[samples["participant"].isin(group.people.labels.index)]
    names = list(samples.drop(columns=_NOT_MEASURES).dropna(axis=1, how="all"))
    parts: list[str | Table | Figure] = []
    if len(names) > _MOST_MEASURES:
        parts.append(f"These are the first {_MOST_MEASURES} of {len(names):,} measures.")
    if names := names[:_MOST_MEASURES]:
        recordings = samples.groupby(["label", "participant", "recording"])[names].mean()
        people = recordings.groupby(["label", "participant"]).mean()
        extractor = run.info.preprocessing.get("extractor", "")
        people = people.rename(columns=lambda name: measure_words(name, extractor))
        classes = list(people.groupby("label"))
        rows = [
            {"Measure": name, **{labels[n]: _quartiles(rows[name]) for n, rows in classes}}
            | {"Effect size": hedges_g(*(rows[name].dropna() for _, rows in classes[::-1]))}
            for name in people
        ]
        note = (
            "The median of participants' means, with its quartiles. The effect size is Hedges' g "
            f"with its 95% interval, positive where {labels[1]} is higher. With many measures, "
            "some intervals exclude 0 by chance."
        )
        parts += [Table("Measures by class", rows, note), _boxes(people, labels)]
    return Section("Measures", [*parts, *elbow_figures(group)])


def _boxes(people: pd.DataFrame, labels: list[str]) -> Figure:
    """All measures on one axis, each in standard deviations from the cohort's mean."""
    standard = ((people - people.mean()) / people.std()).round(2)
    traces: list[dict[str, Any]] = []
    for label, rows in standard.groupby("label"):
        # Sorted, so that nobody's values can be matched across measures.
        values = rows.stack().dropna().sort_values()
        traces.append(
            {
                "type": "box",
                "orientation": "h",
                "x": values.to_numpy(),
                "y": [*map(plots.literal, values.index.get_level_values(-1))],
                "name": plots.literal(labels[label]),
                "marker": {"color": plots.CLASS_COLOURS[label], "size": 4},
                "hoverinfo": "skip",
            }
        )
    layout = plots.axes("Standard score", "")
    names = [*map(plots.literal, people.columns[::-1])]
    layout["yaxis"].update(categoryarray=names, tickvals=names, ticktext=names)
    layout.update(boxmode="group", height=130 + 36 * people.shape[1])
    return Figure("Participants' measures", traces, layout, wide=True)
