"""Whether the models add to what the clinic knows, and to how the recordings were made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dementia_lightning.evaluation.auroc import Floats
from dementia_lightning.evaluation.candidates import Candidate
from dementia_lightning.evaluation.chance import signal_p
from dementia_lightning.evaluation.confounds import as_columns


@dataclass(frozen=True)
class Adjusted:
    """The test of a sweep's signal once some variables are allowed for.

    Attributes:
        variables: Their names.
        people: How many participants have them all.
        p: Of the scores saying nothing more of the label.
    """

    variables: list[str]
    people: int
    p: float


def beyond_known(runs: Sequence[Candidate], known: pd.DataFrame) -> Adjusted | None:
    """Allow for the variables that vary and that half of the people have, if there are any."""
    names = [
        name for name in known if known[name].nunique() > 1 and known[name].notna().mean() >= 0.5
    ]
    if not names:
        return None
    columns = np.hstack([as_columns(_ranked(known[name])) for name in names])
    return Adjusted(names, len(known[names].dropna()), signal_p(runs, columns))


def beyond_recording(runs: Sequence[Candidate], suspects: Mapping[str, pd.Series]) -> Adjusted:
    """Allow for the recordings' traits that follow the label. Being unknown is one of them."""
    people = len(runs[0].standing)
    columns = np.hstack([np.empty((people, 0)), *map(_filled, suspects.values())])
    return Adjusted(list(suspects), people, signal_p(runs, columns))


def mean_scores(run: Candidate) -> pd.Series:
    """Each participant's score, over the repeats and seeds."""
    means = [pd.Series(seed.score).groupby(seed.person).mean() for seed in run.seeds]
    return pd.concat(means, axis=1).mean(axis=1).reindex(range(len(run.standing)))


def _ranked(trait: pd.Series) -> pd.Series:
    """A standing is a rank, so it follows a skewed number's rank more closely than the number."""
    return trait.rank() if pd.api.types.is_numeric_dtype(trait) else trait


def _filled(trait: pd.Series) -> Floats:
    """A number also stays as it is, since its rank would blur two cameras into a slope."""
    forms = [trait, trait.rank()] if pd.api.types.is_numeric_dtype(trait) else [trait]
    return np.column_stack([*(np.nan_to_num(as_columns(form)) for form in forms), trait.isna()])
