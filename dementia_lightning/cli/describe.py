"""Hydra's config as the description of a run. Below this, there are only typed values."""

import json
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from hydra.core.hydra_config import HydraConfig
from lightning import Callback
from omegaconf import DictConfig, OmegaConf

from dementia_lightning import __version__
from dementia_lightning.cli.arguments import LABELS, PATHS
from dementia_lightning.cli.config import MANIFEST_KEYS, Config, cache_of, factory, plain
from dementia_lightning.cli.keys import OF_GRADIENTS, Keys
from dementia_lightning.cli.usage import CONF, GROUPS, flattened, keys_in
from dementia_lightning.code import code_named_in, code_of
from dementia_lightning.cohort.covariates import covariate_names
from dementia_lightning.cohort.splits import Protocol
from dementia_lightning.data.module import CohortDataModule
from dementia_lightning.errors import UserError, require_number
from dementia_lightning.experiment.fitting import Recipe
from dementia_lightning.experiment.jobs import Job
from dementia_lightning.experiment.loggers import Loggers
from dementia_lightning.experiment.spec import RunSpec
from dementia_lightning.experiment.study import Study
from dementia_lightning.experiment.training import train_run
from dementia_lightning.features.unusable import Exclusion
from dementia_lightning.files import fingerprint
from dementia_lightning.models import Background, Classifier, Covariates, Demographics
from dementia_lightning.models.arguments import as_stored
from dementia_lightning.naming import class_named, named
from dementia_lightning.runs.comparable import splits_people

if TYPE_CHECKING:
    from dementia_lightning.cli.application import Command

# The data hash stands for the keys that say which recordings and labels there are.
_NO_PART_OF_A_RESULT = re.compile(
    r"baselines|cache_limit_gb|checkpoints|debug|decision\..*|ensemble|experiment|logger(\..*)?"
    r"|_.*|.*\._partial_|optimizer\.fused|protocol\.site"
    r"|data\.(columns.*|num_workers|unusable|flow_device)"
    r"|trainer(\.(accelerator|devices"
    r"|profiler|log_every_n_steps|enable_progress_bar|enable_model_summary))?"
)
_ROOMS = {
    "_target_": "dementia_lightning.data.CohortDataModule",
    "extractor_type": "dementia_lightning.features.background.Background",
}
_OF_SAMPLES = re.compile(r"data\b(?!\.(visits|balance)$)")


def resolve(config: DictConfig, keys: Keys) -> Config:
    """A job's config as plain data, without the keys that its run does not read."""
    OmegaConf.set_struct(config, False)
    for group in ("data", "model", "protocol", "trainer"):
        if not (isinstance(config.get(group), DictConfig) and "_target_" in config[group]):
            raise UserError(f"{group} has no _target_. Choose a YAML file that names its class.")
    trainer = config.trainer
    config.debug = bool(trainer.pop("fast_dev_run", False)) or config.debug
    model = class_named(config.model._target_, Classifier)
    if config.debug or trainer.get("max_epochs") is None:
        trainer.max_epochs = 1 if config.debug else -1 if "max_steps" in trainer else model.epochs
    if config.get("epoch_samples") in (None, model.epoch_samples or "all"):
        config.epoch_samples = model.epoch_samples
    resolved = plain(config, "train")
    keys.drop_unread(resolved, re.findall(r"\$\{(?:oc.select:)?(\w+)", OmegaConf.to_yaml(config)))
    if "trainer" in resolved and (
        "max_steps" not in trainer or "T_max" in resolved.get("scheduler", {})
    ):
        require_number("trainer.max_epochs", trainer.max_epochs, 1, whole=True)
    choices = HydraConfig.get().runtime.choices
    return resolved | {"_choices": {group: choices.get(group) for group in GROUPS}}


def job_of(config: Config, command: "Command", *, searched: bool = False) -> Job:
    """The run that a resolved config describes. Runs of one `command` share their data."""
    model = named(config["model"]["_target_"])
    if model is Background:
        if not study_of(config, command).is_of_videos:
            raise UserError("model=background needs a video for every row of the manifest.")
        kept = (*MANIFEST_KEYS, "covariates", "balance")
        config = config | {"data": {k: v for k, v in config["data"].items() if k in kept} | _ROOMS}
    study = study_of(config, command)
    if model is Demographics and not study.has_demographics:
        raise UserError("model=demographics needs an age or a sex column in the manifest.")
    chosen = {
        group: name or "none" for group, name in config["_choices"].items() if group in config
    }
    values = {
        key: value
        for key, value in (flattened(config) | chosen | {"version": __version__}).items()
        if not (isinstance(value, dict) or key in (*PATHS, *LABELS))
        if not _NO_PART_OF_A_RESULT.fullmatch(key) and value != "lightning.Trainer"
    }
    is_apart = model in (Demographics, Covariates, Background) and study.data.balance
    if is_apart and splits_people(dict(_settings(values))):
        # It then sees nothing of the samples, so one run serves every way of making them.
        values = {key: value for key, value in values.items() if not _OF_SAMPLES.match(key)}
    names, covariates = covariate_names(config["data"].get("covariates")), ""
    if names and _may_read_covariates(model, config["model"]):
        values["data.covariates"] = list(names)
        covariates = fingerprint(study.covariates.drop(columns="diagnosis").to_csv())
    classes = [named(value) for key, value in values.items() if key.endswith("._target_")]
    reads_samples = "data" in values or model is Background
    classes += [train_run, *[type(study.data.extractor)] * reads_samples]
    spec = RunSpec(
        settings=tuple(_settings(values)),
        arguments=fingerprint(values),
        code=tuple(sorted((code_of(*classes) | code_named_in(values)).items())),
        study=study,
        covariates=covariates,
        model_type=model,
        recipe=_recipe(config),
        searched=searched,
        source=fingerprint([config["data"].get(key) for key in ("manifest", "root", "columns")]),
    )
    shown = {key: value for key, value in config.items() if key != "_choices"}
    return Job(spec, Path(config["output"]), yaml.safe_dump(shown, sort_keys=False))


