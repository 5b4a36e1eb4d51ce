"""A command line as every configuration that it asks for."""

import re
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from dementia_lightning.cli.overrides import (
    MOST_CONFIGURATIONS,
    PATHS,
    Override,
    escaped,
    parse,
    parse_override,
)
from dementia_lightning.cli.usage import CONF, options_of
from dementia_lightning.code import forget_imports
from dementia_lightning.errors import UserError, refuse, suggestion

Config = dict[str, Any]
_HAVE_GROUPS = ("train", "prepare", "check")
_LAUNCHERS = ("basic", *options_of("launcher"))


@dataclass(frozen=True)
class Variant:
    """One point of a sweep.

    Attributes:
        config: With every override applied, and interpolations not yet resolved.
        composed: As Hydra composed it from the chosen YAML files, its own settings included.
        overrides: The values that were set on top of those files.
    """

    config: DictConfig
    composed: DictConfig
    overrides: Sequence[Override]

    @property
    def choices(self) -> dict[str, Any]:
        """The option chosen from each config group."""
        return dict(self.composed.hydra.runtime.choices)

    @contextmanager
    def reading(self) -> Iterator[DictConfig]:
        """A block in which `config` can be read, `${hydra:...}` included."""
        HydraConfig.instance().set_config(self.composed)
        try:
            yield self.config
        except OmegaConfBaseException as error:
            raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
        finally:
            HydraConfig.instance().cfg = None

    def resolved(self) -> Config:
        """The configuration as plain data, with absolute paths."""
        with self.reading():
            missing = sorted(OmegaConf.missing_keys(self.config))
            refuse([f"Give {key}=..., which has no default. See --help." for key in missing])
            plain: Any = OmegaConf.to_container(self.config, resolve=True)
        defaults = flattened(OmegaConf.masked_copy(self.composed, [str(k) for k in plain]))
        refuse(
            [
                f'{key} cannot be "{value}". Give true or false.'
                for key, value in flattened(plain).items()
                if isinstance(defaults.get(key), bool) and not isinstance(value, bool)
            ]
        )
        for key in PATHS:
            group, _, name = key.rpartition(".")
            node = plain.get(group) if group else plain
            if isinstance(node, dict) and node.get(name) is not None:
                node[name] = str(Path(str(node[name])).absolute())
        return dict(plain)


