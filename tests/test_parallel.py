import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from benchmarks.recordings import write_openpose
from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Recording, Source
from dementia_lightning.features.preparation import attempt_each
from dementia_lightning.features.signing import SigningClips
from dementia_lightning.files import checksum
from dementia_lightning.parallel import off_the_gil, thread_map

# A fork is safe only in a new process.
HEAD_START = """
import multiprocessing, os, sys, time
from pathlib import Path
from dementia_lightning.cache import Cache
from dementia_lightning.parallel import head_start

cache, begun, parent = Cache("cache"), Path("begun"), os.getpid()

def fill(writer):
    begun.touch()
    in_helper = os.getpid() != parent
    if in_helper and sys.argv[1] == "fails":
        raise OSError("full")
    time.sleep(in_helper * (600 if sys.argv[1] == "abandoned" else 0.3))
    return {"in_helper": in_helper}

def work():
    return cache.entry("digest", "kind", None, fill).facts["in_helper"]

with head_start(work):
    while not begun.exists():
        time.sleep(0.01)
    if sys.argv[1] != "abandoned":
        work()
print(work(), multiprocessing.active_children())
"""


def test_a_head_start_is_used_and_one_that_fails_or_is_abandoned_is_made_again(tmp_path):
    for fate, in_helper in [("finishes", True), ("fails", False), ("abandoned", False)]:
        (tmp_path / fate).mkdir()
        command = [sys.executable, "-c", HEAD_START, fate]
        done = subprocess.run(command, cwd=tmp_path / fate, capture_output=True, text=True)
        assert (done.stdout, done.stderr) == (f"{in_helper} []\n", "")


def test_only_a_pools_thread_hands_work_to_another_process_and_errors_come_back(tmp_path):
    def process(_):
        return off_the_gil(os.readlink, "/proc/self")

    assert process(None) == str(os.getpid())
    assert str(os.getpid()) not in list(thread_map(process, range(2), threads=2))
    with pytest.raises(FileNotFoundError) as raised:
        list(thread_map(partial(off_the_gil, checksum), [tmp_path / "gone"], threads=2))
    assert raised.value.filename == str(tmp_path / "gone")


@pytest.mark.real_data
def test_long_openpose_folders_read_the_same_on_any_number_of_cores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [write_openpose(Path(name), 5001) for name in ("good", "bad")]
    next(folders[1].glob("*0007_*")).write_text("{")
    recordings = [Recording(Source(folder, fps=25), "p", "r", "row") for folder in folders]
    results = []
    for cores in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", cores)
        good, bad = attempt_each(SigningClips().samples, recordings, Cache(cores), "")
        assert "0007_keypoints.json is damaged" in str(bad)
        results.append((good.key, {name: rows.tobytes() for name, rows in good.arrays.items()}))
    assert results[0] == results[1]
