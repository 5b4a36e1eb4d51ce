"""What W&B has after an upload fails, a run changes, or one is deleted."""

import json
import shutil
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest

from dementia_lightning.errors import UserError
from dementia_lightning.reporting import wandb_client, wandb_folder
from dementia_lightning.reporting.wandb_log import WandbLogger
from tests.reporting.online import (
    IMPATIENT,
    ONLINE,
    assert_whole,
    log,
    slow,
    sync,
)
from tests.reporting.sweeps import GRID, add_run, cohort, scored
from tests.reporting.wandb_server import HANG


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


def test_a_background_process_that_never_ends_is_not_waited_for(server, sweep, monkeypatch):
    add_run(sweep, GRID[0])
    with monkeypatch.context() as patch, wandb_client.session("") as wandb:
        patch.setattr(wandb_client, "_SECONDS_TO_STOP", 0.2)
        wandb.setup()
        (service,) = (c for c in psutil.Process().children() if c.name() == "wandb-core")
        service.suspend()
        wandb_client.stop_service()
    assert not service.is_running()
    log(sweep)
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
    assert [row["_step"] for row in cut.history] == list(range(5 * 4 + 4 + 1))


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
