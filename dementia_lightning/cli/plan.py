"""A `train` command as the distinct runs that it means, each named by what it is."""

import math
import re
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dementia_lightning import __version__
from dementia_lightning.cli.assemble import study_key, study_of
from dementia_lightning.cli.configure import Config, Request, Variant, flattened
from dementia_lightning.cli.jobs import Training
from dementia_lightning.cli.overrides import PATHS, Override
from dementia_lightning.cli.pruning import prune
from dementia_lightning.code import code_of
from dementia_lightning.errors import UserError, require_number
from dementia_lightning.experiment.study import Study
from dementia_lightning.files import fingerprint
from dementia_lightning.models.baselines import BaselineModel
from dementia_lightning.naming import named
from dementia_lightning.runs.folder import RunInfo

_GROUPS = ("data", "model", "optimizer", "protocol", "scheduler", "callbacks", "augment")
_IN_THE_NAME = (
    "model",
    "model.backbone",
    "model.activation",
    "model.streams",
    "model.input",
    "optimizer",
)
_NO_PART_OF_A_RESULT = re.compile(
    r"baselines|cache_limit_gb|debug|protocol\.site|logger(\..*)?|_.*|optimizer\.fused"
    r"|data\.(columns.*|\w+_label|num_workers|flow_device)"  # The data hash has the first two.
    r"|trainer\.(accelerator|devices|profiler|log_every_n_steps|enable_(progress_bar|model_summary))"
)
_LIBRARIES = ("torch", "lightning", "timm", "scikit-learn", "numpy", "numba", "av")


class Plan:
    """The runs of a sweep, checked as far as they can be without preparing anything.

    Attributes:
        runs: The configurations that were asked for, then the baselines, each once.
        notes: What to tell the user first.
    """

    def __init__(self, request: Request) -> None:
        self._request = request
        self._studies: dict[str, Study] = {}
        self._versions = {"dementia-lightning": __version__} | {n: version(n) for n in _LIBRARIES}
        self.notes: list[str] = []
        variants = request.variants()
        known = set[str]().union(*(prune(variant, request) for variant in variants))
        request.refuse_unknown(known)
        asked = [self._training(variant) for variant in variants]
        if len({training.path.parent for training in asked}) > 1:
            raise UserError("These configurations name different folders. Give one output=FOLDER.")
        self.variant, self.config = variants[0], asked[0].config

        groups = {
            t.info.comparable: (v, t) for v, t in reversed([*zip(variants, asked, strict=True)])
        }
        added = [
            t
            for pair in groups.values()
            if self.config["baselines"]
            for t in self._baselines(*pair)
        ]
        self.runs = list({training.path: training for training in asked + added}.values())

    def study(self, training: Training) -> Study:
        """The people and protocol of a run."""
        return self._studies[study_key(training.config)]

    def _baselines(self, variant: Variant, training: Training) -> Iterator[Training]:
        for name in ("demographics", "metadata"):
            if name == "demographics" and not _has_demographics(self.study(training)):
                self.notes.append("There is no demographics baseline: no row has an age or a sex.")
                continue
            groups = [Override("model", [name])] + [
                Override(group, [variant.choices[group]]) for group in ("data", "protocol")
            ]
            baseline = self._request.variant(groups, [])
            prune(baseline, self._request)
            shared = {
                k: v for k, v in training.config.items() if k in baseline.config and k != "model"
            }
            yield self._training(baseline, {"model": dict(baseline.config.model), **shared})

    def _training(self, variant: Variant, config: Config | None = None) -> Training:
        config = config or variant.resolved()
        _check(config)
        if (key := study_key(config)) not in self._studies:
            self._studies[key] = study_of(config)
            data = self._studies[key].data
            self.notes += [*data.cohort.notes, *(data.external.notes if data.external else ())]
        study, model = self._studies[key], named(config["model"]["_target_"])
        if model.__name__ == "Demographics" and not _has_demographics(study):
            raise UserError("model=demographics needs an age or a sex column in the manifest.")

        settings = _settings(config, variant.choices)
        if is_baseline := issubclass(model, BaselineModel):
            # They do not see the samples, so one run serves every way of making those.
            settings = {
                k: v
                for k, v in settings.items()
                if k == "data.balance" or not k.startswith("data.")
            }
        info = RunInfo(
            settings=settings,
            data_hash=study.data_hash,
            comparable=study.comparable(settings),
            code=code_of(*map(named, _targets(config)), type(study.data.extractor)),
            labels=study.labels,
            decision=model.decision,
            optimistic=study.protocol.optimistic,
            baseline=is_baseline,
            debug=config["debug"],
            synthetic=study.synthetic,
            fits=study.protocol.fits,
            versions=self._versions,
        )
        identity = [settings, info.comparable, info.debug, info.data_hash, info.code]
        words = [str(settings[key]) for key in _IN_THE_NAME if key in settings]
        words += [f"seed{settings['seed']}"] if settings.get("seed") else []
        words += ["debug"] * info.debug + [
            fingerprint([identity, study.data.extractor.version])[:10]
        ]
        name = re.sub(r"[^\w+.-]", "_", "-".join(words))
        return Training(Path(config["output"]) / name, config, info, tuple(sys.path))


def _has_demographics(study: Study) -> bool:
    return any(r.age is not None or r.sex for r in study.data.cohort.recordings)


def _check(config: Config) -> None:
    require_number("seed", config.get("seed", 0), 0, whole=True)
    trainer = config.get("trainer", {})
    if "max_steps" not in trainer or "T_max" in config.get("scheduler", {}):
        require_number("trainer.max_epochs", trainer.get("max_epochs", 1), 1, whole=True)
    devices = trainer.get("devices", 1)
    if (
        (len(devices) if isinstance(devices, list) else devices) != 1
        or trainer.get("num_nodes", 1) != 1
        or trainer.get("strategy", "auto") != "auto"
    ):
        raise UserError(
            "A run trains on one device: a multi-process strategy starts the whole command again "
            "in each process, which would repeat the sweep and split each fold's test samples. "
            "Leave trainer.strategy, devices and num_nodes alone, and spread runs over GPUs with "
            "hydra/launcher=joblib."
        )


def _settings(config: Config, choices: dict[str, Any]) -> dict[str, Any]:
    """The flat keys that can change a result, with no path in them."""
    flat = {group: choices.get(group, "none") for group in _GROUPS if group in config}
    for key, value in flattened(config).items():
        if not (isinstance(value, dict) or key in PATHS or _NO_PART_OF_A_RESULT.fullmatch(key)):
            flat[key.replace("._target_", ".class")] = value
    flat["version"] = __version__
    return {key: _scalar(value) for key, value in flat.items() if value is not None}


def _scalar(value: Any) -> Any:
    if isinstance(value, list):
        value = "+".join(map(str, value))
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return fingerprint(value)[:10] if isinstance(value, str) and "/" in value else value


def _targets(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        yield from (node[key] for key in ("_target_", "extractor_type") if node.get(key))
        node = [child for key, child in node.items() if key != "logger"]
    if isinstance(node, list):
        for child in node:
            yield from _targets(child)
