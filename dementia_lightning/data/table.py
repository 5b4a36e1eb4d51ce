"""Features that users already have."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dementia_lightning.data.module import CohortDataModule
from dementia_lightning.features.table import TableFeatures


class TableDataModule(CohortDataModule):
    """One sample for each row, with the view `measures` and, for rows over time, `dynamics`.

    `TableFeatures` describes `features`. Any other arguments are those of `CohortDataModule`.
    """

    extractor_type = TableFeatures

    def __init__(
        self, manifest: str | Path, *, features: str | Sequence[str] | None = None, **settings: Any
    ) -> None:
        super().__init__(manifest, features=features, **settings)
