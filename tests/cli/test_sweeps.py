"""What a command line means: which runs, and under which names."""

import json
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
import yaml

from dementia_lightning.cli.main import execute
from dementia_lightning.experiment.jobs import Job
from dementia_lightning.runs.sweep import Sweep
from tests.commands import CLIPS, QUICK, SMALL_CNN, TINY_FACES, auroc, edited, only_run, runs
from tests.reporting.offline import offline_runs


class Planned(BaseException):
    """Stops a command once it knows its runs."""


@pytest.fixture
def plan(faces, warm_cache, monkeypatch):
    def stop(jobs, *_, **__):
        raise Planned(jobs)

    def planned(line):
        fixed = [f"data.manifest={faces}", f"cache_dir={warm_cache.root}"]
        folds = ["protocol.folds=4"] * ("bsl_paper" not in line and "demo" not in line)
        with pytest.raises(Planned) as stopped:
            execute("train", [*fixed, *folds, *line.split()])
        return [
            SimpleNamespace(info=job.spec.info(), path=job.path, config=yaml.safe_load(job.config))
            for job in stopped.value.args[0]
        ]

    monkeypatch.setattr("dementia_lightning.cli.commands.train.announcement", stop)
    return planned


def settings(trainings, key):
    return [t.info.settings.get(key) for t in trainings if not t.info.baseline]


def test_keys_that_a_model_does_not_read_make_no_further_runs(plan):
    trainings = plan("model=mcnn,svm -m model.backbone=resnet18,resnet34 optimizer.lr=0.1")
    assert settings(trainings, "model.backbone") == ["resnet18", "resnet34", None]
    assert settings(trainings, "optimizer.lr") == [0.1, 0.1, None]


def test_lists_of_streams_can_be_swept(plan):
    trainings = plan("-m model.streams=[rgb],[flow_x,flow_y],null")
    assert settings(trainings, "model.streams") == ["rgb", "flow_x+flow_y", None]
    assert trainings[1].config["model"]["streams"] == ["flow_x", "flow_y"]


def test_runs_that_differ_only_in_a_class_differ_in_their_settings(plan):
    trainings = plan("-m optimizer._target_=torch.optim.Adam,torch.optim.AdamW")
    assert settings(trainings, "optimizer.class") == ["torch.optim.Adam", "torch.optim.AdamW"]


@pytest.mark.slow
def test_the_grid_with_three_seeds_has_its_baselines_once(plan):
    trainings = plan("experiment=mcnn_grid seed=0,1,2")
    assert len(trainings) == 81 + 3
    assert len({t.info.comparable for t in trainings}) == 1
    baselines = [t.info.settings["model"] for t in trainings[-3:]]
    assert baselines == ["demographics", "metadata", "background"]


def test_the_command_line_beats_a_preset_and_its_grid(plan):
    trainings = plan("experiment=demo optimizer=sgd data.image_size=48")
    assert settings(trainings, "optimizer") == ["sgd", "sgd"]
    assert set(settings(trainings, "data.image_size")) == {48}
    assert settings(plan("experiment=demo data=bsl model=svm"), "data.clip_seconds") == [30]


def test_the_paper_presets_follow_the_papers(plan):
    lee, liang = plan("experiment=mcnn_paper"), plan("experiment=bsl_paper")
    assert settings(lee, "data.positive_segments") == [200] * 27
    assert settings(liang, "data.batch_size") == [3, 1, 3, None]
    assert settings(liang, "callbacks.early_stopping.patience") == [15, 15, 15, None]
    assert all(training.info.optimistic for training in lee + liang)


@pytest.mark.slow
def test_a_name_depends_on_what_changes_a_result_and_on_nothing_else(plan):
    def name(line):
        return plan(line)[0].path.name

    same = [
        "",
        "logger=csv output=x data.num_workers=2",
        "-m optimizer=adam,sgd trainer.max_epochs=5",
    ]
    other = ["seed=1", "protocol.seed=1", "optimizer.lr=0.5", "data.positive_label=normal"]
    other += ["trainer.gradient_clip_val=1", "debug=true", "augment=faces", "scheduler=cosine"]
    assert len({*map(name, same)}) == 1
    assert len({*map(name, ["", *other])}) == len(other) + 1


