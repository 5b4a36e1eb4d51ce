"""The chosen loggers: dashboards, which follow a whole run, and Lightning's, which get a fold."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import Logger

from dementia_lightning.errors import UserError
from dementia_lightning.naming import named
from dementia_lightning.progress import say
from dementia_lightning.reporting.dashboard import Dashboard
from dementia_lightning.reporting.logger_content import fold_row, run_content
from dementia_lightning.runs.folder import Run
from dementia_lightning.runs.sweep import Sweep

Node = Mapping[str, Any]


def named_loggers(node: Node) -> dict[str, Node]:
    """The loggers that stand under names of their own. The rest of `node` may be one more."""
    return {
        name: child
        for name, child in node.items()
        if isinstance(child, Mapping) and "_target_" in child
        if "_target_" not in node or _builds(child, Logger, Dashboard)
    }


def with_short_keys(node: Node) -> Node:
    """The node, in which `logger.name` may stand for `logger.csv.name` if `csv` is alone."""
    loggers = named_loggers(node)
    if "_target_" in node or len(loggers) != 1 or len(node) == 1:
        return node
    ((name, alone),) = loggers.items()
    return {**alone, **{key: value for key, value in node.items() if key != name}}


def _builds(node: Node, *bases: type) -> bool:
    return isinstance(kind := named(node["_target_"]), type) and issubclass(kind, bases)


@dataclass(frozen=True)
class Loggers:
    """Builds and feeds the loggers.

    Attributes:
        node: What is under the key `logger`.
        factory: Binds a node's arguments to its `_target_`.
    """

    node: Node
    factory: Callable[[Any], Callable[..., Any]]

    @cached_property
    def _nodes(self) -> list[Node]:
        others = named_loggers(node := with_short_keys(self.node))
        own = {key: value for key, value in node.items() if key not in others}
        return [*[own] * ("_target_" in own), *others.values()]

    @cached_property
    def dashboards(self) -> list[Dashboard]:
        return [self.factory(node)() for node in self._nodes if _builds(node, Dashboard)]

    def check(self) -> None:
        """Refuse now what would otherwise fail after the training."""
        for dashboard in self.dashboards:
            dashboard.check()

    def for_fold(self, folder: Path) -> list[Logger]:
        """New Lightning loggers. Unless told otherwise, they use the fold's folder and name."""
        made = []
        for node in (node for node in self._nodes if not _builds(node, Dashboard)):
            takes = inspect.signature(named(node["_target_"])).parameters
            name = f"{folder.parent.name}-{folder.name}"
            ours = {"save_dir": str(folder), "name": name, "run_name": name}
            given = {key: ours[key] for key in ours if key in takes and key not in node}
            made.append(self.factory(node)(**given))
        if not all(isinstance(logger, Logger) for logger in made):
            raise UserError("Each logger needs the _target_ of a Lightning logger.")
        return made

    def finish(self, sweep: Sweep, runs: Sequence[Run]) -> None:
        """Give each dashboard what it lacks, whatever became of the others."""
        errors = []
        for dashboard in self.dashboards:
            try:
                for run in runs:
                    dashboard.log_run(run)
                say(dashboard.log_sweep(sweep))
            except UserError as error:
                errors.append(error)
        if errors:
            raise errors[0]


@contextmanager
def following(
    dashboards: Sequence[Dashboard], path: Path, *, live: bool
) -> Iterator[Callable[[int, Mapping[str, float]], None]]:
    """Show a run from the block's start to its end. Yields what takes each fold's epochs.

    No dashboard can stop the training. `Loggers.finish` sends what one missed, or says why not.
    """
    run, watching = Run(path), list(dashboards) if live else []
    content = run_content(run, has_ended=False)

    def show() -> None:
        for dashboard in list(watching):
            try:
                dashboard.log_progress(run, content)
            except Exception as error:
                watching.remove(dashboard)
                reason = str(error).partition("\n")[0]
                say(f"{run.name} trains on, and is logged when it ends. {reason}")

    def on_epoch(fold: int, values: Mapping[str, float]) -> None:
        content.history.append(fold_row(fold, values))
        show()

    try:
        show()
        yield on_epoch
    finally:
        for dashboard in dashboards:
            with suppress(Exception):
                dashboard.log_run(Run(path))
