"""Keypoints as JSON: a folder with a file for each frame, or one file for a whole video."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dementia_lightning.cohort.feature_columns import words
from dementia_lightning.cohort.rows import grouped
from dementia_lightning.cohort.sheet_limits import require_size
from dementia_lightning.cohort.sheets import Sheet
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.clocks import (
    Clock,
    Seconds,
    clock_kind,
    frames_of,
    seconds_of,
    text_clock,
)
from dementia_lightning.landmarks.detections import (
    MIN_VISIBILITY,
    PICTURE_SIDES,
    POINTS,
    Detections,
    as_shares,
    openpose_positions,
    positions,
    require_frames,
    require_people,
    tracks_of,
)
from dementia_lightning.landmarks.formats import skeletons
from dementia_lightning.landmarks.formats.columns import parsed
from dementia_lightning.landmarks.formats.json_people import Person, people_in
from dementia_lightning.landmarks.formats.skeletons import Names
from dementia_lightning.landmarks.formats.table import sheet_detections

MAX_JSON_MB = 500
_MAX_FRAME_MB = 5
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)", re.DOTALL)
_FRAMES = ("instance_info", "frames", "annotations", "predictions", "results", "data")
_RATE = re.compile(r"(video )?(fps|frame ?rate)")
_ONE_FRAME = "it holds one frame. Give the folder that holds a file for each frame."
_KINDS = "the keypoints of OpenPose, Pose2Sim, MMPose, AlphaPose or MediaPipe"


def read_json_folder(folder: Path, fps: float | None, every_joint: bool = False) -> Detections:
    """Everyone in the folder. A frame with no file is a frame with nobody in it."""
    files = dict(sorted(_numbered_files(folder).items()))
    require_frames(max(files) - min(files) + 1)
    frames, facts = [], []
    for path in files.values():
        try:
            require_size(path.stat().st_size, _MAX_FRAME_MB)
            with _shape(f"it is damaged, or is not one frame of {_KINDS}. Write it again"):
                frames.append(people_in(frame := json.loads(path.read_bytes()), every_joint))
            facts.append(_facts(frame))
        except UserError as error:
            raise UserError(f"{path.name}: {error}") from None
    numbers = Clock("the number in each file's name", "frame", np.array([*files], np.float64))
    seconds = seconds_of([numbers, *_clocks(facts)], [*files], fps)
    found = _detections(seconds, frames, None, every_joint, is_openpose=True)
    return replace(found, picture=_picture(_shared(facts)))


def read_json_file(path: Path, fps: float | None, every_joint: bool = False) -> Detections:
    """Everyone in a file that lists a video's frames, or the people in them."""
    require_size(path.stat().st_size, MAX_JSON_MB)
    with _shape("it is not valid JSON, and may be cut short. Write it again"):
        whole = json.loads(path.read_bytes())
    with _shape(f"its layout is not known. Give {_KINDS}, or a CSV"):
        records, keys = _records(whole)
        facts = [*map(_facts, records)]
        about = _shared(facts) | _facts(whole, inner=not keys) | _facts(whole)
        rates = (float(value) for key, value in about.items() if _RATE.fullmatch(words(key)))
        fps = fps or next(rates, None)
        if any(sum(map(bool, map(parsed, each))) > 2 for each in facts[:: len(facts) // 9 + 1]):
            table = sheet_detections(_as_sheet(records), fps, every_joint)
            return replace(table, picture=table.picture or _picture(about))
        frames = [people_in(record, every_joint) for record in records]
        is_person = isinstance(records[0], dict) and "bbox" in records[0]
        meta = whole.get("meta_info", {}) if isinstance(whole, dict) else {}
        typed = meta.get("keypoint_id2name")
        names = skeletons.named_body([typed[str(n)] for n in range(len(typed))]) if typed else None
        clocks = _clocks(facts) + ([text_clock("key", "frame", keys)] if keys else [])
    if is_person and not any(clock.kind for clock in clocks):
        raise UserError(_ONE_FRAME)  # MMPose lists the people of one picture so.
    seconds = seconds_of(clocks, range(1, len(records) + 1), fps)
    found = _detections(seconds, frames, names, every_joint, is_openpose=False)
    is_alphapose = bool(keys) or "image_id" in facts[0]
    return replace(found, picture=_picture(about), start=float(seconds.min()) * is_alphapose)


@contextmanager
def _shape(otherwise: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise UserError(f"{otherwise}.") from None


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
            "visit_000000000012_keypoints.json. Give the folder that holds a video's frames, "
            "or the one file that holds them all."
        )
    return files


def _records(whole: Any) -> tuple[list[Any], list[str]]:
    """The frames, or people in frames, and the keys under which they stand if they have any."""
    if isinstance(whole, dict):
        if "people" in whole:
            raise UserError(_ONE_FRAME)
        lists = [key for key, value in whole.items() if isinstance(value, list)]
        if key := next(
            (key for key in _FRAMES if key in whole), lists[0] if len(lists) == 1 else ""
        ):
            return _records(whole[key])
        if whole and all(re.search(r"\d", key) for key in whole):
            return [*whole.values()], [*whole]
        raise KeyError("There is no list of frames.")
    if not whole:
        raise UserError("it lists no frame. Check the export.", cause="body not seen")
    return list(whole), []


def _facts(record: Any, *, inner: bool = False) -> dict[str, Any]:
    """The plain values in a record or, if `inner`, in the records within it."""
    if not isinstance(record, dict):
        return {}
    if inner:
        return {key: value for each in record.values() for key, value in _facts(each).items()}
    return {key: value for key, value in record.items() if isinstance(value, int | float | str)}


def _shared(facts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """What all the records say alike, as they do of the picture and not of a person's box."""
    return {k: value for k, value in facts[0].items() if all(f.get(k) == value for f in facts)}


def _clocks(facts: Sequence[dict[str, Any]]) -> list[Clock]:
    """The values that time the records or, if none is known to, all that might."""
    keys = next(filter(None, facts), {})
    kinds = {key: "frame" if key == "image_id" else clock_kind(key) for key in keys}
    return [
        text_clock(key, kind, [each.get(key) for each in facts])
        for key, kind in kinds.items()
        if kind or not any(kinds.values())
    ]


def _picture(about: dict[str, Any]) -> tuple[int, int] | None:
    width, height = (
        next((value for key, value in about.items() if side.fullmatch(words(key))), None)
        for side in PICTURE_SIDES
    )
    are_sizes = all(isinstance(side, int | float) and 1 < side < 1e6 for side in (width, height))
    return (int(width or 0), int(height or 0)) if are_sizes else None


def _as_sheet(records: list[dict[str, Any]]) -> Sheet:
    """A table that was saved with a record for each row."""
    header = [*{key: None for record in records for key in record}]
    rows = (
        (number, ["" if (value := record.get(key)) is None else str(value) for key in header])
        for number, record in enumerate(records, 1)
    )
    return Sheet(header, rows, decimal_commas=False)


def _detections(
    seconds: Seconds,
    listed: list[list[Person]],
    names: Names | None,
    every_joint: bool,
    *,
    is_openpose: bool,
) -> Detections:
    times, frame_of = frames_of(seconds)
    order = np.argsort(frame_of, kind="stable")
    people = [person for at in order for person in listed[at]]
    frames = np.repeat(frame_of[order], [len(listed[at]) for at in order])
    require_people(np.bincount(frames).max(initial=0))
    pieces = []
    kinds = grouped(range(len(people)), lambda n: (people[n].names, len(people[n].body)))
    for (own, size), rows in kinds.items():
        bodies = np.stack([people[row].body for row in rows])
        # Without a score, MediaPipe's third number is a depth, which lies to both sides of 0.
        is_depth = people[rows[0]].least == MIN_VISIBILITY and (bodies[..., 2] < 0).any()
        bodies[..., 2] = 1 if is_depth else as_shares(bodies[..., 2])
        own = own or (names if names and len(names) == size else skeletons.numbered_body(bodies))
        pieces.append((own, rows, bodies))
    for part in dict.fromkeys(part for person in people for part in person.parts):
        rows = [row for row, person in enumerate(people) if part in person.parts]
        pieces.append((part, rows, np.stack([people[row].parts[part] for row in rows])))
    present = [name for own, _, _ in pieces for name in own]
    others = skeletons.other_joints([*skeletons.OPENPOSE_JOINTS * is_openpose, *present])
    wanted = POINTS + others * every_joint
    scored = np.full((len(people), len(wanted), 3), np.nan, np.float32)
    for own, rows, values in pieces:
        shared = [name for name in wanted if name in own]
        scored[np.ix_(rows, [*map(wanted.index, shared)])] = skeletons.arranged(values, own, shared)
    least = people[0].least if people else 0
    is_pinned = is_openpose and least != MIN_VISIBILITY
    points = openpose_positions(scored) if is_pinned else positions(scored, least)
    tracks = tracks_of(np.array([person.track for person in people], str), frames)
    kind = "OpenPose JSON" if is_openpose else "keypoint JSON"
    return Detections(kind, times, points, frames, None, others, tracks)
