"""When each frame is shown, read from the packets without decoding them.

Declared rates and frame counts are often wrong, so only timestamps are believed.
"""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.errors import UserError
from dementia_lightning.video.container import damaged, opened, require_length

if TYPE_CHECKING:
    import av
    from av.container import InputContainer

REORDERED = 4
"""How many places after its turn to be shown a frame is stored, at most."""
_READ_PAST_END = 5.0
"""Seconds. Packets are stored out of order, but never by this much."""
_MAY_LACK = 0.5
"""Seconds by which a whole file may be shorter than it says."""
_ONE_LENGTH = ("matroska", "asf", "flv", "mxf")
"""Containers that declare one length for all their streams, from time zero."""


@dataclass(frozen=True)
class Timeline:
    """Frames are numbered as they are shown, and packets as they are stored.

    Attributes:
        times: Each frame's seconds from the first frame, never decreasing.
        packets: Each frame's packet.
        frames: Each packet's frame, or -1 if it is not shown.
        entries: For each frame, the keyframe packet from which it can be decoded.
        counted: Whether the file (H.264 in AVI, say) does not record the order of showing, so
            that frames are known only by counting them as they leave the decoder.
    """

    times: NDArray[np.float64]
    packets: NDArray[np.intp]
    frames: NDArray[np.intp]
    entries: NDArray[np.intp]
    counted: bool

    @property
    def seconds(self) -> float:
        """The length, with the time for which the last frame is shown."""
        steps = np.diff(self.times[-100:])
        return float(self.times[-1] + (np.median(steps) if len(steps) else 0))

    def sound_until(self, packet: int) -> float:
        """A time before which no frame is lost, if the packets from this one on are."""
        # The packets just before it may be shown after some of those that are lost.
        doubtful = packet - REORDERED * (2 if self.counted else 1)
        return float(self.times[self.packets >= doubtful].min(initial=self.seconds))


def require_end(end: float | None, seconds: float) -> None:
    """Refuse an `end` that is further past a recording's length than rounding would take it."""
    if end is not None and end > seconds + max(2, seconds / 20):
        raise UserError(
            f"`end` is {end:g} s, but the file ends at {seconds:.1f} s. Check that the file is "
            "whole and that `end` is in seconds, or clear `end` to use all that there is.",
            cause="too short",
        )


def stored_packets(container: InputContainer, *streams: Any) -> Iterator[Any]:
    """The streams' packets that are not empty, up to where the file can no longer be read."""
    import av

    try:
        yield from (packet for packet in container.demux(*streams) if packet.size)
    except av.FFmpegError:
        return


def read_timeline(container: InputContainer, stream: av.VideoStream, end: float | None) -> Timeline:
    """The timeline up to a little past `end`.

    Raises:
        UserError: If the file is too long, or stops before both `end` and its declared length.
    """
    wanted = math.inf if end is None else end
    declared = _declared_seconds(container, stream)
    require_length(min(declared, wanted))
    tick = float(stream.time_base or 0)
    stamps, keys, hidden = array("d"), array("b"), array("b")
    clock, has_more = _Clock(), False
    for packet in stored_packets(container, stream):
        stamps.append(clock.seconds(packet, tick))
        keys.append(packet.is_keyframe)
        hidden.append(packet.is_discard)
        if has_more := stamps[-1] - stamps[0] > wanted + _READ_PAST_END:
            break
        require_length(min(stamps[-1] - stamps[0], wanted))
    reorders = bool(stream.codec_context.has_b_frames)
    timeline = _ordered(np.array(stamps), np.array(keys, bool), np.array(hidden, bool), reorders)
    # The last frame may be held for long, as in a screen recording.
    found = max(timeline.seconds, clock.end - min(stamps))
    sound = timeline.sound_until(len(stamps))
    is_short = not has_more and declared - found > _MAY_LACK
    if is_short and wanted > sound and not _another_fills(container, declared):
        raise damaged(sound, declared)
    return timeline


class _Clock:
    """Packets' times, carried on over a missing stamp and over a restart in joined files."""

    def __init__(self) -> None:
        self.end = -math.inf
        self._last = -math.inf
        self._shift = 0.0

    def seconds(self, packet: Any, tick: float) -> float:
        stamp = packet.dts if packet.pts is None else packet.pts
        time = self.end if stamp is None else stamp * tick + self._shift
        if packet.is_keyframe and time < self._last - _MAY_LACK:
            self._shift += self.end - time
            time = self.end
        self._last = time = time if math.isfinite(time) else 0.0
        self.end = max(self.end, time + (packet.duration or 0) * tick)
        return float(time)


def _declared_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    """The length that the file's header promises for the picture, or 0."""
    import av

    kind, tick = container.format.name, stream.time_base or 0
    if kind == "avi":
        return float(stream.frames * tick)
    if kind.startswith("mov"):
        return float((stream.duration or 0) * tick)
    if not kind.startswith(_ONE_LENGTH):
        return 0.0
    return (container.duration or 0) / av.time_base - float((stream.start_time or 0) * tick)


def _another_fills(container: InputContainer, declared: float) -> bool:
    """Whether the declared length is that of a sound track, or other video, that lasts longer."""
    if len(container.streams) < 2 or not container.format.name.startswith(_ONE_LENGTH):
        return False
    with opened(Path(container.name.removeprefix("file:"))) as (again, stream):
        start = float((stream.start_time or 0) * (stream.time_base or 0))
        packets = stored_packets(again, *again.streams.audio, *again.streams.video)
        last = max((float(p.pts * p.time_base) for p in packets if p.pts is not None), default=0)
    return declared - (last - start) <= _MAY_LACK


def _ordered(
    stamps: NDArray[np.float64], keys: NDArray[np.bool_], hidden: NDArray[np.bool_], reorders: bool
) -> Timeline:
    # A file may open with frames that refer to what was cut off, or that an edit list hides.
    shown = ~hidden & (stamps >= stamps[keys].min(initial=math.inf))
    if not shown.any():
        raise UserError("none of the video decodes. Copy it again from where it was recorded.")
    packets = np.flatnonzero(shown)[np.argsort(stamps[shown], kind="stable")]
    frames = np.full(len(stamps), -1)
    frames[packets] = np.arange(len(packets))
    is_entry = keys[packets]
    hidden_entry = np.flatnonzero(keys[: packets[0] + 1]).max(initial=0)
    entries = np.maximum.accumulate(np.where(is_entry, packets, hidden_entry))
    counted = reorders and bool((np.diff(packets) > 0).all())
    return Timeline(
        (stamps[packets] - stamps[packets[0]]).round(6), packets, frames, entries, counted
    )
