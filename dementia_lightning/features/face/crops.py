"""Where a video's segments lie, and the participant's face in each."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.features.face.measures import CROP_FACES
from dementia_lightning.landmarks.faces import FaceFinder, face_finder, look_closer
from dementia_lightning.landmarks.looks import Looks
from dementia_lightning.landmarks.tracks import people
from dementia_lightning.landmarks.watching import Watched, follow_watched, watch
from dementia_lightning.parallel import thread_map
from dementia_lightning.progress import progress
from dementia_lightning.video.crops import Square
from dementia_lightning.video.pictures import Picture
from dementia_lightning.video.reader import Video

FPS = 5
FRAMES = 10
_BOX_FRAMES = (2, 7)


@dataclass(frozen=True)
class Segment:
    """Its place among the wanted segments, and its frames' places in the video's `times`."""

    index: int
    places: NDArray[np.intp]


@dataclass(frozen=True)
class Crops:
    """The segments that can be made, and each one's `(FRAMES, S, S, 3)` RGB images in turn.

    `faces` has each segment's x, y and size of the face, if one was looked for, and `looks` a few
    of the participant's.
    """

    segments: list[Segment]
    images: Iterator[NDArray[np.uint8]]
    faces: NDArray[np.float64] | None = None
    looks: Looks | None = None


def spread(video: Video, most: int) -> tuple[list[Segment], int]:
    """Evenly spread segments, less those with a gap in time, and how many were wanted."""
    seconds = video.end - video.start
    ticks = math.ceil(seconds * FPS - 0.01)
    wanted = min(most, ticks // FRAMES)
    if not wanted:
        raise UserError(
            f"there is only {seconds:.1f} s of video, and a segment takes {FRAMES / FPS:g} s. "
            "Give a longer recording, or widen `start` and `end`.",
            cause="too short",
        )
    segments = []
    for index in range(wanted):
        first = ((2 * index + 1) * ticks - wanted * FRAMES) // (2 * wanted)
        times = video.start + (first + np.arange(FRAMES)) / FPS
        places = video.nearest(times)
        is_near = abs(video.times[places] - times) <= 0.5 / FPS + 0.002
        if is_near.all() and np.diff(video.times[places]).all():
            segments.append(Segment(index, places))
    if not segments:
        raise UserError(
            f"every segment has a gap in time: the video has {video.fps:.1f} frames a second, and "
            f"a steady {FPS} are needed. Give the recording at its original frame rate.",
            cause="gaps in time",
        )
    return segments, wanted


@contextmanager
def whole_frames(video: Video, segments: list[Segment], size: int, threads: int) -> Iterator[Crops]:
    """Each segment's whole picture, squeezed into a square."""

    def squeezed(pictures: list[Picture]) -> NDArray[np.uint8]:
        small = [cv2.resize(p.rgb(), (size, size), interpolation=cv2.INTER_AREA) for p in pictures]
        return np.asarray(small, np.uint8)

    with closing(video.groups([segment.places for segment in segments], threads)) as groups:
        yield Crops(segments, map(squeezed, groups))


@contextmanager
def face_crops(
    video: Video, source: Source, segments: list[Segment], size: int, threads: int, scratch: Path
) -> Iterator[Crops]:
    """The participant's face in each segment that shows it live in every frame, with no cut.

    Who the participant is can be told only at the end, and decoding is too slow to do twice. So
    everyone's crops are kept in a temporary file in `scratch` until then.
    """
    threads = video.affordable(threads, 2 * FRAMES)
    groups = video.groups([segment.places for segment in segments], threads)
    work = partial(_everyone, find_faces=face_finder(video, threads), size=size)
    found = thread_map(work, groups, threads, ahead=threads + 1)
    offsets: dict[tuple[int, tuple[int, ...]], int] = {}
    with tempfile.TemporaryFile(dir=scratch) as waiting:

        def keep_crops() -> Iterator[Watched]:
            bar = progress(found, "finding faces", total=len(segments), unit="segment")
            for number, (watched, crops) in enumerate(bar):
                yield watched
                for choices, crop in crops.items():
                    offsets[number, choices] = waiting.tell()
                    np.save(waiting, crop)

        times = video.times[np.concatenate([segment.places for segment in segments])]
        followed = follow_watched(times, keep_crops(), source, video)
        faces, chosen = followed.faces, followed.chosen
        keys = enumerate(map(tuple, chosen.reshape(-1, FRAMES).tolist()))
        whole = {key[0]: offsets[key] for key in keys if key in offsets}
        if not whole:
            raise _no_face(int((chosen >= 0).sum()), len(chosen))
        is_spoilt = (followed.cuts | followed.frozen).reshape(-1, FRAMES)[:, 1:]
        usable = {number: offset for number, offset in whole.items() if not is_spoilt[number].any()}
        if not usable:
            raise UserError(
                f"the picture freezes or cuts in every {FRAMES / FPS:g} s segment that shows the "
                "participant. Give a recording that runs smoothly, or leave this one out.",
                cause="frozen or cut",
            )

        def load(offset: int) -> NDArray[np.uint8]:
            waiting.seek(offset)
            return np.asarray(np.load(waiting))

        middles = [number * FRAMES + FRAMES // 2 for number in usable]
        boxes = np.array([faces[frame][chosen[frame]] for frame in middles])
        made = [segments[number] for number in usable]
        yield Crops(made, map(load, usable.values()), boxes, followed.looks)


def _everyone(
    pictures: list[Picture], find_faces: FaceFinder, size: int
) -> tuple[Watched, dict[tuple[int, ...], NDArray[np.uint8]]]:
    """What a segment shows, and the crops of those seen throughout, by their place in a frame."""
    images = [picture.rgb() for picture in pictures]
    times = np.array([picture.time for picture in pictures])
    watched = watch(times, images, find_faces)
    faces, crops = watched.faces, {}
    for person in people(times, faces):
        if len(person) == FRAMES:
            choices = tuple(person[frame] for frame in range(FRAMES))
            # One box for the segment, so that the detector's jitter is not motion.
            boxes = [look_closer(images[n], faces[n][choices[n]]) for n in _BOX_FRAMES]
            x, y, side = np.mean(boxes, axis=0)
            square = Square(x, y, CROP_FACES * side)
            crops[choices] = np.stack([square.cut(image, size) for image in images])
    return watched, crops


def _no_face(seen: int, frames: int) -> UserError:
    cause = (
        f"the participant's face is in only {seen} of the {frames} frames that were looked at, "
        f"and never for a whole segment of {FRAMES / FPS:g} s"
        if seen
        else f"no face was found in the {frames} frames that were looked at"
    )
    return UserError(
        f"{cause}. Check that the video shows the face upright and not too small, set `start` and "
        "`end` to a part that does, or leave the recording out.",
        cause="face not seen",
    )
