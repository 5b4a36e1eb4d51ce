"""Checking the files of a format 1 run, which recorded no checksums."""

import zipfile
from pathlib import Path

_JOINED = ("predictions.csv", "folds.csv")


def is_whole(file: Path, run: Path) -> bool:
    """Whether a checkpoint passes its own CRCs, or a joined table has the rows of every fold."""
    if file.suffix == ".ckpt":
        try:
            with zipfile.ZipFile(file) as archive:
                return archive.testzip() is None
        except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
            return False
    if file.parent != run or file.name not in _JOINED:
        return True
    return _rows(file) >= sum(map(_rows, run.glob(f"fold-*/{file.name}")))


def _rows(file: Path) -> int:
    return file.read_bytes().count(b"\n") - 1
