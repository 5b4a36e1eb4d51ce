"""The participant among the people in a keypoint file."""

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.records import Subject
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.detections import POINTS, Detections, Points
from dementia_lightning.landmarks.following import follow
from dementia_lightning.landmarks.question import UNCLEAR

_NOSE, _NECK = POINTS.index("nose"), POINTS.index("neck")
_SHOULDERS, _ELBOWS = (
    [POINTS.index(f"{side}_{joint}") for side in ("left", "right")]
    for joint in ("shoulder", "elbow")
)
_AT_ONCE = 0.25
"""Seconds, within which nobody can take another's place."""
_STAY = 0.5
"""Seconds. A track that lasts for less, or meets another for less, may be a false detection."""
_OTHER_BUILD = 1.15


def followed(found: Detections, part: slice, subject: Subject | None) -> Points:
    """The participant's points in each frame of `part`.

    Raises:
        UserError: If it is not plain who that is.
    """
    assert found.frames is not None
    candidates = _candidates(found.points)
    rows = np.flatnonzero(np.isfinite(candidates).all(1))
    if not len(rows):
        raise UserError(
            "no shoulder is seen in it, and people are followed by their shoulders. "
            "Give a recording that shows the upper body.",
            cause="shoulders not seen",
        )
    edges = found.frames[rows].searchsorted(np.arange(part.start, part.stop + 1))
    in_frames = np.split(candidates[rows], edges)[1:-1]
    chosen = follow(found.times[part], in_frames, subject, found.picture)
    theirs = rows[(edges[:-1] + chosen)[chosen >= 0]]
    _require_one_person(found, candidates, theirs)
    points = np.full((len(chosen), *found.points.shape[1:]), np.nan, np.float32)
    points[chosen >= 0] = found.points[theirs]
    return points


def _candidates(points: Points) -> NDArray[np.float64]:
    """`(N, 3)`: each body's neck, and about the size of its face."""
    neck, nose, shoulders = points[:, _NECK], points[:, _NOSE], points[:, _SHOULDERS]
    # With one shoulder hidden, the neck is under the nose and level with the other.
    level = np.fmax.reduce(shoulders, axis=1)
    level[:, 0] = np.where(np.isnan(nose[:, 0]), level[:, 0], nose[:, 0])
    neck = np.where(np.isnan(neck), level, neck)
    # Shoulders close up when a person turns, and the nose keeps its height above the neck.
    reaches = np.linalg.norm(points[:, [*_SHOULDERS, _NOSE]] - neck[:, None], axis=-1)
    size = np.fmax.reduce(reaches, axis=1)
    arm = np.fmax.reduce(np.linalg.norm(points[:, _ELBOWS] - shoulders, axis=-1), axis=1)
    size = np.where(size > 0, size, 0.7 * arm)
    return np.column_stack([neck, np.where(size > 0, size, np.nan)]).astype(np.float64)


def _require_one_person(
    found: Detections, candidates: NDArray[np.float64], rows: NDArray[np.intp]
) -> None:
    """Ask if the rows that were followed by their place pass to a track that may be someone else.

    Trackers lose a person and give them a new id, and swap the ids of people who sit far apart.
    Neither of those is in doubt.
    """
    if found.tracks is None or found.frames is None or len(found.times) < 2:
        return
    tracks, frames = found.tracks, found.frames
    stay = max(1, round(_STAY / np.median(np.diff(found.times))))
    ids, counts = np.unique(tracks[rows], return_counts=True)
    rows = rows[np.isin(tracks[rows], ids[(counts >= stay) & (ids != "")])]
    seen = np.isfinite(candidates).all(1)
    rows_of = {id_: np.flatnonzero(seen & (tracks == id_)) for id_ in np.unique(tracks[rows])}
    for at in np.flatnonzero(tracks[rows[1:]] != tracks[rows[:-1]]) + 1:
        last, first = rows[at - 1], rows[at]
        old, new = rows_of[tracks[last]], rows_of[tracks[first]]
        sizes = [np.median(candidates[r, 2]) for r in (rows[:at][-stay:], rows[at:][:stay])]
        is_doubtful = max(sizes) > _OTHER_BUILD * min(sizes)
        if len(np.intersect1d(frames[old], frames[new], assume_unique=True)) >= stay:
            beside = candidates[old[frames[old] == frames[first]], :2] - candidates[first, :2]
            is_doubtful |= (np.linalg.norm(beside, axis=1) < 2 * sizes[1]).any()
            is_doubtful |= found.times[frames[first]] - found.times[frames[last]] > _AT_ONCE
        if is_doubtful:
            raise UserError(
                f'at {found.times[frames[first]] + found.start:.1f} s the track "{tracks[first]}" '
                f'takes the place of "{tracks[last]}", and may be someone else. Keep only the '
                "participant's keypoints, under one track, or set `start` or `end`.",
                cause=UNCLEAR,
            )
