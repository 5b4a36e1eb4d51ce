"""Groups whose runs read different things, searched groups, and several sweeps together."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from dementia_lightning.errors import UserError
from dementia_lightning.reporting.report import chapter
from dementia_lightning.reporting.summary import load
from dementia_lightning.reporting.sweep import report, report_sweep
from dementia_lightning.reporting.verdict import verdict_on
from dementia_lightning.runs.sweep import Sweep
from tests.reporting.sweeps import GRID, add_baselines, add_run, cohort, scored

SVM = {"model": "svm"}


def words(results):
    return " ".join(str(results).split())


def titles(results):
    group = results.groups[0]
    return [group.title(configuration) for configuration in group.rows]


def test_each_kind_of_data_keeps_its_own_title_cohort_measures_and_confounds(sweep):
    plain, longer = cohort(), cohort()
    longer["seconds"] += 20 * longer["label"]
    add_run(sweep, GRID[0], plain, signal=3)
    add_run(sweep, {**SVM, "data": "bsl"}, longer, signal=0, info={"data_hash": "signing"})
    results = load(sweep.path)
    assert titles(results) == ["mcnn data=mmse", "svm data=bsl"]
    assert "data=bsl and mmse, protocol=cv, 45 participants" in words(results)
    assert "differ in recording length (with data=bsl)" in words(results)
    assert results.comparison["confounds"] == ["recording length"]
    sections = {section.title: section.parts for section in chapter(results.groups[0]).sections}
    confounds = [
        row["Trait"] for row in sections["What it adds"][-1].rows if row["Confound"] == "yes"
    ]
    assert confounds == ["recording length (data=bsl)"]
    assert len(sections["Cohort: data=mmse"]) == len(sections["Cohort: data=bsl"]) == 1
    assert len(sections["Measures: data=bsl"]) == len(sections["Measures: data=mmse"]) + 4


def test_two_sets_of_recordings_are_told_apart_and_compared(tmp_path):
    for task, signal in {"aaaaaa": 3, "bbbbbb": 0}.items():
        add_run(Sweep(tmp_path / task), SVM, signal=signal, info={"data_hash": task})
    results = load(tmp_path)
    assert titles(results) == ["svm recordings=aaaaaa", "svm recordings=bbbbbb"]
    assert results.leaderboard["data.recordings"].tolist() == ["aaaaaa", "bbbbbb"]
    assert results.comparison["effects"]["data.recordings"][0]["better"] == "aaaaaa"


def test_a_model_has_to_beat_the_metadata_baseline_of_each_way_of_reading(sweep):
    model = add_run(sweep, {**SVM, "data.clip_seconds": 5}, signal=2)
    for seconds, signal in {5: -3, 10: 9}.items():
        settings = {"model": "metadata", "data.clip_seconds": seconds}
        add_run(sweep, settings, signal=signal, info={"baseline": True})
    results = load(sweep.path)
    assert titles(results) == ["metadata clip_seconds=10", "svm", "metadata clip_seconds=5"]
    assert results.leaderboard["data.clip_seconds"].tolist() == [10, 5, 5]
    assert "is below the metadata clip_seconds=10 baseline" in words(results)
    assert [baseline["beaten"] for baseline in results.comparison["baselines"]] == [False, None]
    assert verdict_on(model).beats_baselines is False


def test_a_superseded_run_is_shown_and_not_ranked(sweep):
    old = add_run(sweep, SVM, signal=9, info={"code": {"mine": "before"}})
    sweep.mark_latest([old])
    new = add_run(sweep, SVM, signal=0, info={"code": {"mine": "after"}})
    sweep.mark_latest([new])
    results = load(sweep.path)
    assert results.leaderboard[["run", "note", "seeds"]].to_numpy().tolist() == [
        [new.name, "best", 1],
        [old.name, "superseded", 1],
    ]
    assert results.leaderboard["rank"].isna().tolist() == [False, True]
    assert (results.comparison["best"]["rivals"], results.comparison["superseded"]) == (
        1,
        [old.name],
    )
    assert "leaves out 1 superseded configuration" in words(results)


def test_one_searched_run_makes_its_group_optimistic(sweep):
    winner = add_run(sweep, GRID[0], signal=9)
    add_run(sweep, GRID[1], info={"searched": True})
    results = load(sweep.path)
    assert (results.comparison["optimistic"], results.comparison["best"]["beats_chance"]) == (
        True,
        None,
    )
    assert results.leaderboard["optimistic"].all()
    assert verdict_on(winner).optimistic
    for text in (words(results), verdict_on(winner).text):
        assert "a search chose these runs" in text
        assert "this protocol overstates" not in text


@pytest.mark.parametrize(("outside_signal", "is_real"), [(9, True), (-0.5, False)])
def test_the_external_cohort_judges_the_winner_of_a_search(sweep, outside_signal, is_real):
    rng, inside, outside = np.random.default_rng(0), cohort(), cohort(10, 10, "x")

    def add(settings, cv, external, **info):
        tested = scored(outside, rng, external, split="external").assign(fold=0)
        predictions = pd.concat([scored(inside, rng, cv), tested])
        people, settings = pd.concat([inside, outside]), {**settings, "protocol": "external"}
        return add_run(sweep, settings, people, predictions=predictions, info=info)

    winner = add(GRID[0], 9, outside_signal, searched=True)
    add(GRID[1], 0, 9, searched=True)
    add({"model": "metadata"}, 0, 0, baseline=True)
    results, verdict = load(sweep.path), verdict_on(winner)
    best = results.comparison["best"]
    assert (results.comparison["optimistic"], best["beats_chance"]) == (False, is_real)
    assert "the search inflates this cross-validated figure" in words(results)
    assert "That is the figure to publish" in words(results)
    assert verdict.auroc.value == best["external"]["auroc"]["value"]
    assert (verdict.beats_chance, verdict.beats_baselines) == (is_real, is_real)


@pytest.fixture
def two_sweeps(tmp_path):
    """Two sweeps with their own reports, a model each, and the same baselines."""
    for name, settings in {"a": SVM, "b": GRID[0]}.items():
        sweep = Sweep(tmp_path / "runs" / name)
        add_run(sweep, settings)
        add_baselines(sweep)
        report_sweep(sweep)
    return tmp_path / "runs"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*.*")}


@pytest.mark.parametrize(("names", "target"), [([""], ""), (["a", "b", "b/../a"], "report-a+b")])
def test_several_sweeps_get_one_report_of_their_own(two_sweeps, names, target):
    before = contents(two_sweeps)
    for _ in range(2):
        printed = report([str(two_sweeps / name) for name in names])
    assert str(two_sweeps / target / "report.html") in printed
    assert before.items() < contents(two_sweeps).items()
    board = pd.read_csv(two_sweeps / target / "leaderboard.csv")
    assert sorted(board["model"]) == ["demographics", "mcnn", "metadata", "svm"]
    assert (board["seeds"] == 1).all()
    assert json.loads((two_sweeps / target / "comparison.json").read_text())["best"]["rivals"] == 2


def test_a_folder_with_no_runs_is_named(two_sweeps):
    shutil.rmtree(two_sweeps / "b")
    with pytest.raises(UserError, match="runs/b holds no runs"):
        report([two_sweeps / "a", two_sweeps / "b"])


def test_load_gives_what_the_report_has_without_torch_and_writes_nothing(two_sweeps):
    folder, before = two_sweeps / "a", contents(two_sweeps)
    results = load(folder)
    assert results.comparison == json.loads((folder / "comparison.json").read_text())
    stored = pd.read_csv(folder / "leaderboard.csv")
    assert results.leaderboard["auroc"].to_numpy() == pytest.approx(stored["auroc"].to_numpy())
    assert results.leaderboard["auroc"].dtype == float
    assert [run.name for run in results.runs] == stored["run"].tolist()
    assert results.comparison["finding"] in words(repr(results))
    script = f"""
import sys
from dementia_lightning.reporting.summary import load
repr(load({str(two_sweeps)!r}))
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert contents(two_sweeps) == before
