"""Choosing the participant among the people in view, for faces, poses and keypoint files alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.records import Subject
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.tracks import Candidates, people

UNCLEAR = "unclear who the participant is"
_EDGE = 0.15
"""The share of the picture's width, on each side, in which a person is a bystander."""
_GLIMPSE = 0.5
"""Seconds. What is seen for less may be a false detection."""


@dataclass(frozen=True, eq=False)
class _Person:
    """Their candidate in each frame, their seconds in view, and their median place in pixels."""

    choices: dict[int, int]
    seconds: float
    x: float
    y: float
    size: float

    def passes_by(self, longest: float) -> bool:
        """Whether they are in view only briefly, beside someone seen for `longest` seconds."""
        return self.seconds < max(longest / 10, min(longest / 3, 5))


def follow(
    times: NDArray[np.float64],
    frames: Sequence[Candidates],
    subject: Subject | None,
    picture: tuple[int, int] | None = None,
    *,
    flipped: bool = False,
) -> NDArray[np.intp]:
    """Which candidate is the participant in each frame, or -1 where they are not seen.

    Args:
        times: `(T,)` seconds, increasing.
        frames: For each time `(K, 3)`: each person's x, y and size in pixels, all finite. The point
            is the head or neck, and the size is that of a face: about half the shoulders' width.
        subject: The manifest's choice, as a player shows the picture.
        picture: Its width and height, if known.
        flipped: Whether the candidates come from a mirror image of what a player shows.

    Raises:
        UserError: If it is not plain who the participant is, or nobody is where `subject` says.
    """
    step = float(np.median(np.diff(times))) if len(times) > 1 else 1.0
    everyone = []
    for choices in people(times, frames):
        x, y, size = np.median([frames[frame][k] for frame, k in choices.items()], axis=0)
        x = (picture[0] if picture else 0) - x if flipped else x
        everyone.append(_Person(choices, len(choices) * step, x, y, size))
    chosen = np.full(len(times), -1, np.intp)
    if everyone:
        participant = _participant(everyone, subject, picture).choices
        chosen[list(participant)] = list(participant.values())
    return chosen


def _participant(
    everyone: list[_Person], subject: Subject | None, picture: tuple[int, int] | None
) -> _Person:
    longest = max(person.seconds for person in everyone)
    real = [person for person in everyone if person.seconds >= min(_GLIMPSE, longest / 3)]
    staying = [person for person in real if not person.passes_by(longest)]
    if subject is None:
        return _plain_subject(real, staying, picture)
    if isinstance(subject, str):
        return _on_side(subject, real, staying, picture)
    return _at_point(subject, real, staying, picture)


def _off_centre(person: _Person, picture: tuple[int, int] | None) -> float:
    """From -0.5 at the left edge to 0.5 at the right. Nobody is off an unknown centre."""
    return person.x / picture[0] - 0.5 if picture else 0.0


def _inside(persons: list[_Person], picture: tuple[int, int] | None) -> list[_Person]:
    return [person for person in persons if abs(_off_centre(person, picture)) < 0.5 - _EDGE]


def _plain_subject(
    real: list[_Person], staying: list[_Person], picture: tuple[int, int] | None
) -> _Person:
    """The one person who stays, or the one in the middle if the others keep to the edges.

    Size is no guide, as an examiner often sits nearer to the camera.
    """
    inside = _inside(staying, picture)
    if len(staying) == 1 and (inside or not _inside(real, picture)):
        return staying[0]
    if len(inside) == 1 and abs(_off_centre(inside[0], picture)) < 0.2:
        return inside[0]
    rivals = staying if len(staying) > 1 else real
    point = ", or to one of those points" if picture else ""
    raise UserError(
        f"{len(rivals)} people are in view{_places(rivals, picture)}. Say who the participant is: "
        f"set `subject` in the manifest to left or right{point}.",
        cause=UNCLEAR,
    )


def _on_side(
    side: str, real: list[_Person], staying: list[_Person], picture: tuple[int, int] | None
) -> _Person:
    """The person furthest to that side, bystanders and passers-by apart."""
    way = 1 if side == "right" else -1
    inside = _inside(staying, picture)
    rivals = inside if len(inside) > 1 else staying
    if len(rivals) == 1 and way * _off_centre(rivals[0], picture) < 0.05:
        rivals = real  # The participant may be hidden for most of the time.
    person = max(rivals, key=lambda person: way * person.x)
    if len(rivals) == 1 and way * _off_centre(person, picture) < -0.1:
        raise _nobody(f"on the {side}", real, picture)
    return person


def _at_point(
    point: tuple[float, float],
    real: list[_Person],
    staying: list[_Person],
    picture: tuple[int, int] | None,
) -> _Person:
    """The person nearest to the point, which may be on their body rather than their face."""
    if picture is None:
        raise UserError(
            "`subject` is a point, but the file does not say how large the picture was. "
            "Set it to left or right.",
            cause=UNCLEAR,
        )
    x, y = np.multiply(point, picture)
    away = {person: float(np.hypot(person.x - x, (person.y - y) / 2)) for person in real}
    near = [person for person in real if away[person] < max(1.5 * person.size, picture[0] / 5)]
    if not near:
        raise _nobody(f"near {point[0]:g},{point[1]:g}", real, picture)
    return min(near, key=lambda person: away[person] + person.size * (person not in staying))


def _nobody(where: str, real: list[_Person], picture: tuple[int, int] | None) -> UserError:
    return UserError(
        f"`subject` says that the participant is {where}, but people are seen only"
        f"{_places(real, picture)}. Correct `subject`, or `start` and `end`.",
        cause=UNCLEAR,
    )


def _places(persons: list[_Person], picture: tuple[int, int] | None) -> str:
    """Where the most seen of them are, from left to right, as `subject` takes a point."""
    if picture is None:
        return ""
    most_seen = sorted(persons, key=lambda person: -person.seconds)[:5]
    points = sorted(f"{p.x / picture[0]:.2f},{p.y / picture[1]:.2f}" for p in most_seen)
    return f" at {' and '.join(points)} (x,y in shares of the picture)"
