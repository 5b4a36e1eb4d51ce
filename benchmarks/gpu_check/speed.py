"""Whole MCNN runs, beside the same steps in plain Lightning and timm in bf16.

Ours is charged for the trunks, model building, scoring and checkpoints. The baseline is charged for
its steps alone: it is timed on warm epochs, and scaled.
"""

from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from benchmarks.gpu_check.inputs import FIELDS, prepared_study
from benchmarks.gpu_check.plan import Plan, Row
from benchmarks.gpu_check.training import OPTIMIZERS, trained
from benchmarks.plain import Plain
from benchmarks.timing import seconds
from dementia_lightning.parallel import cores

_CHANNELS = (3, FIELDS, FIELDS)


def check(plan: Plan, folder: Path) -> Iterator[Row]:
    """A run for each optimiser, from prepared samples with no trunk output cached."""
    study = prepared_study(folder, plan.people, plan.segments, plan.side, plan.folds)
    ours = seconds(lambda: [trained(plan, study, each) for each in OPTIMIZERS.values()])
    samples = plan.people * plan.segments * (plan.folds - 1) // plan.folds
    shapes = ((samples, count, plan.side, plan.side) for count in _CHANNELS)
    views = [torch.randn(shape, dtype=torch.float16, device=plan.device) for shape in shapes]
    on_device = [*views, torch.arange(samples, device=plan.device) % 2]

    def plain(inputs: list[Tensor], workers: int) -> float:
        trainer = {"accelerator": plan.device, "precision": "bf16-mixed"}
        models = (Plain.mcnn(plan.backbone, _CHANNELS, each) for each in OPTIMIZERS.values())
        epochs = sum(
            m.epoch_seconds(inputs, min(2, plan.epochs), workers, **trainer) for m in models
        )
        return epochs * plan.folds * plan.epochs

    what = f"{len(OPTIMIZERS)} runs: s, against plain Lightning in bf16"
    workers = min(8, cores()) if plan.device == "cuda" else 0
    yield Row.speed(what, ours, plain([each.cpu() for each in on_device], workers), goal=5)
    yield Row.speed("The same, with its inputs held on the GPU", ours, plain(on_device, 0))
