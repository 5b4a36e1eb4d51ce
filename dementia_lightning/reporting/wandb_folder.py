"""A sweep's `wandb/` folder: W&B's own files, and our notes on what was sent."""

import shutil
import time
import uuid
from pathlib import Path

from filelock import FileLock

from dementia_lightning.files import fingerprint, write_text

_PAUSE_SECONDS = 600


class WandbFolder:
    """Opens the folder, and closes it to other users, because W&B's logs there hold paths.

    The jobs of a sweep share it, also from other processes and machines. Its methods take a run's
    name, or `summary`.
    """

    def __init__(self, sweep: Path, project: str) -> None:
        self.path = sweep.absolute() / "wandb"
        self.path.mkdir(mode=0o700, exist_ok=True)
        self.path.chmod(0o700)
        self._ids = self.path / "ids" / fingerprint(project)

    def lock(self, name: str) -> FileLock:
        return FileLock(self.path / "locks" / name)

    def group(self) -> str:
        """A random name that stays with the sweep, since its folder's name may identify someone."""
        with self.lock("group"):
            if not (self.path / "group").is_file():
                write_text(self.path / "group", f"sweep-{uuid.uuid4().hex[:8]}")
        return _read(self.path / "group")

    def run_id(self, name: str) -> str:
        """The run's id in W&B. It changes only if the server has no run under it."""
        return _read(self._ids / name) or fingerprint([self.group(), name])[:16]

    def renew_id(self, name: str) -> None:
        """Give the run an unused id, and remove any offline copy, which would upload a double."""
        self.remove_copies(name)
        write_text(self._ids / name, uuid.uuid4().hex[:16])

    def remove_copies(self, name: str) -> None:
        """Remove the folders that W&B wrote for this run before."""
        (self.path / "logged" / f"offline-{name}").unlink(missing_ok=True)
        for earlier in self.path.glob(f"*run-*-{self.run_id(name)}"):
            shutil.rmtree(earlier)

    def receipt(self, name: str) -> tuple[str, str]:
        """The fingerprint of what was last written under this name, and its id or address."""
        state, _, result = _read(self.path / "logged" / name).partition(" ")
        return state, result

    def write_receipt(self, name: str, state: str, result: str) -> None:
        write_text(self.path / "logged" / name, f"{state} {result}")

    def is_waiting(self, name: str) -> bool:
        """Whether the run was to be sent online, and has not arrived."""
        return (self.path / "waiting" / name).exists()

    def mark_waiting(self, name: str) -> None:
        write_text(self.path / "waiting" / name, "")

    def mark_failed(self, name: str) -> None:
        write_text(self.path / "failed", f"{time.time()} {name}")

    def mark_sent(self, name: str) -> None:
        (self.path / "waiting" / name).unlink(missing_ok=True)
        (self.path / "failed").unlink(missing_ok=True)

    def another_just_failed(self, name: str) -> bool:
        """Whether the last try was for another run, and failed in the last ten minutes."""
        when, _, failed = _read(self.path / "failed").partition(" ")
        return failed not in ("", name) and time.time() - float(when) < _PAUSE_SECONDS


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8")
    except FileNotFoundError:
        return ""
