"""Covariates, diagnoses and operating points, on synthetic sheets."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dementia_lightning import load
from tests.commands import QUICK, runs

LINE = f"train {QUICK} data=table model=linear data.manifest=sheet.csv"


def clinic(people=60, seed=0):
    """`sign` shows the condition, and `schooled` shows only the years of schooling."""
    rng, is_case = np.random.default_rng(seed), np.arange(people) % 2
    years = (12 - 4 * is_case + rng.normal(0, 2.5, people)).round()
    return pd.DataFrame(
        {
            "participant": [f"s{seed}p{n:02d}" for n in range(people)],
            "label": np.where(is_case, "MCI", "normal"),
            "age": rng.integers(60, 85, people),
            "Years of school": years,
            "amyloid": rng.choice(["+", "-", ""], people, p=[0.45, 0.45, 0.1]),
            "sign": 2.5 * is_case + rng.normal(size=people),
            "schooled": years + rng.normal(0, 0.5, people),
        }
    )


def comparison(folder="out"):
    return json.loads(Path(folder, "comparison.json").read_text())


def test_covariates_are_judged_without_training_again_and_can_be_corrected(cli):
    clinic().to_csv("sheet.csv", index=False)
    line = f"{LINE} data.features=schooled baselines=true"
    cli(line)
    assert (comparison()["best"]["beats_chance"], comparison()["best"]["adds"]) == (True, True)

    line += " 'data.covariates=[Years of school,amyloid]'"
    assert "Already done: 3" in cli(line)
    found = comparison()
    assert found["finding"].startswith(
        "The scores are not shown to add to age, Years of school and amyloid"
    )
    assert (found["best"]["adds"], found["confounds"]) == (False, ["Years of school"])
    assert [question["participants"] > 60 for question in found["open_questions"]] == [True]
    page = Path("out/report.html").read_text()
    assert all(text in page for text in ("amyloid: +", "amyloid: -", "Years of school up to"))

    clinic().assign(**{"Years of school": clinic(seed=1)["age"]}).to_csv("sheet.csv", index=False)
    assert "Already done: 3" in cli(line)
    assert (comparison()["best"]["adds"], comparison()["confounds"]) == (True, [])
    assert [name.partition("-")[0] for name in comparison()["superseded"]] == ["covariates"]
    assert all(run.is_done() for run in runs())
    cli(f"{LINE} data.features=schooled")
    assert comparison()["best"]["known"]["variables"] == ["age"]


def test_a_model_can_read_covariates_and_a_covariate_is_no_feature(cli):
    clinic().drop(columns="schooled").to_csv("sheet.csv", index=False)
    covariates = "'data.covariates=[years of school,amyloid]' model.views=[measures,covariates]"
    assert 'the features are "sign".' in cli(f"{LINE} {covariates}")
    cli("export run=out")
    new = clinic(2, seed=1).drop(columns="label").assign(sign=1.0, amyloid="+")
    new.assign(**{"Years of school": [18, 4]}).to_csv("new.csv", index=False)
    cli("predict run=bundle input=new.csv")
    assert pd.read_csv("scores/predictions.csv")["decision"].tolist() == ["normal", "MCI"]
    new = pd.concat([new, new]).assign(participant=list("abcd"), sign=[1.1, 1.2, 1.3, 1.4])
    new.assign(amyloid=["+", "yes", "+", "+"], **{"Years of school": [9, 9, 80, None]}).to_csv(
        "new.csv"
    )
    printed = cli("predict run=bundle input=new.csv", status=1)
    assert pd.read_csv("scores/predictions.csv")["score"].notna().tolist() == [True] + [False] * 3
    assert all(cause in printed for cause in ('is "yes"', 'is "80.0"', "has no years of school"))
    new.drop(columns="amyloid").to_csv("new.csv", index=False)
    assert 'no column is headed "amyloid"' in cli("predict run=bundle input=new.csv", status=1)


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("MSE", ["28"], 'no column is headed "MSE", which data.covariates names. Did you mean'),
        ("label", ["28"], '"label" is the label column'),
        ("MMSE", ["28", "27", "n.d."], 'row 4: MMSE cannot be "n.d."'),
        ("MMSE", [f"{n}/30" for n in range(20, 30)], "Give plain numbers"),
        ("MMSE", [f"note {n}" for n in range(30)], "has 30 categories"),
        ("MMSE", ["28", "25", "999"], "row 4: MMSE is 999, and the others are 25 to 28"),
        ("MMSE", [*"abcdefghij", *["k"] * 50], "have only one participant"),
        ("MMSE", [""], 'The covariate "MMSE" is empty'),
    ],
)
def test_a_covariate_that_cannot_be_read_is_named(cli, name, cells, message):
    clinic().assign(MMSE=cells * (60 // len(cells))).to_csv("sheet.csv", index=False)
    assert message in cli(f"{LINE} data.features=sign data.covariates={name}", status=1)


def test_the_finding_shows_that_only_one_diagnosis_is_found(cli):
    sheet = clinic()
    sheet.loc[1::4, "label"], sheet.loc[3::4, "sign"] = "AD", sheet["sign"][3::4] - 2.5
    sheet.to_csv("sheet.csv", index=False)
    cli(f"{LINE} data.features=sign data.positive_label=[MCI,AD]")
    found = {d["name"]: d["auroc"]["value"] for d in comparison()["diagnoses"]}
    assert found["AD"] > 0.9 > 0.7 > found["MCI"]
    assert "for AD and" in comparison()["finding"]


def test_an_operating_point_reaches_the_report_the_bundle_and_its_predictions(cli):
    clinic().to_csv("sheet.csv", index=False)
    line = f"{LINE} data.features=sign"
    assert "Give a number from 0.01 to 1" in cli(f"{line} decision.sensitivity=90", status=1)
    assert "takes one value" in cli(f"{line} -m decision.sensitivity=0.8,0.9", status=1)
    assert "cannot be swept" in cli(f"{line} -m data.covariates=[age],[amyloid]", status=1)
    assert "needs a video" in cli(f"{line} model=background", status=1)
    cli(f"{line} decision.sensitivity=0.5 decision.prevalence=0.15")
    strict = comparison()["decision"]
    assert "Decision curve" in Path("out/report.html").read_text()
    cli("export run=out output=strict")

    cli("report output=out decision.sensitivity=1")
    lax = comparison()["decision"]
    assert lax["threshold"] < 0.5 < strict["threshold"]
    assert (lax["prevalence"], lax["sensitivity"]["value"] > 0.9) == (0.15, True)
    assert load("out", sensitivity=1).comparison["decision"] == lax
    assert "report shows another threshold" in cli("export run=out output=again")
    cli("export run=out output=lax decision.sensitivity=1")

    clinic(40, seed=1).drop(columns="label").to_csv("new.csv", index=False)
    for run, point in {"strict": strict, "out": strict, "lax": lax}.items():
        cli(f"predict run={run} input=new.csv")
        scored = pd.read_csv("scores/predictions.csv")
        assert scored["threshold"].tolist() == pytest.approx([point["threshold"]] * 40)
        assert (scored["decision"] == "MCI").equals(scored["score"] >= point["threshold"])
    assert "At a prevalence of 15%" in Path("lax/MODEL_CARD.md").read_text()


def test_too_few_cases_for_a_threshold_cost_no_result(cli):
    clinic(10).to_csv("sheet.csv", index=False)
    line = f"{LINE} data.features=sign protocol=holdout protocol.folds=5 decision.sensitivity=0.9"
    assert "Too few people of a class" in cli(line)
    assert comparison()["decision"] is None


@pytest.mark.real_data
def test_schooling_is_named_on_the_dog_stories(cli, shared):
    sheet = pd.read_csv(shared / "data/stories/dog.csv")
    texts = [(shared / "data/stories" / name).read_text() for name in sheet.pop("recording")]
    sheet.assign(length=[len(text) for text in texts]).to_csv("sheet.csv", index=False)
    cli(f"{LINE} data.features=length data.negative_label=normal data.covariates=[education]")
    assert "education" in comparison()["confounds"]
    assert re.search(r"The classes differ in [^.]*education", comparison()["finding"])
