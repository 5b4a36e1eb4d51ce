"""Decoding the wanted frames of a file, and as few others as can be.

The file is read straight through, and never sought in: seeking lands in the wrong place in several
containers, while passing over a packet costs a thousandth of decoding it.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, count, groupby, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.filter import Graph
from numpy.typing import NDArray

from dementia_lightning.video.container import opened
from dementia_lightning.video.timeline import REORDERED, Timeline, stored_packets

_STAND_IN = 2
"""How many places away a frame may be that stands in for one which the decoder does not give."""


class DamageError(Exception):
    """A frame did not decode cleanly."""


def decode(
    path: Path, timeline: Timeline, wanted: NDArray[np.intp], threads: int, *, interlaced: bool
) -> Iterator[av.VideoFrame]:
    """One frame for each of the `wanted` numbers, which never decrease. Its `pts` is its number."""
    needed = np.zeros(len(timeline.frames), bool)
    needed[timeline.packets[wanted]] = True
    if interlaced or timeline.counted:
        needed[:] = True
    with opened(path) as (container, stream):
        decoder = stream.codec_context
        decoder.thread_type, decoder.thread_count = "FRAME", threads
        packets, position = stored_packets(container, stream), 0
        for run in _runs(timeline, wanted):
            first, last = _span(timeline, run, interlaced)
            numbered = enumerate(islice(packets, first - position, last + 1 - position), first)
            frames = _decoded(decoder, numbered, timeline, needed)
            if timeline.counted:
                frames = _renumbered(frames, max(0, int(timeline.frames[first])))
            yield from _picked(_deinterlaced(frames) if interlaced else frames, run)
            decoder.flush_buffers()
            position = last + 1


def first_damage(path: Path, timeline: Timeline, frame: int) -> int:
    """The first packet that does not decode cleanly, from the keyframe before `frame` on."""
    first, last = int(timeline.entries[frame]), 0
    with opened(path) as (container, stream):
        decoder = stream.codec_context
        decoder.thread_count = 1
        packets = chain(
            islice(stored_packets(container, stream), first, len(timeline.frames)), [None]
        )
        for number, packet in enumerate(packets, first):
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


def _span(timeline: Timeline, run: NDArray[np.intp], interlaced: bool) -> tuple[int, int]:
    """The first and last packet that are fed to the decoder for a run of frames."""
    # A counted frame may be stored after its place, and a second field in the next packet.
    last = int(timeline.packets[run].max()) + (REORDERED if timeline.counted else interlaced)
    return int(timeline.entries[run[0]]), min(last, len(timeline.frames) - 1)


def _runs(timeline: Timeline, wanted: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """`wanted`, split wherever it is shorter to start again from a keyframe."""
    reached = np.maximum.accumulate(timeline.packets[wanted]) + REORDERED
    restarts = np.flatnonzero(timeline.entries[wanted[1:]] > reached[:-1]) + 1
    return np.split(wanted, restarts) if len(wanted) else []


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
