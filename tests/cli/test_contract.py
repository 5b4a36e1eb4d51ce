"""What every model owes every DataModule. A new file in conf/model is picked up by itself."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from lightning import Trainer

from benchmarks.sounds import write_sound
from dementia_lightning.cli.usage import options_of
from dementia_lightning.data import CohortDataModule
from dementia_lightning.features.background import Background
from dementia_lightning.files import read_csv
from dementia_lightning.naming import named
from dementia_lightning.synthetic.scene import Scene
from dementia_lightning.synthetic.voices import Interview
from tests.commands import QUICK, TINY_FACES, edited, only_run
from tests.features.table_writers import feature_sheet

IMAGE_MODELS = ("mcnn", "resnet50", "vgg16")
PAIRS = [(data, model) for data in options_of("data") for model in options_of("model")]
WITHOUT_IMAGES = ("table", "speech")
NEVER = {*product(WITHOUT_IMAGES, (*IMAGE_MODELS, "background")), ("bsl", "background")}
SLOW = {
    *product(("mmse", "bsl"), ("resnet50", "vgg16")),
    *product(("mmse", "bsl", "speech"), ("covariates", "demographics")),
}
CASES = [pytest.param(*p, marks=[pytest.mark.slow] * (p in SLOW)) for p in PAIRS if p not in NEVER]
NETWORKS = (*IMAGE_MODELS, "shallow")


def target_of(group, option):
    return named(yaml.safe_load(options_of(group)[option].read_text())["_target_"])


@pytest.fixture(scope="session")
def cohorts(faces, signers, tmp_path_factory):
    def two_of_each(rows):
        return pd.DataFrame(rows).groupby("label").head(2).to_dict("records")

    folder = tmp_path_factory.mktemp("small")
    whole = {"mmse": faces, "bsl": signers}
    feature_sheet(4).assign(age=[70, 72, 75, 71]).to_csv(folder / "table.csv")
    talks = (Interview.of(Scene(n, n % 2, 6, 15, 160, 120)) for n in range(4))
    sounds = [write_sound(folder / f"{n}.wav", talk.sound) for n, talk in enumerate(talks)]
    people = {"participant": [*"ABCD"], "label": ["normal", "MCI"] * 2, "age": [70, 72, 75, 71]}
    pd.DataFrame(people).assign(audio=sounds, speaker="alone").to_csv(folder / "speech.csv")
    return {name: folder / f"{name}.csv" for name in WITHOUT_IMAGES} | {
        name: edited(path, folder / f"{name}.csv", two_of_each) for name, path in whole.items()
    }


@pytest.mark.parametrize(("data", "model"), CASES)
def test_through_the_command_line(cli, cohorts, data, model):
    shared = f"data={data} data.manifest={cohorts[data]} {TINY_FACES * (data == 'mmse')}"
    epochs = "trainer.max_epochs=1" * (model in NETWORKS)
    cli(f"train {QUICK} {shared} model={model} {epochs} data.covariates=age")
    cli(f"predict run={only_run().path} input={cohorts[data]} output=scores")

    stored = only_run().table("predictions")
    again = read_csv(Path("scores/samples.csv"), ("participant", "recording"))
    both = stored.merge(again, on=["participant", "recording", "sample"], suffixes=("", "_mean"))
    own_fold = np.where(both["fold"] == 0, both["fold_0"], both["fold_1"])
    assert len(both) == len(stored) == len(again)
    assert both["score"].between(0, 1).all()
    np.testing.assert_allclose(own_fold, both["score"], atol=1e-3)


@pytest.mark.parametrize(("data", "model"), CASES)
def test_with_a_plain_trainer(tmp_path, cohorts, warm_cache, data, model):
    module_type = target_of("data", data)
    settings = {"segments": 3, "image_size": 32} if data == "mmse" else {}
    if model == "background":
        module_type, settings = CohortDataModule, {"extractor_type": Background}
    module = module_type(cohorts[data], covariates="age", cache=warm_cache, **settings)
    kind = target_of("model", model)
    trainer = Trainer(max_epochs=1, default_root_dir=tmp_path, enable_checkpointing=False)
    trainer.fit(kind(module.views), module)
    scores = torch.cat(trainer.predict(datamodule=module, model=trainer.lightning_module))
    trainer.save_checkpoint(tmp_path / "model.ckpt", weights_only=True)

    reloaded = kind.load_from_checkpoint(tmp_path / "model.ckpt", weights_only=True)
    assert len(scores) == len(module.rows("test"))
    torch.testing.assert_close(torch.cat(trainer.predict(reloaded, module)), scores)


@pytest.mark.parametrize(("data", "model"), [*product(WITHOUT_IMAGES, IMAGE_MODELS)])
def test_an_image_model_refuses_data_without_images(cli, cohorts, data, model):
    line = f"train {QUICK} data={data} data.manifest={cohorts[data]} model={model}"
    assert "the data has no image view" in cli(line, status=1)
