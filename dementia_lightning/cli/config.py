"""Hydra's config as plain data, and as the objects that need no torch."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import fields, replace
from functools import partial
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.errors import InstantiationException
from hydra.utils import instantiate, to_absolute_path
from omegaconf import MISSING, DictConfig, OmegaConf

from dementia_lightning.cache import Cache
from dementia_lightning.cli.arguments import LABELS, PATHS
from dementia_lightning.cli.usage import GROUPS, SWEEPS, defaults_of, flattened, keys_in, options_of
from dementia_lightning.cohort.covariates import covariate_names
from dementia_lightning.cohort.manifest import read_manifest
from dementia_lightning.cohort.records import Cohort
from dementia_lightning.errors import UserError, refuse, require_choice, require_number, suggestion
from dementia_lightning.features.samples import Extractor
from dementia_lightning.naming import class_named, named
from hydra_plugins.dementia_lightning_grid import GridSweeper

Config = dict[str, Any]
MANIFEST_KEYS = ("manifest", "root", "columns", "positive_label", "negative_label", "visits")
# Asking these DataModules themselves would cost `prepare` and `check` the import of torch.
_EXTRACTORS = {
    "dementia_lightning.data.MMSEDataModule": "dementia_lightning.features.face.FaceSegments",
    "dementia_lightning.data.BSLDataModule": "dementia_lightning.features.signing.SigningClips",
    "dementia_lightning.data.SpeechDataModule": "dementia_lightning.features.speech.SpeechFeatures",
    "dementia_lightning.data.TableDataModule": "dementia_lightning.features.table.TableFeatures",
}


def composed(sweeper: GridSweeper) -> Iterator[DictConfig]:
    """Each point's config as its job will get it, with `${hydra:...}` ready to be read."""
    for point in sweeper.points:
        HydraConfig.instance().set_config(config := sweeper.compose(point))
        if config.get("experiment"):
            raise UserError("An experiment's file must start with the line `# @package _global_`.")
        own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        OmegaConf.copy_cache(config, own)  # One `${now:...}` for the whole command.
        yield own


def plain(config: DictConfig, command: str) -> Config:
    """A config resolved, with absolute paths."""
    missing = [
        k for k, value in flattened(OmegaConf.to_container(config)).items() if value == MISSING
    ]
    refuse([f"Give {key}=..., which has no default. See --help." for key in missing])
    resolved: Any = OmegaConf.to_container(config, resolve=True)
    defaults = defaults_of(command)
    for key, value in flattened(resolved).items():
        if isinstance(defaults.get(key), bool) and not isinstance(value, bool):
            raise UserError(f'{key} cannot be "{value}". Give true or false.')
        if key in PATHS and value is not None:
            group, _, name = key.rpartition(".")
            paths = [to_absolute_path(str(v)) for v in (value if type(value) is list else [value])]
            (resolved[group] if group else resolved)[name] = paths if paths[1:] else paths[0]
    if command in SWEEPS:
        require_choice(
            "data.unusable", resolved["data"].get("unusable", "stop"), ("stop", "exclude")
        )
    return dict(resolved)


def for_preparing(sweeper: GridSweeper) -> list[Config]:
    """The configs of `prepare` or `check`, which take the keys of any of `train`'s YAML files."""
    command = sweeper.command
    configs = [plain(composition, command.name) for composition in composed(sweeper)]
    files = {group: options_of(group, command.folders).values() for group in GROUPS}
    known = {key for g in GROUPS for f in files[g] for key in flattened({g: keys_in(f)})}
    known |= {f"data.{f.name}" for c in configs for f in fields(extractor_type(c["data"]))}
    in_groups = [key for key in command.typed_keys if key.partition(".")[0] in GROUPS]
    refuse_unknown(command.name, in_groups, {*known, *defaults_of(command.name)})
    return configs


def refuse_unknown(command: str, keys: Iterable[str], known: Collection[str]) -> None:
    """Refuse the keys that nothing would read, each with its nearest match."""
    unknown = sorted(key for key in keys if key not in known)
    hints = {key: suggestion(key, sorted(known)) for key in unknown}
    refuse([f"Nothing in this {command} command reads {key}. {hints[key]}" for key in unknown])


def factory(node: Config, group: str = "") -> Callable[..., Any]:
    """A node's `_target_` with its arguments bound, and the targets inside it built."""
    named(node["_target_"])
    # Hydra would resolve a path such as `a${b}` a second time, so it is not given the user's text.
    text = {k: v for k, v in node.items() if f"{group}.{k}" in (*PATHS, *LABELS, "data.columns")}
    rest = {key: value for key, value in node.items() if key not in text}
    try:
        return partial(instantiate(rest, _partial_=True, _convert_="all"), **text)
    except InstantiationException as error:
        cause = error.__cause__ if isinstance(error.__cause__, UserError) else error
        raise UserError(" ".join(str(cause).splitlines())) from error


def excludes(config: Config) -> bool:
    """Whether it leaves out the recordings that cannot be used."""
    return bool(config["data"].get("unusable") == "exclude")


def cache_of(config: Config) -> Cache:
    """The cache that a command uses."""
    require_number("cache_limit_gb", config["cache_limit_gb"], 0)
    return Cache(config["cache_dir"], config["cache_limit_gb"])


def cohort_of(config: Config, **options: Any) -> Cohort:
    """Everyone that a configuration names: its manifest, and any external one."""
    data, protocol = config["data"], config.get("protocol", {})
    arguments = {key: data[key] for key in MANIFEST_KEYS if key in data} | options
    covariates = covariate_names(data.get("covariates"))
    arguments["layout"] = replace(options["layout"], covariates=covariates)
    cohort = read_manifest(**arguments)
    if protocol.get("manifest") is None:
        return cohort
    more = read_manifest(**arguments | {key: protocol.get(key) for key in ("manifest", "root")})
    return replace(
        cohort, recordings=cohort.recordings + more.recordings, notes=cohort.notes + more.notes
    )


def extractor_type(data: Any) -> type[Extractor]:
    """The extractor class that a `data` node names, by itself or through its DataModule."""
    if path := data.get("extractor_type") or _EXTRACTORS.get(data["_target_"]):
        return class_named(path, Extractor)  # type: ignore[type-abstract]
    kind: type[Extractor] | None = getattr(named(data["_target_"]), "extractor_type", None)
    if kind is None:
        raise UserError("Set data.extractor_type to the import path of an Extractor subclass.")
    return kind


def extractor_of(config: Config) -> Extractor:
    """That extractor, with the node's settings."""
    data, kind = config["data"], extractor_type(config["data"])
    return kind(**{f.name: data[f.name] for f in fields(kind) if f.name in data})
