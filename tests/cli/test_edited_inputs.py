"""A sweep whose data or code changes never hands over the wrong model, nor an old result."""

import importlib
import sys
from pathlib import Path

import pandas as pd
import pytest

import dementia_lightning
from dementia_lightning import UserError, predict
from dementia_lightning.code import code_of
from tests.commands import QUICK, only_run, runs
from tests.features.table_writers import feature_sheet

MODEL = """
from pkgutil import resolve_name
from dementia_lightning.models import SVM

class Mine(SVM):
    def __init__(self, views, sign=None, act=None, parts=()):
        super().__init__(views)
        self.act = resolve_name(act) if isinstance(act, str) else act or (lambda x: x)

    def forward(self, batch):
        return 1 * self.act(super().forward(batch))
"""
SVMS = f"train -m {QUICK} data=table data.manifest=sheet.csv model=svm"
MINE = f"{SVMS} model._target_=my_edited.Mine ~model.input ~model.cost"


@pytest.fixture(autouse=True)
def files(cli):
    feature_sheet().assign(age=70).to_csv("sheet.csv", index=False)
    Path("my_edited.py").write_text(MODEL)


def edit(file, old, new):
    Path(file).write_text(Path(file).read_text().replace(old, new))


def test_a_retraining_that_stops_while_it_prepares_hands_over_nothing(cli, monkeypatch):
    cli(SVMS)
    edit("sheet.csv", ",70", ",71")
    with monkeypatch.context() as patch:
        patch.setattr("dementia_lightning.cli.launching.prepare_in_jobs", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            cli(SVMS)
    assert "no further than preparing" in cli("export run=out", status=1)
    cli(SVMS)
    cli("export run=out")


def test_a_side_run_on_edited_data_does_not_take_over_the_sweep(cli):
    cli(f"{SVMS} model.cost=1,2")
    edit("sheet.csv", ",70", ",71")
    cli(f"{SVMS} model.cost=0.001")
    assert "has not trained 2 configurations again" in cli("export run=out", status=1)
    cli(f"{SVMS} model.cost=1,2")
    assert "best of 3 configurations" in " ".join(cli("export run=out").split())


def test_two_dataframes_of_the_same_people_rank_together(cli, cache):
    words = [*QUICK.split(), "data=table", "model=svm", f"cache_dir={cache.root}"]
    first = feature_sheet()
    for frame in first, first.assign(smile_0=first["smile_0"] + 1):
        results = dementia_lightning.train(*words, manifest=frame)
    assert results.leaderboard["rank"].tolist() == [1, 2]
    with pytest.raises(UserError, match="a table as manifest="):
        dementia_lightning.train(first)


@pytest.mark.parametrize(
    ("word", "file", "text"),
    [
        ("model.sign=sign.json", "sign.json", "1"),
        ("model.act=my_acts.f", "my_acts.py", "f = lambda x: 1 * x"),
        (
            "model.parts=[{_target_:my_acts.A}]",
            "my_acts.py",
            "import torch\nclass A(torch.nn.Tanh): 1",
        ),
    ],
)
@pytest.mark.slow
def test_an_edit_to_what_a_setting_names_is_noticed_by_predict_and_train(cli, word, file, text):
    Path(file).write_text(text)
    cli(f"{MINE} {word}")
    cli("predict run=out input=sheet.csv")
    edit(file, "1", "-1.0")
    assert file.removesuffix(".py") in cli("predict run=out input=sheet.csv", status=1)
    assert "Already done" not in cli(f"{MINE} {word}")


def test_a_nested_module_comes_back_from_a_checkpoint_and_another_object_is_refused_first(cli):
    cli(f"{MINE} model.act._target_=torch.nn.Hardtanh model.act.max_val=0.1")
    cli("export run=out")
    assert predict("bundle", "sheet.csv").recordings["score"].max() == pytest.approx(
        0.525, abs=1e-3
    )
    printed = cli(f"{MINE} model.sign._target_=fractions.Fraction output=other", status=1)
    assert "only plain data and modules" in printed
    assert not Path("other").exists()


def test_python_notices_an_edit_with_or_without_a_reload(cli):
    cli(MINE)
    module = importlib.import_module("my_edited")
    before = code_of(module.Mine)
    edit("my_edited.py", "1 *", "-1.0 *")
    assert code_of(importlib.reload(module).Mine) != before
    with pytest.raises(UserError, match="my_edited has changed"):
        predict("out", "sheet.csv")

    on_disk = code_of((module := importlib.import_module("my_edited")).Mine)
    cli(f"{SVMS} output=other")
    module = importlib.import_module("my_edited")
    Path("my_edited.py").write_text(Path("my_edited.py").read_text())
    assert code_of(module.Mine) != on_disk  # What was imported may not be what is on disk now.


def test_a_class_from_a_notebooks_cell_predicts_until_the_cell_runs_again(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", cells := type(sys)("__main__"))
    exec(MODEL, vars(cells))
    cli(MINE.replace("my_edited", "__main__"))
    assert predict("out", "sheet.csv").problems() == []
    exec(MODEL.replace("1 *", "-1 *"), vars(cells))
    with pytest.raises(UserError, match=r"__main__\.Mine has changed"):
        predict("out", "sheet.csv")


def test_a_lost_run_json_and_a_cut_sweep_json_are_refused_and_repaired(cli):
    cli(line := f"{SVMS} model.cost=1,2")
    for damage in (runs()[0].path / "run.json").unlink, lambda: edit("out/sweep.json", "}", ""):
        damage()
        assert "to repair it" in cli("export run=out", status=1)
        cli(line)
    assert pd.read_csv("out/leaderboard.csv")["rank"].tolist() == [1, 2]


def test_check_keeps_a_page_of_the_users(cli):
    Path("checks").mkdir()
    Path("checks/check.html").write_text("mine")
    assert "would be overwritten" in cli("check data=table data.manifest=sheet.csv", status=1)


def test_hydras_usual_interpolations_and_modes_work(cli):
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/usual.yaml").write_text(
        "# @package _global_\noutput: runs/${now:%H-%M-%S-%f}\ncost: 3\nseed: 4\n"
        "model:\n  cost: ${cost}\nprotocol:\n  seed: ${seed}\nhydra: {mode: RUN}"
    )
    cli(f"{SVMS} experiment=usual".replace("output=out", "").replace("-m", ""))
    (folder,) = Path("runs").iterdir()
    assert [only_run(folder).info.settings[key] for key in ("model.cost", "protocol.seed")] == [
        3,
        4,
    ]
    assert (folder / "report.html").is_file()
    assert ".launcher" in cli("train --cfg hydra --resolve")
