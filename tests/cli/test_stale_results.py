"""Whatever can change a result makes another run, and a damaged run is repaired."""

import os
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import dementia_lightning
from dementia_lightning.runs.sweep import Sweep
from tests.commands import CLIPS, PROGRAM, QUICK, all_predictions, edited, only_run, runs

MODEL = """
from dementia_lightning.models import SVM

class Mine(SVM):
    def __init__(self, views, flip_label=False, weights=None):
        super().__init__(views)
        self.sign = -1 if flip_label else 1

    def forward(self, batch):
        from lab.scales import scale

        return self.sign * scale() * super().forward(batch)
"""


@pytest.fixture
def line(signers):
    return f"train -m {QUICK} {CLIPS} data.manifest={signers} model=svm"


@pytest.fixture
def own(cli, line):
    Path("lab").mkdir()
    Path("lab/scales.py").write_text("from . import constants\nscale = lambda: constants.SCALE")
    Path("lab/constants.py").write_text("SCALE = 1")
    Path("stale_model.py").write_text(MODEL)
    Path("conf/model").mkdir(parents=True)
    Path("conf/model/mine.yaml").write_text("_target_: stale_model.Mine")
    return f"{line} model=mine"


def scores(run):
    return run.table("predictions")["score"].to_numpy()


def test_editing_what_a_model_imports_trains_anew_and_supersedes_the_old_run(cli, line, own):
    cli(line)
    cli(own)
    assert "Already done: 1" in cli(own)
    Path("lab/constants.py").write_text("SCALE = -1.0")
    assert "Already done" not in cli(own)
    new, old, _ = runs()
    assert scores(new) == pytest.approx(1 - scores(old))
    assert Sweep("out").superseded() == {old.name}
    Path("lab/constants.py").write_text("SCALE = 1")
    assert "Already done: 1" in cli(own)
    assert Sweep("out").superseded() == {new.name}


def test_every_key_of_a_users_own_counts_and_so_does_a_file_that_it_names(cli, own):
    cli(f"{own} model.flip_label=false,true")
    assert scores(runs()[0]) == pytest.approx(1 - scores(runs()[1]))
    Path("weights.txt").write_text("one")
    cli(f"{own} model.weights=weights.txt")
    assert "Already done" in cli(f"{own} model.weights=weights.txt")
    Path("weights.txt").write_text("two")
    assert "Already done" not in cli(f"{own} model.weights=weights.txt")


def test_a_data_key_that_ends_in_label_counts(cli, line):
    Path("labelled.py").write_text(
        "from dementia_lightning.data import BSLDataModule\n"
        "class Data(BSLDataModule):\n"
        "    def __init__(self, smooth_label=0, **rest): super().__init__(**rest)"
    )
    cli(f"{line} data._target_=labelled.Data data.smooth_label=0,0.1")
    assert sorted(run.info.settings["data.smooth_label"] for run in runs()) == [0, 0.1]


@pytest.mark.slow
def test_editing_a_built_in_model_in_a_checkout_trains_it_anew(cli, line, warm_cache):
    root = Path(dementia_lightning.__file__).parents[1]
    for folder in ("dementia_lightning", "conf"):
        shutil.copytree(root / folder, Path("checkout", folder))
    cli(line)
    file = Path("checkout/dementia_lightning/models/svm.py")
    file.write_text(file.read_text().replace("return similarity @", "return -similarity @"))
    words = [*PROGRAM, *line.split(), f"cache_dir={warm_cache.root}"]
    subprocess.run(words, env={**os.environ, "PYTHONPATH": f"checkout:{root}"}, check=True)
    new, old = runs()
    assert abs(scores(new) - scores(old)).max() > 0.2
    assert Sweep("out").superseded() == {old.name}


@pytest.mark.slow
def test_a_recording_that_changes_during_a_sweep_stops_it(cli, signers, warm_cache):
    """Another process plans the job again, and must not train on something else."""
    sheet = edited(signers, "sheet.csv", list)
    Path("meddler.py").write_text(
        "import pathlib\nfrom dementia_lightning.models import SVM\n"
        "class Meddler(SVM):\n"
        "    def setup(self, stage):\n"
        "        rows = pathlib.Path('sheet.csv').read_text().splitlines()\n"
        "        pathlib.Path('sheet.csv').write_text('\\n'.join(rows[:12]))\n"
    )
    cli(f"prepare {CLIPS} data.manifest={sheet}")
    line = f"train {QUICK} {CLIPS} data.manifest={sheet} model=svm model._target_=meddler.Meddler"
    printed = cli(f"{line} hydra/launcher=joblib hydra.launcher.n_jobs=2", status=1)
    assert "changed during the sweep" in printed
    assert only_run().info.status == "pending"


def test_each_way_of_reading_the_data_has_its_own_metadata_baseline(cli, line):
    cli(f"{line} data.clip_seconds=5,10 baselines=true")
    found = {}
    for run in runs():
        found.setdefault(run.info.settings["model"], set()).add(run.table("recordings").to_csv())
    assert found["metadata"] == found["svm"]
    assert [len(found[model]) for model in ("svm", "demographics")] == [2, 1]


def cut_last_line(file):
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:-1]))


def flip_a_byte(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("predictions.csv", cut_last_line),
        ("metrics.json", flip_a_byte),
        ("fold-1/model.ckpt", flip_a_byte),
        ("fold-1/model.ckpt", Path.unlink),
        ("run.json", cut_last_line),
    ],
)
def test_a_damaged_run_is_refused_and_then_repaired_by_train(cli, line, name, damage):
    cli(line)
    run, whole = only_run(), all_predictions("out")
    untouched = (run.fold_path(0) / "model.ckpt").stat().st_mtime_ns
    damage(run.path / name)
    for command in ["export run=out", *["report output=out"] * ("ckpt" not in name)]:
        assert "to repair it" in cli(command, status=1)
    assert "Already done" not in cli(line)
    pd.testing.assert_frame_equal(all_predictions("out"), whole)
    assert (run.fold_path(0) / "model.ckpt").stat().st_mtime_ns == untouched
    cli("export run=out")


@pytest.mark.parametrize(
    "name", ["report.html", "leaderboard.csv", "comparison.json", "sweep.json"]
)
def test_train_overwrites_no_file_of_the_users(cli, line, name):
    Path("out").mkdir()
    Path("out", name).write_text('{"mine": 1}')
    assert f"{name} would be overwritten" in cli(line, status=1)
    assert [file.read_text() for file in Path("out").iterdir()] == ['{"mine": 1}']


def test_only_the_owner_can_read_what_holds_ids_paths_or_faces(cli, line, signers):
    before = os.umask(0o022)
    try:
        cli(f"{line} logger=csv model=shallow trainer.max_epochs=1")
        cli(f"check {CLIPS} data.manifest={signers}")
        cli(f"prepare {CLIPS} data.manifest={signers} output=tables")
        cli(f"predict run=out input={signers}")
    finally:
        os.umask(before)
    readable = {
        str(file)
        for file in Path().rglob("*")
        if file.is_file() and file.stat().st_size
        if all(part.stat().st_mode & 0o044 for part in (file, *file.parents[:-1]))
    }
    names = ("report.html", "leaderboard.csv", "comparison.json", "sweep.json")
    assert readable == {f"out/{name}" for name in names}
