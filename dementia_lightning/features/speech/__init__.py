"""What the participant says and how, from a video, a sound file or a transcript."""

import math
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dementia_lightning.cache import Cache, EntryWriter
from dementia_lightning.cohort.records import SPOKEN, Layout, Source
from dementia_lightning.errors import UserError
from dementia_lightning.features.likeness import Likeness
from dementia_lightning.features.repeats.sounds import marks_of
from dementia_lightning.features.samples import Extractor, Footage, Preview, Samples, Summary
from dementia_lightning.features.speech.activity import bridged
from dementia_lightning.features.speech.extra import require_extra
from dementia_lightning.features.speech.hearing import Heard, Who, from_turns, hear, mono, own_words
from dementia_lightning.features.speech.model_files import VOICE, WORDS, speech_model
from dementia_lightning.features.speech.preview import speech_preview
from dementia_lightning.features.speech.speaker import Speaker
from dementia_lightning.features.speech.timing import UNITS, timing_of
from dementia_lightning.features.speech.voice import levelled, transcribed, voice_of, voice_width
from dementia_lightning.features.speech.words import embedded, words_width
from dementia_lightning.landmarks.model_files import FACE_DETECTOR, FACE_MESH, model_file
from dementia_lightning.sound.reader import RATE, STEP, Sound
from dementia_lightning.sound.transcripts import Turn, is_transcript, read_transcript
from dementia_lightning.views import View

AMOUNTS = {"speech_seconds": "s", "word_count": ""}
"""How much the participant said. They are reported beside `timing`, and no model reads them."""
_SHARE_OF_LEAST = 1 / 5
_QUIETEST = 1e-10


@dataclass(frozen=True)
class _Surveyed(Footage):
    """Footage, with its `AMOUNTS`."""

    amounts: Sequence[float] = ()


