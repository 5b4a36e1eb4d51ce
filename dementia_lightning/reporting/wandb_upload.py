"""One run on its way to W&B's server, epoch by epoch or all at once."""

from collections.abc import Callable
from typing import Any

from dementia_lightning.reporting.logger_content import Content
from dementia_lightning.reporting.wandb_client import (
    Project,
    finish_run,
    has_other_curves,
    log_history,
    missing_part,
    steps_of,
)
from dementia_lightning.reporting.wandb_folder import WandbFolder


class Upload:
    """Sends what the server lacks of a run. W&B can only append to a history.

    Args:
        project: Where it goes.
        folder: Keeps its id.
        name: Its name in that folder.
        start: Opens a W&B run under that id.
    """

    def __init__(
        self, project: Project, folder: WandbFolder, name: str, start: Callable[[Content], Any]
    ) -> None:
        self._project, self._folder, self._name, self._start = project, folder, name, start
        self._stored = project.find(folder.run_id(name))
        self._steps = steps_of(self._stored)
        self._run: Any = None

    def extend(self, content: Content) -> None:
        """Send the new rows of a run that is training.

        One that was cut short first has to catch up with the server, to see if its curves agree.
        """
        if len(content.history) >= self._steps:
            run = self._opened(content)
            log_history(run, content, self._steps)
            self._steps = len(content.history)

    def finish(self, wandb: Any, content: Content) -> None:
        """Send the rest, and confirm that the whole run arrived."""
        if self._run or missing_part(self._stored, content):
            run = self._opened(content)
            finish_run(wandb, run, content, self._steps)
            self._project.confirm(self._folder.run_id(self._name), content)

    def _opened(self, content: Content) -> Any:
        if self._run is None:
            if self._stored and has_other_curves(self._stored, content.history[: self._steps]):
                self._stored.delete()
                self._stored, self._steps = None, 0
            if self._stored is None:  # It may have been deleted, and W&B never frees such an id.
                self._folder.renew_id(self._name)
            self._run = self._start(content)
        return self._run
