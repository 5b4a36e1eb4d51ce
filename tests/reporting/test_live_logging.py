"""Watching a sweep: W&B against its stand-in, TensorBoard, other loggers and the terminal."""

import os
import re
import socket
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import SESSION_START_INFO_TAG
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

from dementia_lightning.runs.sweep import Sweep
from tests.commands import CLIPS, all_predictions, auroc, in_new_process, only_run, runs
from tests.reporting.offline import offline_runs
from tests.reporting.online import MARKER, WRITES, assert_anonymous, assert_whole, slow, sync
from tests.reporting.wandb_server import HANG

SHALLOW = f"train {CLIPS} model=shallow trainer.max_epochs=3 protocol.folds=2 baselines=false"
BOTH = "logger=[wandb,tensorboard] logger.mode=online"
STEP_IN_CODE = """
import os, sys, time
from lightning import Callback

def kill():
    if os.environ.get("KILL"):
        time.sleep(3)
        os.kill(os.getpid(), 9)

class StepIn(Callback):
    def on_train_batch_start(self, trainer, model, batch, index):
        if (trainer.datamodule.fold.number, trainer.current_epoch, index) == (1, 2, 0):
            getattr(sys, "step_in", kill)()
"""
OWN_LOGGER = """
import json
from lightning.pytorch.loggers import Logger

class Lines(Logger):
    name, version = "lines", 0

    def __init__(self, run_name, file):
        super().__init__()
        self.run_name, self.file = run_name, file

    def log_metrics(self, metrics, step=None):
        with open(self.file, "a") as file:
            print(json.dumps({"name": self.run_name, **metrics}), file=file)

    log_hyperparams = log_metrics
"""


@pytest.fixture
def train(cli, signers, server, monkeypatch):
    """Trains a small network, and calls `action` as the last epoch of its last fold starts."""
    monkeypatch.setenv("WANDB__FILE_STREAM_TRANSMIT_INTERVAL", "1")
    Path("step_in.py").write_text(STEP_IN_CODE)
    line = f"{SHALLOW} data.manifest={signers} output=out +callbacks.own._target_=step_in.StepIn"

    def command(more, action=lambda: None, **options):
        monkeypatch.setattr(sys, "step_in", action, raising=False)
        return cli(f"{line} {more}", **options)

    command.line = line
    return command


def fail():
    raise RuntimeError(MARKER)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def tensorboard():
    """The only run's name, settings and scalars, as TensorBoard reads them."""
    (folder,) = Path("out/tensorboard").iterdir()
    events = EventAccumulator(str(folder)).Reload()
    stored = events.PluginTagToContent("hparams")[SESSION_START_INFO_TAG]
    settings = HParamsPluginData.FromString(stored).session_start_info.hparams
    scalars = {tag: [e.value for e in events.Scalars(tag)] for tag in events.Tags()["scalars"]}
    return folder.name, settings, scalars


def assert_in_tensorboard(run):
    name, settings, scalars = tensorboard()
    assert name == f"{run.name} [synthetic]"
    assert settings["trainer_max_epochs"].number_value == 3
    assert (scalars["result/failed"], scalars["result/auroc"]) == ([0], [pytest.approx(auroc(run))])
    curves = run.table("curves").set_index(["repeat", "fold", "epoch"])
    for key, values in curves.items():
        assert scalars[f"{key}/fold_0"] + scalars[f"{key}/fold_1"] == pytest.approx(list(values))
        assert scalars[key] == pytest.approx(list(values.groupby("epoch").mean()))


def test_curves_arrive_while_the_run_trains_and_its_results_join_them(
    train, server, signers, tmp_path
):
    seen = {}

    def look():
        (stored,) = server.runs.values()
        wait_for(lambda: len(stored.history) == 5)
        seen.update(id=stored.id, state=stored.state, status=only_run().info.status)
        seen.update(wandb=stored.history, board=tensorboard()[2])

    printed = train(f"{BOTH} callbacks=validation", look)
    run = only_run()
    assert (seen["state"], seen["status"]) == ("running", "running")
    for key in ("train_loss", "val_loss", "val_auroc"):
        early = pytest.approx(list(run.table("curves")[key][:5]))
        assert [row[f"{key}_fold_{n // 3}"] for n, row in enumerate(seen["wandb"])] == early
        assert seen["board"][f"{key}/fold_0"] + seen["board"][f"{key}/fold_1"] == early
    assert_whole(server, Sweep("out"))
    assert server.named()[f"{run.name} [synthetic]"].id == seen["id"]
    assert_in_tensorboard(run)
    assert f"tensorboard --logdir {tmp_path}/out/tensorboard" in printed
    assert "wandb:" not in printed

    people = [f'"{name}' for name in pd.read_csv(signers)["participant"]]
    assert_anonymous(server, tmp_path, signers.parent, *people)
    (file,) = Path("out/tensorboard").rglob("events*")
    assert socket.gethostname() not in file.name
    assert not any(str(path).encode() in file.read_bytes() for path in (tmp_path, signers.parent))

    sent = server.count(*WRITES)
    train(f"{BOTH} callbacks=validation")
    assert (server.count(*WRITES), list(Path("out/tensorboard").rglob("events*"))) == (sent, [file])


@slow
def test_being_watched_changes_no_score(train, server):
    train(BOTH)
    train("logger=none output=unwatched")
    pd.testing.assert_frame_equal(all_predictions("out"), all_predictions("unwatched"))


