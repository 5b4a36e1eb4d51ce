"""Dividing this machine's cores and GPUs between the jobs of one command."""

import multiprocessing
import os
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Self

from filelock import BaseFileLock, FileLock, Timeout
from joblib.externals.loky import get_reusable_executor

from dementia_lightning.parallel import cores
from dementia_lightning.progress import say

_CORES_PER_JOB = 4


@dataclass(frozen=True)
class Machine:
    """What a command may use of the machine that it was started on.

    Attributes:
        cores: How many.
        gpus: As `CUDA_VISIBLE_DEVICES` names them.
    """

    cores: int
    gpus: tuple[str, ...]

    @classmethod
    def here(cls) -> Self:
        """This machine, found without starting CUDA."""
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        if visible is None and shutil.which("nvidia-smi"):
            query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
            listed = subprocess.run(query, capture_output=True, text=True, check=False)
            visible = listed.stdout if listed.returncode == 0 else ""
        names = (visible or "").replace(",", " ").split()
        return cls(cores(), tuple(name for name in names if name != "-1"))

    @property
    def jobs(self) -> int:
        """One for each GPU, or else one for every four cores and at least two."""
        return len(self.gpus) or min(self.cores, max(2, self.cores // _CORES_PER_JOB))

    @property
    def cores_per_job(self) -> int:
        return max(1, self.cores // self.jobs)

    @property
    def gpus_per_job(self) -> int:
        return min(1, len(self.gpus))

    def claim_gpu(self, folder: Path) -> str:
        """This process's GPU, taken in turn with the other jobs that share the `folder`."""
        return self.gpus[_place(folder)[0] % len(self.gpus)]

    def note_gpu(self, folder: Path, *, works: bool) -> None:
        """Note whether this process's GPU failed its last run."""
        fault = _fault(folder, self.claim_gpu(folder))
        fault.unlink(missing_ok=True) if works else fault.touch()

    def without_faults(self, folder: Path) -> Self:
        """This machine less the GPUs that failed their last run, unless that would leave none."""
        working = tuple(gpu for gpu in self.gpus if not _fault(folder, gpu).exists()) or self.gpus
        for gpu in sorted(set(self.gpus) - set(working)):
            say(f"GPU {gpu} failed its last run. The sweep goes on without it.")
        return replace(self, gpus=working)


def _fault(folder: Path, gpu: str) -> Path:
    return folder / f"fault-{gpu.replace('/', '-')}"


@cache
def _place(folder: Path) -> tuple[int, BaseFileLock]:
    """The first free place. A process holds it for life, as CUDA cannot move to another GPU."""
    for place in count():
        with suppress(Timeout):
            (lock := FileLock(folder / f"place-{place}")).acquire(blocking=False)
            return place, lock
    raise AssertionError


def end_joblib_workers() -> None:
    """End the processes that joblib keeps, with their GPUs and the modules that they imported."""
    if multiprocessing.active_children():
        get_reusable_executor(reuse=True).shutdown()
