"""Any runs side by side. The page holds them all, and shows those ticked in the leaderboard."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from dementia_lightning.evaluation.differences import Paired
from dementia_lightning.evaluation.metrics import METRICS, confusion
from dementia_lightning.reporting import plots
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.page import Figure, Section, Table
from dementia_lightning.reporting.participants import numbered
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.sections import curves

_MOST_RUNS = 100
_MOST_POINTS = 60_000
_PER_RUN = ("auroc", "sensitivity", "specificity", "precision", "f1", "brier")


def explorable(group: Group) -> list[Configuration]:
    """The ranked configurations, up to a limit that baselines do not count against."""
    models = [c for c in group.ranked if not c.baseline][:_MOST_RUNS]
    return [c for c in group.ranked if c.baseline or c in models] if group.ranked[1:] else []


def explorer(group: Group) -> Section:
    """Metrics, paired differences and curves."""
    title, runs = "Runs side by side", explorable(group)
    if not runs:
        return Section(title, [])
    intro = "Tick runs in the leaderboard to compare them here. No figure is corrected for picking."
    return Section(
        title, [intro, _metrics(group, runs), _differences(group, runs), *_figures(group, runs)]
    )


def _metrics(group: Group, runs: Sequence[Configuration]) -> Table:
    def row(c: Configuration) -> dict[str, object]:
        (_, alarms), (missed, _) = confusion(c.units("participant"))
        counts = {"Cases missed": f"{missed:.3g}", "False alarms": f"{alarms:.3g}"}
        return {
            "Run": group.title(c),
            **{METRICS[name]: c.metric(name) for name in _PER_RUN},
            **counts,
        }

    note = "By participant, with 95% intervals. Counts are means over the repeats."
    return Table("Chosen runs", [*map(row, runs)], note, runs=[[n] for n in range(len(runs))])


def _differences(group: Group, runs: Sequence[Configuration]) -> Table:
    paired, titles = Paired([group.candidate(c) for c in runs]), [*map(group.title, runs)]
    pairs = list(combinations(range(len(runs)), 2))
    rows = [
        {
            "Higher": titles[a],
            "Lower": titles[b],
            "Difference in AUROC": paired.interval(paired.between(paired.runs[a], paired.runs[b])),
        }
        for a, b in pairs
    ]
    note = (
        "Paired on participants. Each 95% interval holds for a pair that was chosen in advance, "
        "and not for the most striking of many."
    )
    return Table("Paired differences", rows, note, runs=pairs)


def _figures(group: Group, runs: Sequence[Configuration]) -> list[Figure]:
    traces: dict[str, list[plots.Spec]] = defaultdict(list)
    epochs: dict[str, list[plots.Spec]] = defaultdict(list)
    has_room = len(runs) * len(group.people) <= _MOST_POINTS
    for number, c in enumerate(runs):
        look, tag, people = (group.title(c), plots.BLUE), {"meta": number}, c.units("participant")
        traces["roc"].append(curves.roc(people, *look) | tag)
        traces["calibration"].append(curves.calibration(people, *look) | tag | {"error_y": None})
        for quantity, folds in curves.by_epoch(c.run.table("curves")).items():
            epochs[quantity].append(curves.learning(folds.mean(axis=1), *look) | tag)
        if has_room:
            own = numbered(c)
            dots = plots.line(own["number"], own["support"].round(3), *look, mode="markers")
            traces["people"].append(dots | tag)
    figures = [
        curves.roc_figure("ROC of the chosen runs", traces["roc"]),
        curves.calibration_figure("Calibration of the chosen runs", traces["calibration"]),
        *(
            curves.learning_figure(
                f"{name} of the chosen runs", name, own, "The mean of the folds."
            )
            for name, own in epochs.items()
        ),
    ]
    return figures + ([_people(group, traces["people"])] if has_room else [])


def _people(group: Group, traces: list[plots.Spec]) -> Figure:
    labels, controls = group.first.info.labels, int((numbered(group.ranked[0])["label"] == 0).sum())
    layout = plots.axes("Participant's number in that run", "Score, or share of votes")
    layout["yaxis"]["range"] = plots.UNIT
    between = plots.guide(controls + 0.5, 0, controls + 0.5, 1)
    layout["shapes"] = [plots.guide(0, 0.5, 1, 0.5, xref="paper"), between]
    note = (
        f"{labels[0]} is on the left and {labels[1]} on the right. Each run numbers people in its "
        "own order, and participants.csv in its folder says who they are."
    )
    return Figure("Participants in the chosen runs", traces, layout, note, wide=True)
