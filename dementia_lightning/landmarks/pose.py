"""The participant's keypoints in every frame of a video.

A first pass finds faces five times a second and follows the participant's. The second tracks the
body under that face, so it cannot wander to anyone else's, in blocks that any core may take.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.body import OTHERS, Pose, body_square, find_pose, on_picture
from dementia_lightning.landmarks.changes import runs
from dementia_lightning.landmarks.faces import face_finder
from dementia_lightning.landmarks.keypoints import FACE_POINTS, JOINTS, MESH_VERTICES, Keypoints
from dementia_lightning.landmarks.looks import Looks
from dementia_lightning.landmarks.mesh import is_at, track_mesh
from dementia_lightning.landmarks.model_files import FACE_DETECTOR, FACE_MESH, POSE
from dementia_lightning.landmarks.watching import Followed, Watched, follow_watched, watch
from dementia_lightning.parallel import thread_map
from dementia_lightning.progress import progress
from dementia_lightning.video.pictures import Picture
from dementia_lightning.video.reader import Video

POSE_MODELS = (FACE_DETECTOR, POSE, FACE_MESH)
POSE_VERSION = 1
"""Raised whenever the same video starts to give other keypoints."""

_LOOKS_A_SECOND = 5
_WATCHED = 10
"""Pictures of the first pass that one core takes at a time."""
BLOCK = 48
"""Frames that are tracked in a row. It is fixed, so that results do not depend on the cores."""
_SETTLING = 2
"""Runs of the pose model that turn a first guess into the crop that it expects."""
_UNSEEN = 1.0
"""Seconds for which a body is tracked away from a sighting of its face, as when a hand hides it."""
_BODY, _FACE = slice(len(JOINTS)), slice(len(JOINTS), -len(OTHERS))
_OTHERS = slice(-len(OTHERS), None)


@dataclass(frozen=True)
class Tracked(Keypoints):
    """Keypoints from a video, with the seconds at which it is reframed, and a few looks."""

    cuts: Sequence[float] = ()
    looks: Looks | None = None


@dataclass(frozen=True)
class Sightings:
    """Where the participant's face was found.

    Attributes:
        times: `(N,)` seconds.
        faces: `(N, 3)` x, y and size.
        barred: `(M, 2)` the seconds between which the picture is frozen, cut or of someone else.
            They are in order, and do not overlap.
        cuts: As in `Tracked`.
        looks: Likewise.
    """

    times: NDArray[np.float64]
    faces: NDArray[np.float64]
    barred: NDArray[np.float64]
    cuts: Sequence[float]
    looks: Looks

    def at(self, time: float) -> NDArray[np.float64] | None:
        """Where the face is expected, or `None` if the body there may not be the participant's."""
        after, bar = int(self.times.searchsorted(time)), self.barred[:, 0].searchsorted(time)
        beside = [n for n in (after - 1, after) if 0 <= n < len(self.times)]
        near = [n for n in beside if abs(self.times[n] - time) < _UNSEEN]
        if not near or (bar and time < self.barred[bar - 1, 1]):
            return None
        return np.array([np.interp(time, self.times[near], axis) for axis in self.faces[near].T])


def video_keypoints(source: Source, threads: int) -> Tracked:
    """The participant's joints and face points in each frame, with NaN for what is not seen.

    Raises:
        UserError: If the video cannot be read, shows nobody, or it is not plain whom to follow.
    """
    video = Video(source)
    threads = video.affordable(threads, BLOCK)
    sightings = sight(video, source, threads)
    places = np.flatnonzero(np.diff(video.times, prepend=-1))
    blocks = np.split(places, range(BLOCK, len(places), BLOCK))
    work = partial(_block, sightings=sightings)
    tracked = thread_map(work, video.groups(blocks, threads), threads, ahead=threads + 1)
    times, found, filled = np.empty(len(places)), _unseen(len(places)), 0
    for block in progress(tracked, "pose", total=len(blocks), unit="block"):
        for time, points in zip(*block, strict=True):
            # Each field of an interlaced frame may have a time, but they are one picture.
            if not filled or time > times[filled - 1]:
                times[filled], found[filled] = time, points
                filled += 1
    times, found = times[:filled], found[:filled]
    if np.isnan(found[:, _BODY]).all():
        raise UserError(
            "a face was found, but no body. Give a video that shows the upper body.",
            cause="body not seen",
        )
    face = None if np.isnan(found[:, _FACE]).all() else found[:, _FACE]
    size = video.display.width, video.display.height
    others = tuple(OTHERS), found[:, _OTHERS]
    return Tracked(
        times, found[:, _BODY], face, video.format, *size, *others, sightings.cuts, sightings.looks
    )


