"""Running jobs through Hydra's launchers, each with one device and its share of the cores."""

import os
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig, open_dict

from dementia_lightning.cache import Cache
from dementia_lightning.cli.configure import Request, Variant, quoted
from dementia_lightning.cli.jobs import Preparation
from dementia_lightning.cli.overrides import Override
from dementia_lightning.cli.usage import options_of
from dementia_lightning.cohort.records import Recording
from dementia_lightning.features.preparation import unprepared
from dementia_lightning.features.samples import Extractor
from dementia_lightning.parallel import cores
from dementia_lightning.progress import NO_BARS

Work = Callable[[], None]
_CORES_PER_JOB = 4
_RECORDINGS_PER_CLUSTER_JOB = 8


@dataclass(frozen=True)
class _Task:
    """Hydra's task function: job `n` does `shares[n]`, with `environments[n]` set."""

    shares: Sequence[Sequence[Work]]
    environments: Sequence[Mapping[str, str]]

    def __call__(self, config: DictConfig) -> None:
        with patch.dict(os.environ, self.environments[config.job]):
            for work in self.shares[config.job]:
                work()


class Launcher:
    """The launcher that a command chose.

    Under joblib and submitit's local executor, a fixed number of jobs share this machine and each
    takes the next free run. Slurm and Ray get a job per run, and hand out the devices themselves.
    """

    def __init__(self, request: Request, variant: Variant, folder: Path) -> None:
        self.name = variant.choices["hydra/launcher"]
        presets = {"experiment": variant.choices.get("experiment")}
        presets["launcher"] = self.name if self.name in options_of("launcher") else None
        self._config = request.compose(
            [Override(group, [name]) for group, name in presets.items() if name],
            [f"hydra.sweep.dir={quoted(str(folder / '.launcher'))}", "hydra.sweep.subdir=."],
        )
        self._is_local = self.name in ("joblib", "submitit_local")
        self.is_cluster = self.name in ("submitit_slurm", "ray")
        self._gpus = _gpus() if self.name != "basic" else []
        settings = self._config.hydra.launcher
        self.jobs = len(self._gpus) or min(cores(), max(2, cores() // _CORES_PER_JOB))
        if self.name == "joblib" and settings.n_jobs > 0:
            self.jobs = settings.n_jobs
        elif self.name == "submitit_local" and settings.cpus_per_task:
            self.jobs = max(1, cores() // settings.cpus_per_task)
        self._threads = max(1, cores() // self.jobs) if self._is_local else None
        with open_dict(settings):
            if self.name == "joblib":
                settings.n_jobs = self.jobs
            elif self.name == "submitit_slurm":
                self._threads = settings.cpus_per_task
            elif self.name == "ray":
                settings.ray.remote.setdefault("num_gpus", int(bool(self._gpus)))
                share = settings.ray.remote.setdefault("num_cpus", max(1, cores() // self.jobs))
                self._threads = max(1, int(share))

    def prepare(self, recordings: Sequence[Recording], extractor: Extractor, cache: Cache) -> None:
        """Split the slow work on recordings over jobs. The basic launcher leaves it to threads."""
        if self.name != "basic" and (missing := unprepared(recordings, extractor, cache)):
            count = self.jobs if self._is_local else -(-len(missing) // _RECORDINGS_PER_CLUSTER_JOB)
            parts = [missing[start::count] for start in range(min(count, len(missing)))]
            self._launch(
                [[Preparation(part, extractor, cache)] for part in parts], first_has_bars=True
            )

    def train(self, runs: Sequence[Work]) -> None:
        """Run each of these. Each takes a lock, so that two jobs never do the same one."""
        self._launch([runs] * min(self.jobs, len(runs)) if self._is_local else [[r] for r in runs])

    def _environment(self, job: int, *, bars: bool) -> dict[str, str]:
        environment = {} if bars or self.name == "basic" else {NO_BARS: "1"}
        if self._threads:
            environment["OMP_NUM_THREADS"] = str(self._threads)
        if self._is_local and self._gpus:
            environment["CUDA_VISIBLE_DEVICES"] = self._gpus[job % len(self._gpus)]
        return environment

    def _launch(self, shares: Sequence[Sequence[Work]], *, first_has_bars: bool = False) -> None:
        environments = [
            self._environment(n, bars=first_has_bars and not n) for n in range(len(shares))
        ]
        loader = GlobalHydra.instance().config_loader()
        launcher = Plugins.instance().instantiate_launcher(
            hydra_context=HydraContext(loader, Callbacks(self._config)),
            task_function=_Task(shares, environments),
            config=self._config,
        )
        jobs = [[f"+job={number}"] for number in range(len(shares))]
        for result in launcher.launch(jobs, initial_job_idx=0):
            _ = result.return_value  # It raises what the job raised.


def _gpus() -> list[str]:
    """This machine's GPUs, as `CUDA_VISIBLE_DEVICES` names them, without starting CUDA."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in visible.split(",") if name.strip() not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True, check=False)
    return listed.stdout.split() if listed.returncode == 0 else []
