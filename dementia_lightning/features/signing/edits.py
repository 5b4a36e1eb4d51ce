"""Keeping what a camera or a call did to a recording out of the signer's movement."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from dementia_lightning.errors import UserError
from dementia_lightning.features.signing.motion import Body
from dementia_lightning.landmarks.changes import runs
from dementia_lightning.landmarks.keypoints import Keypoints

_FREEZE = 0.5
"""Seconds."""
_JITTERY = 0.5
"""The share of frames in which a tracker, unlike a drawing, moves the neck."""


def in_one_framing(keypoints: Keypoints, cuts: Sequence[float]) -> Keypoints:
    """Each shot between the `cuts`, moved and scaled so that its body is the longest shot's."""
    if not cuts:
        return keypoints
    arrays = _copied(keypoints)
    bodies = []
    for frames in np.split(np.arange(len(keypoints.times)), keypoints.times.searchsorted(cuts)):
        for array in arrays.values():
            array[frames] = np.nan  # A shot whose body cannot be sized stays so.
        with suppress(UserError):
            shot = replace(keypoints, times=keypoints.times[frames], body=keypoints.body[frames])
            bodies.append((frames, Body.of(shot)))
    bodies.sort(key=lambda shot: -len(shot[0]))
    for frames, body in bodies:
        main = bodies[0][1]
        for name, array in arrays.items():
            from_neck = getattr(keypoints, name)[frames] - body.neck
            array[frames] = main.neck + from_neck * main.size / body.size
    return replace(keypoints, **arrays)


def less_freezes(keypoints: Keypoints) -> Keypoints:
    """Without the stretches in which a tracker that otherwise jitters repeats every point."""
    moved = abs(np.diff(keypoints.body, axis=0)) > 0
    is_repeat = ~moved.any(axis=(1, 2)) & np.isfinite(keypoints.body[1:]).any(axis=(1, 2))
    times = keypoints.times
    freezes = [(a, b) for a, b in runs(np.asarray(is_repeat)) if times[b] - times[a] >= _FREEZE]
    neck = abs(np.diff(keypoints.joint("neck"), axis=0)).sum(axis=1)
    for first, stop in freezes:
        neck[first:stop] = np.nan
    if not freezes or (neck > 0).sum() <= _JITTERY * np.isfinite(neck).sum():
        return keypoints
    arrays = _copied(keypoints)
    for first, stop in freezes:
        for array in arrays.values():
            array[first + 1 : stop + 1] = np.nan
    return replace(keypoints, **arrays)


def _copied(keypoints: Keypoints) -> dict[str, Any]:
    arrays = {name: getattr(keypoints, name) for name in ("body", "face", "others")}
    return {name: np.array(array) for name, array in arrays.items() if array is not None}
