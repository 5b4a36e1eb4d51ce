"""What `check` can still show of a recording that gives no samples."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.records import Source
from dementia_lightning.cohort.rows import grouped
from dementia_lightning.errors import UserError
from dementia_lightning.features.samples import Extractor
from dementia_lightning.features.signing import SigningClips
from dementia_lightning.features.signing.skeleton import Skeletons
from dementia_lightning.landmarks.keypoint_files import is_keypoint_file, read_keypoints
from dementia_lightning.landmarks.question import Option
from dementia_lightning.video.quality import is_video
from dementia_lightning.video.reader import Video

_HEIGHT, _WIDEST = 360, 640
_BOX = (255, 214, 0)
_FONT = cv2.FONT_HERSHEY_SIMPLEX, 0.7


def glimpses(extractor: Extractor, source: Source) -> dict[str, NDArray[Any]]:
    """A few `(3, H, W)` frames or skeletons by their time, if the file can be read at all."""
    with suppress(UserError, OSError):
        if is_video(source.path):
            video = Video(source)
            pictures = video.pictures(np.array([1, 3, 5]) * len(video.times) // 6)
            return {f"{p.time:.1f} s": p.rgb().transpose(2, 0, 1) for p in pictures}
        if isinstance(extractor, SigningClips) and is_keypoint_file(source.path):
            return Skeletons.of(read_keypoints(source), None).stills()
    return {}


def boxed(source: Source, options: Sequence[Option]) -> dict[str, NDArray[Any]]:
    """`(H, W, 3)` frames by their time, with a numbered box on each option and its value."""
    video = Video(replace(source, mirrored=False)) if is_video(source.path) else None
    # A keypoint file has no picture, but still shows who is where.
    far = np.max([(each.x + 2 * each.size, each.y + 2 * each.size) for each in options], axis=0)
    width, height = (video.display.width, video.display.height) if video else far.clip(1)
    scale, drawn = min(_HEIGHT / height, _WIDEST / width), {}
    size = max(1, round(width * scale)), max(1, round(height * scale))
    for time, present in grouped(enumerate(options, 1), lambda pair: pair[1].time).items():
        canvas: NDArray[Any] = np.full((*size[::-1], 3), 90, np.uint8)
        if video:
            [picture] = video.pictures(video.nearest(np.array([time])))
            canvas = cv2.resize(picture.rgb(), size, interpolation=cv2.INTER_AREA)
        for number, option in present:
            _box(canvas, option, scale, f"{number}: {option.value}".removesuffix(": "))
        drawn[f"{time:.1f} s"] = canvas
    return drawn


def _box(canvas: NDArray[Any], option: Option, scale: float, label: str) -> None:
    centre, reach = np.array([option.x, option.y]) * scale, 0.65 * option.size * scale
    low, high = (np.rint(centre + way * reach).astype(int).tolist() for way in (-1, 1))
    cv2.rectangle(canvas, low, high, _BOX, 2)
    (width, height), _ = cv2.getTextSize(label, *_FONT, 2)
    x, y = max(0, min(low[0], canvas.shape[1] - width - 8)), max(low[1], height + 12)
    cv2.rectangle(canvas, (x, y - height - 12), (x + width + 8, y), _BOX, cv2.FILLED)
    cv2.putText(canvas, label, (x + 4, y - 7), *_FONT, (0, 0, 0), 2, cv2.LINE_AA)
