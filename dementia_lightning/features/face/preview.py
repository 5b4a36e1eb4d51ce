"""What `check` shows of a face video."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.features.face.crops import spread
from dementia_lightning.features.face.measures import require_movement
from dementia_lightning.features.pictures import spaced
from dementia_lightning.features.samples import Preview
from dementia_lightning.video.reader import Video

if TYPE_CHECKING:
    from dementia_lightning.features.face import FaceSegments

_SEGMENTS = 10
_NOTE = (
    f"A long video's usable share and samples are estimated from {_SEGMENTS} evenly spread "
    "segments."
)


def face_preview(extractor: "FaceSegments", source: Source, cache: Cache) -> Preview:
    """Crops from a few segments over the whole video, and the flow of one."""
    _, wanted = spread(Video(source), extractor.segments)
    try:
        samples = replace(extractor, segments=min(wanted, _SEGMENTS)).samples(source, cache)
    except UserError:
        if wanted <= _SEGMENTS:
            raise
        samples = extractor.samples(source, cache)  # The face may be in the other segments.
    require_movement(samples.arrays["measures"])
    found, times = Preview.of(samples), samples.summary.times
    crops = {f"{times[i]:.0f} s": np.array(samples.arrays["rgb"][i]) for i in spaced(len(samples))}
    pictures = crops | {name: image for name, image in found.pictures.items() if name != "rgb"}
    share = (len(samples) + samples.summary.left_out) / wanted
    estimated = round(len(samples) / share)
    found = replace(found, likeness=extractor.likeness(source, samples, cache, 1))
    return replace(
        found, samples=estimated, pictures=pictures, share=share, note=_NOTE, shows="faces"
    )
