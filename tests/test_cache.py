import gc
import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

from dementia_lightning.cache import ENTRIES, TRUNK, Cache
from dementia_lightning.errors import UserError
from dementia_lightning.files import write_text
from dementia_lightning.memory_maps import mapped

BIG = np.arange(50_000, dtype=np.float32).reshape(100, 500)


class Filler:
    def __init__(self, rows=BIG):
        self.rows, self.calls = rows, 0

    def __call__(self, writer):
        self.calls += 1
        writer.append("rows", self.rows[:1])
        writer.append("rows", self.rows[1:])
        return {"answer": 42}


def test_an_entry_is_made_once_among_many_writers(cache):
    fill = Filler()
    with ThreadPoolExecutor(8) as pool:
        entries = list(pool.map(lambda _: Cache(cache.root).entry("a", "k", 1, fill), range(16)))
    assert fill.calls == 1
    for entry in entries:
        np.testing.assert_array_equal(entry.arrays["rows"], BIG)
        assert entry.facts == {"answer": 42}
    cache.entry("a", "k", 2, fill)
    assert fill.calls == 2


@pytest.mark.parametrize("rows", [BIG, BIG[:2, :3]])
@pytest.mark.parametrize("name", ["rows", "index.json"])
@pytest.mark.parametrize("damage", ["remove", "empty", "halve", "overwrite"])
def test_a_damaged_entry_is_remade(cache, rows, name, damage):
    fill = Filler(rows)
    cache.entry("a", "k", 1, fill)
    file = cache.stored()[0].folder / name
    content = file.read_bytes()
    changed = content.replace(b"42", b"43") if name == "index.json" else content[::-1]
    file.unlink()
    if damage != "remove":
        file.write_bytes({"empty": b"", "halve": content[: len(content) // 2]}.get(damage, changed))
    entry = cache.entry("a", "k", 1, fill)
    assert fill.calls == 2
    np.testing.assert_array_equal(entry.arrays["rows"], rows)


def test_a_process_killed_while_it_writes_neither_blocks_nor_spoils(cache):
    script = (
        "import os, sys, numpy\nfrom dementia_lightning.cache import Cache\n"
        "def fill(to): to.append('rows', numpy.zeros((3, 500), 'f4')); os.kill(os.getpid(), 9)\n"
        "Cache(sys.argv[1]).entry('a', 'k', 1, fill)"
    )
    assert subprocess.run([sys.executable, "-c", script, cache.root]).returncode == -signal.SIGKILL
    np.testing.assert_array_equal(cache.entry("a", "k", 1, Filler()).arrays["rows"], BIG)


def test_trimming_takes_trunk_outputs_first_and_leaves_open_arrays_readable(cache):
    cache.entry("a", "segments", 1, Filler())
    held = cache.entry("a", TRUNK, 1, Filler())
    assert Cache(cache.root, limit_gb=1.5 * BIG.nbytes / 1e9).trim() > BIG.nbytes
    assert [entry.kind for entry in cache.stored()] == ["segments"]
    np.testing.assert_array_equal(held.arrays["rows"], BIG)


def test_a_digest_follows_content_not_names_or_dates(cache, tmp_path):
    first, second = tmp_path / "a.mp4", tmp_path / "b.mp4"
    first.write_bytes(b"one")
    second.write_bytes(b"one")
    before, dates = cache.digest(first), first.stat()
    assert cache.digest(second) == before
    first.write_bytes(b"two")
    os.utime(first, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    assert cache.digest(first) != before


def test_only_its_owner_can_look_into_the_cache(tmp_path):
    tmp_path.chmod(0o755)
    Cache(tmp_path).entry("a", "k", 1, Filler())
    assert {folder.stat().st_mode & 0o777 for folder in tmp_path.iterdir()} == {0o700}


def test_trimming_leaves_the_users_own_files_and_forgetting_finds_scratch_files(tmp_path):
    own = [tmp_path / top / "site1/sub-01/visit.mp4" for top in ("recordings", ENTRIES)]
    for file in own:
        write_text(file, "irreplaceable")
    cache = Cache(tmp_path, limit_gb=0)
    with cache.scratch("a") as folder:
        pass
    write_text(folder / "face", "as a killed process leaves it")
    cache.forget(["a"])
    cache.trim()
    assert [file.exists() for file in (*own, folder)] == [True, True, False]


def maps_of(cache):
    return Path("/proc/self/maps").read_text().count(str(cache.root))


def test_an_array_keeps_no_file_open_and_is_mapped_once_while_any_part_is_in_use(cache):
    files = psutil.Process().num_fds()
    entries = [cache.entry("a", "k", 1, Filler()) for _ in range(3)]
    assert psutil.Process().num_fds() <= files
    assert maps_of(cache) == 1
    row = entries[0].arrays["rows"][7]
    del entries
    np.testing.assert_array_equal(row, BIG[7])
    with pytest.raises(ValueError, match="read-only"):
        row[0] = 0
    del row
    gc.collect()
    assert maps_of(cache) == 0


def test_an_array_that_cannot_be_mapped_gets_a_remedy(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(1 << 40)
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (1 << 39, before[1]))
    try:
        with pytest.raises(UserError, match="max_map_count"):
            mapped(tmp_path / "huge")
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
