"""`predict` gives no score that flatters, and says how its run tested."""

import json
import shutil
import sys
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest

from dementia_lightning.cli.main import run
from dementia_lightning.runs.folder import Run
from dementia_lightning.synthetic.cohort import write_cohort
from tests.commands import CLIPS, QUICK, SMALL_CNN, TINY_FACES, edited, only_run


@pytest.fixture(scope="module")
def noise(warm_cache, tmp_path_factory):
    """A folder with signers whose labels mean nothing, a sweep that learns them, and its bundle."""
    folder = tmp_path_factory.mktemp("noise")
    manifest = write_cohort("bsl", folder, participants=12, seconds=40, effect=0, seed=1)
    line = (
        f"train -m {CLIPS} model=svm model.cost=100,10 protocol.folds=3 logger=none "
        f"data.manifest={manifest} output={folder}/out cache_dir={warm_cache.root}"
    )
    assert run(line.split()) == 0
    assert run(["export", f"run={folder}/out", f"output={folder}/bundle"]) == 0
    return folder


@pytest.fixture
def old_runs(cli):
    shutil.unpack_archive(Path(__file__).parents[1] / "runs/format-1.zip")


@pytest.fixture
def old_bundle(cli):
    """Release 0.1.0's export of the better of two runs of `mine.Mine`, on synthetic signers."""
    shutil.unpack_archive(Path(__file__).with_name("bundle-format-1.zip"))
    sys.modules.pop("mine", None)
    yield
    sys.modules.pop("mine", None)


def results():
    return pd.read_csv("scores/predictions.csv")


def best_of(folder):
    return json.loads((folder / "out/comparison.json").read_text())["best"]


def held_out_scores(trained):
    return trained.table("predictions").groupby("recording")["score"].mean()


def with_random_wrists(source, target, how):
    table, rng = pd.read_csv(source), np.random.default_rng(0)
    wrists = table.filter(like="wrist")
    anywhere = rng.uniform(0, 240, wrists.shape)
    table[wrists.columns] = anywhere if how == "anywhere" else rng.permutation(wrists)
    table.to_csv(target, index=False)


def write_photograph(video, target, noise, options, fps=10, seconds=6):
    with av.open(str(video)) as source:
        picture = next(source.decode(video=0)).to_ndarray(format="rgb24")
    rng = np.random.default_rng(0)
    with av.open(target, "w") as file:
        stream = file.add_stream("h264", fps, {"preset": "ultrafast", **options})
        stream.height, stream.width = picture.shape[:2]
        for _ in range(fps * seconds):
            frame = (
                (picture + rng.normal(0, noise, (*picture.shape[:2], 1)))
                .clip(0, 255)
                .astype(np.uint8)
            )
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        file.mux(stream.encode())


@pytest.mark.parametrize("model", ["out", "bundle"])
def test_the_cohorts_own_recordings_get_their_held_out_scores_under_any_name(cli, noise, model):
    Path("new").mkdir()
    for number, file in enumerate(sorted((noise / "recordings").iterdir())):
        shutil.copy(file, f"new/{number:02}.csv")
    printed = cli(f"predict run={noise / model} input=new")
    expected = held_out_scores(Run(noise / "out" / best_of(noise)["run"]))
    assert results()["score"].tolist() == pytest.approx(expected.tolist(), abs=1e-5)
    assert results()[["in_cohort", "fold_models"]].to_numpy().tolist() == [[True, 1]] * 12
    assert (pd.read_csv("scores/samples.csv").filter(like="fold_").count(axis=1) == 1).all()
    for text in (printed, Path("scores/predictions.html").read_text()):
        assert "In the training cohort: 12 of" in text

    cli(f"predict run={noise / model} input=new/00.csv start=13 end=37 explain=false")
    assert results()[["in_cohort", "fold_models"]].to_numpy().tolist() == [[True, 1]]


