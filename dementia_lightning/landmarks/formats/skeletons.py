"""Which joint a file means, by its name or by its place in a tracker's skeleton."""

import re
from collections.abc import Sequence

import numpy as np

from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.anatomy import impossibility
from dementia_lightning.landmarks.detections import MIN_CONFIDENCE, POINTS, Points, positions
from dementia_lightning.landmarks.keypoints import FACE_POINTS, JOINTS, MESH_VERTICES

Names = tuple[str, ...]
"""The joint at each place, or an empty name for a point that is not used."""

SIDES = ("left", "right")


def _pairs(parts: str, sides: Sequence[str] = SIDES) -> Names:
    return tuple(f"{side}_{part}" for part in parts.split() for side in sides)


def _limbs(parts: str, sides: Sequence[str] = SIDES) -> Names:
    return tuple(f"{side}_{part}" for side in sides for part in parts.split())


def _face(size: int, places: Sequence[int]) -> Names:
    named = dict(zip(places, FACE_POINTS, strict=True))
    return tuple(named.get(place, "") for place in range(size))


FACES = {size: _face(size, [30, 19, 24, 62, 66]) for size in (68, 70)}
"""The 68 facial landmarks, which OpenPose follows with 2 pupils, and MediaPipe's mesh."""
FACES |= {size: _face(size, [*MESH_VERTICES.values()]) for size in (468, 478)}
HANDS = {side: tuple(f"{side}_hand_{n}" for n in range(21)) for side in SIDES}

_BOTH_HANDS = HANDS["left"] + HANDS["right"]
_FEET = _limbs("big_toe small_toe heel")
_ARMS = ("nose", "neck", *_limbs("shoulder elbow wrist", SIDES[::-1]))
_LEGS, _HEAD = _limbs("hip knee ankle", SIDES[::-1]), _pairs("eye ear", SIDES[::-1])
_COCO = ("nose", *_pairs("eye ear shoulder elbow wrist hip knee ankle"))
# The neck of these two is higher than OpenPose's, so the middle of the shoulders stands in for it.
_BODY_25B = (*_COCO, "", "head", *_FEET)
_HALPE = (*_COCO, "head", "", "mid_hip", *_pairs("big_toe small_toe heel"))
_BODY_25 = (*_ARMS, "mid_hip", *_LEGS, *_HEAD, *_FEET)
_MEDIAPIPE = ("nose", *_limbs("eye_inner eye eye_outer"), *_pairs("ear"))
_MEDIAPIPE += ("mouth_left", "mouth_right", *_pairs("shoulder elbow wrist pinky index thumb"))
_MEDIAPIPE += _pairs("hip knee ankle heel foot_index")
BODIES = {
    17: _COCO,
    18: _ARMS + _LEGS + _HEAD,
    25: _BODY_25,
    26: _HALPE,
    33: _MEDIAPIPE,
    68: _HALPE + _BOTH_HANDS,
    133: _COCO + _FEET + FACES[68] + _BOTH_HANDS,
    135: _BODY_25B + HANDS["left"][1:] + HANDS["right"][1:] + FACES[70],
    136: _HALPE + FACES[68] + _BOTH_HANDS,
}
PARTS = {*FACE_POINTS, *_BOTH_HANDS}
OPENPOSE_JOINTS = _BODY_25 + _BOTH_HANDS
TWO_MEANINGS = 25
"""BODY_25 and BODY_25B have this many joints, in different orders."""


def name_words(typed: str) -> list[str]:
    """The words and numbers of a name, in lower case: `LBigToe2` is left, big, toe and 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[LR])(?=[A-Z][a-z])", " ", typed).casefold()
    words = re.findall(r"[^\W\d_]+|\d+", spaced)
    return [{"l": "left", "r": "right"}.get(word, word) for word in words]


def _spellings(name: str) -> list[str]:
    words = name.split("_")
    part = "".join(word for word in words if word not in SIDES)
    sides = [form for side in SIDES if side in words for form in (side, side[0])]
    return [spelling for side in sides for spelling in (side + part, part + side)] or [part]


SPELLINGS = {
    spelling: name for name in (*POINTS, *_BODY_25, *_MEDIAPIPE) for spelling in _spellings(name)
} | {"hip": "mid_hip", "pelvis": "mid_hip", "headtop": "head"}
"""The joints that we know, under each way of writing them without spaces."""


def joint_name(typed: str) -> str:
    """A file's name for a joint in our spelling: `LWrist` and `wrist_L` are `left_wrist`."""
    words = name_words(typed)
    return SPELLINGS.get("".join(words), "_".join(words))


