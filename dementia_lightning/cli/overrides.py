"""The command line as options and overrides. Paths, ids and labels are taken as typed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from os.path import expanduser
from pathlib import Path
from typing import Any

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from dementia_lightning.errors import UserError, suggestion

MOST_CONFIGURATIONS = 5000
PATHS = {"output", "cache_dir", "run", "input"} | {
    f"{group}.{key}" for group in ("data", "protocol") for key in ("manifest", "root")
}
_TEXT = re.compile(r"data\.columns\.\w+|data\.\w+_label|protocol\.site|forget|subject|start|end")
_OPTIONS = ("--multirun", "--config-dir", "--cfg", "--help")


@dataclass(frozen=True)
class Override:
    """A key, and the values that it is swept over. `prefix` is Hydra's `+`, `++` or `~`."""

    key: str
    values: Sequence[Any]
    prefix: str = ""
    typed: str = ""


@dataclass
class CommandLine:
    """What follows the command's name."""

    overrides: list[Override] = field(default_factory=list)
    multirun: bool = False
    shows_config: bool = False
    config_dir: Path | None = None


def parse(words: Sequence[str]) -> CommandLine:
    """Read options and overrides, in any order."""
    line, remaining = CommandLine(), iter(words)
    for word in remaining:
        option, _, value = word.partition("=")
        if word in ("-m", "--multirun"):
            line.multirun = True
        elif option in ("-cd", "--config-dir"):
            line.config_dir = Path(value or next(remaining, "")).expanduser()
        elif option in ("-c", "--cfg"):
            line.shows_config = bool(value or next(remaining, "job"))
        elif word.startswith("-"):
            hint = suggestion(option, _OPTIONS)
            raise UserError(f"There is no option {option}. {hint} Settings are written key=value.")
        else:
            line.overrides.append(parse_override(word))
    return line


def parse_override(word: str) -> Override:
    """One `key=value`, in Hydra's grammar unless the value is a path or free text."""
    left, equals, text = word.partition("=")
    key = left.lstrip("+~")
    prefix = left.removesuffix(key)
    if not equals and prefix != "~":
        raise UserError(
            f'"{word}" is not a setting. Write key=value, and put quotes around a value that has '
            "spaces."
        )
    if key.startswith("hydra.launcher.ray.") and not prefix:
        word = f"++{word}"  # These are Ray's own arguments, of which Hydra knows none.
    is_literal = key in PATHS or _TEXT.fullmatch(key)
    if is_literal and text != "null" and not re.fullmatch(r"""(['"]).*\1""", text):
        return Override(key, [escaped(_literal(key, text))], prefix, word)
    try:
        read = OverridesParser.create().parse_override
        parsed = read(word)
        if parsed.is_sweep_override():
            texts = islice(parsed.sweep_string_iterator(), MOST_CONFIGURATIONS + 1)
            values = [read(f"{key}={each}").value() for each in texts]
        else:
            values = [parsed.value()]
    except HydraException as error:
        raise UserError(
            f"{word} cannot be read. A list is written [a,b] and a sweep a,b, with no spaces; "
            f"""other text needs inner quotes, as in "{key}='...'"."""
        ) from error
    return Override(key, values, prefix, word)


def escaped(value: Any) -> Any:
    """Text in which OmegaConf will find no interpolation. A list of labels is left as it is."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def _literal(key: str, text: str) -> Any:
    if key in PATHS:
        if not text:
            raise UserError(f"{key} is empty. Give it a path.")
        return expanduser(text)  # noqa: PTH111 (pathlib raises on a name such as `~draft`)
    if key.endswith("_label") and re.fullmatch(r"\[.*\]", text):
        try:
            return yaml.load(text, yaml.BaseLoader)  # Every item stays text.
        except yaml.YAMLError as error:
            raise UserError(f"{key}={text} cannot be read. A list is written [a,b].") from error
    return text