def test_a_new_recording_of_a_participant_is_known_by_its_id(cli, noise, signers):
    first, second, third = sorted(signers.parent.glob("*/*.csv"))[:3]
    rows = {"s1": first, "stranger": second, "renamed": third}
    table = pd.DataFrame([*rows.items(), ("renamed", noise / "recordings/synthetic-002.csv")])
    table.to_csv("visits.csv", header=["participant", "recording"], index=False)
    for model, by_id in {"out": 1, "bundle": 3}.items():
        cli(f"predict run={noise / model} input=visits.csv explain=false")
        found = results().groupby("participant")["fold_models"].agg(list).to_dict()
        assert found == {"s1": [by_id], "stranger": [3], "renamed": [1, 1]}


def test_a_copy_that_was_saved_again_is_known_by_its_measures(cli, noise):
    pd.read_csv(noise / "recordings/synthetic-003.csv").to_csv("copy.csv", float_format="%.3f")
    cli(f"predict run={noise}/out input=copy.csv explain=false")
    assert results()["fold_models"].item() == 1


@pytest.mark.parametrize("protocol", ["holdout protocol.folds=2", "clip_split"])
def test_someone_whom_every_fold_trained_on_gets_no_score(cli, signers, protocol):
    line = f"train {CLIPS} data.manifest={signers} model=svm logger=none baselines=false"
    cli(f"{line} output=out protocol={protocol}")
    cli("export run=out")
    trained = set(only_run().table("folds").query("split == 'train'")["participant"])
    for model in ("out", "bundle"):
        printed = cli(f"predict run={model} input={signers} explain=false", status=1)
        assert set(results().query("score.isna()")["participant"]) == trained
        assert "every fold model trained on them" in printed
        assert "Optimistic" in printed
        assert results()["optimistic"].all()


def test_runs_of_format_1_know_their_recordings_and_so_do_their_bundles(cli, old_runs):
    for data, recording in {"bsl": "signer.csv", "mmse": "face.mp4"}.items():
        cli(f"export run={data} output={data}-bundle")
        for model in (data, f"{data}-bundle"):
            cli(f"predict run={model} input={recording} explain=false")
            assert results()[["in_cohort", "fold_models"]].to_numpy().tolist() == [[True, 1]]
    cli("predict run=bsl input=signer.csv start=1.5 explain=false")
    assert results()["fold_models"].item() == 1


def test_a_bundle_of_format_1_scores_as_it_did_and_says_what_it_cannot_know(
    cli, old_bundle, signers
):
    printed = cli(f"predict run=bundle input={signers.parent}/recordings/synthetic-001.csv")
    assert pd.read_csv("scores/samples.csv")["score"].tolist() == pytest.approx(
        [0.280654, 0.332027], abs=1e-4
    )
    assert results()[["in_cohort", "beats_chance", "beats_baselines"]].isna().all(axis=None)
    assert results()["auroc_low"].item() == 0.59
    for words in ("cannot recognise recordings", "the best of 2", "did not record whether"):
        assert words in " ".join(printed.split())

    with_random_wrists(next(signers.parent.glob("*/*.csv")), "random.csv", "anywhere")
    assert "the cohort's quartiles span" in cli("predict run=bundle input=random.csv", status=1)


def test_edited_code_is_noticed_by_a_bundle_of_format_1(cli, old_bundle, signers):
    Path("mine.py").write_text(Path("mine.py").read_text() + "# edited\n")
    assert "The code in mine has changed" in cli(f"predict run=bundle input={signers}", status=1)


@pytest.mark.parametrize("how", ["anywhere", "in the signer's own space"])
def test_random_wrists_get_no_score(cli, noise, old_runs, signers, how):
    with_random_wrists(signers.parent / "recordings/synthetic-002.csv", "random.csv", how)
    for model in (noise / "out", noise / "bundle", "bsl"):
        cli(f"predict run={model} input=random.csv", status=1)
        assert results()[["score", "decision"]].isna().all(axis=None)
        assert (
            results()["status"]
            .str.contains(r"wrist_jitter is 5\.\d+ \(the cohort's range is")
            .all()
        )


