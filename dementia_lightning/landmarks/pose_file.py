"""`.pose` files from the pose-format library, with OpenPose's or MediaPipe's points."""

from pathlib import Path
from typing import Any

import numpy as np

from dementia_lightning.cohort.sheets import heading, require_size
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks import openpose
from dementia_lightning.landmarks.detections import (
    MAX_MB,
    MIN_VISIBILITY,
    POINTS,
    Detections,
    joint_name,
    openpose_positions,
    positions,
    require_fps,
    require_frames,
    require_people,
)
from dementia_lightning.landmarks.keypoints import FACE_POINTS, MESH_VERTICES

_MEDIAPIPE_BODY, _MEDIAPIPE_FACE = "POSE_LANDMARKS", "FACE_LANDMARKS"
_OPENPOSE_BODY, _OPENPOSE_FACE = "pose_keypoints_2d", "face_keypoints_2d"
_HANDS = {
    name: side
    for side in ("left", "right")
    for name in (f"{side.upper()}_HAND_LANDMARKS", f"hand_{side}_keypoints_2d")
}


def read_pose_file(path: Path, fps: float | None, every_joint: bool = False) -> Detections:
    """Everyone in the file. `fps` is used only if the file has none."""
    from pose_format import Pose  # Slow to import.

    require_size(path.stat().st_size, MAX_MB)
    content = path.read_bytes()
    try:
        pose = Pose.read(content)
        data, confidence = np.asarray(pose.body.data), np.asarray(pose.body.confidence)
        frames, people = confidence.shape[:2]
    except Exception:  # The library raises whatever its parser meets.
        raise UserError("it is cut short, or is not a .pose file. Write it again.") from None
    require_frames(frames)
    require_people(people)
    if round(pose.header.version, 3) == 0.1:
        _require_whole(pose, content)

    places = _places(pose.header.components)
    others = tuple(name for name in places if name not in POINTS)
    names = POINTS + others * every_joint
    scored = np.zeros((frames * people, len(names), 3), np.float32)
    for column, name in enumerate(names):
        if name in places:
            scored[:, column, :2] = data[:, :, places[name], :2].reshape(-1, 2)
            scored[:, column, 2] = confidence[:, :, places[name]].reshape(-1)
    if any(component.name == _MEDIAPIPE_BODY for component in pose.header.components):
        points = positions(scored, MIN_VISIBILITY)
    else:
        points = openpose_positions(scored)
    size = pose.header.dimensions.width, pose.header.dimensions.height
    picture = size if min(size) > 1 else None
    if picture:  # MediaPipe guesses off-screen joints with high confidence.
        points[((points < 0) | (points > picture)).any(-1)] = np.nan
    times = np.arange(frames) / require_fps(pose.body.fps or fps)
    rows = np.repeat(np.arange(frames), people)
    return Detections(".pose", times, points, rows, picture, others)


def _require_whole(pose: Any, content: bytes) -> None:
    """Version 0.1 is sized by the file's length, so a cut file has coordinates as confidences."""
    tail = np.asarray(pose.body.confidence[-1:], "<f4").tobytes()
    if not content.endswith(tail) or (pose.body.confidence > 2).any():
        raise UserError("it is cut short. Write it again.")


def _places(components: list[Any]) -> dict[str, int]:
    """Where each joint and face point is, by name, as a file may keep only some of them."""
    places: dict[str, int] = {}
    offset = 0
    for component in components:
        at = {heading(name): offset + n for n, name in enumerate(component.points)}
        if component.name in (_MEDIAPIPE_BODY, _OPENPOSE_BODY, "BODY_135"):
            for point in POINTS:
                short = point.replace("left_", "l").replace("right_", "r")
                if (place := at.get(heading(point), at.get(short))) is not None:
                    places[point] = place
            ours = set(places.values())
            for place, name in enumerate(map(joint_name, component.points), offset):
                if place not in ours and not name.startswith("face"):
                    places.setdefault(name, place)
        elif side := _HANDS.get(component.name):
            places |= {f"{side}_hand_{n}": offset + n for n in range(len(component.points))}
        elif component.name == _MEDIAPIPE_FACE:
            places |= {point: at[str(n)] for point, n in MESH_VERTICES.items() if str(n) in at}
        elif component.name == _OPENPOSE_FACE and len(component.points) in openpose.FACE_SIZES:
            places |= {
                p: offset + n for p, n in zip(FACE_POINTS, openpose.FACE_PLACES, strict=True)
            }
        offset += len(component.points)
    if not places.keys() & {"left_wrist", "right_wrist"}:
        raise UserError(
            f"it has no wrists in a part named {_MEDIAPIPE_BODY} or {_OPENPOSE_BODY}. "
            "Give a file with MediaPipe's or OpenPose's body."
        )
    return places
