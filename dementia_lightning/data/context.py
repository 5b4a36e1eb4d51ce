"""The views that describe a recording without showing the person: what the baselines read."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dementia_lightning.views import View

Categories = Mapping[str, Sequence[str]]


def categories_of(recordings: pd.DataFrame) -> dict[str, list[str]]:
    """The sexes and sites in a table of recordings."""
    return {name: sorted(set(recordings[name]) - {""}) for name in ("sex", "site")}


def context_views(categories: Categories) -> dict[str, View]:
    """`demographics` and `metadata`. Sites are numbered, as checkpoints keep these names."""
    sexes = {f"sex_{sex}": "" for sex in categories["sex"]}
    sites = {f"site_{number}": "" for number in range(len(categories["site"]))}
    recording = {
        "width": "log(1 + pixels)",
        "height": "log(1 + pixels)",
        "fps": "log(1 + frames/s)",
        "seconds": "log(1 + s)",
        "recordings": "log(count)",
        "missing": "share",
    }
    return {
        "demographics": View.vector({"age": "years"} | sexes),
        "metadata": View.vector(recording | sites),
    }


def context_arrays(
    recordings: pd.DataFrame, categories: Categories
) -> dict[str, NDArray[np.float32]]:
    """The arrays of `context_views`, with a row per sample and NaN for what is unknown."""

    def one_hot(name: str) -> list[pd.Series]:
        cells = recordings[name]
        return [cells.eq(value).astype(float).where(cells != "") for value in categories[name]]

    # Rounded, so that the last digits of a measured rate or length do not count as a difference.
    sizes = recordings[["width", "height", "fps", "seconds"]].astype(float).round(1)
    count = recordings.groupby("participant")["recording"].transform("size")
    columns = {
        "demographics": [recordings["age"], *one_hot("sex")],
        "metadata": [np.log1p(sizes), np.log(count), 1 - recordings["usable"], *one_hot("site")],
    }
    return {
        view: np.repeat(np.column_stack(parts).astype(np.float32), recordings["samples"], axis=0)
        for view, parts in columns.items()
    }
