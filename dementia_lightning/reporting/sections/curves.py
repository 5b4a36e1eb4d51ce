"""One run's curves, for the best run's section and for runs side by side."""

import numpy as np
import pandas as pd

from dementia_lightning.evaluation.auroc import Scores, roc_curve
from dementia_lightning.evaluation.intervals import wilson
from dementia_lightning.reporting import plots
from dementia_lightning.reporting.page import Figure

_CALIBRATION_BINS = 5
_MOST_STEPS = 400
_QUANTITIES = {"train": "Training", "val": "Validation", "auroc": "AUROC"}


def roc(people: pd.DataFrame, name: str, colour: str) -> plots.Spec:
    """The mean of the test folds' curves."""
    x, y = roc_curve(Scores.of(people))
    kept = np.unique(np.linspace(0, len(x) - 1, min(len(x), _MOST_STEPS)).astype(int))
    return plots.line(x[kept].round(3), y[kept].round(3), name, colour)


def roc_figure(title: str, traces: list[plots.Spec]) -> Figure:
    """Some `roc` curves beside the line of chance."""
    layout = plots.axes("1 - specificity", "Sensitivity", unit=True)
    layout["shapes"] = [plots.guide(0, 0, 1, 1)]
    return Figure(title, traces, layout, "By participant, as the mean of the test folds' curves.")


def calibration(people: pd.DataFrame, name: str, colour: str) -> plots.Spec:
    """Scores assume even odds, so each class is given half of the weight."""
    weight = 1 / people.groupby("label")["label"].transform("size").to_numpy()
    bins = (
        (people["score"].to_numpy() * _CALIBRATION_BINS).astype(int).clip(0, _CALIBRATION_BINS - 1)
    )
    person, scores, shares = people["participant"].factorize()[0], [], []
    for rows in (bins == number for number in np.unique(bins)):
        by_person = np.bincount(person[rows], weight[rows])
        score, share = np.average(people[["score", "label"]].to_numpy()[rows], 0, weight[rows])
        scores.append(round(score, 3))
        shares.append(wilson(share, by_person.sum() ** 2 / (by_person**2).sum()))
    trace = plots.line(
        scores, [share.value for share in shares], name, colour, mode="lines+markers"
    )
    return trace | {"error_y": plots.error_bars(shares, plots.GREY)}


def calibration_figure(title: str, traces: list[plots.Spec]) -> Figure:
    """Some `calibration` curves beside the ideal one."""
    layout = plots.axes("Participant's score", "Share positive", unit=True)
    layout["shapes"] = [plots.guide(0, 0, 1, 1)]
    return Figure(title, traces, layout, "With the classes weighted equally, as in training.")


def by_epoch(curves: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each quantity that a run logged, under its name in words, a column for each fold."""
    names = curves.columns.drop(["repeat", "fold", "epoch"]) if len(curves) else []
    return {
        " ".join(_QUANTITIES.get(word, word) for word in name.split("_")): curves.assign(
            epoch=curves["epoch"] + 1
        ).pivot_table(name, "epoch", ["repeat", "fold"])
        for name in names
    }


def learning(values: pd.Series, name: str, colour: str) -> plots.Spec:
    """A quantity over the epochs."""
    mode = "lines" if len(values) > 1 else "markers"
    return plots.line(values.index.to_numpy(), values.round(4).to_numpy(), name, colour, mode=mode)


def learning_figure(title: str, quantity: str, traces: list[plots.Spec], note: str) -> Figure:
    """Some `learning` curves."""
    layout = plots.axes("Epoch", quantity)
    layout["xaxis"]["dtick"] = max(len(trace["x"]) for trace in traces) // 8 + 1
    return Figure(title, traces, layout, note)
