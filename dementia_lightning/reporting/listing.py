"""Telling configurations apart by their settings, in columns and in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dementia_lightning.cohort.rows import grouped
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.swept import UNSET, described, key_name, owners, swept_keys

_SELF_EVIDENT = (
    "model",
    "model.backbone",
    "model.activation",
    "model.streams",
    "model.views",
    "optimizer",
)


@dataclass(frozen=True, eq=False)
class Listing:
    """Configurations that are shown together."""

    configurations: Sequence[Configuration]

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
    def headings(self) -> dict[str, str]:
        """The `columns` in words, or as typed where two would be alike."""
        names = [*map(key_name, self.columns), "Rank", "Note", "Run", "Seeds"]
        return {
            key: key if names.count(key_name(key)) > 1 else key_name(key) for key in self.columns
        }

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
        return in_words({"model": configuration.settings["model"], **self.values(configuration)})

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


def in_words(values: Mapping[str, Any]) -> str:
    """Settings as part of a title."""
    return " ".join(
        str(value) if key in _SELF_EVIDENT else f"{key.rpartition('.')[2]}={value}"
        for key, value in values.items()
    )
