"""The sound of a file, as blocks of samples at one rate, so that none has to fit in memory."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.video.container import (
    SOUND_CONTAINERS,
    VIDEO_CONTAINERS,
    damaged,
    open_media,
    require_length,
    shown_stream,
)
from dementia_lightning.video.timeline import require_end, stored_packets

if TYPE_CHECKING:
    import av
    from av.container import InputContainer

Wave = NDArray[np.float32]

RATE = 16_000
FRAME = 512
"""The samples in the shortest stretch of time that is told apart, 32 ms."""
STEP = FRAME / RATE
BLOCK = 1000 * FRAME
_GAP = 0.1
"""Seconds. A later timestamp than this leaves silence, so that the sound keeps to the picture."""
_MAY_LACK = 0.5
_EXACT_LENGTH = ("mov", "flac")
"""The containers whose header gives the sound's length. FFmpeg estimates that of the others."""


class Sound:
    """The part of a file's sound between its source's `start` and `end`.

    In a video, seconds count from the first picture.

    Attributes:
        format: The container and codec.
        sample_rate: Of the file, in hertz.
        channels: How many it has.
        has_picture: Whether the file is a video.
        start: The second at which the part begins.
    """

    def __init__(self, source: Source) -> None:
        self._path, self.start, self._end = source.path, source.start or 0.0, source.end
        with _opened(source.path) as (container, stream):
            kind = container.format.name.partition(",")[0].replace("mov", "mp4")
            self.format = f"{kind}/{(codec := stream.codec_context).codec.canonical_name}"
            self.sample_rate, self.channels = codec.sample_rate, codec.channels
            picture = shown_stream(container)
            self.has_picture = picture is not None
            self._zero = None if picture is None else _seconds(picture.start_time, picture)
            is_exact = container.format.name.startswith(_EXACT_LENGTH)
            self._declared = _seconds(stream.duration, stream) * is_exact
            require_length(min(_seconds(stream.duration, stream), source.end or math.inf))

    def blocks(self) -> Iterator[Wave]:
        """`(channels, BLOCK)` samples at `RATE`. The last block is fewer, but whole, frames."""
        for block in in_blocks(self._part(), BLOCK):
            if whole := block.shape[1] // FRAME * FRAME:
                yield np.nan_to_num(block[:, :whole], posinf=0, neginf=0)

    def _part(self) -> Iterator[Wave]:
        first, done = round(self.start * RATE), 0
        last = round(self._end * RATE) if self._end else None
        for piece in self._pieces():
            yield piece[:, max(0, first - done) : last and last - done]
            done += piece.shape[1]
            if last and done >= last:
                return
            require_length(done / RATE)
        if self._declared - done / RATE > _MAY_LACK + self._lead:
            raise damaged(done / RATE, self._declared)
        require_end(self._end, done / RATE)
        if done - first < FRAME:
            raise UserError(
                f"its sound ends at {done / RATE:.1f} s, so there is none from {self.start:g} s "
                "on. Check the file and `start`, which is in seconds.",
                cause="too short",
            )

    def _pieces(self) -> Iterator[Wave]:
        """All the sound from second 0, with silence where the file has none."""
        zero, done, self._lead = self._zero, 0, 0.0
        with _opened(self._path) as (container, stream):
            for time, piece in self._decoded(container, stream):
                zero = time or 0.0 if zero is None else zero
                late = 0 if time is None else round((time - zero) * RATE) - done
                if late < 0 and not done:  # The sound begins before the picture.
                    piece, self._lead = piece[:, -late:], max(self._lead, -late / RATE)
                elif late < -_MAY_LACK * RATE:  # The clock starts again in files that were joined.
                    zero += late / RATE
                elif late > (_GAP * RATE if done else 0):
                    require_length(min((done + late) / RATE, self._end or math.inf))
                    for at in range(0, late, BLOCK):
                        yield np.zeros((self.channels, min(BLOCK, late - at)), np.float32)
                    done += late
                done += piece.shape[1]
                yield piece

    def _decoded(
        self, container: InputContainer, stream: av.AudioStream
    ) -> Iterator[tuple[float | None, Wave]]:
        """Each frame's time and samples. A broadcast may change its rate or channels midway."""
        import av

        layout = stream.codec_context.layout.name
        frames = _frames(container, stream)
        for _, run in groupby(frames, lambda f: (f.format.name, f.layout.name, f.sample_rate)):
            resampler = av.AudioResampler("flt", layout, RATE)
            for frame in chain(run, [None]):
                for made in resampler.resample(frame):
                    samples = np.asarray(made.to_ndarray(), np.float32)
                    yield made.time, samples.reshape(-1, self.channels).T


def in_blocks(pieces: Iterable[Wave], size: int) -> Iterator[Wave]:
    """The pieces joined along their last axis, and cut into `size`. The last may be shorter."""
    waiting, count = list[Wave](), 0
    for piece in pieces:
        waiting.append(piece)
        count += piece.shape[-1]
        if count >= size:
            *blocks, rest = np.split(np.concatenate(waiting, -1), range(size, count + 1, size), -1)
            yield from blocks
            waiting, count = [rest], rest.shape[-1]
    if count:
        yield np.concatenate(waiting, -1)


def _frames(container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
    """A player passes over a few bad packets, such as a tag. More would be heard as pauses."""
    import av

    lost, first_lost = 0.0, math.inf
    for packet in stored_packets(container, stream):
        try:
            yield from packet.decode()
        except av.FFmpegError:
            lost += _seconds(packet.duration, stream)
            first_lost = min(first_lost, _seconds(packet.pts, stream))
            if lost > _MAY_LACK:
                first_lost -= _seconds(stream.start_time, stream)
                raise damaged(first_lost, (container.duration or 0) / av.time_base) from None


def _seconds(ticks: int | None, stream: av.AudioStream | av.VideoStream) -> float:
    return float((ticks or 0) * (stream.time_base or 0))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, av.AudioStream]]:
    """The file, and the sound track that a player plays."""
    import av
    from av.stream import Disposition

    if not path.is_file():
        raise UserError("it is not a file. Give a video, a sound file or a transcript.")
    try:
        container = open_media(path, f"{VIDEO_CONTAINERS},{SOUND_CONTAINERS}")
    except av.FFmpegError as error:
        raise UserError(
            "it is damaged, or is not a video, a sound file (such as WAV, FLAC, MP3 or M4A) or a "
            "transcript (.txt, .vtt, .srt or .cha). Copy it again, or save it as one of those."
        ) from error
    with container:
        tracks = container.streams.audio
        stream = min(tracks, key=lambda s: Disposition.default not in s.disposition, default=None)
        if stream is None:
            raise UserError(
                "the file has no sound track. Name a file that has the sound under `audio`.",
                cause="no sound track",
            )
        if not ((codec := stream.codec_context) and codec.sample_rate and codec.channels):
            raise UserError("its sound is not in a codec that FFmpeg reads. Save it as WAV.")
        yield container, stream
