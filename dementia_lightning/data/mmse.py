"""Face video of the MMSE test (Lee et al.)."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from dementia_lightning.data.module import CohortDataModule
from dementia_lightning.errors import require_number
from dementia_lightning.features.face import FaceSegments
from dementia_lightning.features.preparation import Prepared, prepare


class MMSEDataModule(CohortDataModule):
    """Segments with the views `rgb`, `flow_x`, `flow_y` and `measures`.

    `FaceSegments` describes the arguments. Any others are those of `CohortDataModule`.
    `positive_segments` trains on that many segments of each positive recording, as the paper
    does. Recordings are still scored on `segments`, so that a score never depends on the label.
    """

    extractor_type = FaceSegments

    def __init__(
        self,
        manifest: str | Path,
        *,
        segments: int = FaceSegments.segments,
        positive_segments: int | None = None,
        image_size: int = FaceSegments.image_size,
        crop: str = FaceSegments.crop,
        flow_device: str = FaceSegments.flow_device,
        **settings: Any,
    ) -> None:
        if positive_segments is not None:
            require_number("data.positive_segments", positive_segments, 1, whole=True)
        super().__init__(
            manifest,
            segments=segments,
            image_size=image_size,
            crop=crop,
            flow_device=flow_device,
            **settings,
        )
        self.positive_segments = positive_segments

    def for_debug(self) -> Self:
        other = super().for_debug()
        other.positive_segments = None
        return other

    @cached_property
    def with_extras(self) -> Prepared:
        if self.positive_segments is None:
            return self.prepared
        extractor: Any = self.prepared.extractor
        positive = [recording for recording in self.cohort.recordings if recording.label]
        more = prepare(positive, replace(extractor, segments=self.positive_segments), self.cache)
        return Prepared(
            extractor,
            [*self.prepared.recordings, *more.recordings],
            [*self.prepared.samples, *more.samples],
        )
