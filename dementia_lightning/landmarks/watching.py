"""Everyone's faces in a video, with their looks, and where the picture cuts or freezes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks import changes
from dementia_lightning.landmarks.faces import FaceFinder, find_faces
from dementia_lightning.landmarks.following import follow
from dementia_lightning.landmarks.identity import Appearance, thinned
from dementia_lightning.landmarks.looks import SIZE, Looks, look_of, may_be_one
from dementia_lightning.landmarks.tracks import (
    MAX_JUMP,
    MAX_STEP,
    Candidates,
    Sighting,
    distances,
    tracks_of,
)
from dementia_lightning.video.reader import Video

_JUMP = 0.15
"""The least that a head moves in a reframing, in the sizes of `tracks.distances`."""
_HEAD = 2.2
"""The side of a square that holds a head, in faces."""
_KEPT_LOOKS = 8


@dataclass
class Watched:
    """What a few pictures in a row show. A step leads to a frame from the one before it.

    Attributes:
        faces: Each frame's.
        looks: At the ends of each track, and on both sides of a doubtful step.
        changes: How much the picture around a head changed in the step to it.
        replaced: The heads that took another's place in a step, with that other.
        upheavals: The frames at which a head jumped or left, and the whole picture changed; and
            those of a dissolve.
    """

    faces: list[Candidates]
    looks: dict[Sighting, Looks] = field(default_factory=dict)
    changes: dict[Sighting, float] = field(default_factory=dict)
    replaced: dict[Sighting, Sighting] = field(default_factory=dict)
    upheavals: set[int] = field(default_factory=set)


def watch(
    times: NDArray[np.float64],
    images: Sequence[changes.Image],
    finder: FaceFinder,
    *,
    hands: bool = False,
) -> Watched:
    """Watch about 2 s of pictures. With `hands`, a change anywhere in their reach counts."""
    seen = _less_dissolves(images, [finder(image) for image in images])

    @cache
    def look(frame: int, choice: int) -> Looks | None:
        found = look_of(images[frame], seen.faces[frame][choice])
        if found is not None:
            seen.looks[frame, choice] = found
        return found

    for frame in (np.flatnonzero(np.diff(times) <= MAX_STEP) + 1).tolist():
        pair, before = (images[frame - 1], images[frame]), seen.faces[frame - 1]
        moves = distances(seen.faces[frame], before)
        nearest = [moves.min(axis=axis, initial=np.inf) for axis in (0, 1)]
        heads = np.vstack(seen.faces[frame - 1 : frame + 1])
        if (np.concatenate(nearest) > _JUMP).any() and changes.is_upheaval(*pair, heads):
            seen.upheavals.add(frame)
        for choice in np.flatnonzero(nearest[1] < MAX_JUMP).tolist():
            earlier = int(moves[choice].argmin())
            x, y, size = before[earlier]
            head = changes.patches(pair, x, y, _HEAD * size)
            parts = [head, changes.patches(pair, x, y + 1.5 * size, 6 * size)] if hands else [head]
            seen.changes[frame, choice] = max(changes.change(*part) for part in parts)
            if (strangeness := changes.strangeness(*head)) >= changes.FAMILIAR:
                old, new = look(frame - 1, earlier), look(frame, choice)
                slack = 1.5 * max(0, changes.STRANGE - strangeness)
                if old is None or new is None or not may_be_one(old[None], new[None], slack):
                    seen.replaced[frame, choice] = frame - 1, earlier
    for track in tracks_of(times, seen.faces, seen.changes.keys() - seen.replaced.keys()):
        for order in (list(track.choices.items()), reversed(track.choices.items())):
            next((at for at in order if look(*at) is not None), None)
    return seen


def _less_dissolves(images: Sequence[changes.Image], faces: list[Candidates]) -> Watched:
    """A face that is half one person's and half another's would join the two."""
    seen, last = Watched(list(faces)), len(images) - 1
    fading = [
        (frame, np.array([[x, y, size]]))
        for frame in range(1, last)
        for x, y, size in faces[frame]
        if changes.is_fading(changes.patches(images[frame - 1 : frame + 2], x, y, _HEAD * size))
    ]
    # A slow blink can pass for one step of a dissolve. The ends may hide a second step.
    frames = {0, last, *(frame for frame, _ in fading)}
    for frame, head in fading:
        for n in (frame - 1, frame, frame + 1) if frames & {frame - 1, frame + 1} else ():
            seen.faces[n] = seen.faces[n][distances(seen.faces[n], head)[:, 0] > 1]
            seen.upheavals.add(n)
    return seen


@dataclass(frozen=True)
class Followed:
    """The participant in a video's frames.

    Attributes:
        faces: Everyone's, in each frame.
        chosen: Which of them is the participant, or -1.
        cuts: Whether the picture has been reframed since the participant was last seen.
        frozen: Whether the step to the frame lies in a freeze.
        upheavals: As in `Watched`.
        looks: A few of the participant's.
    """

    faces: list[Candidates]
    chosen: NDArray[np.intp]
    cuts: NDArray[np.bool_]
    frozen: NDArray[np.bool_]
    upheavals: NDArray[np.bool_]
    looks: Looks


def follow_watched(
    times: NDArray[np.float64],
    parts: Iterable[Watched],
    source: Source,
    video: Video,
    *,
    overlap: int = 0,
) -> Followed:
    """Follow the participant through parts, each of which repeats `overlap` frames of the last.

    Raises:
        UserError: If it is not plain who the participant is.
    """
    seen = _joined(parts, overlap)
    unbroken = seen.changes.keys() - seen.replaced.keys()
    appearance = Appearance(seen.looks, unbroken, seen.replaced, _named(source))
    picture = video.display.width, video.display.height
    chosen = follow(
        times, seen.faces, source.subject, picture, flipped=source.mirrored, appearance=appearance
    )
    own = [(frame, choice) for frame, choice in enumerate(chosen.tolist()) if choice >= 0]
    cuts, frozen, upheavals = np.zeros((3, len(times)), bool)
    upheavals[list(seen.upheavals)] = True
    frames = np.flatnonzero(chosen >= 0)
    heads = np.reshape([seen.faces[frame][choice] for frame, choice in own], (-1, 3))
    cuts[frames[1:]] = _jumps(heads) & (np.diff(upheavals.cumsum()[frames]) > 0)
    steps = {at[0]: seen.changes[at] for at in own if at in seen.changes}
    frozen[list(steps)] = changes.frozen(np.array(list(steps.values())))
    # The steps on both sides hold the rest of a freeze, and the jump with which it ends.
    frozen = np.convolve(frozen, [True] * 3)[1:-1]
    looks = np.reshape([seen.looks[at] for at in own if at in seen.looks], (-1, SIZE))
    kept = thinned(range(len(looks)), _KEPT_LOOKS)
    return Followed(seen.faces, chosen, cuts, frozen, upheavals, looks[kept].astype(np.float32))


def _named(source: Source) -> Looks | None:
    """If `subject` is a time, the look of the face that is then alone, or much the largest."""
    if not isinstance(subject := source.subject, float | int):
        return None
    try:
        # The time may lie outside the part that is used, as it does in `check`.
        moment = Video(replace(source, start=max(0, subject - 0.5), end=subject + 0.1))
    except UserError:
        return None
    [picture] = moment.pictures(moment.nearest(np.array([subject])))
    faces = find_faces(image := picture.rgb(), tiled=True)
    large = faces[faces[:, 2] > faces[:, 2].max(initial=0) / 2]
    return look_of(image, large[0]) if len(large) == 1 else None


def _jumps(heads: Candidates) -> NDArray[np.bool_]:
    """Which steps of a head stand out from the two beside them. A walk's or a pan's do not."""
    moves = np.array([distances(heads[[n]], heads[[n + 1]]).item() for n in range(len(heads) - 1)])
    beside = np.pad(moves, 1)
    return np.asarray(moves > np.maximum(_JUMP, 2 * np.maximum(beside[:-2], beside[2:])))


def _joined(parts: Iterable[Watched], overlap: int) -> Watched:
    """The parts as one. It keeps no small array while frames are still being decoded.

    glibc puts small arrays in the gaps beside FFmpeg's aligned pictures, whose memory it then
    never uses again: up to a picture's worth for each array.
    """
    whole, faces, looks, looked_at = Watched([]), list[object](), bytearray(), list[Sighting]()
    for part in parts:
        repeated = overlap if faces else 0
        first = len(faces) - repeated
        faces += [heads.tolist() for heads in part.faces[repeated:]]
        looked_at += [(first + frame, choice) for frame, choice in part.looks]
        looks += b"".join(look.tobytes() for look in part.looks.values())
        whole.changes |= {(first + n, k): change for (n, k), change in part.changes.items()}
        for (frame, choice), (_, earlier) in part.replaced.items():
            whole.replaced[first + frame, choice] = first + frame - 1, earlier
        whole.upheavals |= {first + frame for frame in part.upheavals}
    whole.faces = [np.array(heads, np.float64).reshape(-1, 3) for heads in faces]
    whole.looks = dict(
        zip(looked_at, np.frombuffer(looks, np.float32).reshape(-1, SIZE), strict=True)
    )
    return whole
