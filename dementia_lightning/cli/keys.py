"""Dropping the keys that a run does not read, and refusing those that no run does."""

import inspect
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf

from dementia_lightning.cli.arguments import key_of
from dementia_lightning.cli.config import Config, extractor_type, refuse_unknown
from dementia_lightning.cli.usage import CONF, GROUPS, defaults_of, flattened, keys_in, options_of
from dementia_lightning.data.module import CohortDataModule
from dementia_lightning.errors import UserError
from dementia_lightning.experiment.loggers import named_loggers, with_short_keys
from dementia_lightning.models.classifier import Classifier
from dementia_lightning.models.closed_form import ClosedForm
from dementia_lightning.models.shallow import Shallow
from dementia_lightning.naming import class_named, named

OF_GRADIENTS = (
    *("optimizer", "scheduler", "trainer", "callbacks", "augment"),
    *("seed", "reuse_trunk", "epoch_samples"),
)
_FOR_ANY_MODEL = ("seed", "reuse_trunk", "trainer", "trainer.accelerator", "trainer.fast_dev_run")
_BUILT_BY_US = {"views", "optimizer", "scheduler", "params", "cache", "augment", "logger"}


@dataclass
class Keys:
    """What a command's runs make of their keys.

    Attributes:
        folders: Where the YAML files are, those that win first.
        read: The keys that some run reads, or could.
        stray: Those that a run dropped, and that are not meant for another option of their group.
    """

    folders: Sequence[Path]
    read: set[str] = field(default_factory=lambda: set(_FOR_ANY_MODEL))
    stray: set[str] = field(default_factory=set)

    def drop_unread(self, config: Config, referred_to: Collection[str]) -> None:
        """Remove what this run would not read. Other keys take values from those `referred_to`."""
        choices = HydraConfig.get().runtime.choices
        class_named(config["data"]["_target_"], CohortDataModule)
        model = class_named(config["model"]["_target_"], Classifier)
        unread = [name for name in ("optimizer", "scheduler") if name not in _takes(model)]
        unread += OF_GRADIENTS if issubclass(model, ClosedForm) else ()
        if issubclass(model, Shallow) and config["model"].get("input") != "pixels":
            unread.append("augment")

        read, config["logger"] = set(choices), with_short_keys(config.get("logger") or {})
        for path, node in flattened(config).items():
            if isinstance(node, dict) and ("_target_" in node or path in {*GROUPS} - {"callbacks"}):
                read |= self._drop_arguments(node, path, choices.get(path))
        if issubclass(model, ClosedForm):
            config["data"].pop("batch_size", None)
        for name in unread:
            config.pop(name, None)
        typed: Any = OmegaConf.to_container(HydraConfig.get().overrides.task)
        self._refuse_merged_loggers(typed)
        given = (key_of(word).partition(".")[0] for word in typed)
        known = {*defaults_of("train"), *choices, *given, *referred_to}
        stray = {key for key in config if key not in known and key[0] != "_"}
        read |= flattened(config).keys() - stray
        self.read |= {key for key in read if key.partition(".")[0] not in unread}
        self.stray |= stray

    def refuse_unread(self, typed: Collection[str]) -> None:
        """Refuse the typed and the stray keys that no run reads."""
        refuse_unknown("train", {*typed, *self.stray}, self.read)

    def _refuse_merged_loggers(self, typed: Sequence[str]) -> None:
        """Hydra merges a list's files, so all but one `_target_` at their top would be lost."""
        names = re.findall(r"[\w.-]+", "".join(w[7:] for w in typed if w.startswith("logger=[")))
        files = options_of("logger", self.folders)
        if len(flat := [n for n in files if n in names and "_target_" in keys_in(files[n])]) > 1:
            own = next(name for name in flat if name != "wandb")
            raise UserError(f"To list {files[own]} with others, indent its keys under `{own}:`.")

    def _drop_arguments(self, node: Any, path: str, choice: str | None) -> set[str]:
        if not node:
            return set()
        accepted = _takes(named(node["_target_"])) if "_target_" in node else set()
        if path == "data":
            bases = [k for k in named(node["_target_"]).__mro__ if issubclass(k, CohortDataModule)]
            accepted = {f.name for f in fields(extractor_type(node))}.union(*map(_takes, bases))
        elif "**" in accepted:
            return set()
        accepted -= {"**", *_BUILT_BY_US} if path in GROUPS else set()
        if path == "data":
            accepted.add("unusable")  # The sweep reads it, and no DataModule does.
        elif path == "logger":
            accepted |= set(named_loggers(node))
        elif path == "model" and "view_names" in accepted:
            accepted = accepted - {"view_names"} | {"views"}
        others = options_of(path, self.folders)
        own = keys_in(chosen) if (chosen := others.pop(str(choice), None)) else {}
        mine = self.folders[-1] / path / f"{choice}.yaml"
        if self.folders[0] == CONF and mine.is_file() and keys_in(mine) != own:
            raise UserError(f"{mine} has the name of a built-in {path}. Rename it.")
        for name in [name for name in node if name not in accepted and name[0] != "_"]:
            del node[name]
            if name in own or not any(name in keys_in(file) for file in others.values()):
                self.stray.add(f"{path}.{name}")
        return {f"{path}.{name}" for name in accepted}


def _takes(target: Any) -> set[str]:
    """A target's arguments, with `**` for any others. A YAML file need not list them all."""
    parameters = inspect.signature(target).parameters.values()
    return {"**" if p.kind is p.VAR_KEYWORD else p.name for p in parameters}
