"""A quick look at a recording, and what preparing all of it would cost."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.features.face import FaceSegments
from dementia_lightning.features.face_crops import spread
from dementia_lightning.features.samples import Extractor, Footage, Samples
from dementia_lightning.features.signing import SigningClips, is_image
from dementia_lightning.landmarks.keypoint_files import is_keypoint_file
from dementia_lightning.landmarks.keypoints import JOINTS, Keypoints
from dementia_lightning.video.reader import Video

SEGMENTS = 10
SIGNING_SECONDS = 20
_SHOWN = 5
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


@dataclass(frozen=True)
class Preview:
    """What `check` shows of a recording.

    Attributes:
        footage: Of the whole recording.
        usable: The usable share of the part that was looked at.
        samples: About how many the whole recording gives.
        core_seconds: About how long preparing it takes one core.
        pictures: `(C, H, W)` views and skeletons, by caption.
    """

    footage: Footage
    usable: float
    samples: int
    core_seconds: float
    pictures: dict[str, NDArray[Any]] = field(default_factory=dict)


def preview(extractor: Extractor, source: Source, cache: Cache, threads: int) -> Preview:
    """Prepare part of a video, or all of anything quicker. Nothing is kept, so the time is true."""
    with cache.scratch(cache.digest(source.path)) as folder:
        scratch, start = _Scratch(folder), time.perf_counter()
        if isinstance(extractor, FaceSegments):
            found, share = _faces(extractor, source, scratch)
        elif isinstance(extractor, SigningClips) and not is_image(source):
            found, share = _signer(extractor, source, scratch)
        else:
            found, share = _of(extractor.samples(source, scratch)), 1.0
        return replace(found, core_seconds=(time.perf_counter() - start) / share)


class _Scratch(Cache):
    def digest(self, path: Path) -> str:
        return "preview"  # It holds one recording, so there is no need to read the file again.


def _of(samples: Samples) -> Preview:
    middle = len(samples) // 2
    images = {
        name: np.array(rows[middle]) for name, rows in samples.arrays.items() if rows.ndim == 4
    }
    return Preview(samples.summary.footage, samples.summary.usable, len(samples), 0, images)


def _faces(extractor: FaceSegments, source: Source, scratch: Cache) -> tuple[Preview, float]:
    _, wanted = spread(Video(source), extractor.segments)
    try:
        samples = replace(extractor, segments=min(wanted, SEGMENTS)).samples(source, scratch)
    except UserError:
        if wanted <= SEGMENTS:
            raise
        samples = extractor.samples(source, scratch)  # Only the whole can show that it is bad.
    found, times = _of(samples), samples.summary.times
    crops = {f"{times[i]:.0f} s": np.array(samples.arrays["rgb"][i]) for i in _spaced(len(samples))}
    pictures = crops | {name: image for name, image in found.pictures.items() if name != "rgb"}
    share = (len(samples) + samples.summary.left_out) / wanted
    return replace(found, samples=round(len(samples) / share), pictures=pictures), share


def _signer(extractor: SigningClips, source: Source, scratch: Cache) -> tuple[Preview, float]:
    video, part = None if is_keypoint_file(source.path) else Video(source), source
    if video and video.end - video.start > SIGNING_SECONDS:
        start = (video.start + video.end - SIGNING_SECONDS) / 2
        part = replace(source, start=start, end=start + SIGNING_SECONDS)
    extractor_of_part = extractor.for_cohort([footage := extractor.survey(part, scratch)])
    found, keypoints = (
        _of(extractor_of_part.samples(part, scratch)),
        extractor.keypoints(part, scratch),
    )
    pictures = _skeletons(keypoints, video) | found.pictures
    if not video:
        return replace(found, pictures=pictures), 1.0
    seconds = video.end - video.start
    clips = max(1, round(seconds / extractor.clip_seconds))
    whole = replace(found, footage=replace(found.footage, seconds=seconds), samples=clips)
    return replace(whole, pictures=pictures), (footage.seconds or seconds) / seconds


def _skeletons(keypoints: Keypoints, video: Video | None) -> dict[str, NDArray[Any]]:
    """A few poses, drawn on their frames if there is a video."""
    seen = np.flatnonzero(np.isfinite(keypoints.body).any(axis=(1, 2)))
    frames = seen[_spaced(len(seen))]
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


def _spaced(count: int) -> NDArray[np.intp]:
    return np.unique(np.linspace(0, count - 1, _SHOWN).round().astype(np.intp))
