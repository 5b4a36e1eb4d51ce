"""What the headers of a keypoint table say: whose joint each column is, and which of its values."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from dementia_lightning.cohort.rows import quoted
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.clocks import clock_kind
from dementia_lightning.landmarks.detections import MIN_CONFIDENCE, MIN_VISIBILITY, POINTS
from dementia_lightning.landmarks.formats import skeletons
from dementia_lightning.landmarks.formats.skeletons import SPELLINGS, joint_name, name_words

_CONFIDENCES = "confidence conf c score likelihood probability prob p certainty quality accuracy"
SCORES = dict.fromkeys(_CONFIDENCES.split(), MIN_CONFIDENCE)
"""The names of a point's score, the preferred first, and the least at which it is seen."""
SCORES |= dict.fromkeys(["visibility", "vis", "visible", "v", "presence"], MIN_VISIBILITY)
_FIELDS = ("x", "y", "z", *SCORES)
_UNITS = {"px": 0, "pixel": 0, "pixels": 0, "norm": 2, "normalized": 2, "normalised": 2}
"""Where a value is there in several units, the one with the lowest number is read."""
_NOT_A_JOINT = re.compile(r"face|b?box|(image|frame|video)(_|$)|(.*_)?(world|3_d)(_|$)")
_NOT_A_BODY = re.compile(r"(.*_)?(face|hand|box|bbox|world|3_d)(_|$)")
_ARMS = {name for name in POINTS if name.endswith(("wrist", "shoulder"))}


@dataclass(frozen=True)
class Point:
    """A joint's name, the places of its columns, and which of `SCORES` it has, if any."""

    name: str
    x: int
    y: int
    score: int | None = None
    score_name: str = ""


@dataclass(frozen=True)
class Columns:
    """The keypoint columns of a table.

    Attributes:
        people: Each person's points, under the words with which their headers begin.
        numbered: How many of a person's first points are a skeleton that the file only numbers.
        spare: The places of the columns that are of no point.
    """

    people: dict[str, list[Point]]
    numbered: int
    spare: list[int]


@lru_cache(maxsize=4096)
def parsed(header: str) -> tuple[str, str, int] | None:
    """A header's point, its field and the rank of its unit: `x_LWrist` is `left_wrist`, x, 1."""
    words = name_words(header) if len(header) < 300 else []
    rank = next((_UNITS[word] for word in words if word in _UNITS), 1)
    words = [word for word in words if word not in _UNITS]
    if words and words[-1] in _FIELDS:
        return "_".join(words[:-1]), words[-1], rank
    if words and words[0] in _FIELDS:
        return "_".join(words[1:]), words[0], rank
    for field in _FIELDS:
        if (joined := "".join(words)).endswith(field) and joined[: -len(field)] in SPELLINGS:
            return SPELLINGS[joined[: -len(field)]], field, rank
    return None


