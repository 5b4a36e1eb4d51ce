"""A sweep's size, its progress, and its cost as its first fit shows it."""

from collections.abc import Sequence

from dementia_lightning.experiment.jobs import Job
from dementia_lightning.progress import duration, say, size
from dementia_lightning.reporting.wording import counted
from dementia_lightning.runs.folder import Run

_LONG_SECONDS = 120


def announcement(jobs: Sequence[Job], waiting: Sequence[Job], *, with_baselines: bool) -> str:
    """What a command is about to train, and what there is to know of its manifests."""
    models = [job.spec for job in jobs if not job.spec.is_baseline] or [job.spec for job in jobs]
    fits = sum(spec.study.protocol.fits for spec in models)
    text = f"{counted(len(models), 'run')}, {counted(fits, 'fit')}"
    if baselines := len(jobs) - len(models):
        text += f", and {counted(baselines, 'baseline')}"
    text += f", on {counted(len(models[0].study.data.cohort.labels), 'participant')}."
    if done := len(jobs) - len(waiting):
        text += f" Already done: {done}."
    lines = [text]
    for study in dict.fromkeys(spec.study for spec in models):
        lines += [*study.data.cohort.notes, *(study.data.external or study.data.cohort).notes]
        if with_baselines and not study.has_demographics:
            lines.append("There is no demographics baseline: no row has an age or a sex.")
    return "\n".join(dict.fromkeys(lines))


class FitCounter:
    """Counts a sweep's finished fits. After the first, it says what a long sweep will cost."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        fits = [(Run(job.path), n) for job in jobs for n in range(job.spec.study.protocol.fits)]
        self._waiting = [(run, fold) for run, fold in fits if not run.fold_info(fold)]
        self.total = len(self._waiting)

    def __call__(self) -> int:
        found = {fit: fit[0].fold_info(fit[1]) for fit in self._waiting}
        is_first = len(self._waiting) == self.total
        self._waiting = [fit for fit, info in found.items() if not info]
        for (run, fold), info in found.items():
            if info and is_first:
                stored = sum(file.stat().st_size for file in run.fold_path(fold).iterdir())
                self._estimate(info.seconds, stored)
                break
        return self.total - len(self._waiting)

    def _estimate(self, seconds: float, stored: int) -> None:
        if seconds * (left := len(self._waiting)) >= _LONG_SECONDS:
            say(
                f"The first fit took {duration(seconds)}. If the other {left:,} are like it, they "
                f"take {duration(seconds * left)} as one job, and {size(stored * left)} of disk."
            )
