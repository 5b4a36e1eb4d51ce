"""A row for each participant: what the clinic knows of them, and how they were recorded."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from dementia_lightning.cohort.sheets import heading
from dementia_lightning.errors import UserError
from dementia_lightning.features.tables import COVARIATE, covariate_columns, varied_qualities


@dataclass(frozen=True)
class People:
    """Tables by participant. Traits have their names for a reader, and NaN where unknown.

    Attributes:
        labels: 1 for a case.
        diagnoses: The sheet's own labels. Runs of format 1 have none.
        known: Age, sex and the covariates.
        recording: The traits of their recordings.
    """

    labels: pd.Series
    diagnoses: pd.Series
    known: pd.DataFrame
    recording: pd.DataFrame

    @classmethod
    def of(cls, recordings: pd.DataFrame, *covariates: pd.DataFrame) -> Self:
        """From a `recordings` table and any `covariates` tables, which have to agree."""
        table = recordings.where(recordings.ne("")).reindex(columns=_COLUMNS)
        table["pixels"] = table["width"] * table["height"]
        groups = table.groupby("participant")
        qualities = {name.replace("_", " "): (name, "mean") for name in varied_qualities(table)}
        recording = groups.agg(**_OF_RECORDINGS, **qualities)
        labels, known = (
            groups["label"].first(),
            groups.agg(age=("age", "mean"), sex=("sex", "first")),
        )

        diagnoses = pd.Series(None, labels.index, object)
        for sheet in (sheet.groupby("participant") for sheet in covariates):
            typed = sheet["diagnosis"].agg(lambda own: " and ".join(sorted(set(own))))
            diagnoses = diagnoses.fillna(typed)
            for column in covariate_columns(sheet.obj):
                name, values = column.removeprefix(COVARIATE), sheet[column]
                if name in ("age", "sex", "site"):
                    known[name] = known.get(name, recording["site"])
                    continue
                is_number = sheet.obj[column].dtype.kind in "if"
                values = values.mean() if is_number else values.first().map(str, na_action="ignore")
                name = next((other for other in known if heading(other) == heading(name)), name)
                if name in known and not known[name].equals(values.reindex(known.index)):
                    raise UserError(
                        f'These sweeps have different values of the covariate "{name}". Run the '
                        "older one's `train` command again, which updates them without training."
                    )
                known[name] = values
        return cls(labels, diagnoses, known, recording)

    def among(self, participants: pd.Index) -> Self:
        """Some of them, in that order."""
        return type(self)(*(table.reindex(participants) for table in vars(self).values()))

    def __len__(self) -> int:
        return len(self.labels)

    def sizes(self, names: list[str]) -> str:
        """Such as `13 MCI, 32 normal`, given the names of class 0 and class 1."""
        return ", ".join(f"{(self.labels == n).sum()} {names[n]}" for n in (1, 0))


_OF_RECORDINGS = {
    "site": ("site", "first"),
    "resolution": ("pixels", "mean"),
    "frame rate": ("fps", "mean"),
    "file format": ("format", "first"),
    "codec": ("codec", "first"),
    "recording length": ("seconds", "mean"),
    "number of recordings": ("recording", "size"),
    "usable share": ("usable", "mean"),
}
_COLUMNS = [
    *("participant", "recording", "label", "age", "sex", "site", "format", "codec", "width"),
    *("height", "fps", "seconds", "usable", "bit_rate", "sharpness", "brightness"),
    *("sample_rate", "loudness", "noise_floor"),
]
