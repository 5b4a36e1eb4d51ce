"""Which configuration is best, which keys mattered, and whether to believe it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from dementia_lightning.evaluation.differences import (
    Candidate,
    Contrast,
    difference,
    effects,
    seed_noise,
)
from dementia_lightning.evaluation.intervals import Estimate
from dementia_lightning.evaluation.selection import chance_p, corrected_auroc

CHANCE_LEVEL = 0.01
"""Shuffling stored scores' labels understates how cross-validation varies, so 0.05 is too lax."""


@dataclass(frozen=True)
class Best:
    """The configuration with the highest participant AUROC.

    Attributes:
        run: Its run's name; of the lowest seed, if it has several.
        rivals: How many configurations it was picked from.
        auroc: As observed, which picking it has inflated.
        corrected: What to expect of it on new people.
        p_chance: How often shuffled labels give as good a best.
        beats_chance: `None` under an optimistic protocol, which cannot show it.
    """

    run: str
    rivals: int
    auroc: Estimate
    corrected: Estimate
    p_chance: float
    beats_chance: bool | None


@dataclass(frozen=True)
class BaselineResult:
    """How a baseline did, by itself and against the best model.

    Attributes:
        run: Its run's name.
        auroc: Its participant AUROC.
        lead: The best run's corrected AUROC less that.
        beats_chance: Whether it tells the classes apart by itself.
        beaten: Whether the lead's interval is above 0. Both are `None` if optimistic.
    """

    run: str
    auroc: Estimate
    lead: Estimate
    beats_chance: bool | None
    beaten: bool | None


@dataclass(frozen=True)
class Comparison:
    """The verdicts on runs that share people, labels and folds.

    Attributes:
        best: The best configuration.
        indistinguishable: The other runs that may be the truly best one.
        effects: Each swept key's contrasts.
        baselines: How each baseline compares.
    """

    best: Best
    indistinguishable: list[str]
    effects: dict[str, list[Contrast]]
    baselines: list[BaselineResult]


def _best(rivals: Sequence[Candidate], optimistic: bool) -> Best:
    """The first of `rivals`, judged as their best."""
    winner, scores = rivals[0], [rival.seeds for rival in rivals]
    observed = corrected = winner.estimate()
    if len(rivals) > 1:
        corrected = winner.estimate(min(corrected_auroc(scores), observed.value))
    p = chance_p(scores)
    real = None if optimistic else p < CHANCE_LEVEL and corrected.low > 0.5
    return Best(winner.name, len(rivals), observed, corrected, p, real)


def by_auroc(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Highest first. Ties keep their order."""
    return sorted(candidates, key=lambda candidate: -round(candidate.area.value, 9))


def compare(
    models: Sequence[Candidate], baselines: Sequence[Candidate] = (), *, optimistic: bool = False
) -> Comparison:
    """Compare one or more configurations with each other, with chance and with the baselines."""
    winner, *others = ranked = by_auroc(models)
    best, seeds = _best(ranked, optimistic), seed_noise(models)

    def against(baseline: Candidate) -> BaselineResult:
        optimism = best.auroc.value - best.corrected.value
        lead = difference([(winner, baseline)], seeds, 0.025, -optimism)
        alone = _best([baseline], optimistic)
        beaten = None if optimistic else lead.low > 0
        return BaselineResult(baseline.name, alone.auroc, lead, alone.beats_chance, beaten)

    # The truly best run is wrongly dropped only if one of the others seems to beat it (Gupta).
    tail = 0.05 / max(len(others), 1)
    tied = [other.name for other in others if difference([(winner, other)], seeds, tail).low <= 0]
    found = effects(models)
    if optimistic:
        found = {k: [replace(c, real=c.real and None) for c in cs] for k, cs in found.items()}
    return Comparison(best, tied, found, [against(baseline) for baseline in baselines])
