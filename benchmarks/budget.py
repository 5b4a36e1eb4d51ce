"""What `mcnn` loses by drawing a few segments of each recording in an epoch, and not all 100.

In five synthetic cohorts the cases move less, and in five they shake. Each cohort's model is tested
on the people of the other four, which measures it more closely than its own folds would. Images
are 64 pixels. The default budget was chosen on other seeds.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from hydra.utils import instantiate
from omegaconf import OmegaConf

from benchmarks.recordings import write_slowed_faces
from dementia_lightning.cache import Cache
from dementia_lightning.cli.usage import CONF
from dementia_lightning.cohort.splits import CrossValidation, Fold
from dementia_lightning.data import MMSEDataModule
from dementia_lightning.evaluation.auroc import Scores, auroc
from dementia_lightning.evaluation.votes import levels
from dementia_lightning.experiment.fitting import Recipe, fit_fold, free_models, quieten
from dementia_lightning.experiment.reuse import TrunkOutputs
from dementia_lightning.experiment.study import Study
from dementia_lightning.models import MCNN
from dementia_lightning.synthetic.cohort import write_cohort

PEOPLE, COHORTS, SEGMENTS = 20, 5, 100
CASES = {"move less": {"effect": 0.3}, "shake": {"effect": 0, "tremor": 1.1}}
PARTS = (*CASES, "faces")
OPTIMISERS = ("sgd", "adam", "ranger")


def study_of(manifest: Path, cache: Cache) -> Study:
    """A manifest's people, at 100 segments each."""
    data = MMSEDataModule(manifest, segments=SEGMENTS, image_size=64, cache=cache)
    return Study.of(data, CrossValidation(folds=3))


def cohorts(samples: pd.DataFrame) -> Iterator[Fold]:
    """Ten people of each class to train on, and a fifth of the segments of all the others."""
    place = samples.groupby("label")["participant"].transform(lambda ids: ids.factorize()[0])
    for number in range(COHORTS):
        trained = (place % COHORTS == number).to_numpy()
        tested = ~trained & (samples["sample"] % 5 == 0).to_numpy()
        yield Fold(0, number, {"train": trained, "test": tested})


def results(study: Study, folds: Sequence[Fold], budgets: Sequence[int | str]) -> pd.DataFrame:
    """A row for each fold, optimiser and budget."""
    trunks, rows = TrunkOutputs(study.data.with_extras, study.data.cache), []
    for fold in folds:
        for name in OPTIMISERS:
            optimizer = instantiate(OmegaConf.load(CONF / "optimizer" / f"{name}.yaml"))
            for budget in budgets:
                free_models()
                recipe = Recipe(partial(MCNN, optimizer=optimizer), epoch_samples=budget)
                fit = fit_fold(recipe, study, fold, trunks, Path(), (), lambda row: None)
                people = levels(fit.scores.assign(repeat=0, fold=0), "vote")["participant"]
                right = (people["positive"] == people["label"]).mean()
                area = auroc(Scores.of(people)).value
                rows.append((fold.number, name, str(budget), area, right, fit.seconds))
                print(*np.round(rows[-1][3:], 3), rows[-1][:3], flush=True)
    return pd.DataFrame(rows, columns=["fold", "optimiser", "budget", "AUROC", "accuracy", "s"])


def show(title: str, table: pd.DataFrame) -> None:
    """The means, and each budget's difference from whole epochs with its standard error."""
    whole = table[table["budget"] == "all"].set_index(["fold", "optimiser"])["AUROC"]
    beside = table.join(whole.rename("all"), on=whole.index.names)["all"]
    table = table.assign(gain=table["AUROC"] - beside)
    by_arm = table.drop(columns="fold").groupby(["optimiser", "budget"], sort=False)
    print(title, by_arm.mean().assign(error=by_arm["gain"].sem()).round(3), sep="\n", flush=True)


def main(arguments: Sequence[str] = ()) -> None:
    """Print a table for the synthetic cohorts, and one for real faces of which half are slowed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--budgets", type=int, nargs="+", default=[MCNN.epoch_samples])
    parser.add_argument("--cache", type=Path, help="keeps the prepared recordings")
    given = parser.parse_args(arguments)
    budgets = [*given.budgets, "all"]
    quieten()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cache = Cache(given.cache or folder / "cache")
        picture = {"seconds": 2 * SEGMENTS, "fps": 5, "width": 160, "height": 120}
        for n, (kind, cases) in enumerate(CASES.items()):
            if kind in given.only:
                people = {"participants": PEOPLE * COHORTS, "seed": given.seed + n, **cases}
                study = study_of(write_cohort("mmse", folder / kind, **people, **picture), cache)
                folds = list(cohorts(study.data.samples))
                show(f"Synthetic cases that {kind}", results(study, folds, budgets))
        if "faces" in given.only:
            study = study_of(write_slowed_faces(folder / "real", 2 * SEGMENTS), cache)
            show("Slowed faces", results(study, study.protocol.split(study.data.samples), budgets))


if __name__ == "__main__":
    main(sys.argv[1:])
