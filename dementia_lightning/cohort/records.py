"""What a manifest's rows become."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Subject = Literal["left", "right"] | tuple[float, float] | float
"""Whom to follow: a side, a point in shares of the picture, or a second at which they are seen."""
Covariate = float | str | None
"""A number, a category, or an empty cell."""


@dataclass(frozen=True)
class Layout:
    """Where a manifest keeps one kind of input.

    Attributes:
        columns: Those that may name a row's file. The first that the sheet has is used.
        features: Names or globs of the manifest's own columns that may stand in for files.
        covariates: The headers of what is already known of each participant.
        is_spoken: Whether `transcript` and `speaker` are read too. A row's file is then the first
            of `columns` that it has filled in.
    """

    columns: tuple[str, ...] = ("recording",)
    features: tuple[str, ...] | None = None
    covariates: tuple[str, ...] = ()
    is_spoken: bool = False


SPOKEN = Layout(("audio", "recording", "transcript"), is_spoken=True)
TRANSCRIPTS = (".txt", ".vtt", ".srt", ".cha")


@dataclass(frozen=True)
class FeatureRow:
    """The features in one row of a manifest.

    Attributes:
        name: As the results name it.
        columns: The features' names.
        values: `None` where a cell is empty.
        digest: A hash of the values, and of the name too unless `is_personal`.
        is_personal: Whether it has so many digits that no other person's row would equal it.
    """

    name: str
    columns: tuple[str, ...]
    values: tuple[float | None, ...]
    digest: str
    is_personal: bool


@dataclass(frozen=True)
class Source:
    """A file and the way to read it: everything in a row that changes its samples.

    Attributes:
        path: A video, a sound file, a transcript, a keypoint file or folder, or a trajectory image.
        start: Seconds from the first frame at which the part to use begins.
        end: Seconds from the first frame at which it ends.
        subject: The person to follow when several are in view.
        mirrored: Whether the picture is a mirror image, as from a selfie camera.
        fps: The frame rate of keypoints that carry no time.
        row: The features themselves, if they are in the manifest. `path` is then the manifest.
        picture_size: The width and height, for keypoints that are shares of the picture.
        first_seconds: Use at most this much of the part. Unlike `end`, it need not be reached.
        transcript: That of the sound in `path`.
        speaker: Whose voice is the participant's, as typed.
    """

    path: Path
    start: float | None = None
    end: float | None = None
    subject: Subject | None = None
    mirrored: bool = False
    fps: float | None = None
    row: FeatureRow | None = None
    picture_size: tuple[int, int] | None = None
    first_seconds: float | None = None
    transcript: Path | None = None
    speaker: str | None = None


@dataclass(frozen=True)
class Recording:
    """One row of a manifest.

    Attributes:
        source: What to read.
        name: The recording as the results name it, unique within its manifest.
        where: The row for a message, such as `cohort.xlsx, row 7`.
        participant: The id as typed.
        label: 1 for the positive class, 0 for the negative, `None` if there is none.
        age: In years.
        sex: `female`, `male`, another word in lower case, or empty.
        site: As typed, or empty.
        visit: As typed, or empty.
        diagnosis: The sheet's own label, of which a class may have several.
        covariates: Each one's name and value.
        differs_from: The ids, as `id_key` gives them, of look-alikes who are other people.
    """

    source: Source
    name: str
    where: str
    participant: str = ""
    label: int | None = None
    age: float | None = None
    sex: str = ""
    site: str = ""
    visit: str = ""
    diagnosis: str = ""
    covariates: tuple[tuple[str, Covariate], ...] = ()
    differs_from: tuple[str, ...] = ()


@dataclass(frozen=True)
class Cohort:
    """A manifest's recordings, sorted by participant and name.

    Attributes:
        recordings: The rows in use.
        negative_label: The name of class 0.
        positive_label: The name of class 1.
        notes: Sentences that count the rows which were left out, and why.
        synthetic: Whether the manifest says that its people are made up.
    """

    recordings: tuple[Recording, ...]
    negative_label: str = ""
    positive_label: str = ""
    notes: tuple[str, ...] = ()
    synthetic: bool = False

    @property
    def labels(self) -> dict[str, int]:
        """Each labelled participant's class."""
        return {r.participant: r.label for r in self.recordings if r.label is not None}
