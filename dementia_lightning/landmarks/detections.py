"""What every keypoint file holds, and the rules that its readers share."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.keypoints import FACE_POINTS, JOINTS

POINTS = (*JOINTS, *FACE_POINTS)
MAX_FRAMES = 1_500_000
MAX_HOURS = 6
MAX_MB = 1000
MAX_PEOPLE = 50
MIN_CONFIDENCE = 0.3
"""OpenPose's guesses at hidden joints mostly score under this."""
MIN_VISIBILITY = 0.5
"""The same for MediaPipe, whose scores are probabilities."""

PICTURE_SIDES = [
    re.compile(rf"((image|img|frame|video|picture) ?(size )?({side}|{side[0]})|{side})( px)?")
    for side in ("width", "height")
]
"""The `words` under which a file may give the picture's size."""

Points = NDArray[np.float32]


@dataclass(frozen=True)
class Detections:
    """Everyone in a keypoint file.

    Attributes:
        format: The kind of file.
        times: `(T,)` seconds from the first frame, increasing.
        points: `(N, len(POINTS), 2)` pixels, a row for each person in each frame; NaN if unseen.
            If every joint was asked for, those of `other_names` follow.
        frames: `(N,)` the frame of each row, never decreasing. `None` if the file is of one
            person, with a row for each frame.
        picture: Its width and height, where the file says.
        other_names: The joints that the file has besides `POINTS`.
        tracks: `(N,)` the tracker's id for each row, where the file has them.
        start: The video's seconds at the first frame, if the file leaves out those before anyone
            was seen.
    """

    format: str
    times: NDArray[np.float64]
    points: Points
    frames: NDArray[np.intp] | None = None
    picture: tuple[int, int] | None = None
    other_names: tuple[str, ...] = ()
    tracks: NDArray[np.str_] | None = None
    start: float = 0.0


def tracks_of(ids: NDArray[np.str_], frames: NDArray[np.intp]) -> NDArray[np.str_] | None:
    """The ids, if they tell people apart. With tracking off, programs give everyone the same."""
    names, numbers = np.unique(ids, return_inverse=True)
    sightings = (frames * len(names) + numbers)[ids != ""]
    return ids if len(names) > 1 and len(np.unique(sightings)) == len(sightings) else None


def as_shares(scores: Points) -> Points:
    """Scores from 0 to 1, if they are percentages. Some trackers' own scores go up to about 10."""
    return scores / np.float32(100) if (scores > 20).sum() > (scores > 0).sum() / 2 else scores


def require_frames(count: float) -> None:
    """Refuse more frames than the limit."""
    if count > MAX_FRAMES:
        raise UserError(f"it spans more than the limit of {MAX_FRAMES:,} frames. Split it.")


def require_people(count: int | np.integer) -> None:
    """Refuse a crowd."""
    if count > MAX_PEOPLE:
        raise UserError(
            f"a frame has {count} people, and the limit is {MAX_PEOPLE}. Keep only those in front."
        )


def require_fps(fps: float | None) -> float:
    """The frame rate of a file that carries no time."""
    if not fps or not 0 < fps < np.inf:
        raise UserError(
            "its frames have no times. Give the video's frame rate in the manifest's `fps` column.",
            cause="no frame rate",
        )
    return fps


def positions(scored: Points, threshold: float | Points) -> Points:
    """`(..., 3)` x, y and confidence as `(..., 2)`, with NaN for whatever is not a position."""
    xy = scored[..., :2]
    placeholder = (xy == 0).all(-1) | (xy == -1).all(-1)
    seen = (scored[..., 2] >= threshold) & ~placeholder & (np.abs(xy) < 1e6).all(-1)
    return np.where(seen[..., None], xy, np.float32(np.nan))


def openpose_positions(scored: Points) -> Points:
    """`positions` for OpenPose's `(N, points, 3)`, less the joints that are off screen.

    OpenPose pins those to the picture's edge, at times with high confidence, and does not say
    where the edge is. It shows as the outermost line of joints, crowded with doubtful ones.
    """
    points = positions(scored, MIN_CONFIDENCE)
    joints = np.r_[: len(JOINTS), len(POINTS) : scored.shape[1]]
    guesses = positions(scored[:, joints], 1e-6)
    doubtful = scored[:, joints, 2] < MIN_CONFIDENCE
    if np.isnan(guesses).all():
        return points
    tolerance = np.nanmax(np.abs(guesses)) / 2000
    for outward in (guesses[..., 0], -guesses[..., 0], guesses[..., 1], -guesses[..., 1]):
        on_edge = outward >= np.nanmax(outward) - tolerance
        if (on_edge & doubtful).sum() >= 5:
            rows, places = np.nonzero(on_edge)
            points[rows, joints[places]] = np.nan
    return points
