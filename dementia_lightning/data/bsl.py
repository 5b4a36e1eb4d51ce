"""Signers' videos or keypoints (Liang et al.)."""

from pathlib import Path
from typing import Any

from dementia_lightning.data.module import CohortDataModule
from dementia_lightning.features.signing import SigningClips


class BSLDataModule(CohortDataModule):
    """Clips with the views `trajectory`, `elbow`, `expression` and `measures`.

    `SigningClips` describes the arguments. Any others are those of `CohortDataModule`.
    """

    extractor_type = SigningClips

    def __init__(
        self,
        manifest: str | Path,
        *,
        clip_seconds: float = SigningClips.clip_seconds,
        coordinates: str = SigningClips.coordinates,
        elbow: str = SigningClips.elbow,
        time_axis: float | None = None,
        pixel_axis: float | None = None,
        first_seconds: float | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(
            manifest,
            clip_seconds=clip_seconds,
            coordinates=coordinates,
            elbow=elbow,
            time_axis=time_axis,
            pixel_axis=pixel_axis,
            first_seconds=first_seconds,
            **settings,
        )
