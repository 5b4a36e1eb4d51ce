"""Which run `predict` and `export` take, and what they check before they use it."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from dementia_lightning.cli.main import run
from dementia_lightning.reporting.choice import find_run
from tests.commands import CLIPS, QUICK, TINY_FACES, edited, only_run, runs

MODEL = """\
from dementia_lightning.models import SVM
from helpers import scale


class Mine(SVM):
    def __init__(self, views, input="measures", cost=1.0, notes=""):
        super().__init__(views, input, cost)

    def forward(self, batch):
        return scale(super().forward(batch))
"""


@pytest.fixture(scope="module")
def trained(signers, warm_cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    line = f"train -m {CLIPS} data.manifest={signers} model=svm model.cost=1,0.1 logger=none"
    assert run(f"{line} protocol.folds=2 output={folder} cache_dir={warm_cache.root}".split()) == 0
    return folder


@pytest.fixture
def best(cli, trained):
    """The name of the best run in `out`, a sweep of two models and the baselines."""
    shutil.copytree(trained, "out")
    return json.loads(Path("out/comparison.json").read_text())["best"]["run"]


@pytest.fixture
def side_run(signers):
    return f"train {CLIPS} data.manifest={signers} logger=none baselines=false output=out"


def test_a_side_run_makes_export_ask_and_the_winner_keeps_its_corrected_score(cli, best, side_run):
    cli(f"{side_run} model=svm protocol.folds=3")
    printed = cli("export run=out", status=1)
    offered = [line.strip() for line in printed.splitlines() if line.startswith("  run=")]
    assert len(offered) == 2
    assert not Path("bundle").exists()
    (winner,) = (word for word in offered if word.endswith(best))
    assert f"Exported {best}" in cli(f"export {winner}")
    assert "the best of 2 configurations" in Path("bundle/MODEL_CARD.md").read_text()


def test_baselines_debug_runs_bundles_and_a_stale_comparison_do_not_compete(cli, best, side_run):
    cli("export run=out output=out/bundle")
    cli(f"{side_run} model=svm debug=true")
    cli(f"{side_run} model=metadata protocol.folds=3")
    assert json.loads(Path("out/comparison.json").read_text())["best"]["run"] != best
    assert f"Exported {best}" in cli("export run=out")


def test_a_baseline_is_used_only_when_it_is_named(cli, best, signers):
    for model in Path("out").glob("svm-*"):
        shutil.rmtree(model)
    printed = cli(f"predict run=out input={signers}", status=1)
    assert "only baselines" in printed
    (offered,) = (line for line in printed.splitlines() if line.startswith("  run="))
    assert "itself a baseline" in " ".join(cli(f"predict {offered} input={signers}").split())


@pytest.mark.parametrize("status", ["pending", "running", "failed"])
def test_an_unfinished_sweep_is_not_taken_unasked(cli, best, status):
    next(r for r in runs() if not r.info.baseline and r.name != best).update(status=status)
    printed = cli("export run=out", status=1)
    assert "is unfinished" in printed
    assert f"out/{best}" in printed


def test_a_runner_up_is_not_called_corrected(cli, best):
    other = next(r for r in runs() if not r.info.baseline and r.name != best)
    printed = " ".join(cli(f"export run={other.path}").split())
    assert "It is not the best of its sweep" in printed
    assert "corrected" not in printed


def test_edited_code_is_refused_and_its_run_is_superseded(cli, signers):
    Path("mine.py").write_text(MODEL)
    Path("helpers.py").write_text("def scale(x):\n    return x\n")
    train = f"train {QUICK} {CLIPS} data.manifest={signers} model=svm model._target_=mine.Mine"
    cli(train)
    old = only_run()
    cli("export run=out")
    Path("helpers.py").write_text("def scale(x):\n    return -2 * x\n")
    changed = "The code in helpers has changed"
    for line in (f"predict run=bundle input={signers}", "export run=out output=again"):
        assert changed in cli(line, status=1)
        assert changed in " ".join(cli(f"{line} allow_changed_code=true").split())
    for file in ("scores/predictions.csv", "scores/predictions.html", "again/MODEL_CARD.md"):
        assert changed in Path(file).read_text()

    cli(train)  # The edit turned the scores around, so the old run has the higher AUROC.
    board = pd.read_csv("out/leaderboard.csv").set_index("run")
    assert board["auroc"].idxmax() == old.name != find_run("out").name
    printed = cli(f"export run={old.path} output=old allow_changed_code=true")
    assert "It is superseded" in " ".join(printed.split())

    cli(f"{train} +model.notes={Path('notes.txt').absolute()} output=with-path")
    assert "a path in its setting notes" in cli("export run=with-path output=new", status=1)


def test_a_damaged_run_or_bundle_is_refused(cli, best, signers):
    cli("export run=out")
    files = [f for f in Path("bundle").rglob("*.*") if f.name not in ("MODEL_CARD.md", "run.json")]
    assert {file.suffix for file in files} == {".ckpt", ".json", ".tflite"}
    for file in files:
        whole = file.read_bytes()
        file.write_bytes(whole + b" ")
        printed = cli(f"predict run=bundle input={signers}", status=1)
        assert f"{file} is missing or damaged" in printed
        file.write_bytes(whole)
    Path(f"out/{best}/fold-0/model.ckpt").write_bytes(Path("bundle/fold-1/model.ckpt").read_bytes())
    for line in ("export run=out output=again", f"predict run=out input={signers}"):
        assert "model.ckpt is missing or damaged" in cli(line, status=1)


def test_a_model_that_stores_faces_is_not_exported(cli, faces):
    cli(f"train {QUICK} {TINY_FACES} data.manifest={faces} model=svm model.input=pixels")
    assert "faces can be recovered" in cli("export run=out", status=1)
    assert not Path("bundle").exists()


def test_sweeps_on_faces_and_on_signing_rank_together(cli, faces, signers):
    people = pd.read_csv(faces)[["participant", "label"]].to_dict("records")
    same = edited(signers, "same.csv", lambda rows: [*map(dict.__or__, rows, people)])
    cli(f"train {QUICK} {TINY_FACES} data.manifest={faces} model=svm output=runs/face")
    cli(f"train {QUICK} {CLIPS} data.manifest={same} model=svm output=runs/signing")
    for output, folder in {
        "runs": "runs",
        "[runs/face,runs/signing]": "runs/report-face+signing",
    }.items():
        printed = " ".join(cli(f"report output={output}").split())
        assert "The best of 2 configurations is svm data=" in printed
        board = pd.read_csv(f"{folder}/leaderboard.csv").sort_values("data")
        assert board[["data", "group"]].to_numpy().tolist() == [["bsl", 1], ["mmse", 1]]
        page = Path(folder, "report.html").read_text()
        assert "<h2>Measures: data=bsl" in page
        assert "<h2>Measures: data=mmse" in page
    assert len(pd.read_csv("runs/face/leaderboard.csv")) == 1


def test_a_bundle_has_no_hash_that_ids_can_be_guessed_from(cli, best, signers, warm_cache):
    cli("export run=out")
    info = find_run("out").info
    digests = [warm_cache.digest(file) for file in signers.parent.glob("*/*.csv")]
    text = "".join(file.read_text() for file in Path("bundle").glob("*.*"))
    assert not [word for word in (info.comparable, info.data_hash, *digests) if word in text]
    stored = json.loads(Path("bundle/provenance.json").read_text())["recordings"]
    assert [(member["measures"], len(member["folds"])) for member in stored] == [([], 1)] * 12


def test_predictions_are_private_and_reports_and_bundles_are_not(cli, best, signers):
    before = os.umask(0o022)
    try:
        for line in ("report output=out", "export run=out", f"predict run=out input={signers}"):
            cli(line)
    finally:
        os.umask(before)
    reports = [Path("out", name) for name in ("report.html", "leaderboard.csv", "comparison.json")]
    public = [*reports, *Path("bundle").rglob("*.*")]
    assert {file.stat().st_mode & 0o777 for file in public} == {0o644}
    assert [file.stat().st_mode & 0o777 for file in Path("scores").iterdir()] == [0o600] * 3


@pytest.mark.parametrize(
    "file",
    ["out/report.html", "out/leaderboard.csv", "out/comparison.json", "scores/predictions.html"],
)
def test_a_users_own_file_is_never_overwritten(cli, best, signers, file):
    line = "report output=out"
    if file.startswith("scores"):
        line = f"predict run=out input={signers} explain=false"
        Path("scores").mkdir()
    Path(file).write_text("run,status,model\nmine")
    assert f"{file} would be overwritten" in cli(line, status=1)
    assert Path(file).read_text() == "run,status,model\nmine"
