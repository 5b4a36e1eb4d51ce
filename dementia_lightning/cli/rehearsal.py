"""Building every run's parts once, so that a bad setting is refused before hours are spent."""

import time
from collections.abc import Sequence
from dataclasses import replace

from lightning.fabric.utilities.exceptions import MisconfigurationException

from dementia_lightning.cli.assemble import recipe_of
from dementia_lightning.cli.jobs import Training
from dementia_lightning.cli.plan import Plan
from dementia_lightning.data.context import categories_of, context_views
from dementia_lightning.data.module import CohortDataModule
from dementia_lightning.errors import UserError
from dementia_lightning.experiment.callbacks import Curves
from dementia_lightning.experiment.estimate import Estimate
from dementia_lightning.experiment.training import free_models
from dementia_lightning.features.preparation import prepare, unprepared
from dementia_lightning.features.tables import recordings_table
from dementia_lightning.models.classifier import Classifier
from dementia_lightning.models.views import Views
from dementia_lightning.progress import say


def forecast(plan: Plan, waiting: Sequence[Training], *, here: bool) -> None:
    """From each cohort's first recording, try every run and say what a long sweep will cost.

    Unless the runs train `here`, this machine need not have the accelerator that they ask for.
    """
    estimate, by_data = Estimate(), dict[CohortDataModule, list[Training]]()
    for training in waiting:
        by_data.setdefault(plan.study(training).data, []).append(training)
    counted = set()
    for data, trainings in by_data.items():
        missing = unprepared(data.recordings, data.extractor, data.cache)
        start = time.perf_counter()
        try:
            first = prepare(missing[:1], data.extractor, data.cache) if missing else data.prepared
        except UserError:
            return  # Preparing the rest reports it, with any others.
        samples = sum(map(len, first.samples)) / len(first.samples) * len(data.recordings)
        if missing and data.extractor not in counted:
            counted.add(data.extractor)
            share = len(missing) / len(data.recordings)
            estimate.seconds += (time.perf_counter() - start) * (len(missing) - 1)
            estimate.bytes += samples * share * data.extractor.bytes_per_sample()
        views = first.views | context_views(categories_of(recordings_table(first)))
        for training in trainings:
            if model := _build(training, data, views, here=here):
                config, fits = training.config, training.info.fits
                reuse = config.get("reuse_trunk", True) and not data.augment
                epochs = config.get("trainer", {}).get("max_epochs", 1)
                estimate.add_run(model, views, samples, fits, epochs, reuse=reuse)
    if sentence := estimate.sentence():
        say(sentence)


def rehearse(plan: Plan, waiting: Sequence[Training]) -> None:
    """Refuse the runs that read a view which not every recording has."""
    for training in waiting:
        data = plan.study(training).data
        if len({frozenset(samples.arrays) for samples in data.prepared.samples}) > 1:
            _build(training, data, data.views, here=False)


def _build(
    training: Training, data: CohortDataModule, views: Views, *, here: bool
) -> Classifier | None:
    """The run's model, or `None` if its own code fails, which its job will record."""
    free_models()
    try:
        recipe = recipe_of(training.config)
        if not here:
            recipe = replace(recipe, trainer={**recipe.trainer, "accelerator": "cpu", "devices": 1})
        callbacks = recipe.callbacks()
        try:
            model = recipe.model(views)
        except UserError:
            raise
        except Exception:
            return None
        model.trainer = recipe.make_trainer(model, training.path, callbacks, Curves())
        model.trainer.datamodule = data  # type: ignore[attr-defined]
        model.setup("fit")
        model.configure_optimizers()
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise UserError(
            f"The trainer, optimizer, scheduler or callbacks of {training.path.name} cannot be "
            f"built: {error}"
        ) from error
    return model
