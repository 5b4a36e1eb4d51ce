import subprocess
import sys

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
