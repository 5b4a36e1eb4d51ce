"""Which of a file's packets the wanted frames need, as runs that each start at a keyframe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from dementia_lightning.video.timeline import REORDERED, Timeline, stored_packets

_HELD_PIXELS = 3e8
_PACKETS_A_FRAME = 10
"""How many take as much memory as one decoded frame, at a high bit rate."""


@dataclass(frozen=True)
class Run:
    """Wanted frames that are decoded in one go, from packet `first` up to packet `stop`."""

    frames: NDArray[np.intp]
    first: int
    stop: int


def runs_of(timeline: Timeline, wanted: NDArray[np.intp], interlaced: bool) -> list[Run]:
    """`wanted`, split wherever starting again from a keyframe passes over a packet."""
    # A counted frame may be stored after its place, and a second field in the next packet.
    stops = timeline.packets[wanted] + 1 + (REORDERED if timeline.counted else interlaced)
    stops = np.maximum.accumulate(stops).clip(max=len(timeline.frames))
    # Deinterlacing reads a frame's neighbours, so a short gap is worth decoding.
    margin = 2 if interlaced else 0
    restarts = np.flatnonzero(timeline.entries[wanted[1:]] > stops[:-1] + margin) + 1
    parts = zip(np.split(wanted, restarts), np.split(stops, restarts), strict=True)
    return [
        Run(own, int(timeline.entries[own[0]]), int(ends[-1])) for own, ends in parts if len(own)
    ]


def runs_in_memory(runs: Sequence[Run], pixels: int) -> int:
    """How many runs may be held whole, as packets and as frames of so many pixels."""
    frames = (len(run.frames) + (run.stop - run.first) / _PACKETS_A_FRAME for run in runs)
    return int(_HELD_PIXELS / max(max(frames, default=1) * pixels, 1))


def packets_of(
    runs: Sequence[Run], container: InputContainer, stream: av.VideoStream
) -> Iterator[Iterator[Any]]:
    """Each run's packets, which must be read to their end before the next run's."""
    packets, position = _with_settings(stored_packets(container, stream)), 0
    for run in runs:
        yield islice(packets, run.first - position, run.stop - position)
        position = run.stop


def _with_settings(packets: Iterator[Any]) -> Iterator[Any]:
    """Give every keyframe the codec's settings. Clips joined in a MOV state them only once."""
    settings = None
    for packet in packets:
        if packet.is_keyframe and packet.has_sidedata("new_extradata"):
            settings = packet.get_sidedata("new_extradata")
        elif packet.is_keyframe and settings is not None:
            packet.set_sidedata(settings)
        yield packet
