"""Any modality's measures and pictures in a reader's words.

No extractor imports the words, so editing them changes no cache key and no run.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from dementia_lightning.features.face import FaceSegments
from dementia_lightning.features.face import glossary as face
from dementia_lightning.features.face.measures import UNITS as FACE_UNITS
from dementia_lightning.features.pictures import Legend
from dementia_lightning.features.signing import SigningClips
from dementia_lightning.features.signing import glossary as signing
from dementia_lightning.features.signing.measures import UNITS as SIGNING_UNITS
from dementia_lightning.features.speech import AMOUNTS, SpeechFeatures
from dementia_lightning.features.speech import glossary as speech
from dementia_lightning.features.speech.timing import UNITS as TIMING_UNITS
from dementia_lightning.naming import name_of

_ROOT = "cube root of "
_DIRECTIONS = {"x": "sideways", "y": "vertical"}
_READABLE_UNITS = {"1/min": "a minute", "share": "share, 0 to 1"}


@dataclass(frozen=True)
class Measure:
    """One number of a vector view, for a reader.

    Attributes:
        words: What it is.
        unit: Empty if it has none, or none is known.
        group: What it describes together with others, such as one joint's movement.
        power: The stored number is raised to this to be in `unit`.
    """

    words: str
    unit: str = ""
    group: str = ""
    power: int = 1

    def __str__(self) -> str:
        unit = _READABLE_UNITS.get(self.unit, self.unit)
        return f"{self.words} ({unit})" if unit else self.words


@dataclass(frozen=True)
class Glossary:
    """A modality's words. What it has no words for keeps its own name.

    Attributes:
        measures: Each one's words, by its column.
        units: Likewise its unit.
        units_explained: Sentences on the units that are not standard.
        pictures: The key to each image view, and the name of each embedding.
        stills: The key to the other pictures that `check` shows.
    """

    measures: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    units_explained: str = ""
    pictures: Mapping[str, Legend] = field(default_factory=dict)
    stills: Legend | None = None

    def measure(self, column: str, view: str = "measures", unit: str = "") -> Measure:
        """A column of a vector view, given any unit that the view declares for it."""
        signal, is_of_signal, statistic = column.rpartition(": ")
        if view == "dynamics" and is_of_signal:
            return self._of_signal(signal, statistic, unit)
        if view in ("measures", "dynamics") or (view == "timing" and self.measures):
            return Measure(self.measures.get(column, column), self.units.get(column, unit))
        return Measure(column, unit)

    def picture(self, view: str) -> Legend:
        """The key to an image view."""
        return self.pictures.get(view, Legend(view))

    def _of_signal(self, signal: str, statistic: str, unit: str) -> Measure:
        power, unit = 1 if statistic == "median" else 3, unit.removeprefix(_ROOT)
        if not self.measures:  # The signals are the user's own columns.
            return Measure(statistic, unit, f"{signal} over time", power)
        part, _, axis = signal.rpartition("_")
        if axis not in _DIRECTIONS:
            return Measure(statistic, unit, signal.replace("_", " ").capitalize(), power)
        words = re.sub("(range|change|median)", rf"{_DIRECTIONS[axis]} \1", statistic)
        group = part.replace("_", " ").capitalize()
        return Measure(words.replace("median", "position"), unit, group, power)


_GLOSSARIES = {
    name_of(FaceSegments): Glossary(
        face.MEASURES, FACE_UNITS, face.UNITS_EXPLAINED, face.PICTURES, face.STILLS
    ),
    name_of(SigningClips): Glossary(
        signing.MEASURES,
        SIGNING_UNITS | signing.PURE_NUMBERS,
        signing.UNITS_EXPLAINED,
        signing.PICTURES,
        signing.STILLS,
    ),
    name_of(SpeechFeatures): Glossary(
        speech.MEASURES, TIMING_UNITS | AMOUNTS, speech.UNITS_EXPLAINED, speech.VIEWS, speech.STILLS
    ),
}


def glossary_of(extractor: str) -> Glossary:
    """The words of the extractor with this import path, which is not imported."""
    return _GLOSSARIES.get(extractor, Glossary())


def measure_words(column: str, extractor: str) -> str:
    """A column of `measures.csv` in words, such as `Mean length of a pause (s)`.

    `extractor` is a run's `preprocessing["extractor"]`. Without it a user's own column named
    `speed` would be taken for a face's.
    """
    return str(glossary_of(extractor).measure(column))