def sight(video: Video, source: Source, threads: int) -> Sightings:
    """Where the participant's face is, a few times a second."""
    # The last frame too, as nothing else would show a cut just before the end.
    wanted = np.append(np.arange(video.start, video.end, 1 / _LOOKS_A_SECOND), video.end)
    places = video.nearest(wanted)
    places = places[np.unique(video.times[places], return_index=True)[1]]
    groups = np.split(places, range(_WATCHED, len(places), _WATCHED))
    find_faces = face_finder(video, threads)

    def overlapping() -> Iterator[list[Picture]]:
        before: list[Picture] = []
        for pictures in video.groups(groups, threads):
            yield before + pictures
            before = pictures[-1:]

    def watched(pictures: list[Picture]) -> Watched:
        times = np.array([picture.time for picture in pictures])
        return watch(times, [picture.rgb() for picture in pictures], find_faces, hands=True)

    found = thread_map(watched, overlapping(), threads, ahead=threads + 1)
    parts = progress(found, "finding people", total=len(groups), unit="part")
    times = video.times[places]
    followed = follow_watched(times, parts, source, video, overlap=1)
    seen = np.flatnonzero(followed.chosen >= 0)
    if not len(seen):
        raise UserError(
            "nobody was found in the video. Check that it shows the face, upright and not too "
            "small, and the upper body; or leave the recording out.",
            cause="face not seen",
        )
    faces = np.array([followed.faces[n][followed.chosen[n]] for n in seen])
    cuts = times[followed.cuts].tolist()
    return Sightings(times[seen], faces, _barred(times, followed), cuts, followed.looks)


def _barred(times: NDArray[np.float64], followed: Followed) -> NDArray[np.float64]:
    """A cut may fall on any frame between two sightings, so all of those are barred."""
    # Step n leads to frame n, and one more leads on from the last.
    is_barred = np.append(followed.frozen | followed.cuts, False)
    for first, stop in runs(followed.chosen < 0).tolist():
        ends = [n for n in (first - 1, stop) if 0 <= n < len(times)]
        own = np.array([followed.faces[n][followed.chosen[n]] for n in ends])
        others = np.vstack(followed.faces[first:stop])[:, None]
        is_taken = np.linalg.norm((others - own)[..., :2], axis=2) < (others + own)[..., 2]
        is_barred[first : stop + 1] |= is_taken.any() or followed.upheavals[first : stop + 1].any()
    return np.asarray(np.r_[-np.inf, times, np.inf][runs(is_barred)])


def _unseen(frames: int) -> NDArray[np.float32]:
    return np.full((frames, len(JOINTS) + len(FACE_POINTS) + len(OTHERS), 2), np.nan, np.float32)


def _block(
    pictures: list[Picture], sightings: Sightings
) -> tuple[list[float], NDArray[np.float32]]:
    """The pictures' times, and their joints, face points and other joints as `(T, N, 2)`."""
    points = _unseen(len(pictures))
    pose, mesh = None, None
    for row, picture in zip(points, pictures, strict=True):
        expected = sightings.at(picture.time)
        image = picture.rgb()
        pose = None if expected is None else track_pose(image, expected, pose)
        if expected is None or pose is None:
            mesh = None
            continue
        row[_BODY], row[_OTHERS] = pose.joints, pose.others
        if mesh := track_mesh(image, expected, mesh):
            face = mesh.points[list(MESH_VERTICES.values()), :2]
            row[_FACE] = np.where(on_picture(face, image)[:, None], face, np.nan)
    return [picture.time for picture in pictures], points


def track_pose(
    image: NDArray[np.uint8], face: NDArray[np.float64], before: Pose | None
) -> Pose | None:
    """The body whose head is at `face`, starting from its pose in the frame before, if any."""
    pose = before and find_pose(image, before.square)
    if pose and is_at(pose.head, face):
        return pose
    pose = find_pose(image, body_square(*face))
    for _ in range(_SETTLING):
        pose = pose and find_pose(image, pose.square)
    return pose if pose and is_at(pose.head, face) else None
