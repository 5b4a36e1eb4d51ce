"""The YAML files, and `--help` made from them so that it cannot go stale."""

import re
import textwrap
from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

import yaml

from dementia_lightning import DISCLAIMER

COMMANDS = ("synth", "check", "prepare", "train", "report", "predict", "export", "fetch", "cache")
SWEEPS = ("check", "prepare", "train")
GROUPS = (
    "data",
    "model",
    "optimizer",
    "protocol",
    "trainer",
    "logger",
    "callbacks",
    "scheduler",
    "augment",
    "experiment",
)

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
"""Inside the package in a wheel, and beside it in a checkout."""

_OPTIONS = """Options (--hydra-help lists all of Hydra's)
  -m, --multirun       sweep the values that are separated by commas
  --config-dir DIR     a folder of your own YAML files (default: conf)
  --cfg job --resolve  print the configuration and stop
  hydra/launcher=      basic, joblib, submitit_local, submitit_slurm, ray
  hydra/sweeper=       grid, or any sweeper plugin, such as optuna"""


def options_of(group: str, folders: Sequence[Path] = (CONF,)) -> dict[str, Path]:
    """The YAML files of a config group, by name. An earlier folder's win."""
    files = (file for folder in reversed(folders) for file in (folder / group).glob("[!_]*.yaml"))
    return {file.stem: file for file in sorted(files, key=lambda file: file.stem)}


def keys_in(file: Path) -> dict[str, Any]:
    """What a YAML file sets by itself."""
    content = yaml.safe_load(file.read_bytes()) or {}
    return {key: value for key, value in content.items() if key not in ("defaults", "hydra")}


@cache
def defaults_of(command: str) -> dict[str, Any]:
    """A command's keys by their dotted names, without those that depend on an option."""
    own = flattened(keys_in(CONF / "cached.yaml") | keys_in(CONF / f"{command}.yaml"))
    if command not in SWEEPS:
        return own
    shared = {"data": keys_in(CONF / "data/_cohort.yaml"), **keys_in(CONF / "train.yaml")}
    return dict.fromkeys(GROUPS) | flattened(shared) | own


def flattened(node: Any, prefix: str = "") -> dict[str, Any]:
    """Everything in a nested dict, inner dicts included, by its dotted name."""
    flat: dict[str, Any] = {}
    for key, child in node.items() if isinstance(node, dict) else ():
        flat |= {f"{prefix}{key}": child, **flattened(child, f"{prefix}{key}.")}
    return flat


def overview() -> str:
    """Every command in a line."""
    about = {name: " ".join(_comments(CONF / f"{name}.yaml")) for name in COMMANDS}
    return "\n".join(
        [
            "usage: dementia-lightning COMMAND [key=value ...]\n",
            *(f"  {name:8} {re.split(r'[.:] ', text)[0]}" for name, text in about.items()),
            "\n`dementia-lightning COMMAND --help` shows a command's keys and an example.",
            DISCLAIMER,
        ]
    )


def command_help(command: str) -> str:
    """What a command does, an example, and its keys with their defaults."""
    keys = [_keys(file := CONF / f"{command}.yaml")]
    keys += [_keys(CONF / "cached.yaml")] * (command in (*SWEEPS, "predict", "cache"))
    keys += ["  data:\n" + _keys(CONF / "data/_cohort.yaml", "    ")] * (command in SWEEPS)
    parts = ["\n".join(_comments(file)), "\n".join(["Keys (??? is required)", *keys])]
    for group in GROUPS if command == "train" else ["data"] * (command in SWEEPS):
        lines = []
        for name, file in options_of(group).items():
            lines.append(f"  {group}={name}  {' '.join(_comments(file))}".rstrip())
            lines.append(_keys(file, "    ") if group != "experiment" else "")
        parts.append("\n".join(filter(None, lines)))
    return "\n\n".join([*parts, _OPTIONS] if command in ("train", "prepare") else parts)


def _comments(file: Path) -> list[str]:
    head = takewhile(lambda line: line.startswith("#"), file.read_text().splitlines())
    return [line[2:] for line in head if "@package" not in line]


def _keys(file: Path, indent: str = "  ") -> str:
    plumbing = r"^(#.*|(defaults|hydra):(\n .*)*| *_(target|partial)_:.*|)\n"
    text = re.sub(plumbing, "", file.read_text(), flags=re.MULTILINE)
    return textwrap.indent(text.rstrip(), indent)
