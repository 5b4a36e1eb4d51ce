"""Finding the runs whose recordings or code have since changed in their sweep."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import yaml

from dementia_lightning.code import changed_since
from dementia_lightning.files import fingerprint
from dementia_lightning.runs.folder import Run


def superseded(newest_first: Sequence[Run]) -> set[str]:
    """The names of the runs that a later one shows to be out of date."""
    found: set[str] = set()
    code: dict[str | None, dict[str, str]] = {}
    configurations: dict[str, Any] = {}
    inputs: dict[str, dict[str, Run]] = {}
    is_same_input = cache(_is_same_input)
    for run in (run for run in newest_first if not run.info.debug):
        info, version = run.info, run.info.settings.get("version")
        edited = any(
            changed_since(info.code, later, same_release=release == version)
            for release, later in code.items()
        )
        code[version] = info.code | code.get(version, {})

        made_with = version, info.settings.get("code")
        retrained = configurations.setdefault(_configuration(run), made_with) != made_with

        kind = [info.comparable, *map(info.settings.get, ("data", "data.visits"))]
        later_inputs = inputs.setdefault(fingerprint(kind), {})
        replaced = any(
            is_same_input(later_inputs.get(info.data_hash, run), later)
            for later in later_inputs.values()
            if later.info.data_hash != info.data_hash
        )
        if edited or retrained or replaced:
            found.add(run.name)
        if not replaced and (info.data_hash not in later_inputs or info.status == "done"):
            later_inputs[info.data_hash] = run
    return found


def _configuration(run: Run) -> str:
    """Equal for runs that differ at most in their seed and the code that they were made with."""
    info = run.info
    settings = {k: v for k, v in info.settings.items() if k not in ("version", "code", "seed")}
    what = settings["model"] if info.baseline else settings
    return fingerprint([info.comparable, info.data_hash, what])


def _is_same_input(one: Run, other: Run) -> bool:
    """Whether two sets of recordings are one that was edited, rather than two tasks."""
    if _column(one) and _column(one) == _column(other):
        return True
    if not (one.info.status == other.info.status == "done"):
        return False
    names = [set(run.table("recordings")["recording"]) for run in (one, other)]
    return bool(names[0] & names[1])


def _column(run: Run) -> tuple[str, str | None] | None:
    """The manifest and the column in it that named the run's recordings."""
    if not (file := run.path / "config.yaml").is_file():
        return None
    data = yaml.safe_load(file.read_bytes())["data"]
    return data["manifest"], data.get("columns", {}).get("recording")
