"""OpenCV's TV-L1, and the real pictures on which ours is compared with it."""

import tempfile
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from dementia_lightning.cohort.records import Source
from dementia_lightning.features.face.crops import face_crops, spread
from dementia_lightning.video.reader import Video


def opencv_flow(frames, *, median=False):
    solver = cv2.optflow.DualTVL1OpticalFlow_create()
    if not median:
        solver.setMedianFiltering(1)
    return np.stack([solver.calc(first, second, None) for first, second in pairwise(frames)])


def distance(flow, other):
    """The mean endpoint distance in pixels, where `other` is known."""
    known = (abs(other) < 1e9).all(axis=-1)
    return float(np.linalg.norm(flow[known] - other[known], axis=-1).mean())


def face_segment(path, size):
    """The grey crops of one segment, as preparation cuts them."""
    source = Source(path)
    video = Video(source)
    segments, _ = spread(video, 1)
    with face_crops(video, source, segments, size, 1, Path(tempfile.gettempdir())) as found:
        [crops] = found.images
    return np.stack([cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY) for crop in crops])


def middlebury(folder):
    """Two grey frames, and the `(1, H, W, 2)` true flow."""
    frames = [cv2.imread(str(folder / f"frame{n}.png"), cv2.IMREAD_GRAYSCALE) for n in (10, 11)]
    return np.stack(frames), cv2.readOpticalFlow(str(folder / "flow10.flo"))[None]


def drifting(height, width, shifts, seed=0):
    """A texture that moves by each (x, y) in turn.

    It is dim, because bright texture that leaves the picture makes TV-L1 chaotic at the edge: there
    OpenCV disagrees with itself on the transposed frames.
    """
    noise = np.random.default_rng(seed).uniform(0, 30, (height // 3 + 20, width // 3 + 20))
    texture = cv2.resize(noise, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    frames = [
        cv2.warpAffine(texture, np.array([[1, 0, x - 25], [0, 1, y - 25]]), (width, height))
        for x, y in np.cumsum([(0.0, 0.0), *shifts], axis=0)
    ]
    return np.clip(frames, 0, 255).astype(np.uint8)
