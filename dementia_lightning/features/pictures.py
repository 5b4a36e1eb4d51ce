"""Image views as something to look at."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.views import View

Colour = tuple[int, int, int]
FORWARDS, BACKWARDS = (255, 35, 35), (35, 35, 255)
"""The colours of strong flow to the right or down, and to the left or up."""
_STRONG_FLOW = 0.01
"""The net motion, in image widths, that is drawn in full colour."""
_SHOWN = 5


@dataclass(frozen=True)
class Legend:
    """The key to a kind of picture: its name, how to read it, and what its colours stand for."""

    name: str
    text: str = ""
    colours: Mapping[str, Colour] = field(default_factory=dict)


def as_rgb(view: View, sample: NDArray[Any]) -> NDArray[np.uint8]:
    """One sample as `(3, H, W)` RGB. Flow is white where nothing moves."""
    if view.kind == "rgb":
        return np.array(sample)
    net = np.tanh(sample.sum(axis=0, dtype=np.float32) / view[-1] / _STRONG_FLOW / 3)
    full = np.where(net[..., None] > 0, FORWARDS, BACKWARDS).transpose(2, 0, 1)
    return np.asarray(255 + abs(net) * (full - 255), np.uint8)


def spaced(count: int) -> NDArray[np.intp]:
    """A few evenly spread places among `count`, for a contact sheet."""
    return np.unique(np.linspace(0, count - 1, _SHOWN).round().astype(np.intp))
