"""A sweep's runs as configurations, in groups that may be ranked together."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

from dementia_lightning.evaluation.auroc import Scores
from dementia_lightning.evaluation.comparison import Comparison, by_auroc, compare
from dementia_lightning.evaluation.confounds import confounds, participants
from dementia_lightning.evaluation.differences import Candidate
from dementia_lightning.evaluation.intervals import Estimate, average
from dementia_lightning.evaluation.metrics import from_plain
from dementia_lightning.evaluation.votes import Level, levels
from dementia_lightning.files import fingerprint
from dementia_lightning.runs.folder import Run, RunInfo
from dementia_lightning.runs.sweep import Sweep

T = TypeVar("T")
_ABSENT = "unset"
_SELF_EVIDENT = ("model", "model.backbone", "model.activation", "model.streams", "optimizer")


def _gather(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The items with equal keys, in order of first appearance."""
    found = defaultdict(list)
    for item in items:
        found[key(item)].append(item)
    return list(found.values())


def _unseeded(run: Run) -> dict[str, Any]:
    return {key: value for key, value in run.info.settings.items() if key != "seed"}


def marks(info: RunInfo) -> list[str]:
    """The words that go wherever this run's results appear."""
    return [mark for mark in ("optimistic", "synthetic", "debug") if getattr(info, mark)]


@dataclass(frozen=True, eq=False)
class Configuration:
    """Runs that differ only in `seed`, by rising seed."""

    runs: Sequence[Run]

    @cached_property
    def done(self) -> list[Run]:
        return [run for run in self.runs if run.info.status == "done"]

    @property
    def run(self) -> Run:
        """The run that stands for it. It is never chosen by its score."""
        return (self.done or self.runs)[0]

    @cached_property
    def settings(self) -> dict[str, Any]:
        return _unseeded(self.run)

    @property
    def status(self) -> str:
        """Its runs' status, or `partial` if only some seeds are done."""
        return "partial" if 0 < len(self.done) < len(self.runs) else self.run.info.status

    def metric(
        self, name: str, level: Level = "participant", split: str = "test"
    ) -> Estimate | None:
        """The mean over its finished seeds."""
        splits = (run.metrics if split == "test" else run.metrics.get(split) for run in self.done)
        return average(from_plain(found[level][name]) for found in splits if found)

    def has_split(self, split: str) -> bool:
        return any(split == "test" or split in run.metrics for run in self.done)

    @cached_property
    def tested(self) -> list[pd.DataFrame]:
        """Each finished seed's test scores by participant. Samples are too many to keep."""
        return self._by_seed("participant", "test")

    def units(self, level: Level, split: str = "test") -> pd.DataFrame:
        """One split's scores, with each seed's repeats counted as further repeats."""
        kept = (level, split) == ("participant", "test")
        seeds = self.tested if kept else self._by_seed(level, split)
        table = pd.concat([rows.assign(seed=n) for n, rows in enumerate(seeds)], ignore_index=True)
        return table.assign(repeat=table.groupby(["seed", "repeat"]).ngroup())

    def _by_seed(self, level: Level, split: str) -> list[pd.DataFrame]:
        return [levels(r.table("predictions"), r.info.decision, split)[level] for r in self.done]


def _tie_break(configuration: Configuration) -> tuple[bool, float]:
    """Small cohorts give equal AUROCs. A model then comes first, and then the lower Brier score."""
    brier = configuration.metric("brier")
    return configuration.run.info.baseline, brier.value if brier else 1


def _owners(key: str) -> tuple[str, str]:
    """The choices that may bring a key with them, as `optimizer` brings `optimizer.lr`."""
    return "model", key.partition(".")[0]


