"""`experiment=screen`, the linear model's explanations, and ensembles."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from dementia_lightning import predict
from tests.commands import CLIPS, QUICK, TINY_FACES, auroc, edited, only_run, runs
from tests.features.table_writers import feature_sheet


def made_on_demand(cache):
    return sum(entry.kind == "view" for entry in cache.stored())


def test_screen_reads_each_view_and_all_and_explains_its_scores(cli, faces):
    line = f"train experiment=screen {QUICK} {TINY_FACES} data.manifest={faces} protocol.repeats=1"
    cli(line)
    views = ["rgb", "flow_x", "flow_y", "measures", "dynamics"]
    reads = {run.info.settings["model.views"]: run.info.reads for run in runs()}
    assert reads == {"all": views} | {view: [view] for view in views}
    assert "Already done: 6" in cli(line)

    (everything,) = (run for run in runs() if "-all-" in run.name)
    cli(f"predict run={everything.path} input={faces}")
    terms = pd.read_csv("scores/contributions.csv", index_col=["recording", "participant"])
    assert {"intercept", "flow_x", "measures: speed", "dynamics: blinks"} < set(terms)
    scores = pd.read_csv("scores/predictions.csv")["score"]
    np.testing.assert_allclose(expit(terms.sum(axis=1)), scores, atol=1e-4)
    assert "What moved the score" in Path("scores/predictions.html").read_text()


def test_dynamics_is_made_only_for_a_run_that_reads_it(cli, signers, cache):
    line = f"{CLIPS} data.manifest={signers} cache_dir={cache.root}"
    cli(f"prepare {line}")
    cli(f"train {QUICK} {line} model=svm")
    assert made_on_demand(cache) == 0
    cli(f"train {QUICK} {line} model=svm model.input=dynamics")
    assert made_on_demand(cache) == 12


@pytest.mark.slow
def test_length_alone_leaves_it_at_chance_though_the_plots_show_length(cli):
    cli("synth data=bsl output=people participants=60 seconds=24 effect=0 fps=10")
    sheet = pd.read_csv("people/manifest.csv")
    sheet.assign(end=np.where(sheet["label"] == "MCI", 6, 24)).to_csv("people/cut.csv")
    line = f"train {QUICK} data=bsl data.manifest=people/cut.csv protocol.repeats=3"
    assert "model=linear leaves those out" in cli(f"{line} experiment=screen")
    assert only_run().info.reads == ["dynamics"]
    assert auroc(only_run()) < 0.65
    cli(f"{line} model=linear model.views=trajectory protocol.repeats=1 output=plots")
    assert auroc(only_run("plots")) > 0.95


@pytest.mark.slow
def test_two_kinds_of_data_rank_together_and_their_ensemble_predicts_from_a_bundle(cli, signers):
    def with_features(manifest, target, seed):
        rows = pd.read_csv(edited(manifest, target, list))
        rows.join(feature_sheet(len(rows), seed).filter(like="smile")).to_csv(target, index=False)

    with_features(signers, "sheet.csv", 0)
    line = (
        f"train -m {QUICK} data=bsl,table data.clip_seconds=10 data.features=smile_* model=linear "
        "model.views=measures data.manifest=sheet.csv ensemble=true"
    )
    cli(f"{line} baselines=true output=all")
    assert pd.read_csv("all/leaderboard.csv")["model"].tolist().count("demographics") == 1
    cli(line)
    cli(line)
    board = pd.read_csv("out/leaderboard.csv")
    assert (sorted(board["rank"]), set(board["data"].dropna())) == ([1, 2, 3], {"bsl", "table"})
    ensemble, *members = sorted(runs(), key=lambda run: run.name)
    each = [predict(run.path, "sheet.csv").recordings["score"] for run in members]
    stored = ensemble.table("predictions").sort_values("participant")["score"]
    np.testing.assert_allclose(stored, np.mean(each, axis=0), atol=1e-4)

    cli("synth data=bsl output=new participants=2 seconds=20 seed=5 prefix=N")
    with_features(Path("new/manifest.csv").absolute(), "new.csv", 1)
    each = [predict(run.path, "new.csv").recordings["score"] for run in members]
    cli(f"export run={ensemble.path}")
    shutil.rmtree("out")
    assert ensemble.name in cli("predict run=bundle input=new.csv")
    np.testing.assert_allclose(
        pd.read_csv("scores/predictions.csv")["score"], np.mean(each, axis=0)
    )
    assert predict("bundle", "sheet.csv").recordings["fold_models"].tolist() == [1] * 12
    shared = b"".join(file.read_bytes() for file in Path("bundle").rglob("*.json"))
    assert not any(
        private.encode() in shared for private in ("S001", "synthetic-0", str(Path.cwd()))
    )

    one = "new/recordings/synthetic-001.csv"
    assert "a manifest that has them all" in cli(f"predict run=bundle input={one}", status=1)
    next(Path("bundle/members").rglob("*.ckpt")).unlink()
    assert "1 of its 2 fold models" in cli("predict run=bundle input=new.csv", status=1)


def test_a_wider_grid_replaces_the_ensemble_and_one_model_makes_none(cli):
    feature_sheet().to_csv("sheet.csv")
    line = f"train -m {QUICK} data=table data.manifest=sheet.csv ensemble=true"
    assert "at least two models" in cli(f"{line} model=svm", status=1)
    assert "at least two models" in cli(f"{line} model=svm protocol.seed=1,2", status=1)
    cli(f"{line} model=svm model.cost=1,2")
    cli(f"{line} model=svm,linear model.cost=1,2")
    board = pd.read_csv("out/leaderboard.csv").query("model == 'ensemble'")
    assert board["superseded"].tolist() == [False, True]
    assert len(next(run for run in runs() if run.name == board["run"].iloc[0]).members()) == 3


@pytest.mark.slow
@pytest.mark.parametrize("data", ["bsl", "mmse data.image_size=64"])
def test_with_no_effect_it_stays_at_chance(cli, data):
    scores = []
    for seed in range(5):
        cli(f"synth data={data.split()[0]} participants=30 seconds=8 effect=0 seed={seed}")
        cli(
            f"train {QUICK} data={data} model=linear protocol.folds=5 "
            f"data.manifest=cohort/manifest.csv output=out{seed}"
        )
        scores.append(auroc(only_run(f"out{seed}")))
    print(data, np.round(scores, 2), np.mean(scores))
    assert 0.35 < np.mean(scores) < 0.65
