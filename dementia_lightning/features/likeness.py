"""What a recording can be recognised by."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.landmarks.keypoints import Keypoints
from dementia_lightning.landmarks.looks import SIZE, Looks


@dataclass(frozen=True)
class Likeness:
    """A few of the participant's looks, their movement, and the peaks of their speech.

    It stays in the cache and in memory.
    """

    looks: Looks = field(default_factory=lambda: np.empty((0, SIZE), np.float32))
    keypoints: Keypoints | None = None
    sound: tuple[NDArray[np.intp], NDArray[np.float32]] | None = None
