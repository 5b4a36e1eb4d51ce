"""What `check` found of each recording, and its pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dementia_lightning.cohort.records import Recording
from dementia_lightning.errors import UserError
from dementia_lightning.features.preparation import problem
from dementia_lightning.features.refused import boxed, glimpses
from dementia_lightning.features.samples import Extractor, Footage, Preview
from dementia_lightning.features.tables import recording_row
from dementia_lightning.landmarks.question import Option, UnclearError
from dementia_lightning.reporting.pictures import Gallery, Picture, view_picture
from dementia_lightning.video.quality import is_video

_MEDIUM, _SMALL = 144, 88
_MARGIN = 1.5
"""A usable share under half, or under so many times what `predict` asks for, is low."""


def low_share(extractor: Extractor) -> float:
    """The usable share under which a recording is flagged."""
    return min(1.0, max(0.5, _MARGIN * extractor.min_usable))


@dataclass(frozen=True)
class Checked:
    """A recording, with its preview or the reason why it has none."""

    recording: Recording
    found: Preview | UserError
    extractor: Extractor

    @property
    def preview(self) -> Preview | None:
        return self.found if isinstance(self.found, Preview) else None

    @property
    def shows(self) -> str:
        """What its gallery shows of a person, if anything."""
        if seen := self.preview:
            return seen.shows if seen.pictures else ""
        if is_video(self.recording.source.path):
            return "faces"
        return "movements" if glimpses(self.extractor, self.recording.source) else ""

    @property
    def options(self) -> Sequence[Option]:
        """The people of whom the participant is one, if that is the question."""
        return self.found.options if isinstance(self.found, UnclearError) else ()

    @property
    def concern(self) -> str:
        """Why it needs a look, in a few words, if it does."""
        if isinstance(self.found, UserError):
            return f"refused: {self.found.cause}"
        is_low = self.found.usable < low_share(self.extractor)
        return f"only {self.found.usable:.0%} usable" if is_low else ""

    @property
    def rank(self) -> tuple[int, float]:
        """Lower is worse: a question, any other refusal, and then by the usable share."""
        return (1, self.preview.usable) if self.preview else (0, -len(self.options))

    def row(self) -> dict[str, Any]:
        """Its `recording_row`, in which a refused recording's format is unknown."""
        if not (seen := self.preview):
            return recording_row(self.recording, Footage(""), np.nan, 0)
        return recording_row(self.recording, seen.footage, seen.usable, seen.samples)

    def gallery(self, anchor: str, stills: int | None) -> Gallery:
        """All of its pictures, or only so many small `stills`."""
        name, source, seen = self.recording.name, self.recording.source, self.preview
        concern = self._in_full() if self.concern else ""
        if self.options:
            answers = {
                each.value: f"If the participant is number {number}, set subject to"
                for number, each in enumerate(self.options, 1)
                if each.value
            }
            frames = [Picture(*pair) for pair in boxed(source, self.options).items()]
            return Gallery(frames, name, anchor, concern, answers)
        images = list((seen.pictures if seen else glimpses(self.extractor, source)).items())
        if stills is not None:
            timed = [pair for pair in images if pair[0][:1].isdigit()] or images
            images = timed[:: max(1, (len(timed) - 1) // 2)][:stills]
        side = _MEDIUM if stills is None else _SMALL
        pictures = [Picture(caption, view_picture(image, side)) for caption, image in images]
        if not seen or stills is not None:
            return Gallery(pictures, name, anchor, concern)
        if seen.clip:
            clip = {time: view_picture(frame) for time, frame in seen.clip().items()}
            start, end, shown = min(clip), max(clip), list(clip.values())
            caption = f"clip, {start:.1f} to {end:.1f} s"
            pictures.insert(0, Picture(caption, shown[len(shown) // 2], shown, end - start))
        title = "The share of the frames in which each joint was seen"
        return Gallery(pictures, name, anchor, concern, {}, seen.joints, title)

    def _in_full(self) -> str:
        if isinstance(self.found, UserError):
            return f"Refused. {problem(self.recording, self.found)}"
        return (
            f"{self.recording.where}: the participant could be measured in only "
            f"{self.found.usable:.0%} of it. See that the right person was followed, and set "
            "`start` and `end` if only a part shows them."
        )
