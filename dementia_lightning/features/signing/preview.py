"""What `check` shows of a signer's video or keypoint file."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Source
from dementia_lightning.features.pictures import spaced
from dementia_lightning.features.samples import Preview
from dementia_lightning.landmarks.keypoint_files import is_keypoint_file
from dementia_lightning.landmarks.keypoints import JOINTS, Keypoints
from dementia_lightning.video.reader import Video

if TYPE_CHECKING:
    from dementia_lightning.features.signing import SigningClips

_SECONDS = 20
_NOTE = f"A long video's usable share and samples are estimated from its middle {_SECONDS} s."
_SIDE = 224
_LIMBS = [("neck", "nose")] + [
    (f"{side}_{near}" if near != "neck" else near, f"{side}_{far}")
    for side in ("left", "right")
    for near, far in (
        ("neck", "shoulder"),
        ("shoulder", "elbow"),
        ("elbow", "wrist"),
        ("neck", "hip"),
    )
]


def signer_preview(extractor: "SigningClips", source: Source, cache: Cache) -> Preview:
    """Skeletons and a clip's images, from the middle of a video or from a whole keypoint file."""
    video, part = None if is_keypoint_file(source.path) else Video(source), source
    if video and video.end - video.start > _SECONDS:
        start = (video.start + video.end - _SECONDS) / 2
        part = replace(source, start=start, end=start + _SECONDS)
    footage = extractor.survey(part, cache)
    samples = extractor.for_cohort([footage]).samples(part, cache)
    found = replace(Preview.of(samples), likeness=extractor.likeness(part, samples, cache, 1))
    pictures = _skeletons(extractor.tracked(part, cache), video) | found.pictures
    if not video:
        return replace(found, pictures=pictures)
    seconds = video.end - video.start
    return replace(
        found,
        footage=replace(found.footage, seconds=seconds),
        samples=max(1, round(seconds / extractor.clip_seconds)),
        pictures=pictures,
        share=(footage.seconds or seconds) / seconds,
        note=_NOTE,
    )


def _skeletons(keypoints: Keypoints, video: Video | None) -> dict[str, NDArray[Any]]:
    """A few poses, drawn on their frames if there is a video."""
    seen = np.flatnonzero(np.isfinite(keypoints.body).any(axis=(1, 2)))
    frames = seen[spaced(len(seen))]
    if video:
        canvases = [p.rgb() for p in video.pictures(video.nearest(keypoints.times[frames]))]
        corner, scale = np.zeros(2), _SIDE / video.display.height
    else:
        canvases = [np.full((_SIDE, _SIDE, 3), 255, np.uint8)] * len(frames)
        low, high = (f(keypoints.body[frames], axis=(0, 1)) for f in (np.nanmin, np.nanmax))
        extent = 1.2 * max(float((high - low).max()), 1e-6)
        corner, scale = (low + high - extent) / 2, _SIDE / extent
    drawn = {}
    for frame, canvas in zip(frames, canvases, strict=True):
        size = round(_SIDE * canvas.shape[1] / canvas.shape[0]), _SIDE
        small = cv2.resize(canvas, size, interpolation=cv2.INTER_AREA)
        points = dict(zip(JOINTS, (keypoints.body[frame] - corner) * scale, strict=True))
        for near, far in _LIMBS:
            if np.isfinite(ends := np.array([points[near], points[far]])).all():
                colour = (217, 115, 13) if far.startswith("left") else (11, 140, 220)
                cv2.polylines(small, [ends.round().astype(np.int32)], False, colour, 2, cv2.LINE_AA)
        drawn[f"{keypoints.times[frame]:.1f} s"] = small.transpose(2, 0, 1)
    return drawn
