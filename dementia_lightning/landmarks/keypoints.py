"""One person's body over time, whatever file or model it came from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

JOINTS = (
    "nose",
    "neck",
    "right_shoulder",
    "right_elbow",
    "right_wrist",
    "left_shoulder",
    "left_elbow",
    "left_wrist",
    "right_hip",
    "left_hip",
    "right_eye",
    "left_eye",
    "right_ear",
    "left_ear",
)
FACE_POINTS = ("nose_tip", "right_brow", "left_brow", "upper_lip", "lower_lip")
"""The middle of each brow, and of each lip's inner edge."""
MESH_VERTICES = dict(zip(FACE_POINTS, (1, 105, 334, 13, 14), strict=True))
"""Where they are in MediaPipe's face mesh."""


@dataclass(frozen=True)
class Keypoints:
    """Positions in square pixels, x right and y down, with NaN for what was not seen.

    Left and right are the person's own. The source's `start`, `end`, `subject` and `mirrored`
    have been applied.

    Attributes:
        times: `(T,)` seconds from the recording's first frame, increasing.
        body: `(T, len(JOINTS), 2)`.
        face: `(T, len(FACE_POINTS), 2)`, or `None` if the recording has no face points.
        format: The kind of file.
        width: Of the picture, where the file says.
        height: Likewise.
        other_names: Any further joints that the file or tracker has, such as `left_knee`.
        others: `(T, len(other_names), 2)`, or `None` if they were not read.
    """

    times: NDArray[np.float64]
    body: NDArray[np.float32]
    face: NDArray[np.float32] | None
    format: str
    width: int | None = None
    height: int | None = None
    other_names: Sequence[str] = ()
    others: NDArray[np.float32] | None = None

    def joint(self, name: str) -> NDArray[np.float32]:
        """One joint's `(T, 2)` positions."""
        return self.body[:, JOINTS.index(name)]

    def points(self) -> dict[str, NDArray[np.float32]]:
        """The `(T, 2)` positions of every joint and face point that was read, by name."""
        unseen = np.full((len(self.times), len(FACE_POINTS), 2), np.nan, np.float32)
        parts = [self.body, unseen if self.face is None else self.face]
        joined = np.concatenate(parts if self.others is None else [*parts, self.others], axis=1)
        names = [*JOINTS, *FACE_POINTS, *self.other_names]
        return dict(zip(names, joined.swapaxes(0, 1), strict=False))
