"""A configuration's scores as the comparisons read them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.evaluation.auroc import Auroc, Floats, Scores, auroc
from dementia_lightning.evaluation.intervals import Estimate, average


@dataclass(frozen=True, eq=False)
class Candidate:
    """A configuration with a defined AUROC.

    Attributes:
        name: Its run's name.
        keys: Its values of the swept keys. One that it does not read is absent.
        seeds: Its participant scores under each seed.
    """

    name: str
    keys: Mapping[str, Any]
    seeds: Sequence[Scores]

    @cached_property
    def areas(self) -> list[Auroc]:
        return [area for area in map(auroc, self.seeds) if area]

    @cached_property
    def area(self) -> Auroc:
        """The mean over seeds: what a typical training scores, which an ensemble would beat."""
        return replace(
            self.areas[0],
            value=float(np.mean([area.value for area in self.areas])),
            influence=np.mean([area.influence for area in self.areas], axis=0),
        )

    @cached_property
    def standing(self) -> Floats:
        """`Scores.standing`, as the mean over seeds."""
        return np.asarray(np.mean([seed.standing for seed in self.seeds], axis=0))

    def among(self, kept: NDArray[np.bool_]) -> Self:
        """The same run, as if only these people had been tested."""
        return (
            self if kept.all() else replace(self, seeds=[seed.among(kept) for seed in self.seeds])
        )

    def estimate(self, corrected: float | None = None) -> Estimate:
        """Its AUROC with an interval, or with that of its `corrected` value."""
        found = average(area.estimate(corrected) for area in self.areas)
        assert found
        return found


def by_auroc(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Highest first. Ties keep their order."""
    return sorted(candidates, key=lambda candidate: -round(candidate.area.value, 9))
