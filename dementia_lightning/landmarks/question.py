"""Asking who the participant is, with all that is needed to show the people in question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.tracks import Candidates, longest_stay

UNCLEAR = "unclear who the participant is"


@dataclass(frozen=True)
class Option:
    """One person at one second, in pixels of the picture as a player shows it.

    `value` is the `subject` that picks them, or is empty if none does.
    """

    value: str
    time: float
    x: float
    y: float
    size: float


class UnclearError(UserError):
    """It is not plain which of the `options` is the participant."""

    def __init__(self, message: str, options: Sequence[Option] = ()) -> None:
        super().__init__(message, UNCLEAR)
        self.options = options


def options_of(
    times: NDArray[np.float64],
    frames: Sequence[Candidates],
    people: Sequence[tuple[str, Mapping[int, int]]],
    mirror: float | None,
) -> list[Option]:
    """The people in as few frames as show them all.

    Args:
        times: Of the frames.
        frames: Each one's candidates.
        people: Each one's `subject`, and the candidate that they are in each frame.
        mirror: The picture's width, if the candidates come from its mirror image.
    """
    options = []
    while people:
        present = np.bincount([frame for _, choices in people for frame in choices])
        fullest = longest_stay(np.flatnonzero(present == present.max()).tolist())
        frame = int(fullest[len(fullest) // 2])
        for value, choices in people:
            if frame in choices:
                x, y, size = frames[frame][choices[frame]].tolist()
                x = x if mirror is None else mirror - x
                options.append(Option(value, float(times[frame]), x, y, size))
        people = [person for person in people if frame not in person[1]]
    return sorted(options, key=lambda option: (option.time, option.x))
