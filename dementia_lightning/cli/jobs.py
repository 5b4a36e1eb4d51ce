"""The pieces of work that a launcher runs, in this process or another."""

import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import yaml
from filelock import FileLock, Timeout

from dementia_lightning.cache import Cache
from dementia_lightning.cli.configure import Config
from dementia_lightning.cli.parts import cache_of, factory
from dementia_lightning.cohort.records import Recording
from dementia_lightning.errors import UserError, is_disk_full
from dementia_lightning.features.preparation import attempt_each
from dementia_lightning.features.samples import Extractor
from dementia_lightning.files import write_text
from dementia_lightning.naming import name_of
from dementia_lightning.parallel import cores
from dementia_lightning.progress import say
from dementia_lightning.runs.folder import Run, RunInfo

if TYPE_CHECKING:
    from dementia_lightning.reporting.wandb_log import WandbLogger


@dataclass(frozen=True)
class Preparation:
    """Fills the cache for some recordings. The command reports the bad ones afterwards."""

    recordings: Sequence[Recording]
    extractor: Extractor
    cache: Cache

    def __call__(self) -> None:
        attempt_each(self.extractor.survey, self.recordings, self.cache, "Preparing")


@dataclass(frozen=True)
class Training:
    """One run. Whoever holds its lock trains it, so any number of jobs may try.

    Attributes:
        path: Its folder.
        config: Its configuration, as plain data.
        info: Its `run.json` before it starts.
        import_path: Where the user's own modules were found.
    """

    path: Path
    config: Config
    info: RunInfo
    import_path: tuple[str, ...]

    last_study: ClassVar[dict[tuple[str, str], Any]] = {}
    """The runs of a grid share a cohort, so a process keeps the last one open."""

    @property
    def status(self) -> str:
        run = Run(self.path)
        return run.info.status if run.exists() else "new"

    @property
    def fits_done(self) -> int:
        return sum(Run(self.path).has_table("predictions", fold) for fold in range(self.info.fits))

    @property
    def lock(self) -> FileLock:
        return FileLock(self.path / ".lock")

    def settled_status(self) -> str:
        """The status, once any other command that is training this run has let go of it."""
        with self.lock:
            return self.status

    def enlist(self) -> None:
        """Mark the run as waiting, unless it is done or another process is training it."""
        self.path.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout), self.lock.acquire(blocking=False):
            if self.status != "done":
                write_text(self.path / "config.yaml", yaml.safe_dump(self.config, sort_keys=False))
                (self.path / "error.txt").unlink(missing_ok=True)
                Run(self.path).write_info(self.info)

    def __call__(self) -> None:
        with suppress(Timeout), self.lock.acquire(blocking=False):
            if self.status in ("done", "failed"):
                return
            try:
                self._train()
            except Exception as error:
                if is_disk_full(error):
                    raise
                kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
                self.fail(f"{kind}{error}", traceback.format_exc())
                return
            say(f"done    {self.path.name}")
            with suppress(Exception):  # The command tries again at its end, and then says why not.
                if dashboard := dashboard_of(self.config):
                    dashboard.log_run(Run(self.path))
            cache_of(self.config).trim()

    def fail(self, reason: str, details: str) -> None:
        """Record why the run has no result."""
        write_text(self.path / "error.txt", details)
        Run(self.path).update(status="failed", error=reason)
        say(f"failed  {self.path.name}")

    def _train(self) -> None:
        # Imported here, as a job must know its GPU and threads before torch starts.
        import torch

        from dementia_lightning.cli.assemble import recipe_of, study_key, study_of
        from dementia_lightning.experiment.training import quieten, train_run

        sys.path.extend(entry for entry in self.import_path if entry not in sys.path)
        quieten()
        torch.set_num_threads(cores())
        if (key := (study_key(self.config), self.info.data_hash)) not in self.last_study:
            self.last_study.clear()
            self.last_study[key] = study_of(self.config)
        if self.last_study[key].data_hash != self.info.data_hash:
            raise UserError("The manifest or a recording changed during the sweep. Train again.")
        train_run(Run(self.path), self.last_study[key], recipe_of(self.config))


def dashboard_of(config: Config) -> "WandbLogger | None":
    """The W&B logger, if that is the one chosen. It reads finished runs, not a Trainer."""
    from dementia_lightning.reporting.wandb_log import WandbLogger  # `prepare` can do without.

    node = config.get("logger") or {}
    return factory(node)() if node.get("_target_") == name_of(WandbLogger) else None
