"""Long recordings, made by repeating short real ones."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.timing import SHARED_DATA

FACE = SHARED_DATA / "faces" / "bbaf2n.mpg"
SIGNER = SHARED_DATA / "signers" / "dgs" / "gebaerden.mp4"
MINUTES = 14.5
_OPTIONS = {
    "libx264": {"preset": "veryfast", "sc_threshold": "0"},
    "libx265": {"preset": "veryfast", "x265-params": "log-level=none:open-gop=0:scenecut=0"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
}


@dataclass(frozen=True)
class Camera:
    """How a video is saved. `keyframes` is the frames from one keyframe to the next."""

    width: int
    height: int
    keyframes: int
    megabits: float
    codec: str = "libx264"
    rate: Fraction = Fraction(30_000, 1001)

    def record(self, path: Path, minutes: float = MINUTES, clip: Path = FACE) -> Path:
        """A real clip, to and fro with a camera's noise, encoded once and then repeated."""
        with av.open(clip) as source:
            scenes = [frame.to_ndarray(format="rgb24") for frame in source.decode(video=0)]
        scenes += scenes[::-1]
        length, height = max(self.keyframes, len(scenes)), self.height
        noise = np.random.default_rng(0).integers(0, 6, (height + length, self.width, 3), np.uint8)
        wide = min(self.width, height * scenes[0].shape[1] // scenes[0].shape[0] // 2 * 2)
        margin = (self.width - wide) // 2
        with av.open(path, "w") as output:
            options = {**_OPTIONS[self.codec], "g": str(self.keyframes)}
            stream = output.add_stream(self.codec, self.rate, options)
            stream.width, stream.height = self.width, height
            stream.bit_rate, packets = int(self.megabits * 1e6), []
            for number in range(length):
                scene = cv2.resize(scenes[number * len(scenes) // length], (wide, height))
                image = cv2.copyMakeBorder(scene, 0, 0, margin, margin, cv2.BORDER_REPLICATE)
                frame = av.VideoFrame.from_ndarray(cv2.add(image, noise[number:][:height]), "rgb24")
                frame.pts = number
                packets += stream.encode(frame)
            packets += stream.encode(None)
            for shift in range(0, int(minutes * 60 * self.rate), length):
                for packet in packets:
                    copy = av.Packet(bytes(packet))
                    copy.pts, copy.dts = packet.pts + shift, packet.dts + shift
                    copy.stream, copy.time_base = stream, 1 / self.rate
                    copy.is_keyframe = packet.is_keyframe
                    output.mux(copy)
        return path


ENCODED = Camera(640, 480, 250, 1.5)
"""With x264's default distance between keyframes."""


def write_openpose(folder: Path, frames: int) -> Path:
    """A folder of OpenPose's JSON with the face, a file for each frame."""
    real = sorted((SHARED_DATA / "keypoints" / "openpose-body25-face").glob("*.json"))
    texts = [file.read_bytes() for file in real]
    folder.mkdir(parents=True)
    for number, text in enumerate(islice(cycle(texts + texts[::-1]), frames)):
        (folder / f"visit_{number:012}_keypoints.json").write_bytes(text)
    return folder


def write_slowed_faces(folder: Path, seconds: int) -> Path:
    """The manifest of ten real faces, of which the five cases move at a fifth of their speed."""
    clips, rows = sorted(set(FACE.parent.iterdir()) - {FACE.with_stem("id2_vcd_swwp2s")}), []
    folder.mkdir(exist_ok=True)
    for number, clip in enumerate(clips):
        _write_looped(clip, folder / f"{clip.stem}.mp4", 1 if number % 2 else 5, seconds)
        rows.append(f"{clip.stem},{'MCI' if number % 2 else 'normal'},{clip.stem}.mp4\n")
    (folder / "sheet.csv").write_text("".join(["participant,label,recording\n", *rows]))
    return folder / "sheet.csv"


def _write_looped(source: Path, target: Path, speed: int, seconds: int) -> None:
    """Back and forth at 5 frames a second, so that the loop makes no jump."""
    with av.open(source) as clip:
        frames = [frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)]
    frames += frames[-2:0:-1]
    with av.open(target, "w") as out:
        height, width, _ = frames[0].shape
        stream = out.add_stream(
            "libx264", 5, {"preset": "ultrafast", "crf": "18"}, width=width, height=height
        )
        for tick in range(5 * seconds):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(frames[tick * speed % len(frames)])))
        out.mux(stream.encode())
