"""Online logging and `wandb sync`, with the real client and a stand-in server."""

import json
import os
import pty
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
import wandb

from dementia_lightning.errors import UserError
from dementia_lightning.reporting import wandb_folder
from dementia_lightning.reporting.wandb_log import WandbLogger
from dementia_lightning.runs.sweep import Sweep
from tests.commands import CLIPS, in_new_process, runs
from tests.reporting.sweeps import GRID, add_run, cohort, scored
from tests.reporting.wandb_server import HANG, serving

MARKER = "zqmarker"
ONLINE, IMPATIENT = WandbLogger("online"), WandbLogger("online", timeout=2)
WRITES = ("create", "stream", "upload", "workspace")
TRAIN = f"train {CLIPS} model=svm protocol.folds=2 baselines=false output=out logger.mode=online"
slow = pytest.mark.slow


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path / "home") as started:
        yield started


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
    found = server.named()
    assert set(found) == {"summary", *(run.name for run in sweep.runs())}
    assert {stored.state for stored in found.values()} == {"finished"}
    assert {row["run"] for row in found["summary"].table("leaderboard")} == set(found) - {"summary"}
    for run in sweep.runs():
        stored, curves = found[run.name], run.table("curves")
        assert stored.summary["participant_auroc"] == run.metrics["participant"]["auroc"]["value"]
        losses = [row["train_loss"] for row in stored.history if "train_loss" in row]
        means = curves.groupby("epoch")["train_loss"].mean() if len(curves) else []
        assert losses == pytest.approx(list(means))
        assert stored.summary.get("train_loss") == (losses[-1] if losses else None)
        assert stored.table("roc_table")[-1]["tpr"] == 1


def assert_anonymous(server, *secrets):
    for secret in (MARKER, sys.prefix, Path(__file__).parents[2], *secrets):
        assert str(secret) not in server.received()
    for stored in server.runs.values():
        assert stored.fields["program"] == "dementia-lightning"
        assert stored.fields.get("host", "anonymous") == "anonymous"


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


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        ("create", 403),
        ("upload", 403),
        ("stream", 400),
        ("stream", HANG),
        *(pytest.param(kind, HANG, marks=slow) for kind in ("create", "read", "upload", "other")),
        *(pytest.param(kind, 500, marks=slow) for kind in ("create", "read", "upload", "stream")),
    ],
)
def test_a_run_that_does_not_arrive_is_an_error_and_is_sent_again(server, sweep, kind, fault):
    run = add_run(sweep, GRID[0])
    server.faults[kind] = fault
    started = time.monotonic()
    with pytest.raises(UserError, match=r"^W&B failed: .*\nThe results are saved"):
        IMPATIENT.log_run(run)
    assert time.monotonic() - started < 15
    server.faults.clear()
    log(sweep)
    assert_whole(server, sweep)


@pytest.mark.parametrize("size", [3, pytest.param(27, marks=slow)])
def test_a_dead_server_is_waited_for_once_and_its_runs_are_sent_later(server, sweep, size):
    server.faults["all"] = HANG
    for settings in GRID[:size]:
        with suppress(UserError):
            IMPATIENT.log_run(add_run(sweep, settings))
    assert len(server.requests) == 1
    server.faults.clear()
    ONLINE.log_sweep(sweep)
    assert_whole(server, sweep)


def test_jobs_try_again_once_the_pause_is_over(server, sweep, monkeypatch):
    first, second = (add_run(sweep, settings) for settings in GRID[:2])
    server.faults["all"] = 401
    with pytest.raises(UserError):
        ONLINE.log_run(first)
    server.faults.clear()
    ONLINE.log_run(second)
    assert not server.runs
    monkeypatch.setattr(wandb_folder, "_PAUSE_SECONDS", 0)
    ONLINE.log_run(second)
    assert set(server.named()) == {second.name}


def test_a_new_summary_keeps_nothing_of_the_old(server, sweep, monkeypatch):
    monkeypatch.setenv("WANDB_RESUME", "allow")
    rng, inside, outside = np.random.default_rng(0), cohort(), cohort(6, 6, "x")
    folds = [scored(outside, rng, split="external").assign(fold=n) for n in range(5)]
    predictions = pd.concat([scored(inside, rng), *folds])
    first = add_run(sweep, GRID[0], pd.concat([inside, outside]), predictions=predictions)
    ONLINE.log_sweep(sweep)
    old = server.named()["summary"]
    assert "external_auroc" in old.summary
    shutil.rmtree(first.path)
    second = add_run(sweep, GRID[1], info={"comparable": "b"})
    ONLINE.log_sweep(sweep)
    new = server.named()["summary"]
    assert new is old
    assert (new.summary["best_run"], new.config["comparable"]) == (second.name, "b")
    assert [row["run"] for row in new.table("leaderboard")] == [second.name]
    assert "external" not in json.dumps([new.summary, new.history])
    assert "leaderboard" not in json.dumps(new.history)


def test_a_run_cut_off_midway_gets_each_epoch_once(server, sweep):
    run = add_run(sweep, GRID[0])
    ONLINE.log_run(run)
    cut = server.named()[run.name]
    cut.rows, cut.summary, cut.state = {0: cut.rows[0], 1: cut.rows[1]}, cut.rows[1], "crashed"
    log(sweep)
    assert_whole(server, sweep)
    assert server.named()[run.name] is cut
    assert [row["_step"] for row in cut.history] == [0, 1, 2, 3, 4]


def test_a_run_that_was_trained_again_shows_only_its_new_curves(server, sweep):
    run = add_run(sweep, GRID[0])
    log(sweep)
    run.write_table("curves", run.table("curves").eval("train_loss = train_loss * 2"))
    log(sweep)
    assert_whole(server, sweep)


def test_runs_deleted_in_the_browser_come_back_once(server, sweep):
    add_run(sweep, GRID[0])
    log(sweep)
    for _ in range(2):
        for stored in server.named().values():
            server.delete(stored)
        log(sweep)
        assert_whole(server, sweep)
    assert len(list(sweep.path.glob("wandb/run-*"))) == 2


@slow
def test_sync_gives_up_on_a_deleted_run_and_online_mode_restores_it(server, sweep):
    add_run(sweep, GRID[0])
    sync(log(sweep, WandbLogger()))
    server.delete(server.named()["summary"])
    add_run(sweep, GRID[1])
    sync(log(sweep, WandbLogger()))
    assert set(server.named()) == {run.name for run in sweep.runs()}
    log(sweep)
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
