"""`.pose` files from the pose-format library, with any tracker's points."""

from pathlib import Path
from typing import Any

import numpy as np

from dementia_lightning.cohort.sheet_limits import require_size
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.detections import (
    MAX_MB,
    MIN_VISIBILITY,
    POINTS,
    Detections,
    openpose_positions,
    positions,
    require_fps,
    require_frames,
    require_people,
)
from dementia_lightning.landmarks.formats import skeletons
from dementia_lightning.landmarks.keypoints import MESH_VERTICES

_MEDIAPIPE_BODY, _MEDIAPIPE_FACE = "POSE_LANDMARKS", "FACE_LANDMARKS"
_UNKNOWN_SIZE = (1000, 1000)
"""What the library writes in the header when it converts a tracker's pixels."""


def read_pose_file(path: Path, fps: float | None, every_joint: bool = False) -> Detections:
    """Everyone in the file. `fps` wins over the header, where the library writes 24 by default."""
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
    others = skeletons.other_joints([*places])
    names = POINTS + others * every_joint
    scored = np.zeros((frames * people, len(names), 3), np.float32)
    for column, name in enumerate(names):
        if name in places:
            scored[:, column, :2] = data[:, :, places[name], :2].reshape(-1, 2)
            scored[:, column, 2] = confidence[:, :, places[name]].reshape(-1)
    size = pose.header.dimensions.width, pose.header.dimensions.height
    if any(component.name == _MEDIAPIPE_BODY for component in pose.header.components):
        points, is_sized = positions(scored, MIN_VISIBILITY), True
    else:
        points = openpose_positions(scored)
        is_sized = size != _UNKNOWN_SIZE and not ((points < 0) | (points > size)).any()
    picture = size if is_sized and min(size) > 1 else None
    times = np.arange(frames) / require_fps(fps or pose.body.fps)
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
        title, typed = component.name, component.points
        if title == _MEDIAPIPE_FACE:
            vertices = {str(n): point for point, n in MESH_VERTICES.items()}
            names = tuple(vertices.get(name, "") for name in typed)
        elif {"pose", "body"} & (words := {*skeletons.name_words(title)}) and "world" not in words:
            names = skeletons.named_body(typed)
        else:
            names = skeletons.part_names(title, len(typed))
        places = {name: offset + n for n, name in enumerate(names) if name} | places
        offset += len(typed)
    if not places.keys() & {"left_wrist", "right_wrist"}:
        raise UserError(
            "it has no wrists in a part named as a body or pose, such as POSE_LANDMARKS or "
            "pose_keypoints_2d. Give a file with a tracker's body."
        )
    return places
