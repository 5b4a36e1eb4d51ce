"""Whether a new recording is like enough to the training cohort's to be scored."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from dementia_lightning.features.samples import Extractor, Samples
from dementia_lightning.reporting.wording import counted, listed

_TIMES_ABOVE = 4
_TIMES_BELOW = 10
"""Wider than above, since patients move less than the people that a cohort happens to have."""
_QUARTILES_SLACK = 2
_NEAR_CEILING = 0.96
"""A ceiling does not apply if a recording of the cohort reaches this share of it."""
_SHARE_OF_SAMPLES = 1 / 3
_SHARE_OF_SECONDS = 1 / 5
_MOST_NAMED = 3


@dataclass(frozen=True)
class Ranges:
    """What the training cohort's recordings were like.

    Attributes:
        measures: The lowest and highest of each of the extractor's `checked_measures`.
        samples: A number of samples that 95% of the recordings reach, or 0 if it is not known.
        seconds: Likewise, a length.
        are_quartiles: Whether `measures` spans only the classes' quartiles.
    """

    measures: dict[str, list[float]]
    samples: int = 0
    seconds: float = 0
    are_quartiles: bool = False

    @classmethod
    def of(cls, extractor: Extractor, recordings: pd.DataFrame, measures: pd.DataFrame) -> Self:
        """From a `recordings` table, and the measures of its samples indexed by recording."""
        least = recordings[["samples", "seconds"]].quantile(0.05, interpolation="lower").fillna(0)
        spans = _spans(extractor.checked_measures(measures.groupby(level=0).mean()))
        return cls(spans, int(least["samples"]), float(least["seconds"]))

    @classmethod
    def of_quartiles(cls, extractor: Extractor, quartiles: Mapping[str, Any]) -> Self:
        """From each class's quartiles, which are all that a bundle of format 1 has."""
        table = pd.DataFrame({name: np.ravel(classes) for name, classes in quartiles.items()})
        return cls(_spans(extractor.checked_measures(table)), are_quartiles=True)

    def too_little(self, new: Samples) -> str | None:
        """Why a recording has far less material than the cohort's, if it has."""
        remedy = "Give a longer recording, or more of it."
        if len(new) < _SHARE_OF_SAMPLES * self.samples:
            return (
                f"it gives {counted(len(new), 'sample')}, and the cohort's recordings give "
                f"{self.samples:,} or more. {remedy}"
            )
        seconds = new.summary.footage.seconds
        if seconds and seconds < _SHARE_OF_SECONDS * self.seconds:
            return (
                f"it lasts {seconds:.0f} s, and the cohort's recordings last {self.seconds:.0f} s "
                f"or more. {remedy}"
            )
        return None

    def too_far(self, measures: pd.DataFrame, extractor: Extractor) -> str | None:
        """Why the measures of a recording's samples lie far outside the cohort's, if they do."""
        values = extractor.checked_measures(measures.mean().to_frame().T).iloc[0].to_dict()
        if not (off := self.far_off(values, extractor.ceilings)):
            return None
        span = "quartiles span" if self.are_quartiles else "range is"
        named = [
            "{} is {:.3g} (the cohort's {} {:.3g} to {:.3g})".format(
                name, values[name], span, *self.measures[name]
            )
            for name in off[:_MOST_NAMED]
        ]
        if more := len(off) - len(named):
            named.append(f"likewise {counted(more, 'other measure')}")
        return (
            f"it is far outside the training cohort: {listed(named)}. Check that it shows "
            "someone doing the cohort's task, and that the right person was followed."
        )

    def far_off(self, values: Mapping[str, float], ceilings: Mapping[str, float]) -> list[str]:
        """The measures that rule a recording out, if any do.

        One wild measure is common among real people, so it takes two and a tenth of them far above
        the cohort's, half of them far below, or one at its ceiling.
        """
        known = [name for name in self.measures if not np.isnan(values.get(name, np.nan))]
        unreal = [
            name
            for name in known
            if name in ceilings
            if values[name] >= ceilings[name] > self.measures[name][1] / _NEAR_CEILING
        ]
        limits = {n: self._limits(n) for n in known if n not in ceilings and any(self.measures[n])}
        above = [name for name, (_, most) in limits.items() if values[name] > most]
        below = [name for name, (least, _) in limits.items() if values[name] < least]
        many = min(max(2, len(limits) // 10), len(limits) / 2)
        if unreal or 2 * len(below) >= len(limits) or len(above) >= many:
            return [*unreal, *above, *below]
        return []

    def _limits(self, name: str) -> tuple[float, float]:
        low, high = self.measures[name]
        slack = _QUARTILES_SLACK if self.are_quartiles else 1
        if low >= 0:
            return low / _TIMES_BELOW / slack, high * _TIMES_ABOVE * slack
        margin = (high - low) * _TIMES_ABOVE * slack
        return low - margin, high + margin


def _spans(table: pd.DataFrame) -> dict[str, list[float]]:
    seen = table.dropna(axis=1, how="all")
    return {name: [float(seen[name].min()), float(seen[name].max())] for name in seen}
