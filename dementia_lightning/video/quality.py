"""How well a video was lit, focused and compressed, which often tells the site."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.video.container import opened
from dementia_lightning.video.reader import Video
from dementia_lightning.video.timeline import stored_packets

_STILLS = 5
_MOST_PACKETS = 20_000


@dataclass(frozen=True)
class Quality:
    """What a video looks like, apart from how anyone in it moves.

    Attributes:
        bit_rate: Bits for each pixel of a keyframe. The other frames grow with movement.
        sharpness: The mean absolute Laplacian, in grey levels.
        brightness: The mean grey level, from 0 to 255.
    """

    bit_rate: float
    sharpness: float
    brightness: float

    @classmethod
    def of(cls, source: Source, threads: int = 1) -> Self:
        """Measured on a few frames, spread over the part that is used."""
        video = Video(source)
        greys = (cv2.cvtColor(still, cv2.COLOR_RGB2GRAY) for still in stills(video, threads))
        looks = [(np.abs(cv2.Laplacian(grey, cv2.CV_32F)).mean(), grey.mean()) for grey in greys]
        with opened(source.path) as (container, stream):
            packets = islice(stored_packets(container, stream), _MOST_PACKETS)
            sizes = [packet.size for packet in packets if packet.is_keyframe]
        bits = 8 * np.mean(sizes) / (video.display.width * video.display.height)
        return cls(*(float(f"{value:.3g}") for value in (bits, *np.median(looks, axis=0))))


def stills(video: Video, threads: int) -> list[NDArray[np.uint8]]:
    """A few evenly spread RGB frames."""
    places = (2 * np.arange(_STILLS) + 1) * len(video.times) // (2 * _STILLS)
    return [picture.rgb() for picture in video.pictures(places, threads)]


def is_video(path: Path) -> bool:
    """Whether the file opens as a video, whatever its name."""
    try:
        with opened(path):
            return True
    except UserError:
        return False
