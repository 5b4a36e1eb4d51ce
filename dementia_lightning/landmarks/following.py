"""Choosing the participant among the people in view, for faces, poses and keypoint files alike."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.records import Subject
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.identity import Appearance, people_by_look
from dementia_lightning.landmarks.question import UNCLEAR, UnclearError, options_of
from dementia_lightning.landmarks.tracks import Candidates, longest_stay, people

_EDGE = 0.15
"""The share of the picture's width, on each side, in which a person is a bystander."""
_GLIMPSE = 0.5
"""Seconds. What is seen for less may be a false detection."""
_MOMENT = 1.5
"""Seconds, such as an examiner takes to start the camera."""
_INSET = 0.5
"""An inset's face is under this share of its size at other times, beside a larger one."""


@dataclass(frozen=True, eq=False)
class _Person:
    """Their candidate in each frame, their seconds in view, and their median place in pixels.

    `moment` is a second at which they are seen, in the middle of their longest stay.
    """

    choices: dict[int, int]
    seconds: float
    x: float
    y: float
    size: float
    moment: float

    def takes_turns_with(self, other: "_Person") -> bool:
        """Whether the two are seen in one place, and hardly ever together."""
        together = len(self.choices.keys() & other.choices.keys())
        is_near = np.hypot(self.x - other.x, self.y - other.y) < 1.5 * max(self.size, other.size)
        return bool(is_near and together < 0.2 * min(len(self.choices), len(other.choices)))

    def gives_way(self, other: "_Person") -> bool:
        """Whether they had the other's place first, a moment apart, and for more than a moment."""
        arrival = min(self.choices)
        before = np.mean([frame < arrival for frame in other.choices]) * other.seconds
        return bool(
            before < _MOMENT
            and self.seconds >= max(_MOMENT, other.seconds / 10)
            and self.takes_turns_with(other)
        )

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
    appearance: Appearance | None = None,
) -> NDArray[np.intp]:
    """Which candidate is the participant in each frame, or -1 where they are not seen.

    Args:
        times: `(T,)` seconds, increasing.
        frames: For each time `(K, 3)`: each person's x, y and size in pixels, all finite. The point
            is the head or neck, and the size is that of a face: about half the shoulders' width.
        subject: The manifest's choice, as a player shows the picture. A number is a second.
        picture: Its width and height, if known.
        flipped: Whether the candidates come from a mirror image of what a player shows.
        appearance: Without it, people are told apart by place alone.

    Raises:
        UserError: If it is not plain who the participant is, or nobody is where `subject` says.
    """
    step = float(np.median(np.diff(times))) if len(times) > 1 else 1.0
    found = people_by_look(times, frames, appearance) if appearance else people(times, frames)
    everyone = []
    for choices in (_less_insets(each, frames) for each in found) if appearance else found:
        x, y, size = np.median([frames[frame][k] for frame, k in choices.items()], axis=0)
        x = (picture[0] if picture else 0) - x if flipped else x
        stay = longest_stay(choices)
        moment = float(times[stay[len(stay) // 2]])
        everyone.append(_Person(choices, len(choices) * step, x, y, size, moment))
    chosen = np.full(len(times), -1, np.intp)
    if everyone:
        longest = max(person.seconds for person in everyone)
        real = [person for person in everyone if person.seconds >= min(_GLIMPSE, longest / 3)]
        has_looks = appearance is not None
        try:
            if isinstance(subject, float | int):
                participant = _at_second(subject, real, appearance)
            else:
                participant = _participant(real, subject, picture, has_looks=has_looks)
        except UserError as error:
            values = [(_value(p, real, picture, has_looks), p.choices) for p in _most_seen(real)]
            mirror = (picture[0] if picture else 0) if flipped else None
            raise UnclearError(str(error), options_of(times, frames, values, mirror)) from None
        chosen[list(participant.choices)] = list(participant.choices.values())
    return chosen


def _value(
    person: _Person, real: list[_Person], picture: tuple[int, int] | None, has_looks: bool
) -> str:
    """The plainest `subject` that picks this person. Each place is tried, and not guessed."""
    tried: dict[str, str | tuple[float, float]] = {"left": "left", "right": "right"}
    if picture:
        x, y = np.divide([person.x, person.y], picture).clip(0, 1).round(2).tolist()
        tried[f"{x:.2f},{y:.2f}"] = x, y
    for value, subject in tried.items():
        with suppress(UserError):
            if _participant(real, subject, picture, has_looks=has_looks) is person:
                return value
    return f"at {person.moment:.1f} s" if has_looks else ""


def _most_seen(persons: list[_Person]) -> list[_Person]:
    return sorted(persons, key=lambda person: -person.seconds)[:5]


def _less_insets(choices: dict[int, int], frames: Sequence[Candidates]) -> dict[int, int]:
    """Without the frames in which a call shows the person small, beside whoever is speaking."""
    full = np.percentile([frames[frame][k, 2] for frame, k in choices.items()], 95)
    return {
        frame: k
        for frame, k in choices.items()
        if frames[frame][k, 2] >= min(_INSET * full, 0.7 * frames[frame][:, 2].max())
    }


def _participant(
    real: list[_Person],
    subject: str | tuple[float, float] | None,
    picture: tuple[int, int] | None,
    *,
    has_looks: bool,
) -> _Person:
    most = max(real, key=lambda person: person.seconds)
    staying = [
        p for p in real if not p.passes_by(most.seconds) or (has_looks and p.gives_way(most))
    ]
    # No place can say which is meant of those who take turns in it.
    turns = {p: [q for q in staying if has_looks and p.takes_turns_with(q)] for p in real}
    real = [person for person in real if person in staying or not turns[person]]
    if subject is None:
        if takers := [person for person in _inside(staying, picture) if turns[person]]:
            raise _taking_turns([takers[0], *turns[takers[0]]])
        return _plain_subject(real, staying, picture)
    if isinstance(subject, str):
        person = _on_side(subject, real, staying, picture)
    else:
        person = _at_point(subject, real, staying, picture)
    if turns[person]:
        raise _taking_turns([person, *turns[person]])
    return person


def _taking_turns(persons: list[_Person]) -> UserError:
    return UserError(
        f"{len(persons)} people take turns in one place, and are seen {_moments(persons)}. Say who "
        "the participant is: set `subject` in the manifest to the one of those times that shows "
        'them, in the form "at 12.5 s", or set `start` and `end` to their part.',
        cause=UNCLEAR,
    )


def _at_second(second: float, real: list[_Person], appearance: Appearance | None) -> _Person:
    if appearance is None:
        raise UserError(
            "`subject` is a time, which only a video can use. Set it to left or right.",
            cause=UNCLEAR,
        )
    person = min(real, key=lambda person: appearance.from_named(person.choices))
    if np.isinf(appearance.from_named(person.choices)):
        raise UserError(
            f"`subject` says that the participant is seen at {second:g} s, but no one face is "
            "plain then, the video is shorter, or that person is not in the part used. "
            "People are seen "
            f"{_moments(real)}. Give one of those times.",
            cause=UNCLEAR,
        )
    return person


def _moments(persons: list[_Person]) -> str:
    moments = sorted(person.moment for person in _most_seen(persons))
    return " and ".join(f"at {moment:.1f} s" for moment in moments)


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
    points = sorted(f"{p.x / picture[0]:.2f},{p.y / picture[1]:.2f}" for p in _most_seen(persons))
    return f" at {' and '.join(points)} (x,y in shares of the picture)"
