"""Launchers run with only loopback, so nothing that they start can call out."""

import os
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

from tests.commands import CLIPS, QUICK, TINY_FACES, all_predictions, in_new_process, runs

SWEEP = (
    f"train -m {QUICK} {TINY_FACES} model.backbone=resnet18.a1_in1k model.streams=[flow_x] "
    "trainer.max_epochs=1 optimizer=adam,ranger"
)


@pytest.mark.needs("namespaces")
@pytest.mark.parametrize(
    ("module", "launcher"),
    [
        ("joblib", "hydra/launcher=joblib hydra.launcher.n_jobs=2"),
        ("submitit", "hydra/launcher=submitit_local"),
        ("ray", "hydra/launcher=ray hydra.launcher.ray.init.num_cpus=2"),
    ],
)
@pytest.mark.slow
def test_every_launcher_gives_the_same_predictions(cli, faces, monkeypatch, module, launcher):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    if not find_spec(module):
        pytest.skip(f"{module} is not installed")
    cli(f"{SWEEP} data.manifest={faces}")
    words = f"{SWEEP} data.manifest={faces} {launcher} output=launched cache_dir=cold".split()
    in_new_process(*words, offline=True)
    pd.testing.assert_frame_equal(all_predictions("launched"), all_predictions("out"), atol=1e-3)


ON_GPUS = """
import os, pathlib, time
from dementia_lightning.models import SVM

class Reports(SVM):
    def solve(self, *arguments):
        gpu = os.environ["CUDA_VISIBLE_DEVICES"]
        pathlib.Path(f"gpu {gpu} threads {os.environ['OMP_NUM_THREADS']}").touch()
        while len(list(pathlib.Path().glob("gpu*"))) < 2:  # So that neither takes every run.
            time.sleep(0.1)
        if gpu == "3":
            raise RuntimeError("CUDA error: uncorrectable ECC error encountered")
        super().solve(*arguments)
"""


@pytest.mark.slow
def test_local_jobs_get_a_gpu_each_divide_the_cores_and_leave_a_bad_gpu(cli, signers, monkeypatch):
    """The GPUs are only names here: the model fails on one of them as it would on a bad card."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    monkeypatch.setenv("OMP_NUM_THREADS", "12")
    Path("on_gpus.py").write_text(ON_GPUS)
    cli(f"prepare {CLIPS} data.manifest={signers}")
    printed = cli(
        f"train -m {QUICK} {CLIPS} data.manifest={signers} hydra/launcher=joblib model=svm "
        "model._target_=on_gpus.Reports model.cost=1,2,3,4"
    )
    seen = {path.name for path in Path().glob("gpu*")} - {"gpu 5 threads 12"}  # That is once alone.
    assert seen == {"gpu 3 threads 6", "gpu 5 threads 6"}
    assert "GPU 3 failed" in printed
    assert [(run.info.status, run.info.devices) for run in runs()] == [("done", ["cpu"])] * 4


@pytest.mark.needs("namespaces")
def test_with_the_models_fetched_nothing_needs_or_tries_the_network(cli, faces, tmp_path):
    cli("fetch backbones=[resnet18] voice_backbone=null words_backbone=null output=models")
    home = {name: str(tmp_path / "home") for name in ("HOME", "XDG_CACHE_HOME", "HF_HOME")}
    environment = {**os.environ, **home, "DEMENTIA_LIGHTNING_MODELS": "models"}
    environment.pop("WANDB_MODE")
    words = f"train {TINY_FACES} data.manifest={faces} protocol.folds=2 trainer.max_epochs=1"
    counters = "cat /proc/net/snmp /proc/net/snmp6 > counters"
    in_new_process(*words.split(), offline=True, then=counters, env=environment)
    names, values, *rest = (row.split() for row in Path("counters").read_text().splitlines())
    assert dict(zip(names, values, strict=True))["OutNoRoutes"] == "0"
    assert dict(row for row in rest if len(row) == 2).get("Ip6OutNoRoutes", "0") == "0"
