"""Sound files in many forms, and real faces with another's voice in their pauses."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Self

import av
import numpy as np
from scipy.signal import resample_poly

from dementia_lightning.cohort.records import Source
from dementia_lightning.sound.reader import FRAME, RATE, Sound

CODECS = {".wav": "pcm_s16le", ".flac": "flac", ".mp3": "libmp3lame", ".m4a": "aac", ".mp4": "aac"}
FPS = 25
_PER_PICTURE = RATE // FPS


def read_sound(path: Path) -> np.ndarray:
    """A file's sound in one channel, at `RATE`."""
    return np.hstack(list(Sound(Source(path)).blocks())).mean(0)


def write_sound(
    path: Path, waves: np.ndarray | Iterable[np.ndarray], rate: int = RATE, pictures: Sequence = ()
) -> Path:
    """Samples at `RATE`, with or without a first axis of channels, or such parts in turn."""
    with av.open(str(path), "w") as file:
        if len(pictures):
            video = file.add_stream("h264", FPS, {"preset": "ultrafast", "crf": "23"})
            video.codec_context.height, video.codec_context.width = pictures[0].shape[:2]
        track, done = None, 0
        for wave in map(np.atleast_2d, [waves] if isinstance(waves, np.ndarray) else waves):
            layout = {1: "mono", 2: "stereo", 4: "quad", 8: "7.1"}[len(wave)]
            if track is None:
                track = file.add_stream(CODECS[path.suffix], rate, layout=layout)
                track.codec_context.bit_rate = min(64_000, 4 * rate) * len(wave)
            samples = resample_poly(wave, rate, RATE, axis=1).astype(np.float32)
            frame = av.AudioFrame.from_ndarray(samples.T.reshape(1, -1), "flt", layout)
            frame.sample_rate, frame.pts, done = rate, done, done + samples.shape[1]
            file.mux(track.encode(frame))
        file.mux(track.encode(None))
        if len(pictures):
            for picture in pictures:
                file.mux(video.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            file.mux(video.encode(None))
    return path


def forms(wave: np.ndarray, folder: Path, name: str) -> list[Path]:
    """One sound as WAV, AAC and MP3, in mono and stereo, at 16 and 48 kHz, and 20 dB apart."""
    wave = 0.7 * wave / abs(wave).max()
    return [
        write_sound(
            folder / f"{name}-{channels}-{rate}-{gain}{suffix}",
            np.tile(wave * 10 ** (-gain / 20), (channels, 1)),
            rate,
        )
        for suffix, channels, rate, gain in product(
            (".wav", ".m4a", ".mp3"), (1, 2), (16_000, 48_000), (0, 20)
        )
    ]


@dataclass(frozen=True)
class Clip:
    """A real face that says one sentence, between the pictures `start` and `stop`.

    Those are found by loudness alone, so that the truth owes nothing to what is measured.
    """

    pictures: list[np.ndarray]
    sound: np.ndarray
    start: int
    stop: int

    @classmethod
    def of(cls, path: Path) -> Self:
        with av.open(str(path)) as file:
            pictures = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
        sound = read_sound(path)
        count = min(len(pictures), len(sound) // _PER_PICTURE)
        sound = 0.5 * sound[: count * _PER_PICTURE] / abs(sound).max()
        power = sound.reshape(count, -1).var(1)
        loud = np.flatnonzero(power > power.max() / 200)
        return cls(pictures[:count], sound, int(loud[0]), int(loud[-1]) + 1)

    @property
    def sentence(self) -> np.ndarray:
        return self.sound[self.start * _PER_PICTURE : self.stop * _PER_PICTURE]

    def interrupted(
        self, path: Path, other: np.ndarray, gap: float, longer: float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Write it with `other` in both pauses, up to `gap` seconds from its own speech.

        Each pause is made `longer` by so many seconds, by playing it back and forth. It returns the
        frames of sound in which the face speaks, and those in which the other does.
        """
        more, last = round(longer * FPS), len(self.pictures) - 1
        before = list(_back_and_forth(max(2, self.start - 3), more))[::-1]
        after = [last - n for n in _back_and_forth(max(2, last - self.stop - 3), more)]
        order = [*before, *range(last + 1), *after]
        sound = self.sound.reshape(-1, _PER_PICTURE)[order].ravel()
        start, stop = ((more + n) * _PER_PICTURE for n in (self.start, self.stop))
        own, theirs = np.zeros((2, len(sound)), bool)
        own[start:stop], margin = True, round(gap * RATE)
        for part in slice(0, max(0, start - margin)), slice(stop + margin, None):
            sound[part] += np.resize(other, len(sound[part]))
            theirs[part] = True
        write_sound(path, sound, pictures=[self.pictures[n] for n in order])
        return own[FRAME // 2 :: FRAME], theirs[FRAME // 2 :: FRAME]


def _back_and_forth(furthest: int, count: int) -> Iterator[int]:
    return (furthest - abs(n % (2 * furthest) - furthest) for n in range(1, count + 1))
