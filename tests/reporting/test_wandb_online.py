"""Online logging and `wandb sync`, with the real client and a stand-in server."""

import os
import pty
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import psutil
import pytest
import wandb

from dementia_lightning.reporting import wandb_folder
from dementia_lightning.reporting.wandb_log import WandbLogger
from dementia_lightning.runs.sweep import Sweep
from tests.commands import in_new_process, runs
from tests.reporting.online import (
    MARKER,
    ONLINE,
    TRAIN,
    WRITES,
    assert_anonymous,
    assert_whole,
    log,
    slow,
    sync,
)
from tests.reporting.sweeps import GRID, add_run, cohort
from tests.reporting.wandb_server import HANG


def test_train_sends_its_runs_and_a_repeat_sends_nothing(cli, signers, server, tmp_path):
    before = set(psutil.Process().children())
    printed = cli(f"{TRAIN} data.manifest={signers}")
    (view,) = server.views
    assert f"W&B workspace: {server.url}/team/dementia-lightning?nw={view[3:-2]}" in printed
    assert "wandb:" not in printed
    stored = server.named()[f"{runs()[0].name} [synthetic]"]
    assert stored.summary["participant_auroc"] == runs()[0].metrics["participant"]["auroc"]["value"]
    assert set(server.named()) == {stored.name, "summary [synthetic]"}
    people = [f'"{name}' for name in pd.read_csv(signers)["participant"]]
    assert_anonymous(server, tmp_path, signers.parent, *people)
    assert not any("wandb" in child.name() for child in set(psutil.Process().children()) - before)
    sent = server.count(*WRITES)
    assert cli(f"{TRAIN} data.manifest={signers}").splitlines()[-1] == printed.splitlines()[-1]
    assert server.count(*WRITES) == sent


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("no key", "not logged in"),
        ("wrong key", "not logged in"),
        ("bad project", "Invalid project name"),
        ("hang", "did not respond"),
        pytest.param("dead", "Failed to verify", marks=slow),
    ],
)
def test_train_stops_before_any_work_without_a_good_login(
    cli, signers, server, monkeypatch, fault, words
):
    if fault == "no key":
        monkeypatch.delenv("WANDB_API_KEY")
    if fault == "wrong key":
        monkeypatch.setenv("WANDB_API_KEY", "w" * 40)
    if fault == "hang":
        server.faults["all"] = HANG
    if fault == "dead":
        server.shutdown(), server.server_close()
    project = "a/b" if fault == "bad project" else "ab"
    line = f"{TRAIN} data.manifest={signers} logger.timeout=2 logger.project={project}"
    printed = cli(line, "cache_dir=cache", status=1)
    assert words in printed
    assert "`wandb login`" in printed
    assert not Path("out").exists()
    assert "participants" not in printed


def test_a_terminal_is_not_asked_for_a_key(server, monkeypatch):
    monkeypatch.delenv("WANDB_API_KEY")
    monkeypatch.setenv("TERM", "xterm")
    script = f"from {WandbLogger.__module__} import WandbLogger; WandbLogger('online').check()"
    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-c", script], stdin=theirs, stderr=theirs, timeout=60)
    os.close(theirs)
    assert b"not logged in" in os.read(ours, 100_000)
    os.close(ours)


