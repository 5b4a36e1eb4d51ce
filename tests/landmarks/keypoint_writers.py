"""One motion, as a function of time, written in each keypoint format."""

import json

import numpy as np
from pose_format import Pose
from pose_format.numpy import NumPyPoseBody
from pose_format.pose_header import PoseHeader, PoseHeaderComponent, PoseHeaderDimensions

from dementia_lightning.landmarks.detections import POINTS

# Written out from each format's own documentation, so that the readers' tables are checked.
ARMS = "nose neck right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist"
HEAD = "right_eye left_eye right_ear left_ear"
BODY_25 = f"{ARMS} - right_hip - - left_hip - - {HEAD} - - - - - -".split()
COCO_18 = f"{ARMS} right_hip - - left_hip - - {HEAD}".split()
FACE_70 = {30: "nose_tip", 19: "right_brow", 24: "left_brow", 62: "upper_lip", 66: "lower_lip"}
FACE_70 = [FACE_70.get(n, "-") for n in range(70)]
MESH = {"1": "nose_tip", "13": "upper_lip", "14": "lower_lip", "105": "right_brow"}
MESH["334"] = "left_brow"


def motion(times, size=100, neck=(320, 200)):
    """`(T, len(POINTS), 2)` pixels. The hands move for 3 s of every 4, the left twice as far."""
    moving = times // 4 * 3 + np.minimum(times % 4, 3)
    circle = np.column_stack([np.sin(2 * np.pi * moving), np.cos(2 * np.pi * moving)])
    wave = np.outer(np.sin(2 * np.pi * times), (0, 1))
    at = {"neck": (0, 0), "nose": (0, -0.5), "nose_tip": (0, -0.5), "upper_lip": (0, -0.4)}
    at["lower_lip"] = (0, -0.35) + 0.03 * wave
    for side, out, reach in (("left", 1, 0.4), ("right", -1, 0.2)):
        at[f"{side}_shoulder"], at[f"{side}_hip"] = (0.5 * out, 0), (0.3 * out, 1.4)
        at[f"{side}_eye"], at[f"{side}_ear"] = (0.1 * out, -0.6), (0.2 * out, -0.55)
        at[f"{side}_brow"] = (0, -0.7) + reach / 20 * wave
        at[f"{side}_elbow"] = (0.7 * out, 0.6) + reach / 2 * circle
        at[f"{side}_wrist"] = (0.5 * out, 0.8) + reach * circle
    points = np.stack([np.broadcast_to(at[name], circle.shape) for name in POINTS], axis=1)
    return points * size + neck


def scored(frame, names):
    rows = [(*frame[POINTS.index(n)], 0.9) if n in POINTS else (5, 5, 0.9) for n in names]
    return np.where(np.isnan(rows).any(1, keepdims=True), 0, rows)


def write_csv(path, times, points):
    header = ["time", *(f"{point}_{axis}" for point in POINTS for axis in "xy")]
    table = np.column_stack([times, points.reshape(len(times), -1)])
    lines = [",".join(f"{value:.4f}" for value in row).replace("nan", "") for row in table]
    path.write_text("\n".join([",".join(header), *lines]))
    return path


def write_openpose(folder, *people, body=BODY_25, suffix="_2d", name="v_{:012}_keypoints.json"):
    """Each person is listed only while seen, and their order changes from frame to frame."""
    folder.mkdir()
    for n, frames in enumerate(zip(*people, strict=True)):
        listed = [
            {
                f"pose_keypoints{suffix}": scored(frame, body).ravel().tolist(),
                f"face_keypoints{suffix}": scored(frame, FACE_70).ravel().tolist(),
            }
            for frame in frames[:: 1 if n % 3 else -1]
            if not np.isnan(frame).all()
        ]
        (folder / name.format(n)).write_text(json.dumps({"people": listed}))
    return folder


def write_pose(path, points, fps, *, mediapipe, picture=(640, 480)):
    if mediapipe:
        body = {name.upper(): name for name in POINTS[:14] if name != "neck"}
        parts = {"POSE_LANDMARKS": body, "FACE_LANDMARKS": MESH}
    else:
        short = (n.replace("right_", "r ").replace("left_", "l ").title() for n in BODY_25)
        body = {s.replace(" ", "").replace("-", str(k)): BODY_25[k] for k, s in enumerate(short)}
        face = {f"F{n}": name for n, name in enumerate(FACE_70)}
        parts = {"pose_keypoints_2d": body, "face_keypoints_2d": face}
    components = [
        PoseHeaderComponent(name, list(part), [(0, 1)], [(0, 0, 0)], "XYC")
        for name, part in parts.items()
    ]
    names = [name for part in parts.values() for name in part.values()]
    data = np.array([scored(frame, names) for frame in points], np.float32)[:, None]
    header = PoseHeader(0.2, PoseHeaderDimensions(*picture), components)
    with path.open("wb") as file:
        Pose(header, NumPyPoseBody(fps, data[..., :2], data[..., 2])).write(file)
    return path


WRITERS = {
    "csv": lambda to, points, fps: write_csv(to / "k.csv", np.arange(len(points)) / fps, points),
    "body25": lambda to, points, fps: write_openpose(to / "body25", points),
    "coco18": lambda to, points, fps: write_openpose(
        to / "coco18", points, body=COCO_18, suffix="", name="take2_{}.json"
    ),
    "openpose.pose": lambda to, points, fps: write_pose(
        to / "o.pose", points, fps, mediapipe=False
    ),
    "holistic.pose": lambda to, points, fps: write_pose(to / "m.pose", points, fps, mediapipe=True),
}
