"""What differs between the classes apart from how people move."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency, mannwhitneyu

from dementia_lightning.evaluation.auroc import Floats
from dementia_lightning.evaluation.candidates import Candidate
from dementia_lightning.evaluation.chance import tracking_p
from dementia_lightning.evaluation.intervals import LEVEL


@dataclass(frozen=True)
class Trait:
    """How one trait of the participants, or of their recordings, was tested.

    Attributes:
        name: For a reader.
        p: Of the classes being alike in it.
        p_tracked: Of the models' scores being unrelated to it within a class, if there are models.
        is_confound: Whether the classes differ in it, allowing for the number of traits. A trait
            that the scores follow needs no such allowance.
    """

    name: str
    p: float
    p_tracked: float | None
    is_confound: bool


def examined(
    traits: pd.DataFrame, labels: pd.Series, runs: Sequence[Candidate] = ()
) -> list[Trait]:
    """Each of the participants' traits that varies, clearest difference first."""
    found = {name: p for name in traits if (p := _p_value(traits[name], labels)) is not None}

    def trait(name: str) -> Trait:
        p, tracked = found[name], tracking_p(runs, as_columns(traits[name])) if runs else None
        is_followed = tracked is not None and max(p, tracked) <= LEVEL
        return Trait(name, p, tracked, p < LEVEL / len(found) or is_followed)

    return [*map(trait, sorted(found, key=found.__getitem__))]


def as_columns(trait: pd.Series) -> Floats:
    """`(people, columns)`: a number, or 0 and 1 for each category. NaN is unknown."""
    if pd.api.types.is_numeric_dtype(trait):
        return np.asarray(trait, float)[:, None]
    return np.where(trait.isna().to_numpy()[:, None], np.nan, pd.get_dummies(trait, dtype=float))


def _p_value(trait: pd.Series, label: pd.Series) -> float | None:
    known = trait.dropna()
    label = label[known.index]
    if known.nunique() < 2 or label.nunique() < 2:
        return None
    if pd.api.types.is_numeric_dtype(known):
        return float(mannwhitneyu(known[label == 1], known[label == 0]).pvalue)
    return float(chi2_contingency(pd.crosstab(known, label)).pvalue)
