"""Finding a sound that was saved again or trimmed, by how its loudness rises and falls."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

Marks = tuple[NDArray[np.intp], NDArray[np.float32]]
"""The frames of some of a sound's peaks, and the shape of its loudness around each."""

_APART, _AROUND = 20, 40
"""Frames of 32 ms."""
_MOST_MARKS = 100
_ALIKE, _FEWEST = 0.95, 3
"""A copy has so many peaks that correlate so well with the original's, all at one shift."""
_AT_ONCE = 500


def marks_of(power: NDArray[np.float32], is_own: NDArray[np.bool_]) -> Marks:
    """The participant's loudest peaks. An examiner's recorded prompt may be in every file."""
    smooth, slow = (gaussian_filter1d(np.sqrt(power), frames) for frames in (1.5, 4))
    peaks = np.flatnonzero(is_own & (smooth == maximum_filter1d(smooth, 2 * _APART + 1)))
    peaks = peaks[np.argsort(-smooth[peaks])[:_MOST_MARKS]]
    shapes = sliding_window_view(np.pad(smooth - slow, _AROUND), 2 * _AROUND + 1)[peaks, ::2]
    return peaks, shapes / (np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-20)


def same_sounds(marks: Mapping[int, Marks], people: NDArray[np.intp]) -> Iterator[tuple[int, int]]:
    """The pairs of recordings, of different `people`, that hold the same speech."""
    if not marks:
        return
    owners = np.repeat(list(marks), [len(peaks) for peaks, _ in marks.values()])
    frames, shapes = map(np.concatenate, zip(*marks.values(), strict=True))
    shifts = Counter[tuple[int, int, int]]()
    for first in range(0, len(shapes), _AT_ONCE):
        alike = np.argwhere(shapes[first : first + _AT_ONCE] @ shapes[first:].T > _ALIKE) + first
        for a, b in alike.tolist():
            if a < b and people[owners[a]] != people[owners[b]]:
                shift = frames[a] - frames[b]
                shifts.update((owners[a], owners[b], shift + slack) for slack in (0, 1))
    yield from {(a, b) for (a, b, _), count in shifts.items() if count >= _FEWEST}
