"""`--help`, made from the YAML files themselves so that it cannot go stale."""

import re
import textwrap
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from dementia_lightning import DISCLAIMER

COMMANDS = ("synth", "check", "prepare", "train", "report", "predict", "export", "fetch", "cache")

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
"""Inside the package in a wheel, and beside it in a checkout."""

_GROUPS = {
    "train": "data model optimizer protocol logger callbacks scheduler augment experiment",
    "prepare": "data",
    "check": "data",
}
_OPTIONS = """Options
  -m, --multirun     sweep the values that are separated by commas
  --config-dir DIR   a folder of your own YAML files (default: conf)
  --cfg job          print the configuration and stop
  hydra/launcher=    basic, joblib, submitit_local, submitit_slurm, ray"""


def options_of(group: str, folders: Sequence[Path] = (CONF,)) -> dict[str, Path]:
    """The YAML files of a config group, by name."""
    files = (file for folder in reversed(folders) for file in (folder / group).glob("*.yaml"))
    return {file.stem: file for file in sorted(files, key=lambda file: file.stem)}


def overview() -> str:
    """Every command in a line."""
    lines = [f"  {name:8} {re.split(r'[.:] ', ' '.join(_about(name)))[0]}" for name in COMMANDS]
    return "\n".join(
        [
            "usage: dementia-lightning COMMAND [key=value ...]\n",
            *lines,
            "\n`dementia-lightning COMMAND --help` shows a command's keys and an example.",
            DISCLAIMER,
        ]
    )


def command_help(command: str) -> str:
    """What a command does, an example, and its keys with their defaults."""
    keys = [_keys(CONF / f"{command}.yaml")]
    if command in ("prepare", "check"):
        keys += re.findall(r"^data:\n(?: .*\n)+", (CONF / "train.yaml").read_text(), re.MULTILINE)
    if command in (*_GROUPS, "predict", "cache"):
        keys.append(_keys(CONF / "cached.yaml"))
    parts = ["\n".join(_about(command)), "Keys (??? is required)\n" + _indent("\n".join(keys))]
    for group in _GROUPS.get(command, "").split():
        lines = []
        for name, file in options_of(group).items():
            lines.append(f"{group}={name}  {' '.join(_comments(file))}".rstrip())
            if group != "experiment" and (own := _keys(file)):
                lines.append(_indent(own))
        parts.append(_indent("\n".join(lines)))
    return "\n\n".join([*parts, _OPTIONS] if command in ("train", "prepare") else parts)


def _about(command: str) -> list[str]:
    return _comments(CONF / f"{command}.yaml")


def _comments(file: Path) -> list[str]:
    head = takewhile(lambda line: line.startswith("#"), file.read_text().splitlines())
    return [line[2:] for line in head if "@package" not in line]


def _keys(file: Path) -> str:
    plumbing = r"^(#.*|(defaults|hydra):(\n .*)*| *_target_:.*|)\n"
    return re.sub(plumbing, "", file.read_text(), flags=re.MULTILINE).rstrip()


def _indent(text: str) -> str:
    return textwrap.indent(text.rstrip(), "  ")
