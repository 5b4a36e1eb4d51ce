"""Short forms of the command lines that many tests use."""

import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from dementia_lightning.runs.sweep import Sweep

PROGRAM = [sys.executable, "-m", "dementia_lightning"]
QUICK = "protocol.folds=2 logger=none baselines=false output=out"
TINY_FACES = "data.segments=3 data.image_size=32"
CLIPS = "data=bsl data.clip_seconds=10"
SMALL_CNN = "model.backbone=resnet18.a1_in1k trainer.max_epochs=2"
_ISOLATION = subprocess.run(
    "unshare -rnm ip link set lo up", shell=True, capture_output=True, text=True
)
CAN_ISOLATE = _ISOLATION.returncode == 0
BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)


def require(what):
    """Skip a test on a machine without `namespaces`, a `browser` or `latex`. In CI, fail it."""
    is_there, reason = {
        "namespaces": (CAN_ISOLATE, f"no namespaces: {_ISOLATION.stderr.strip()}"),
        "browser": (BROWSER, "no browser: Chromium is not on PATH"),
        "latex": (shutil.which("pdflatex"), "no LaTeX: pdflatex is not on PATH"),
    }[what]
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def in_new_process(*words, status=0, offline=False, then="true", **options):
    """Run a command; if `offline`, in a network of its own, followed by the shell line `then`."""
    if offline:
        require("namespaces")
    isolated = ["unshare", "-rn", "sh", "-c", f'ip link set lo up && "$@" && {then}', "-"]
    command = [*isolated * offline, *PROGRAM, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert not re.search("leaked|FutureWarning", done.stderr), done.stderr
    return done.stdout + done.stderr


def runs(folder="out"):
    return Sweep(folder).runs()


def only_run(folder="out"):
    (run,) = runs(folder)
    return run


def all_predictions(folder):
    return pd.concat({run.name: run.table("predictions") for run in runs(folder)})


def auroc(run):
    return run.metrics["participant"]["auroc"]["value"]


def edited(manifest, target, change):
    """A copy of a manifest, with absolute paths, whose rows have been through `change`."""
    with Path(manifest).open(newline="") as file:
        rows = list(csv.DictReader(file))
    rows = change([{**row, "recording": manifest.parent / row["recording"]} for row in rows])
    pd.DataFrame(rows).to_csv(target, index=False)
    return target
