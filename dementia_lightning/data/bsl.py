"""Signers' videos or keypoints (Liang et al.)."""

from dementia_lightning.data.module import CohortDataModule
from dementia_lightning.features.signing import SigningClips


class BSLDataModule(CohortDataModule):
    """Clips with the views `trajectory`, `elbow`, `expression` and `measures`.

    It takes the arguments of `CohortDataModule` and the fields of `SigningClips`.
    """

    extractor_type = SigningClips
