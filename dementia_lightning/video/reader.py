"""A video file, as pictures at wanted times."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.video.container import damaged, opened
from dementia_lightning.video.pictures import Display, Picture
from dementia_lightning.video.timeline import read_timeline, require_end

if TYPE_CHECKING:
    import av

_HELD_BYTES = 2e9


class Video:
    """The part of a video between its source's `start` and `end`, with any mirroring undone.

    Attributes:
        format: The container and codec.
        start: Seconds from the file's first frame at which the part begins.
        end: Seconds at which it ends.
        times: The seconds of each of its frames.
        display: The size of its pictures.
    """

    def __init__(self, source: Source) -> None:
        self._path, self.start = source.path, source.start or 0.0
        with opened(source.path) as (container, stream):
            self._timeline = timeline = read_timeline(container, stream, source.end)
            kind = container.format.name.partition(",")[0].replace("mov", "mp4")
            self.format = f"{kind}/{stream.codec_context.codec.canonical_name}"
            pixel_aspect = float(stream.sample_aspect_ratio or 1)
        require_end(source.end, timeline.seconds)
        self.end = timeline.seconds if source.end is None else min(source.end, timeline.seconds)
        self.end = min(self.end, self.start + (source.first_seconds or np.inf))
        self._first, stop = timeline.times.searchsorted([self.start, self.end]).tolist()
        self.times = timeline.times[self._first : stop]
        if not len(self.times):
            raise UserError(
                f"there is no frame from {self.start:g} s to {self.end:g} s. "
                "Check `start` and `end`, which are in seconds, against the video's length.",
                cause="too short",
            )
        self._interlaced = False
        [first] = self._frames(np.zeros(1, np.intp), threads=1)
        self._interlaced = first.interlaced_frame
        self.display = Display.of(first, pixel_aspect, source.mirrored)

    @property
    def fps(self) -> float:
        """The mean number of frames a second."""
        return len(self.times) / (self.end - self.start)

    def nearest(self, times: NDArray[np.float64]) -> NDArray[np.intp]:
        """The place in `self.times` of the frame nearest to each time; the earlier of two."""
        halfway = (self.times[:-1] + self.times[1:]) / 2
        return np.asarray(halfway.searchsorted(times - 1e-3), np.intp)

    def pictures(self, places: NDArray[np.intp], threads: int = 1) -> Generator[Picture]:
        """The pictures at these places in `self.times`, which must never decrease.

        Raises:
            UserError: If one is damaged, or is made from one that is.
        """
        with closing(self._frames(places, threads)) as frames:
            for frame in frames:
                number = min(frame.pts or 0, len(self._timeline.times) - 1)
                yield Picture(float(self._timeline.times[number]), frame, self.display)

    def groups(self, places: Iterable[NDArray[np.intp]], threads: int) -> Generator[list[Picture]]:
        """`pictures` for one group of places after another, in one pass over the file."""
        groups = list(places)
        with closing(self.pictures(np.concatenate(groups), threads)) as pictures:
            for group in groups[:-1]:
                yield list(islice(pictures, len(group)))
            yield list(pictures)

    def affordable(self, threads: int, pictures: int) -> int:
        """How many of the `threads` may each hold so many pictures, so that memory is bounded."""
        each = pictures * self.display.width * self.display.height * 3
        return max(1, min(threads, int(_HELD_BYTES / each)))

    def _frames(self, places: NDArray[np.intp], threads: int) -> Generator[av.VideoFrame]:
        from dementia_lightning.video.decoding import DamageError, decode, first_damage

        path, timeline = self._path, self._timeline
        try:
            yield from decode(
                path, timeline, places + self._first, threads, interlaced=self._interlaced
            )
        except DamageError:
            sound = timeline.sound_until(first_damage(path, timeline, self._first))
            raise damaged(sound, timeline.seconds) from None
