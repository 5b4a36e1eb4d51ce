"""Views as pictures, for the pages that show people: `check` and `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from dementia_lightning.reporting.page import Section, data_url, render

SHOWS_PEOPLE = (
    "This page shows participants' faces, movements and ids. Keep it as you keep the recordings."
)
SIDE = 224


@dataclass(frozen=True)
class Picture:
    """An `(H, W, 3)` RGB image and the words under it."""

    caption: str
    image: NDArray[Any]

    def url(self) -> str:
        _, encoded = cv2.imencode(".jpg", self.image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])
        return data_url(encoded.tobytes(), "image/jpeg")


@dataclass(frozen=True)
class Sheet:
    """A section, and the row of pictures under it."""

    section: Section
    pictures: Sequence[Picture] = ()


def view_picture(rgb: NDArray[Any]) -> NDArray[Any]:
    """A `(3, H, W)` RGB image as `(H, W, 3)`, at the height of a page's pictures."""
    image = rgb.transpose(1, 2, 0)
    return cv2.resize(
        image, (SIDE * image.shape[1] // image.shape[0], SIDE), interpolation=cv2.INTER_AREA
    )


def heated(image: NDArray[Any], heat: NDArray[np.float32]) -> NDArray[Any]:
    """An image, green where a coarse map from 0 to 1 is high."""
    strength = 0.65 * cv2.resize(heat, image.shape[1::-1], interpolation=cv2.INTER_CUBIC).clip(0, 1)
    return np.asarray(image + strength[..., None] * (np.array([0, 200, 60]) - image), np.uint8)


def sheets_page(
    title: str, warnings: Sequence[str], sheets: Sequence[Sheet], *, figures: bool = True
) -> str:
    """A page of sheets, under its warnings."""
    return render(
        "sheets.html", title, warnings=[SHOWS_PEOPLE, *warnings], sheets=sheets, figures=figures
    )
