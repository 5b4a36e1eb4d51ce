"""How far a recording's score moves between machines.

`bf16`: each model is trained and scored on frozen layers in bf16, and scored again on them in
float32. Recordings have 32 segments, the fewest that run in bf16. Half are real faces.

`flow`: processors estimate square roots differently. A run's own real faces are scored again from
flow that is compiled for a processor with no estimate and no fused multiply-add.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import torch

from benchmarks.recordings import write_slowed_faces
from benchmarks.timing import command
from dementia_lightning.cache import Cache
from dementia_lightning.cohort.splits import CrossValidation
from dementia_lightning.data import MMSEDataModule
from dementia_lightning.environment import environment
from dementia_lightning.experiment.fitting import Recipe, fit_fold, free_models, quieten
from dementia_lightning.experiment.reuse import TrunkOutputs
from dementia_lightning.experiment.study import Study
from dementia_lightning.models import MCNN, VGG16, Linear, ResNet50
from dementia_lightning.precision import has_bf16
from dementia_lightning.runs.sweep import Sweep
from dementia_lightning.synthetic.cohort import write_cohort

SEGMENTS = 32
RECIPES = {
    "mcnn": Recipe(MCNN, epoch_samples=MCNN.epoch_samples),
    "mcnn, resnet50, whole epochs": Recipe(partial(MCNN, backbone="resnet50")),
    "mcnn, resnet34, mish throughout": Recipe(
        partial(MCNN, backbone="resnet34", activation="mish", activation_scope="all")
    ),
    "linear": Recipe(Linear),
    "resnet50": Recipe(ResNet50),
    "vgg16": Recipe(VGG16),
}


def gaps(study: Study, recipe: Recipe) -> tuple[float, float]:
    """The largest change of a recording's score and of a sample's, over one fold's test half."""
    free_models()
    data, fold = study.data, study.protocol.split(study.data.samples)[0]
    trunks = partial(TrunkOutputs, data.with_extras, data.cache)
    fit = fit_fold(recipe, study, fold, trunks(), Path(), (), lambda row: None)
    columns = {view: data.columns[view] for view in fit.model.reads}
    exact = data.select(fold, trunks(bf16=False).in_place_of(columns, fit.model))
    with torch.no_grad():
        scores = torch.cat([*map(fit.model.eval().predict_step, exact.loader("test"))])
    change = fit.scores["score"] - scores.numpy()
    return change.groupby(fit.scores["recording"]).mean().abs().max(), change.abs().max()


def bf16() -> None:
    """Print a line for each cohort and model."""
    if not has_bf16(torch.device("cpu")):
        print("This CPU has no bfloat16, so nothing differs.")
        return
    quieten()
    with tempfile.TemporaryDirectory() as name:
        folder, seconds = Path(name), 2 * SEGMENTS
        real = write_slowed_faces(folder / "real", seconds)
        drawn = write_cohort("mmse", folder, participants=10, seconds=seconds, effect=0.3, fps=5)
        for manifest, side, names in (
            (real, 64, RECIPES),
            (drawn, 64, RECIPES),
            (real, 224, ("mcnn", "linear")),
        ):
            data = MMSEDataModule(manifest, image_size=side, cache=Cache(folder / "cache"))
            study = Study.of(data, CrossValidation(folds=2))
            for model in names:
                recording, sample = gaps(study, RECIPES[model])
                what = f"{'Real' if manifest == real else 'Drawn'} at {side} px, {model}"
                print(f"{what}: recording {recording:.4f}, sample {sample:.4f}", flush=True)


def flow() -> None:
    """Print a line for each size and model."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        manifest = write_slowed_faces(folder / "real", 16)
        for side in (64, 224):
            command(
                f"train -m model=mcnn,linear data.manifest={manifest} data.image_size={side} "
                f"protocol.folds=2 baselines=false logger=none output={folder}/{side} "
                f"cache_dir={folder}/here"
            )
            for run in Sweep(folder / str(side)).runs():
                line = f"predict run={run.path} input={manifest} explain=false output={folder}/new"
                with environment(NUMBA_CPU_NAME="generic"):
                    command(f"{line} cache_dir={folder}/there")
                new = pd.read_csv(folder / "new/samples.csv")
                both = run.table("predictions").merge(new, on=["recording", "sample"])
                change = both["score_x"] - both["score_y"]
                recording = change.groupby(both["recording"]).mean().abs().max()
                what = f"Other flow at {side} px, {run.info.settings['model']}"
                print(f"{what}: recording {recording:.4f}, sample {change.abs().max():.4f}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("bf16", "flow"):
        {"bf16": bf16, "flow": flow}[part]()
