"""What one made-up recording shows."""

from dataclasses import dataclass

import numpy as np

from dementia_lightning.synthetic.motion import Signal


@dataclass(frozen=True)
class Scene:
    """A person in front of a camera.

    Attributes:
        seed: Decides everything about the person but `effect` and `tremor`.
        effect: How much less the person moves; 0 for the negative class.
        seconds: The recording's length.
        fps: Its frame rate.
        width: Of the picture, in pixels.
        height: Likewise.
        tremor: How far the person shakes, in percent of their face's or shoulders' width.
    """

    seed: int
    effect: float
    seconds: float
    fps: int
    width: int
    height: int
    tremor: float = 0.0

    @property
    def times(self) -> Signal:
        """Each frame's time in seconds."""
        return np.arange(round(self.seconds * self.fps), dtype=np.float64) / self.fps
