"""What a Hydra user expects of any Hydra application."""

from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
import yaml
from hydra.core.plugins import Plugins

import dementia_lightning
from dementia_lightning.errors import UserError
from tests.commands import CLIPS, QUICK, auroc, edited, in_new_process, only_run, runs

SEARCH = '''
from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper

class Climber(Sweeper):
    """Tries a second cost, chosen by the first one's score."""

    def setup(self, **parts):
        self.launcher = Plugins.instance().instantiate_launcher(**parts)

    def sweep(self, arguments):
        cost = 1
        for number in range(2):
            (result,) = self.launcher.launch([[*arguments, f"model.cost={cost}"]], number)
            print("returned", result.return_value)
            cost += result.return_value
'''
NESTED = """
from lightning import Callback

class Notes(Callback):
    def __init__(self, parts):
        self.parts = parts

    def on_train_epoch_end(self, trainer, model):
        model.log("note", self.parts["round"](self.parts["inner"][0].real))
"""


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def test_cfg_resolve_and_info_are_hydras_own(cli):
    job = yaml.safe_load(cli("train --cfg job scheduler=cosine trainer.max_epochs=7"))
    assert job["scheduler"]["T_max"] == "${trainer.max_epochs}"
    assert job["optimizer"]["_partial_"] is True
    assert "hydra" not in job
    resolved = cli("train scheduler=cosine --cfg=job trainer.max_epochs=7 --resolve -p scheduler")
    assert yaml.safe_load(resolved)["T_max"] == 7
    hydra = yaml.safe_load(cli("train hydra/launcher=submitit_slurm --cfg hydra"))
    assert list(hydra) == ["hydra"]
    assert hydra["hydra"]["launcher"]["gpus_per_node"] == 1
    assert "model: svm" in in_new_process("train", "--info", "defaults-tree", "model=svm")
    assert "GridSweeper" in in_new_process("predict", "--info")  # It sets up logging for good.
    assert "takes one value of seed" in cli("train -m seed=0,1 --cfg job", status=1)
    assert not list(Path().iterdir())


def test_a_sweeper_that_is_not_installed_is_refused_and_not_ignored(cli):
    assert "Install hydra-nevergrad-sweeper" in cli("train hydra/sweeper=nevergrad", status=1)


@pytest.mark.parametrize("command", ["predict", "export", "synth", "prepare", "check"])
def test_every_command_gives_the_nearest_key(cli, command):
    assert 'Did you mean "output"' in cli(f"{command} ouput=x", status=1)
    if command in ("prepare", "check"):
        printed = cli(f"{command} data.manifest=x data.segmnts=3", status=1)
        assert 'Did you mean "data.segments"' in printed


def test_targets_are_built_at_any_depth(cli, signers):
    write("notes.py", NESTED)
    parts = {
        "round": {"_target_": "builtins.round", "_partial_": True, "ndigits": 1},
        "inner": [{"_target_": "builtins.complex", "real": 2.54}],
    }
    write(
        "conf/callbacks/notes.yaml",
        yaml.dump({"notes": {"_target_": "notes.Notes", "parts": parts}}),
    )
    line = f"train {QUICK} {CLIPS} data.manifest={signers} model=shallow trainer.max_epochs=1"
    cli(f"{line} callbacks=notes")
    assert only_run().table("curves")["note"].tolist() == [2.5, 2.5]


def test_a_users_file_wins_over_a_built_in_one_of_its_name(cli, signers):
    write("conf/model/svm.yaml", "_target_: dementia_lightning.models.SVM\ncost: 7")
    line = f"train {QUICK} {CLIPS} data.manifest={signers} model=svm"
    cli(line)
    assert only_run().info.settings["model.cost"] == 7
    write("conf/train.yaml", "of_another_program: true")
    assert "conf/model/svm.yaml has the name of a built-in" in cli(line, status=1)
    Path("conf/model/svm.yaml").rename("conf/model/mine.yaml")
    cli(f"{line} model=mine")


def test_hydras_basic_sweeper_runs_and_is_not_optimistic(cli, signers):
    cli(
        f"train -m {QUICK} {CLIPS} data.manifest={signers} model=svm model.cost=1,2 "
        "hydra/sweeper=basic baselines=true"
    )
    board = pd.read_csv("out/leaderboard.csv")
    assert sorted(board["model"]) == ["demographics", "metadata", "svm", "svm"]
    assert not board["optimistic"].any()


@pytest.mark.parametrize("judged", [False, True])
def test_a_search_gets_each_auroc_and_is_optimistic_unless_judged(
    cli, signers, monkeypatch, judged
):
    write("hydra_plugins/climber.py", SEARCH)
    monkeypatch.syspath_prepend(Path.cwd())
    Plugins.instance().register(import_module("hydra_plugins.climber").Climber)
    write("conf/hydra/sweeper/climber.yaml", "_target_: hydra_plugins.climber.Climber")
    sheet = edited(signers, "sheet.csv", lambda rows: rows[:8])
    others = edited(signers, "others.csv", lambda rows: rows[8:])
    printed = cli(
        f"train {QUICK} {CLIPS} data.manifest={sheet} model=svm hydra/sweeper=climber "
        + f"protocol=external protocol.manifest={others}" * judged
    )
    first, second = sorted(runs(), key=lambda run: run.info.settings["model.cost"])
    assert second.info.settings["model.cost"] == 1 + auroc(first)
    assert f"returned {auroc(second)}" in printed
    assert pd.read_csv("out/leaderboard.csv")["optimistic"].tolist() == [not judged] * 2


@pytest.mark.optuna
def test_a_three_trial_optuna_search_looks_for_the_highest_auroc(cli, tmp_path):
    cli("synth data=bsl output=people participants=12 seconds=20 effect=0.2")
    printed = cli(
        f"train -m {QUICK} {CLIPS} data.manifest=people/manifest.csv model=shallow baselines=true "
        "trainer.max_epochs=3 hydra/sweeper=optuna hydra.sweeper.n_trials=3 hydra.sweeper.n_jobs=1 "
        "hydra.sweeper.sampler.seed=0 'optimizer.lr=tag(log,interval(0.0001,1))'"
    )
    scores = [auroc(run) for run in runs() if not run.info.baseline]
    found = yaml.safe_load(Path("out/.launcher/optimization_results.yaml").read_text())
    assert (len(scores), len(runs())) == (3, 5)
    assert found["best_value"] == max(scores) > min(scores)
    assert "optimistic" in printed


def test_a_notebook_trains_on_a_dataframe_as_the_command_does_on_its_file(cli, signers, warm_cache):
    words = f"{QUICK} {CLIPS} model=svm cache_dir={warm_cache.root} model.cost=1,2".split()
    sheet = pd.read_csv(signers).set_index("participant")
    results = dementia_lightning.train(*words, f"data.root={signers.parent}", manifest=sheet)
    assert "Already done: 2" in cli(f"train -m data.manifest={signers}", *words)
    assert results.leaderboard["model.cost"].sort_values().tolist() == [1, 2]
    assert results.comparison == dementia_lightning.load("out").comparison
    assert {run.name for run in results.runs} == {run.name for run in runs()}

    with pytest.raises(UserError, match=r"row 2: recordings/.* is not there"):
        dementia_lightning.train(*words, manifest=sheet)
    with pytest.raises(UserError, match='Did you mean "svm"'):
        dementia_lightning.train("model=svn", manifest=signers)
