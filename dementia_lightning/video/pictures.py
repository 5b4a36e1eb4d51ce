"""A decoded frame as a player would show it: upright, in square pixels and ordinary colours."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from dementia_lightning.errors import UserError
from dementia_lightning.video import hdr
from dementia_lightning.video.container import require_size

if TYPE_CHECKING:
    import av

_AS_STORED = (1, 0, 0, 0, 1)
# A converter is slow to set up, and serves one thread.
_local = threading.local()


@dataclass(frozen=True)
class Display:
    """How a file's frames are to be shown.

    Attributes:
        width: Of the upright picture, in square pixels.
        height: Likewise.
        pixel_aspect: A stored pixel's width over its height.
        transposed: Whether stored rows become columns.
        flip_x: Whether left and right are then swapped.
        flip_y: Likewise top and bottom.
    """

    width: int
    height: int
    pixel_aspect: float
    transposed: bool
    flip_x: bool
    flip_y: bool

    @classmethod
    def of(cls, frame: av.VideoFrame, pixel_aspect: float, mirrored: bool) -> Self:
        """The display that a file's first frame asks for, flipped back if it is `mirrored`."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        # A stored point (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = (
            np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else _AS_STORED
        )
        transposed = abs(b) > abs(a)
        size = round(frame.width * pixel_aspect), frame.height
        require_size(*size)
        if transposed:
            return cls(size[1], size[0], pixel_aspect, True, (c < 0) != mirrored, b < 0)
        return cls(*size, pixel_aspect, False, (a < 0) != mirrored, d < 0)


@dataclass(frozen=True)
class Picture:
    """A frame and its seconds from the first frame. Any thread may convert it."""

    time: float
    frame: av.VideoFrame
    display: Display

    def rgb(self) -> NDArray[np.uint8]:
        """`(height, width, 3)`. A frame of another size than the first is fitted inside it."""
        frame, display = self.frame, self.display
        room = np.array([display.width, display.height])[:: -1 if display.transposed else 1]
        own = np.array([frame.width * display.pixel_aspect, frame.height])
        width, height = (own * (room / own).min()).round().clip(1).astype(int).tolist()
        image = _converted(frame, width, height)
        x, y = (room - (width, height)).tolist()
        if x or y:
            image = np.pad(image, [(y // 2, y - y // 2), (x // 2, x - x // 2), (0, 0)])
        if display.transposed:
            image = cv2.transpose(image)
        if display.flip_x:
            image = cv2.flip(image, 1)
        if display.flip_y:
            image = cv2.flip(image, 0)
        return np.asarray(image, np.uint8)


def _converted(frame: av.VideoFrame, width: int, height: int) -> NDArray[Any]:
    import av
    from av.video.reformatter import VideoReformatter

    if not hasattr(_local, "converter"):
        _local.converter = VideoReformatter()
    is_hdr = frame.color_trc in hdr.TRANSFERS
    form = "rgb48le" if is_hdr else "rgb24"
    try:
        rgb = _local.converter.reformat(
            frame, width, height, form, interpolation="BICUBIC", threads=1
        )
    except av.FFmpegError as error:
        raise UserError(
            "the video's colours are of a kind that FFmpeg cannot convert. Save it as H.264 in "
            "ordinary (BT.709) colour."
        ) from error
    image: NDArray[Any] = rgb.to_ndarray()
    return hdr.to_sdr(image, frame.color_trc) if is_hdr else image
