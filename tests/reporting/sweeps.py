"""Made-up run folders, written through the classes that training uses."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from dementia_lightning.evaluation.metrics import evaluate
from dementia_lightning.files import fingerprint
from dementia_lightning.runs.folder import Run, RunInfo

RATES = {"adam": 1e-4, "sgd": 1e-2, "ranger": 1e-3}
GRID = [
    {
        "model": "mcnn",
        "model.backbone": backbone,
        "model.activation": activation,
        "optimizer": optimizer,
        "optimizer.lr": RATES[optimizer],
        "trainer.max_epochs": 4,
    }
    for backbone, activation, optimizer in product(
        ["resnet18", "resnet34", "resnet50"], ["relu", "swish", "mish"], RATES
    )
]


def cohort(cases=13, controls=32, prefix="p", **columns):
    """A `recordings` table with one recording each."""
    label = np.repeat([1, 0], [cases, controls])
    names = [f"{prefix}{n:03d}" for n in range(len(label))]
    table = pd.DataFrame({"participant": names, "label": label})
    return table.assign(
        recording=table["participant"] + ".mp4",
        age=60 + table.index * 7 % 23,
        sex=np.where(table.index % 2, "female", "male"),
        site=np.where(table.index % 3, "North", "South"),
        visit="",
        format="mp4 h264",
        width=640,
        height=480,
        fps=30.0,
        seconds=60.0,
        usable=1.0,
        samples=4,
        left_out=0,
    ).assign(**columns)


def scored(people, rng, signal=1.5, samples=4, folds=5, repeats=1, split="test", noise=1.0):
    """A `predictions` table. Each person keeps part of their score from run to run."""
    own = np.random.default_rng(len(people)).normal(size=len(people))
    tables = []
    for repeat in range(repeats):
        shuffled = people.sample(frac=1, random_state=repeat).sort_values("label", kind="stable")
        fold = pd.Series(np.arange(len(people)) % folds, shuffled.index)
        level = signal * (people["label"] - 0.5)
        level += noise * (0.8 * own + 0.6 * rng.normal(size=len(people)))
        rows = people[["participant", "recording", "label"]].assign(fold=fold, score=level)
        rows = rows.loc[rows.index.repeat(samples)]
        tables.append(
            rows.assign(
                sample=np.tile(np.arange(samples), len(people)),
                repeat=repeat,
                split=split,
                score=expit(rows["score"] + noise * 0.5 * rng.normal(size=len(rows))),
            )
        )
    return pd.concat(tables, ignore_index=True)


def add_run(sweep, settings, people=None, *, predictions=None, info=None, **scoring):
    """Write one run. `scoring` goes to `scored`, and `info` to `RunInfo`."""
    people = cohort() if people is None else people
    info = {"status": "done", "comparable": "a", "data_hash": "data", **(info or {})}
    settings = {"data": "mmse", "protocol": "cv", "protocol.folds": 5, "seed": 0, **settings}
    made_from = [info["data_hash"], info.get("code")]
    extra = [] if made_from == ["data", None] else made_from
    digest = fingerprint([settings, info["comparable"], info.get("debug"), *extra])[:8]
    run = Run(sweep.path / f"{settings['model']}-{digest}")
    run.write_info(RunInfo(settings, labels=["normal", "MCI"], decision="vote", **info))
    if info["status"] != "done":
        return run
    rng = np.random.default_rng(int(digest, 16))
    if predictions is None:
        predictions = scored(people, rng, **scoring)
    run.write_table("predictions", predictions)
    run.write_metrics(evaluate(predictions, "vote", optimistic=run.info.optimistic))
    run.write_table("recordings", people)
    run.write_table(
        "folds", predictions[["repeat", "fold", "participant", "split"]].drop_duplicates()
    )
    epochs = pd.DataFrame({"epoch": range(settings.get("trainer.max_epochs", 0))})
    curves = predictions[["repeat", "fold"]].drop_duplicates().merge(epochs, how="cross")
    loss = 0.7 / (1 + curves["epoch"]) + 0.05 * rng.random(len(curves))
    run.write_table("curves", curves.assign(train_loss=loss))
    samples = predictions[["participant", "recording", "sample", "label"]].drop_duplicates()
    speed = rng.normal(3 - samples["label"])
    run.write_table("measures", samples.assign(time=0.0, speed=speed, active=(speed > 2.5) * 1))
    bins = pd.DataFrame(
        product(["left", "right"], np.linspace(-0.5, 0.5, 21)), columns=["arm", "offset"]
    )
    elbows = people[["participant", "label"]].drop_duplicates().merge(bins, how="cross")
    height = np.exp(-((elbows["offset"] / (0.2 - 0.08 * elbows["label"])) ** 2))
    share = height / height.groupby([elbows["participant"], elbows["arm"]]).transform("sum")
    run.write_table(
        "elbows", elbows.assign(share=share)[: None if settings["data"] == "bsl" else 0]
    )
    return run


def add_baselines(sweep, people=None, demographics=0.0, metadata=0.0, **more):
    """Write both baselines, each with its own signal."""
    info = {"baseline": True, **more.pop("info", {})}
    for model, signal in {"demographics": demographics, "metadata": metadata}.items():
        add_run(sweep, {"model": model}, people, info=info, signal=signal, **more)