@lru_cache(maxsize=16)
def columns_of(header: tuple[str, ...]) -> Columns:
    """The keypoint columns among these headers.

    Raises:
        UserError: If they have no wrist, which names every header that was not recognised.
    """
    fields: dict[str, dict[str, int]] = defaultdict(dict)
    taken: dict[tuple[str, str, int], int] = {}
    for at, found in ((at, f) for at, name in enumerate(header) if (f := parsed(name))):
        if taken.setdefault(found, at) != at and found[0]:
            raise UserError(f'2 columns are headed "{header[at]}". Rename all but one.')
    for (stem, field, _), at in sorted(taken.items(), key=lambda item: (item[0][2], item[1])):
        fields[stem].setdefault(field, at)
    points = {}
    for stem, at_of in fields.items():
        if "x" in at_of and "y" in at_of:
            score = next((name for name in SCORES if name in at_of), "")
            points[stem] = (at_of["x"], at_of["y"], at_of.get(score), score)
        elif at_of.keys() & {"x", "y"} and (name := joint_name(stem)) in POINTS:
            raise UserError(f"it has only one of the columns {name}_x and {name}_y. Give both.")
    people, numbered = _named(list(points)), 0
    if not people:
        people, numbered = _numbered(list(points))
    if len(people) == 1:
        (own,) = people.values()
        own |= _face_and_hands(list(points))
    names = {name for own in people.values() for name in own.values()}
    unknown = [header[points[s][0]] for s in points if joint_name(s) not in SPELLINGS.values()]
    has_trunk = any(name.endswith(("shoulder", "_hip")) for name in names)
    has_wrist = names & {"left_wrist", "right_wrist"}
    if not has_wrist or (unknown and not has_trunk):
        strange = [name for name in header if name and not (parsed(name) or clock_kind(name))]
        raise UserError(
            f"it has no keypoint columns for the {'shoulders' if has_wrist else 'wrists'}. Head "
            "them left_wrist_x, left_wrist_y, right_shoulder_x and so on. "
            "These headers are not recognised: "
            f"{quoted(unknown or strange, 40) or 'none'}.",
            cause="wrists not seen" if has_trunk else "no keypoint columns",
        )
    of_points = {at for stem in points for at in fields[stem].values()}
    return Columns(
        {
            who: [Point(name, *points[stem]) for stem, name in own.items()]
            for who, own in people.items()
        },
        numbered,
        [at for at in range(len(header)) if at not in of_points],
    )


def _named(stems: list[str]) -> dict[str, dict[str, str]]:
    """Each person's joint under each of their stems. A person is whatever precedes an arm."""
    arms = []
    for words in (stem.split("_") for stem in stems):
        for cut in range(max(0, len(words) - 2), len(words)):
            prefix = "".join(f"{word}_" for word in words[:cut])
            if (arm := SPELLINGS.get("".join(words[cut:]))) in _ARMS:
                arms += [] if _NOT_A_BODY.match(prefix) else [(prefix, arm)]
                break
    prefixes = {prefix: re.escape(prefix) for prefix, _ in arms}
    if "" in prefixes:
        others = tuple(prefixes.keys() - {""})
        stems, prefixes = [stem for stem in stems if not stem.startswith(others)], {"": ""}
    elif len({arm for _, arm in arms}) == len(arms) > 0:  # The number in `15_left_wrist` varies.
        shapes = sorted({re.sub(r"\d+", r"\\d+", pattern) for pattern in prefixes.values()})
        prefixes = {"": "|".join(shapes)}
    return {
        prefix.strip("_"): {
            stem: joint_name(own[1])
            for stem in stems
            if (own := re.fullmatch(f"(?:{pattern})(.+)", stem)) and not _NOT_A_JOINT.match(own[1])
        }
        for prefix, pattern in prefixes.items()
    }


def _series(stems: list[str]) -> dict[str, dict[int, str]]:
    """The stems that end in a number, by what precedes it and then by that number."""
    series: dict[str, dict[int, str]] = defaultdict(dict)
    for prefix, _, number in (stem.rpartition("_") for stem in stems):
        if number.isdecimal():
            series[prefix][int(number)] = f"{prefix}_{number}".lstrip("_")
    return {prefix: dict(sorted(own.items())) for prefix, own in series.items()}


def _numbered(stems: list[str]) -> tuple[dict[str, dict[str, str]], int]:
    """Like `_named`, for whole skeletons that are numbered from 0 or 1, and their size."""
    whole = {
        prefix: own
        for prefix, own in _series(stems).items()
        if len(own) > 2 and min(own) < 2 and max(own) - min(own) == len(own) - 1
        if not _NOT_A_BODY.match(prefix)
    }
    size = max(map(len, whole.values()), default=0)
    return {
        prefix: dict(zip(own.values(), skeletons.require_body(size), strict=True))
        for prefix, own in whole.items()
        if len(own) == size
    }, size


def _face_and_hands(stems: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for prefix, own in _series(stems).items():
        names = skeletons.part_names(prefix, len(own))
        found |= dict(zip(own.values(), names, strict=False))
    return found
