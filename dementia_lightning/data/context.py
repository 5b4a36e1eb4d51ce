"""The views that describe a recording without showing the person: what the baselines read."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dementia_lightning.cohort.covariates import category_key
from dementia_lightning.features.preparation import Prepared
from dementia_lightning.features.tables import (
    COVARIATE,
    DECIBELS,
    covariate_columns,
    covariates_table,
    recordings_table,
    varied_qualities,
)
from dementia_lightning.views import View

Categories = Mapping[str, Sequence[str]]
"""What a cohort fixes of these views: its `sex`es, `site`s and `codec`s, each `quality` of picture
or sound in which it varies, and each covariate's categories, of which a number has none."""

_QUALITY_UNITS = {
    "bit_rate": "log(bits/pixel)",
    "sharpness": "log(grey levels)",
    "brightness": "log(grey levels)",
    "sample_rate": "log(Hz)",
    **dict.fromkeys(DECIBELS, "dB"),
}


def categories_of(prepared: Prepared) -> dict[str, list[str]]:
    """A cohort's `Categories`."""
    table = _table(prepared)
    found = {
        name: sorted({cell for cell in table[name] if isinstance(cell, str) and cell})
        for name in ("sex", "site", "codec", *covariate_columns(table))
    }
    return found | {"quality": varied_qualities(table)}


def context_views(categories: Categories) -> dict[str, View]:
    """`demographics`, `metadata` and any `covariates`.

    Sites and other categories are numbered, as checkpoints keep these names.
    """

    def numbered(name: str) -> dict[str, str]:
        count = len(categories.get(name, ()))
        return {f"{name.removeprefix(COVARIATE)}_{number}": "" for number in range(count)}

    recording = {
        "width": "log(1 + pixels)",
        "height": "log(1 + pixels)",
        "fps": "log(1 + frames/s)",
        "seconds": "log(1 + s)",
        "recordings": "log(count)",
        "missing": "share",
    }
    quality = {name: _QUALITY_UNITS[name] for name in categories.get("quality", ())}
    views = {
        "demographics": {"age": "years"} | {f"sex_{sex}": "" for sex in categories["sex"]},
        "metadata": recording | numbered("site") | numbered("codec") | quality,
        "covariates": {
            column: ""
            for name in covariate_columns(categories)
            for column in numbered(name) or [name.removeprefix(COVARIATE)]
        },
    }
    return {name: View.vector(units) for name, units in views.items() if units}


def context_array(view: str, prepared: Prepared, categories: Categories) -> NDArray[np.float32]:
    """One of `context_views`, with a row per sample and NaN for what is unknown."""
    table = _table(prepared)

    def one_hot(name: str) -> list[pd.Series]:
        # A new manifest may spell a category otherwise, or hold only those that look like numbers.
        keys = table[name].map(category_key, na_action="ignore")
        is_known = table[name].notna() & table[name].ne("")
        return [
            keys.eq(category_key(value)).astype(float).where(is_known)
            for value in categories.get(name, ())
        ]

    if view == "demographics":
        parts = [table["age"], *one_hot("sex")]
    elif view == "metadata":
        # Rounded, so that the last digits of a measured rate or length are not a difference.
        sizes = table[["width", "height", "fps", "seconds"]].astype(float).round(1)
        count = table.groupby("participant")["recording"].transform("size")
        quality = table[list(categories.get("quality", ()))].astype(float)
        quality = [q if n in DECIBELS else np.log(q.clip(lower=1e-3)) for n, q in quality.items()]
        parts = [np.log1p(sizes), np.log(count), 1 - table["usable"], *one_hot("site")]
        parts += [*one_hot("codec"), *quality]
    else:
        names = covariate_columns(categories)
        parts = [part for name in names for part in one_hot(name) or [table[name].astype(float)]]
    return np.repeat(np.column_stack(parts).astype(np.float32), table["samples"], axis=0)


def _table(prepared: Prepared) -> pd.DataFrame:
    covariates = covariates_table(prepared.recordings)
    return recordings_table(prepared).join(covariates[covariate_columns(covariates)])
