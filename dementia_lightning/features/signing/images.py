"""The image views of a signing clip: `(3, SIZE, SIZE)` uint8 RGB on white, with no text."""

import math
from contextlib import suppress
from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import NDArray

from dementia_lightning.errors import UserError
from dementia_lightning.features.resampling import Signal
from dementia_lightning.features.signing.motion import RATE, less_mean

SIZE = 224
BLUE, DARK_YELLOW, GREEN = (0, 0, 255), (191, 191, 0), (0, 128, 0)
BODY_AXIS = (-2.0, 2.0)
"""The top and bottom of a wrist's panel, in body sizes from the neck."""
FACE_AXIS = (0.08, -0.08)
"""Those of a facial distance's panel, in body sizes from its mean."""
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")
MAX_IMAGE_SIDE = 8192

_PIECES_A_COLUMN = 4
_OPACITY = 2.0

Colour = tuple[int, int, int]
Image = NDArray[np.uint8]
Ink = NDArray[np.float32]


def trajectory_image(wrists: Signal, seconds: float, axis: tuple[float, float]) -> Image:
    """`(S, 2, 2)` wrists against time, the left above the right, x blue and y dark yellow."""
    panels = [
        _paint(
            (_line(x, seconds, axis, SIZE // 2), BLUE),
            (_line(y, seconds, axis, SIZE // 2), DARK_YELLOW),
        )
        for x, y in wrists.transpose(1, 2, 0)
    ]
    return np.hstack(panels)


def expression_image(face: Signal, seconds: float) -> Image:
    """`(S, 3)` d1, d2 and d3 against time, from the top down, each about its mean."""
    heights = (SIZE // 3, SIZE // 3, SIZE - 2 * (SIZE // 3))
    panels = zip(less_mean(face).T, heights, (BLUE, DARK_YELLOW, GREEN), strict=True)
    return np.hstack([_paint((_line(d, seconds, FACE_AXIS, h), colour)) for d, h, colour in panels])


def elbow_image(histogram: NDArray[np.float32]) -> Image:
    """`(2, B)` counts as bars, the left arm above the right.

    A bar's height is the square root of its share, so that one axis suits every spread.
    """
    shares = histogram / histogram.sum(1, keepdims=True).clip(1)
    bins = ((np.arange(SIZE) + 0.5) * histogram.shape[1] / SIZE).astype(int)
    rows_below = np.arange(SIZE // 2, dtype=np.float32)[::-1, None]
    bars = np.sqrt(shares[:, bins]) * (SIZE // 2)
    return np.hstack([_paint(((heights - rows_below).clip(0, 1), BLUE)) for heights in bars])


def read_image(path: Path) -> tuple[Image, int, int]:
    """A ready trajectory image as a view, and its own width and height."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    too_large = UserError(f"the image is over {MAX_IMAGE_SIDE} pixels a side. Scale it down.")
    try:
        with Pillow.open(path, formats=["PNG", "JPEG"]) as file:
            if max(file.size) > MAX_IMAGE_SIDE:
                raise too_large
            upright = ImageOps.exif_transpose(file).convert("RGBA")
    except Pillow.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError):
        raise UserError("it does not open as a PNG or JPEG image. Save it again.") from None
    # A plot saved with a clear background would otherwise be black.
    on_white = Pillow.alpha_composite(Pillow.new("RGBA", upright.size, "white"), upright)
    small = on_white.convert("RGB").resize((SIZE, SIZE), Pillow.Resampling.BILINEAR)
    return np.asarray(small).transpose(2, 0, 1), upright.width, upright.height


def _line(values: Signal, seconds: float, axis: tuple[float, float], height: int) -> Ink:
    """How much of each `(height, SIZE)` pixel a line through `values` covers. It breaks at NaN."""
    rows = ((values - axis[0]) * ((height - 1) / (axis[1] - axis[0]))).clip(0, height - 1)
    return np.asarray(1 - np.exp(-_OPACITY * _ink(rows, SIZE / (seconds * RATE), height)))


@njit(nogil=True, error_model="numpy")  # type: ignore[untyped-decorator, unused-ignore]
def _ink(rows: Signal, step: float, height: int) -> Ink:
    """The length of line in each pixel, for points at `rows` that are `step` columns apart.

    The line is cut into pieces much narrower than a column. Each spreads its length over the rows
    that it spans, written as a step up and a step down that one cumulative sum fills in. So the
    cost does not depend on how far the line travels.
    """
    ink = np.zeros((height + 2, SIZE), np.float32)
    cuts = math.ceil(step * _PIECES_A_COLUMN)
    width = step / cuts
    for n in range(len(rows) - 1):
        rise = (rows[n + 1] - rows[n]) / cuts
        if math.isnan(rise):
            continue
        density = math.sqrt(width**2 + rise**2) / (abs(rise) + 1)
        for cut in range(cuts):
            column = min(int((n + 1) * step + (cut + 0.5) * width), SIZE - 1)
            top = rows[n] + cut * rise + min(rise, 0.0)
            for edge, change in ((top, density), (top + abs(rise) + 1, -density)):
                row = int(edge)
                ink[row, column] += change * (row + 1 - edge)
                ink[row + 1, column] += change * (edge - row)
    for row in range(1, height):
        for column in range(SIZE):
            ink[row, column] += ink[row - 1, column]
    return ink[:height]


with suppress(RuntimeError):  # Raised where there is no folder that numba may write to.
    _ink.enable_caching()


def _paint(*layers: tuple[Ink, Colour]) -> Image:
    """`(H, W)` covers as `(3, H, W)` colours. Inks multiply, so none hides another."""
    light = np.full((3, *layers[0][0].shape), 255.49, np.float32)
    for cover, colour in layers:
        for channel, level in zip(light, colour, strict=True):
            if level < 255:
                channel -= channel * cover * (1 - level / 255)
    return light.astype(np.uint8)
