"""A video's room with the people blanked, which is what the `background` baseline reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cache import Cache, EntryWriter
from dementia_lightning.cohort.records import Source
from dementia_lightning.features.samples import Extractor, Footage, Summary
from dementia_lightning.landmarks.faces import face_finder
from dementia_lightning.landmarks.model_files import FACE_DETECTOR, model_file
from dementia_lightning.video.quality import stills
from dementia_lightning.video.reader import Video
from dementia_lightning.views import View

SIZE = 224
_HEAD = (-0.9, -1.3, 0.9, 1.0)
_BODY = (-2.2, 0.5, 2.2, 100.0)
"""Left, top, right and bottom, in face sizes from the face's centre."""


@dataclass(frozen=True)
class Background(Extractor):
    """Makes one sample of a video: the median of a few frames, each with everyone blanked.

    The median keeps neither a passing hand nor how far a person moved between the frames.
    """

    kind: ClassVar[str] = "background"

    def extract(self, source: Source, writer: EntryWriter, cache: Cache, threads: int) -> Summary:
        video = Video(source)
        frames, find_faces = stills(video, threads), face_finder(video, threads)
        faces = [find_faces(frame) for frame in frames]
        width, height = video.display.width, video.display.height
        # Where no face is found, the person is taken to be in the middle.
        fallback = max(faces, key=len)
        fallback = fallback if len(fallback) else np.array([[width / 2, height / 3, height / 5]])
        blanked = [
            _blanked(frame, own if len(own) else fallback)
            for frame, own in zip(frames, faces, strict=True)
        ]
        room = np.median(blanked, axis=0).astype(np.uint8)
        writer.append("background", room.transpose(2, 0, 1)[None])
        footage = Footage(video.format, video.end - video.start, width, height, video.fps)
        return Summary(footage, [video.start], views={"background": View.rgb(SIZE, SIZE)})

    def model_files(self) -> list[Path]:
        return [model_file(FACE_DETECTOR)]


def _blanked(frame: NDArray[np.uint8], faces: NDArray[np.float64]) -> NDArray[np.uint8]:
    """The frame squeezed into a square, without each head and all of the body below it.

    They are painted in the room's own colour, or the outline of the blank would outweigh the room.
    """
    small = np.asarray(cv2.resize(frame, (SIZE, SIZE), interpolation=cv2.INTER_AREA), np.uint8)
    scale = np.tile(SIZE / np.array(frame.shape[1::-1]), 2)
    is_room = np.ones((SIZE, SIZE), bool)
    for x, y, side in faces:
        for box in (_HEAD, _BODY):
            edges = (np.multiply(box, side) + np.array([x, y, x, y])) * scale
            left, top, right, bottom = edges.round().clip(0, SIZE).astype(int)
            is_room[top:bottom, left:right] = False
    small[~is_room] = np.median(small[is_room], axis=0) if is_room.any() else 0
    return small
