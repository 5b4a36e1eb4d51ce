"""Telling the participant's speech in a video by whether their lips move."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation

from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.features.speech.activity import Flags, bridged, lasting, runs
from dementia_lightning.features.speech.speaker import UNCLEAR, WHERE
from dementia_lightning.landmarks.faces import FaceFinder, face_finder
from dementia_lightning.landmarks.mesh import Mesh, is_at, track_mesh
from dementia_lightning.landmarks.watching import Watched, follow_watched, watch
from dementia_lightning.parallel import thread_map
from dementia_lightning.progress import progress
from dementia_lightning.sound.reader import STEP
from dementia_lightning.video.pictures import Picture
from dementia_lightning.video.reader import Video

Signal = NDArray[np.float64]

_FPS, _LOOKS_A_FACE, _GROUP = 15, 3, 30
"""The mouth is measured 15 times a second, and faces are looked for at every third of those."""
_FEWEST_FPS = 9
_HEIGHT, _WIDTH, _EYES = [0, 17], [61, 291], [33, 263]
"""Vertices of MediaPipe's mesh."""
_AROUND = 0.3
_MOVING = 0.1
"""Lips speak if they pass this speed, in eye spans a second, both before and after a moment."""
_TIMES_AT_REST = 2.0
_HELD, _SHORTEST = 0.5, 0.3
_LEAST_SHARE = 0.05
_OTHERWISE = f"{WHERE} to the participant's channel, to their label in a transcript, or to `alone`."


def mouth_shapes(source: Source, frames: int, threads: int) -> Signal:
    """`(frames, 2)`: the participant's mouth's height and width at each frame of the sound."""
    video = Video(source)
    if video.fps < _FEWEST_FPS:
        raise UserError(
            f"at {video.fps:.0f} frames a second, lips cannot tell who speaks. {_OTHERWISE}",
            cause=UNCLEAR,
        )
    wanted = np.arange(video.start, video.end, 1 / min(_FPS, video.fps))
    places = np.unique(video.nearest(wanted))
    threads = video.affordable(threads, 2 * _GROUP)
    work = partial(_everyone, find_faces=face_finder(video, threads))
    shapes, counts = bytearray(), list[int]()  # Small arrays would keep pictures' memory in use.
    groups = np.split(places, range(_GROUP, len(places), _GROUP))

    def watched() -> Iterator[Watched]:
        with closing(video.groups(groups, threads)) as pictures:
            found = thread_map(work, pictures, threads, ahead=threads + 1)
            for seen, mouths in progress(found, "lips", total=len(groups), unit="part"):
                shapes.extend(mouths.tobytes())
                counts.extend(map(len, seen.faces))
                yield seen

    times = video.times[places]
    followed = follow_watched(times[::_LOOKS_A_FACE], watched(), source, video)
    is_seen = (followed.chosen >= 0) & ~followed.frozen
    own = np.full((len(counts), _LOOKS_A_FACE, 2), np.nan)
    rows = (np.cumsum(counts) - counts + followed.chosen)[is_seen]
    own[is_seen] = np.frombuffer(shapes).reshape(-1, _LOOKS_A_FACE, 2)[rows]
    moments = video.start + (np.arange(frames) + 0.5) * STEP
    found = np.column_stack(
        [np.interp(moments, times, s[: len(times)]) for s in own.reshape(-1, 2).T]
    )
    found[abs(video.times[video.nearest(moments)] - moments) > 2 / _FEWEST_FPS] = np.nan
    return found


def _everyone(pictures: list[Picture], find_faces: FaceFinder) -> tuple[Watched, Signal]:
    """The faces in every third picture, and each one's mouth in that picture and the next two."""
    images = [picture.rgb() for picture in pictures]
    times = np.array([picture.time for picture in pictures])
    seen = watch(times[::_LOOKS_A_FACE], images[::_LOOKS_A_FACE], find_faces)
    mouths = np.full((sum(map(len, seen.faces)), _LOOKS_A_FACE, 2), np.nan)
    rows, before = iter(mouths), list[Mesh]()
    for number, faces in enumerate(seen.faces):
        latest = []
        for face, row in zip(faces, rows, strict=False):
            mesh = next((m for m in before if is_at(m.points[1, :2], face)), None)
            for shape, image in zip(row, images[number * _LOOKS_A_FACE :], strict=False):
                if mesh := track_mesh(image, face, mesh):
                    spans = np.diff(mesh.points[[_HEIGHT, _WIDTH, _EYES]], axis=1)[:, 0]
                    *sides, eyes = np.linalg.norm(spans, axis=1)
                    shape[:] = sides / eyes
            latest += [mesh] if mesh else []
        before = latest
    return seen, mouths


def speaking(shapes: Signal, speech: Flags) -> tuple[Flags, Flags]:
    """The frames of `speech` in which the lips speak, and all those in which they are seen."""
    speed = pd.Series(np.linalg.norm(np.diff(shapes, axis=0, prepend=np.nan), axis=1) / STEP)
    reach = round(_AROUND / STEP)
    before, after = (
        way.rolling(reach, min_periods=reach // 3).mean().sort_index().to_numpy()
        for way in (speed, speed[::-1])
    )
    movement = np.fmin(before, after)
    is_seen = np.isfinite(movement) & np.isfinite(shapes[:, 0])
    if not (speech & is_seen).any():
        raise UserError(
            f"no face is seen while anyone speaks, so lips cannot tell who does. {_OTHERWISE}",
            cause=UNCLEAR,
        )
    # Chewing, a tremor or a coarse picture move the lips in silence too.
    at_rest = movement[is_seen & ~binary_dilation(speech, iterations=reach)]
    least = max(_MOVING, _TIMES_AT_REST * np.median(at_rest) if len(at_rest) * STEP >= 1 else 0)
    own = speech & is_seen & (movement > least)
    for start, stop in runs(speech):
        own[start:stop] = bridged(own[start:stop], _HELD)
    own = lasting(own, _SHORTEST)
    if own.sum() < _LEAST_SHARE * (speech & is_seen).sum():
        raise UserError(
            f"the participant's lips do not move with the speech. {_OTHERWISE}", cause=UNCLEAR
        )
    return own, is_seen
