"""A signer's skeleton and wrist paths, drawn on the video or, for a keypoint file, on white."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.records import Source
from dementia_lightning.features.pictures import Colour, spaced
from dementia_lightning.landmarks.keypoints import JOINTS, Keypoints
from dementia_lightning.video.reader import Video

COLOURS: dict[str, Colour] = {"left": (235, 110, 0), "right": (11, 140, 220)}
CLIP_SECONDS, TRAIL_SECONDS = 4, 1.5
_FPS = 10
_SIDE = 224
_GREY = (130, 130, 130)
_LIMBS = [("neck", "nose")] + [
    (f"{side}_{near}" if near != "neck" else near, f"{side}_{far}")
    for side in COLOURS
    for near, far in (
        ("neck", "shoulder"),
        ("shoulder", "elbow"),
        ("elbow", "wrist"),
        ("neck", "hip"),
    )
]
_WRISTS = [JOINTS.index(f"{side}_wrist") for side in COLOURS]
_FRACTION = 4
"""Bits after the point in the places that OpenCV draws at."""


@dataclass(frozen=True)
class Skeletons:
    """Some frames' `times` and `(T, len(JOINTS), 2)` joints, and the `video` that they are in."""

    times: NDArray[np.float64]
    body: NDArray[np.float32]
    video: Source | None

    @classmethod
    def of(cls, keypoints: Keypoints, video: Source | None) -> Self:
        """All of a recording's."""
        return cls(keypoints.times, keypoints.body, video)

    def stills(self) -> dict[str, NDArray[np.uint8]]:
        """A few poses as `(3, H, W)` RGB, by their time."""
        seen = np.flatnonzero(np.isfinite(self.body).any(axis=(1, 2)))
        frames = seen[spaced(len(seen))]
        drawn = zip(self.times[frames], self._drawn(frames, frames, 0), strict=True)
        return {f"{time:.1f} s": image for time, image in drawn}

    def liveliest(self) -> Self:
        """A copy of the few seconds in which the wrists travel furthest."""
        steps = np.linalg.norm(np.diff(self.body[:, _WRISTS], axis=0), axis=-1)
        travelled = np.append(0, np.nansum(steps, axis=1).cumsum())
        stops = self.times.searchsorted(self.times + CLIP_SECONDS)
        first = int((travelled[stops - 1] - travelled).argmax())
        part = slice(first, stops[first])
        return type(self)(np.array(self.times[part]), np.array(self.body[part]), self.video)

    def clip(self) -> dict[float, NDArray[np.uint8]]:
        """Evenly spaced `(3, H, W)` RGB frames by their time, with each wrist's recent path."""
        ticks = np.arange(self.times[0], self.times[-1] + 1e-6, 1 / _FPS)
        frames = self.times.searchsorted(ticks - 1e-6)
        drawn = self._drawn(frames, np.arange(len(self.times)), TRAIL_SECONDS)
        return dict(zip(ticks.tolist(), drawn, strict=True))

    def _drawn(
        self, frames: NDArray[np.intp], framed: NDArray[np.intp], trail: float
    ) -> Iterator[NDArray[np.uint8]]:
        """Without a video, the picture is as large as the joints of the `framed` frames need."""
        canvases: Iterator[NDArray[Any]]
        if self.video:
            video = Video(self.video)
            corner, scale = np.zeros(2), _SIDE / video.display.height
            size = round(video.display.width * scale), _SIDE
            pictures = video.pictures(video.nearest(self.times[frames]))
            canvases = (cv2.resize(p.rgb(), size, interpolation=cv2.INTER_AREA) for p in pictures)
        else:
            low, high = (f.reduce(self.body[framed], axis=(0, 1)) for f in (np.fmin, np.fmax))
            extent = 1.2 * max(float((high - low).max()), 1e-6)
            corner, scale = (low + high - extent) / 2, _SIDE / extent
            canvases = (np.full((_SIDE, _SIDE, 3), 255, np.uint8) for _ in frames)
        for frame, canvas in zip(frames, canvases, strict=True):
            first = min(frame, self.times.searchsorted(self.times[frame] - trail))
            recent = (self.body[first : frame + 1] - corner) * scale
            points = dict(zip(JOINTS, recent[-1], strict=True))
            for near, far in _LIMBS:
                colour = COLOURS.get(far.partition("_")[0], _GREY)
                _line(canvas, np.array([points[near], points[far]]), colour, 2)
            for wrist, colour in zip(_WRISTS, COLOURS.values(), strict=True):
                _line(canvas, recent[:, wrist], colour, 1)
                _line(canvas, recent[[-1, -1], wrist], colour, 7)
            yield canvas.transpose(2, 0, 1)


def _line(canvas: NDArray[Any], points: NDArray[Any], colour: Colour, width: int) -> None:
    """A line through `(N, 2)` points, which breaks at those that were not seen."""
    pairs = np.stack([points[:-1], points[1:]], axis=1)
    seen = (pairs[np.isfinite(pairs).all(axis=(1, 2))] * 2**_FRACTION).round().astype(np.int32)
    cv2.polylines(canvas, list(seen), False, colour, width, cv2.LINE_AA, _FRACTION)


def shares_seen(keypoints: Keypoints) -> dict[str, float]:
    """The share of the frames in which each joint is seen, and the face if it has points."""
    shares = {name: np.isfinite(keypoints.joint(name)[:, 0]).mean() for name in JOINTS}
    if keypoints.face is not None:
        shares["face points"] = np.isfinite(keypoints.face[..., 0]).mean()
    arms_first = sorted(
        shares, key=lambda n: ("wrist" not in n, "elbow" not in n, n.split("_")[::-1])
    )
    return {name.replace("_", " "): float(shares[name]) for name in arms_first}
