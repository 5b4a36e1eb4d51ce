"""A sweep that is stopped, widened, broken or run twice at once ends as an undisturbed one does."""

import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest

from dementia_lightning.cache import ENTRIES
from dementia_lightning.experiment.estimate import FitCounter
from dementia_lightning.runs.folder import Run
from tests.commands import (
    CLIPS,
    PROGRAM,
    QUICK,
    TINY_FACES,
    all_predictions,
    edited,
    in_new_process,
    only_run,
    runs,
)

OWN_MODELS = """
import os
from dementia_lightning.models import Shallow

class Raises(Shallow):
    def forward(self, batch):
        raise ZeroDivisionError("a bug of my own")

class Dies(Shallow):
    def forward(self, batch):
        os.kill(os.getpid(), 9)
"""
# Room for half of the cache, then for the cache and one of the two checkpoints, then for all.
ON_A_GROWING_DISK = """
import os, sys
from dementia_lightning.cli.main import run
os.system("mkdir disk; mount -t tmpfs none disk")
print([os.system(f"mount -o remount,size={mb}m disk") or run(sys.argv[1:]) for mb in (6, 16, 64)])
os.system("cp -r disk/out after")
"""


def modified(folder, pattern):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob(pattern)}


def own_models():
    Path("conf/model").mkdir(parents=True)
    Path("broken_models.py").write_text(OWN_MODELS)
    for name in ("Raises", "Dies"):
        Path(f"conf/model/{name.lower()}.yaml").write_text(f"_target_: broken_models.{name}")


def test_a_widened_grid_trains_only_what_is_new(cli, signers):
    line = f"train -m {QUICK} {CLIPS} data.manifest={signers} model=shallow trainer.max_epochs=2"
    cli(line)
    before = modified("out", "model.ckpt")
    assert "Already done: 1." in cli(f"{line} optimizer=sgd,adam")
    assert before.items() < modified("out", "model.ckpt").items()
    assert len(runs()) == 2


def test_a_long_sweep_is_estimated_from_its_first_fit(tmp_path, capsys):
    study = SimpleNamespace(protocol=SimpleNamespace(fits=5))
    spec = SimpleNamespace(study=study, recipe=SimpleNamespace(checkpoints="all"))
    jobs = [SimpleNamespace(path=tmp_path / name, spec=spec) for name in "ab"]
    fits = FitCounter(jobs)
    assert (fits(), fits.total) == (0, 10)
    for fold in (0, 1):
        Run(jobs[0].path).mark_fold(fold, seconds=60, device="cpu")
        assert fits() == fold + 1
    assert capsys.readouterr().out.count("the other 9 are like it, they take 9 minutes") == 1


def test_an_interrupted_fold_starts_again_and_done_ones_do_not(cli, signers):
    line = f"train {QUICK} {CLIPS} data.manifest={signers} model=shallow trainer.max_epochs=2"
    cli(line)
    whole, run = all_predictions("out"), only_run()
    first = modified(run.fold_path(0), "*")
    (run.fold_path(1) / "predictions.csv").unlink()
    (run.fold_path(1) / "model.ckpt").write_text("half")
    run.update(status="running")
    assert "is running" in cli(f"export run={run.path}", status=1)
    cli(line)
    pd.testing.assert_frame_equal(all_predictions("out"), whole)
    assert modified(run.fold_path(0), "*") == first


