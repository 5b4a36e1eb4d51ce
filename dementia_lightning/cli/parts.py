"""A configuration's nodes as objects, for the parts that need no torch."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from dementia_lightning.cache import Cache
from dementia_lightning.cli.configure import Config
from dementia_lightning.cohort.manifest import read_manifest
from dementia_lightning.cohort.records import Cohort
from dementia_lightning.errors import UserError, require_number
from dementia_lightning.features.samples import Extractor
from dementia_lightning.naming import class_named, named

# Asking these DataModules themselves would cost `prepare` and `check` the import of torch.
_EXTRACTORS = {
    "dementia_lightning.data.MMSEDataModule": "dementia_lightning.features.face.FaceSegments",
    "dementia_lightning.data.BSLDataModule": "dementia_lightning.features.signing.SigningClips",
}
MANIFEST_KEYS = ("manifest", "root", "columns", "positive_label", "negative_label", "visits")


def factory(node: Config) -> Callable[..., Any]:
    """A node's `_target_` with the node's arguments bound.

    Hydra would resolve a path such as `a${b}` once more, so it is given only the nested targets.
    """
    arguments = {name: built(value) for name, value in node.items() if not name.startswith("_")}
    return partial(named(node["_target_"]), *built(node.get("_args_", [])), **arguments)


def built(value: Any) -> Any:
    """A value with the objects that its `_target_` nodes describe in their place."""
    if isinstance(value, list):
        return [built(item) for item in value]
    if not (isinstance(value, dict) and "_target_" in value):
        return value
    named(value["_target_"])
    try:
        return instantiate(value, _convert_="all")
    except InstantiationException as error:
        if isinstance(error.__cause__, UserError):
            raise error.__cause__ from None
        raise UserError(" ".join(str(error).splitlines())) from error


def cache_of(config: Config) -> Cache:
    """The cache that a command uses."""
    require_number("cache_limit_gb", config["cache_limit_gb"], 0)
    return Cache(config["cache_dir"], config["cache_limit_gb"])


def cohort_of(config: Config, **options: Any) -> Cohort:
    """Everyone that a configuration names: its manifest, and any external one."""
    data, protocol = config["data"], config.get("protocol", {})
    arguments = {key: data[key] for key in MANIFEST_KEYS if key in data} | options
    cohort = read_manifest(**arguments)
    if protocol.get("manifest") is None:
        return cohort
    more = read_manifest(**arguments | {key: protocol[key] for key in ("manifest", "root")})
    return replace(
        cohort, recordings=cohort.recordings + more.recordings, notes=cohort.notes + more.notes
    )


def extractor_type(data: Config) -> type[Extractor]:
    """The extractor class that a `data` node names, by itself or through its DataModule."""
    if path := data.get("extractor_type") or _EXTRACTORS.get(data["_target_"]):
        return class_named(path, Extractor)  # type: ignore[type-abstract]
    kind: type[Extractor] | None = getattr(named(data["_target_"]), "extractor_type", None)
    if kind is None:
        raise UserError("Set data.extractor_type to the import path of an Extractor subclass.")
    return kind


def extractor_of(config: Config) -> Extractor:
    """The extractor that the `data` node's DataModule would make."""
    kind = extractor_type(config["data"])
    settings = {f.name: config["data"][f.name] for f in fields(kind) if f.name in config["data"]}
    extractor: Extractor = kind(**settings)
    return extractor
