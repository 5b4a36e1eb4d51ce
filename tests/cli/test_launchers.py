"""Launchers run with only loopback, so nothing that they start can call out."""

import os
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

from dementia_lightning.cli.configure import Request
from dementia_lightning.cli.launch import Launcher
from tests.commands import QUICK, TINY_FACES, all_predictions, in_new_process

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
def test_every_launcher_gives_the_same_predictions(cli, faces, monkeypatch, module, launcher):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    if not find_spec(module):
        pytest.skip(f"{module} is not installed")
    cli(f"{SWEEP} data.manifest={faces}")
    words = f"{SWEEP} data.manifest={faces} {launcher} output=launched cache_dir=cold".split()
    in_new_process(*words, offline=True)
    pd.testing.assert_frame_equal(all_predictions("launched"), all_predictions("out"), atol=1e-3)


class Reporter:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self):
        seen = f"gpu {os.environ['CUDA_VISIBLE_DEVICES']} threads {os.environ['OMP_NUM_THREADS']}"
        (self.folder / seen).touch()


def test_local_jobs_get_a_gpu_each_and_divide_the_cores(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    monkeypatch.setenv("OMP_NUM_THREADS", "12")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    request = Request("train", ["hydra/launcher=joblib"])
    Launcher(request, request.variants()[0], tmp_path).train([Reporter(tmp_path)] * 5)
    assert {path.name for path in tmp_path.glob("gpu*")} == {"gpu 3 threads 6", "gpu 5 threads 6"}


def test_slurm_jobs_ask_for_one_gpu_and_to_be_requeued(cli, signers, tmp_path, monkeypatch):
    """A stand-in for sbatch keeps the script, and refuses the job."""
    for name in ("sbatch", "srun"):
        (tmp_path / name).write_text(
            f'#!/bin/sh\ncp "$1" {tmp_path}/script; echo closed >&2; exit 1'
        )
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    line = f"train -m {QUICK} data=bsl data.manifest={signers} model=shallow seed=0,1,2"
    cli(f"prepare data=bsl data.manifest={signers}")
    printed = cli(f"{line} hydra/launcher=submitit_slurm hydra.launcher.partition=long", status=1)
    assert "launcher could not run it" in printed
    script = (tmp_path / "script").read_text()
    for wanted in ("--array=0-2", "--gpus-per-node=1", "--partition=long", "--signal=USR2"):
        assert wanted in script


@pytest.mark.needs("namespaces")
def test_with_the_models_fetched_nothing_needs_or_tries_the_network(cli, faces, tmp_path):
    cli("fetch backbones=[resnet18] output=models")
    home = {name: str(tmp_path / "home") for name in ("HOME", "XDG_CACHE_HOME", "HF_HOME")}
    environment = {**os.environ, **home, "DEMENTIA_LIGHTNING_MODELS": "models"}
    environment.pop("WANDB_MODE")
    words = f"train {TINY_FACES} data.manifest={faces} protocol.folds=2 trainer.max_epochs=1"
    counters = "cat /proc/net/snmp /proc/net/snmp6 > counters"
    in_new_process(*words.split(), offline=True, then=counters, env=environment)
    names, values, *rest = (row.split() for row in Path("counters").read_text().splitlines())
    assert dict(zip(names, values, strict=True))["OutNoRoutes"] == "0"
    assert dict(row for row in rest if len(row) == 2).get("Ip6OutNoRoutes", "0") == "0"
