"""The LightningDataModules."""

from dementia_lightning.data.bsl import BSLDataModule
from dementia_lightning.data.mmse import MMSEDataModule
from dementia_lightning.data.module import CohortDataModule

__all__ = ["BSLDataModule", "CohortDataModule", "MMSEDataModule"]
