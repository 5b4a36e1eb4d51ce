"""dementia-lightning's default sweeper. Hydra loads plugins only from this namespace."""

from collections.abc import Mapping, Sequence
from itertools import islice, product
from math import prod
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext
from omegaconf import DictConfig

MOST_CONFIGURATIONS = 5000


class GridSweeper(Sweeper):
    """Every combination of the swept values, like Hydra's basic sweeper.

    That one launches each combination. This one gives them all to the command, which first drops
    unread keys, merges equal runs, adds the baselines and skips what is done.
    """

    def __init__(self, params: Mapping[str, Any] | None, max_batch_size: int | None) -> None:
        self.params, self.max_batch_size = params, max_batch_size

    def setup(self, *, hydra_context: HydraContext, task_function: Any, config: DictConfig) -> None:
        self.context, self.command, self.master = hydra_context, task_function, config

    def sweep(self, arguments: list[str]) -> None:
        typed, points = self._values(arguments), list[list[str]]()
        for experiment in typed.get("experiment", [""]):
            # The master config has no experiment when several are swept.
            chosen = self.compose([experiment] if experiment else [])
            grid = [f"{key}={value}" for key, value in (chosen.hydra.sweeper.params or {}).items()]
            if not grid:
                self.command.require_multirun(arguments)
            values = self._values([*map(self.command.for_hydra, grid)]) | typed
            values |= {"experiment": [experiment]} if experiment else {}
            if len(points) + prod(map(len, values.values())) > MOST_CONFIGURATIONS:
                raise HydraException(f"A sweep has at most {MOST_CONFIGURATIONS:,} configurations.")
            points += map(list, product(*values.values()))
        self.command.sweep(self, points)

    def compose(self, overrides: Sequence[str]) -> DictConfig:
        """The configuration of one combination."""
        return self.context.config_loader.load_sweep_config(self.master, list(overrides))

    def _values(self, words: list[str]) -> dict[str, list[str]]:
        """For each key, one override for each of its values. A key's last mention wins."""
        found = {}
        for override in OverridesParser.create(self.context.config_loader).parse_overrides(words):
            key, word = override.get_key_element(), str(override.input_line)
            if override.is_sweep_override():
                values = islice(override.sweep_string_iterator(), MOST_CONFIGURATIONS + 1)
                found[key.lstrip("+~")] = [f"{key}={value}" for value in values]
            else:
                found[key.lstrip("+~")] = [word]
        return found
