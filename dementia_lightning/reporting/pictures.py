"""Pictures and their keys, for the pages that show people: `check` and `predict`."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import cv2
import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray
from PIL import Image

from dementia_lightning.features.pictures import Legend
from dementia_lightning.reporting.page import Section, Table, data_url, render

SHOWS_PEOPLE = "This page shows participants' {}. Keep it as you keep the recordings."
NOT_A_DEVICE = "not a medical device"
SIDE = 224
RAISES, LOWERS = (235, 110, 0), (0, 110, 220)
_FINEST = 19
_FAINT = 0.3
"""The share of a heat map's peak under which nothing is painted."""


class Marked(str):
    """A table's cell that is plain text in a download, and has markup on the page."""

    markup: Markup

    @classmethod
    def of(cls, text: str, template: str, **values: object) -> Self:
        """The `text` and `values` are escaped as they are put into the `template`."""
        cell = cls(text)
        cell.markup = Markup(template).format(text=text, **values)
        return cell

    def __html__(self) -> str:
        return self.markup


def link(text: str, anchor: str) -> Marked:
    """A cell that leads to a place on the page."""
    return Marked.of(text, '<a href="#{anchor}">{text}</a>', anchor=anchor)


def long(text: str) -> Marked:
    """A cell of a sentence or so, which keeps a readable width on a phone."""
    return Marked.of(text, '<span class="long">{text}</span>')


@dataclass(frozen=True)
class Picture:
    """An `(H, W, 3)` RGB image and the words under it.

    Attributes:
        caption: The words.
        image: At the size at which it is shown.
        frames: Of a clip that plays in its place when it is clicked.
        seconds: How long the clip lasts.
    """

    caption: str
    image: NDArray[Any]
    frames: Sequence[NDArray[Any]] = ()
    seconds: float = 0.0

    def url(self) -> str:
        _, encoded = cv2.imencode(".jpg", self.image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])
        return data_url(encoded.tobytes(), "image/jpeg")

    def clip_url(self) -> str:
        """An animated image, which unlike a video needs no codec that a browser may lack."""
        first, *rest = map(Image.fromarray, self.frames)
        file, step = io.BytesIO(), round(1000 * self.seconds / len(self.frames))
        first.save(file, "WEBP", save_all=True, append_images=rest, duration=step, quality=50)
        return data_url(file.getvalue(), "image/webp")


@dataclass(frozen=True)
class Gallery:
    """A row of pictures.

    Attributes:
        pictures: From left to right.
        title: Its heading.
        anchor: What a `link` to it names.
        concern: Why it needs a look.
        answers: Values that the reader may type, each with its words.
        shares: Bars from 0 to 1 by name, under `shares_title`.
        shares_title: What they are shares of.
    """

    pictures: Sequence[Picture]
    title: str = ""
    anchor: str = ""
    concern: str = ""
    answers: Mapping[str, str] = field(default_factory=dict)
    shares: Mapping[str, float] = field(default_factory=dict)
    shares_title: str = ""


@dataclass(frozen=True)
class Sheet:
    """A section, and under it its galleries, their keys, and tables that are folded away."""

    section: Section
    galleries: Sequence[Gallery] = ()
    legends: Sequence[Legend] = ()
    folded: Sequence[Table] = ()
    anchor: str = ""


def view_picture(rgb: NDArray[Any], height: int = SIDE) -> NDArray[Any]:
    """A `(3, H, W)` RGB image as `(H, W, 3)`, at the height of a page's pictures."""
    image = rgb.transpose(1, 2, 0)
    size = max(1, height * image.shape[1] // image.shape[0]), height
    method = cv2.INTER_AREA if height < len(image) else cv2.INTER_CUBIC
    return cv2.resize(image, size, interpolation=method)


def heated(image: NDArray[Any], heat: NDArray[Any]) -> NDArray[Any]:
    """An image in pale grey, painted where a coarse signed map is near its own peak."""
    if len(heat) > _FINEST:  # Single pixels would be specks.
        heat = cv2.resize(heat, (_FINEST, _FINEST), interpolation=cv2.INTER_AREA)
    large = cv2.resize(heat.astype(np.float32), image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    fine: NDArray[Any] = large / max(abs(large).max(), 1e-30)
    grey = 70 + 0.72 * cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None]
    cover = 0.85 * ((abs(fine)[..., None] - _FAINT) / (1 - _FAINT)).clip(0, 1) ** 0.7
    return np.asarray(
        grey + cover * (np.where(fine[..., None] > 0, RAISES, LOWERS) - grey), np.uint8
    )


def sheets_page(
    title: str,
    warnings: Sequence[str],
    sheets: Sequence[Sheet],
    marks: Sequence[str],
    shows: str,
    *,
    figures: bool = True,
) -> str:
    """A page of sheets, under its warnings. Every download keeps the `marks`.

    `shows` is what it gives away of people.
    """
    context = {
        "warnings": [SHOWS_PEOPLE.format(shows), *warnings],
        "marks": marks,
        "figures": figures,
    }
    return render("sheets.html", title, sheets=sheets, **context)
