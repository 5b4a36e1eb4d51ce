"""The views that describe a recording without showing the person: what the baselines read."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Categories = Mapping[str, Sequence[str]]


def categories_of(recordings: pd.DataFrame) -> dict[str, list[str]]:
    """The sexes and sites in a table of recordings."""
    return {name: sorted(set(recordings[name]) - {""}) for name in ("sex", "site")}


def context_views(
    recordings: pd.DataFrame, categories: Categories
) -> dict[str, NDArray[np.float32]]:
    """`demographics` and `metadata`, with a row per sample and NaN for what is unknown."""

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
