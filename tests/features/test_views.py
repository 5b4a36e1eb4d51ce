"""Declared views, from a user's own extractor to its checkpoints."""

import io
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from lightning import Trainer
from lightning.pytorch.loggers import CSVLogger

from dementia_lightning.data import BSLDataModule, MMSEDataModule
from dementia_lightning.errors import UserError
from dementia_lightning.models import SVM, Classifier, Shallow
from dementia_lightning.models.stream import Stream
from dementia_lightning.views import View
from tests.commands import QUICK, only_run

EXTRACTOR = """
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dementia_lightning.features.samples import Extractor, Footage, Summary
from dementia_lightning.views import View


@dataclass(frozen=True)
class Own(Extractor):
    def extract(self, source, writer, cache, threads):
        value = float(source.path.read_text())
        arrays, more = {"pair": np.float32([[value, 1], [value, 2]])}, {}
        CHANGE
        for name, array in arrays.items():
            writer.append(name, array)
        return Summary(Footage("text"), [0, 1], **more)
"""
TRAIN = f"train {QUICK} data=own data.manifest=sheet.csv model=svm model.input=pair"


@pytest.fixture
def own(cli, tmp_path):
    """Writes a modality whose extractor runs one more line, and a cohort of 8 for it."""
    module = f"own_{abs(hash(tmp_path))}"

    def write(change, methods=""):
        Path(f"{module}.py").write_text(EXTRACTOR.replace("CHANGE", change) + methods)
        Path("conf/data").mkdir(parents=True)
        Path("conf/data/own.yaml").write_text(
            f"_target_: dementia_lightning.data.CohortDataModule\nextractor_type: {module}.Own"
        )

    for n in range(8):
        Path(f"{n}.txt").write_text(str(n))
    rows = [(f"P{n}", "MCI" if n > 3 else "normal", f"{n}.txt") for n in range(8)]
    pd.DataFrame(rows, columns=["participant", "label", "recording"]).to_csv("sheet.csv")
    yield write
    sys.modules.pop(module, None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ('arrays["a"] = np.zeros((2, 5, 3), "f4")', 'not_views=["a"]'),
        ('arrays["a"] = np.zeros(2, "f4")', "(2,) float32, which is neither"),
        ('arrays["a"] = np.zeros((2, 3, 8, 8), "f4")', '"a": View.flow('),
        ('arrays["a"] = np.zeros((2, 9, 8, 8), "f2")', '"a": View.flow('),
        ('arrays["a"] = np.zeros((2, 8, 8, 3), "u1")', "(2, 8, 8, 3) uint8, which is neither"),
        ('arrays["a"] = np.zeros((2, 4))', "(2, 4) float64, which is neither"),
        ('arrays["a"] = np.zeros((3, 4), "f4")', "has 3 rows, and its Summary has 2"),
        ('arrays["label"] = arrays["pair"]', 'named "label"'),
        ('arrays["metadata"] = arrays["pair"]', 'named "metadata"'),
        ('arrays["a"] = np.zeros((2, 1 + (value > 5)), "f4")', "vector (2,) and not vector (1,)"),
        ('more["views"] = {"pair": View.vector(3)}', "its rows are (2,) float32"),
        ('more["views"] = {"pair": View.vector(["a", str(value)])}', '"1.0" in place of "0.0"'),
        ('more["views"] = {"pair": View.vector(["a", "a"])}', 'two columns named "a"'),
        ('more["views"] = {"piar": View.vector(2)}', "writes no such array"),
        ('more["views"] = {"pair": [2]}', 'needs a View for "pair"'),
        ('more["views"] = {"pair": View.flow(2, 8, 8, axis="z")}', "is not a view"),
        ('arrays["measures"], more["measures"] = arrays["pair"], ["a"]', "as vector (1,)"),
        ('arrays["measures"], more["measures"] = arrays["pair"], ["a", "time"]', "Rename the"),
    ],
)
def test_an_array_that_is_not_what_it_says_gets_one_error(cli, own, change, message):
    own(change)
    assert cli(TRAIN, status=1).count(message) == 1


