"""Dropping the keys that a configuration's model, data or protocol does not read."""

import inspect
from collections.abc import Iterator
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from lightning import Trainer
from omegaconf import DictConfig

from dementia_lightning.cli.configure import Request, Variant, flattened
from dementia_lightning.cli.parts import extractor_type
from dementia_lightning.cli.usage import CONF, options_of
from dementia_lightning.data.module import CohortDataModule
from dementia_lightning.errors import UserError, refuse, suggestion
from dementia_lightning.models.classifier import Classifier
from dementia_lightning.models.closed_form import ClosedForm
from dementia_lightning.naming import class_named, named

_GROUPS = ("data", "model", "optimizer", "scheduler", "protocol", "logger", "augment")
_OF_GRADIENTS = ("trainer", "callbacks", "augment", "seed", "reuse_trunk")
_FOR_ANY_MODEL = ("seed", "reuse_trunk", "trainer.accelerator", "trainer.fast_dev_run")
_BUILT_BY_US = {"self", "views", "optimizer", "scheduler", "params", "cache", "augment"}
_TRAINER = set(inspect.signature(Trainer).parameters) - {"logger", "callbacks"}


def prune(variant: Variant, request: Request) -> set[str]:
    """Remove what this variant would not read, and return every key that it does read."""
    with variant.reading() as config:
        return _prune(config, variant, request)


def _prune(config: DictConfig, variant: Variant, request: Request) -> set[str]:
    typed = {override.key: override.prefix for override in request.line.overrides}
    if not all(
        isinstance(config.get(group, {}), DictConfig | dict) for group in (*_GROUPS, "trainer")
    ):
        raise UserError(f"Set the keys of {', '.join(_GROUPS)} and trainer as group.key=value.")
    for group in ("data", "model", "protocol"):
        if "_target_" not in config.get(group, {}):
            raise UserError(f"{group}={variant.choices.get(group)} has no _target_.")
    class_named(config.data._target_, CohortDataModule)
    model = class_named(config.model._target_, Classifier)

    if config.trainer.pop("fast_dev_run", False):
        config.debug = True
    if config.debug or config.trainer.get("max_epochs") is None:
        unlimited = "max_steps" in config.trainer
        config.trainer.max_epochs = 1 if config.debug else -1 if unlimited else model.epochs

    known = {*variant.choices, *_yaml_keys(CONF / "train.yaml"), *_yaml_keys(CONF / "cached.yaml")}
    meant = known | {key.partition(".")[0] for key in typed}
    refuse([_typo(k, known) for k in map(str, config) if k not in meant and not k.startswith("_")])
    for group in (*_GROUPS, "trainer"):
        node = config.get(group) or {}
        accepted = _TRAINER if group == "trainer" else _accepted(node)
        for name in [str(name) for name in node if not str(name).startswith("_")]:
            if accepted is not None and name not in accepted:
                _check_droppable(group, name, accepted, variant, request)
                del node[name]
        known |= {f"{group}.{name}" for name in accepted or ()}

    takes = inspect.signature(model).parameters
    unread = [group for group in ("optimizer", "scheduler") if group not in takes]
    if issubclass(model, ClosedForm):
        unread += _OF_GRADIENTS
        config.data.pop("batch_size", None)
    elif config.model.get("input") == "measures":
        unread.append("augment")
    for group in unread:
        config.pop(group, None)
    known = {key for key in known if key.partition(".")[0] not in unread}
    composed = set(flattened(variant.composed))
    added = {key for key, prefix in typed.items() if "+" in prefix}
    kept = set(flattened(config))
    return {*known, *_FOR_ANY_MODEL, *_nested_arguments(config), *(kept & (composed | added))}


def _typo(key: str, known: set[str]) -> str:
    return f"A YAML file sets {key}, which nothing reads. {suggestion(key, sorted(known))}"


def _check_droppable(
    group: str, name: str, accepted: set[str], variant: Variant, request: Request
) -> None:
    """A file may set a key for a group's other options. Any other unread key in it is a typo."""
    key = f"{group}.{name}"
    if key in {override.key for override in request.line.overrides}:
        return  # It is refused later, unless another configuration reads it.
    options = options_of(group, request.folders)
    chosen = options.pop(str(variant.choices.get(group)), None)
    if (chosen and name in _yaml_keys(chosen)) or not any(
        name in _yaml_keys(f) for f in options.values()
    ):
        raise UserError(_typo(key, {f"{group}.{other}" for other in accepted}))


@cache
def _yaml_keys(file: Path) -> set[str]:
    return {
        key for key in yaml.safe_load(file.read_text()) or () if key not in ("defaults", "hydra")
    }


def _accepted(node: Any) -> set[str] | None:
    """The arguments of a node's target, or `None` if it takes any."""
    if "_target_" not in node:
        return set()
    target = named(node["_target_"])
    if isinstance(target, type) and issubclass(target, CohortDataModule):
        own = (kind for kind in target.__mro__ if issubclass(kind, CohortDataModule))
        names = {name for kind in own for name in inspect.signature(kind).parameters}
        return (
            (names | {field.name for field in fields(extractor_type(node))})
            - _BUILT_BY_US
            - {"settings"}
        )
    parameters = inspect.signature(target).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return None
    return set(parameters) - _BUILT_BY_US


def _nested_arguments(node: Any, prefix: str = "") -> Iterator[str]:
    if isinstance(node, DictConfig):
        if "_target_" in node:
            accepted = _accepted(node)
            yield from (
                f"{prefix}{name}"
                for name in ["_target_", *(node if accepted is None else accepted)]
            )
        for name, child in node.items_ex(resolve=False):
            yield from _nested_arguments(child, f"{prefix}{name!s}.")
