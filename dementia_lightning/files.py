"""Writing files so that a crash leaves the old one or the new one, and text stays text.

Most files hold ids, paths or faces, so only their owner can read them unless they are `public`.
"""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any

import pandas as pd

# A spreadsheet runs a cell that starts with one of these. The quote is here so that it round-trips.
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r", "'")
_MANY_FILES = 5000


@contextmanager
def replacing(path: Path, *, public: bool = False) -> Iterator[Path]:
    """A temporary path that becomes `path` when the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    temporary.touch(0o666 if public else 0o600)
    try:
        yield temporary
        with temporary.open("rb") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str, *, public: bool = False) -> None:
    """Write UTF-8 atomically."""
    with replacing(path, public=public) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any, *, public: bool = False) -> None:
    """Write strict JSON atomically: what is undefined must be `None`, not NaN."""
    text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
    write_text(path, text + "\n", public=public)


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_START) else cell


def csv_text(table: pd.DataFrame) -> str:
    """A table as CSV, with a quote before any text that a spreadsheet would run."""
    text = table.select_dtypes(exclude=["number", "bool"])
    safe = table.assign(**{name: text[name].astype(object).map(_as_text) for name in text})
    header = [*map(_as_text, safe.columns)]
    return str(safe.to_csv(index=False, header=header, lineterminator="\n"))


def write_csv(path: Path, table: pd.DataFrame, *, public: bool = False) -> None:
    """Write `csv_text` atomically."""
    write_text(path, csv_text(table), public=public)


def read_csv(path: Path, text: tuple[str, ...]) -> pd.DataFrame:
    """Read what `write_csv` wrote. The columns in `text` stay text: `007` and `NA` are ids."""
    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(text, str),
        keep_default_na=False,
        na_values=[""],
    ).rename(columns=lambda name: name.removeprefix("'"))
    table = table.fillna({name: "" for name in text if name in table})
    words = (name for name in table if pd.api.types.infer_dtype(table[name]) == "string")
    return table.assign(**{name: table[name].str.removeprefix("'") for name in words})


def files_in(folder: Path) -> list[os.DirEntry[str]]:
    """A folder's own files by name, several times as quickly as with `Path` objects."""
    with os.scandir(folder) as entries:
        return sorted((entry for entry in entries if entry.is_file()), key=attrgetter("name"))


def has_many_files(path: Path) -> bool:
    """Whether it is a folder that takes a noticeable time to go through."""
    return path.is_dir() and len(os.listdir(path)) > _MANY_FILES  # noqa: PTH208


def user_cache() -> Path:
    """The folder for what this package can make or fetch again."""
    from platformdirs import user_cache_path

    return user_cache_path("dementia-lightning")


def fingerprint(value: Any) -> str:
    """A stable hash of plain data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def checksum(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
