"""A run as work that any number of processes may try, and that a later command can finish."""

import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from dementia_lightning.cohort.rows import grouped, listed
from dementia_lightning.errors import UserError, is_disk_full
from dementia_lightning.experiment.devices import is_device_fault
from dementia_lightning.experiment.loggers import following
from dementia_lightning.experiment.spec import RunSpec
from dementia_lightning.experiment.training import train_run
from dementia_lightning.files import write_text
from dementia_lightning.models.closed_form import ClosedForm
from dementia_lightning.reporting.dashboard import Dashboard
from dementia_lightning.runs.folder import Run

_TRIES = 2
"""Launches in a row that finish nothing. The second goes without any GPU that failed."""


@dataclass(frozen=True)
class Job:
    """A run and its place. Whoever holds its lock trains it.

    Attributes:
        spec: The run.
        sweep: The folder that its own folder is in.
        config: The text of its `config.yaml`.
    """

    spec: RunSpec
    sweep: Path
    config: str = field(compare=False)

    @cached_property
    def path(self) -> Path:
        return self.sweep / self.spec.name

    @property
    def status(self) -> str:
        """That of `run.json`, or `new` if there is none that can be read."""
        with suppress(UserError):
            return Run(self.path).info.status
        return "new"

    def is_done(self) -> bool:
        return Run(self.path).is_done()

    def is_over(self) -> bool:
        """Whether it is done or failed, once any process that is training it has let go."""
        with self._lock:
            return self.status in ("done", "failed")

    def enlist(self) -> None:
        """Mark the run as waiting, unless it is done or another process is training it."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(Timeout), self._lock.acquire(blocking=False):
            if not self.is_done():
                write_text(self.path / "config.yaml", self.config)
                (self.path / "error.txt").unlink(missing_ok=True)
                Run(self.path).write_info(self.spec.info())

    def update_covariates(self) -> None:
        """Give a finished run the sheet's present diagnoses and covariates, to be judged by."""
        if self.status == "done":
            with self._lock:
                Run(self.path).replace_table("covariates", self.spec.study.covariates)

    def train(self, dashboards: Sequence[Dashboard] = ()) -> None:
        """Train it, unless another process is, and show it on the dashboards.

        A failure is recorded in the folder. If the GPU was at fault, the run waits for another.
        """
        with suppress(Timeout), self._lock.acquire(blocking=False):
            if self.status in ("done", "failed"):
                return
            has_epochs = not issubclass(self.spec.model_type, ClosedForm)
            with following(dashboards, self.path, live=has_epochs) as on_epoch:
                try:
                    train_run(Run(self.path), self.spec.study, self.spec.recipe, on_epoch)
                except Exception as error:
                    if is_disk_full(error):
                        raise
                    self._record(error)
                    return
            (self.path / "error.txt").unlink(missing_ok=True)
            self.spec.study.data.cache.trim()

    def _record(self, error: Exception) -> None:
        kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
        write_text(self.path / "error.txt", traceback.format_exc())
        Run(self.path).update(status="pending", error=f"{kind}{error}")
        if not is_device_fault(error):
            self.fail()

    def fail(self, reason: str = "it did not finish") -> None:
        """Record that the run has no result, and why, unless its last try has said so."""
        run = Run(self.path)
        if not run.info.error:
            write_text(self.path / "error.txt", reason)
        run.update(status="failed", error=run.info.error or reason)

    @property
    def _lock(self) -> FileLock:
        return FileLock(self.path / ".lock")


def launch_until_over(jobs: Sequence[Job], launch: Callable[[Sequence[Job]], str | None]) -> None:
    """Launch until every run is done or failed, also when a job's process or GPU dies.

    Args:
        jobs: The runs that wait.
        launch: Tries some runs, waits for them all, and returns why it lost one, if it did.
    """
    in_vain = 0
    while jobs:
        lost = launch(jobs)
        for job in [job for job in jobs if not job.is_over() and job.status == "running"]:
            # One process may have taken the others down with it, or a node may have failed.
            if (again := launch([job])) and not job.is_over():
                job.fail(f"its process died twice ({again})")
        left = [job for job in jobs if not job.is_over()]
        in_vain = in_vain + 1 if len(left) == len(jobs) else 0
        if in_vain == _TRIES:
            for job in left:
                job.fail(f"the launcher could not run it ({lost})")
            return
        jobs = left


def failures(runs: Sequence[Run]) -> list[str]:
    """A message for each cause of failure among these runs."""
    failed = grouped((run for run in runs if run.info.status == "failed"), lambda r: r.info.error)
    return [
        f"{listed([run.name for run in alike], 3)} failed: {error}\n"
        f"  The details are in {alike[0].path / 'error.txt'}."
        for error, alike in failed.items()
    ]
