"""The linear model's accuracy on the public cohorts, against its goals."""

import tempfile
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
from lightning import Trainer
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import dementia_lightning
from benchmarks.cohorts import KEYPOINT_TASKS
from benchmarks.timing import SHARED_DATA
from dementia_lightning.cohort.splits import Fold
from dementia_lightning.data import TableDataModule
from dementia_lightning.evaluation.votes import levels
from dementia_lightning.experiment.fitting import quieten
from dementia_lightning.models import Linear


def keypoints(folder: str) -> None:
    """The four keypoint tasks, over 10 repeats."""
    scores = []
    for name, (manifest, positive) in KEYPOINT_TASKS.items():
        words = "data=bsl model=linear protocol.repeats=10 data.unusable=exclude baselines=false"
        words += f" data.positive_label={positive} logger=none output={folder}/{len(scores)}"
        with redirect_stdout(StringIO()):
            results = dementia_lightning.train(*words.split(), manifest=SHARED_DATA / manifest)
        scores.append(results.leaderboard["auroc"][0])
        print(f"{name}: {scores[-1]:.3f}", flush=True)
    print(f"Their mean: {np.mean(scores):.3f} (goal 0.95)")


def smiles(draws: int = 100) -> None:
    """Cohorts of 13 and 32 people, each scored on everyone else."""
    data = TableDataModule(
        SHARED_DATA / "smile/features.csv", features="smile_*", positive_label="PD"
    )
    labels, random = data.samples.groupby("participant")["label"].first(), np.random.default_rng(0)
    areas, log_odds, truth = [], [], []
    for _ in range(draws):
        drawn = [
            random.choice(labels.index[labels == n], size, False) for n, size in ((1, 13), (0, 32))
        ]
        train = data.samples["participant"].isin(np.concatenate(drawn)).to_numpy()
        data.fold = Fold(0, 0, {"train": train, "test": ~train})
        trainer = Trainer(
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            max_epochs=1,
        )
        trainer.fit(model := Linear(data.views), data)
        scores = np.concatenate(trainer.predict(model, data))
        rows = data.rows("test").assign(score=scores, split="test", repeat=0, fold=0)
        people = levels(rows, model.decision)["participant"]
        areas.append(roc_auc_score(people["label"], people["score"]))
        log_odds += logit(people["score"]).tolist()
        truth += people["label"].tolist()
    fit = LogisticRegression(class_weight="balanced").fit(np.array(log_odds)[:, None], truth)
    print(f"Smiles, {draws} draws: {np.mean(areas):.3f} (goal 0.71), SD {np.std(areas):.3f}")
    print(f"Calibration slope {fit.coef_[0, 0]:.2f}, intercept {fit.intercept_[0]:.2f}")


if __name__ == "__main__":
    quieten()
    smiles()
    with tempfile.TemporaryDirectory() as scratch:
        keypoints(scratch)
