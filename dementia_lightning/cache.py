"""Content-keyed, atomic, bounded storage for what is made from recordings.

An entry is a folder of raw arrays and an index, at `made-from/DIGEST/KIND-KEY`. Everything made
from one recording lies under its digest, so that it can be forgotten in one step.
"""

import json
import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from operator import call
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from dementia_lightning.files import (
    checksum,
    files_in,
    fingerprint,
    has_many_files,
    user_cache,
    write_json,
    write_text,
)
from dementia_lightning.memory_maps import mapped
from dementia_lightning.processes import off_the_gil

DEFAULT_LIMIT_GB = 100.0
TRUNK = "trunk"
"""The kind of entry that is large and cheap to remake, and so goes first at the limit."""

ENTRIES = "made-from"
_INDEX = "index.json"
_MAP_FROM_BYTES = 1 << 16


@dataclass(frozen=True)
class Entry:
    """Read-only arrays, and the plain data that was stored with them."""

    key: str
    arrays: Mapping[str, NDArray[Any]]
    facts: Mapping[str, Any]


@dataclass(frozen=True)
class Stored:
    """An entry as it lies on disk."""

    folder: Path
    kind: str
    size: int
    last_used: float


class EntryWriter:
    """Streams rows to disk, so that an entry never has to fit in memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._arrays: dict[str, dict[str, Any]] = {}

    def append(self, name: str, rows: NDArray[Any]) -> None:
        """Add `rows` along the first axis of the array `name`."""
        empty = {"dtype": rows.dtype.str, "shape": [0, *rows.shape[1:]], "crc": 0}
        array = self._arrays.setdefault(name, empty)
        if (array["dtype"], array["shape"][1:]) != (empty["dtype"], list(rows.shape[1:])):
            raise ValueError(f"The rows of {name} differ in type or shape.")
        data = np.ascontiguousarray(rows).reshape(-1).view(np.uint8).data
        with (self._folder / name).open("ab") as file:
            file.write(data)
        array["shape"][0] += len(rows)
        array["crc"] = zlib.crc32(data, array["crc"])

    def seal(self, facts: Mapping[str, Any]) -> None:
        """Write the index, which is what makes the folder an entry."""
        for name, array in self._arrays.items():
            with (self._folder / name).open("rb") as file:
                os.fsync(file.fileno())
            array["stamp"] = _stamp(self._folder / name)
        body = {"arrays": self._arrays, "facts": facts}
        write_json(self._folder / _INDEX, {"body": body, "fingerprint": fingerprint(body)})


class Cache:
    """The user's private store. Any number of threads, processes and machines may share it."""

    def __init__(self, root: str | Path | None = None, limit_gb: float = DEFAULT_LIMIT_GB) -> None:
        self.root = Path(root or user_cache()).expanduser().absolute()
        self.limit_gb = limit_gb

    def digest(self, path: Path) -> str:
        """A hash of the content of a file or a folder of files, read once while it is unchanged."""
        path = path.absolute()
        run = off_the_gil if has_many_files(path) else call
        note = self._private("digests") / run(_state, path)
        with suppress(FileNotFoundError, UnicodeError):
            known, _, proof = note.read_text().partition(" ")
            if proof == fingerprint(known):
                return known
        digest = run(_content, path)
        write_text(note, f"{digest} {fingerprint(digest)}")
        return digest

    def entry(
        self,
        digest: str,
        kind: str,
        settings: Any,
        fill: Callable[[EntryWriter], Mapping[str, Any]],
    ) -> Entry:
        """The entry for these settings, made by `fill` if it is missing or damaged.

        Args:
            digest: The recording that the entry is made from.
            kind: A word for what it holds.
            settings: Plain data with all that `fill` depends on, a version of its code included.
            fill: Appends the arrays and returns JSON facts to keep with them.
        """
        folder = self._folder(digest, kind, settings)
        with self._lock(folder):
            with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
                return _open(folder)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            try:
                writer = EntryWriter(folder)
                writer.seal(fill(writer))
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            return _open(folder)

    @contextmanager
    def scratch(self, digest: str) -> Iterator[Path]:
        """A temporary folder. If the process is killed, `trim` and `forget` still find it."""
        folder = self._folder(digest, "scratch", None)
        with self._lock(folder):
            shutil.rmtree(folder, ignore_errors=True)
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)

    def stored(self) -> list[Stored]:
        """Every entry, and whatever a killed process left half made."""
        found = []
        for folder in self.root.glob(f"{ENTRIES}/*/*-{'[0-9a-f]' * 24}"):
            with suppress(FileNotFoundError):  # Another process may be trimming.
                size = sum(file.stat().st_size for file in folder.iterdir())
                kind = folder.name.rpartition("-")[0]
                found.append(Stored(folder, kind, size, folder.stat().st_mtime))
        return found

    def trim(self) -> int:
        """Remove entries down to the limit, trunk outputs first, and return the bytes freed.

        Arrays that are in use stay readable, so trimming costs a running sweep only time.
        """
        stored = sorted(self.stored(), key=lambda entry: (entry.kind != TRUNK, entry.last_used))
        excess = sum(entry.size for entry in stored) - self.limit_gb * 1e9
        freed = 0
        for entry in stored:
            if freed >= excess:
                break
            with suppress(Timeout), self._lock(entry.folder).acquire(blocking=False):
                shutil.rmtree(entry.folder, ignore_errors=True)
                freed += entry.size
        return freed

    def forget(self, digests: Iterable[str]) -> int:
        """Remove all that was made from these recordings, and return the bytes freed."""
        wanted = set(digests)
        doomed = [entry for entry in self.stored() if entry.folder.parent.name in wanted]
        for entry in doomed:
            with self._lock(entry.folder), suppress(FileNotFoundError):
                shutil.rmtree(entry.folder)
        return sum(entry.size for entry in doomed)

    def _folder(self, digest: str, kind: str, settings: Any) -> Path:
        return self._private(ENTRIES) / digest / f"{kind}-{fingerprint([digest, settings])}"

    def _lock(self, folder: Path) -> FileLock:
        # The kernel holds the lock, and lets go of it when its process dies.
        return FileLock(self._private("locks") / folder.name)

    def _private(self, name: str) -> Path:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.root / name).mkdir(mode=0o700, exist_ok=True)
        return self.root / name