@dataclass(frozen=True)
class SpeechFeatures(Extractor):
    """Makes one sample of each recording: `timing`, and on demand `voice` and `words`.

    Attributes:
        speaker: Whose voice counts in the rows that have no `speaker`, as `Speaker.of` reads it.
        transcribe: Whether Whisper writes the words of every recording that has sound.
        voice_backbone: A Whisper model on the Hugging Face Hub. Its owner is `openai` by default.
        words_backbone: Likewise a sentence embedding, by default of `sentence-transformers`.
        sample_rate: The cohort's lowest, to which everyone's `voice` is narrowed; or 0 if the
            cohort has only transcripts.
        least: The `AMOUNTS` under which a recording has far less speech than any of the cohort's.
        widths: Of `voice` and `words`, or 0 if the cohort has no such view. They are kept so that
            a bundle needs only the backbones that its model reads.
    """

    kind: ClassVar[str] = "speech"

    speaker: str | None = None
    transcribe: bool = False
    voice_backbone: str = VOICE
    words_backbone: str = WORDS
    sample_rate: int | None = None
    least: Sequence[float] = (0, 0)
    widths: Sequence[int] = (0, 0)

    def __post_init__(self) -> None:
        require_extra()
        if not isinstance(self.transcribe, bool):
            raise UserError(f'data.transcribe cannot be "{self.transcribe}". Give true or false.')
        object.__setattr__(self, "speaker", None if self.speaker is None else str(self.speaker))
        object.__setattr__(self, "least", tuple(self.least))
        object.__setattr__(self, "widths", tuple(self.widths))
        for key in ("voice_backbone", "words_backbone"):
            object.__setattr__(self, key, str(getattr(self, key)))

    @property
    def layout(self) -> Layout:
        return SPOKEN

    def extract(self, source: Source, writer: EntryWriter, cache: Cache, threads: int) -> Summary:
        speaker, (kind, turns) = self._speaker(source), _transcript(source)
        heard, usable, footage = None, 1.0, Footage(kind)
        if not is_transcript(source.path):
            hearing = hear(source, sound := Sound(source), speaker, turns, threads)
            heard, power = hearing.heard, hearing.power
            writer.append("power", power)
            writer.append("way", np.array([hearing.way]))
            writer.append("channel", np.array([hearing.channel], float))
            footage = Footage(
                sound.format,
                round(len(heard) * STEP, 3),
                sample_rate=sound.sample_rate,
                loudness=_decibels(power[heard == Who.PARTICIPANT].mean()),
                noise_floor=_noise_floor(power[heard == Who.NOBODY]),
            )
            usable = float(1 - (heard == Who.UNKNOWN).sum() / (heard != Who.NOBODY).sum())
        is_read = turns and not (self.transcribe and heard is not None)
        words = own_words(source, speaker, turns, heard) if is_read else ""
        if heard is None and (heard := _timed_by(source, speaker, turns)) is not None:
            footage = Footage(kind, round(len(heard) * STEP, 3))
        row, seconds = np.full(len(UNITS), np.nan), np.nan
        if heard is not None:
            row, seconds = timing_of(heard), (heard == Who.PARTICIPANT).sum() * STEP
            writer.append("heard", heard)
            writer.append("timing", row[None])
        amounts = [seconds, len(words.split()) or np.nan]
        writer.append("measures", np.array([[*row, *amounts]], np.float32))
        views = {} if heard is None else {"timing": View.vector(UNITS)}
        not_views = ["measures", "heard", "power", "channel", "way"]
        return Summary(
            footage, [source.start or 0.0], usable, 0, [*UNITS, *AMOUNTS], views, not_views
        )

    def heard(self, source: Source, cache: Cache, threads: int = 1) -> Samples:
        """What `extract` makes, which needs no backbone and serves any cohort."""
        own = type(self)(speaker=source.speaker or self.speaker, transcribe=self.transcribe)
        return Extractor.samples(own, source, cache, threads)

    def survey(self, source: Source, cache: Cache, threads: int = 1) -> Footage:
        samples = self.heard(source, cache, threads)
        return _Surveyed(**asdict(samples.summary.footage), amounts=_amounts(samples))

    def for_cohort(self, footage: Sequence[Footage]) -> Self:
        rates = [min(each.sample_rate, RATE) for each in footage if each.sample_rate]
        amounts = pd.DataFrame(each.amounts for each in footage if isinstance(each, _Surveyed))
        # Rounded, so that a bundle holds no number of one person's.
        least = [*map(math.floor, amounts.min().fillna(0) * _SHARE_OF_LEAST)]
        has_words = amounts[1].any() or (rates and self.transcribe)
        widths = (
            voice_width(self._model("voice_backbone")) if rates else 0,
            words_width(self._model("words_backbone")) if has_words else 0,
        )
        return replace(self, sample_rate=min(rates, default=0), least=least, widths=widths)

    def samples(self, source: Source, cache: Cache, threads: int = 1) -> Samples:
        if self.sample_rate == 0 and source.transcript:  # As the cohort was, it is only read.
            only_read = replace(source, path=source.transcript, transcript=None)
            samples = replace(self.heard(only_read, cache), digest=cache.digest(source.path))
        else:
            samples = self.heard(source, cache, threads)
        self._require_enough(samples)
        arrays, views = dict(samples.arrays), dict(samples.summary.views)
        has_sound = "power" in arrays
        if self.sample_rate is not None and has_sound != bool(self.sample_rate):
            # A transcript's times show only the long pauses, so the two ways do not compare.
            arrays["measures"] = np.where(
                np.isin(samples.summary.measures, [*UNITS]), np.nan, arrays["measures"]
            )
            arrays.pop("timing", None)
            views.pop("timing", None)
        has_words = _amounts(samples)[1] > 0 or (has_sound and self.transcribe)
        later = {"voice": self.widths[0] * has_sound, "words": self.widths[1] * has_words}
        later = {name: width for name, width in later.items() if width}
        views |= {name: View.vector(width, shows_people=True) for name, width in later.items()}
        summary = replace(samples.summary, views=views, on_demand=[*later])
        return replace(samples, arrays=arrays, summary=summary)

    def on_demand(
        self, view: str, source: Source, cache: Cache, threads: int, samples: Samples
    ) -> NDArray[Any]:
        # So that one more participant, or another backbone for the other view, remakes nothing.
        unread: dict[str, Any] = {
            "least": (),
            "widths": (),
            "speaker": source.speaker or self.speaker,
        }
        unread |= {"words_backbone": WORDS} if view == "voice" else {"sample_rate": None}
        return Extractor.on_demand(replace(self, **unread), view, source, cache, threads, samples)

    def make(self, view: str, source: Source, samples: Samples, cache: Cache, threads: int) -> Any:
        has_sound = "power" in samples.arrays
        if view == "words" and not (has_sound and self.transcribe):
            heard = samples.arrays["heard"] if has_sound else None
            text = own_words(source, self._speaker(source), _transcript(source)[1], heard)
            return embedded(text, self._model("words_backbone"))[None]
        heard, [channel] = samples.arrays["heard"], samples.arrays["channel"]
        blocks = mono(Sound(source), None if np.isnan(channel) else int(channel))
        is_own, whisper = heard == Who.PARTICIPANT, self._model("voice_backbone")
        blocks = levelled(blocks, 10 * np.log10(samples.arrays["power"][is_own].mean()))
        if view == "voice":
            return voice_of(blocks, is_own, self.sample_rate or RATE, whisper)[None]
        kept = bridged(is_own, 1.0) & (heard <= Who.PARTICIPANT)  # Pauses tell where words end.
        text = transcribed(blocks, kept, whisper)
        return embedded(text, self._model("words_backbone"))[None]

    def checked_measures(self, means: pd.DataFrame) -> pd.DataFrame:
        # A cohort may have no long pause at all, and slow speech is what the model is there for.
        return means.filter(["speaking_share", "stretch_mean"])

    def bytes_per_sample(self) -> int:
        return 200_000

    def model_files_for(self, views: Collection[str]) -> list[Path]:
        has_sound = self.sample_rate != 0
        keys = ["voice_backbone"] * ("voice" in views or (self.transcribe and "words" in views))
        keys += ["words_backbone"] * ("words" in views)
        return [*map(self._model, keys), *map(model_file, [FACE_DETECTOR, FACE_MESH] * has_sound)]

    def preview(self, source: Source, cache: Cache) -> Preview:
        samples = self.heard(source, cache)
        return replace(speech_preview(samples), likeness=self.likeness(source, samples, cache, 1))

    def likeness(self, source: Source, samples: Samples, cache: Cache, threads: int) -> Likeness:
        if "power" not in samples.arrays:
            return Likeness()
        is_own = samples.arrays["heard"] == Who.PARTICIPANT
        return Likeness(sound=marks_of(samples.arrays["power"], is_own))

    def _speaker(self, source: Source) -> Speaker:
        return Speaker.of(source.speaker or self.speaker)

    def _model(self, key: str) -> Path:
        return speech_model(key, getattr(self, key))

    def _require_enough(self, samples: Samples) -> None:
        rate = samples.summary.footage.sample_rate
        if rate and rate < (self.sample_rate or 0):
            raise UserError(
                f"its sound is sampled at {rate:,} Hz, and the training cohort's at "
                f"{self.sample_rate:,} Hz or more. Give a recording of that quality.",
                cause="sample rate too low",
            )
        for unit, amount, least in zip(("s", "words"), _amounts(samples), self.least, strict=True):
            if amount < least:
                raise UserError(
                    f"the participant speaks for only {amount:.0f} {unit}, under a fifth of the "
                    "least in the training cohort. Check `speaker`, or give more of the recording.",
                    cause="too short",
                )


def _transcript(source: Source) -> tuple[str, list[Turn]]:
    path = source.transcript or source.path
    return read_transcript(path) if source.transcript or is_transcript(path) else ("", [])


def _timed_by(source: Source, speaker: Speaker, turns: Sequence[Turn]) -> Heard | None:
    """Who speaks when by a transcript alone, if all its turns have times."""
    times, whose = [turn.times for turn in turns if turn.times], speaker.whose(turns)
    if not whose or len(times) < len(turns):
        return None
    start, end = source.start or 0, min(max(end for _, end in times), source.end or math.inf)
    heard = from_turns(turns, whose, start, max(0, round((end - start) / STEP)))
    return heard if Who.PARTICIPANT in heard else None


def _amounts(samples: Samples) -> list[float]:
    return list(samples.arrays["measures"][0, len(UNITS) :].tolist())


def _decibels(power: float) -> float:
    return round(10 * math.log10(max(power, _QUIETEST)), 1)


def _noise_floor(silence: NDArray[np.float32]) -> float | None:
    return _decibels(float(np.median(silence))) if len(silence) * STEP >= 0.25 else None
