import json
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from dementia_lightning.reporting.grouping import groups
from dementia_lightning.reporting.report import chapter
from dementia_lightning.reporting.sweep import report_sweep
from dementia_lightning.reporting.swept import swept_keys
from tests.reporting.sweeps import GRID, add_baselines, add_run, cohort, scored

SVM = {"model": "svm"}


@dataclass
class Written:
    text: str
    board: pd.DataFrame
    comparison: dict
    page: str


def report(sweep):
    text = report_sweep(sweep)
    assert all(len(line) <= 100 for line in text.splitlines() if not line.startswith("Report:"))
    return Written(
        " ".join(text.split()),
        pd.read_csv(sweep.path / "leaderboard.csv").set_index("run"),
        json.loads((sweep.path / "comparison.json").read_text()),
        (sweep.path / "report.html").read_text().partition("</main>")[0],
    )


def parts(sweep):
    sections = chapter(groups(sweep)[0]).sections
    return {getattr(part, "title", ""): part for s in sections for part in s.parts}


@pytest.mark.slow
def test_a_grid_with_three_seeds_gives_29_rows_and_finds_the_planted_effect(sweep):
    aurocs = {}
    for settings in GRID:
        signal = -0.5 if settings["optimizer"] == "sgd" else 2
        runs = [add_run(sweep, {**settings, "seed": n}, signal=signal, samples=1) for n in range(3)]
        aurocs[runs[0].name] = [run.metrics["participant"]["auroc"]["value"] for run in runs]
    add_baselines(sweep)
    written = report(sweep)
    assert len(written.board) == 29
    assert list(written.board)[:6] == [
        *("status", "model", "model.backbone", "model.activation", "optimizer", "auroc")
    ]
    assert written.board["auroc"].round(9).is_monotonic_decreasing
    for name, seeds in aurocs.items():
        found = written.board.loc[name, ["auroc", "auroc_seed_sd", "seeds"]].tolist()
        assert found == pytest.approx([np.mean(seeds), np.std(seeds, ddof=1), 3])
    best, effects = written.comparison["best"], written.comparison["effects"]
    assert (best["run"], best["rivals"], best["beats_chance"]) == (written.board.index[0], 27, True)
    assert best["auroc"]["value"] == pytest.approx(written.board["auroc"].iloc[0])
    assert best["corrected"]["value"] < best["auroc"]["value"]
    real = {key: [c["worse"] for c in found if c["real"]] for key, found in effects.items()}
    assert real == {"model.activation": [], "model.backbone": [], "optimizer": ["sgd", "sgd"]}
    assert "optimizer matters" in written.text


@pytest.mark.parametrize(
    ("settings", "keys"),
    [
        (GRID, ["model.backbone", "model.activation", "optimizer"]),
        ([GRID[0], GRID[9], SVM], ["model", "model.backbone"]),
        ([GRID[0], {**GRID[0], "optimizer.lr": 1}], ["optimizer.lr"]),
        ([GRID[0], GRID[12]], ["model.backbone", "model.activation"]),
        ([GRID[0], {**GRID[0], "trainer.precision": 16}], ["trainer.precision"]),
        ([GRID[0], {**GRID[0], "model": "vgg16", "trainer.max_epochs": 9}], ["model"]),
        (GRID[:1], []),
    ],
)
def test_a_key_that_follows_another_is_not_swept(settings, keys):
    assert swept_keys(settings) == keys


def test_leaving_a_key_unset_is_one_of_its_values(sweep):
    for settings in (GRID[0], {**GRID[0], "trainer.gradient_clip_val": 1}, SVM):
        add_run(sweep, settings)
    (contrast,) = report(sweep).comparison["effects"]["trainer.gradient_clip_val"]
    assert ({contrast["better"], contrast["worse"]}, contrast["pairs"]) == ({1, "unset"}, 1)


def test_groups_are_ranked_apart_and_the_latest_is_on_top(sweep):
    earlier = add_run(sweep, GRID[0], signal=9, info={"comparable": "b", "optimistic": True})
    latest = add_run(sweep, SVM, signal=0)
    sweep.mark_latest([latest])
    written = report(sweep)
    (other,) = written.comparison["others"]
    assert (written.comparison["best"]["run"], other["best"]["run"]) == (latest.name, earlier.name)
    assert written.board[["group", "rank"]].to_numpy().tolist() == [[1, 1], [2, 1]]
    assert written.board["optimistic"].tolist() == [False, True]
    assert (other["optimistic"], other["best"]["beats_chance"]) == (True, None)
    assert "mcnn" not in written.text