def baselines_of(config: Config, job: Job, command: "Command") -> Iterator[Job]:
    """The baselines that go with a run: the same data and folds, and another model."""
    shared = {key: value for key, value in config.items() if key not in OF_GRADIENTS}
    shared["checkpoints"] = "all"  # Theirs are tiny.
    shared["data"] = {key: value for key, value in config["data"].items() if key != "batch_size"}
    study = job.spec.study
    applies = {
        "demographics": study.has_demographics,
        "covariates": bool(study.data.recordings[0].covariates),
        "metadata": True,
        # It has other samples, so it shares a run's folds only if those are made of people.
        "background": splits_people(dict(job.spec.settings)) and study.is_of_videos,
    }
    for name in (name for name in applies if config["baselines"] and applies[name]):
        own = {"model": keys_in(CONF / "model" / f"{name}.yaml")}
        own["_choices"] = config["_choices"] | {"model": name}
        yield job_of(shared | own, command, searched=job.spec.searched)


def _may_read_covariates(model: type, node: Config) -> bool:
    """Our own models read that view only if it is named. The user's may read any."""
    is_ours = model.__module__.startswith("dementia_lightning.")
    return model is Covariates or not is_ours or "covariates" in str(list(node.values()))


def study_of(config: Config, command: "Command") -> Study:
    """A config's people and folds. The runs of one command share them."""
    shared = ("data", "augment", "protocol", "debug", "cache_dir", "cache_limit_gb")
    nodes = json.dumps({key: config.get(key) for key in shared})
    return _study(nodes, command.id, tuple(command.exclusions))


def cohort_and_protocol(config: Config) -> tuple[CohortDataModule, Protocol]:
    """A config's DataModule, with everyone in its manifest, and its protocol."""
    augment = factory(config["augment"])() if config.get("augment") else None
    node = {key: value for key, value in config["data"].items() if key != "unusable"}
    data = factory(node, "data")(cache=cache_of(config), augment=augment)
    return data, factory(config["protocol"], "protocol")()


@lru_cache(maxsize=8)
def _study(nodes: str, command: str, exclusions: tuple[Exclusion, ...]) -> Study:
    config = json.loads(nodes)
    return Study.of(*cohort_and_protocol(config), debug=config["debug"], exclusions=exclusions)


def loggers_of(config: Config | DictConfig) -> Loggers:
    """A config's loggers."""
    return Loggers(config.get("logger") or {}, factory)


def _recipe(config: Config) -> Recipe:
    def model(views: Any) -> Any:
        parts = {key: factory(config[key]) for key in ("optimizer", "scheduler") if config.get(key)}
        # A constructor's `views` are the data's.
        node = {"view_names" if key == "views" else key: v for key, v in config["model"].items()}
        built = factory(node)(views=views, **parts)
        for key in node.keys() & built.hparams.keys():
            built.hparams[key] = as_stored(built.hparams[key], node[key])
        return built

    def callbacks() -> list[Callback]:
        node = config.get("callbacks") or {}
        nodes = [node] if "_target_" in node else [item for item in node.values() if item]
        made = [factory(n)() if isinstance(n, dict) and "_target_" in n else n for n in nodes]
        if not all(isinstance(callback, Callback) for callback in made):
            raise UserError("Each entry of callbacks needs the _target_ of a Lightning callback.")
        return made

    node = config.get("trainer") or {"_target_": "lightning.Trainer"}
    arguments, trainer = factory(node | {"_target_": "builtins.dict"})(), named(node["_target_"])
    keys = ("seed", "reuse_trunk", "epoch_samples", "checkpoints")
    given = {key: config[key] for key in keys if key in config}
    return Recipe(model, callbacks, loggers_of(config).for_fold, arguments, trainer, **given)


def _settings(values: Config) -> Iterator[tuple[str, Any]]:
    """The values as a reader is shown them: one word each, and no path."""
    for key, value in values.items():
        word = "+".join(map(str, value)) if isinstance(value, list) else value
        if isinstance(word, float) and not math.isfinite(word):
            word = str(word)
        if isinstance(word, str) and "/" in word:
            word = fingerprint(word)[:10]
        if word is not None:
            yield key.replace("._target_", ".class"), word
