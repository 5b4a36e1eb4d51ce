"""Pose per frame on one core, against mediapipe, with each one's distance from OpenPose's wrists.

mediapipe holds numpy and protobuf back, so it gets an environment of its own in the user's cache
folder. It runs with no network, which needs Linux's `unshare`.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from benchmarks.timing import SHARED_DATA, row, seconds
from dementia_lightning.cohort.records import Source
from dementia_lightning.landmarks.body import POSE_OUTPUTS, find_pose
from dementia_lightning.landmarks.keypoints import JOINTS
from dementia_lightning.landmarks.model_files import POSE, WHEEL
from dementia_lightning.landmarks.network import network
from dementia_lightning.landmarks.pose import BLOCK, sight, track_pose, video_keypoints
from dementia_lightning.video.reader import Video

CLIPS = ("du_wohn_wo", "gebaerden")
WRISTS = [JOINTS.index("right_wrist"), JOINTS.index("left_wrist")]
REPEATS = 3
NEEDS = "numpy<2 protobuf<5 absl-py attrs flatbuffers matplotlib opencv-python-headless<4.12"
MEDIAPIPE = """
import sys, time
import numpy as np
from mediapipe.python.solutions.pose import Pose

frames, times = np.load(sys.argv[1]), []
for _ in range(int(sys.argv[3])):
    with Pose(model_complexity=1, smooth_landmarks=False) as pose:
        pose.process(frames[0])
        start = time.perf_counter()
        found = [pose.process(frame).pose_landmarks.landmark for frame in frames]
        times.append(time.perf_counter() - start)
wrists = np.array([[(f[n].x, f[n].y) for n in (16, 15)] for f in found]) * frames.shape[2:0:-1]
np.savez(sys.argv[2], seconds=min(times), wrists=wrists)
"""


def mediapipe_python() -> Path:
    """The Python of an environment with mediapipe, made once."""
    folder = user_cache_path("dementia-lightning-benchmarks") / WHEEL.replace("==", "-")
    python, done = folder / "bin" / "python", folder / "complete"
    if not done.exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        for wanted in (NEEDS.split(), ["--no-deps", WHEEL]):  # Pose needs none of its JAX.
            subprocess.run([python, "-m", "pip", "install", "--quiet", *wanted], check=True)
        done.touch()
    return python


def theirs(python: Path, frames: np.ndarray) -> tuple[float, np.ndarray]:
    """The seconds that mediapipe takes over these frames, and its wrists."""
    with tempfile.TemporaryDirectory() as scratch:
        given, result = Path(scratch, "frames.npy"), Path(scratch, "result.npz")
        np.save(given, frames)
        offline = ["unshare", "--map-root-user", "--net"]
        command = [*offline, python, "-c", MEDIAPIPE, given, result, str(REPEATS)]
        ran = subprocess.run(command, capture_output=True, text=True)
        if ran.returncode:
            raise SystemExit(f"mediapipe did not run:\n{ran.stderr}")
        with np.load(result) as found:
            return float(found["seconds"]), found["wrists"]


def ours(source: Source, video: Video, frames: np.ndarray) -> tuple[float, np.ndarray]:
    """Our seconds, with finding the person and starting each block afresh, and our wrists."""
    wrists = np.empty((len(frames), 2, 2))

    def decode() -> None:
        for picture in video.pictures(video.nearest(np.arange(video.start, video.end, 0.2))):
            picture.rgb()

    def track() -> None:
        sightings, pose = sight(video, source, threads=1), None
        for number, (when, image) in enumerate(zip(video.times, frames, strict=True)):
            pose = track_pose(image, sightings.at(when), pose if number % BLOCK else None)
            wrists[number] = pose.joints[WRISTS]

    # mediapipe is handed decoded frames, so the decoding within `sight` is not counted either.
    return seconds(track, REPEATS) - seconds(decode, REPEATS), wrists


def parts(source: Source, video: Video, frames: np.ndarray) -> tuple[float, float]:
    """The seconds of tracking whoever was there a frame ago, like mediapipe, and of the model."""
    face = sight(video, source, threads=1).at(video.times[0])
    first = track_pose(frames[0], face, None)

    def track() -> None:
        pose = first
        for image in frames:
            pose = find_pose(image, pose.square)

    crop, model = first.square.cut(frames[0], 256), network(POSE, POSE_OUTPUTS)
    return seconds(track, REPEATS), seconds(lambda: [model(crop) for _ in frames], REPEATS)


def errors(wrists: np.ndarray, folder: Path) -> np.ndarray:
    """Distances from OpenPose's wrists where it is sure of them, in shoulder widths."""
    people = [json.loads(file.read_text())["people"][0] for file in sorted(folder.glob("*.json"))]
    body = np.reshape([person["pose_keypoints_2d"] for person in people], (len(people), -1, 3))
    shoulders = np.median(np.linalg.norm(body[:, 2, :2] - body[:, 5, :2], axis=-1))
    distances = np.linalg.norm(wrists - body[:, [4, 7], :2], axis=-1) / shoulders
    return distances[body[:, [4, 7], 2] > 0.3]


def main() -> None:
    """Print the row."""
    python, cores = mediapipe_python(), os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    count, times, distances = 0, np.zeros(5), []
    try:
        for name in CLIPS:
            folder = SHARED_DATA / "signers" / "dgs" / name
            source = Source(folder.with_suffix(".mp4"))
            video = Video(source)
            frames = np.stack([p.rgb() for p in video.pictures(np.arange(len(video.times)))])
            spent, wrists = zip(ours(source, video, frames), theirs(python, frames), strict=True)
            start = time.perf_counter()
            video_keypoints(source, threads=1)
            times += [*spent, time.perf_counter() - start, *parts(source, video, frames)]
            distances.append([errors(found, folder) for found in wrists])
            count += len(frames)
    finally:
        os.sched_setaffinity(0, cores)
    both = np.concatenate(distances, axis=1)
    both = both[:, np.isfinite(both).all(axis=0)]
    median, tail = np.percentile(both, [50, 90], axis=1)
    note = (
        f"Wrists from OpenPose's, in shoulder widths, over the {both.shape[1]} that all three see: "
        f"median {median[0]:.1%} against {median[1]:.1%}, 90th percentile {tail[0]:.1%} against "
        f"{tail[1]:.1%}. With decoding and face points, ours takes {times[2] / count:.4g} s. "
        f"Without following the participant it takes {times[3] / count:.4g} s, and the model alone "
        f"{times[4] / count:.4g} s."
    )
    row("Pose per frame, one core", times[0] / count, times[1] / count, 1.5, note)


if __name__ == "__main__":
    main()
