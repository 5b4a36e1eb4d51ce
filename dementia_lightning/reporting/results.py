"""Sweeps' runs in groups that may be ranked together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from dementia_lightning.cohort.rows import grouped
from dementia_lightning.evaluation.auroc import Scores
from dementia_lightning.evaluation.comparison import Comparison, by_auroc, compare
from dementia_lightning.evaluation.confounds import confounds, participants
from dementia_lightning.evaluation.differences import Candidate
from dementia_lightning.files import fingerprint
from dementia_lightning.reporting.configuration import Configuration, settings_without_seed
from dementia_lightning.reporting.exclusions import Exclusions
from dementia_lightning.reporting.swept import UNSET, described, owners, swept_keys
from dementia_lightning.runs.folder import Run, RunInfo
from dementia_lightning.runs.sweep import Sweep

__all__ = ["CARD", "Configuration", "Group", "groups", "is_bundle", "marks"]

CARD = "MODEL_CARD.md"
_SELF_EVIDENT = (
    "model",
    "model.backbone",
    "model.activation",
    "model.streams",
    "model.views",
    "optimizer",
)


def marks(info: RunInfo) -> list[str]:
    """The words that go wherever this run's results appear."""
    return [mark for mark in ("optimistic", "synthetic", "debug") if getattr(info, mark)]


def is_bundle(run: Run) -> bool:
    """Whether the folder was written by `export`."""
    exported = (run.path / CARD).is_file() or (run.path / "models").is_dir()
    return exported and not run.has_table("recordings")


@dataclass(frozen=True, eq=False)
class Group:
    """Configurations on the same people, labels and folds, whatever they read."""

    configurations: Sequence[Configuration]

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
    def settings(self) -> dict[Configuration, dict[str, Any]]:
        """Each configuration's settings, and whatever else tells it from the others."""
        return described(self.configurations)

    @cached_property
    def keys(self) -> list[str]:
        """The keys that differ between its models."""
        return swept_keys([self.settings[c] for c in self.configurations if not c.baseline])

    @cached_property
    def columns(self) -> list[str]:
        """The settings that a leaderboard shows."""
        of_baselines = (key for keys in self._baseline_keys.values() for key in keys)
        return list(dict.fromkeys(["model", *self.keys, *of_baselines]))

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
    def comparison(self) -> Comparison | None:
        return self.compare(self.rivals) if self.rivals else None

    def compare(self, rivals: Sequence[Configuration]) -> Comparison:
        """Compare some ranked configurations with each other, chance and the baselines."""
        baselines = [] if rivals[0].baseline else [c for c in self.ranked if c.baseline]
        scored = dict(zip(self.ranked, self._candidates, strict=True))
        found = compare(
            [scored[c] for c in rivals],
            [scored[c] for c in baselines],
            optimistic=self.optimistic or self.searched,
        )
        winner = self.named(found.best.run)
        if not (self.judged_externally and winner.metric("auroc", split="external")):
            return found
        outside = compare([_external(winner)], [*map(_external, baselines)])
        best = replace(
            found.best, p_chance=outside.best.p_chance, beats_chance=outside.best.beats_chance
        )
        return replace(found, best=best, baselines=outside.baselines)

    @property
    def best(self) -> Configuration | None:
        return self.named(self.comparison.best.run) if self.comparison else None

    @cached_property
    def inputs(self) -> dict[str, "Group"]:
        """The rivals, split by their recordings and the way those were read, under a label.

        The best one's part comes first. If there is only one part, its label is empty.
        """
        models = [c for c in self.rivals if not c.is_ensemble] or self.rivals
        parts = list(grouped(models, _input).values())
        if len(parts) < 2:
            return {"": Group(models)} if parts else {}
        of_data = [
            {key: value for key, value in self.settings[part[0]].items() if key.startswith("data")}
            for part in parts
        ]
        keys = swept_keys(of_data)
        labels = [_words({key: row[key] for key in keys if key in row}) for row in of_data]
        if len(set(labels)) < len(parts):
            labels = [self.title(part[0]) for part in parts]
        return {label: Group(part) for label, part in zip(labels, parts, strict=True)}

    @cached_property
    def people(self) -> pd.DataFrame:
        """The traits of the participants that the runs were developed on.

        Those of their recordings are from `first`. Ask each of `inputs` for the others'.
        """
        everyone = participants(self.first.table("recordings"))
        folds = self.first.table("folds")
        return everyone[everyone.index.isin(folds["participant"][folds["split"] != "external"])]

    @cached_property
    def confounds(self) -> dict[str, list[str]]:
        """The traits that differ by class, each with the labels of the `inputs` where it does."""
        found: dict[str, list[str]] = {}
        for label, part in self.inputs.items():
            for trait in confounds(part.people):
                found.setdefault(trait, []).append(label)
        return found

    @cached_property
    def exclusions(self) -> Exclusions | None:
        """The recordings that its best run left out as unusable, if any."""
        return Exclusions.of(self.best.run) if self.best else None

    def named(self, run: str) -> Configuration:
        return next(c for c in self.configurations if c.run.name == run)

    def values(self, configuration: Configuration) -> dict[str, Any]:
        """Its values of the swept keys. One is `unset` if runs like it have one and it has none."""
        own = self.settings[configuration]
        if configuration.baseline:
            return {key: own[key] for key in self._baseline_keys[own["model"]] if key in own}

        def reads(key: str) -> bool:
            return any(
                key in other and all(other.get(k) == own.get(k) for k in owners(key))
                for other in self.settings.values()
            )

        return {key: own.get(key, UNSET) for key in self.keys if key in own or reads(key)}

    def title(self, configuration: Configuration) -> str:
        """A few words that tell it from the others, such as `mcnn resnet18 adam lr=0.01`."""
        return _words({"model": configuration.settings["model"], **self.values(configuration)})

    @cached_property
    def _baseline_keys(self) -> dict[str, list[str]]:
        """For each kind of baseline, the keys that differ between its configurations."""
        kinds = grouped(
            (c for c in self.configurations if c.baseline), lambda c: str(c.settings["model"])
        )
        return {
            kind: swept_keys([self.settings[c] for c in members if not c.superseded])
            for kind, members in kinds.items()
        }

    @cached_property
    def _candidates(self) -> list[Candidate]:
        current = (c for c in self.configurations if not (c.superseded or c.run.info.debug))
        scored = sorted((c for c in current if c.metric("auroc")), key=_tie_break)
        if not scored:
            return []
        tested = pd.concat(rows for c in scored for rows in c.tested)
        labels = tested.groupby("participant")["label"].first()
        return by_auroc(
            [
                Candidate(
                    c.run.name,
                    {} if c.baseline or c.is_ensemble else self.values(c),
                    [Scores.of(rows, labels) for rows in c.tested],
                )
                for c in scored
            ]
        )