def named_body(typed: Sequence[str]) -> Names:
    """The joints of a skeleton whose names the file gives."""
    names = tuple(map(joint_name, typed))
    known = _BODY_25B if len(names) == TWO_MEANINGS else BODIES.get(len(names), ())
    if names[: len(_COCO)] == known[: len(_COCO)] == _COCO:
        return known
    return tuple("" if name.startswith("face") else name for name in names)


def require_body(size: int) -> Names:
    """The usual skeleton with so many joints."""
    if size not in BODIES:
        raise UserError(
            f"a body has {size} joints and no names for them, which fits no skeleton that is "
            "known. Export COCO (17 or 18 joints), BODY_25 or BODY_25B (25), HALPE (26, 68 or "
            "136), MediaPipe's pose (33), WholeBody (133) or BODY_135, or a CSV that names them."
        )
    return BODIES[size]


def numbered_body(scored: Points) -> Names:
    """The skeleton of `(N, K, 3)` bodies whose joints have no names."""
    usual = require_body(scored.shape[1])
    if len(usual) != TWO_MEANINGS:
        return usual
    some = scored[:: len(scored) // 500 + 1]
    points, guesses = positions(some, MIN_CONFIDENCE), positions(some, 1e-6)
    # Both have the nose at 0 and the left shoulder at 5. Between those lie either the eyes and
    # ears, or the neck, which is midway between the shoulders, and the right arm.
    at, guessed = (each[..., 0] + 1j * each[..., 1] for each in (points, guesses))
    furthest = np.fmax.reduce(np.abs(at[:, 1:5] - at[:, :1]), axis=1)
    off_head = np.sign(furthest - 0.9 * np.abs(at[:, 5] - at[:, 0]))
    arm = np.fmax.reduce(np.abs(at[:, 6:8] - at[:, 5:6]), axis=1)
    has_neck = np.sign(0.15 * arm - np.abs(guessed[:, 1] - (guessed[:, 2] + at[:, 5]) / 2))
    has_neck[np.isnan(guessed[:, 1]) & np.isfinite(arm)] = -1
    likeliest = [usual, _BODY_25B] if np.nansum([off_head, has_neck]) >= 0 else [_BODY_25B, usual]
    possible = (n for n in likeliest if not impossibility(arranged(points, n, JOINTS)))
    return next(possible, likeliest[0])


def other_joints(names: Sequence[str]) -> Names:
    """The names that are not `POINTS`."""
    return tuple(name for name in dict.fromkeys(names) if name and name not in POINTS)


def arranged(points: Points, names: Sequence[str], wanted: Sequence[str]) -> Points:
    """`(N, len(names), C)` as `(N, len(wanted), C)`, with NaN for the joints that are not there."""
    places = {name: at for at, name in reversed([*enumerate(names)])}
    present = [at for at, name in enumerate(wanted) if name in places]
    result = np.full((len(points), len(wanted), points.shape[2]), np.nan, np.float32)
    result[:, present] = points[:, [places[wanted[at]] for at in present]]
    return result


def part_names(title: str, size: int) -> Names:
    """The points of a face or a hand, such as `hand_left_keypoints_2d`. Anything else has none."""
    words = set(name_words(title))
    if words & {"world", "3"}:
        return ()
    if "face" in words:
        return FACES.get(size, ())
    hands = (names for side, names in HANDS.items() if {side, "hand"} <= words)
    return next((names for names in hands if len(names) == size), ())
