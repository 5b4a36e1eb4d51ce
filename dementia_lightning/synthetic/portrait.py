"""A drawn head whose brows, eyelids and mouth move.

Lengths are in half face widths from the middle of the face, x right and y down.
"""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Picture = NDArray[Any]
Colour = NDArray[np.float64]
REACH = 1.9
"""From the middle of the canvas to its edge."""
_SUBPIXEL_BITS = 6
_TURN = np.linspace(0, 2 * np.pi, 28, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])


def mottle(rng: np.random.Generator, cells: int, width: int, height: int) -> Picture:
    """`(height, width, 1)` smooth noise of about unit variance, `cells` blobs each way."""
    noise = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]


class Portrait:
    """One person's looks, drawn with `unit` pixels to a half face width."""

    def __init__(self, rng: np.random.Generator, unit: float) -> None:
        self.unit = unit
        self.side = 2 * round(REACH * unit)
        tone = rng.uniform()
        self.skin = (1 - tone) * np.array([240, 200, 175]) + tone * np.array([150, 105, 78])
        self.hair = np.array([80, 58, 42]) * rng.uniform(0.25, 1.1)
        self.iris = rng.uniform(25, 80, 3)
        self.eye_x, self.eye_y = rng.uniform(0.39, 0.45), rng.uniform(-0.26, -0.18)
        self.mouth_width, self.mouth_y = rng.uniform(0.32, 0.41), rng.uniform(0.62, 0.7)
        self.still = self._still_parts(rng)

    def draw(self, mouth: float, smile: float, brows: float, blink: float) -> Picture:
        """The RGBA head. `mouth` and `blink` run from 0 to 1, and the others are about +/-1."""
        canvas = self.still.copy()
        opening = 0.085 * (1 - 0.9 * blink)
        for side in (-1, 1):
            x, y = side * self.eye_x, self.eye_y
            self._oval(canvas, (x, y), (0.2, opening + 0.025), self.skin * 0.35)
            self._oval(canvas, (x, y + 0.01), (0.17, opening), np.array([232, 228, 222]))
            self._oval(canvas, (x, y), (0.09, opening), self.iris)
            self._oval(canvas, (x, y - 0.27 - 0.06 * brows), (0.25, 0.05), self.hair)
        width, gap = self.mouth_width * (1 + 0.15 * smile), 0.015 + 0.17 * mouth
        middle = (0, self.mouth_y + 0.6 * gap)
        self._oval(canvas, middle, (width, gap + 0.075), self.skin * [0.8, 0.52, 0.55])
        self._oval(canvas, middle, (0.85 * width, gap), np.array([55, 20, 22]))
        return canvas

    def _still_parts(self, rng: np.random.Generator) -> Picture:
        canvas = np.zeros((self.side, self.side, 4), np.uint8)
        canvas[..., :3] = self.hair
        chin = rng.uniform(1.25, 1.38)
        self._oval(canvas, (0, -0.45), (rng.uniform(1.06, 1.2), rng.uniform(1.1, 1.3)), self.hair)
        self._oval(canvas, (0, 1.1), (0.58, 0.72), self.skin * 0.68)
        for side in (-1, 1):
            self._oval(canvas, (side * 1.0, 0), (0.14, 0.27), self.skin * 0.85)
        self._oval(canvas, (0, 0.05), (1, chin), self.skin)
        self._oval(canvas, (rng.uniform(-0.15, 0.15), -1.12), (0.8, 0.3), self.hair)
        for side in (-1, 1):
            self._oval(canvas, (side * 0.11, 0.33), (0.065, 0.04), self.skin * 0.4)

        y, x = (np.indices(canvas.shape[:2])[..., None] - self.side / 2) / self.unit

        def patch(at_x: float, at_y: float, wide: float, tall: float) -> Any:
            return np.exp(-(((abs(x) - at_x) / wide) ** 2) - ((y - at_y) / tall) ** 2)

        shade = 1 - 0.2 * x**2 - 0.25 * patch(self.eye_x, self.eye_y - 0.03, 0.3, 0.2)
        shade += 0.1 * patch(0, 0.1, 0.09, 0.25) - 0.18 * patch(0.19, 0.2, 0.08, 0.22)
        shade -= 0.2 * patch(0, 0.39, 0.2, 0.06)
        light = rng.uniform(0.85, 1.1) + rng.uniform(-0.12, 0.12) * x
        texture = 1 + rng.uniform(0.025, 0.05) * mottle(rng, 40, self.side, self.side)
        canvas[..., :3] = np.clip(canvas[..., :3] * shade * light * texture, 0, 255)
        return canvas

    def _oval(
        self, canvas: Picture, middle: Sequence[float], radii: Sequence[float], colour: Colour
    ) -> None:
        # Facial motion is often under a pixel, so corners keep their fractions.
        corners = ((_CIRCLE * radii + middle) * self.unit + self.side / 2) * 2**_SUBPIXEL_BITS
        ink = (*colour.tolist(), 255)
        cv2.fillConvexPoly(canvas, corners.astype(np.int32), ink, cv2.LINE_AA, _SUBPIXEL_BITS)