@pytest.mark.slow
def test_a_photograph_gets_no_score_from_an_image_model(cli, faces, old_runs):
    small = f"{TINY_FACES} {SMALL_CNN} model.streams=[rgb]"
    cli(f"train {QUICK} {small} data.manifest={faces}")
    Path("new").mkdir()
    video = next(faces.parent.rglob("*.mp4"))
    write_photograph(video, "new/clean.mp4", 0, {})
    write_photograph(video, "new/compressed.mp4", 0, {"crf": "35", "g": "5"})
    write_photograph(video, "new/grainy.mp4", 8, {"crf": "18"})
    for model in ("out", "mmse"):
        cli(f"predict run={model} input=new", status=1)
        assert (
            results()["status"].str.contains("still_share is 1 (the", regex=False).tolist()
            == [True] * 3
        )


@pytest.mark.real_data
def test_heavy_sensor_noise_is_not_taken_for_a_real_faces_movement(cli, shared):
    *known, new = sorted((shared / "data/faces").iterdir())[:5]
    rows = {"participant": range(4), "label": ["MCI", "normal"] * 2, "recording": known}
    pd.DataFrame(rows).to_csv("people.csv", index=False)
    cli(f"train {QUICK} data.manifest=people.csv data.segments=1 model=svm")
    write_photograph(new, "dark.mp4", 30, {"crf": "20"}, fps=25, seconds=3)
    assert "steadiness is" in cli("predict run=out input=dark.mp4", status=1)
    cli(f"predict run=out input={new} explain=false")
    assert results()["status"].item() == "ok"


def test_far_less_material_than_the_cohorts_gets_no_score(cli, noise, signers):
    for model in ("out", "bundle"):
        line = f"predict run={noise / model} input={signers.parent}/recordings/synthetic-001.csv"
        printed = cli(f"{line} end=10", status=1)
        assert "it gives 1 sample, and the cohort's recordings give 4 or more" in printed


def test_new_people_and_slower_patients_are_scored_by_a_small_cohort(cli, signers):
    few = edited(signers, "few.csv", lambda rows: pd.DataFrame(rows).groupby("label").head(3))
    cli(f"train {QUICK} {CLIPS} data.manifest={few} model=svm")
    new = write_cohort(
        "bsl", Path("new"), participants=20, seconds=20, effect=2, seed=5, prefix="N"
    )
    cli(f"predict run=out input={new} explain=false")
    assert results()[["in_cohort", "fold_models"]].to_numpy().tolist() == [[False, 2]] * 20


def test_everything_states_the_corrected_score_and_the_verdicts(cli, noise, signers, monkeypatch):
    best = best_of(noise)
    assert (best["rivals"], best["beats_chance"]) == (2, False)
    recording = next(signers.parent.glob("*/*.csv"))
    Path("link").symlink_to(noise / "out" / best["run"])
    for model in (noise / "out", "link", noise / "bundle"):
        printed = cli(f"predict run={model} input={recording} device=cpu")
        row = results().iloc[0]
        assert row[["run", "beats_chance", "beats_baselines", "optimistic"]].tolist() == [
            *(best["run"], False, False, False)
        ]
        assert row[["auroc", "auroc_low", "auroc_high"]].tolist() == pytest.approx(
            list(best["corrected"].values())
        )
        assert (
            f"{best['run']} has a tested AUROC of {best['corrected']['value']:.2f}" in row.verdict
        )
        assert "not shown to beat chance" in row.verdict
        assert "Device: cpu" in printed
        assert row.verdict in " ".join(printed.split())
        assert row.verdict in Path("scores/predictions.html").read_text()

    target = Path("again").absolute()
    monkeypatch.chdir(noise / "out" / best["run"])
    cli(f"export run=. output={target}")
    assert row.verdict in (target / "MODEL_CARD.md").read_text()


def test_an_unknown_device_is_refused(cli, noise, signers):
    line = f"predict run={noise}/out input={signers}"
    assert "Choose from: auto, cpu" in cli(f"{line} device=tpu", status=1)
    assert "cannot compute on the GPU" in cli(f"{line} device=cuda:99", status=1)
