"""What `check` shows of a signer's video or keypoint file."""

from dataclasses import replace
from typing import TYPE_CHECKING

from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Source
from dementia_lightning.features.samples import Preview
from dementia_lightning.features.signing.skeleton import Skeletons, shares_seen
from dementia_lightning.landmarks.keypoint_files import is_keypoint_file
from dementia_lightning.video.reader import Video

if TYPE_CHECKING:
    from dementia_lightning.features.signing import SigningClips

_SECONDS = 20
_NOTE = f"A long video's usable share and samples are estimated from its middle {_SECONDS} s."


def signer_preview(extractor: "SigningClips", source: Source, cache: Cache) -> Preview:
    """Skeletons and a clip's images, from the middle of a video or from a whole keypoint file."""
    video, part = None if is_keypoint_file(source.path) else Video(source), source
    if video and video.end - video.start > _SECONDS:
        start = (video.start + video.end - _SECONDS) / 2
        part = replace(source, start=start, end=start + _SECONDS)
    footage = extractor.survey(part, cache)
    samples = extractor.for_cohort([footage]).samples(part, cache)
    found = replace(Preview.of(samples), likeness=extractor.likeness(part, samples, cache, 1))
    tracked = extractor.tracked(part, cache)
    skeletons = Skeletons.of(tracked, part if video else None)
    found = replace(
        found,
        pictures=skeletons.stills() | found.pictures,
        joints=shares_seen(tracked),
        clip=skeletons.liveliest().clip,
        shows="faces" if video else "movements",
    )
    if not video:
        return found
    seconds = video.end - video.start
    return replace(
        found,
        footage=replace(found.footage, seconds=seconds),
        samples=max(1, round(seconds / extractor.clip_seconds)),
        share=(footage.seconds or seconds) / seconds,
        note=_NOTE,
    )
