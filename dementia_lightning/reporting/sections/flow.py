"""The participant flow: who was recorded, left out and analysed."""

from dataclasses import dataclass

import numpy as np

from dementia_lightning.evaluation.people import People
from dementia_lightning.reporting import plots
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.page import Figure, Section, Table
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.wording import counted


@dataclass(frozen=True)
class _Step:
    """A box of the flow, with its participants and recordings of class 0 and class 1."""

    name: str
    people: np.ndarray | None
    recordings: np.ndarray

    def row(self, labels: list[str]) -> dict[str, object]:
        people = ["", ""] if self.people is None else self.people.tolist()
        return {
            "Step": self.name,
            **{f"{labels[n]} participants": people[n] for n in (1, 0)},
            **{f"{labels[n]} recordings": int(self.recordings[n]) for n in (1, 0)},
        }

    def box(self, x: float, y: float) -> plots.Spec:
        people = counted(0 if self.people is None else int(self.people.sum()), "participant")
        text = (
            f"<b>{self.name}</b><br>{people}<br>{counted(int(self.recordings.sum()), 'recording')}"
        )
        frame = {"bordercolor": plots.GREY, "borderpad": 6, "showarrow": False}
        return {"x": x, "y": y, "text": text, **frame}


def flow(group: Group, best: Configuration) -> Section:
    """As a table and as a diagram, for the recordings that the best run read."""
    own, excluded = group.part([best]), group.exclusions
    (people, files), (inside, their_files) = _counts(own.everyone), _counts(own.people)
    causes = [
        _Step(f"Cause: {c}", None, np.array(n))
        for c, n in (excluded.by_cause if excluded else {}).items()
    ]
    lost = np.array(excluded.lost if excluded else [0, 0])
    unusable = sum((cause.recordings for cause in causes), 0 * files)
    steps = [
        _Step("Recorded", people + lost, files + unusable),
        _Step("Excluded", lost, unusable),
        _Step("Analysed", people, files),
    ]
    external = [_Step("Of those, external", people - inside, files - their_files)] * group.external
    rows = [step.row(best.run.info.labels) for step in (*steps[:2], *causes, steps[2], *external)]
    note = "Recorded counts the manifest's rows of the two classes, and of the visits in use."
    parts = Table("Participant flow", rows, note), _diagram(*steps)
    return Section("Participant flow", [*([excluded.sentences()] if excluded else []), *parts])


def _counts(people: People) -> tuple[np.ndarray, np.ndarray]:
    labels, recordings = people.labels.to_numpy(int), people.recording["number of recordings"]
    return np.bincount(labels, minlength=2), np.bincount(labels, recordings, 2).astype(int)


def _diagram(recorded: _Step, excluded: _Step, analysed: _Step) -> Figure:
    def arrow(x: float, y: float, to_x: float, to_y: float) -> plots.Spec:
        ends = {"ax": x, "ay": y, "x": to_x, "y": to_y, "axref": "x", "ayref": "y"}
        return {**ends, "text": "", "arrowhead": 2, "arrowcolor": plots.GREY}

    boxes = [recorded.box(0.25, 0.85), excluded.box(0.75, 0.5), analysed.box(0.25, 0.15)]
    arrows = [arrow(0.25, 0.72, 0.25, 0.28), arrow(0.25, 0.5, 0.5, 0.5)]
    hidden = {"range": [0, 1], "visible": False}
    layout = {"xaxis": hidden, "yaxis": hidden, "annotations": boxes + arrows, "height": 280}
    return Figure("Flow diagram", [plots.line([], [], "", plots.GREY)], layout)
