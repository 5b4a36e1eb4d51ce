"""OpenPose's JSON: a folder with a file for each frame."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from dementia_lightning.cohort.sheets import require_size
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.detections import (
    POINTS,
    Detections,
    Points,
    openpose_positions,
    require_fps,
    require_frames,
    require_people,
)
from dementia_lightning.landmarks.keypoints import JOINTS

BODY_PLACES = {
    25: [0, 1, 2, 3, 4, 5, 6, 7, 9, 12, 15, 16, 17, 18],
    18: [0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 14, 15, 16, 17],
}
"""Where `JOINTS` are in BODY_25 and in COCO-18."""
_OTHER_PLACES = {
    25: [10, 11, 13, 14, 8, 19, 20, 21, 22, 23, 24],
    18: [9, 10, 12, 13],
}
_LEGS = [f"{side}_{joint}" for side in ("right", "left") for joint in ("knee", "ankle")]
_FEET = [
    f"{side}_{part}" for side in ("left", "right") for part in ("big_toe", "small_toe", "heel")
]
_HAND = 21
_HANDS = [f"{side}_hand_{n}" for side in ("left", "right") for n in range(_HAND)]
_OTHERS = (*_LEGS, "mid_hip", *_FEET, *_HANDS)
FACE_PLACES = [30, 19, 24, 62, 66]
"""Where `FACE_POINTS` are among the 68 facial landmarks, which OpenPose follows with 2 pupils."""
FACE_SIZES = (68, 70)

_MAX_FRAME_MB = 5
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)", re.DOTALL)


def read_openpose(folder: Path, fps: float | None, every_joint: bool = False) -> Detections:
    """Everyone in the folder. A frame with no file is a frame with nobody in it."""
    files = _numbered_files(folder)
    first, last = min(files), max(files)
    require_frames(last - first + 1)
    times = np.arange(last - first + 1) / require_fps(fps)
    frames, scored = [], []
    for number in sorted(files):
        people = _people(files[number], every_joint)
        frames += [number - first] * len(people)
        scored += people
    width = len(POINTS) + len(_OTHERS) * every_joint
    points = openpose_positions(np.array(scored, np.float32).reshape(-1, width, 3))
    return Detections("OpenPose JSON", times, points, np.array(frames, np.intp), None, _OTHERS)


def _numbered_files(folder: Path) -> dict[int, Path]:
    files: dict[int, Path] = {}
    pattern = None
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() != ".json" or path.name.startswith("."):
            continue
        if not (name := _NUMBERED.fullmatch(path.stem.casefold())):
            continue
        pattern = pattern or (name[1], name[3])
        if (name[1], name[3]) != pattern or int(name[2]) in files:
            other = files.get(int(name[2])) or next(iter(files.values()))
            raise UserError(
                f"{other.name} and {path.name} are not frames of one video. "
                "Give each video a folder of its own."
            )
        files[int(name[2])] = path
    if not files:
        raise UserError(
            "the folder has no JSON file with a frame number in its name, such as "
            "visit_000000000012_keypoints.json. Give the folder that OpenPose wrote for a video."
        )
    return files


def _people(path: Path, every_joint: bool) -> list[Points]:
    try:
        require_size(path.stat().st_size, _MAX_FRAME_MB)
        people = json.loads(path.read_bytes())["people"]
        require_people(len(people))
        if every_joint:
            return [np.vstack([_person(person), _others(person)]) for person in people]
        return [_person(person) for person in people]
    except UserError as error:
        raise UserError(f"{path.name}: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise UserError(
            f"{path.name} is damaged, or is not OpenPose's. Write it again, or remove it."
        ) from None


def _part(person: dict[str, Any], name: str) -> Points:
    listed = person.get(f"{name}_keypoints_2d") or person.get(f"{name}_keypoints") or []
    return np.array(listed, np.float32).reshape(-1, 3)


def _person(person: dict[str, Any]) -> Points:
    body, face = _part(person, "pose"), _part(person, "face")
    scored = np.zeros((len(POINTS), 3), np.float32)
    if len(body) in BODY_PLACES:
        scored[: len(JOINTS)] = body[BODY_PLACES[len(body)]]
    elif len(body):
        raise UserError(
            f"a body has {len(body)} joints. Run OpenPose with BODY_25 (25 joints) or COCO (18)."
        )
    if len(face) in FACE_SIZES:
        scored[len(JOINTS) :] = face[FACE_PLACES]
    return scored


def _others(person: dict[str, Any]) -> Points:
    body, scored = _part(person, "pose"), np.zeros((len(_OTHERS), 3), np.float32)
    places = _OTHER_PLACES.get(len(body), [])
    scored[: len(places)] = body[places]
    for side, rows in zip(("left", "right"), np.split(scored[-2 * _HAND :], 2), strict=True):
        if len(hand := _part(person, f"hand_{side}")) == _HAND:
            rows[:] = hand
    return scored
