"""A model's arguments as plain data, also those that Hydra built from a nested `_target_`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from torch import nn

from dementia_lightning.errors import UserError
from dementia_lightning.naming import class_named

_BUILT = "_built_from_"


def as_stored(built: Any, given: Any) -> Any:
    """An argument as a checkpoint keeps it, from what the model was passed and its YAML."""
    if isinstance(given, dict) and "_target_" in given and not isinstance(built, dict):
        rebuilt({_BUILT: given})  # So that it is refused before training, and not after.
        return {_BUILT: given}
    if isinstance(given, dict) and isinstance(built, dict):
        return {key: as_stored(value, given.get(key)) for key, value in built.items()}
    if isinstance(given, list) and isinstance(built, list) and len(given) == len(built):
        return list(map(as_stored, built, given))
    return built


def rebuilt(stored: Any) -> Any:
    """The inverse of `as_stored`. It builds only modules, as a checkpoint must not run code."""
    if isinstance(stored, dict):
        return (
            _module(stored[_BUILT])
            if _BUILT in stored
            else {k: rebuilt(v) for k, v in stored.items()}
        )
    return [*map(rebuilt, stored)] if isinstance(stored, list) else stored


def _module(node: Any) -> Any:
    if isinstance(node, list):
        return [*map(_module, node)]
    if not (isinstance(node, Mapping) and "_target_" in node):
        return node
    try:
        kind = class_named(node["_target_"], nn.Module)
    except UserError as error:
        raise UserError(
            f"A checkpoint can keep only plain data and modules among a model's arguments. {error}"
        ) from error
    arguments = {key: _module(value) for key, value in node.items() if not key.startswith("_")}
    make = partial(kind, *_module(node.get("_args_", [])), **arguments)
    return make if node.get("_partial_") else make()
