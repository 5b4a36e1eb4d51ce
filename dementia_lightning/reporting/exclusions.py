"""The recordings that were left out as unusable, and whether that follows the label."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from scipy.stats import fisher_exact

from dementia_lightning.reporting.wording import counted
from dementia_lightning.runs.folder import Run

_LEVEL = 0.05


@dataclass(frozen=True)
class Exclusions:
    """A run's exclusions as counts, each of class 0 and then class 1.

    Attributes:
        labels: The classes' names.
        by_cause: The recordings that were left out.
        recordings: All that the manifest has.
        people: All its participants.
        affected: Those who had any recording left out.
        lost: Those who had all of theirs left out.
    """

    labels: list[str]
    by_cause: dict[str, list[int]]
    recordings: list[int]
    people: list[int]
    affected: list[int]
    lost: list[int]

    @classmethod
    def of(cls, run: Run) -> Self | None:
        """`None` if nothing was left out."""
        if not run.has_table("exclusions"):
            return None
        excluded, kept = run.table("exclusions"), run.table("recordings")
        everyone = pd.concat([kept[["participant", "label"]], excluded[["participant", "label"]]])
        lost = excluded[~excluded["participant"].isin(kept["participant"])]
        people = (
            _by_class(rows.drop_duplicates("participant")) for rows in (everyone, excluded, lost)
        )
        by_cause = {cause: _by_class(rows) for cause, rows in excluded.groupby("cause")}
        return cls(run.info.labels, by_cause, _by_class(everyone), *people)

    @property
    def p_value(self) -> float:
        """Fisher's exact test, on participants, of whether one class lost recordings more often."""
        spared = [people - hit for people, hit in zip(self.people, self.affected, strict=True)]
        return float(fisher_exact([self.affected, spared]).pvalue)

    @property
    def follow_label(self) -> bool:
        return self.p_value < _LEVEL

    def sentences(self) -> str:
        """How many were left out, and what that may do to the result."""
        counts = [sum(each[label] for each in self.by_cause.values()) for label in (0, 1)]
        shares = ", ".join(f"{counts[n]} of {self.recordings[n]} {self.labels[n]}" for n in (1, 0))
        text = f"The analysis leaves out {counted(sum(counts), 'unusable recording')} ({shares})"
        if lost := sum(self.lost):
            text += f", and with them {counted(lost, 'participant')}"
        if not self.follow_label:
            return f"{text}."
        return (
            f"{text}. These exclusions follow the label (p = {self.p_value:.2g}), so the result "
            "may not hold for the people who were left out."
        )

    def plain(self) -> dict[str, Any]:
        """For `comparison.json`."""
        by_cause = {c: dict(zip(self.labels, n, strict=True)) for c, n in self.by_cause.items()}
        lost = dict(zip(self.labels, self.lost, strict=True))
        return {
            "recordings": by_cause,
            "participants": lost,
            "p": self.p_value,
            "follow_label": self.follow_label,
        }


def _by_class(rows: pd.DataFrame) -> list[int]:
    return [int((rows["label"] == label).sum()) for label in (0, 1)]
