"""The main job on the installed wheel, through the console script alone, from an empty cache."""

import hashlib
import os
import shutil
import subprocess
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
import torch
from huggingface_hub.constants import HF_HOME

pytestmark = pytest.mark.installed

SCRIPT = Path(sysconfig.get_path("scripts")) / "dementia-lightning"
FACES = "data.manifest=faces/manifest.csv data.segments=2 data.image_size=32"
SIGNERS = "data=bsl data.manifest=signers/manifest.csv data.clip_seconds=10"
VISIT = "visit/recordings/synthetic-001.mp4"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("job")


@pytest.fixture(scope="module")
def command(folder):
    environment = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache"), "HF_HOME": HF_HOME}

    def run(line, status=0):
        done = subprocess.run(
            [SCRIPT, *line.split()], cwd=folder, env=environment, capture_output=True, text=True
        )
        printed = done.stdout + done.stderr
        assert done.returncode == status, printed
        return printed

    return run


@pytest.fixture(scope="module")
def face_cohort(command):
    command("synth data=mmse output=faces participants=8 seconds=4")
    command("synth data=mmse output=visit participants=2 seconds=4 seed=1 prefix=V")


@pytest.fixture(scope="module")
def sweep(command, folder, face_cohort):
    command(
        f"train -m {FACES} model.backbone=resnet18.a1_in1k optimizer=adam,ranger protocol.folds=2 "
        "trainer.max_epochs=2 logger=wandb output=sweep"
    )
    return folder / "sweep"


@pytest.fixture(scope="module")
def bundle(command, folder, sweep):
    command("export run=sweep output=bundle")
    return folder / "bundle"


def score(folder):
    return pd.read_csv(folder / "predictions.csv")["score"].item()


def test_the_package_comes_from_the_wheel():
    assert find_spec("dementia_lightning").origin.startswith(sysconfig.get_path("purelib"))


def test_check_shows_every_recording(command, folder, face_cohort):
    command(f"check {FACES} output=checks")
    assert (folder / "checks/check.html").read_text().count("data:image/") >= 8


def test_a_sweep_ranks_its_runs_and_baselines_and_logs_each(sweep):
    assert pd.read_csv(sweep / "leaderboard.csv")["auroc"].between(0, 1).tolist() == [True] * 5
    assert len(list(sweep.glob("wandb/offline-*/*.wandb"))) == 5 + 1  # And the summary.


def test_report_writes_the_page_again(command, sweep):
    (sweep / "report.html").unlink()
    command("report output=sweep")
    assert "AUROC" in (sweep / "report.html").read_text()


def test_a_bundle_scores_a_new_video_as_its_run_does(command, folder, bundle):
    for run in ("sweep", "bundle"):
        command(f"predict run={run} input={VISIT} output=scores-{run}")
    assert 0 < score(folder / "scores-bundle") < 1
    assert score(folder / "scores-bundle") == pytest.approx(score(folder / "scores-sweep"))


def test_a_strong_difference_between_signers_is_found(command, folder):
    command("synth data=bsl output=signers participants=12 seconds=20")
    command(
        f"train {SIGNERS} model=svm protocol.folds=2 baselines=false logger=none output=signing"
    )
    assert pd.read_csv(folder / "signing/leaderboard.csv")["auroc"].item() > 0.7


class TouchesAFile:
    def __reduce__(self):
        return os.mkdir, ("code-ran",)


@pytest.mark.parametrize(
    ("addition", "status"),
    [
        pytest.param({"note": "plain data"}, 0, id="no code"),
        pytest.param({"note": TouchesAFile()}, 1, id="a pickled call"),
        pytest.param({"_instantiator": "payload.run"}, 1, id="a function for Lightning to call"),
    ],
)
def test_a_checkpoint_that_carries_code_is_refused(
    command, folder, bundle, tmp_path, addition, status
):
    (folder / "payload.py").write_text("import os\ndef run(*_): os.mkdir('code-ran')")
    edited = shutil.copytree(bundle, tmp_path / "bundle")
    info = (edited / "run.json").read_text()
    for path in edited.rglob("*.ckpt"):
        before, checkpoint = checksum(path), torch.load(path, weights_only=True)
        (checkpoint if "note" in addition else checkpoint["hyper_parameters"]).update(addition)
        torch.save(checkpoint, path)
        info = info.replace(before, checksum(path))  # So that no checksum is what refuses it.
    (edited / "run.json").write_text(info)
    command(f"predict run={edited} input={VISIT} output={tmp_path}/scores", status)
    assert not (folder / "code-ran").exists()
    assert (tmp_path / "scores/predictions.csv").exists() == (status == 0)


def checksum(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()
