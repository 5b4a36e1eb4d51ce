"""Cohorts with more cached arrays than the process may have open files."""

import resource
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

from tests.commands import PROGRAM, QUICK, only_run
from tests.video.clips import write_clock

# Just large enough that the three image views and their trunk outputs are all mapped, not read.
LINE = (
    f"train {QUICK} data.manifest=manifest.csv cache_dir=cache data.crop=none data.segments=8 "
    "data.image_size=65 model.backbone=resnet18.a1_in1k trainer.max_epochs=1"
)
ARRAYS_EACH = 6


def write_cohort(recordings):
    for number in range(recordings):
        write_clock(Path(f"{number}.mp4"), 80, rate=5, setup=titled(number))
    rows = [(f"P{n}", ["normal", "MCI"][n % 2], f"{n}.mp4") for n in range(recordings)]
    pd.DataFrame(rows, columns=["participant", "label", "recording"]).to_csv("manifest.csv")


def titled(number):
    return lambda container, _: container.metadata.update(title=str(number))


@pytest.mark.parametrize(("recordings", "limit"), [(24, 64), (5000, 1024)])
@pytest.mark.slow
def test_a_cohort_trains_under_a_hard_limit_on_open_files(recordings, limit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_cohort(recordings)
    start, maps, memory = time.perf_counter(), 0, 0
    with (
        Path("log").open("w") as log,
        psutil.Popen(
            [*PROGRAM, *LINE.split()],
            stdout=log,
            stderr=subprocess.STDOUT,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)),
        ) as process,
    ):
        while process.poll() is None:
            with suppress(OSError, psutil.Error):
                maps = max(maps, Path(f"/proc/{process.pid}/maps").read_text().count("/made-from/"))
                usage = process.memory_info()
                memory = max(memory, usage.rss - usage.shared)
            time.sleep(0.05 + recordings / 1000)
    shutil.rmtree("cache")  # Up to 8 GB.
    assert process.returncode == 0, Path("log").read_text()
    assert only_run().table("predictions")["recording"].nunique() == recordings
    # Linux allows 65,530 maps by default, so no array may be mapped twice.
    assert maps == ARRAYS_EACH * recordings
    print(f"{time.perf_counter() - start:.0f} s, {memory / 1e9:.2f} GB, {maps:,} mapped arrays")
