from functools import partial

import numpy as np
import pytest
import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from dementia_lightning.cohort.splits import CrossValidation
from dementia_lightning.data import BSLDataModule, MMSEDataModule
from dementia_lightning.data.batches import Rows
from dementia_lightning.errors import UserError
from dementia_lightning.experiment.callbacks import StopAtBest, ValidationAuroc
from dementia_lightning.experiment.fitting import Recipe
from dementia_lightning.experiment.reuse import TrunkReuse
from dementia_lightning.experiment.study import Study
from dementia_lightning.experiment.training import train_run
from dementia_lightning.models import MCNN, SVM, Linear, Metadata, Shallow, load_model
from dementia_lightning.runs.folder import Run, RunInfo
from dementia_lightning.synthetic.cohort import write_cohort
from tests.commands import edited

TAG = "resnet18.a1_in1k"
LINEAR = partial(Linear, backbone=TAG)
BARE = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}


def mcnn(**arguments):
    return lambda views: MCNN(views, TAG, streams=["flow_y"], **arguments)


@pytest.fixture
def data(faces, warm_cache):
    module = MMSEDataModule(faces, segments=3, image_size=32, batch_size=4, cache=warm_cache)
    module.fold = CrossValidation(folds=2).split(module.samples)[0]
    return module


class Fixed(CrossValidation):
    """Gives the folds in `held`, whatever the labels are."""

    held = ()

    def split(self, samples):
        return type(self).held


def trained(folder, data, model, protocol=None, epochs=2, precision=None, **recipe):
    run = Run(folder)
    run.write_info(RunInfo({}, "", "", ["normal", "MCI"], "mean"))
    study = Study.of(data, protocol or CrossValidation(folds=2))
    train_run(
        run, study, Recipe(model, trainer={"max_epochs": epochs, "precision": precision}, **recipe)
    )
    return run


def scores(run):
    return run.table("predictions")["score"].to_numpy()


def weights(run):
    return torch.load(run.checkpoints()[0])["state_dict"]


@pytest.mark.parametrize("model", [mcnn(activation_scope="all"), Shallow, SVM, Metadata, LINEAR])
def test_test_fold_labels_do_not_change_the_model(tmp_path, data, model):
    Fixed.held = [fold := data.fold]
    recipe = {"callbacks": lambda: [StopAtBest("val_loss", patience=1)] if model is Shallow else []}
    before = trained(tmp_path / "before", data, model, Fixed(folds=2), **recipe)
    data.samples.loc[fold.splits["test"], "label"] ^= 1
    after = trained(tmp_path / "after", data, model, Fixed(folds=2), **recipe)
    assert (before.table("predictions")["label"] != after.table("predictions")["label"]).all()
    torch.testing.assert_close(weights(before), weights(after), rtol=0, atol=0)


@pytest.mark.parametrize(
    "model", [mcnn(activation_scope="all"), Shallow, partial(SVM, input="pixels"), Metadata, LINEAR]
)
def test_test_fold_inputs_do_not_change_the_model(tmp_path, faces, warm_cache, data, model):
    """The test participants' videos are swapped for other people's, of another size and length."""
    Fixed.held, tested = [data.fold], set(data.rows("test")["participant"])
    others = write_cohort("mmse", tmp_path, participants=4, seconds=7, width=400, seed=9)
    videos = iter(sorted(others.parent.rglob("*.mp4")))

    def swap(rows):
        return [{**r, "recording": next(videos)} if r["participant"] in tested else r for r in rows]

    sheet = edited(faces, tmp_path / "swapped.csv", swap)
    swapped = MMSEDataModule(sheet, segments=3, image_size=32, batch_size=4, cache=warm_cache)
    recipe = {"callbacks": lambda: [StopAtBest("val_loss", patience=1)] if model is Shallow else []}
    before = trained(tmp_path / "before", data, model, Fixed(folds=2), **recipe)
    after = trained(tmp_path / "after", swapped, model, Fixed(folds=2), **recipe)
    assert not torch.equal(*(d.columns["metadata"][torch.arange(24)] for d in (data, swapped)))
    assert model is Metadata or abs(scores(before) - scores(after)).max() > 1e-4
    torch.testing.assert_close(weights(before), weights(after), rtol=0, atol=0)


