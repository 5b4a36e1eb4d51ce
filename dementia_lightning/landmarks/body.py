"""One person's joints in one picture, with MediaPipe's BlazePose."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.landmarks.keypoints import JOINTS
from dementia_lightning.landmarks.model_files import POSE
from dementia_lightning.landmarks.network import network
from dementia_lightning.video.crops import Square

_POSE_INPUT = 256
POSE_OUTPUTS = (0, 1, 3)
"""Landmarks, presence and heat map. Leaving out the segmentation saves a third of the time."""
_LANDMARKS = {
    "nose": (0, 0),
    "neck": (11, 12),
    "right_shoulder": (12, 12),
    "right_elbow": (14, 14),
    "right_wrist": (16, 16),
    "left_shoulder": (11, 11),
    "left_elbow": (13, 13),
    "left_wrist": (15, 15),
    "right_hip": (24, 24),
    "left_hip": (23, 23),
    "right_eye": (5, 5),
    "left_eye": (2, 2),
    "right_ear": (8, 8),
    "left_ear": (7, 7),
}
"""Each joint is midway between two of the model's landmarks."""
_JOINTS = np.array([_LANDMARKS[joint] for joint in JOINTS])
_HIPS, _CROWN = 33, 34
_LEFT_OTHERS = {"pinky": 17, "index": 19, "thumb": 21}
_LEFT_OTHERS |= {"knee": 25, "ankle": 27, "heel": 29, "foot_index": 31}
OTHERS = {
    f"{side}_{name}": left + step
    for name, left in _LEFT_OTHERS.items()
    for step, side in enumerate(("left", "right"))
}
"""The model's further joints, and where they are among its landmarks."""
_WINDOW = np.arange(-3, 4)


@dataclass(frozen=True)
class Pose:
    """A body in one picture.

    Attributes:
        joints: `(len(JOINTS), 2)` pixels, NaN where hidden or off the picture.
        others: Likewise, those of `OTHERS`.
        head: The nose, seen or not.
        square: Where to look in the next picture.
    """

    joints: NDArray[np.float64]
    others: NDArray[np.float64]
    head: NDArray[np.float64]
    square: Square


def body_square(x: float, y: float, size: float) -> Square:
    """A first guess at where an upright body is, from its face."""
    return Square(x, y + 3.7 * size, 12 * size)


def find_pose(image: NDArray[np.uint8], square: Square) -> Pose | None:
    """The body in `square`, which is centred on its hips, or `None` if there is none."""
    raw, presence, heat = network(POSE, POSE_OUTPUTS)(square.cut(image, _POSE_INPUT))
    if presence[0] < 0.5:
        return None
    landmarks = raw.reshape(-1, 5)
    points = square.to_picture(_refined(landmarks[:, :2] / _POSE_INPUT, heat))
    # The model guesses at joints off the picture, and is sure of its guesses.
    seen = (landmarks[:, 3] > 0) & on_picture(points, image)
    visible = np.where(seen[:, None], points, np.nan)
    x, y = points[_CROWN] - points[_HIPS]
    following = Square(
        points[_HIPS, 0], points[_HIPS, 1], 2.5 * math.hypot(x, y), math.atan2(x, -y)
    )
    return Pose(visible[_JOINTS].mean(axis=1), visible[list(OTHERS.values())], points[0], following)


def on_picture(points: NDArray[np.float64], image: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Whether each of `(N, 2)` points lies within the picture."""
    return np.asarray(((points >= 0) & (points <= image.shape[1::-1])).all(axis=1))


def _refined(points: NDArray[np.floating], heat: NDArray[np.float32]) -> NDArray[np.float64]:
    """Each point, moved to the centre of its heat map's mass nearby if the map is sure of it."""
    side = len(heat)
    cells = np.floor(points * side).astype(int)
    columns, rows = cells[:, :1, None] + _WINDOW, cells[:, 1:, None] + _WINDOW[:, None]
    inside = (columns >= 0) & (columns < side) & (rows >= 0) & (rows < side)
    logits = heat[rows % side, columns % side, np.arange(len(points))[:, None, None]]
    mass = inside / (1 + np.exp(-logits.clip(-50, 50)))
    moments = np.stack([(mass * axis).sum(axis=(1, 2)) for axis in (columns, rows)], axis=1)
    centres = moments / side / mass.sum(axis=(1, 2)).clip(1e-9)[:, None]
    return np.where(mass.max(axis=(1, 2))[:, None] >= 0.5, centres, points)
