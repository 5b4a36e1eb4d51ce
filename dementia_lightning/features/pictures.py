"""Image views as something to look at."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.views import View

_STRONG_FLOW = 0.01
"""The net motion, in image widths, that is drawn in full colour."""
_SHOWN = 5


def as_rgb(view: View, sample: NDArray[Any]) -> NDArray[np.uint8]:
    """One sample as `(3, H, W)` RGB. Flow is red for right or down, and blue for left or up."""
    if view.kind == "rgb":
        return np.array(sample)
    net = np.tanh(sample.sum(axis=0, dtype=np.float32) / view[-1] / _STRONG_FLOW / 3)
    shades = np.stack([net.clip(max=0), -abs(net), -net.clip(min=0)])
    return np.asarray(255 + 220 * shades, np.uint8)


def spaced(count: int) -> NDArray[np.intp]:
    """A few evenly spread places among `count`, for a contact sheet."""
    return np.unique(np.linspace(0, count - 1, _SHOWN).round().astype(np.intp))
