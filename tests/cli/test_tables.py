"""`data=table`: the manifest's own columns, or a file for each row."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dementia_lightning
from tests.commands import QUICK, all_predictions, auroc, only_run, runs
from tests.features.table_writers import face, feature_sheet, write_openface

LINE = f"train {QUICK} data=table model=linear data.manifest=sheet.csv"


def file_for_each(column="table"):
    sheet = feature_sheet()[["participant", "label"]]
    for n, row in sheet.iterrows():
        times, values = face(vigour=0.4 if row.label == "MCI" else 1, seed=n)
        write_openface(Path(f"{row.participant}.csv"), times, values)
    sheet.assign(**{column: sheet["participant"] + ".csv"}).to_csv("sheet.csv", index=False)


def test_a_sheets_numbers_are_its_features_and_its_ids_ages_and_text_are_not(cli):
    sheet = feature_sheet().assign(age=70, StudyID=range(12), Time=range(12), note="seen", blank="")
    sheet.rename(columns={"smile_3": "=site"}).to_csv("sheet.csv")
    assert 'the features are "smile_0", "smile_1", "smile_2" and "=site"' in cli(LINE)
    assert auroc(only_run()) > 0.9
    assert "'=site" in (only_run().path / "measures.csv").read_text()
    cli("check data=table data.manifest=sheet.csv")

    new = feature_sheet(4, seed=1).rename(columns={"smile_3": "=site"}).drop(columns="label")
    new.drop(columns="participant").iloc[:, ::-1].assign(extra=1.5).to_csv("new.csv", index=False)
    cli("export run=out")
    cli("predict run=bundle input=new.csv")
    assert pd.read_csv("scores/predictions.csv")["decision"].tolist() == ["normal", "MCI"] * 2
    new.drop(columns="smile_1").to_csv("new.csv")
    assert 'no feature column matches "smile_1"' in cli("predict run=out input=new.csv", status=1)


def test_a_dataframe_a_workbook_and_semicolons_give_one_result(cli, warm_cache):
    sheet = feature_sheet()
    sheet.to_excel("sheet.xlsx")
    sheet[::-1].to_csv("sheet.csv", sep=";", decimal=",")
    cli(LINE)
    cli(f"{LINE} data.manifest=sheet.xlsx output=book")
    dementia_lightning.train(
        *LINE.split()[1:-1], "output=frame", f"cache_dir={warm_cache.root}", manifest=sheet
    )
    for folder in ("book", "frame"):
        pd.testing.assert_frame_equal(all_predictions(folder), all_predictions("out"))


def test_sets_of_features_rank_together(cli):
    feature_sheet().to_csv("sheet.csv")
    cli(f"{LINE} -m data.features=smile_0,[smile_*,-smile_0]")
    board = pd.read_csv("out/leaderboard.csv")
    assert board["data.features"].tolist() == ["smile_0", "smile_*+-smile_0"]
    assert board["rank"].tolist() == [1, 2]


def test_people_with_the_same_few_scores_are_not_taken_for_each_other(cli):
    sheet = feature_sheet()[["participant", "label"]].assign(score=[28, 25, 27, 27, 29, 24] * 2)
    sheet.to_csv("sheet.csv", index=False)
    cli(LINE)
    cli("export run=out")
    sheet[["score"]].to_csv("new.csv", index=False)
    for run in ("out", "bundle"):
        cli(f"predict run={run} input=new.csv")
        assert set(pd.read_csv("scores/predictions.csv")["fold_models"]) == {2}


@pytest.mark.parametrize("column", ["table", "recording"])
def test_files_over_time_are_screened_and_scored(cli, cache, column):
    file_for_each(column)
    cli(f"{LINE} experiment=screen protocol.repeats=1 cache_dir={cache.root}")
    scores = {run.info.settings["model.views"]: auroc(run) for run in runs()}
    assert (set(scores), scores["dynamics"]) == ({"all", "measures", "dynamics"}, 1)
    write_openface(Path("new.csv"), *face(vigour=0.4, seed=50))
    cli(f"predict run=out input=new.csv cache_dir={cache.root}")
    assert pd.read_csv("scores/predictions.csv")["decision"].tolist() == ["MCI"]
    before = len(cache.stored())
    cli(f"cache forget=P0-3 data.manifest=sheet.csv cache_dir={cache.root}")
    assert len(cache.stored()) == before - 2


@pytest.mark.parametrize(
    ("change", "words", "message"),
    [
        (lambda t: t[["participant", "label"]].assign(note="x"), "", "no column of numbers"),
        (lambda t: t.assign(group=np.arange(12) % 2), "", '"group" repeats the label'),
        (lambda t: t.assign(cdr=[0, 0.5, 0, 1, None, 1] * 2), "", '"cdr" repeats the label'),
        (lambda t: t.assign(Enrolment=range(701, 713)), "", "as an id would"),
        (
            lambda t: t.assign(MMSE_total=[27.5, 24] * 6),
            "data.features=[*,-MMSE]",
            'matches "MMSE"',
        ),
        (lambda t: t.assign(recording="a.csv"), "data.features=[-AU45_r]", "could mean"),
        (lambda t: t, "data.features=[smile_0,smiel_1]", 'Did you mean "smile_1"'),
        (lambda t: t.assign(smile_1=["<5", *[1.5] * 11]), "", 'row 2: smile_1 cannot be "<5"'),
        (lambda t: pd.concat([t, t[:1].assign(participant="again")]), "", "same value under every"),
    ],
)
def test_a_bad_sheet_gets_one_message(cli, change, words, message):
    change(feature_sheet()).to_csv("sheet.csv", index=False)
    printed = cli(f"{LINE} {words}", status=1)
    assert message in printed.splitlines()[-1]
    assert not Path("out").exists()


def test_files_whose_columns_differ_get_one_message_and_their_order_is_no_difference(cli):
    file_for_each()
    cli(LINE)
    pd.read_csv("P0-0.csv", skipinitialspace=True).iloc[:, ::-1].to_csv("P0-0.csv")
    cli(f"{LINE} output=reversed")
    scores = (only_run(name).table("predictions")["score"] for name in ("out", "reversed"))
    np.testing.assert_allclose(*scores, atol=1e-5)
    for name in ("P0-4.csv", "P0-5.csv"):
        pd.read_csv(name, skipinitialspace=True).drop(columns="AU12_r").to_csv(name)
    message = cli(LINE, status=1).splitlines()[-1]
    assert 'in 2 of 12 recordings. sheet.csv, row 6 (P0-4.csv) lacks "AU12_r"' in message