@pytest.mark.parametrize("repeats_itself", [True, pytest.param(False, marks=slow)])
def test_a_failed_run_is_marked_and_then_goes_on_with_each_epoch_once(
    train, server, repeats_itself
):
    printed = train(BOTH, fail, status=1)
    name = f"{only_run().name} [synthetic]"
    assert re.search(rf"^failed +model=shallow \({only_run().name}\)", printed, re.MULTILINE)
    first = server.named()[name]
    assert (first.state, len(first.history)) == ("failed", 5)
    assert tensorboard()[2]["result/failed"] == [1]
    assert_anonymous(server)
    if not repeats_itself:  # As on a GPU.
        first.summary["train_loss_fold_1"] = first.rows[4]["train_loss_fold_1"] = 9.0
    train(BOTH)
    assert_whole(server, Sweep("out"))
    assert (server.named()[name] is first) == repeats_itself
    assert_in_tensorboard(only_run())


@slow
def test_a_killed_run_goes_on_in_the_same_wandb_run(train, server, warm_cache):
    words = [*f"{train.line} {BOTH}".split(), f"cache_dir={warm_cache.root}"]
    in_new_process(*words, status=-9, env={**os.environ, "KILL": "1"})
    (first,) = server.runs.values()
    assert len(first.history) == 5
    assert first.state != "finished"
    in_new_process(*words)
    assert_whole(server, Sweep("out"))
    assert server.named()[first.name] is first
    assert_in_tensorboard(only_run())


@slow
def test_an_offline_run_that_failed_is_replaced_by_its_result(train, server):
    def upload(printed):
        sync(re.search("To upload to W&B: .*", printed)[0])

    upload(train("logger=wandb", fail, status=1))
    assert server.named()[f"{only_run().name} [synthetic]"].state == "failed"
    upload(train("logger=wandb"))
    assert len(offline_runs(Sweep("out"))) == 2
    assert_whole(server, Sweep("out"))


@slow
@pytest.mark.parametrize("kind", ["create", "stream"])
def test_a_server_that_stops_answering_loses_no_training_and_no_epoch(train, server, kind):
    server.faults[kind] = HANG
    assert "The results are saved" in train(f"{BOTH} logger.timeout=2", status=1)
    assert_in_tensorboard(only_run())
    server.faults.clear()
    assert "Already done: 1" in train(BOTH)
    assert_whole(server, Sweep("out"))


@slow
@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_parallel_jobs_are_each_one_run_and_one_line(
    signers, server, warm_cache, tmp_path, launcher
):
    line = f"{SHALLOW} -m {BOTH} data.manifest={signers} seed=0,1,2 hydra/launcher={launcher}"
    words = [*line.split(), "output=out", f"cache_dir={warm_cache.root}"]
    printed = in_new_process(*words, cwd=tmp_path)
    assert sorted(re.findall(r"^AUROC .* seed=(\d)", printed, re.MULTILINE)) == ["0", "1", "2"]
    assert len(server.named()) == 3 + 1
    for run in runs(tmp_path / "out"):
        stored = server.named()[f"{run.name} [synthetic]"]
        assert (stored.state, len(stored.history)) == ("finished", 2 * 3 + 3 + 1)
        assert stored.summary["participant_auroc"] == auroc(run)


def test_each_run_ends_with_its_swept_values_and_score(cli, signers):
    line = f"train -m {CLIPS} data.manifest={signers} model=svm protocol.folds=2 logger=none"
    printed = cli(f"{line} output=out model.cost=0.01,10")
    lines = re.findall(r"^AUROC (\S+) \(.*\) +(.*) \[synthetic\]$", printed, re.MULTILINE)
    labels = {run: f"model={run.info.settings['model']}" for run in runs()}
    costs = {run: f" model.cost={run.info.settings.get('model.cost')}" for run in labels}
    assert sorted(lines) == sorted(
        (f"{auroc(run):.2f}", label + costs[run] * (not run.info.baseline))
        for run, label in labels.items()
    )
    again = cli(f"{line} output=out model.cost=0.01,10,3")
    assert re.findall(r"^AUROC .*\) +(.*) \[", again, re.MULTILINE) == ["model=svm model.cost=3"]


def test_any_lightning_logger_gets_a_name_the_settings_and_the_folds_score(train):
    Path("lines.py").write_text(OWN_LOGGER)
    Path("conf/logger").mkdir(parents=True)
    Path("conf/logger/lines.yaml").write_text("_target_: lines.Lines\nfile: lines.jsonl")
    assert "indent its keys under `lines:`" in train("logger=[lines,wandb]", status=1)
    assert "Nothing in this train command reads logger.mode" in train(
        "logger=tensorboard logger.mode=online", status=1
    )
    assert 'Did you mean "lines"' in train("logger=[csv,line]", status=1)
    train("logger=[csv,lines]")
    run, logged = only_run(), pd.read_json("lines.jsonl", lines=True)
    assert list(logged["name"].unique()) == [f"{run.name}-fold-{n}" for n in range(2)]
    assert list(logged["model"].dropna()) == ["shallow"] * 2
    assert list(logged["train_loss"].dropna()) == pytest.approx(run.table("curves")["train_loss"])
    assert logged["test_auroc"].mean() == pytest.approx(auroc(run))  # The folds are of one size.
    train("logger=csv logger.name=own output=named")
    assert len(list(Path("named").glob("*/fold-*/own/metrics.csv"))) == 2


@slow
def test_lightnings_own_wandb_logger_has_a_run_for_each_fold(train, server):
    Path("conf/logger").mkdir(parents=True)
    quiet = "settings: {x_disable_stats: true, x_disable_meta: true, x_disable_machine_info: true}"
    Path("conf/logger/own.yaml").write_text(
        f"_target_: lightning.pytorch.loggers.WandbLogger\n{quiet}"
    )
    train("logger=own")
    assert set(server.named()) == {f"{only_run().name}-fold-{n}" for n in range(2)}
    assert {stored.state for stored in server.runs.values()} == {"finished"}
