"""Classes by their import paths, as runs and checkpoints store them."""

from pkgutil import resolve_name
from typing import Any

from dementia_lightning.errors import UserError


def name_of(kind: type) -> str:
    """The path that `class_named` takes."""
    return f"{kind.__module__}.{kind.__qualname__}"


def named(path: str) -> Any:
    """Whatever is at an import path."""
    try:
        return resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"{path} cannot be imported ({error}). Run the command in the folder that holds its "
            "module, or install that."
        ) from error


def class_named[T](path: str, base: type[T]) -> type[T]:
    """The subclass of `base` at an import path."""
    found = named(path)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise UserError(f"{path} must be a subclass of {name_of(base)}.")
    return found
