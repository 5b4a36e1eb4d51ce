"""Run folders written by release 0.1.0, on a synthetic cohort. Never write this archive again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.commands import runs


@pytest.fixture
def stored(cli):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"))


@pytest.mark.parametrize(("data", "recording"), [("bsl", "signer.csv"), ("mmse", "face.mp4")])
def test_format_1_reports_and_predicts_as_it_did(cli, stored, data, recording):
    before = pd.read_csv(f"{data}/leaderboard.csv").set_index("run")["auroc"].to_dict()
    cli(f"report output={data}")
    after = pd.read_csv(f"{data}/leaderboard.csv").set_index("run")["auroc"].to_dict()
    assert after == pytest.approx(before)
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
