"""Refusing a cohort whose tables disagree, or give the label away."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dementia_lightning.cohort.records import Recording
from dementia_lightning.cohort.rows import quoted
from dementia_lightning.cohort.sheets import heading
from dementia_lightning.errors import UserError
from dementia_lightning.features.samples import Samples

_MOST_CODES = 4
"""A diagnosis or a rating that defines it has no more values than this."""


def refuse_other_columns(cohort: Sequence[tuple[Recording, Samples]]) -> None:
    """Name the first file that differs from most, and count the rest."""

    def kind(samples: Samples) -> tuple[frozenset[str], bool]:
        return frozenset(map(heading, samples.summary.measures)), "steps" in samples.arrays

    ((usual, _),) = Counter(kind(samples) for _, samples in cohort).most_common(1)
    if not (odd := [pair for pair in cohort if kind(pair[1]) != usual]):
        return
    (recording, own), (other, theirs) = odd[0], next(p for p in cohort if kind(p[1]) == usual)
    own_headings = kind(own)[0]
    lacks = [name for name in theirs.summary.measures if heading(name) not in own_headings]
    extra = [name for name in own.summary.measures if heading(name) not in usual[0]]
    by_verb = {"lacks": lacks, "has": extra}
    differences = [f"{verb} {quoted(names, 3)}" for verb, names in by_verb.items() if names]
    rows = "has one row" if usual[1] else "has rows over time"
    raise UserError(
        f"The tables differ, in {len(odd)} of {len(cohort)} recordings. {recording.where} "
        f"({recording.name}) {' and '.join(differences) or rows}, unlike {other.where} "
        f"({other.name}). Export them all alike, or name the shared columns with data.features."
    )


def refuse_copies_of_label(cohort: Sequence[tuple[Recording, Samples]]) -> None:
    """Refuse the columns of a few codes, none of which occurs in both classes."""
    labelled = [(r, s) for r, s in cohort if r.label is not None]
    table = pd.DataFrame(
        dict(zip(s.summary.measures, s.arrays["measures"][0], strict=True)) for _, s in labelled
    )
    labels = pd.Series([recording.label for recording, _ in labelled])
    copies = [
        name
        for name, column in table.loc[:, table.nunique().between(2, _MOST_CODES)].items()
        if labels[column.notna()].nunique() == 2
        and 2 * column.nunique() <= np.isfinite(column).sum()
        if labels.groupby(column).nunique().max() == 1
    ]
    if copies:
        raise UserError(
            f"The column {quoted(copies[:1])} repeats the label, so a model would only read it."
            + f" So do {quoted(copies[1:])}." * bool(copies[1:])
            + f" Remove it, or leave it out as in 'data.features=[-{copies[0]}]'."
        )
