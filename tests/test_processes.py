import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from benchmarks.recordings import write_openpose
from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Recording, Source
from dementia_lightning.errors import UserError
from dementia_lightning.features.preparation import attempt_each
from dementia_lightning.features.signing import SigningClips
from dementia_lightning.files import checksum
from dementia_lightning.parallel import thread_map
from dementia_lightning.processes import off_the_gil


def test_only_a_pools_thread_hands_work_to_another_process_and_errors_come_back(tmp_path):
    def process(_):
        return off_the_gil(os.readlink, "/proc/self")

    assert process(None) == str(os.getpid())
    assert str(os.getpid()) not in list(thread_map(process, range(2), threads=2))
    with pytest.raises(FileNotFoundError) as raised:
        list(thread_map(partial(off_the_gil, checksum), [tmp_path / "gone"], threads=2))
    assert raised.value.filename == str(tmp_path / "gone")


def test_a_killed_worker_gives_a_message_and_the_next_work_gets_a_new_one():
    with pytest.raises(UserError, match="was killed"):
        list(thread_map(partial(off_the_gil, os._exit), [1], threads=2))
    assert list(thread_map(partial(off_the_gil, abs), [-1], threads=2)) == [1]


def test_no_helper_outlives_a_killed_program():
    code = """
import os, time
from dementia_lightning.parallel import thread_map
from dementia_lightning.processes import off_the_gil

def kill(parent):
    os.kill(parent, 9)
    time.sleep(100)

list(thread_map(lambda parent: off_the_gil(kill, parent), [os.getpid()], threads=2))
"""
    # This returns only once every process that has the output open has ended.
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60).returncode
        == -9
    )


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
        assert "0007_keypoints.json: it is damaged" in str(bad)
        results.append((good.key, {name: rows.tobytes() for name, rows in good.arrays.items()}))
    assert results[0] == results[1]
