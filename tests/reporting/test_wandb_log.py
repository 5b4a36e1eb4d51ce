import os
import shlex
import socket
import subprocess
import sys

import numpy as np
import psutil
import pytest
import wandb

from dementia_lightning.errors import UserError
from dementia_lightning.reporting.wandb_log import WandbLogger
from dementia_lightning.reporting.wandb_workspace import workspace
from dementia_lightning.runs.sweep import Sweep
from tests.reporting.offline import offline_runs
from tests.reporting.sweeps import GRID, add_baselines, add_run, cohort

MARKER = "zqmarker"
LOG = f"""
import socket, sys
socket.gethostname = lambda: "{MARKER}-host"
from dementia_lightning.reporting.wandb_log import WandbLogger
from dementia_lightning.runs.sweep import Sweep
sweep, logger = Sweep(sys.argv[1]), WandbLogger()
for run in sweep.runs():
    logger.log_run(run)
print(logger.log_sweep(sweep), "wandb" in sys.modules, sep="\\n")
"""


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    for name in ("WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / MARKER))


def log(sweep):
    for run in sweep.runs():
        WandbLogger().log_run(run)
    WandbLogger().log_sweep(sweep)
    return {run.run.display_name: run for run in offline_runs(sweep)}


def test_each_run_is_logged_once_with_its_own_figures(sweep):
    runs = [add_run(sweep, GRID[n], signal=n, repeats=2) for n in range(2)]
    add_baselines(sweep, info={"synthetic": True})
    failed = add_run(sweep, GRID[2], info={"status": "failed"})
    before = set(psutil.Process().children())
    logged = log(sweep)
    assert set(psutil.Process().children()) <= before
    assert len(offline_runs(sweep)) == len(logged) == 6
    assert [name for name, run in logged.items() if run.failed] == [failed.name]
    assert len({run.run.run_group for run in logged.values()}) == 1
    assert sum(list(run.run.tags) == ["synthetic"] for run in logged.values()) >= 2
    for run in runs:
        found, auroc = logged[run.name], run.metrics["participant"]["auroc"]
        assert found.config["optimizer_lr"] == run.info.settings["optimizer.lr"]
        assert found.summary["participant_auroc"] == auroc["value"]
        assert found.summary["participant_auroc_low"] == auroc["low"]
        assert found.summary["sample_f1"] == run.metrics["sample"]["f1"]["value"]
        curve = run.table("curves").query("repeat == 1 and fold == 2").sort_values("epoch")
        losses = [row["train_loss_fold_7"] for row in found.history if "train_loss_fold_7" in row]
        assert losses == list(curve["train_loss"])
        tpr, fpr = ([row[name] for row in found.table("roc")] for name in ("tpr", "fpr"))
        assert np.trapezoid(tpr, fpr) == pytest.approx(auroc["value"], abs=1e-3)
        cells = {(c["Actual"], c["Predicted"]): c["nPredictions"] for c in found.table("confusion")}
        assert cells["MCI", "MCI"] / 13 == pytest.approx(found.summary["participant_sensitivity"])
        assert "wandb/area-under-curve" in found.sent()


def test_the_summary_is_replaced_only_when_results_change(sweep):
    add_run(sweep, GRID[0], signal=0)
    first = log(sweep)["summary"]
    assert log(sweep)["summary"].records == first.records
    better = add_run(sweep, GRID[1], signal=9)
    second = log(sweep)["summary"]
    assert len(offline_runs(sweep)) == 3
    assert second.run.run_id == first.run.run_id
    assert second.summary["best_run"] == better.name
    assert [row["rank"] for row in second.table("leaderboard")] == [1, 2]


def test_a_kill_midway_leaves_one_run_after_a_repeat(sweep):
    add_run(sweep, GRID[0])
    kill = "import os, wandb; wandb.plot_table = lambda *_: os.kill(os.getpid(), 9)\n"
    killed = subprocess.run([sys.executable, "-c", kill + LOG, sweep.path], capture_output=True)
    assert killed.returncode == -9
    assert len(list(sweep.path.glob("wandb/offline-*"))) == 1
    log(sweep)
    assert [run.finished for run in offline_runs(sweep)] == [True, True]


def test_offline_logging_is_quiet_private_and_makes_no_connection(tmp_path):
    sweep = Sweep(tmp_path / f"{MARKER} runs")
    add_run(sweep, GRID[0], cohort(prefix=MARKER, site=MARKER))
    add_run(sweep, GRID[1], info={"status": "failed", "error": MARKER})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        environment = {
            **{k: v for k, v in os.environ.items() if "proxy" not in k.lower()},
            **dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "WANDB_BASE_URL"], address),
            **dict.fromkeys(["USER", "LOGNAME", "WANDB_USERNAME"], MARKER),
            "WANDB_MODE": "online",
            "WANDB_ERROR_REPORTING": "true",
        }
        first, again = (
            subprocess.run(
                [sys.executable, "-c", LOG, sweep.path],
                env=environment,
                cwd=sweep.path,
                capture_output=True,
                text=True,
                check=True,
            )
            for _ in range(2)
        )
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    advice, _ = first.stdout.splitlines()
    assert shlex.split(advice)[-3:] == ["wandb", "sync", f"{sweep.path}/wandb/offline-*"]
    assert first.stderr == ""
    assert again.stdout.splitlines() == [advice, "False"]
    sent = [run.sent() for run in offline_runs(sweep)]
    assert len(sent) == 3
    assert not any(
        secret in text for text in sent for secret in (MARKER, str(tmp_path), sys.prefix)
    )


def test_a_refusal_becomes_one_message_and_is_tried_again(sweep, monkeypatch):
    def refuse(**_):
        raise wandb.errors.CommError("no route")

    run = add_run(sweep, GRID[0])
    with monkeypatch.context() as patch:
        patch.setattr(wandb, "init", refuse)
        with pytest.raises(UserError, match="no route\nThe results are saved"):
            WandbLogger().log_run(run)
    assert run.name in log(sweep)


def test_an_unknown_mode_is_refused():
    with pytest.raises(UserError, match='Did you mean "online"'):
        WandbLogger(mode="onlin")


def test_the_workspace_shows_this_sweep_by_the_keys_that_are_logged():
    view = workspace("team", "project", "sweep-1", "group-a", ["model.backbone"])
    spec = view._to_model().spec.model_dump_json()
    for name in ("sweep-1", "group-a", "config:model_backbone", "participant_auroc", "roc_table"):
        assert name in spec
