"""Screening, tables, speech and the rest on a small and a large cohort, by command and in Python.

Times are CPU seconds on one thread, from an empty cache. Python's have the libraries imported.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

import dementia_lightning
from benchmarks.timing import command, cpu_seconds
from dementia_lightning.cache import Cache
from dementia_lightning.synthetic.cohort import write_cohort

_numbers = count()


def show(work: str, line: str, call: Callable[[], object] | None = None) -> None:
    """Print the cost of a command, and that of the same work in Python."""
    cost = command(line)
    python = f", Python {cpu_seconds(call):.1f} s" if call else ""
    print(f"{work}: command {cost.cpu:.1f} s, {cost.gigabytes:.1f} GB{python}", flush=True)


def train(work: str, manifest: Path, settings: str) -> Path:
    """Time a sweep both ways, and return the folder of one."""
    folders = [manifest.parent / f"runs-{next(_numbers)}" for _ in range(2)]
    line, words = (f"{settings} output={f} cache_dir={f}.cache" for f in folders)
    call = partial(dementia_lightning.train, *words.split(), manifest=manifest)
    show(work, f"train -m {line} data.manifest={manifest}", call)
    return folders[0]


def predict(work: str, run: Path, manifest: Path) -> None:
    """Time the scores and the page, both ways."""
    out = manifest.parent / f"scores-{next(_numbers)}"
    cache = Cache(Path(f"{out}.python"))
    call = partial(dementia_lightning.predict, run, manifest, out, cache=cache)
    show(work, f"predict run={run} input={manifest} output={out} cache_dir={out}.cache", call)


def tables(folder: Path, people: int) -> None:
    """A workbook with 200 features and two covariates."""
    rng, labels = np.random.default_rng(people), np.arange(people) % 2
    values = rng.normal(0.15 * labels[:, None], size=(people, 200)).round(4)
    table = pd.DataFrame(values).add_prefix("feature_")
    table = table.assign(age=rng.integers(60, 90, people), MMSE=rng.integers(22, 31, people))
    table["label"], table["school"] = np.where(labels, "MCI", "normal"), rng.integers(6, 20, people)
    table.rename("P{}".format).to_excel(sheet := folder / "sheet.xlsx", index_label="participant")
    data = "data=table data.features=feature_* data.covariates=[MMSE,school]"
    size = f"{people} rows"
    screen = train(f"screen with covariates, {size}", sheet, f"{data} experiment=screen")
    more = "model=linear,svm,shallow ensemble=true logger=tensorboard checkpoints=none"
    sweep = train(f"An ensemble of three, {size}", sheet, f"{data} {more} trainer.max_epochs=5")
    line = f"report output=[{screen},{sweep}] decision.sensitivity=0.9"
    show(f"report on both, or load of one, {size}", line, partial(dementia_lightning.load, sweep))
    (run,) = sweep.glob("ensemble*")
    show(f"export, training it again, {size}", f"export run={run} output={folder}/bundle")
    predict(f"predict with that, {size}", folder / "bundle", sheet)


def recordings(kind: str, settings: str, folder: Path, people: int) -> None:
    """Synthetic recordings of 8 s."""
    manifest = write_cohort(kind, folder, participants=people, seconds=8, seed=people)
    data, size = f"data={kind} data.unusable=exclude {settings}", f"{people} of {kind}"
    where = f"data.manifest={manifest} cache_dir={folder}/cache output={folder}/checks"
    show(f"check, {size}", f"check {data} {where}")
    sweep = train(f"screen, {size}", manifest, f"{data} experiment=screen")
    predict(f"predict, {size}", sweep, manifest)


PARTS = {
    "tables": (tables, 30, 1000),
    "signers": (partial(recordings, "bsl", ""), 12, 100),
    "faces": (partial(recordings, "mmse", "data.image_size=64"), 12, 60),
    "speech": (partial(recordings, "speech", ""), 12, 60),
}

if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    import_module("dementia_lightning.cli.commands.train")

    for name in sys.argv[1:] or PARTS:
        part, *sizes = PARTS[name]
        for people in sizes:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch), people)