def test_changed_data_is_a_new_run_and_prepares_only_what_changed(cli, signers, cache):
    line = f"train {QUICK} {CLIPS} model=svm data.manifest=people.csv cache_dir={cache.root}"
    edited(signers, "people.csv", lambda rows: rows[:10])
    cli(line)
    first, results, entries = (
        only_run(),
        modified("out", "metrics.json"),
        modified(cache.root, "index.json"),
    )
    shutil.copy(pd.read_csv(edited(signers, "people.csv", list))["recording"][11], "last.csv")
    edited(signers, "people.csv", lambda rows: [*rows[:11], {**rows[11], "recording": "last.csv"}])
    cli(line)
    assert entries.items() < modified(cache.root, "index.json").items()
    assert len(modified(cache.root, "index.json")) == len(entries) * 12 // 10

    Path("last.csv").write_text("\n".join(Path("last.csv").read_text().splitlines()[:-9]))
    printed = cli(line)
    assert "1 earlier group" in printed  # Of ten people.
    assert "1 superseded configuration" in printed  # Of the same twelve, before the cut.
    assert len({run.info.data_hash for run in runs()}) == 3
    assert runs()[0].name != first.name
    assert results.items() < modified("out", "metrics.json").items()


def test_a_failing_run_leaves_its_traceback_and_the_rest_go_on(cli, signers):
    own_models()
    printed = cli(f"train -m {QUICK} {CLIPS} data.manifest={signers} model=raises,svm", status=1)
    failed, done = runs()
    assert (failed.info.status, done.info.status) == ("failed", "done")
    assert "a bug of my own" in printed
    assert "broken_models.py" in (failed.path / "error.txt").read_text()
    leaderboard = pd.read_csv("out/leaderboard.csv").set_index("status")
    assert leaderboard["auroc"].isna().to_dict() == {"done": False, "failed": True}
    assert Path("out/report.html").is_file()


@pytest.mark.slow
def test_a_job_whose_process_dies_fails_alone(cli, signers, warm_cache):
    own_models()
    line = f"train -m {QUICK} {CLIPS} data.manifest={signers} cache_dir={warm_cache.root}"
    launcher = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    printed = in_new_process(*line.split(), "model=dies,svm", *launcher, status=1)
    assert [run.info.status for run in runs()] == ["failed", "done"]
    assert "its process died" in printed


@pytest.mark.slow
def test_a_cache_too_small_for_anything_changes_no_result(cli, faces, cache):
    line = (
        f"train -m {QUICK} {TINY_FACES} data.manifest={faces} model.backbone=resnet18.a1_in1k "
        "model.finetune=head trainer.max_epochs=1 optimizer=adam,sgd"
    )
    cli(line)
    cli(f"{line} output=small cache_dir={cache.root} cache_limit_gb=0")
    pd.testing.assert_frame_equal(all_predictions("small"), all_predictions("out"))
    assert not cache.stored()


def test_forgetting_a_participant_removes_all_of_theirs_and_nothing_else(cli, signers, cache):
    where = f"data.manifest={signers} cache_dir={cache.root}"
    cli(f"prepare {CLIPS} {where} output=tidy")
    cli(f"prepare data=bsl {where}")
    row = pd.read_csv(signers).iloc[3]
    before, theirs = set(cache.stored()), cache.digest(signers.parent / row["recording"])
    gone = edited(signers, "gone.csv", lambda rows: [{**rows[0], "recording": "x.csv"}, *rows[1:]])
    assert "11 recordings" in cli(f"cache forget={row['participant']} {where} data.manifest={gone}")
    assert {entry.folder.parent.name for entry in before - set(cache.stored())} == {theirs}
    assert not list(cache.root.glob(f"*/{theirs}/*"))
    assert "0 recordings" in cli(f"cache trim=true cache_limit_gb=0 cache_dir={cache.root}")
    assert pd.read_csv("tidy/measures.csv")[["d1", "active"]].count().tolist() == [24, 24]


def test_two_commands_on_one_cold_cache_prepare_each_recording_once(tmp_path, signers, cache):
    counting = (
        "import sys\nfrom dementia_lightning.features.signing import SigningClips as S\n"
        "from dementia_lightning.cli.main import main\nextract = S.extract\n"
        "S.extract = lambda *a: print('EXTRACT', flush=True) or extract(*a)\nmain()"
    )
    words = f"prepare {CLIPS} data.manifest={signers} cache_dir={cache.root}".split()
    both = [
        subprocess.Popen([PROGRAM[0], "-c", counting, *words], stdout=subprocess.PIPE, text=True)
        for _ in range(2)
    ]
    assert sum(process.communicate()[0].count("EXTRACT") for process in both) == 12
    assert [process.returncode for process in both] == [0, 0]


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None
        time.sleep(0.05)