def test_check_refuses_an_undeclared_series_too(cli, own):
    own('arrays["a"] = np.zeros((2, 5, 3), "f4")')
    assert cli("check data=own data.manifest=sheet.csv", status=1).count("not_views") == 1


def test_a_modality_has_its_own_tables_and_says_which_view_is_left_out(cli, own):
    own(
        'arrays |= {"series": np.arange(5), "measures": arrays["pair"]};'
        'arrays |= {"rare": arrays["pair"]} if value else {};'
        'more = {"not_views": ["series"], "measures": ["value", "number"]}',
        """
    def tables(self, cohort):
        return {"sums": pd.DataFrame({"sum": [s.arrays["series"].sum() for _, s in cohort]})}

    def derived_measures(self, measures, training):
        return pd.DataFrame({"trained_on": training["participant"].nunique()}, measures.index)
""",
    )
    assert 'The view "rare" is left out' in cli(TRAIN)
    run = only_run()
    assert pd.read_csv(run.path / "sums.csv")["sum"].tolist() == [10] * 8
    assert run.table("measures").iloc[-1, -3:].to_dict() == {
        "value": 7,
        "number": 2,
        "trained_on": 4,
    }
    assert run.table("elbows").columns.tolist() == [
        "participant",
        "label",
        "arm",
        "offset",
        "share",
    ]
    assert 'Did you mean "pair"' in cli(f"{TRAIN} model.input=piar", status=1)


def test_a_new_recording_with_other_columns_gets_no_score(cli, own):
    own('more["views"] = {"pair": View.vector(["a", "b"][:: -1 if value > 50 else 1])}')
    cli(TRAIN)
    Path("new.dat").write_text("99")
    printed = cli("predict run=out input=new.dat", status=1)
    assert 'has "b" in place of "a"' in printed


def test_a_stream_scales_by_the_declared_kind():
    ones = torch.ones(1, 3, 32, 32).half()
    rgb, flow = (
        Stream("a", view, "resnet18.a1_in1k", flow_channels="sum").trunk.normalise
        for view in (View.rgb(32, 32), View.flow(3, 32, 32, axis="x"))
    )
    assert torch.equal(rgb(ones), rgb(ones.byte()))
    assert flow(ones).unique().tolist() == [112 / 32]
    with pytest.raises(UserError, match="is a vector"):
        Stream("a", View.vector(3), "resnet18.a1_in1k")


def test_only_a_model_of_a_faces_pixels_stores_faces(faces, signers, warm_cache):
    face = MMSEDataModule(faces, segments=3, image_size=32, cache=warm_cache).views
    signing = BSLDataModule(signers, cache=warm_cache).views
    for model in (SVM, Shallow):
        assert model(face, "pixels").stores_faces()
        assert not model(face, "measures").stores_faces()
        assert not model(signing, "pixels").stores_faces()
    assert (face["flow_x"].axis, list(face["flow_x"]), face["rgb"][1:]) == (
        "x",
        [9, 32, 32],
        (32, 32),
    )
    measures = signing["measures"]
    assert dict(zip(measures.names, measures.units, strict=True))["left_speed"] == "body sizes/s"


class ByName(Classifier):
    def __init__(self, views):
        super().__init__(["measures"])
        self.save_hyperparameters()
        self.column = views["measures"].names.index("left_speed")
        self.weight = torch.nn.Parameter(torch.ones(()))

    def forward(self, batch):
        return self.weight * batch["measures"][:, self.column]


def test_a_checkpoint_is_plain_data_and_gives_the_views_back(tmp_path, signers, warm_cache):
    data, path = BSLDataModule(signers, cache=warm_cache), tmp_path / "model.ckpt"
    trainer = Trainer(max_epochs=1, logger=CSVLogger(tmp_path), enable_checkpointing=False)
    trainer.fit(ByName(data.views), data)
    trainer.save_checkpoint(path)
    stored = torch.load(path, weights_only=True)
    assert stored["hyper_parameters"]["views"]["trajectory"] == [3, 224, 224]
    assert not any(site in str(stored["views"]) for site in data.categories["site"])
    for source in (path, str(path), io.BytesIO(path.read_bytes())):
        assert ByName.load_from_checkpoint(source).declared_views == data.views