def test_a_model_trains_on_a_plain_loader_as_it_does_on_the_datamodule(data):
    def fitted(**source):
        torch.manual_seed(0)
        Trainer(max_epochs=1, **BARE).fit(model := mcnn()(data.views), **source)
        return model.state_dict()

    torch.testing.assert_close(
        fitted(train_dataloaders=data.train_dataloader()), fitted(datamodule=data)
    )


def test_only_the_views_that_a_model_asks_for_are_copied(data, monkeypatch):
    copied, copy = set(), Rows.__getitem__
    monkeypatch.setattr(Rows, "__getitem__", lambda rows, at: copied.add(rows) or copy(rows, at))
    Trainer(max_epochs=1, **BARE).fit(Shallow(data.views), data)
    assert copied == {data.columns["measures"]}


def test_training_leaves_the_data_as_it_was(tmp_path, data):
    _ = data.columns
    before = dict(vars(data))
    trained(tmp_path, data, mcnn(), epochs=1)
    assert vars(data).keys() == before.keys()
    assert all(value is before[name] for name, value in vars(data).items())


def test_one_seed_gives_one_result_and_another_seed_another(tmp_path, data):
    first, again, other = (
        scores(trained(tmp_path / str(i), data, mcnn(), seed=seed))
        for i, seed in enumerate([0, 0, 1])
    )
    np.testing.assert_array_equal(first, again)
    assert abs(first - other).max() > 1e-3


@pytest.mark.parametrize("scope", ["tail", "all"])
def test_in_float32_trunk_reuse_changes_no_score(tmp_path, data, scope):
    model = mcnn(activation="swish", activation_scope=scope)
    on, off = (
        trained(tmp_path / str(r), data, model, precision=32, reuse_trunk=r) for r in (True, False)
    )
    np.testing.assert_allclose(scores(on), scores(off), atol=1e-2)
    assert np.ptp(scores(on)) > 0.05


def test_with_reuse_the_trunk_sees_each_sample_once_ever(data, cache):
    data.cache, seen = cache, []
    for _ in range(2):
        model = mcnn()(data.views)
        model.streams[0].trunk.register_forward_hook(lambda m, i, out: seen.append(len(out)))
        trainer = Trainer(max_epochs=2, callbacks=[TrunkReuse()], **BARE)
        trainer.fit(model, data)
        trainer.predict(model, data)
    assert sum(seen) == len(data.samples)


@pytest.mark.parametrize(("scope", "statistics_stay"), [("tail", True), ("all", False)])
def test_frozen_weights_and_statistics_stay_fixed(data, scope, statistics_stay):
    def state(part):
        return {name: tensor.clone() for name, tensor in part.state_dict().items()}

    class AtStart(Callback):
        trunk = None

        def on_train_epoch_start(self, trainer, module):
            self.trunk = self.trunk or state(module.streams[0].trunk)

    model, start = mcnn(activation_scope=scope)(data.views).train(), AtStart()
    stream = model.streams[0]
    trunk, tail = state(stream.trunk), state(stream.tail)
    Trainer(max_epochs=2, callbacks=[start], **BARE).fit(model, data)
    torch.testing.assert_close(state(stream.trunk), start.trunk, rtol=0, atol=0)
    for name, tensor in state(stream.trunk).items():
        assert torch.equal(tensor, trunk[name]) == (
            statistics_stay or name.endswith(("weight", "bias"))
        )
    assert not any(torch.equal(tail[name], p) for name, p in stream.tail.named_parameters())