@pytest.mark.slow
def test_ctrl_c_leaves_no_process_behind(tmp_path, signers, warm_cache):
    line = (
        f"train -m {QUICK} {CLIPS} data.manifest={signers} cache_dir={warm_cache.root} seed=0,1 "
        "model=shallow trainer.max_epochs=1000000 hydra/launcher=joblib hydra.launcher.n_jobs=2"
    )
    process = subprocess.Popen([*PROGRAM, *line.split()], cwd=tmp_path, stderr=subprocess.PIPE)
    wait_for(
        lambda: any(b"running" in f.read_bytes() for f in tmp_path.glob("out/*/run.json")), process
    )
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)
    assert b"Traceback" not in process.communicate()[1]  # It ends once no child holds the pipe.
    assert process.returncode == 130
    assert len(children) >= 2
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.wait(30) if child.status() != psutil.STATUS_ZOMBIE else None


@pytest.mark.needs("namespaces")
@pytest.mark.slow
def test_a_full_disk_gets_a_clear_message_and_spoils_nothing(cli, signers, tmp_path):
    line = f"train {QUICK} {CLIPS} data.manifest={signers} model=shallow model.input=pixels"
    line += " trainer.max_epochs=1"
    cli(line)
    words = f"{line} output=disk/out cache_dir=disk/cache".split()
    command = ["unshare", "-rm", PROGRAM[0], "-c", ON_A_GROWING_DISK, *words]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.endswith("[1, 1, 0]\n"), done.stderr
    assert done.stderr.count("The disk is full") == 2
    assert "Traceback" not in done.stderr
    pd.testing.assert_frame_equal(all_predictions("after"), all_predictions("out"))


@pytest.mark.slow
def test_twenty_kills_change_nothing(cli, faces, tmp_path):
    """Four sweeps are each killed five times, at random moments of each stage."""
    line = (
        f"train -m {TINY_FACES} data.manifest={faces} protocol.folds=2 optimizer=adam,ranger "
        "model.streams=[flow_x] trainer.max_epochs=2"
    ).split()
    in_new_process(*line, "output=whole", "cache_dir=whole-cache")
    expected, draw, stages = all_predictions("whole"), random.Random(0), []

    def stage():
        if not Path("out").exists():
            return "preparing" if Path(f"cache/{ENTRIES}").exists() else None
        done = Path("out/sweep.json").exists() and {r.info.status for r in runs()} == {"done"}
        return "reporting" if done else "training"

    def finish():
        in_new_process(*line, "output=out", "cache_dir=cache")
        pd.testing.assert_frame_equal(all_predictions("out"), expected)
        assert len(list(Path("out/wandb").rglob("*.wandb"))) == len(runs()) + 1
        shutil.rmtree("out"), shutil.rmtree("cache")

    for wanted, within in (
        [("preparing", 0.5)] * 2 + [("training", 3)] * 2 + [("reporting", 0.8)]
    ) * 4:
        command = [*PROGRAM, *line, "output=out", "cache_dir=cache"]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True)
        process.stdout.readline()  # Its first line comes when it has started.
        order = [None, "preparing", "training", "reporting"]
        wait_for(lambda: order.index(stage()) >= order.index(wanted), process)  # noqa: B023
        time.sleep(draw.uniform(0, within))
        stages.append(stage())
        os.killpg(process.pid, signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
        if wanted == "reporting":
            finish()
    print(pd.Series(stages).value_counts())
    assert set(stages) == {"preparing", "training", "reporting"}
