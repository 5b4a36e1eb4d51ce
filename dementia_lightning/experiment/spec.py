"""The description of one run."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version

from dementia_lightning import __version__
from dementia_lightning.experiment.fitting import Recipe
from dementia_lightning.experiment.study import Study
from dementia_lightning.files import fingerprint
from dementia_lightning.models.baselines import Background
from dementia_lightning.models.classifier import Classifier
from dementia_lightning.runs.folder import RunInfo

Scalar = str | int | float | bool
_IN_THE_NAME = (
    "model",
    "model.backbone",
    "model.activation",
    "model.streams",
    "model.input",
    "model.views",
    "optimizer",
)
_LIBRARIES = ("torch", "lightning", "timm", "scikit-learn", "numpy", "numba", "av")


@dataclass(frozen=True)
class RunSpec:
    """All that a run is made from. Two are equal if they would give the same result.

    Attributes:
        settings: The flat keys that a reader is shown, with no path in them.
        arguments: A hash of every setting that can change the result.
        code: The checksum of each module that it trains with, and of each file that it names.
        study: The people, their recordings and the folds.
        covariates: A hash of their values, if its model may read them.
        model_type: The class that `recipe` builds.
        recipe: Builds each fold's model, callbacks and Trainer.
        searched: Whether a search chose it by other runs' test scores.
        source: A hash of where the manifest and recordings lie.
    """

    settings: tuple[tuple[str, Scalar], ...] = field(compare=False)
    arguments: str
    code: tuple[tuple[str, str], ...]
    study: Study
    covariates: str
    model_type: type[Classifier] = field(compare=False)
    recipe: Recipe = field(compare=False)
    searched: bool = field(default=False, compare=False)
    source: str = field(default="", compare=False)

    @property
    def is_baseline(self) -> bool:
        return self.model_type.is_baseline

    @property
    def comparable(self) -> str:
        """Equal for runs on the same people, labels and folds."""
        return self.study.comparable(dict(self.settings))

    @property
    def result(self) -> Hashable:
        """Equal for runs with one result, as `demographics` has whatever else is read."""
        if "data" in dict(self.settings) or self.model_type is Background:
            return self
        people = tuple((r.participant, r.age, r.sex) for r in self.study.data.recordings)
        return self.arguments, self.covariates, self.comparable, people

    @property
    def name(self) -> str:
        """That of its folder, such as `mcnn-resnet18-relu-adam-0f6754edee`."""
        settings, study = dict(self.settings), self.study
        if "model.views" in settings:  # Most views are not images.
            settings.pop("model.backbone", None)
        words = [str(settings[key]) for key in _IN_THE_NAME if key in settings]
        words += [f"seed{settings['seed']}"] if settings.get("seed") else []
        words += ["debug"] * study.debug
        made_from = [self.arguments, self.code, study.data_hash, self.covariates, study.debug]
        identity = fingerprint(made_from)
        return re.sub(r"[^\w+.-]", "_", "-".join([*words, identity[:10]]))

    def info(self) -> RunInfo:
        """Its `run.json` before it starts."""
        settings, study = dict(self.settings), self.study
        # An external cohort judges a search's winner on people who had no say in it.
        is_unjudged = self.searched and study.data.external is None
        return RunInfo(
            settings=settings,
            data_hash=study.data_hash,
            covariates=self.covariates,
            comparable=self.comparable,
            labels=study.labels,
            decision=self.model_type.decision,
            optimistic=study.protocol.optimistic or is_unjudged,
            searched=self.searched,
            baseline=self.is_baseline,
            debug=study.debug,
            synthetic=study.synthetic,
            fits=study.protocol.fits,
            versions=_versions(),
            code=dict(self.code),
            source=self.source,
        )


@cache
def _versions() -> dict[str, str]:
    return {"dementia-lightning": __version__} | {name: version(name) for name in _LIBRARIES}
