"""The people in one frame of JSON, as the trackers and the usual scripts around them write it.

What has another shape raises `ValueError`, `LookupError`, `TypeError` or `AttributeError`.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from dementia_lightning.landmarks.detections import (
    MIN_CONFIDENCE,
    MIN_VISIBILITY,
    POINTS,
    Points,
)
from dementia_lightning.landmarks.formats import skeletons
from dementia_lightning.landmarks.formats.columns import SCORES
from dementia_lightning.landmarks.formats.skeletons import BODIES, Names

_PEOPLE = ("people", "instances", "bodies", "persons", "poses", "detections")
_BODY = ["pose_keypoints_2d", "pose_keypoints", "keypoints", "joints"]
_BODY += ["pose_landmarks", "poseLandmarks", "landmarks", "landmark", "pose"]
_SCORES = ("keypoint_scores", "scores", "confidences", "confidence")
_TRACK = ("track_id", "idx", "track")
_NAME = ("name", "part", "landmark", "label")
_INDEX = ("id", "index", "idx", "landmark_id", "landmark_index")
_MEDIAPIPE = 33


@dataclass(frozen=True)
class Person:
    """Someone in one frame.

    Attributes:
        body: `(K, 3)` x, y and a score, or for MediaPipe perhaps a depth.
        names: Of the body's joints, if the frame gives them.
        least: The score from which a joint is seen.
        parts: Points of the face and hands, `(K, 3)` under their names.
        track: The tracker's id, or empty.
    """

    body: Points
    names: Names | None
    least: float
    parts: dict[Names, Points]
    track: str


def people_in(frame: Any, every_joint: bool) -> list[Person]:
    """Everyone in a frame, which may be a list of people, have one, or be just one person."""
    if not frame:
        return []
    if isinstance(frame, list):
        if not _is_body(frame):
            return [person for each in frame for person in people_in(each, every_joint)]
        frame = {"landmarks": frame}
    for key in _PEOPLE:
        if key in frame:
            return people_in(frame[key], every_joint)
    key = next((key for key in _BODY if key in frame), "")
    body = frame[key] if key else frame
    if body and not _is_body(body):
        if not key:
            raise KeyError("There is no body.")
        return people_in(body, every_joint)
    if not body:
        return []
    scored, names, least = _points(body)
    if (scores := next((frame[key] for key in _SCORES if key in frame), None)) and np.ndim(scores):
        scored[:, 2] = np.ravel(np.array(scores, np.float32))
    parts = {}
    for title, listed in frame.items():
        if listed and _is_part(title, every_joint) and isinstance(listed, list):
            points = _points(listed if _is_body(listed) else listed[0])[0]
            if least == MIN_VISIBILITY:  # MediaPipe does not score faces and hands.
                points[:, 2] = 1
            own, places = _used(title, len(points))
            parts[own] = points[places]
    track = next((frame[key] for key in _TRACK if frame.get(key) is not None), "")
    return [Person(scored, names, least, parts, str(track))]


@lru_cache(maxsize=256)
def _is_part(title: str, every_joint: bool) -> bool:
    return bool(skeletons.part_names(title, 68) or (every_joint and _used(title, 21)[0]))


@lru_cache(maxsize=256)
def _used(title: str, size: int) -> tuple[Names, list[int]]:
    names = skeletons.part_names(title, size)
    return tuple(filter(None, names)), [at for at, name in enumerate(names) if name]


def _is_point(item: Any) -> bool:
    if isinstance(item, dict):
        return "x" in item or "position" in item
    return isinstance(item, list) and 2 <= len(item) <= 5 and not isinstance(item[0], list | dict)


def _is_body(listed: Any) -> bool:
    if isinstance(listed, dict):
        is_joint = (key.isdecimal() or skeletons.joint_name(key) in POINTS for key in listed)
        return any(map(_is_point, listed.values())) and any(is_joint)
    first = next((item for item in listed if item is not None), 0)
    return isinstance(first, int | float) or _is_point(first)


def _points(listed: Any) -> tuple[Points, Names | None, float]:
    """A body, face or hand as `(K, 3)`, any names of its points, and the least score."""
    labels = [key for key in listed if _is_point(listed[key])] if isinstance(listed, dict) else None
    items = [listed[key] for key in labels] if labels else listed
    first = next((item for item in items if item is not None), 0)
    least = None
    if isinstance(first, dict):
        score = next((name for name in SCORES if name in first), "")
        label = next((key for key in _NAME + _INDEX if key in first), None)
        labels, least = (
            labels or ([item[label] for item in items] if label else None),
            SCORES.get(score),
        )
        items = [_point(item or {"x": None, "y": None}, score) for item in items]
    elif isinstance(first, list):
        items = [item or [None] * len(first) for item in items]
    array = np.array(items, np.float32)
    if array.ndim == 1:
        widths = (n for n in (3, 2, 4) if len(array) / n in (*BODIES, *skeletons.FACES, 21))
        array = array.reshape(-1, next(widths, 3))
    scored = array
    if array.shape[1] != 3:  # A fourth number is the score, after a depth.
        scores = array[:, 3:4] if array.shape[1] > 3 else np.ones_like(array[:, :1])
        scored = np.hstack([array[:, :2], scores]).reshape(len(array), 3)
    least = least or (MIN_VISIBILITY if len(array) == _MEDIAPIPE else MIN_CONFIDENCE)
    return scored, _names(tuple(map(str, labels))) if labels else None, least


def _point(item: dict[str, Any], score: str) -> list[Any]:
    place, sure = item.get("position", item), item.get(score)
    return [place["x"], place["y"], 1 if sure is None else sure]


@lru_cache(maxsize=256)
def _names(labels: tuple[str, ...]) -> Names | None:
    """The joints so labelled, or `None` if the labels only count a whole skeleton in order."""
    numbers = [skeletons.name_words(label)[-1] for label in labels]
    if not all(map(str.isdecimal, numbers)):
        return skeletons.named_body(labels)
    if (order := [*map(int, numbers)]) not in ([*range(n, n + len(order))] for n in (0, 1)):
        raise ValueError("The joints are numbered, and some are left out.")
    return None