@pytest.mark.parametrize("mark", ["optimistic", "synthetic"])
def test_marks_go_wherever_results_do(sweep, mark):
    add_run(sweep, GRID[0], info={mark: True})
    written = report(sweep)
    assert f"[{mark}]" in written.text
    assert mark in written.comparison["finding"]
    assert written.board[mark].all()
    assert written.page.count("<figcaption>") == written.page.count(f"({mark})</span>") > 8
    table = parts(sweep)["Leaderboard"]
    assert mark in table.csv([mark])
    assert mark in table.latex([mark])


def test_unfinished_runs_have_no_score_and_debug_runs_no_rank(sweep):
    real = add_run(sweep, GRID[0], signal=0)
    add_run(sweep, {**GRID[0], "seed": 1}, info={"status": "failed"})
    debug = add_run(sweep, GRID[0], cohort(5, 5), signal=9, info={"debug": True})
    stale = add_run(sweep, GRID[1], signal=9)
    stale.update(status="running")
    written = report(sweep)
    assert written.comparison["best"]["run"] == real.name
    assert written.board["rank"].dropna().to_dict() == {real.name: 1}
    assert written.board.loc[real.name, ["status", "seeds"]].tolist() == ["partial", 1]
    assert written.board["auroc"].isna().to_dict()[stale.name]
    assert written.board.loc[debug.name, "note"] == "debug"
    assert {row["Status"] for row in parts(sweep)["Runs with no score"].rows} == {
        "failed",
        "running",
    }


@pytest.mark.parametrize("info", [{"status": "failed"}, {"status": "pending"}, {"debug": True}])
def test_a_sweep_with_nothing_to_rank_has_no_best(sweep, info):
    add_run(sweep, GRID[0], info=info)
    written = report(sweep)
    assert written.comparison["best"] is None
    assert written.comparison["finding"] in written.page


@pytest.mark.parametrize(("people", "folds"), [(cohort(2, 2), 2), (cohort(1, 1), 1)])
@pytest.mark.parametrize("scoring", [{"signal": 9}, {"signal": 0, "noise": 0}])
def test_a_handful_of_people_prove_nothing(sweep, people, folds, scoring):
    people = people.assign(age=np.nan, sex="", site="", width=np.nan, fps=np.nan)
    for settings in GRID[:2]:
        add_run(sweep, settings, people, folds=folds, **scoring)
    add_baselines(sweep, people, folds=folds, noise=0)
    comparison = report(sweep).comparison
    assert comparison["best"]["beats_chance"] is False
    assert not any(baseline["beaten"] for baseline in comparison["baselines"])


def test_equal_aurocs_are_ranked_by_brier_with_models_first(sweep):
    add_baselines(sweep, demographics=20, noise=0)
    runs = [add_run(sweep, GRID[n], signal=3 - n, noise=0).name for n in range(3)]
    written = report(sweep)
    assert list(written.board.index[:3]) == runs
    assert written.comparison["best"]["run"] == runs[0]


def test_the_finding_does_not_contradict_the_leaderboard(sweep):
    add_baselines(sweep, demographics=9, metadata=-1, repeats=3)
    for settings, signal in zip(GRID[:3], (4, 0.3, 3.8), strict=True):
        add_run(sweep, settings, signal=signal, repeats=3)
    add_run(sweep, GRID[3], info={"status": "failed"})
    add_run(sweep, GRID[9], info={"status": "pending"})
    written = report(sweep)
    models = written.board[~written.board["baseline"]].dropna(subset="auroc")
    assert models[["rank", "note"]].fillna("").to_numpy().tolist() == [
        [1, "best"],
        [2, "tied"],
        [3, ""],
    ]
    assert "Of 7 runs, 1 failed and 1 has not finished" in written.text
    assert "The choice of optimizer matters" in written.text
    for key in ("model.activation", "model.backbone"):
        assert f"The choice of {key} cannot be judged" in written.text
        assert written.comparison["keys"][key]["matters"] is None


def test_a_baseline_is_the_best_only_when_it_is_alone(sweep):
    add_baselines(sweep, demographics=9)
    assert report(sweep).comparison["best"]["settings"]["model"] == "demographics"
    model = add_run(sweep, SVM, signal=0)
    assert report(sweep).comparison["best"]["run"] == model.name


