"""A sweep's size, its progress, each run's score, and its cost as its first fit shows it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from dementia_lightning.cohort.rows import grouped
from dementia_lightning.evaluation.metrics import from_plain
from dementia_lightning.experiment.jobs import Job
from dementia_lightning.progress import duration, say, size, watching
from dementia_lightning.reporting.results import marks
from dementia_lightning.reporting.swept import swept_keys
from dementia_lightning.reporting.wording import counted, interval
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


@contextmanager
def showing_progress(
    jobs: Sequence[Job], waiting: Sequence[Job], launched: Sequence[Job]
) -> Iterator[None]:
    """A bar over the fits of the `launched` runs, and a line as each of the `waiting` ends.

    Both are read from the run folders, since a launcher may keep what its jobs print.
    """
    fits, endings = FitCounter(launched), Endings(jobs, waiting)

    def count() -> int:
        endings.say()
        return fits()

    try:
        with watching(count, "Sweep", total=fits.total, unit="fit"):
            yield
    finally:
        endings.say()


class Endings:
    """Says the swept values and the score of each run that has ended, once.

    Args:
        jobs: All the runs, which show what was swept.
        waiting: Those to speak of.
        keys: Further keys that are known to be swept.
    """

    def __init__(
        self, jobs: Sequence[Job], waiting: Sequence[Job], keys: Sequence[str] = ()
    ) -> None:
        self._waiting, self._labels = list(waiting), dict[Job, str]()
        for alike in grouped(jobs, _kind).values():
            settings = [dict(job.spec.settings) for job in alike]
            known = () if alike[0].spec.is_baseline else keys
            shown = dict.fromkeys(["model", *swept_keys(settings), *known])
            for job, own in zip(alike, settings, strict=True):
                self._labels[job] = " ".join(f"{key}={own[key]}" for key in shown if key in own)
        self._uses = Counter(self._labels.values())

    def say(self) -> None:
        for job in [job for job in self._waiting if job.status in ("done", "failed")]:
            self._waiting.remove(job)
            run, label = Run(job.path), self._labels[job]
            is_done, result = run.info.status == "done", "failed"
            if is_done:
                result = f"AUROC {interval(from_plain(run.metrics['participant']['auroc']))}"
            if not is_done or self._uses[label] > 1:
                label += f" ({run.name})"
            say(" ".join([f"{result:26}", label, *(f"[{mark}]" for mark in marks(run.info))]))


def _kind(job: Job) -> str:
    """Models are told apart from each other, and a baseline from others of its kind."""
    return job.spec.model_type.__name__ if job.spec.is_baseline else ""


class FitCounter:
    """Counts a sweep's finished fits. After the first, it says what a long sweep will cost."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        fits = [(Run(job.path), n) for job in jobs for n in range(job.spec.study.protocol.fits)]
        self._waiting = [(run, fold) for run, fold in fits if not run.fold_info(fold)]
        self.total = len(self._waiting)
        pruned = [job for job in jobs if job.spec.recipe.checkpoints == "best"]
        self._dropped = sum(job.spec.study.protocol.fits for job in pruned[2:])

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
            disk = size(stored * max(left - self._dropped, 1))
            say(
                f"The first fit took {duration(seconds)}. If the other {left:,} are like it, they "
                f"take {duration(seconds * left)} as one job, and {disk} of disk."
            )
