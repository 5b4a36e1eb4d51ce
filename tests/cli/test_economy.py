"""Fewer steps, fewer checkpoints and fewer bits, each with the results that they promise."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch

from dementia_lightning.experiment import reuse
from dementia_lightning.models import MCNN
from dementia_lightning.models.classifier import load_model
from dementia_lightning.models.stream import move_together
from dementia_lightning.runs.folder import Run
from dementia_lightning.synthetic.cohort import write_cohort
from dementia_lightning.views import View
from tests.commands import CLIPS, QUICK, all_predictions, auroc, edited, only_run, runs

SPY = """
import json
from lightning import Callback

class Spy(Callback):
    def on_train_batch_start(self, trainer, model, batch, number):
        with open("seen", "a") as file:
            print(json.dumps([trainer.current_epoch, batch["index"].tolist()]), file=file)
"""
SMALL = "model.backbone=resnet18.a1_in1k data.image_size=32 model.streams=flow_x"


@pytest.fixture(scope="module")
def long_faces(tmp_path_factory):
    """Four people with 32 segments each."""
    picture = {"fps": 5, "width": 128, "height": 96}
    return write_cohort(
        "mmse", tmp_path_factory.mktemp("long"), participants=4, seconds=64, **picture
    )


def with_models():
    return [run.name for run in runs() if run.checkpoints()]


@pytest.mark.parametrize(("given", "each"), [("", 4), ("epoch_samples=all", 32)])
def test_mcnn_draws_four_new_segments_an_epoch_and_scores_them_all(cli, long_faces, given, each):
    Path("spy.py").write_text(SPY)
    line = f"train {QUICK} {SMALL} trainer.max_epochs=2 +callbacks.spy._target_=spy.Spy {given}"
    cli(line, f"data.manifest={long_faces}", "checkpoints=none")
    seen = pd.DataFrame(map(json.loads, Path("seen").read_text().splitlines())).explode(1)
    assert seen.groupby([0, seen[1] // 32]).size().tolist() == [each] * 8
    assert seen[1].nunique() == 4 * min(2 * each, 32)
    assert len(only_run().table("predictions")) == 4 * 32


def test_a_model_from_bf16_trunks_scores_alike_on_a_machine_without(cli, long_faces, monkeypatch):
    monkeypatch.setattr(reuse, "has_bf16", lambda device: True)  # Any CPU can emulate it.
    cli(f"train {QUICK} {SMALL}", f"data.manifest={long_faces}")
    tested = only_run().table("predictions").groupby("participant")["score"].mean()
    monkeypatch.setattr(reuse, "has_bf16", lambda device: False)
    cli("predict run=out explain=false", f"input={long_faces}")
    scores = pd.read_csv("scores/predictions.csv").set_index("participant")["score"]
    assert 1e-7 < (scores - tested).abs().max() < 0.02
    assert tested.max() - tested.min() > 0.2


def test_a_short_recordings_trunk_outputs_are_those_of_float32(cli, signers, monkeypatch):
    monkeypatch.setattr(reuse, "has_bf16", lambda device: True)
    line = f"{CLIPS} model=linear model.views=trajectory"
    cli(f"train {QUICK} {line} model.backbone=resnet18.a1_in1k", f"data.manifest={signers}")
    monkeypatch.setattr(reuse, "has_bf16", lambda device: False)
    cli("predict run=out explain=false", f"input={signers}")
    scores = pd.read_csv("scores/predictions.csv").set_index("participant")["score"]
    tested = pd.read_csv(only_run().path / "participants.csv").set_index("participant")["score"]
    assert (scores - tested).abs().max() < 1e-3


def test_fold_models_that_move_still_share_their_frozen_weights():
    views = {"a": View.rgb(32, 32), "b": View.rgb(32, 32)}
    models = [MCNN(views, "resnet18.a1_in1k") for _ in range(3)]
    move_together(models, torch.float64)
    weights = [weight for model in models for weight in model.parameters()]
    assert {weight.dtype for weight in weights} == {torch.float64}
    frozen = {weight.data_ptr() for weight in weights if not weight.requires_grad}
    assert len(frozen) == len(list(models[0].streams[0].trunk.parameters()))
    trained = [weight.data_ptr() for weight in weights if weight.requires_grad]
    assert len(set(trained)) == len(trained)


def test_only_the_best_keeps_its_models_and_nothing_is_trained_again(cli, signers):
    line = f"train -m {QUICK} {CLIPS} model=shallow trainer.max_epochs=3 seed=0,1"
    line += f" optimizer.lr=1e-9,0.01,1e-8 data.balance=false data.manifest={signers}"
    cli(f"{line} checkpoints=best")
    best = json.loads(Path("out/comparison.json").read_text())["best"]["run"]
    rate = Run(Path("out", best)).info.settings["optimizer.lr"]
    assert with_models() == [r.name for r in runs() if r.info.settings["optimizer.lr"] == rate]
    assert "not kept" not in cli("export run=out")
    before = all_predictions("out")
    assert "Already done: 6" in cli(f"{line} checkpoints=none")
    assert with_models() == []
    assert "Already done: 6" in cli(line)
    pd.testing.assert_frame_equal(all_predictions("out"), before)


@pytest.mark.parametrize("chosen", ["shallow", "ensemble"])
def test_export_trains_again_what_was_not_kept(cli, signers, chosen):
    Path("empty.csv").touch()
    broken = {"participant": "X", "recording": Path("empty.csv").resolve()}
    edited(signers, "sheet.csv", lambda rows: [*rows, rows[0] | broken])
    line = f"train -m {QUICK} {CLIPS} model=shallow,svm trainer.max_epochs=3 ensemble=true"
    line += " data.manifest=sheet.csv data.unusable=exclude"
    cli(f"{line} checkpoints=none")
    assert with_models() == []
    (run,) = (run for run in runs() if run.name.startswith(chosen))
    assert "export" in cli(f"predict run={run.path} input={signers}", status=1)
    before = all_predictions("out")
    assert "AUROC is now" not in cli(f"export run={run.path}")
    assert not list(Path("out").rglob("*.ckpt"))
    pd.testing.assert_frame_equal(all_predictions("out"), before)

    cli(line.replace("output=out", "output=kept"))
    cli(f"export run=kept/{run.name} output=kept-bundle")
    for bundle in ("bundle", "kept-bundle"):
        cli(f"predict run={bundle} input={signers} output={bundle}-scores explain=false")
    for file in ("{}-scores/predictions.csv", "{}/MODEL_CARD.md"):
        assert (
            Path(file.format("bundle")).read_text() == Path(file.format("kept-bundle")).read_text()
        )


def test_a_bundle_has_the_results_of_its_own_models_if_they_come_out_differently(cli, signers):
    line = f"train {QUICK} {CLIPS} model=shallow trainer.max_epochs=3 optimizer.lr=0.01"
    cli(f"{line} checkpoints=none", f"data.manifest={signers}")
    config = only_run().path / "config.yaml"
    config.write_text(config.read_text().replace("lr: 0.01", "lr: 0.01\n  maximize: true"))
    assert "AUROC is now" in cli("export run=out")
    assert auroc(Run("bundle")) < 0.5 < auroc(only_run())
    assert load_model(Run("bundle").checkpoints()[0]).reads == ("measures",)


def test_export_will_not_train_again_on_other_recordings(cli, signers):
    shutil.copytree(signers.parent, "cohort")
    cli(f"train {QUICK} {CLIPS} model=svm checkpoints=none data.manifest=cohort/manifest.csv")
    pd.read_csv("cohort/manifest.csv")[1:].to_csv("cohort/manifest.csv", index=False)
    assert "They have changed since" in cli("export run=out", status=1)
    shutil.rmtree("cohort")
    assert "needs the manifest and recordings" in cli("export run=out", status=1)
    assert "checkpoints" in cli(
        f"train {QUICK} {CLIPS} checkpoints=top data.manifest={signers}", status=1
    )