@pytest.mark.parametrize(
    ("column", "baseline", "trait"),
    [("age", "demographics", "age"), ("height", "metadata", "resolution")],
)
def test_the_report_says_when_only_a_confound_tells_the_classes_apart(
    sweep, column, baseline, trait
):
    people = cohort()
    people[column] += 20 * people["label"]
    add_run(sweep, GRID[0], people, signal=0)
    add_baselines(sweep, people, **{baseline: 9})
    written = report(sweep)
    assert written.comparison["confounds"] == [trait]
    for text in (written.text, written.page):
        assert f"AUROC is below the {baseline} baseline" in text
        assert f"The classes differ in {trait}, which" in text


def test_only_the_run_that_cross_validation_chose_shows_its_external_result(sweep):
    rng, inside, outside = np.random.default_rng(0), cohort(), cohort(6, 6, "x", age=30)

    def add(settings, cv, external):
        folds = [scored(outside, rng, external, split="external").assign(fold=n) for n in range(5)]
        predictions = pd.concat([scored(inside, rng, cv), *folds])
        return add_run(sweep, settings, pd.concat([inside, outside]), predictions=predictions)

    chosen, _ = add(GRID[0], 9, -9), add(GRID[1], 0, 9)
    written = report(sweep)
    assert written.board["external_auroc"].dropna().to_dict() == {chosen.name: 0}
    assert written.comparison["best"]["external"]["auroc"]["value"] == 0
    assert "45 participants" in written.text
    assert "its AUROC is 0.00" in written.text
    external = [row for row in parts(sweep)["Participants"].rows if row["Split"] == "external"]
    assert [(row["Participants"], row["Age"]) for row in external] == [(6, "30 (30 to 30)")] * 2


def test_clip_split_gives_the_papers_tables(sweep):
    rng, inside, outside = np.random.default_rng(0), cohort(8, 8), cohort(1, 5, "x")
    clips = scored(inside, rng, signal=20, folds=1)
    clips["split"] = np.where(clips["sample"] == 0, "test", "train")
    predictions = pd.concat([clips, scored(outside, rng, signal=-20, folds=1, split="heldout")])
    add_run(
        sweep, SVM, pd.concat([inside, outside]), predictions=predictions, info={"optimistic": True}
    )
    assert "Table 3. Deep and shallow models (optimistic)" in report(sweep).page
    tables = parts(sweep)
    (row,) = tables["Table 1. Performance by clip"].rows
    assert [cell.value for cell in list(row.values())[1:]] == [1, 1, 1, 0, 0]
    held_out = tables["Table 2. Held-out participants"].rows
    assert len(held_out) == 24
    assert all(row["Participant's decision"] != row["Label"] for row in held_out)


def test_the_tables_describe_the_cohort(sweep):
    people = cohort(10, 20, sex=["female"] * 4 + ["male"] * 25 + [""])
    run = add_run(sweep, {**GRID[0], "data": "bsl"}, people, repeats=2)
    found = parts(sweep)
    cases = found["Participants"].rows[1]
    assert [cases[key] for key in ("Class", "Participants", "Female", "Male")] == ["MCI", 10, 4, 6]
    subgroups = {row["Group"]: row for row in found["By subgroup"].rows}
    assert subgroups["all"]["AUROC"].value == run.metrics["participant"]["auroc"]["value"]
    assert subgroups["sex female"]["AUROC"] is None
    assert subgroups["sex male"]["Participants"] == 25
    counts = np.array(found["Confusion by participant"].data[0]["text"], float)
    assert counts.sum(axis=1).tolist() == [20, 10]
    assert counts[1, 1] / 10 == pytest.approx(subgroups["all"]["Sensitivity"].value)
    # The made-up offsets are normal, with a deviation of 0.2 / sqrt(2) among controls.
    points = found["Left elbow: probability plot"].data[0]
    assert 1 / np.polyfit(points["x"], points["y"], 1)[0] == pytest.approx(0.141, abs=0.005)
    page = report(sweep).page
    assert (
        "5-fold cross-validation over participants, stratified by class, repeated 2 times" in page
    )
    assert "trained with Adam at a learning rate of 0.0001 for 4 epochs" in page


def test_long_settings_stay_within_the_terminal(sweep):
    for word in ("a", "b"):
        add_run(sweep, {**SVM, **{f"model.key{n}": word * 30 for n in range(5)}})
    assert report(sweep).text.count("b" * 30) >= 5


def test_reporting_imports_neither_torch_nor_wandb(sweep):
    add_run(sweep, SVM)
    script = f"""
import sys
from dementia_lightning.reporting import sweep, wandb_log
sweep.report_sweep(sweep.Sweep({str(sweep.path)!r}))
assert not {{"torch", "wandb"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
