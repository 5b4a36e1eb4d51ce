"""Views in a checkpoint, which holds only plain data so that loading it runs no code."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import IO, Any

import torch
from lightning.fabric.utilities.cloud_io import get_filesystem

from dementia_lightning.models.views import as_views
from dementia_lightning.views import View


def with_shapes(value: Any) -> Any:
    """A model's arguments, with each view replaced by its shape as a list."""
    if isinstance(value, View):
        return list(value)
    if isinstance(value, dict):
        return {key: with_shapes(item) for key, item in value.items()}
    return type(value)(map(with_shapes, value)) if type(value) in (list, tuple) else value


def stored_views(checkpoint: Mapping[str, Any], flow: Collection[str] = ()) -> dict[str, View]:
    """The views that a checkpoint's model was built from. Format 1 has only their shapes."""
    if "views" in checkpoint:
        return {name: View(**fields) for name, fields in checkpoint["views"].items()}
    return as_views(checkpoint.get("hyper_parameters", {}).get("views", {}), flow)


def read_checkpoint(source: str | Path | IO[bytes], weights_only: bool | None) -> Any:
    """A checkpoint without its tensors' data. An open file is left where it was."""
    if isinstance(source, str | Path):
        with get_filesystem(source).open(source, "rb") as file:
            return read_checkpoint(file, weights_only)
    start = source.tell()
    checkpoint = torch.load(source, "meta", weights_only=weights_only)
    source.seek(start)
    return checkpoint
