"""Cutting a square from a picture at any scale, without aliasing."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

_BORDERS = {"edge": cv2.BORDER_REPLICATE, "black": cv2.BORDER_CONSTANT}


@dataclass(frozen=True)
class Square:
    """A part of a picture, in pixels from the picture's top left corner.

    Attributes:
        x: Of its centre.
        y: Likewise.
        side: Its width and height.
        angle: How far it is turned clockwise, in radians.
    """

    x: float
    y: float
    side: float
    angle: float = 0.0

    def to_picture(self, points: NDArray[Any]) -> NDArray[np.float64]:
        """`(N, 2)` points in shares of this square, as pixels of the picture."""
        return np.asarray((points - 0.5) @ self._axes().T + (self.x, self.y))

    def cut(
        self, image: NDArray[np.uint8], size: int, pad: Literal["edge", "black"] = "edge"
    ) -> NDArray[np.uint8]:
        """This square of `image`, `size` pixels wide.

        A larger source is blurred to half a pixel of the result before it is sampled, so the
        result is the same from any resolution that holds its detail.
        """
        step = self.side / size
        axes = self._axes() / size
        reach = np.abs(axes[0]).sum() * size / 2 + 4 * step + 2
        centre = np.array([self.x, self.y]) - 0.5  # OpenCV counts from the first pixel's middle.
        last = np.array(image.shape[1::-1]) - 1
        low, high = (np.clip(centre + way, 0, last).astype(int) for way in (-reach, reach))
        part: NDArray[Any] = image[low[1] : high[1] + 1, low[0] : high[0] + 1]
        to_part = np.column_stack([axes, centre - low - axes.sum(axis=1) * (size - 1) / 2])
        if halvings := int(math.log2(max(step, 1))):
            # OpenCV halves three planes several times as fast as one picture of three colours.
            part = cv2.merge([_halved(plane, halvings) for plane in cv2.split(part)])
            to_part, step = to_part / 2**halvings, step / 2**halvings
        if step > 1.1:
            part = cv2.GaussianBlur(part, (5, 5), 0.5 * math.sqrt(step**2 - 1))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cut = cv2.warpAffine(part, to_part, (size, size), flags=flags, borderMode=_BORDERS[pad])
        return np.asarray(cut, np.uint8)

    def _axes(self) -> NDArray[np.float64]:
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.multiply(self.side, [[cos, -sin], [sin, cos]], dtype=np.float64)


def _halved(plane: NDArray[Any], times: int) -> NDArray[Any]:
    for _ in range(times):
        plane = cv2.pyrDown(plane)
    return plane
