"""Training and prediction on a GPU, against the CPU."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd
import torch

from benchmarks.gpu_check.inputs import prepared_study
from benchmarks.gpu_check.plan import Plan, Row
from benchmarks.timing import seconds
from dementia_lightning.cache import Cache
from dementia_lightning.experiment.fitting import Recipe
from dementia_lightning.experiment.fold_models import FoldModels
from dementia_lightning.experiment.reuse import TrunkOutputs
from dementia_lightning.experiment.study import Study
from dementia_lightning.experiment.training import train_run
from dementia_lightning.models import MCNN
from dementia_lightning.runs.folder import Run, RunInfo

OPTIMIZERS = {
    "sgd": partial(torch.optim.SGD, lr=3e-3, momentum=0.9, fused=True),
    "adam": partial(torch.optim.Adam, lr=3e-4, fused=True),
}
"""As in conf/optimizer. Ranger needs a library that GPU images lack."""
_SEGMENTS = 32
"""The fewest with which a recording's trunks run in bf16."""


def trained(
    plan: Plan, study: Study, optimizer: Callable, *, reuse: bool = True, **trainer: object
) -> Run:
    """An MCNN run of whole epochs, in a folder of its own."""
    run = Run(mkdtemp(dir=study.data.cache.root.parent))
    fits = study.protocol.fits
    run.write_info(RunInfo({}, study.data_hash, "", study.labels, MCNN.decision, fits=fits))
    model = partial(MCNN, backbone=plan.backbone, optimizer=optimizer)
    trainer = {"accelerator": plan.device, "max_epochs": plan.epochs} | trainer
    train_run(run, study, Recipe(model, trainer=trainer, reuse_trunk=reuse, epoch_samples="all"))
    return run


def check(plan: Plan, folder: Path) -> Iterator[Row]:
    """Each gap is in a recording's score, for the recording that differs most."""
    people, segments = min(8, plan.people), min(_SEGMENTS, plan.segments)

    def fresh() -> Study:
        # The cache does not tell devices apart, so one would be handed the other's trunk outputs.
        return prepared_study(Path(mkdtemp(dir=folder)), people, segments, plan.side, folds=2)

    folder.mkdir()
    exact = partial(trained, plan, optimizer=OPTIMIZERS["sgd"], precision=32)
    expected = _stored_scores(exact(fresh(), accelerator="cpu"))
    for reuse in (True, False):
        found = _stored_scores(exact(fresh(), reuse=reuse))
        what = f"Training in float32 against the CPU: reuse {_state(reuse)}"
        yield Row.gap(what, (found - expected).abs().max(skipna=False))

    study = fresh()
    run = trained(plan, study, OPTIMIZERS["adam"])
    expected = _stored_scores(run)
    spread = min(each.max() - each.min() for each in (expected, found))
    verdict = "ok" if spread > plan.least_range else "MISMATCH"
    yield Row(
        "Training: the range of the recordings' scores",
        f"{spread:.4f}",
        f"> {plan.least_range:g}",
        verdict,
    )

    taken = {}
    places = [("cpu", None), (plan.device, False), (plan.device, True)]
    for (device, tf32), reuse in product(places, (True, False)):
        scores = []
        with _tf32(bool(tf32)):
            work = partial(_new_scores, run, study, torch.device(device), reuse)
            taken[tf32, reuse] = seconds(lambda work=work, to=scores: to.append(work()))
        where = "CPU" if tf32 is None else f"GPU, TF32 {_state(tf32)}"
        what = f"Stored model against its run: {where}, reuse {_state(reuse)}"
        yield Row.gap(what, (scores[0] - expected).abs().max(skipna=False))
    what = f"Prediction: s for {people * segments} segments, against the CPU"
    yield Row.speed(what, taken[True, True], taken[None, True])


def _state(is_on: bool) -> str:
    return "on" if is_on else "off"


def _stored_scores(run: Run) -> pd.Series:
    return run.table("predictions").groupby("participant")["score"].mean()


class _NoReuse(TrunkOutputs):
    def in_place_of(self, columns, model):
        return dict(columns)


def _new_scores(run: Run, study: Study, device: torch.device, reuse: bool) -> pd.Series:
    """Each recording's score from the checkpoint of the fold that tested it, as `predict` does."""
    prepared, cache = study.data.prepared, Cache(mkdtemp(dir=run.path.parent))
    models, trunks = FoldModels(run, device), (TrunkOutputs if reuse else _NoReuse)(prepared, cache)
    scores = pd.DataFrame(models.scores(models.batches(prepared, cache), trunks))
    by_fold = scores.groupby(study.data.samples["participant"]).mean(skipna=False)
    folds = run.table("predictions").groupby("participant")["fold"].first()
    return pd.Series({person: by_fold.loc[person, fold] for person, fold in folds.items()})


@contextmanager
def _tf32(is_allowed: bool) -> Iterator[None]:
    """The switches that a user's program would set."""
    switches = torch.backends.cuda.matmul, torch.backends.cudnn
    before = [switch.allow_tf32 for switch in switches]
    for switch in switches:
        switch.allow_tf32 = is_allowed
    try:
        yield
    finally:
        for switch, value in zip(switches, before, strict=True):
            switch.allow_tf32 = value