@pytest.mark.parametrize(
    "backbone", ["resnet18", pytest.param("resnet34", marks=pytest.mark.slow), "resnet50"]
)
@pytest.mark.slow
def test_each_configuration_of_the_grid_trains(cli, faces, backbone):
    cli(
        f"train experiment=mcnn_grid {QUICK} {TINY_FACES} data.manifest={faces} debug=true "
        f"model.backbone={backbone} model.streams=[flow_x] protocol=holdout data.batch_size=6"
    )
    predictions = [run.table("predictions")["score"] for run in runs()]
    assert len({tuple(scores) for scores in predictions}) == 9
    assert all(scores.std() > 0 for scores in predictions)
    assert json.loads(Path("out/comparison.json").read_text())["best"] is None


def test_a_sweep_ends_with_its_leaderboard_and_one_wandb_run_each(cli, faces):
    printed = cli(
        f"train -m {TINY_FACES} data.manifest={faces} output=out protocol.folds=2 model=shallow,svm"
    )
    assert printed.startswith("2 runs, 4 fits, and 3 baselines, on 8 participants.")
    assert "synthetic" in printed.lower()
    assert "report.html" in printed
    leaderboard = pd.read_csv("out/leaderboard.csv").set_index("run")
    assert leaderboard["auroc"].to_dict() == pytest.approx({r.name: auroc(r) for r in runs()})
    assert len(list(Path("out/wandb").rglob("*.wandb"))) == 5 + 1
    leaving = [Path("out/report.html").read_text(), *(r.sent() for r in offline_runs(Sweep("out")))]
    for private in ("S001", "synthetic-001", faces.parent.name + "/", Path.cwd().name):
        assert not any(private in text for text in leaving), private


def test_the_signing_papers_procedure_gives_its_tables(cli, signers):
    cli(
        f"train experiment=bsl_paper {CLIPS} data.manifest={signers} model=shallow,svm "
        "trainer.max_epochs=2 logger=none output=out"
    )
    report = Path("out/report.html").read_text()
    assert all(f"Table {number}" in report for number in (1, 2, 3))
    assert {"train", "heldout"} < set(runs()[0].metrics)
    assert pd.read_csv("out/leaderboard.csv")["optimistic"].all()


def test_paths_work_as_typed(cli, signers):
    folder = Path("2024_01 é,[漢]=${x}~'a")
    folder.mkdir()
    manifest = edited(signers, folder / "007", lambda rows: rows).rename(folder / "a=b,c.csv")
    cli(f"train {QUICK} {CLIPS} model=svm", f"data.manifest={manifest}", f"output={folder}/1e3")
    cli("report", f"output={folder}/1e3")
    assert only_run(folder / "1e3").info.status == "done"


def test_debug_prepares_only_a_few_people_and_fast_dev_run_implies_it(cli, signers, cache):
    cli(
        f"train {QUICK} {CLIPS} data.manifest={signers} cache_dir={cache.root} "
        "model=shallow trainer.fast_dev_run=true"
    )
    assert only_run().info.debug
    assert len({entry.folder.parent for entry in cache.stored()}) == 8
    assert set(only_run().table("curves")["epoch"]) == {0}


def test_callbacks_schedulers_loggers_and_trainer_arguments_serve_every_fold(cli, faces):
    cli(
        f"train {QUICK} {TINY_FACES} data.manifest={faces} {SMALL_CNN} model.streams=[flow_x] "
        "augment=faces scheduler=cosine logger=csv trainer.gradient_clip_val=1 "
        "+callbacks.rate._target_=lightning.pytorch.callbacks.LearningRateMonitor"
    )
    assert only_run().table("curves")["lr-Adam"].tolist() == pytest.approx([3e-4, 1.5e-4] * 2)
    assert len(list(only_run().path.glob("fold-*/metrics.csv"))) == 2


