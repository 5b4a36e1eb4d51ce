import numpy as np
import pytest
import torch
from lightning import Callback, Trainer
from sklearn.svm import SVC

from dementia_lightning.cohort.splits import CrossValidation
from dementia_lightning.data import MMSEDataModule
from dementia_lightning.errors import UserError
from dementia_lightning.experiment.callbacks import StopAtBest
from dementia_lightning.experiment.reuse import TrunkReuse
from dementia_lightning.experiment.study import Study
from dementia_lightning.experiment.training import Recipe, train_run
from dementia_lightning.models import MCNN, SVM, Metadata, Shallow, load_model
from dementia_lightning.runs.folder import Run, RunInfo

TAG = "resnet18.a1_in1k"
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


def trained(folder, data, model, protocol=None, epochs=2, **recipe):
    run = Run(folder)
    run.write_info(RunInfo({}, "", "", ["normal", "MCI"], "mean"))
    study = Study(data, protocol or CrossValidation(folds=2))
    train_run(run, study, Recipe(model, trainer={"max_epochs": epochs}, **recipe))
    return run


def scores(run):
    return run.table("predictions")["score"].to_numpy()


def weights(run):
    return torch.load(run.checkpoints()[0])["state_dict"]


@pytest.mark.parametrize("model", [mcnn(activation_scope="all"), Shallow, SVM, Metadata])
def test_test_fold_labels_do_not_change_the_model(tmp_path, data, model):
    Fixed.held = [fold := data.fold]
    recipe = {"callbacks": lambda: [StopAtBest("val_loss", patience=1)] if model is Shallow else []}
    before = trained(tmp_path / "before", data, model, Fixed(folds=2), **recipe)
    data.samples.loc[fold.splits["test"], "label"] ^= 1
    after = trained(tmp_path / "after", data, model, Fixed(folds=2), **recipe)
    assert (before.table("predictions")["label"] != after.table("predictions")["label"]).all()
    torch.testing.assert_close(weights(before), weights(after), rtol=0, atol=0)


def test_one_seed_gives_one_result_and_another_seed_another(tmp_path, data):
    first, again, other = (
        scores(trained(tmp_path / str(i), data, mcnn(), seed=seed))
        for i, seed in enumerate([0, 0, 1])
    )
    np.testing.assert_array_equal(first, again)
    assert abs(first - other).max() > 1e-3


@pytest.mark.parametrize("scope", ["tail", "all"])
def test_trunk_reuse_changes_no_score(tmp_path, data, scope):
    model = mcnn(activation="swish", activation_scope=scope)
    on, off = (trained(tmp_path / str(r), data, model, reuse_trunk=r) for r in (True, False))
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
        def on_train_start(self, trainer, module):
            self.trunk = state(module.streams[0].trunk)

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


def test_early_stopping_watches_training_participants_and_ends_at_its_best(tmp_path, data):
    def model(views):
        return Shallow(views, "pixels", optimizer=lambda p: torch.optim.Adam(p, lr=0.01))

    stop = {"callbacks": lambda: [StopAtBest("val_loss", min_delta=0.01)]}
    run = trained(tmp_path, data, model, epochs=30, **stop)
    folds = run.table("folds")
    assert not folds.duplicated(["fold", "participant"]).any()
    assert set(folds["split"]) == {"train", "validation", "test"}
    curve = run.table("curves").query("fold == 1")["val_loss"]
    assert len(curve) < 30
    (final,) = Trainer(**BARE).validate(load_model(run.checkpoints()[1]), data, verbose=False)
    assert final["val_loss"] == pytest.approx(curve.iloc[-4], rel=1e-4)  # The patience is 3.
    assert final["val_loss"] != pytest.approx(curve.iloc[-1], rel=1e-2)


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