def _words(values: Mapping[str, Any]) -> str:
    return " ".join(
        str(value) if key in _SELF_EVIDENT else f"{key.rpartition('.')[2]}={value}"
        for key, value in values.items()
    )


def _tie_break(configuration: Configuration) -> tuple[bool, float]:
    """Small cohorts give equal AUROCs. A model then comes first, and then the lower Brier score."""
    brier = configuration.metric("brier")
    return configuration.baseline, brier.value if brier else 1


def _input(configuration: Configuration) -> str:
    info = configuration.run.info
    reading = [info.preprocessing.get(key) for key in ("extractor", "arguments")]
    return fingerprint([info.data_hash, info.settings.get("data"), reading])


def _external(configuration: Configuration) -> Candidate:
    seeds = configuration.units("participant", "external").groupby("seed")
    return Candidate(configuration.run.name, {}, [Scores.of(rows) for _, rows in seeds])


def groups(*sweeps: Sweep) -> list[Group]:
    """The sweeps' groups, starting with that of the first one's latest command.

    A run that is in several sweeps counts once, and is superseded only if it is in all of them.
    """
    found = []
    for sweep in sweeps:
        superseded = sweep.superseded()
        found += [(run, run.name in superseded) for run in sweep.runs() if not is_bundle(run)]
    runs = {
        min(copies, key=lambda copy: copy[0].info.status != "done")[0]: all(s for _, s in copies)
        for copies in grouped(found, lambda copy: copy[0].name).values()
    }

    def identity(run: Run) -> str:
        info = run.info
        made_from = [info.data_hash, info.code, info.members, info.debug, runs[run]]
        return fingerprint([settings_without_seed(run), made_from])

    def configurations(members: list[Run]) -> list[Configuration]:
        return [
            Configuration(
                sorted(seeds, key=lambda r: r.info.settings.get("seed", 0)), runs[seeds[0]]
            )
            for seeds in grouped(members, identity).values()
        ]

    comparable = grouped(runs, lambda run: run.info.comparable)
    return [Group(configurations(members)) for members in comparable.values()]