@pytest.mark.parametrize("finetune", ["head", "last_block", "all"])
@pytest.mark.parametrize(
    "tag", ["convnext_atto.d2_in1k", "vit_tiny_patch16_224.augreg_in21k_ft_in1k"]
)
@pytest.mark.slow
def test_other_backbones_train_and_reuse_whatever_is_frozen(cli, faces, warm_cache, tag, finetune):
    def trunk_entries():
        return sum(entry.kind == "trunk" for entry in warm_cache.stored())

    before = trunk_entries()
    cli(
        f"train {QUICK} {TINY_FACES} data.manifest={faces} model.backbone={tag} protocol=holdout "
        f"model.finetune={finetune} model.streams=[flow_x] trainer.max_epochs=2"
    )
    assert only_run().table("predictions")["score"].std() > 0
    assert trunk_entries() - before == (0 if finetune == "all" else 8)
    tested = only_run().table("predictions")["recording"][0]
    cli(f"predict run=out input={faces.parent / tested}")
    assert "flow_x at" in Path("scores/predictions.html").read_text()


def test_an_external_cohort_is_never_trained_on_and_must_be_other_people(cli, signers):
    inside = edited(signers, "inside.csv", lambda rows: rows[:8])
    line = f"train {QUICK} {CLIPS} model=svm data.manifest={inside} protocol=external"

    def outside(change):
        return f"{line} protocol.manifest={edited(signers, 'outside.csv', change)}"

    assert "in both the training and the external" in cli(outside(lambda rows: rows[7:]), status=1)
    renamed = outside(
        lambda rows: [{**row, "participant": f"x{i}"} for i, row in enumerate(rows[7:])]
    )
    assert "is listed twice" in cli(renamed, status=1)
    other = outside(
        lambda rows: [{**r, "label": r["label"].replace("normal", "AD")} for r in rows[8:]]
    )
    assert '"normal" in the cohort and "AD" in the external' in cli(other, status=1)
    cli(outside(lambda rows: rows[8:]))
    assert "12 recordings" in cli(
        outside(lambda rows: rows[8:])
        .replace("train", "prepare", 1)
        .replace("protocol.folds=2", "")
        + " output=null"
    )
    cli(f"train {QUICK} {CLIPS} model=svm data.manifest={inside} output=plain")
    predictions = only_run().table("predictions")
    assert predictions.query("split == 'external'")["participant"].nunique() == 4
    assert predictions.query("split == 'test'")["score"].tolist() == pytest.approx(
        only_run("plain").table("predictions")["score"].tolist()
    )


@pytest.mark.parametrize(
    ("confound", "baseline"), [("age", "demographics"), ("resolution", "metadata")]
)
@pytest.mark.slow
def test_a_baseline_finds_a_planted_confound(cli, confound, baseline):
    cli(f"synth output=people participants=16 seconds=2 effect=0 confound={confound}")
    cli(f"train {TINY_FACES} model=svm data.manifest=people/manifest.csv logger=none output=out")
    assert [auroc(r) for r in runs() if r.info.settings["model"] == baseline] > [0.9]


@pytest.mark.parametrize(
    "command",
    ["synth", "check", "prepare", "train", "report", "predict", "export", "fetch", "cache"],
)
def test_help_shows_an_example_and_only_its_own_keys(cli, command):
    printed = cli(f"{command} --help")
    assert f"dementia-lightning {command}" in printed
    assert (" backbone:" in printed) == (command == "train")


@pytest.mark.slow
def test_the_whole_grid_with_three_seeds_gives_29_rows_in_flat_memory(cli, faces, monkeypatch):
    train, memory = Job.train, []

    def measured(job):
        finished = train(job)
        held = psutil.Process().memory_info()
        memory.extend([(held.rss - held.shared) / 1e9] * (not job.spec.is_baseline))
        return finished

    monkeypatch.setattr(Job, "train", measured)
    cli(
        f"train experiment=mcnn_grid seed=0,1,2 {TINY_FACES} data.manifest={faces} output=out "
        "protocol.folds=2 trainer.max_epochs=1 model.streams=[flow_x]"
    )
    print([round(gigabytes, 2) for gigabytes in memory])
    assert pd.read_csv("out/leaderboard.csv")["seeds"].tolist().count(3) == 27
    assert len(pd.read_csv("out/leaderboard.csv")) == 29
    for runs_of_a_backbone in (memory[:27], memory[27:54], memory[54:81]):
        assert max(runs_of_a_backbone[-9:]) < 1.15 * max(runs_of_a_backbone[:9])