def test_the_check_leaves_no_process_or_setting_behind(server, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    environment, children = dict(os.environ), psutil.Process().children()
    WandbLogger().check()
    assert server.requests == []
    ONLINE.check()
    assert server.count("login")
    assert dict(os.environ) == environment
    assert set(psutil.Process().children()) <= set(children)


@pytest.mark.parametrize("mode", ["online", "offline"])
def test_the_server_learns_no_path_host_user_or_participant(server, tmp_path, monkeypatch, mode):
    sweep = Sweep(tmp_path / f"{MARKER}'s runs")
    add_run(sweep, GRID[0], cohort(prefix=MARKER, site=MARKER))
    (sweep.path / "wandb").mkdir(mode=0o755)
    monkeypatch.chdir(tmp_path)
    Path("config-defaults.yaml").write_text(f"data:\n  value: a\nroot:\n  value: /{MARKER}\n")
    monkeypatch.setattr(socket, "gethostname", lambda: MARKER)
    for name in ("USER", "LOGNAME", "WANDB_USERNAME", "WANDB_USER_EMAIL", "WANDB_GIT_REMOTE_URL"):
        monkeypatch.setenv(name, MARKER)
    advice = log(sweep, WandbLogger(mode))
    if mode == "offline":
        assert server.requests == []
        sync(advice)
    assert_whole(server, sweep)
    assert_anonymous(server, tmp_path)
    assert (sweep.path / "wandb").stat().st_mode & 0o777 == 0o700
    sent = server.count("create")
    log(sweep)
    assert server.count("create") == sent


def test_an_offline_run_sent_online_leaves_no_copy_to_upload_twice(server, sweep):
    add_run(sweep, GRID[0])
    log(sweep, WandbLogger())
    log(sweep)
    assert not list(sweep.path.glob("wandb/offline-*"))
    sync(log(sweep, WandbLogger()))
    assert_whole(server, sweep)


def test_a_sweep_has_one_workspace_which_follows_its_swept_keys(server, sweep):
    add_run(sweep, GRID[0])
    address = ONLINE.log_sweep(sweep)
    (view,) = server.views.values()
    assert "model_backbone" not in view["spec"]
    add_run(sweep, GRID[9])
    assert ONLINE.log_sweep(sweep) == address
    (view,) = server.views.values()
    assert "model_backbone" in view["spec"]
    view["spec"] = '{"version": 99}'
    assert ONLINE.log_sweep(sweep) == address
    assert list(server.views.values()) == [view]
    server.views.clear()
    assert ONLINE.log_sweep(sweep) != address
    assert len(server.views) == 1


@pytest.mark.parametrize("fault", [403, pytest.param(HANG, marks=slow)])
def test_a_refused_workspace_is_a_note_and_is_tried_again(cli, signers, server, fault):
    server.faults["workspace"] = fault
    printed = cli(f"{TRAIN} data.manifest={signers}")
    assert "Only the workspace is missing" in printed
    assert (len(server.runs), len(server.views)) == (2, 0)
    server.faults.clear()
    assert "W&B workspace: " in cli(f"{TRAIN} data.manifest={signers}")
    assert (len(server.runs), len(server.views)) == (2, 1)


def test_a_run_that_the_calling_program_has_open_stays_open(server, sweep):
    add_run(sweep, GRID[0])
    quiet = wandb.Settings(x_disable_stats=True, x_disable_meta=True, x_disable_machine_info=True)
    with wandb.init(project="mine", name="mine", settings=quiet) as mine:
        log(sweep)
        mine.log({"later": 1})
    assert server.named()["mine"].summary["later"] == 1
    server.delete(server.named()["mine"])
    assert_whole(server, sweep)


def test_jobs_that_start_together_agree_on_the_group(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        names = pool.map(lambda _: wandb_folder.WandbFolder(tmp_path, "p").group(), range(8))
    assert len(set(names)) == 1


@slow
def test_parallel_jobs_send_each_run_once(signers, server, warm_cache, tmp_path):
    # In this process, joblib could reuse workers that know nothing of the stand-in.
    line = f"{TRAIN} -m data.manifest={signers} model.cost=1,2,3 hydra/launcher=joblib"
    in_new_process(*line.split(), f"cache_dir={warm_cache.root}", cwd=tmp_path)
    assert len(server.named()) == 3 + 1
    assert len({stored.fields["groupName"] for stored in server.runs.values()}) == 1
    assert {stored.state for stored in server.runs.values()} == {"finished"}


@slow
def test_train_keeps_its_results_when_the_server_stops_answering(cli, signers, server):
    server.faults["create"] = HANG
    line = f"{TRAIN} -m data.manifest={signers} model.cost=1,2,3 logger.timeout=2"
    assert "The results are saved" in cli(line, status=1)
    assert server.count("create") == 2
    assert Path("out/report.html").is_file()
    server.faults.clear()
    assert "Already done: 3" in cli(line)
    assert len(server.named()) == 3 + 1
