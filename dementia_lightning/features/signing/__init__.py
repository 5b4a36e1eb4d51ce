"""A signer's recording as clips (Liang et al.)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dementia_lightning.cache import Cache, EntryWriter
from dementia_lightning.cohort.records import Recording, Source
from dementia_lightning.errors import UserError, require_choice, require_number
from dementia_lightning.features.dynamics import WINDOW, window_for
from dementia_lightning.features.likeness import Likeness
from dementia_lightning.features.samples import (
    Extractor,
    Footage,
    Preview,
    Samples,
    Summary,
)
from dementia_lightning.features.signing import images
from dementia_lightning.features.signing.dynamics import body_dynamics, dynamics_view
from dementia_lightning.features.signing.edits import in_one_framing, less_freezes
from dementia_lightning.features.signing.measures import (
    UNITS,
    checked_measures,
    clip_measures,
    elbow_histogram,
)
from dementia_lightning.features.signing.motion import Body, Motion
from dementia_lightning.features.signing.preview import signer_preview
from dementia_lightning.features.signing.tables import active_expression, elbows_table
from dementia_lightning.features.sources import reading
from dementia_lightning.landmarks.keypoint_files import (
    READER_VERSION,
    is_keypoint_file,
    read_keypoints,
)
from dementia_lightning.landmarks.keypoints import Keypoints
from dementia_lightning.landmarks.model_files import model_file
from dementia_lightning.landmarks.pose import POSE_MODELS, POSE_VERSION, Tracked, video_keypoints
from dementia_lightning.views import View

MIN_SEEN = 0.1
"""The share of a clip in which a wrist must be seen. Resting hands are often out of the picture."""
_DEBUG_SECONDS = 10.0
_ARRAYS = ("times", "body", "face", "others", "looks")
_EVEN = 0.02
"""The share by which clips may differ in length and count as equal: about a frame in 2 s."""
_PLOT = View.rgb(images.SIZE, images.SIZE, shows_people=False)


@dataclass(frozen=True)
class _Surveyed(Footage):
    """Footage, with how far in pixels a wrist gets from the top or left, and the other joints."""

    reach: float = 0.0
    joints: Sequence[str] = ()


def is_image(source: Source) -> bool:
    """Whether the recording is a ready trajectory image, and so has no keypoints."""
    return source.path.suffix.lower() in images.IMAGE_SUFFIXES and not source.path.is_dir()


@dataclass(frozen=True)
class SigningClips(Extractor):
    """Cuts a video or keypoint file into clips, each with three images, measures and dynamics.

    Attributes:
        clip_seconds: A clip's length.
        coordinates: Those of `trajectory`: `body` sizes from the neck, or the picture's `pixels`.
        elbow: Its distance from the neck: `horizontal` or `full`.
        time_axis: The seconds that the images span, if the cohort's recordings are all shorter
            than a clip. A longer recording that is scored later is cut to this length.
        pixel_axis: The cohort's largest wrist coordinate, for `coordinates="pixels"`.
        first_seconds: Use only this much of each recording.
        joints: Those that the cohort's files have besides the usual ones, for `dynamics`.
        window: The seconds over which `dynamics` is measured, which the cohort's clips can fill.
        uneven: Whether the cohort's clips differ in length, which all the other views show.
    """

    kind: ClassVar[str] = "clips"
    version: ClassVar[int] = 2 + READER_VERSION + POSE_VERSION
    min_usable: ClassVar[float] = 2 * MIN_SEEN
    ceilings: ClassVar[Mapping[str, float]] = {"pause_share": 0.99, "wrist_jitter": 4.0}

    clip_seconds: float = 240
    coordinates: str = "body"
    elbow: str = "horizontal"
    time_axis: float | None = None
    pixel_axis: float | None = None
    first_seconds: float | None = None
    joints: Sequence[str] = ()
    window: float = WINDOW
    uneven: bool = False

    def __post_init__(self) -> None:
        require_number("data.clip_seconds", self.clip_seconds, 1, 3600)
        require_choice("data.coordinates", self.coordinates, ("body", "pixels"))
        require_choice("data.elbow", self.elbow, ("horizontal", "full"))
        # 240 and 240.0 are one setting, and have to be one cache key.
        object.__setattr__(self, "clip_seconds", float(self.clip_seconds))
        object.__setattr__(self, "joints", tuple(self.joints))

    def keypoints(self, source: Source, cache: Cache, threads: int = 1) -> Keypoints:
        """The participant's keypoints, as from one camera that never froze."""
        found = self.tracked(source, cache, threads)
        return in_one_framing(less_freezes(found), found.cuts)

    def tracked(self, source: Source, cache: Cache, threads: int = 1) -> Tracked:
        """The keypoints as found, cached apart from the clips so that settings can change."""
        if is_image(source):
            raise UserError("a trajectory image has no keypoints. Give the video instead.")
        source, is_file = self._used_part(source), is_keypoint_file(source.path)

        def fill(writer: EntryWriter) -> dict[str, Any]:
            found = read_keypoints(source) if is_file else video_keypoints(source, threads)
            for name in _ARRAYS:
                if (array := getattr(found, name, None)) is not None:
                    writer.append(name, array)
            return {name: value for name, value in vars(found).items() if name not in _ARRAYS}

        settings = [self.code_key(), is_file, reading(source)]
        entry = cache.entry(cache.digest(source.path), "keypoints", settings, fill)
        arrays: dict[str, Any] = {name: entry.arrays.get(name) for name in _ARRAYS}
        return Tracked(**arrays, **entry.facts)

    def _used_part(self, source: Source) -> Source:
        return replace(source, first_seconds=self.first_seconds)

    def survey(self, source: Source, cache: Cache, threads: int = 1) -> Footage:
        if is_image(source):
            return _ready_image(source)[1]
        keypoints = self.keypoints(source, cache, threads)
        Body.of(keypoints)  # If this fails, it is reported with the other recordings' problems.
        found = asdict(_footage(keypoints))
        return _Surveyed(**found, reach=_reach(keypoints), joints=keypoints.other_names)

    def for_cohort(self, footage: Sequence[Footage]) -> Self:
        """Fix the axes that are not fixed yet. Whole seconds keep a frame rate from moving one."""
        surveyed = [each for each in footage if isinstance(each, _Surveyed)]
        if not surveyed:
            return self
        longest = max(1, math.ceil(max(each.seconds or 0 for each in surveyed) - 0.1))
        reach = max(each.reach for each in surveyed) if self.coordinates == "pixels" else None
        axis = self.time_axis or float(min(self.clip_seconds, longest))
        lengths = [each.seconds or 0 for each in surveyed]
        filled = [min(1, seconds / axis / _clips(seconds, axis)) for seconds in lengths]
        return replace(
            self,
            time_axis=axis,
            pixel_axis=self.pixel_axis or reach,
            joints=self.joints or sorted({name for each in surveyed for name in each.joints}),
            window=window_for([min(seconds, axis) for seconds in lengths]),
            uneven=max(filled) - min(filled) > _EVEN,
        )

    def for_debug(self) -> Self:
        return replace(self, first_seconds=_DEBUG_SECONDS)

    def seconds_needed(self, shortest: float) -> float:
        return min(shortest, self.time_axis or self.clip_seconds) / 2

    def checked_measures(self, means: pd.DataFrame) -> pd.DataFrame:
        return checked_measures(means)

    def bytes_per_sample(self) -> int:
        return 3 * 3 * images.SIZE**2

    def model_files(self) -> list[Path]:
        return [model_file(name) for name in POSE_MODELS]

    def preview(self, source: Source, cache: Cache) -> Preview:
        if is_image(source):
            return super().preview(source, cache)
        return signer_preview(self, source, cache)

    def tables(self, cohort: Sequence[tuple[Recording, Samples]]) -> dict[str, pd.DataFrame]:
        return {"elbows": elbows_table(cohort)}

    def derived_measures(self, measures: pd.DataFrame, training: pd.DataFrame) -> pd.DataFrame:
        active = active_expression(measures, training)
        return pd.DataFrame({} if active is None else {"active": active}, index=measures.index)

    def extract(self, source: Source, writer: EntryWriter, cache: Cache, threads: int) -> Summary:
        if is_image(source):
            image, footage = _ready_image(source)
            writer.append("trajectory", image[None])
            return Summary(
                footage, [0.0], views={"trajectory": replace(_PLOT, shows_length=self.uneven)}
            )
        keypoints = self.keypoints(source, cache, threads)
        body, footage = Body.of(keypoints), _footage(keypoints)
        length = self.time_axis or self.clip_seconds
        pixel_axis = self.pixel_axis or _reach(keypoints)
        wanted = _clips(footage.seconds or 0, length)
        plots = ["trajectory", "elbow"] + ["expression"] * (keypoints.face is not None)
        views = dict.fromkeys(plots, _PLOT) | {"measures": View.vector(UNITS)}
        views = {name: replace(view, shows_length=self.uneven) for name, view in views.items()}
        not_views = ["elbow_histogram"]
        starts, steps, steps_seen = [], 0, 0
        for start in keypoints.times[0] + length * np.arange(wanted):
            motion = Motion.of(keypoints, body, start, start + length, self.elbow)
            seen = int(motion.seen.sum())
            steps, steps_seen = steps + len(motion.seen), steps_seen + seen
            if seen > max(1, MIN_SEEN * len(motion.seen)):
                starts.append(float(start))
                arrays = self._arrays(motion, body, length, pixel_axis)
                for name in [*views, *not_views]:
                    writer.append(name, arrays[name][None])
        usable = steps_seen / max(steps, 1)
        if not starts:
            raise UserError(
                f"a wrist is seen in {usable:.0%} of its {footage.seconds:g} s, too little for a "
                "clip. Check `start` and `end`, or leave the recording out.",
                cause="wrists not seen",
            )
        left_out = wanted - len(starts)
        views["dynamics"] = dynamics_view(self.joints)
        return Summary(footage, starts, usable, left_out, (), views, not_views, ["dynamics"])

    def make(self, view: str, source: Source, samples: Samples, cache: Cache, threads: int) -> Any:
        keypoints = self.keypoints(source, cache, threads)
        if keypoints.others is None and keypoints.other_names:
            keypoints = less_freezes(read_keypoints(self._used_part(source), every_joint=True))
        length = self.time_axis or self.clip_seconds
        return body_dynamics(keypoints, self.joints, samples.summary.times, length, self.window)

    def likeness(self, source: Source, samples: Samples, cache: Cache, threads: int) -> Likeness:
        if is_image(source):
            return Likeness()
        found = self.tracked(source, cache, threads)
        moving = Keypoints(found.times, found.body, None, found.format)
        return Likeness(keypoints=moving) if found.looks is None else Likeness(found.looks, moving)

    def _arrays(
        self, motion: Motion, body: Body, seconds: float, pixel_axis: float
    ) -> dict[str, NDArray[Any]]:
        wrists, axis = motion.wrists, images.BODY_AXIS
        if self.coordinates == "pixels":
            wrists, axis = body.neck + body.size * wrists, (0, pixel_axis)
        histogram = elbow_histogram(motion)
        return {
            "trajectory": images.trajectory_image(wrists, seconds, axis),
            "elbow": images.elbow_image(histogram),
            "expression": images.expression_image(motion.face, seconds),
            "measures": clip_measures(motion),
            "elbow_histogram": histogram,
        }


def _clips(seconds: float, length: float) -> int:
    """A remainder of under half a clip is dropped, unless it is all there is."""
    return max(1, int(seconds / length + 0.5))


def _ready_image(source: Source) -> tuple[images.Image, Footage]:
    if source.start or source.end or source.mirrored:
        raise UserError("a trajectory image is used whole. Clear its start, end and mirrored.")
    image, width, height = images.read_image(source.path)
    return image, Footage("trajectory image", None, width, height)


def _footage(keypoints: Keypoints) -> Footage:
    steps = np.diff(keypoints.times)
    # Gaps would lower the mean, and times rounded to 0.03 and 0.04 would tilt the median.
    step = float(steps[steps < 1.5 * np.median(steps)].mean()) if len(steps) else 0.0
    seconds = round(float(steps.sum()) + step, 3)
    fps = round(1 / step, 2) if step else None
    return Footage(keypoints.format, seconds, keypoints.width, keypoints.height, fps)


def _reach(keypoints: Keypoints) -> float:
    wrists = [keypoints.joint("left_wrist"), keypoints.joint("right_wrist")]
    return float(np.ceil(np.nan_to_num(wrists).max(initial=1)))
