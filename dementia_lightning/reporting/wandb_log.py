"""Logging runs to Weights & Biases, once each."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from dementia_lightning.errors import UserError, require_choice, require_number
from dementia_lightning.files import fingerprint
from dementia_lightning.reporting.dashboard import Dashboard
from dementia_lightning.reporting.grouping import groups
from dementia_lightning.reporting.logger_content import (
    Content,
    run_content,
    run_state,
    sweep_content,
)
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.wandb_client import (
    Project,
    finish_run,
    session,
    start_run,
    stop_service,
    sync_command,
)
from dementia_lightning.reporting.wandb_folder import WandbFolder
from dementia_lightning.reporting.wandb_upload import Upload
from dementia_lightning.runs.folder import Run
from dementia_lightning.runs.sweep import Sweep

_SUMMARY = "summary"
_CAUSES = "`wandb login`, the network, logger.project and logger.entity"
_SEND_AGAIN = (
    f"The results are saved. Check {_CAUSES}, and repeat the command to send what is missing. On "
    "a slow line, raise logger.timeout."
)


@dataclass(frozen=True)
class WandbLogger(Dashboard):
    """Logs run folders to W&B, keeping its files in the sweep's `wandb/`.

    Attributes:
        mode: `offline` only writes each run's files as it ends, for `wandb sync` to send later.
        project: The W&B project.
        entity: Its team or user, if not the account's default.
        timeout: The seconds to wait for W&B at each step.
    """

    mode: Literal["offline", "online"] = "offline"
    project: str = "dementia-lightning"
    entity: str | None = None
    timeout: float = 30
    _uploads: dict[str, Upload] = field(default_factory=dict, init=False, compare=False)

    def __post_init__(self) -> None:
        require_choice("logger.mode", self.mode, ("offline", "online"))
        require_number("logger.timeout", self.timeout, 1)

    def check(self) -> None:
        """Check the login, when online.

        Raises:
            UserError: If there is no login, or W&B refuses it or cannot be reached.
        """
        if self.mode == "online":
            with self._connected(f"Check {_CAUSES}, or use logger.mode=offline and upload later."):
                pass

    def log_progress(self, run: Run, content: Content) -> None:
        """Send a run's new epochs, when online. They go in the background."""
        if self.mode == "offline":
            return
        folder = WandbFolder(run.path.parent, self.project)
        if self._is_due(folder, run):
            with self._uploading(folder, run.name) as (_, upload):
                upload.extend(content)

    def log_run(self, run: Run) -> None:
        """Log a run that is done or failed, unless W&B has it already.

        For ten minutes after one run has failed to arrive, the others are left to `log_sweep`, so
        that each does not wait for a dead server.

        Raises:
            UserError: If W&B refuses or cannot be reached.
        """
        if run.info.status not in ("done", "failed") and run.name not in self._uploads:
            return
        folder = WandbFolder(run.path.parent, self.project)
        if self.mode == "offline":
            self._keep(folder, run.name, run_state(run), lambda: run_content(run))
        elif self._is_due(folder, run):
            self._send_run(folder, run)

    def log_sweep(self, sweep: Sweep) -> str:
        """Log any waiting runs and the sweep's one summary run, and say where they are.

        Raises:
            UserError: If W&B refuses a run or cannot be reached.
        """
        found = groups(sweep)
        folder = WandbFolder(sweep.path, self.project)
        if self.mode == "offline":
            state = [
                [run.name, run.info.status, run in c.done and run.metrics]
                for group in found
                for c in group.configurations
                for run in c.runs
            ]
            try:
                self._keep(folder, _SUMMARY, state, lambda: sweep_content(found))
            finally:
                stop_service()
            return f"To upload to W&B: {sync_command(sweep.path / 'wandb')}"
        for run in sweep.runs():
            if run.info.status in ("done", "failed") and folder.is_waiting(run.name):
                self._send_run(folder, run)
        self._send(folder, _SUMMARY, sweep_content(found))
        try:
            return f"W&B workspace: {self._workspace(folder, found[0])}"
        except UserError as error:
            return str(error)

    def _is_due(self, folder: WandbFolder, run: Run) -> bool:
        """Whether to send a run now. If not, it waits for `log_sweep`."""
        if run.name in self._uploads:
            return True
        folder.mark_waiting(run.name)
        return not folder.another_just_failed(run.name)

    def _keep(
        self, folder: WandbFolder, name: str, state: Any, content: Callable[[], Content]
    ) -> None:
        """Write an offline run, unless it was logged in this state."""
        with folder.lock(name):
            if folder.receipt(f"offline-{name}")[0] != self._offline_fingerprint(state):
                written = content()
                remedy = "The results are saved. Mend that and repeat the command."
                with session(remedy) as wandb:
                    finish_run(wandb, self._start(wandb, folder, name, written), written)
                self._note_logged(folder, name, state)

    def _send_run(self, folder: WandbFolder, run: Run) -> None:
        self._send(folder, run.name, run_content(run))
        # A later offline command must skip it, or `wandb sync` would append its curves again.
        self._note_logged(folder, run.name, run_state(run))

    def _send(self, folder: WandbFolder, name: str, content: Content) -> None:
        """Send a run, unless the server has all of it, and confirm that it arrived."""
        with self._uploading(folder, name) as (wandb, upload):
            upload.finish(wandb, content)
        self._disconnect(name)
        folder.mark_sent(name)

    @contextmanager
    def _uploading(self, folder: WandbFolder, name: str) -> Iterator[tuple[Any, Upload]]:
        """A run's upload, which stays open after the block unless that fails."""
        try:
            with folder.lock(name), session(_SEND_AGAIN) as wandb:
                if name not in self._uploads:
                    project = Project(wandb, self.entity, self.project, self.timeout)
                    start = partial(self._start, wandb, folder, name)
                    self._uploads[name] = Upload(project, folder, name, start)
                yield wandb, self._uploads[name]
        except BaseException:
            self._disconnect(name)
            folder.mark_failed(name)
            raise

    def _disconnect(self, name: str) -> None:
        self._uploads.pop(name, None)
        stop_service()

    def _start(self, wandb: Any, folder: WandbFolder, name: str, content: Content) -> Any:
        folder.remove_copies(name)
        return start_run(
            wandb,
            content,
            folder.path,
            self.timeout,
            mode=self.mode,
            project=self.project,
            entity=self.entity,
            group=folder.group(),
            id=folder.run_id(name),
        )

    def _workspace(self, folder: WandbFolder, group: Group) -> str:
        """Save the sweep's one workspace, and give its address."""
        view = (folder.group(), group.first.info.comparable, group.keys)
        remedy = (
            f"Only the workspace is missing: the runs are in project {self.project}, group "
            f"{folder.group()}. Repeat the command to try again."
        )
        with folder.lock("workspace"), self._connected(remedy) as (_, project):
            from dementia_lightning.reporting.wandb_workspace import save, workspace

            wanted = fingerprint([project.server, project.entity, project.name, view])
            state, url = folder.receipt("online-workspace")
            url = save(workspace(project.entity, project.name, *view), url, state != wanted)
            folder.write_receipt("online-workspace", wanted, url)
        return url

    def _offline_fingerprint(self, state: Any) -> str:
        destination = {"mode": "offline", "project": self.project, "entity": self.entity}
        return fingerprint([destination, state])

    def _note_logged(self, folder: WandbFolder, name: str, state: Any) -> None:
        wanted = self._offline_fingerprint(state)
        folder.write_receipt(f"offline-{name}", wanted, folder.run_id(name))

    @contextmanager
    def _connected(self, remedy: str) -> Iterator[tuple[Any, Project]]:
        with session(remedy) as wandb:
            try:
                yield wandb, Project(wandb, self.entity, self.project, self.timeout)
            finally:
                # Left running, its address would pass to jobs on machines that cannot reach it.
                stop_service()
