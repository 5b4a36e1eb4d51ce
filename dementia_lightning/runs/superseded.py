"""Finding the runs whose data or code have since changed in their sweep."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from dementia_lightning.code import changed_since
from dementia_lightning.cohort.rows import grouped
from dementia_lightning.files import fingerprint
from dementia_lightning.runs.folder import Run

INPUT_KEYS = ("data", "data.visits", "data.features")
"""The settings that choose other recordings, or other parts of a sheet, on purpose."""


def superseded(newest_first: Sequence[Run]) -> set[str]:
    """The names of the runs that a later one shows to be out of date."""
    found: set[str] = set()
    code: dict[str | None, dict[str, str]] = {}
    configurations: dict[str, Any] = {}
    covariates: dict[str, str] = {}
    inputs: dict[str, dict[str, Run]] = {}
    is_same_input = cache(_is_same_input)
    for run in (run for run in newest_first if not (run.info.debug or run.info.members)):
        info, version = run.info, run.info.settings.get("version")
        edited = any(
            changed_since(info.code, later, same_release=release == version)
            for release, later in code.items()
        )
        named = fingerprint([info.comparable, info.settings.get("data.covariates")])
        edited |= covariates.setdefault(named, info.covariates) != info.covariates
        code[version] = info.code | code.get(version, {})

        made_with = version, info.settings.get("code"), info.covariates
        retrained = configurations.setdefault(_configuration(run), made_with) != made_with

        kind = [info.comparable, *map(info.settings.get, INPUT_KEYS)]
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
    for ensembles in grouped((r for r in newest_first if r.info.members), _configuration).values():
        found |= {run.name for run in ensembles[1:]}
        found |= {run.name for run in ensembles[:1] if found & set(run.info.members)}
    return found


def _configuration(run: Run) -> str:
    """Equal for runs that differ at most in their seed and the code that they were made with."""
    info = run.info
    settings = {k: v for k, v in info.settings.items() if k not in ("version", "code", "seed")}
    what = settings["model"] if info.baseline else settings
    return fingerprint([info.comparable, info.data_hash * (not info.members), what])


def _is_same_input(one: Run, other: Run) -> bool:
    """Whether two sets of recordings are one that was edited, rather than two tasks."""
    if one.info.source and one.info.source == other.info.source:
        return True
    if not (one.info.status == other.info.status == "done"):
        return False
    has_hashes = all(run.info.format > 1 for run in (one, other))
    return bool(_recordings(one, has_hashes) & _recordings(other, has_hashes))


def _recordings(run: Run, by_content: bool) -> set[tuple[str, str]]:
    table = run.table("recordings")
    hashes = [part["content"] for part in run.info.preprocessing["parts"]] if by_content else []
    return set(zip(table["participant"], hashes or table["recording"], strict=True))
