"""How much is checked, and how a finding is printed."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Plan:
    """The sizes of a check.

    Attributes:
        device: What torch checks against the CPU.
        backbone: A timm ResNet.
        side: Of the images.
        people: In the cohort that is timed. The one that the CPU repeats has 8.
        segments: Of each of them.
        folds: Of the timed runs.
        epochs: Of every run.
        least_range: Of a run's scores. If they were all alike, a wrong result could pass.
    """

    device: str
    backbone: str
    side: int
    people: int
    segments: int
    folds: int
    epochs: int
    least_range: float


FULL = Plan(
    "cuda",
    "resnet18.tv_in1k",
    side=224,
    people=20,
    segments=100,
    folds=5,
    epochs=5,
    least_range=0.1,
)
REHEARSAL = Plan(
    "cpu",
    "test_resnet.r160_in1k",
    side=32,
    people=4,
    segments=4,
    folds=2,
    epochs=1,
    least_range=1e-4,
)


@dataclass(frozen=True)
class Row:
    """A line of the table. A speed that misses its goal is reported, and is no failure."""

    what: str
    found: str
    wanted: str
    verdict: str

    @classmethod
    def gap(cls, what: str, gap: float, most: float = 0.02) -> Self:
        """A difference between two results that should agree. NaN does not."""
        return cls(what, f"{gap:.4f}", f"<= {most:g}", "ok" if gap <= most else "MISMATCH")

    @classmethod
    def speed(cls, what: str, ours: float, baseline: float, goal: float | None = None) -> Self:
        """Our time and another, in the unit that `what` names."""
        found = f"{ours:.3g} against {baseline:.3g}, {baseline / ours:.1f}x"
        if goal is None:
            return cls(what, found, "", "")
        return cls(what, found, f">= {goal:g}x", "reached" if baseline >= goal * ours else "missed")

    @property
    def fails(self) -> bool:
        return self.verdict == "MISMATCH"

    def __str__(self) -> str:
        return f"{self.what:<56} {self.found:<28} {self.wanted:<8} {self.verdict}".rstrip()
