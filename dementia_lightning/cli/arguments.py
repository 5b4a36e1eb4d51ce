"""A command line as Hydra needs it. Paths, ids and labels are quoted, so they stay as typed."""

import re
from collections.abc import Collection, Sequence
from os.path import expanduser

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from dementia_lightning.cli.usage import CONF
from dementia_lightning.errors import UserError, suggestion

PATHS = {"output", "cache_dir", "run", "input", "transcript"} | {
    f"{group}.{key}" for group in ("data", "protocol") for key in ("manifest", "root")
}
LABELS = ("data.positive_label", "data.negative_label", "data.covariates")
"""Text from the user's sheet, one piece or a list."""
_TEXT = re.compile(r"data\.columns\.\w+|protocol\.site|forget|(data\.)?speaker|subject|start|end")
_HAS_A_VALUE = re.compile(r"--cfg|--package|--config-(dir|name|path)|-(c|p|cd|cn|cp)")
_FLAGS = ("--multirun", "-m", "--resolve", "--info", "-i", "--hydra-help", "--run", "-r")


def split(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The overrides and the options, which Hydra's parser does not take in any order."""
    overrides, options = list[str](), list[str]()
    for before, word in zip(["", *words], words, strict=False):
        name = word.partition("=")[0]
        if _HAS_A_VALUE.fullmatch(before) or (before in ("--info", "-i") and "=" not in word):
            options.append(word)
        elif not word.startswith("-"):
            overrides.append(word)
        elif name in _FLAGS or _HAS_A_VALUE.fullmatch(name):
            options += word.split("=", 1)
        else:
            hint = suggestion(name, [*_FLAGS, "--cfg", "--config-dir", "--help"])
            raise UserError(f"There is no option {name}. {hint} Settings are written key=value.")
    return overrides, options


def for_hydra(word: str, groups: Collection[str], *, lists: Collection[str] = ()) -> str:
    """One override. A key in a config group needs no `+`, and the keys in `lists` take lists."""
    left, equals, text = word.partition("=")
    key = left.lstrip("+~")
    if left.startswith("~"):
        return word
    if not equals:
        raise UserError(
            f'"{word}" is not a setting. Write key=value, and put quotes around a value that has '
            "spaces."
        )
    if key in ("hydra.run.dir", "hydra.sweep.dir", "hydra.sweep.subdir"):
        raise UserError(f"{key} does not place results here. Give output=FOLDER.")
    if key in groups and key not in ("callbacks", "logger") and text.startswith("["):
        raise UserError(f"A run has one {key}. To sweep several, write -m {key}=a,b.")
    if key in groups and (CONF / key).is_dir():
        left = key  # `+experiment=` is a common habit, and ours are in the defaults list already.
    elif key.startswith((*(f"{g}." for g in groups), "data.columns.", "hydra.launcher.ray.")):
        left = f"++{key}"
    is_literal = key in PATHS or key in LABELS or _TEXT.fullmatch(key)
    if not is_literal or text == "null" or re.fullmatch(r"""(['"]).*\1""", text):
        return f"{left}={text}"
    if key in (*LABELS, *lists) and re.fullmatch(r"\[.*\]", text):
        if re.search(r"\],\s*\[", text):
            raise UserError(f"{key} cannot be swept. Give it one list.")
        items = re.findall(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]+))\s*,?""", text[1:-1])
        return f"{left}=[{','.join(_quoted(key, ''.join(item).strip()) for item in items)}]"
    return f"{left}={_quoted(key, text)}"


def is_sweep(word: str) -> bool:
    """Whether an override has several values. One that Hydra cannot read is refused."""
    try:
        return OverridesParser.create().parse_override(word).is_sweep_override()
    except HydraException as error:
        raise UserError(
            f"{word.lstrip('+')} cannot be read. A list is written [a,b] and a sweep a,b, with no "
            f"""spaces; other text needs inner quotes, as in "{key_of(word)}='...'"."""
        ) from error


def key_of(word: str) -> str:
    """The key that an override sets or deletes."""
    return word.partition("=")[0].lstrip("+~")


def _quoted(key: str, text: str) -> str:
    if key in PATHS:
        if not text:
            raise UserError(f"{key} is empty. Give it a path.")
        text = expanduser(text)  # noqa: PTH111 (pathlib raises on a name such as `~draft`)
    no_interpolation = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
    return QuotedString(no_interpolation, Quote.single).with_quotes()
