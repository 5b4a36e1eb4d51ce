"""A made-up signer, as a keypoint CSV.

Lengths are in shoulder widths from the neck, x right and y down. The signer faces the camera, so
their right hand is on the picture's left.
"""

import io
from pathlib import Path
from statistics import NormalDist

import numpy as np

from dementia_lightning.files import write_text
from dementia_lightning.landmarks.keypoints import FACE_POINTS, JOINTS
from dementia_lightning.synthetic.motion import Signal, above, tremor, wander
from dementia_lightning.synthetic.scene import Scene

SPACE_KEPT, SIGNING_KEPT, FACE_KEPT = 0.5, 0.65, 0.4
"""The shares of sign space, time spent signing and facial motion left at an effect of 1."""
POINTS = (*JOINTS, *FACE_POINTS)
_SIDES = {"right": -1, "left": 1}
_JITTER = 0.001


def write_signer_csv(path: Path, scene: Scene) -> None:
    """Write `time`, then each point's x and y in pixels, empty where it was not seen."""
    header = ",".join(["time", *(f"{point}_{axis}" for point in POINTS for axis in "xy")])
    table = np.column_stack([scene.times, signer_points(scene).reshape(len(scene.times), -1)])
    text = io.StringIO()
    np.savetxt(text, table, ["%.4f"] + ["%.2f"] * 2 * len(POINTS), ",", header=header, comments="")
    write_text(path, text.getvalue().replace("nan", ""))


def signer_points(scene: Scene) -> Signal:
    """`(T, len(POINTS), 2)` in pixels, with NaN in a few short dropouts."""
    rng = np.random.default_rng(scene.seed)
    times = scene.times
    shoulder_width = min(scene.width, scene.height) * rng.uniform(0.2, 0.26)
    neck = rng.uniform([0.45, 0.3], [0.55, 0.36]) * (scene.width, scene.height)
    parts = _body(rng, scene) | _head(rng, scene)
    points = np.stack([np.broadcast_to(parts[name], (len(times), 2)) for name in POINTS], axis=1)
    points += 0.015 * _wander_2d(rng, times, 1.0)[:, None]
    points += rng.normal(0, _JITTER, points.shape)
    for lost in (["right_wrist"], ["left_wrist"], FACE_POINTS):
        unseen = wander(rng, times, 0.2) > 2.3
        points[np.outer(unseen, np.isin(POINTS, lost))] = np.nan
    return np.asarray(neck + shoulder_width * points)


def _body(rng: np.random.Generator, scene: Scene) -> dict[str, Signal]:
    """The trunk and arms, in a style that is the person's own and lasts the whole recording."""
    times = scene.times
    space = 0.3 * rng.lognormal(0, 0.15) * SPACE_KEPT**scene.effect
    pace = 0.1 * 3 ** rng.uniform()
    dominant = "right" if rng.uniform() < 0.7 else "left"
    share = rng.uniform(0.8, 0.95) * SIGNING_KEPT**scene.effect
    signing = above(wander(rng, times, 0.6), NormalDist().inv_cdf(1 - share), 0.4)[:, None]
    torso = rng.uniform(1.3, 1.5)
    parts = {"neck": np.zeros(2)}
    for side, outward in _SIDES.items():
        shoulder = np.array([0.5 * outward, 0.03])
        rest = rng.uniform([0.05, 0.45], [0.75, 1.25]) * (outward, 1)
        reach = space * (1 if side == dominant else rng.uniform(0.35, 0.8))
        sign = 2 * np.tanh(_wander_2d(rng, times, pace) / 2) - (0, 0.7)
        wrist = rest + signing * reach * sign
        wrist[:, 0] += tremor(scene.seed, times, scene.tremor)
        bend = np.array([rng.uniform(0.1, 0.3) * outward, 0.5])
        parts |= {
            f"{side}_shoulder": shoulder,
            f"{side}_elbow": shoulder + 0.3 * (wrist - shoulder) + bend,
            f"{side}_wrist": wrist,
            f"{side}_hip": np.array([0.33 * outward, torso]),
        }
    return parts


def _head(rng: np.random.Generator, scene: Scene) -> dict[str, Signal]:
    times = scene.times
    vigour = rng.lognormal(0, 0.15) * FACE_KEPT**scene.effect
    size, pace = rng.uniform(0.9, 1.1), rng.uniform(0.12, 0.18)
    nose = (0, -0.55 * size) + 0.025 * vigour * _wander_2d(rng, times, 0.5)
    brows = np.outer(0.015 * vigour * wander(rng, times, 2 * pace), (0, -1))
    jaw = np.outer(0.03 * vigour * abs(wander(rng, times, pace)), (0, 1))
    lips = nose + size * np.array([0, 0.1])
    parts = {"nose": nose, "nose_tip": nose, "upper_lip": lips, "lower_lip": lips + jaw}
    for side, outward in _SIDES.items():
        parts |= {
            f"{side}_eye": nose + size * np.array([0.09 * outward, -0.1]),
            f"{side}_ear": nose + size * np.array([0.21 * outward, -0.05]),
            f"{side}_brow": nose + size * np.array([0.1 * outward, -0.16]) + brows,
        }
    return parts


def _wander_2d(rng: np.random.Generator, times: Signal, pace: float) -> Signal:
    return np.column_stack([wander(rng, times, pace), wander(rng, times, pace)])
