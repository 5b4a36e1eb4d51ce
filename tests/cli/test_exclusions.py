"""`data.unusable=exclude`."""

import json
from pathlib import Path

import pandas as pd
import pytest

from tests.commands import CLIPS, QUICK, all_predictions, edited, only_run, runs
from tests.features.table_writers import feature_sheet


def spoilt(signers):
    """The manifest with one empty file, and one recording that shows no wrist."""
    rows = pd.read_csv(edited(signers, "sheet.csv", list))
    Path("empty.csv").touch()
    table = pd.read_csv(rows["recording"][1])
    table.drop(columns=table.filter(like="wrist")).to_csv("no-wrists.csv", index=False)
    rows.loc[[0, 1], "recording"] = "empty.csv", "no-wrists.csv"
    rows.join(feature_sheet().filter(like="smile")).to_csv("sheet.csv", index=False)
    return f"{CLIPS} data.manifest=sheet.csv"


@pytest.mark.slow
def test_the_refusal_names_the_key_and_excluding_equals_a_shorter_manifest(cli, signers):
    data = spoilt(signers)
    for command in (f"train {QUICK} model=svm", "prepare", "check"):
        assert "data.unusable=exclude" in cli(f"{command} {data}", status=1)
        assert "left out" in cli(f"{command} {data} data.unusable=exclude").lower()
    listed = pd.read_csv("out/exclusions.csv").set_index("participant")["cause"].to_dict()
    assert listed == {"S001": "file cannot be read", "S002": "wrists not seen"}
    page = Path("out/report.html").read_text()
    assert "Cause: wrists not seen" in page
    assert not any(private in page for private in ("S002", "no-wrists.csv", "follow the label"))

    edited(signers, "shorter.csv", lambda rows: rows[2:])
    cli(f"train {QUICK} model=svm {CLIPS} data.manifest=shorter.csv output=shorter")
    assert (
        all_predictions("out").to_numpy().tolist() == all_predictions("shorter").to_numpy().tolist()
    )
    cli(f"train {QUICK} model=svm {CLIPS} data.manifest={signers}")
    assert not Path("out/exclusions.csv").exists()


def test_what_one_kind_of_data_cannot_use_is_left_out_of_the_whole_sweep(cli, signers):
    cli(
        f"train -m {QUICK} model=svm {spoilt(signers)} data=table,bsl data.features=smile_* "
        "data.unusable=exclude"
    )
    assert [len(run.table("recordings")) for run in runs()] == [10, 10]
    assert sorted(pd.read_csv("out/leaderboard.csv")["rank"]) == [1, 2]
    assert len(pd.read_csv("out/exclusions.csv")) == 2


def test_exclusions_that_follow_the_label_are_named_and_too_many_are_refused(cli):
    sheet, line = feature_sheet(30), f"train {QUICK} data=table model=svm data.manifest=sheet.csv"
    sheet.iloc[1:17:2, :4] = None
    sheet.to_csv("sheet.csv", index=False)
    Path("out").mkdir()
    Path("out/exclusions.csv").write_text("my own list")
    assert "would be overwritten" in cli(f"{line} data.unusable=exclude", status=1)
    Path("out/exclusions.csv").unlink()

    printed = " ".join(cli(f"{line} data.unusable=exclude").split())
    assert "(8 of 15 MCI, 0 of 15 normal)" in printed
    assert "These exclusions follow the label" in printed
    found = json.loads(Path("out/comparison.json").read_text())["exclusions"]
    assert found["recordings"] == {"no values": {"normal": 0, "MCI": 8}}
    assert found["follow_label"]
    cli(f"export run={only_run().path}")
    assert "follow the label" in Path("bundle/MODEL_CARD.md").read_text()

    printed = cli(f"{line} data.unusable=exclude protocol.folds=10", status=1)
    assert "row 3 (P0-1 #1): it has no value" in printed
    assert "and there are 7" in printed