class Request:
    """A command and its arguments, on top of the package's YAML files and the user's own."""

    def __init__(self, command: str, words: Sequence[str]) -> None:
        self.command, self.line = command, parse(words)
        own = (self.line.config_dir or Path("conf")).resolve()
        if self.line.config_dir and not own.is_dir():
            raise UserError(f"--config-dir: there is no folder {own}.")
        self.folders = [CONF, own] if own.is_dir() and own != CONF else [CONF]
        homes = [Path.cwd(), *([own.parent, own] if self.folders[1:] else [])]
        forget_imports(homes)
        sys.path.extend(str(home) for home in homes if str(home) not in sys.path)
        self._composed: dict[tuple[str, ...], DictConfig] = {}
        GlobalHydra.instance().clear()
        initialize_config_dir(str(CONF), job_name="dementia-lightning", version_base="1.3")

    def variants(self) -> list[Variant]:
        """Every combination of the swept values. The command line beats an experiment's grid."""
        typed = [o for o in self.line.overrides if not o.key.startswith("hydra")]
        found = []
        for chosen in _combinations([o for o in typed if self._is_group(o.key)]):
            grid = self.compose(chosen).hydra.sweeper.params or {}
            preset = [parse_override(f"{key}={values}") for key, values in grid.items()]
            preset = [o for o in preset if o.key not in {override.key for override in typed}]
            if not (self.line.multirun or grid):
                refuse([_needs_multirun(o) for o in typed if len(o.values) > 1])
            for rest in _combinations(preset + [o for o in typed if not self._is_group(o.key)]):
                groups = [*chosen, *(o for o in rest if self._is_group(o.key))]
                found.append(self.variant(groups, [o for o in rest if not self._is_group(o.key)]))
        return found

    def variant(self, groups: Sequence[Override], values: Sequence[Override]) -> Variant:
        """The chosen YAML files with values set on top."""
        composed = self.compose(groups)
        if composed.get("experiment"):
            raise UserError("An experiment's file must start with the line `# @package _global_`.")
        plain: Any = OmegaConf.to_container(composed)
        config = OmegaConf.create({key: node for key, node in plain.items() if key != "hydra"})
        for override in values:
            try:
                if override.prefix == "~":
                    parent, _, name = override.key.rpartition(".")
                    (OmegaConf.select(config, parent) or {}).pop(name, None)
                else:
                    OmegaConf.update(config, override.key, override.values[0], force_add=True)
            except (OmegaConfBaseException, TypeError, ValueError) as error:
                raise UserError(f"{override.typed}: {str(error).splitlines()[0]}") from error
        return Variant(config, composed, values)

    def configs(self) -> list[Config]:
        """Every configuration of a command whose keys are all in its YAML files."""
        variants = self.variants()
        known = {key for v in variants for key in [*flattened(v.composed), *v.choices]}
        if self.command in _HAVE_GROUPS:
            known |= {override.key for override in self.line.overrides if "+" in override.prefix}
        self.refuse_unknown({key for key in known if not key.startswith("hydra")})
        return [variant.resolved() for variant in variants]

    def config(self) -> Config:
        """The configuration of a command that does not sweep."""
        refuse(
            [
                f"{self.command} takes one value of {o.key}."
                for o in self.line.overrides
                if o.values[1:]
            ]
        )
        return self.configs()[0]

    def refuse_unknown(self, known: Collection[str]) -> None:
        """Refuse typed keys that nothing would read."""
        refuse(
            [
                f"Nothing in this {self.command} command reads {o.key}. "
                + suggestion(o.key, sorted(known))
                for o in self.line.overrides
                if o.key not in known
                and not o.key.startswith(("hydra.", "hydra/", "data.columns."))
            ]
        )

    def compose(self, groups: Sequence[Override], extra: Sequence[str] = ()) -> DictConfig:
        """Hydra's composition of the command's YAML with these options and `hydra` overrides."""
        own = [o for o in self.line.overrides if o.key.startswith("hydra")]
        for override in [*groups, *own]:
            self._check_option(override)
        search = ",".join(quoted(f"file://{folder}") for folder in self.folders[1:])
        words = (
            f"hydra.searchpath=[{search}]",
            *extra,
            *(o.typed for o in own),
            *map(_word, groups),
        )
        if words not in self._composed:
            try:
                self._composed[words] = compose(self.command, list(words), return_hydra_config=True)
            except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
                raise UserError(_explained(error)) from error
        return self._composed[words]

    def as_yaml(self) -> str:
        """For `--cfg job`."""
        return "---\n".join(OmegaConf.to_yaml(variant.config) for variant in self.variants())

    def _is_group(self, key: str) -> bool:
        is_folder = key != "launcher" and any((folder / key).is_dir() for folder in self.folders)
        return self.command in _HAVE_GROUPS and is_folder

    def _check_option(self, override: Override) -> None:
        group, value = override.key, override.values[0]
        if group in ("hydra.run.dir", "hydra.sweep.dir", "hydra.sweep.subdir"):
            raise UserError(f"{group} does not place results here. Give output=FOLDER.")
        if group == "hydra/launcher" and value not in _LAUNCHERS:
            raise UserError(f'There is no launcher "{value}". {suggestion(str(value), _LAUNCHERS)}')
        if not self._is_group(group) or override.prefix == "~":
            return
        if isinstance(value, list) and group != "callbacks":
            raise UserError(f"A run has one {group}. To sweep several, write -m {group}=a,b.")
        for name in value if isinstance(value, list) else [value]:
            files = [f for d in self.folders if (f := d / group / f"{name}.yaml").is_file()]
            if not files:
                hint = suggestion(str(name), options_of(group, self.folders))
                raise UserError(f'There is no {group} "{name}". {hint}')
            if files[0].read_bytes() != files[-1].read_bytes():
                raise UserError(f"{files[-1]} has the name of a built-in {group}. Rename it.")


def flattened(node: Any, prefix: str = "") -> dict[str, Any]:
    """Everything in a nested mapping, inner mappings included, by its dotted name."""
    plain = OmegaConf.to_container(node) if isinstance(node, DictConfig) else node
    flat: dict[str, Any] = {}
    for key, child in plain.items() if isinstance(plain, dict) else ():
        flat |= {f"{prefix}{key!s}": child, **flattened(child, f"{prefix}{key!s}.")}
    return flat


def quoted(text: str) -> str:
    """Any text as a value in Hydra's grammar."""
    return QuotedString(escaped(text), Quote.single).with_quotes()


def _combinations(overrides: Sequence[Override]) -> Iterator[list[Override]]:
    last = list({override.key: override for override in overrides}.values())
    if prod(len(override.values) for override in last) > MOST_CONFIGURATIONS:
        raise UserError(f"A sweep has at most {MOST_CONFIGURATIONS:,} configurations. Split it.")
    for values in product(*(override.values for override in last)):
        yield [replace(o, values=[value]) for o, value in zip(last, values, strict=True)]


def _word(group: Override) -> str:
    value = group.values[0]
    names = f"[{','.join(map(str, value))}]" if isinstance(value, list) else value
    if group.prefix == "~":
        return f"~{group.key}"
    # `+experiment=` is the common habit, and these groups are in the defaults list already.
    return f"{'' if (CONF / group.key).is_dir() else group.prefix}{group.key}={names}"


def _needs_multirun(override: Override) -> str:
    values = override.typed.partition("=")[2]
    return f"{override.typed}: add -m to sweep these values, or write [{values}] for one list."


def _explained(error: Exception) -> str:
    if extra := re.search(r"hydra/launcher/(ray|submitit)", str(error)):
        return f"This launcher is an extra. Install the package with [{extra[1]}] after its path."
    cause = f" {error.__cause__}" if error.__cause__ else ""
    return f"{str(error).split(chr(10) * 2)[0]}{cause}".split("\n    full_key")[0]
