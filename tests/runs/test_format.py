"""Run folders written by release 0.1.0, on a synthetic cohort. Never write them again.

`format-1-more.tar.xz` has a `last_block` MCNN and its bundle (less the pretrained `models/`), a run
of the extractor in its `own_flow.py`, SVMs on the pixels of faces and of signing plots, and the
scores that the release gave `face.mp4` and `pace.dat`.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from dementia_lightning.experiment.bundle import copy_models
from dementia_lightning.features.face import FaceSegments
from dementia_lightning.models import MCNN, load_model
from dementia_lightning.views import View
from tests.commands import only_run, runs


@pytest.fixture
def stored(cli):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"))


@pytest.fixture
def more(cli):
    with tarfile.open(Path(__file__).with_name("format-1-more.tar.xz")) as archive:
        archive.extractall(filter="data")


def assert_scores_as_in(file, tolerance):
    scores, expected = (pd.read_csv(f).filter(like="fold_") for f in ("scores/samples.csv", file))
    pd.testing.assert_frame_equal(scores, expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize("run", ["last_block", "bundle"])
def test_a_last_block_run_and_its_bundle_give_the_same_scores(cli, more, run):
    copy_models(["test_resnet.r160_in1k"], FaceSegments().model_files(), Path("bundle/models"))
    cli(f"predict run={run} input=face.mp4")
    assert_scores_as_in("face-scores.csv", 5e-3)


def test_a_checkpoint_with_plain_shapes_opens_through_lightning(more):
    model = MCNN.load_from_checkpoint("bundle/fold-0/model.ckpt")
    assert model.declared_views["flow_x"] == View.flow(9, 64, 64, axis="x")


def test_a_run_on_undeclared_flow_and_a_series_still_predicts(cli, more):
    cli("predict run=own_flow_run input=pace.dat")
    assert_scores_as_in("pace-scores.csv", 1e-3)


@pytest.mark.parametrize(("run", "stores"), [("face_pixels", True), ("plot_pixels", False)])
def test_an_svm_on_pixels_knows_whether_it_stores_faces(more, run, stores):
    assert load_model(only_run(run).checkpoints()[0]).stores_faces() is stores


@pytest.mark.parametrize(("data", "recording"), [("bsl", "signer.csv"), ("mmse", "face.mp4")])
def test_format_1_reports_and_predicts_as_it_did(cli, stored, data, recording):
    before = pd.read_csv(f"{data}/leaderboard.csv").set_index("run")["auroc"].to_dict()
    cli(f"report output={data}")
    after = pd.read_csv(f"{data}/leaderboard.csv").set_index("run")["auroc"].to_dict()
    assert after == pytest.approx(before)
    found = json.loads(Path(data, "comparison.json").read_text())
    best = pd.read_csv(f"{data}/leaderboard.csv").set_index("run").loc[found["best"]["run"]]
    assert best["auroc_low"] == pytest.approx(found["best"]["auroc"]["low"])
    assert (found["best"]["adds"], found["best"]["adds_to_recording"]) == (False, False)
    assert ("did not measure bit rate" in found["finding"]) == (data == "mmse")
    for run in runs(data):
        cli(f"predict run={run.path} input={recording}")
        expected = run.table("predictions").query("participant == 'S001'")
        again = pd.read_csv("scores/samples.csv")[f"fold_{expected['fold'].iloc[0]}"]
        assert again.tolist() == pytest.approx(expected["score"].tolist(), abs=1e-2)


@pytest.mark.parametrize("command", ["report output=bsl", "predict run=bsl input=signer.csv"])
def test_a_newer_format_gets_a_clear_message(cli, stored, command):
    for file in Path("bsl").glob("*/run.json"):
        file.write_text(json.dumps({"format": 3, "something": "new"}))
    assert "has format 3" in cli(command, status=1)
