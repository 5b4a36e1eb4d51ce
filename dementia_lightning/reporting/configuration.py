"""A row of the leaderboard: the runs that differ only in `seed`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from dementia_lightning.evaluation.auroc import Scores
from dementia_lightning.evaluation.candidates import Candidate
from dementia_lightning.evaluation.intervals import Estimate, average
from dementia_lightning.evaluation.metrics import from_plain
from dementia_lightning.evaluation.votes import Level, levels
from dementia_lightning.runs.folder import Run


def settings_without_seed(run: Run) -> dict[str, Any]:
    """The settings that the runs of one configuration share."""
    return {key: value for key, value in run.info.settings.items() if key != "seed"}


@dataclass(frozen=True, eq=False)
class Configuration:
    """Runs that differ only in `seed`, by rising seed.

    Attributes:
        runs: One for each seed.
        superseded: Whether their data or code have since changed in their sweep.
    """

    runs: Sequence[Run]
    superseded: bool = False

    @cached_property
    def done(self) -> list[Run]:
        return [run for run in self.runs if run.info.status == "done"]

    @property
    def run(self) -> Run:
        """The finished run with the lowest seed, so that no seed is picked for its score."""
        return (self.done or self.runs)[0]

    @property
    def baseline(self) -> bool:
        return self.run.info.baseline

    @property
    def is_ensemble(self) -> bool:
        return bool(self.run.info.members)

    @cached_property
    def settings(self) -> dict[str, Any]:
        return settings_without_seed(self.run)

    @property
    def status(self) -> str:
        """Its runs' status, or `partial` if only some seeds are done."""
        return "partial" if 0 < len(self.done) < len(self.runs) else self.run.info.status

    def metric(
        self, name: str, level: Level = "participant", split: str = "test"
    ) -> Estimate | None:
        """The mean over its finished seeds."""
        stored = self._stored(name, level, split)
        if stored and name == "auroc" and self.run.info.format == 1:
            return self.candidate(split, level).estimate()  # It stored another kind of interval.
        return stored

    def candidate(self, split: str, level: Level = "participant") -> Candidate:
        """Its scores on one split, by themselves."""
        return Candidate(self.run.name, {}, [*map(Scores.of, self._seeds(level, split))])

    def _stored(self, name: str, level: Level, split: str) -> Estimate | None:
        splits = (run.metrics if split == "test" else run.metrics.get(split) for run in self.done)
        return average(from_plain(found[level][name]) for found in splits if found)

    def by_seed(self) -> list["Configuration"]:
        """Each finished run by itself."""
        return (
            [self] if len(self.runs) == 1 and self.done else [Configuration([r]) for r in self.done]
        )

    def has_split(self, split: str) -> bool:
        return any(split == "test" or split in run.metrics for run in self.done)

    @cached_property
    def tested(self) -> list[pd.DataFrame]:
        """Each finished seed's test scores by participant. Samples are too many to keep."""
        return self._read("participant", "test")

    def units(self, level: Level, split: str = "test") -> pd.DataFrame:
        """One split's scores, with each seed's repeats counted as further repeats."""
        seeds = self._seeds(level, split)
        table = pd.concat([rows.assign(seed=n) for n, rows in enumerate(seeds)], ignore_index=True)
        return table.assign(repeat=table.groupby(["seed", "repeat"]).ngroup())

    def _seeds(self, level: Level, split: str) -> list[pd.DataFrame]:
        return (
            self.tested if (level, split) == ("participant", "test") else self._read(level, split)
        )

    def _read(self, level: Level, split: str) -> list[pd.DataFrame]:
        return [levels(r.table("predictions"), r.info.decision, split)[level] for r in self.done]