def swept_keys(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """The keys that were varied, without those that follow `model` or their own group's choice."""

    def varies(key: str, given: Iterable[str], among: Iterable[Mapping[str, Any]]) -> bool:
        fixed = [other for other in given if other != key]
        alike = _gather(among, lambda row: tuple(row.get(other) for other in fixed))
        return any(len({row.get(key, _ABSENT) for row in rows}) > 1 for rows in alike)

    in_order = dict.fromkeys(key for row in settings for key in row)
    keys = sorted(in_order, key=lambda key: (key != "model", not key.startswith("model")))
    swept = [
        key for key in keys if varies(key, _owners(key), (row for row in settings if key in row))
    ]
    for key in keys:  # A key that only some runs were given may be all that tells them apart.
        if key not in swept and varies(key, swept, settings):
            swept.append(key)
    return [key for key in keys if key in swept]


@dataclass(frozen=True, eq=False)
class Group:
    """Configurations that share cohort, folds and protocol."""

    configurations: Sequence[Configuration]

    @property
    def first(self) -> Run:
        """A run that tells of the group's cohort and protocol, finished if any is."""
        runs = (c.run for c in self.rows)
        return min(runs, key=lambda r: (r.info.debug, r.info.status != "done", r.info.baseline))

    @property
    def marks(self) -> list[str]:
        return marks(self.first.info)

    @property
    def external(self) -> bool:
        return any(c.has_split("external") for c in self.configurations)

    @cached_property
    def keys(self) -> list[str]:
        """The keys that differ between its models."""
        return swept_keys([c.settings for c in self.configurations if not c.run.info.baseline])

    @cached_property
    def ranked(self) -> list[Configuration]:
        """The configurations that have a score and are no trial, best first."""
        return [self.named(candidate.name) for candidate in self._candidates]

    @cached_property
    def rows(self) -> list[Configuration]:
        """Every configuration, in the leaderboard's order."""
        return [*self.ranked, *(c for c in self.configurations if c not in self.ranked)]

    @cached_property
    def comparison(self) -> Comparison | None:
        baselines = [c for c in self._candidates if self.named(c.name).run.info.baseline]
        models = [c for c in self._candidates if not self.named(c.name).run.info.baseline]
        if not models:
            models, baselines = baselines, []
        return compare(models, baselines, optimistic=self.first.info.optimistic) if models else None

    @property
    def best(self) -> Configuration | None:
        return self.named(self.comparison.best.run) if self.comparison else None

    @cached_property
    def people(self) -> pd.DataFrame:
        """The traits of the participants that the runs were developed on."""
        everyone = participants(self.first.table("recordings"))
        folds = self.first.table("folds")
        return everyone[everyone.index.isin(folds["participant"][folds["split"] != "external"])]

    @cached_property
    def confounds(self) -> list[str]:
        return confounds(self.people) if self.ranked else []

    def named(self, run: str) -> Configuration:
        return next(c for c in self.configurations if c.run.name == run)

    def values(self, configuration: Configuration) -> dict[str, Any]:
        """Its values of the swept keys. One is `unset` if only runs like it were given one."""
        if configuration.run.info.baseline:
            return {}
        own = configuration.settings

        def reads(key: str) -> bool:
            return any(
                key in c.settings and all(c.settings.get(k) == own.get(k) for k in _owners(key))
                for c in self.configurations
            )

        return {key: own.get(key, _ABSENT) for key in self.keys if key in own or reads(key)}

    def title(self, configuration: Configuration) -> str:
        """A few words that tell it from the others, such as `mcnn resnet18 adam lr=0.01`."""
        values = {"model": configuration.settings["model"], **self.values(configuration)}
        return " ".join(
            str(value) if key in _SELF_EVIDENT else f"{key.rpartition('.')[2]}={value}"
            for key, value in values.items()
        )

    @cached_property
    def _candidates(self) -> list[Candidate]:
        scored = [c for c in self.configurations if c.metric("auroc") and not c.run.info.debug]
        if not scored:
            return []
        scored.sort(key=_tie_break)
        tested = pd.concat(rows for c in scored for rows in c.tested)
        labels = tested.groupby("participant")["label"].first()
        return by_auroc(
            [
                Candidate(
                    c.run.name,
                    self.values(c),
                    [Scores.of(rows, labels) for rows in c.tested],
                )
                for c in scored
            ]
        )


def groups(sweep: Sweep) -> list[Group]:
    """The sweep's groups, that of the latest command first."""

    def configurations(runs: list[Run]) -> list[Configuration]:
        replicates = _gather(
            runs, lambda run: fingerprint([_unseeded(run), run.info.data_hash, run.info.debug])
        )
        return [
            Configuration(sorted(seeds, key=lambda run: run.info.settings.get("seed", 0)))
            for seeds in replicates
        ]

    comparable = _gather(sweep.runs(), lambda run: run.info.comparable)
    return [Group(configurations(runs)) for runs in comparable]
