"""What the tests of online logging share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from dementia_lightning.reporting.wandb_log import WandbLogger
from tests.commands import CLIPS

MARKER = "zqmarker"
ONLINE, IMPATIENT = WandbLogger("online"), WandbLogger("online", timeout=2)
WRITES = ("create", "stream", "upload", "workspace")
TRAIN = f"train {CLIPS} model=svm protocol.folds=2 baselines=false output=out logger.mode=online"
slow = pytest.mark.slow


def log(sweep, logger=ONLINE):
    for run in sweep.runs():
        logger.log_run(run)
    return logger.log_sweep(sweep)


def sync(advice):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    line = advice.removeprefix("To upload to W&B: ")
    subprocess.run(line, shell=True, check=True, timeout=60, env={**os.environ, "PATH": path})


def assert_whole(server, sweep):
    """The server has each run once, with its own figures, and one summary."""
    found = {name.removesuffix(" [synthetic]"): run for name, run in server.named().items()}
    assert set(found) == {"summary", *(run.name for run in sweep.runs())}
    assert {stored.state for stored in found.values()} == {"finished"}
    assert {row["run"] for row in found["summary"].table("leaderboard")} == set(found) - {"summary"}
    for run in sweep.runs():
        stored, curves = found[run.name], run.table("curves")
        assert stored.summary["participant_auroc"] == run.metrics["participant"]["auroc"]["value"]
        losses = [row["train_loss"] for row in stored.history if "train_loss" in row]
        means = curves.groupby("epoch")["train_loss"].mean() if len(curves) else []
        assert losses == pytest.approx(list(means))
        of_folds = [v for row in stored.history for k, v in row.items() if "train_loss_fold" in k]
        assert of_folds == pytest.approx(list(curves["train_loss"]))
        assert stored.summary.get("train_loss") == (losses[-1] if losses else None)
        assert stored.table("roc_table")[-1]["tpr"] == 1


def assert_anonymous(server, *secrets):
    for secret in (MARKER, sys.prefix, Path(__file__).parents[2], *secrets):
        assert str(secret) not in server.received()
    for stored in server.runs.values():
        assert stored.fields["program"] == "dementia-lightning"
        assert stored.fields.get("host", "anonymous") == "anonymous"
