"""The LightningDataModules."""

from dementia_lightning.data.bsl import BSLDataModule
from dementia_lightning.data.mmse import MMSEDataModule
from dementia_lightning.data.module import CohortDataModule
from dementia_lightning.data.speech import SpeechDataModule
from dementia_lightning.data.table import TableDataModule

__all__ = [
    "BSLDataModule",
    "CohortDataModule",
    "MMSEDataModule",
    "SpeechDataModule",
    "TableDataModule",
]
