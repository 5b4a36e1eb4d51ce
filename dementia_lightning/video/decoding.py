"""Decoding the wanted frames of a file, and as few others as can be.

The file is read straight through, and never sought in: seeking lands in the wrong place in several
containers, while passing over a packet costs a thousandth of decoding it.
"""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain, count, groupby
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.filter import Graph
from numpy.typing import NDArray

from dementia_lightning.parallel import thread_map
from dementia_lightning.video.container import opened
from dementia_lightning.video.runs import Run, packets_of, runs_in_memory, runs_of
from dementia_lightning.video.timeline import Timeline

_STAND_IN = 2
"""How many places away a frame may be that stands in for one which the decoder does not give."""
_MAX_FRAME_THREADS = 8


class DamageError(Exception):
    """A frame did not decode cleanly."""


class _FalseKeyframeError(Exception):
    """A keyframe gave no picture. A live stream's may only begin to refresh it, strip by strip."""


def decode(
    path: Path, timeline: Timeline, wanted: NDArray[np.intp], threads: int, *, interlaced: bool
) -> Iterator[av.VideoFrame]:
    """One frame for each of the `wanted` numbers, which never decrease. Its `pts` is its number."""
    given = 0
    try:
        for frame in _from_keyframes(path, timeline, wanted, threads, interlaced):
            given += 1
            yield frame
    except _FalseKeyframeError:
        straight = replace(timeline, entries=np.full_like(timeline.entries, timeline.entries[0]))
        yield from _from_keyframes(path, straight, wanted[given:], threads, interlaced)


def _from_keyframes(
    path: Path, timeline: Timeline, wanted: NDArray[np.intp], threads: int, interlaced: bool
) -> Iterator[av.VideoFrame]:
    """Short runs are decoded side by side, as FFmpeg's own threads mostly wait for each other."""
    runs = runs_of(timeline, wanted, interlaced)
    with opened(path) as (container, stream):
        fed = zip(runs, packets_of(runs, container, stream), strict=True)
        codec = stream.codec_context
        held = min(2 * threads, runs_in_memory(runs, codec.width * codec.height))
        if min(threads, held, len(runs)) > 1:
            decoder = _Decoder(path, timeline, wanted, interlaced, threads=1)
            read = ((run, list(packets)) for run, packets in fed)
            made = thread_map(lambda job: list(decoder.frames(*job)), read, threads, ahead=held)
            yield from chain.from_iterable(made)
        else:
            decoder = _Decoder(path, timeline, wanted, interlaced, min(threads, _MAX_FRAME_THREADS))
            for run, packets in fed:
                yield from decoder.frames(run, packets)


class _Decoder(threading.local):
    """Decodes one run after another. Each thread that uses it gets a codec of its own."""

    def __init__(
        self,
        path: Path,
        timeline: Timeline,
        wanted: NDArray[np.intp],
        interlaced: bool,
        threads: int,
    ) -> None:
        self._timeline, self._interlaced = timeline, interlaced
        self._needed = np.full(len(timeline.frames), interlaced or timeline.counted)
        self._needed[timeline.packets[wanted]] = True
        with opened(path) as (_, stream):
            self._codec = stream.codec_context
        self._codec.thread_type, self._codec.thread_count = "FRAME", threads

    def frames(self, run: Run, packets: Iterable[Any]) -> Iterator[av.VideoFrame]:
        timeline, codec = self._timeline, self._codec
        frames = _decoded(codec, enumerate(packets, run.first), timeline, self._needed)
        keyframe = max(0, int(timeline.frames[run.first]))
        if run.first != timeline.entries[0]:
            frames = _starting_at(keyframe, frames)
        if timeline.counted:
            frames = _renumbered(frames, keyframe)
        yield from _picked(_deinterlaced(frames) if self._interlaced else frames, run.frames)
        codec.flush_buffers()


def first_damage(path: Path, timeline: Timeline, frame: int) -> int:
    """The first packet that does not decode cleanly, from the keyframe before `frame` on."""
    first, last = int(timeline.entries[frame]), 0
    with opened(path) as (container, stream):
        decoder = stream.codec_context
        decoder.thread_count = 1
        [packets] = packets_of(
            [Run(np.array([frame]), first, len(timeline.frames))], container, stream
        )
        for number, packet in enumerate(chain(packets, [None]), first):
            if packet is not None:
                packet.pts = number
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:
                return number
            for decoded in frames:
                if decoded.is_corrupt:
                    return decoded.pts or 0
                last = max(last, decoded.pts or 0)
    return last + 1


def _decoded(
    decoder: Any, packets: Iterable[tuple[int, Any]], timeline: Timeline, needed: NDArray[np.bool_]
) -> Iterator[av.VideoFrame]:
    def sent() -> Iterator[Any]:
        for number, packet in packets:
            # The decoder hands this on to the frame, whatever the file's own stamps are like.
            packet.pts = int(timeline.frames[number])
            decoder.skip_frame = "DEFAULT" if needed[number] else "NONREF"
            yield packet
        yield None

    try:
        for frame in chain.from_iterable(map(decoder.decode, sent())):
            if frame.is_corrupt:
                raise DamageError
            if frame.pts is not None and frame.pts >= 0:
                yield frame
    except av.FFmpegError as error:
        raise DamageError from error


def _starting_at(keyframe: int, frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    first = next(frames, None)
    if first is None or (first.pts or 0) > keyframe:
        raise _FalseKeyframeError
    return chain([first], frames)


def _renumbered(frames: Iterable[av.VideoFrame], first: int) -> Iterator[av.VideoFrame]:
    for frame, number in zip(frames, count(first)):
        frame.pts = number
        yield frame


def _deinterlaced(frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """Each frame's first field, filled in from the fields around it."""
    for (width, height, form), alike in groupby(
        frames, lambda f: (f.width, f.height, f.format.name)
    ):
        graph = Graph()
        graph.threads = 1
        source = graph.add_buffer(width=width, height=height, format=form, time_base=Fraction(1))
        bwdif = graph.add("bwdif", "mode=send_frame:deint=interlaced")
        graph.link_nodes(source, bwdif, graph.add("buffersink")).configure()
        for frame in chain(alike, [None]):
            graph.vpush(frame)
            with suppress(BlockingIOError, EOFError):
                while True:
                    whole = graph.vpull()
                    whole.pts = (whole.pts or 0) // 2  # The filter counts in fields.
                    yield whole


def _picked(frames: Iterator[av.VideoFrame], wanted: NDArray[np.intp]) -> Iterator[av.VideoFrame]:
    """The wanted frames. A packet with no frame of its own, like a second field, gets the next."""
    frame = next(frames, None)
    for number in wanted.tolist():
        while frame is not None and (frame.pts or 0) < number and (later := next(frames, None)):
            frame = later
        if frame is None or abs((frame.pts or 0) - number) > _STAND_IN:
            raise DamageError
        yield frame
    # Damage in a frame that these refer to may come to light only after them.
    deque(frames, maxlen=0)
