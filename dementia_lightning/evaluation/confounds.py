"""What differs between the classes apart from how people move."""

import pandas as pd
from scipy.stats import chi2_contingency, mannwhitneyu


def participants(recordings: pd.DataFrame) -> pd.DataFrame:
    """A row per participant: `label`, then each trait under its name for a reader."""
    groups = recordings.assign(pixels=recordings["width"] * recordings["height"]).groupby(
        "participant"
    )
    return groups.agg(
        **{
            "label": ("label", "first"),
            "age": ("age", "mean"),
            "sex": ("sex", "first"),
            "site": ("site", "first"),
            "resolution": ("pixels", "mean"),
            "frame rate": ("fps", "mean"),
            "file format": ("format", "first"),
            "recording length": ("seconds", "mean"),
            "number of recordings": ("recording", "size"),
            "usable share": ("usable", "mean"),
        }
    )


def _p_value(trait: pd.Series, label: pd.Series) -> float | None:
    known = trait.dropna()
    label = label[known.index]
    if known.nunique() < 2 or label.nunique() < 2:
        return None
    if pd.api.types.is_numeric_dtype(known):
        return float(mannwhitneyu(known[label == 1], known[label == 0]).pvalue)
    return float(chi2_contingency(pd.crosstab(known, label)).pvalue)


def confounds(people: pd.DataFrame) -> list[str]:
    """The traits of `participants` that differ by class (Bonferroni, 5%), clearest first."""
    found = {name: _p_value(people[name], people["label"]) for name in people.columns.drop("label")}
    tested = {name: p for name, p in found.items() if p is not None}
    return sorted((n for n, p in tested.items() if p < 0.05 / len(tested)), key=tested.__getitem__)
