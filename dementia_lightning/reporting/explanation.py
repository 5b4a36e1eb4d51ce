"""What `predictions.html` says of each score, as plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd
from numpy.typing import NDArray

from dementia_lightning.features.glossary import Measure
from dementia_lightning.features.pictures import Legend

MOST_EXPLAINED = 50
"""The page explains the scored ones among so many recordings, from the top of the input."""


@dataclass(frozen=True)
class Move:
    """How far one input moved a score.

    Attributes:
        measure: The input. A whole view has only words.
        by: In the score's own unit.
        value: The recording's, in the measure's unit. NaN for a whole view.
        average: Likewise, over the training participants.
    """

    measure: Measure
    by: float
    value: float = float("nan")
    average: float = float("nan")


@dataclass(frozen=True)
class HeatMap:
    """An image view of one sample as `(3, H, W)` RGB, and a coarse map of what raises the score."""

    view: str
    legend: Legend
    time: float
    image: NDArray[Any]
    heat: NDArray[Any]
    run: str = ""


@dataclass(frozen=True)
class Compared:
    """A recording's measure beside each class's lower quartile, median and upper quartile."""

    measure: Measure
    value: float
    quartiles: Sequence[Sequence[float]]


@dataclass(frozen=True)
class Reasons:
    """Why one recording got its score.

    Attributes:
        start: The score before anything has moved it. With all the `moves` it is the recording's.
        moves: One for each input.
        folds: The score that each fold model gives it, of those that did not know the person.
        heat_maps: One for each image view.
        compared: The recording's measures, whether or not the model reads them.
        units_explained: Sentences on the measures' units.
        members: For an ensemble, each run's own reasons.
    """

    start: float
    moves: Sequence[Move]
    folds: Sequence[float]
    heat_maps: Sequence[HeatMap] = ()
    compared: Sequence[Compared] = ()
    units_explained: str = ""
    members: Mapping[str, "Reasons"] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return self.start + sum(move.by for move in self.moves)

    @classmethod
    def mean_of(cls, runs: Mapping[str, Self]) -> Self:
        """An ensemble's. What several members read is one input."""
        members = list(runs.values())
        moves = pd.DataFrame(vars(move) for member in members for move in member.moves)
        merged = []
        if len(moves):
            groups = moves.groupby("measure", sort=False)
            means = groups[["value", "average"]].mean().assign(by=groups["by"].sum() / len(members))
            merged = [Move(measure, **row) for measure, row in means.to_dict("index").items()]
        compared = {each.measure: each for member in members for each in member.compared}
        return cls(
            sum(member.start for member in members) / len(members),
            merged,
            pd.DataFrame(member.folds for member in members).mean().tolist(),
            [replace(each, run=name) for name, member in runs.items() for each in member.heat_maps],
            list(compared.values()),
            " ".join(dict.fromkeys(member.units_explained for member in members)).strip(),
            runs,
        )
