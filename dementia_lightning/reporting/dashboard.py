"""What `train` asks of a logger that shows a whole run, with all its folds, as one."""

from abc import ABC, abstractmethod

from dementia_lightning.reporting.logger_content import Content
from dementia_lightning.runs.folder import Run
from dementia_lightning.runs.sweep import Sweep


class Dashboard(ABC):
    """A copy of a sweep's run folders. What it missed while they trained, it can be sent later."""

    def check(self) -> None:  # noqa: B027 (most need no login)
        """Refuse now what would otherwise fail after the training."""

    @abstractmethod
    def log_progress(self, run: Run, content: Content) -> None:
        """Show a run that is training. Each call's history begins with that of the call before."""

    @abstractmethod
    def log_run(self, run: Run) -> None:
        """Show how a run ended, unless that is shown already. It ends `log_progress`."""

    @abstractmethod
    def log_sweep(self, sweep: Sweep) -> str:
        """Finish the sweep, and say where to see it."""
