"""A group: the configurations that may be ranked together, and what comparing them shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from dementia_lightning.cohort.rows import grouped
from dementia_lightning.evaluation.auroc import Auroc, Scores
from dementia_lightning.evaluation.candidates import Candidate, by_auroc
from dementia_lightning.evaluation.comparison import Comparison, Context, compare
from dementia_lightning.evaluation.confounds import Trait
from dementia_lightning.evaluation.effects import Effect
from dementia_lightning.evaluation.people import People
from dementia_lightning.evaluation.thresholds import (
    OperatingPoint,
    Target,
    operating_point,
    over_seeds,
)
from dementia_lightning.features.tables import has_pictures
from dementia_lightning.files import fingerprint
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.exclusions import Exclusions
from dementia_lightning.reporting.listing import Listing, in_words
from dementia_lightning.reporting.swept import swept_keys
from dementia_lightning.reporting.wording import listed
from dementia_lightning.runs.folder import Run, RunInfo

_OF_RECORDINGS = ("metadata", "background")


def marks(info: RunInfo) -> list[str]:
    """The words that go wherever this run's results appear."""
    return [mark for mark in ("optimistic", "synthetic", "debug") if getattr(info, mark)]


@dataclass(frozen=True, eq=False)
class Group(Listing):
    """Configurations on the same people, labels and folds, whatever they read.

    Attributes:
        target: The operating point that is asked for.
        covariates: The table of that name from each sweep's latest command.
    """

    target: Target = field(default_factory=Target)
    covariates: Sequence[pd.DataFrame] = ()

    @property
    def first(self) -> Run:
        """A run that shows the group's people and protocol, finished if any is."""
        return min(
            self.rows,
            key=lambda c: (c.run.info.debug, not c.done, c.superseded, c.baseline, c.is_ensemble),
        ).run

    @cached_property
    def runs(self) -> list[Run]:
        return [run for c in self.configurations for run in c.runs]

    @property
    def external(self) -> bool:
        return any(c.has_split("external") for c in self.configurations)

    @property
    def searched(self) -> bool:
        """Whether a search chose any of its runs by the test scores of others."""
        return any(run.info.searched for run in self.runs)

    @property
    def optimistic(self) -> bool:
        return any(run.info.optimistic for run in self.runs) or (
            self.searched and not self.external
        )

    @property
    def judged_externally(self) -> bool:
        """Whether its verdicts come from the external cohort, as a search used up the folds."""
        return self.searched and self.external and not self.optimistic

    @property
    def marks(self) -> list[str]:
        return marks(replace(self.first.info, optimistic=self.optimistic))

    @cached_property
    def ranked(self) -> list[Configuration]:
        """The configurations that have a score and are neither debug nor superseded, best first."""
        return [self.named(candidate.name) for candidate in self._candidates]

    @cached_property
    def rows(self) -> list[Configuration]:
        """Every configuration, in the leaderboard's order."""
        unranked = [c for c in self.configurations if c not in self.ranked]
        return [*self.ranked, *sorted(unranked, key=lambda c: c.superseded)]

    @cached_property
    def rivals(self) -> list[Configuration]:
        """What the best is picked from: the ranked models, or the baselines if there is none."""
        return [c for c in self.ranked if not c.baseline] or self.ranked

    @cached_property
    def developed(self) -> Comparison | None:
        """The rivals' comparison on their test folds, even if a search has used those up."""
        return self._on_folds(self.rivals) if self.rivals else None

    @cached_property
    def comparison(self) -> Comparison | None:
        return self.developed and self._with_external_claims(self.developed)

    def alone(self, configuration: Configuration) -> Comparison:
        """One ranked configuration, uncorrected. A rival gets no claim that its sweep lacks."""
        return self._with_external_claims(self._on_folds([configuration]))

    def candidate(self, configuration: Configuration) -> Candidate:
        """A ranked configuration's test scores, lined up with the others'."""
        return self._candidates[self.ranked.index(configuration)]

    def _on_folds(self, rivals: Sequence[Configuration]) -> Comparison:
        baselines = [] if rivals[0].baseline else [c for c in self.ranked if c.baseline]
        found = compare(
            [*map(self.candidate, rivals)],
            [*map(self.candidate, baselines)],
            self._context(self._labels.index),
            among=[*map(self.candidate, self.rivals)] if rivals[0] in self.rivals else (),
            optimistic=self.optimistic or self.searched,
        )
        models = [c for c in self.configurations if not (c.baseline or c.superseded)]
        asked = swept_keys([self.settings[c] for c in models if not c.is_ensemble])
        return replace(
            found, keys=found.keys | {k: Effect([]) for k in asked if k not in found.keys}
        )

    def _with_external_claims(self, found: Comparison) -> Comparison:
        winner = self.named(found.best.run)
        if not (self.judged_externally and winner.metric("auroc", split="external")):
            return found
        baselines = [self.named(baseline.run).candidate("external") for baseline in found.baselines]
        outside = compare([winner.candidate("external")], baselines, self._context(self.judged))
        picked = found.best
        best = replace(
            outside.best, rivals=picked.rivals, auroc=picked.auroc, corrected=picked.corrected
        )
        return replace(
            outside, best=best, indistinguishable=found.indistinguishable, keys=found.keys
        )

    def _context(self, participants: pd.Index) -> Context:
        known = self.everyone.among(participants).known
        return Context(
            known.iloc[:, :0] if self.rivals[0].baseline else known,
            {label: p.everyone.among(participants).recording for label, p in self.inputs.items()},
            [c.run.name for c in self.ranked if c.settings["model"] in _OF_RECORDINGS],
            self.lacks_quality,
        )

    @property
    def judged(self) -> pd.Index:
        """The participants whom its claims rest on."""
        is_outside = self.judged_externally
        return (
            self.everyone.labels.index.difference(self.people.labels.index)
            if is_outside
            else self._labels.index
        )

    @property
    def judged_area(self) -> Auroc:
        """The best one's AUROC on them."""
        assert self.best
        return self.best.candidate("external" if self.judged_externally else "test").area

    def operating_point(self, configuration: Configuration) -> OperatingPoint | None:
        """What `target` reached, over the seeds, with the threshold of the `run`."""
        if not self.target:
            return None
        outside = configuration.has_split("external")
        points = [
            operating_point(
                one.tested[0],
                self.target,
                one.units("participant", "external") if outside else None,
            )
            for one in configuration.by_seed()
        ]
        is_best = len(self.rivals) > 1 and any(
            run in self.rivals[0].runs for run in configuration.runs
        )
        return over_seeds(points, picked=is_best and not outside)

    @property
    def best(self) -> Configuration | None:
        return self.named(self.comparison.best.run) if self.comparison else None

    @property
    def confounded(self) -> bool:
        return bool(self.comparison and self.comparison.best.confounded)

    @cached_property
    def inputs(self) -> dict[str, "Group"]:
        """The rivals, split by their recordings and the way those were read, under a label.

        The best one's part comes first. If there is only one part, its label is empty.
        """
        models = [c for c in self.rivals if not c.is_ensemble] or self.rivals
        parts = list(grouped(models, _input).values())
        if len(parts) < 2:
            return {"": self.part(models)} if parts else {}
        of_data = [
            {key: value for key, value in self.settings[part[0]].items() if key.startswith("data")}
            for part in parts
        ]
        keys = swept_keys(of_data)
        labels = [in_words({key: row[key] for key in keys if key in row}) for row in of_data]
        if len(set(labels)) < len(parts):
            labels = [self.title(part[0]) for part in parts]
        return {label: self.part(part) for label, part in zip(labels, parts, strict=True)}

    def part(self, configurations: Sequence[Configuration]) -> "Group":
        """Some of its configurations, with the covariates of all."""
        return replace(self, configurations=configurations)

    @cached_property
    def everyone(self) -> People:
        """The participants, with the recordings of `first`. Ask each of `inputs` for the others."""
        return People.of(self.first.table("recordings"), *self.covariates)

    @cached_property
    def people(self) -> People:
        """Those whom the runs were developed on."""
        folds, everyone = self.first.table("folds"), self.everyone.labels.index
        inside = folds["participant"][folds["split"] != "external"]
        return self.everyone.among(everyone[everyone.isin(inside)])

    def differing_traits(self, tests: Mapping[str, Sequence[Trait]]) -> list[str]:
        """The confounds among the recordings' traits, with the `inputs` if not in all of them."""
        found = [
            (t.name, label) for label, traits in tests.items() for t in traits if t.is_confound
        ]
        return [
            name if len(where) == len(tests) else f"{name} (with {listed([w for _, w in where])})"
            for name, where in grouped(found, lambda pair: pair[0]).items()
        ]

    @cached_property
    def lacks_quality(self) -> bool:
        """Whether any model read videos before their picture quality was measured."""
        tables = (part.first.table("recordings") for part in self.inputs.values())
        return any("bit_rate" not in t and has_pictures(t) for t in tables)

    @cached_property
    def exclusions(self) -> Exclusions | None:
        """The recordings that its best run left out as unusable, if any."""
        return Exclusions.of(self.best.run) if self.best else None

    @cached_property
    def _scored(self) -> list[Configuration]:
        current = (c for c in self.configurations if not (c.superseded or c.run.info.debug))
        return sorted((c for c in current if c.metric("auroc")), key=_tie_break)

    @cached_property
    def _labels(self) -> pd.Series:
        """Of the participants who were tested."""
        tested = pd.concat(rows for c in self._scored for rows in c.tested)
        return tested.groupby("participant")["label"].first()

    @cached_property
    def _candidates(self) -> list[Candidate]:
        return by_auroc(
            [
                Candidate(
                    c.run.name,
                    {} if c.baseline or c.is_ensemble else self.values(c),
                    [Scores.of(rows, self._labels) for rows in c.tested],
                )
                for c in self._scored
            ]
        )


def _tie_break(configuration: Configuration) -> tuple[bool, float]:
    """Small cohorts give equal AUROCs. A model then comes first, and then the lower Brier score."""
    brier = configuration.metric("brier")
    return configuration.baseline, brier.value if brier else 1


def _input(configuration: Configuration) -> str:
    info = configuration.run.info
    reading = [info.preprocessing.get(key) for key in ("extractor", "arguments")]
    return fingerprint([info.data_hash, info.settings.get("data"), reading])