def _state(path: Path) -> str:
    """A hash that changes whenever a file, or any of a folder's files, does."""
    members = files_in(path) if path.is_dir() else [path]
    return fingerprint([(os.fspath(member), _stamp(member)) for member in members])


def _content(path: Path) -> str:
    is_folder = path.is_dir()
    members = list(map(Path, files_in(path))) if is_folder else [path]
    # The last number in the name of a folder's file is its frame, so it counts as content.
    frames = [re.findall(r"\d+", member.stem)[-1:] if is_folder else [] for member in members]
    return fingerprint([frames, [checksum(member) for member in members]])


def _stamp(path: Path | os.DirEntry[str]) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _open(folder: Path) -> Entry:
    index = json.loads((folder / _INDEX).read_bytes())
    if fingerprint(index["body"]) != index["fingerprint"]:
        raise ValueError("The index is damaged.")
    arrays = {name: _array(folder / name, **a) for name, a in index["body"]["arrays"].items()}
    os.utime(folder)
    return Entry(folder.name, arrays, index["body"]["facts"])


def _array(path: Path, dtype: str, shape: list[int], crc: int, stamp: list[int]) -> NDArray[Any]:
    now = _stamp(path)
    data = np.frombuffer(path.read_bytes(), np.uint8) if now[0] < _MAP_FROM_BYTES else mapped(path)
    # Only a file that was touched since it was written has to be read through.
    if now != stamp and zlib.crc32(data.data) != crc:
        raise ValueError("The array is damaged.")
    return data.view(dtype).reshape(shape)
