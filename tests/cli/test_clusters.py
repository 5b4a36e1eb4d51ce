"""Slurm through stand-ins, Ray through a real cluster, and GPUs that do not work."""

import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import submitit
import torch

from tests.cli import slurm
from tests.commands import CLIPS, PROGRAM, QUICK, only_run, runs

ON_SLURM = f"{CLIPS} hydra/launcher=submitit_slurm"


@pytest.fixture
def cluster(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(submitit.SlurmJob, "_results_timeout_s", 0)  # For a slow file system.
    submitit.SlurmJob.watcher.clear()
    return lambda fates="": slurm.install(tmp_path, fates)


@pytest.mark.slow
def test_a_lost_slurm_job_is_submitted_again_and_the_queued_ones_are_not(cli, signers, cluster):
    cli(f"prepare {CLIPS} data.manifest={signers}")
    cluster("1_0=NODE_FAIL")
    cli(f"train -m {QUICK} {ON_SLURM} data.manifest={signers} model=svm model.cost=1,2")
    assert [run.info.status for run in runs()] == ["done", "done"]
    assert ["--array=0-1" in script for script in slurm.scripts()] == [True, False]


def test_a_cancelled_slurm_job_is_not_submitted_again(cli, signers, cluster):
    cli(f"prepare {CLIPS} data.manifest={signers}")
    cluster("1=CANCELLED by 1000")
    printed = cli(f"train {QUICK} {ON_SLURM} data.manifest={signers} model=svm", status=1)
    assert "Slurm job 1 was cancelled" in printed
    assert (only_run().info.status, len(slurm.scripts())) == ("pending", 1)


@pytest.mark.parametrize("command", ["prepare", f"train {QUICK} model=svm"])
def test_a_refused_partition_gets_slurms_own_reason(cli, signers, cache, cluster, command):
    cluster()
    line = f"{command} {ON_SLURM} data.manifest={signers} hydra.launcher.partition=closed"
    printed = cli(f"{line} cache_dir={cache.root}", status=1)
    assert "could not prepare" in printed
    assert "invalid partition specified: closed" in printed


def test_slurm_jobs_ask_for_one_gpu_and_to_be_requeued(cli, signers, cluster):
    cli(f"prepare {CLIPS} data.manifest={signers}")
    cluster()
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/queued.yaml").write_text(
        "# @package _global_\ndefaults: [override /hydra/launcher: submitit_slurm]"
    )
    line = f"train -m {QUICK} {CLIPS} data.manifest={signers} model=shallow seed=0,1,2"
    printed = cli(f"{line} experiment=queued hydra.launcher.partition=closed", status=1)
    assert printed.count("launcher could not run it") == 1
    for wanted in ("--array=0-2", "--gpus-per-node=1", "--partition=closed", "--signal=USR2"):
        assert wanted in slurm.scripts()[0]


@pytest.mark.needs("namespaces")
@pytest.mark.slow
def test_runs_train_on_the_second_node_of_a_ray_cluster(tmp_path, signers, cache):
    """The head has no cores, and the other node starts in another folder."""
    ray = f"{Path(sys.executable).with_name('ray')} start --node-ip-address=127.0.0.1"
    ray += " --object-store-memory=80000000 --disable-usage-stats"
    script = (
        f"ip link set lo up && {ray} --head --num-cpus=0 --include-dashboard=false && "
        f'(mkdir node && cd node && {ray} --address=127.0.0.1:6379 --num-cpus=2) && "$@"'
    )
    line = (
        f"train -m {QUICK} {CLIPS} data.manifest={signers} cache_dir={cache.root} model=svm "
        "model.cost=1,2 hydra/launcher=ray hydra.launcher.ray.init.address=auto "
        "hydra.launcher.ray.remote.num_cpus=2"
    )
    # With a process namespace of its own, the cluster ends when the command does.
    command = ["unshare", "-rnpf", "--mount-proc", "sh", "-c", script, "-", *PROGRAM, *line.split()]
    with tempfile.TemporaryDirectory() as short:  # Ray's sockets need a short path.
        environment = {**os.environ, "RAY_TMPDIR": short, "RAY_AUTH_TOKEN": secrets.token_hex()}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stdout + done.stderr
    assert [run.info.status for run in runs(tmp_path / "out")] == ["done", "done"]
    assert not list((tmp_path / "node").iterdir())


def test_a_card_that_torch_cannot_use_is_refused_unless_the_cpu_is_asked_for(
    cli, signers, monkeypatch
):
    """torch is told that there is a GPU, and then cannot compute on it."""
    if torch.cuda.is_available():
        pytest.skip("this machine's GPU works")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: False)  # There is no driver.
    line = f"train {QUICK} {CLIPS} data.manifest={signers} model=shallow trainer.max_epochs=1"
    assert "or set trainer.accelerator=cpu" in cli(line, status=1)
    assert not Path("out").exists()
    cli(f"{line} trainer=cpu")
    assert only_run().info.devices == ["cpu"]
    assert "Already done: 1" in cli(f"{line} trainer.accelerator=cpu")
