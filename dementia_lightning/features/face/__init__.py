"""A face video as Lee et al.'s segments: one RGB frame and nine flow fields each."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, ClassVar, Self

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dementia_lightning.cache import Cache, EntryWriter
from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError, require_choice, require_number
from dementia_lightning.features.face.crops import (
    FRAMES,
    Crops,
    Segment,
    face_crops,
    spread,
    whole_frames,
)
from dementia_lightning.features.face.dynamics import DYNAMICS, face_dynamics
from dementia_lightning.features.face.measures import (
    MEASURES,
    UNITS,
    face_measures,
    require_movement,
)
from dementia_lightning.features.face.preview import face_preview
from dementia_lightning.features.likeness import Likeness
from dementia_lightning.features.samples import Extractor, Footage, Preview, Samples, Summary
from dementia_lightning.flow.pairs import clips_at_once, tvl1_of_clips
from dementia_lightning.landmarks.model_files import FACE_DETECTOR, FACE_MESH, model_file
from dementia_lightning.parallel import thread_map
from dementia_lightning.progress import progress
from dementia_lightning.video.reader import Video
from dementia_lightning.views import View

Arrays = dict[str, NDArray[Any]]
_GPU_THREADS = 2
"""Each holds a group of segments, and one waits for the GPU."""
_DEBUG_SEGMENTS = 3
_LIKENESS_SEGMENTS = 2


@dataclass(frozen=True)
class FaceSegments(Extractor):
    """Makes the views `rgb`, `flow_x`, `flow_y` and `measures`, and on demand `dynamics`.

    Attributes:
        segments: How many to spread over a recording. A short one gives as many as fit.
        image_size: The side of each image view, in pixels.
        crop: `face`, or `none` for the paper's whole frame, in which no face is looked for.
        flow_device: Where TV-L1 runs.
    """

    kind: ClassVar[str] = "segments"
    ceilings: ClassVar[Mapping[str, float]] = {"still_share": 0.99, "steadiness": 7.0}

    segments: int = 100
    image_size: int = 224
    crop: str = "face"
    flow_device: str = "cpu"

    def __post_init__(self) -> None:
        require_number("data.segments", self.segments, 1, 20_000, whole=True)
        require_number("data.image_size", self.image_size, 32, 1024, whole=True)
        require_choice("data.crop", self.crop, ("face", "none"))
        require_choice("data.flow_device", self.flow_device, ("cpu", "cuda"))

    def extract(self, source: Source, writer: EntryWriter, cache: Cache, threads: int) -> Summary:
        video = Video(source)
        segments, wanted = spread(video, self.segments)
        if self.crop == "face":
            cropping = face_crops(video, source, segments, self.image_size, threads, cache.root)
        else:
            cropping = whole_frames(video, segments, self.image_size, threads)
        with cropping as crops:
            made = self._segment_arrays(video, crops, threads)
            for arrays in progress(made, "optical flow", total=len(crops.segments), unit="segment"):
                for name, array in arrays.items():
                    writer.append(name, array[None])
        times = [float(video.times[segment.places[0]]) for segment in crops.segments]
        size = video.display.width, video.display.height
        footage = Footage(video.format, video.end - video.start, *size, video.fps)
        usable, left_out = len(times) / wanted, wanted - len(times)
        if crops.faces is None or crops.looks is None:
            return Summary(footage, times, usable, left_out, views=self._views())
        writer.append("faces", crops.faces)
        writer.append("looks", crops.looks)
        views, not_views = self._views() | {"dynamics": DYNAMICS}, ["faces", "looks"]
        return Summary(footage, times, usable, left_out, (), views, not_views, ["dynamics"])

    def survey(self, source: Source, cache: Cache, threads: int = 1) -> Footage:
        samples = self.samples(source, cache, threads)
        require_movement(samples.arrays["measures"])
        return samples.summary.footage

    def make(self, view: str, source: Source, samples: Samples, cache: Cache, threads: int) -> Any:
        return face_dynamics(Video(source), samples.summary.times, samples.arrays["faces"], threads)

    def likeness(self, source: Source, samples: Samples, cache: Cache, threads: int) -> Likeness:
        if self.crop == "none":
            # A whole picture would tell the room, so the face is looked for after all.
            with suppress(UserError):
                samples = FaceSegments(_LIKENESS_SEGMENTS, 32).samples(source, cache, threads)
        looks = samples.arrays.get("looks")
        return Likeness() if looks is None else Likeness(np.array(looks))

    def _views(self) -> dict[str, View]:
        side = self.image_size
        return {
            "rgb": View.rgb(side, side),
            "flow_x": View.flow(FRAMES - 1, side, side, axis="x"),
            "flow_y": View.flow(FRAMES - 1, side, side, axis="y"),
            "measures": View.vector(UNITS),
        }

    def _segment_arrays(self, video: Video, crops: Crops, threads: int) -> Iterator[Arrays]:
        """Each segment's rows in turn. Their flow is solved in groups that fill the device."""
        pairs = zip(crops.segments, crops.images, strict=True)
        size = clips_at_once(FRAMES, self.image_size**2, self.flow_device)

        def solve(group: list[tuple[Segment, NDArray[np.uint8]]]) -> list[Arrays]:
            grey = [[cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY) for crop in own] for _, own in group]
            flows = tvl1_of_clips(np.array(grey), 1, self.flow_device)
            return [self._arrays(video, *pair, f) for pair, f in zip(group, flows, strict=True)]

        groups = iter(lambda: list(islice(pairs, size)), [])
        threads = min(threads, _GPU_THREADS) if self.flow_device == "cuda" else threads
        return chain.from_iterable(thread_map(solve, groups, threads))

    def _arrays(
        self, video: Video, segment: Segment, crops: NDArray[np.uint8], flow: NDArray[np.float32]
    ) -> Arrays:
        drawn = np.random.default_rng(segment.index).integers(FRAMES)
        return {
            "rgb": crops[drawn].transpose(2, 0, 1),
            "flow_x": flow[..., 0].astype(np.float16),
            "flow_y": flow[..., 1].astype(np.float16),
            "measures": face_measures(flow, np.diff(video.times[segment.places])),
        }

    def for_debug(self) -> Self:
        return replace(self, segments=min(self.segments, _DEBUG_SEGMENTS))

    def checked_measures(self, means: pd.DataFrame) -> pd.DataFrame:
        # A face moves in fits and starts. Heavy sensor noise looks like movement at one speed.
        speeds = means.reindex(columns=["speed", "speed_sd"])
        steadiness = speeds["speed"] / speeds["speed_sd"].clip(lower=1e-6)
        unbounded = means.filter(["expression_asymmetry"])
        return means.drop(columns=unbounded).assign(steadiness=steadiness)

    def bytes_per_sample(self) -> int:
        return self.image_size**2 * (3 + 2 * (FRAMES - 1) * 2) + 4 * len(MEASURES)

    def model_files(self) -> list[Path]:
        return [model_file(FACE_DETECTOR), model_file(FACE_MESH)] if self.crop == "face" else []

    def preview(self, source: Source, cache: Cache) -> Preview:
        return face_preview(self, source, cache)
