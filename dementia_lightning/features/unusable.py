"""Recordings that give no samples, and why."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Cohort, Recording
from dementia_lightning.errors import UserError
from dementia_lightning.features.preparation import attempt_each
from dementia_lightning.features.samples import Extractor, Footage

COLUMNS = ["participant", "recording", "label", "cause", "row", "message"]


@dataclass(frozen=True)
class Exclusion:
    """A manifest's row that is left out.

    Attributes:
        recording: The row.
        cause: A few words that hold no id or path, to count by.
        message: The whole reason, and the remedy.
    """

    recording: Recording
    cause: str
    message: str

    def __str__(self) -> str:
        return f"{self.recording.where} ({self.recording.name}): {self.message}"


def find_unusable(
    recordings: Sequence[Recording],
    extractor: Extractor,
    cache: Cache,
    external: Sequence[Recording] = (),
) -> list[Exclusion]:
    """Prepare as `prepare` does, and return what fails at the first step at which anything does."""
    everyone = [*recordings, *external]
    found: Sequence[object] = attempt_each(extractor.survey, everyone, cache, "Preparing")
    if len(footage := [each for each in found if isinstance(each, Footage)]) == len(everyone) > 0:
        extractor.check_cohort(everyone, cache)
        fixed = extractor.for_cohort(footage[: len(recordings)])
        found = attempt_each(fixed.samples, everyone, cache, "Sampling")
    pairs = zip(everyone, found, strict=True)
    return [Exclusion(r, e.cause, str(e)) for r, e in pairs if isinstance(e, UserError)]


def without(cohort: Cohort, exclusions: Iterable[Exclusion]) -> tuple[Cohort, list[Exclusion]]:
    """The cohort less the excluded rows, whichever of their files failed; and those rows."""
    by_row = {(e.recording.where, e.recording.participant): e for e in exclusions}
    found = [(r, by_row.get((r.where, r.participant))) for r in cohort.recordings]
    kept = tuple(recording for recording, exclusion in found if not exclusion)
    return replace(cohort, recordings=kept), [exclusion for _, exclusion in found if exclusion]


def exclusions_in(table: pd.DataFrame, recordings: Iterable[Recording]) -> list[Exclusion]:
    """What `exclusions_table` was made from, among these rows of the manifest."""
    by_row = {(each.row, each.participant): each for each in table.itertuples()}
    found = ((r, by_row.get((r.where, r.participant))) for r in recordings)
    return [Exclusion(r, each.cause, each.message) for r, each in found if each]


def exclusions_table(exclusions: Iterable[Exclusion]) -> pd.DataFrame:
    """A row for each, under `COLUMNS`."""
    rows = [
        (r.participant, r.name, r.label, each.cause, r.where, each.message)
        for each in exclusions
        for r in [each.recording]
    ]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"label": "Int64"})
