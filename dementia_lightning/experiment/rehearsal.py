"""Building every run's parts once, so that a bad setting is refused before hours are spent."""

from collections.abc import Sequence
from dataclasses import replace

from lightning.fabric.utilities.exceptions import MisconfigurationException

from dementia_lightning.data.context import categories_of, context_views
from dementia_lightning.errors import UserError
from dementia_lightning.experiment.fitting import free_models
from dementia_lightning.experiment.jobs import Job
from dementia_lightning.features.preparation import prepare
from dementia_lightning.models.baselines import Background
from dementia_lightning.models.views import Views
from dementia_lightning.runs.folder import Run


def build_on_first_recording(jobs: Sequence[Job], *, here: bool) -> None:
    """Build each run before its cohort is prepared.

    Unless the runs train `here`, this process need not have the accelerator that they ask for.
    """
    for data in dict.fromkeys(job.spec.study.data for job in jobs):
        try:
            first = prepare(data.recordings[:1], data.extractor, data.cache)
        except UserError:
            return  # Preparing the rest reports it, with any others.
        views = first.views | context_views(categories_of(first))
        for job in jobs:
            if job.spec.study.data is data:
                _build(job, views, here=here)


def build_on_whole_cohort(jobs: Sequence[Job]) -> None:
    """Refuse the runs that read a view which not every recording has."""
    for job in jobs:
        data = job.spec.study.data
        if len({frozenset(samples.views) for samples in data.prepared.samples}) > 1:
            _build(job, data.views, here=False)


def _build(job: Job, views: Views, *, here: bool) -> None:
    free_models()
    recipe = job.spec.recipe
    if not here:
        recipe = replace(recipe, trainer={**recipe.trainer, "accelerator": "cpu", "devices": 1})
    try:
        callbacks = recipe.callbacks()
        try:
            model = recipe.model(views)
        except UserError as error:
            if job.spec.model_type is not Background:
                raise
            remedy = "The background baseline needs it, which baselines=false leaves out."
            raise UserError(f"{error} {remedy}") from error
        except Exception:
            return  # The user's own code failed. Its job records that, with the traceback.
        loggers = recipe.loggers(Run(job.path).fold_path(0))
        model.trainer = recipe.make_trainer(model, job.path, callbacks, loggers)
        model.trainer.datamodule = job.spec.study.data  # type: ignore[attr-defined]
        model.setup("fit")
        model.configure_optimizers()
    except (MisconfigurationException, ImportError, TypeError, ValueError) as error:
        raise UserError(
            f"The trainer, optimizer, scheduler, callbacks or logger of {job.path.name} cannot be "
            f"built: {error}"
        ) from error
