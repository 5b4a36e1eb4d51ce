"""The reasons for which a new recording gets no score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from dementia_lightning.cohort.covariates import category_key
from dementia_lightning.cohort.records import Recording
from dementia_lightning.cohort.rows import quoted
from dementia_lightning.experiment.fold_models import FoldModels
from dementia_lightning.experiment.members import Folds
from dementia_lightning.experiment.preprocessing import unmeasured
from dementia_lightning.experiment.ranges import Ranges
from dementia_lightning.features.samples import Extractor, Samples
from dementia_lightning.features.tables import COVARIATE, measure_names
from dementia_lightning.reporting.wording import listed


@dataclass(frozen=True)
class Doubts:
    """What a run asks of a recording.

    Attributes:
        extractor: The run's.
        preprocessing: As in `RunInfo`.
        ranges: Of the run's cohort.
        models: Its models.
        min_usable: The share of a recording that must be usable.
    """

    extractor: Extractor
    preprocessing: Mapping[str, Any]
    ranges: Ranges
    models: FoldModels
    min_usable: float

    def about(self, recording: Recording, made: Samples, left_out: Folds | None) -> str | None:
        """Why it gets no score, if it gets none. `left_out` is given for someone in the cohort."""
        if left_out is not None and not left_out:
            return (
                "this person is in the training cohort, and every fold model trained on them. "
                "Train with protocol=cv to score them. If it is someone new with an id of the "
                "cohort, give them another."
            )
        return (
            self._incomplete(recording, made)
            or self._unknown_covariate(recording)
            or self.models.mismatch(made)
            or self.ranges.too_little(made)
            or self._too_far(made)
            or self._unmeasured(made)
        )

    def _incomplete(self, recording: Recording, made: Samples) -> str | None:
        known = {*made.arrays, *made.summary.on_demand, "metadata"}
        known |= {"demographics"} if recording.age or recording.sex else set()
        known |= {"covariates"} if recording.covariates else set()
        if lacking := [view for view in self.models.reads if view not in known]:
            return f'the model reads the view "{lacking[0]}", which this recording cannot give.'
        if (usable := made.summary.usable) < self.min_usable:
            if recording.source.row:
                return (
                    f"only {usable:.0%} of its features have a value. Lower min_usable to score it."
                )
            return (
                f"the participant could be measured in only {usable:.0%} of it, and min_usable is "
                f"{self.min_usable:.0%}. Set `start` and `end` to the part that shows them."
            )
        needed = self.preprocessing["seconds_needed"]
        if (seconds := made.summary.footage.seconds or needed) < needed:
            return f"it lasts {seconds:g} s, and this model needs at least {needed:g} s."
        return None

    def _unknown_covariate(self, recording: Recording) -> str | None:
        for name, value in recording.covariates:
            if value is None:
                return f"it has no {name}, which the model reads."
            if categories := self.preprocessing["categories"][COVARIATE + name]:
                if category_key(value) not in map(category_key, categories):
                    return f'its {name} is "{value}", and the cohort has {quoted(categories)}.'
                continue
            low, high = self.preprocessing["covariates"][COVARIATE + name]
            if isinstance(value, str) or not 2 * low - high <= value <= 2 * high - low:
                return f'its {name} is "{value}", and the cohort\'s is {low:g} to {high:g}.'
        return None

    def _too_far(self, made: Samples) -> str | None:
        if "measures" not in made.arrays:
            return None
        measures = pd.DataFrame(made.arrays["measures"], columns=measure_names(made))
        return self.ranges.too_far(measures, self.extractor)

    def _unmeasured(self, made: Samples) -> str | None:
        always = self.preprocessing["always_measured"]
        lacking = [name for name in unmeasured(made) if name in always]
        if lacking and "measures" in self.models.reads:
            return (
                f"it lacks {listed(lacking)}, which the model reads and every training recording "
                "had."
            )
        return None