def test_a_checkpoint_holds_no_frozen_weights_and_refuses_other_ones(tmp_path, data):
    path = trained(tmp_path, data, mcnn(), epochs=1).checkpoints()[0]
    checkpoint = torch.load(path)
    assert not [name for name in checkpoint["state_dict"] if "trunk" in name and "weight" in name]
    torch.save({**checkpoint, "pretrained": {TAG: "another"}}, path)
    with pytest.raises(UserError, match="not those that the model was trained on"):
        load_model(path)


@pytest.mark.parametrize("keeper", ["early stopping", "checkpoint"])
def test_what_watches_validation_uses_training_participants_and_ends_at_its_best(
    tmp_path, data, keeper
):
    def model(views):
        return Shallow(views, "pixels", optimizer=lambda p: torch.optim.Adam(p, lr=0.01))

    def callbacks():
        if keeper == "early stopping":
            return [StopAtBest("val_loss", min_delta=0.01)]
        # The highest loss is as good a test, and is not the last epoch's.
        return [
            EarlyStopping("val_loss", min_delta=0.01),
            ModelCheckpoint(monitor="val_loss", mode="max"),
        ]

    run = trained(tmp_path, data, model, epochs=30, callbacks=callbacks)
    folds = run.table("folds")
    assert not folds.duplicated(["fold", "participant"]).any()
    assert set(folds["split"]) == {"train", "validation", "test"}
    curve = run.table("curves").query("fold == 1")["val_loss"]
    assert len(curve) < 30
    data.fold = CrossValidation().with_validation(
        CrossValidation(folds=2).split(data.samples)[1], data.samples
    )
    (final,) = Trainer(**BARE).validate(load_model(run.checkpoints()[1]), data, verbose=False)
    best = curve.iloc[-4] if keeper == "early stopping" else curve.max()  # The patience is 3.
    assert final["val_loss"] == pytest.approx(best, rel=1e-4)
    assert final["val_loss"] != pytest.approx(curve.iloc[-1], rel=1e-2)


def test_the_validation_auroc_is_by_participant_and_of_no_tested_one(tmp_path, signers, warm_cache):
    def mixed(rows):  # Or every fold's AUROC would be 1.
        return [row | {"label": ("MCI", "normal")[n % 4 // 2]} for n, row in enumerate(rows)]

    manifest = edited(signers, tmp_path / "mixed.csv", mixed)
    data = BSLDataModule(manifest, clip_seconds=5, batch_size=4, cache=warm_cache)
    protocol = CrossValidation(folds=6, validation=0.5)
    run = trained(
        tmp_path / "run", data, Shallow, protocol, 1, callbacks=lambda: [ValidationAuroc()]
    )
    expected = []
    for fold, checkpoint in zip(protocol.split(data.samples), run.checkpoints(), strict=True):
        data.fold, model = protocol.with_validation(fold, data.samples), load_model(checkpoint)
        rows = data.rows("validation")
        assert set(rows["participant"]).isdisjoint(data.rows("test")["participant"])
        scored = torch.cat([model.predict_step(batch) for batch in data.loader("validation")])
        people = (
            rows.assign(score=scored.detach()).groupby("participant")[["label", "score"]].mean()
        )
        expected.append(roc_auc_score(people["label"], people["score"]))
    assert run.table("curves")["val_auroc"].tolist() == pytest.approx(expected)
    assert len(set(expected)) > 1


def test_the_svm_decides_as_scikit_learns_own(data):
    model = SVM(data.views)
    trainer = Trainer(**BARE, max_epochs=3)
    trainer.fit(model, data)
    data.batch_size = 100
    (train,), (test,) = data.loader("train"), data.loader("test")
    reference = SVC(gamma=model.gamma.item()).fit(
        model.standardise(train), train["label"], train["weight"]
    )
    margins = reference.decision_function(model.standardise(test))
    np.testing.assert_allclose(torch.cat(trainer.predict(model, data)).logit(), margins, atol=5e-3)
