"""Running jobs through Hydra's launcher, each with one device and its share of the cores."""

import glob
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from joblib import effective_n_jobs
from omegaconf import DictConfig

from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Recording
from dementia_lightning.environment import environment
from dementia_lightning.errors import UserError, is_disk_full, returning_errors
from dementia_lightning.features.preparation import attempt_each, unprepared
from dementia_lightning.features.samples import Extractor
from dementia_lightning.machine import end_joblib_workers
from dementia_lightning.progress import NO_BARS
from hydra_plugins.dementia_lightning_grid import GridSweeper

if TYPE_CHECKING:
    from dementia_lightning.cli.application import Command

_RECORDINGS_PER_JOB = 8


def launcher_name(hydra: Any) -> str:
    """The option chosen from `hydra/launcher`."""
    return str(hydra.runtime.choices["hydra/launcher"])


def launch(
    sweeper: GridSweeper, task: Callable[[DictConfig], Any], points: Sequence[Any]
) -> str | None:
    """Run a job for each point and wait for all. Returns why the launcher lost one, if it did."""
    hydra, lost = sweeper.master.hydra, None
    name, submitted = launcher_name(hydra), _slurm_jobs(hydra)
    Path(hydra.sweep.dir).mkdir(mode=0o700, parents=True, exist_ok=True)
    # submitit's local executor would start every job at once.
    at_once = _local_jobs(sweeper.command, hydra) if name == "submitit_local" else None
    size = sweeper.max_batch_size or at_once or len(points)
    for start in range(0, len(points), size):
        launcher = Plugins.instance().instantiate_launcher(
            hydra_context=sweeper.context,
            task_function=partial(returning_errors, task),
            config=sweeper.master,
        )
        try:
            results = launcher.launch(points[start : start + size], initial_job_idx=start)
        except Exception as error:  # Each launcher raises its own library's errors.
            if is_disk_full(error):
                raise
            _wait_for_slurm(hydra, _slurm_jobs(hydra) - submitted)
            lost, results = " ".join([f"{name}:", *str(error).strip().splitlines()[:2]]), []
        for result in results:
            if result.return_value:
                raise result.return_value
    if _local_jobs(sweeper.command, hydra) and (machine := sweeper.command.machine).gpus:
        end_joblib_workers()  # The next launch shares out the GPUs afresh.
        sweeper.command.machine = machine.without_faults(Path(hydra.sweep.dir, sweeper.command.id))
    return lost


def prepare_in_jobs(
    sweeper: GridSweeper, recordings: Sequence[Recording], extractor: Extractor, cache: Cache
) -> None:
    """Split the slow work on recordings over jobs. The basic launcher leaves it to threads."""
    hydra = sweeper.master.hydra
    while launcher_name(hydra) != "basic" and (missing := unprepared(recordings, extractor, cache)):
        count = _local_jobs(sweeper.command, hydra) or ceil(len(missing) / _RECORDINGS_PER_JOB)
        count = min(count, len(missing))
        task = partial(_prepare, sweeper.command, missing, count, extractor, cache)
        lost = launch(sweeper, task, [[*sweeper.points[0], f"+_share={n}"] for n in range(count)])
        if not lost:
            return
        if len(unprepared(missing, extractor, cache)) == len(missing):
            raise UserError(f"The launcher could not prepare the recordings ({lost}).")


def _prepare(
    command: "Command",
    recordings: Sequence[Recording],
    count: int,
    extractor: Extractor,
    cache: Cache,
    config: DictConfig,
) -> None:
    with job_environment(command, bars=not config._share):
        attempt_each(extractor.survey, recordings[config._share :: count], cache, "Preparing")


def job_environment(command: "Command", *, bars: bool = False) -> AbstractContextManager[None]:
    """Within a job: its threads and its GPU. Slurm and Ray hand out the GPUs themselves."""
    hydra, machine = HydraConfig.get(), command.machine
    name, launcher = launcher_name(hydra), hydra.launcher
    values = {} if bars or name == "basic" else {NO_BARS: "1"}
    if jobs := _local_jobs(command, hydra):
        values["OMP_NUM_THREADS"] = str(max(1, machine.cores // jobs))
        if machine.gpus:
            values["CUDA_VISIBLE_DEVICES"] = machine.claim_gpu(Path(hydra.sweep.dir, command.id))
    elif name == "submitit_slurm" and launcher.cpus_per_task:
        values["OMP_NUM_THREADS"] = str(launcher.cpus_per_task)
    elif name == "ray":
        values["OMP_NUM_THREADS"] = str(max(1, int(launcher.ray.remote.num_cpus)))
    return environment(**values)


def note_gpu(command: "Command", *, works: bool) -> None:
    """Within a job: note whether its GPU should get more runs."""
    if _local_jobs(command, hydra := HydraConfig.get()) and command.machine.gpus:
        command.machine.note_gpu(Path(hydra.sweep.dir, command.id), works=works)


def _local_jobs(command: "Command", hydra: Any) -> int | None:
    """How many jobs share this machine, under the launchers that keep to it."""
    if launcher_name(hydra) == "joblib":
        return int(effective_n_jobs(hydra.launcher.n_jobs))
    if launcher_name(hydra) != "submitit_local":
        return None
    each = hydra.launcher.cpus_per_task
    return max(1, command.machine.cores // each) if each else command.machine.jobs


def _slurm_jobs(hydra: Any) -> set[str]:
    if launcher_name(hydra) != "submitit_slurm":
        return set()
    folders = glob.escape(hydra.launcher.submitit_folder).replace("%j", "*")
    files = glob.glob(f"{folders}/*_submitted.pkl")  # noqa: PTH207 (the pattern may be absolute)
    return {Path(file).name.removesuffix("_submitted.pkl") for file in files}


def _wait_for_slurm(hydra: Any, ids: set[str]) -> None:
    """Hydra's launcher gives up at the first job that is lost, while the others are queued."""
    for job_id in sorted(ids):
        from submitit import SlurmJob

        (job := SlurmJob[Any](hydra.launcher.submitit_folder, job_id)).wait()
        if job.state.startswith("CANCELLED by"):
            raise UserError(
                f"Slurm job {job_id} was cancelled. The same command goes on from here."
            )
