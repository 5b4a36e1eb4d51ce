"""A 14.5-minute face video to 100 segments, against OpenCV, on two cores each."""

import tempfile
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.timing import SHARED_DATA, row, seconds
from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Source
from dementia_lightning.features.face import FaceSegments
from dementia_lightning.features.face_crops import spread
from dementia_lightning.features.face_measures import CROP_FACES
from dementia_lightning.landmarks.faces import find_faces
from dementia_lightning.parallel import thread_map
from dementia_lightning.video.reader import Video

THREADS = 2
RATE = Fraction(30_000, 1001)
MINUTES = 14.5
BASELINE_SEGMENTS = 4
CASES = [
    # Width, height, frames from one keyframe to the next, megabits a second, goal.
    (640, 480, 250, 1.5, 20),
    (1920, 1080, 30, 8, 10),
]


def write_long_video(
    path: Path, width: int, height: int, keyframes: int, megabits: float, minutes: float = MINUTES
) -> None:
    """A real talking head with a camera's noise, encoded once and repeated packet by packet."""
    with av.open(SHARED_DATA / "faces" / "bbaf2n.mpg") as clip:
        faces = [frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)]
    faces += faces[::-1]
    length = max(keyframes, len(faces))
    noise = np.random.default_rng(0).integers(0, 6, (height + length, width, 3), np.uint8)
    with av.open(path, "w") as output:
        options = {"preset": "veryfast", "g": str(keyframes), "sc_threshold": "0"}
        stream = output.add_stream("libx264", RATE, options, width=width, height=height)
        stream.bit_rate = int(megabits * 1e6)
        packets = []
        for number in range(length):
            face = cv2.resize(faces[number * len(faces) // length], (height * 5 // 4, height))
            margin = (width - face.shape[1]) // 2
            image = cv2.copyMakeBorder(face, 0, 0, margin, margin, cv2.BORDER_REPLICATE)
            frame = av.VideoFrame.from_ndarray(cv2.add(image, noise[number:][:height]), "rgb24")
            frame.pts = number
            packets += stream.encode(frame)
        packets += stream.encode(None)
        for shift in range(0, int(minutes * 60 * RATE), length):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.pts, copy.dts = packet.pts + shift, packet.dts + shift
                copy.stream, copy.time_base, copy.is_keyframe = stream, 1 / RATE, packet.is_keyframe
                output.mux(copy)


def opencv_segment(frames: list[np.ndarray]) -> np.ndarray:
    """One box around the face, then OpenCV's TV-L1 with its median filter off, as ours has none."""
    x, y, side = np.mean([find_faces(frame)[0] for frame in frames], axis=0)
    side = round(CROP_FACES * side)
    crops = (cv2.getRectSubPix(frame, (side, side), (x, y)) for frame in frames)
    small = (cv2.resize(crop, (224, 224), interpolation=cv2.INTER_AREA) for crop in crops)
    grey = [cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY) for crop in small]
    solver = cv2.optflow.DualTVL1OpticalFlow_create(medianFiltering=1)
    return np.array([solver.calc(grey[n], grey[n + 1], None) for n in range(9)], np.float16)


def opencv_prepare(path: Path, segments: list[np.ndarray]) -> None:
    """Decode every frame, convert only those that are wanted, and solve a segment on each core."""
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, THREADS])

    def read():
        position = -1
        for numbers in segments:
            frames = []
            for number in numbers:
                for _ in range(number - position):
                    capture.grab()
                position = number
                frames.append(cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB))
            yield frames

    list(thread_map(opencv_segment, read(), THREADS))


def compare(folder: Path, width: int, height: int, keyframes: int, megabits: float, goal: int):
    """Print one case's row."""
    source = Source(folder / "long.mp4")
    write_long_video(source.path, width, height, keyframes, megabits)
    segments, wanted = spread(Video(source), FaceSegments().segments)
    made = []
    ours = seconds(
        lambda: made.append(len(FaceSegments().samples(source, Cache(folder / "cache"), THREADS)))
    )
    assert made == [wanted]
    part = [segment.places for segment in segments[:BASELINE_SEGMENTS]]
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # A segment on each core is faster than OpenCV's own threads.
    baseline = seconds(lambda: opencv_prepare(source.path, part)) * wanted / len(part)
    cv2.setNumThreads(threads)
    note = (
        f"H.264, {megabits:g} Mbit/s, a keyframe every {keyframes} frames, {THREADS} cores. "
        f"The baseline was timed on the first {len(part)} of {wanted} segments, and scaled."
    )
    row(f"prepare data=mmse, {MINUTES} minutes at {width}x{height}", ours, baseline, goal, note)


def main() -> None:
    """Print a row for each size of video."""
    with tempfile.TemporaryDirectory() as scratch:  # Load the detector and the compiled flow.
        FaceSegments().samples(Source(SHARED_DATA / "faces" / "lbax4n.mpg"), Cache(scratch))
    for case in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            compare(Path(scratch), *case)


if __name__ == "__main__":
    main()
