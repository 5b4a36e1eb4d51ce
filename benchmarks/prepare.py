"""A 14.5-minute face video to 100 segments, against OpenCV, on two cores each.

`python -m benchmarks.prepare 480` runs only the videos of that height.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.recordings import ENCODED, MINUTES, Camera
from benchmarks.timing import SHARED_DATA, cpu_seconds, row, seconds
from dementia_lightning.cache import Cache
from dementia_lightning.cohort.records import Source
from dementia_lightning.features.face import FaceSegments
from dementia_lightning.features.face.crops import Segment, face_crops, spread
from dementia_lightning.features.face.measures import CROP_FACES
from dementia_lightning.flow import tvl1
from dementia_lightning.landmarks.faces import find_faces
from dementia_lightning.landmarks.model_files import FACE_DETECTOR
from dementia_lightning.landmarks.network import network
from dementia_lightning.parallel import thread_map
from dementia_lightning.video.reader import Video

THREADS = 2
BASELINE_SEGMENTS = 4
LOOKS = 12
"""Runs of the detector for a segment: one a frame, and two from close up."""
GOALS = {Camera(640, 480, 30, 1.5): 20, ENCODED: 20, Camera(1920, 1080, 30, 8): 10}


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


def floor(source: Source, segments: list[Segment]) -> float:
    """The seconds that FFmpeg, the detector and the flow kernel alone need, on cores never idle."""
    video, part = Video(source), segments[:: len(segments) // 10]
    places = np.concatenate([segment.places for segment in part])
    decoding = seconds(lambda: list(video.pictures(places)))
    with face_crops(video, source, part, 224, THREADS, source.path.parent) as crops:
        grey = [[cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY) for crop in own] for own in crops.images]
    flow = seconds(lambda: [tvl1(frames, threads=1) for frames in grey])
    detect = partial(network(FACE_DETECTOR), np.zeros((192, 192, 3), np.uint8))
    detection = seconds(detect, repeats=20) * LOOKS * len(part)
    reading = seconds(lambda: Video(source))  # One pass over the packets, whatever is decoded.
    return ((decoding - reading + flow + detection) * len(segments) / len(part) + reading) / THREADS


def wall_and_cpu(work: Callable[[], object]) -> np.ndarray:
    """Both times of one run. Neither side starts another process."""
    cpu = []
    return np.array([seconds(lambda: cpu.append(cpu_seconds(work))), *cpu])


def compare(folder: Path, camera: Camera, goal: int) -> None:
    """Print one case's rows."""
    source = Source(camera.record(folder / "long.mp4"))
    segments, wanted = spread(Video(source), FaceSegments().segments)
    made = []
    prepare = partial(FaceSegments().samples, source, Cache(folder / "cache"), THREADS)
    ours = wall_and_cpu(lambda: made.append(len(prepare())))
    assert made == [wanted]
    part = [segment.places for segment in segments[:BASELINE_SEGMENTS]]
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # A segment on each core is faster than OpenCV's own threads.
    baseline = wall_and_cpu(lambda: opencv_prepare(source.path, part)) * wanted / len(part)
    cv2.setNumThreads(threads)
    note = (
        f"H.264, {camera.megabits:g} Mbit/s, a keyframe every {camera.keyframes} frames. "
        f"The baseline was timed on the first {len(part)} of {wanted} segments, and scaled. "
        f"Decoding, detection and flow alone take {floor(source, segments):.3g} s."
    )
    what = f"prepare data=mmse, {MINUTES} minutes at {camera.width}x{camera.height}"
    row(what, ours[0], baseline[0], goal, note)
    row("The same, in CPU time", ours[1], baseline[1], goal)


def main() -> None:
    """Print a row for each size of video."""
    with tempfile.TemporaryDirectory() as scratch:  # Load the detector and the compiled flow.
        FaceSegments().samples(Source(SHARED_DATA / "faces" / "lbax4n.mpg"), Cache(scratch))
    for camera, goal in GOALS.items():
        if str(camera.height) in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                compare(Path(scratch), camera, goal)


if __name__ == "__main__":
    main()
