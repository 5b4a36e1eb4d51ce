"""`check`, `predict` and `export`."""

import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import dementia_lightning
from dementia_lightning.cache import Cache
from dementia_lightning.cli.main import run
from dementia_lightning.reporting.choice import find_run
from tests.commands import (
    CAN_ISOLATE,
    CLIPS,
    QUICK,
    SMALL_CNN,
    edited,
    in_new_process,
)

MARKER = "zqmarker"


@pytest.fixture(scope="session")
def sweeps(faces, signers, warm_cache, tmp_path_factory):
    """A finished sweep of each kind, whose ids, sites and paths all hold the marker."""
    folder = tmp_path_factory.mktemp(MARKER)

    def marked(rows):
        return [{**r, "participant": MARKER + r["participant"], "site": MARKER} for r in rows]

    for name, manifest, more in [
        ("mmse", faces, f"data.segments=3 data.image_size=64 {SMALL_CNN} data.batch_size=6"),
        ("bsl", signers, f"{CLIPS} model=shallow,svm -m"),
    ]:
        sheet = edited(manifest, folder / f"{name}.csv", marked)
        where = f"data.manifest={sheet} output={folder / name} cache_dir={warm_cache.root}"
        assert run(f"train {QUICK} {more} {where}".split()) == 0
    return folder


def results(folder="scores"):
    return pd.read_csv(Path(folder) / "predictions.csv").set_index("recording")


@pytest.mark.parametrize("data", ["mmse", "bsl"])
def test_a_moved_run_and_its_bundle_repeat_the_stored_score_from_nothing(
    cli, sweeps, data, tmp_path
):
    shutil.copytree(sweeps / data, "moved")
    cli("export run=moved output=bundle")
    for file in Path("bundle").rglob("*.*"):
        assert MARKER.encode() not in file.read_bytes(), file
    card = Path("bundle/MODEL_CARD.md").read_text()
    assert re.search(r"\| auroc \| \d\.\d\d \(\d\.\d\d to \d\.\d\d\)", card)
    assert "Synthetic" in card

    best = find_run("moved").table("predictions")
    held_out = best[best["recording"] == best["recording"].iloc[-1]]
    recording, fold = held_out[["recording", "fold"]].iloc[0]
    nothing = {name: str(tmp_path / "home") for name in ("HOME", "XDG_CACHE_HOME", "HF_HOME")}
    words = "predict", "run=bundle", f"input={recording}"
    printed = in_new_process(*words, offline=CAN_ISOLATE, env={**os.environ, **nothing})
    assert "not a medical device" in printed
    again = pd.read_csv("scores/samples.csv")[f"fold_{fold}"]
    assert again.tolist() == pytest.approx(held_out["score"].tolist(), abs=1e-3)
    from_run = dementia_lightning.predict("moved", recording, cache=Cache("empty")).recordings
    assert from_run["score"].item() == pytest.approx(results()["score"].item(), abs=1e-6)


def test_one_bad_file_in_a_folder_costs_only_its_own_score(cli, sweeps, faces):
    Path("new/visit 2").mkdir(parents=True)
    good = shutil.copy(next(faces.parent.rglob("*.mp4")), "new/visit 2/=good.mp4")
    Path("new/bad.mp4").write_bytes(Path(good).read_bytes()[:2000])
    Path("new/link.mp4").symlink_to("nowhere")
    Path("new/notes.txt").write_text("seen on Tuesday")
    assert "bad.mp4 has no score" in cli(f"predict run={sweeps}/mmse input=new", status=1)
    assert results()["score"].notna().tolist() == [False, False, True]
    assert results().index.tolist() == ["bad.mp4", "link.mp4", "visit 2/=good.mp4"]
    assert results()["decision"].iloc[2] in ("MCI", "normal")
    page = Path("scores/predictions.html").read_text()
    assert [view in page for view in ("rgb at", "flow_x at", "flow_y at")] == [True] * 3


def test_a_recording_in_which_too_little_is_seen_gets_no_score(cli, sweeps, signers):
    keypoints = pd.read_csv(next(signers.parent.glob("*/*.csv")))
    keypoints.loc[keypoints["time"] > 3, keypoints.filter(like="wrist").columns] = None
    keypoints.to_csv("mostly-hidden.csv", index=False)
    line = f"predict run={sweeps}/bsl input=mostly-hidden.csv"
    assert "could be measured in only" in cli(line, status=1)
    assert results()[["score", "decision"]].isna().all(axis=None)
    assert "needs at least 5 s" in cli(f"{line} end=3", status=1)
    keypoints.drop(columns=keypoints.filter(regex="lip|brow|tip")).to_csv(
        "faceless.csv", index=False
    )
    assert "it lacks d1, d2 and d3" in cli(f"{line} input=faceless.csv end=6", status=1)
    cli(f"{line} end=6")
    assert "Measures beside the training cohort" in Path("scores/predictions.html").read_text()


def test_predict_and_export_overwrite_no_result(cli, sweeps, signers):
    shutil.copytree(sweeps / "bsl", "sweep")
    target = next(Path("sweep").glob("svm-*"))
    assert "is a run" in cli(f"predict run=sweep input={signers} output={target}", status=1)
    assert "holds something else" in cli(f"export run=sweep output={target}", status=1)
    sheet = edited(signers, "recordings.csv", list)
    assert "would be overwritten" in cli(
        f"prepare data=bsl data.manifest={sheet} output=.", status=1
    )
    (target / "fold-1/model.ckpt").unlink()
    assert "1 of its 2 fold models" in cli(f"predict run={target} input={signers}", status=1)


@pytest.mark.parametrize(("data", "pictured"), [("mmse", "flow_y"), ("bsl", "trajectory")])
def test_check_shows_every_recording_and_every_problem(cli, faces, signers, data, pictured):
    def spoil(rows):
        Path("empty.mp4").touch()
        return [
            {**rows[0], "recording": "empty.mp4"},
            *({**r, "site": "<script>x"} for r in rows[1:4]),
        ]

    manifest = edited({"mmse": faces, "bsl": signers}[data], "sheet.csv", spoil)
    small = "data.image_size=48" * (data == "mmse")
    printed = cli(f"check data={data} data.manifest={manifest} {small}", status=1)
    page = Path("checks/check.html").read_text()
    assert f"shows {'faces' if data == 'mmse' else 'movements'} and ids" in printed
    assert "row 2 (empty.mp4)" in printed
    assert "row 2 (empty.mp4)" in page
    assert page.count(f'alt="{pictured}"') == 3
    assert "<script>x" not in page
    assert "&lt;script&gt;x" in page


@pytest.mark.real_data
def test_a_recording_under_two_names_is_refused_with_both_rows(cli, shared):
    manifest = shared / "data/remap/manifest-with-duplicate.csv"
    printed = cli(
        f"train data=bsl data.manifest={manifest} data.positive_label=parkinsons", status=1
    )
    assert re.search(r"row 165 and .*row 245", printed)
