"""A made-up interview: who says what when, in voices that babble like speech."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dementia_lightning.sound.reader import RATE, Wave
from dementia_lightning.synthetic.motion import Signal
from dementia_lightning.synthetic.scene import Scene

_VOWELS = np.array(
    [(730, 1090, 2440), (270, 2290, 3010), (300, 870, 2240), (530, 1840, 2480), (570, 840, 2410)]
)
"""The formants of five vowels in hertz (Peterson and Barney, 1952)."""
_BANDWIDTHS = (80, 110, 160)
_QUESTIONS = ("What do you see here?", "And then what happens?", "Please tell me more.")
_EXACT = ("a boy", "the kitchen", "his sister", "a wooden stool", "the biscuits", "running water")
_VAGUE = ("that thing", "um something", "I forget", "you know")
_ROOM_NOISE = 3e-4


@dataclass(frozen=True)
class Phrase:
    """Words between two pauses, with the seconds at which they start and end."""

    is_own: bool
    start: float
    end: float
    words: str


@dataclass(frozen=True)
class Voice:
    """A pitch in hertz, how far it wanders as a share, and the scale of the formants."""

    pitch: float
    melody: float
    size: float

    @classmethod
    def of(cls, rng: np.random.Generator, effect: float = 0) -> Self:
        return cls(rng.uniform(100, 210), 0.12 * 0.5**effect, rng.uniform(0.95, 1.15))

    def say(self, rng: np.random.Generator, seconds: float) -> tuple[Signal, Signal]:
        """Syllables for so long, and how far the mouth is open at each sample."""
        from scipy.signal import lfilter

        count = round(seconds * RATE)
        syllables = max(1, round(seconds * 4.5))
        edges = np.cumsum([0, *rng.uniform(0.5, 1.5, syllables)])
        place = np.interp(np.arange(count) / count, edges / edges[-1], range(syllables + 1))
        tune = np.interp(place, range(syllables + 1), rng.normal(0, self.melody, syllables + 1))
        pitch = self.pitch * np.exp(tune + 0.1 - 0.2 * place / syllables)
        pulses = np.diff(np.floor(np.cumsum(pitch) / RATE), prepend=0)
        wave = lfilter([1], [1, -0.95], pulses - pulses.mean() + rng.normal(0, 0.005, count))
        targets = self.size * _VOWELS[rng.integers(len(_VOWELS), size=2 * syllables + 1)]
        for formant, bandwidth in zip(targets.T, _BANDWIDTHS, strict=True):
            wave = _resonated(wave, np.interp(2 * place, range(len(formant)), formant), bandwidth)
        opening = (
            np.sin(np.pi * (place % 1)) ** 2 * rng.uniform(0.6, 1, syllables)[place.astype(int)]
        )
        hiss = np.diff(rng.normal(0, 0.1, count + 1)) * (place % 1 < 0.2) * (place.astype(int) % 2)
        return 0.08 * (wave / wave.std() * (0.1 + opening**0.5) + hiss), opening


@dataclass(frozen=True)
class Interview:
    """Its phrases, its sound at `RATE`, and how far the participant's mouth is open."""

    phrases: list[Phrase]
    sound: Wave
    opening: Signal

    @classmethod
    def of(cls, scene: Scene) -> Self:
        """An effect gives the participant longer pauses, a flatter voice and vaguer words."""
        script, voices, sounds = np.random.default_rng([scene.seed, 2]).spawn(3)
        speakers = {True: Voice.of(voices, scene.effect), False: Voice.of(voices)}
        phrases = _phrases(script, scene)
        sound = sounds.normal(0, _ROOM_NOISE, round(scene.seconds * RATE))
        opening = np.zeros_like(sound)
        for phrase in phrases:
            wave, mouth = speakers[phrase.is_own].say(sounds, phrase.end - phrase.start)
            part = slice(first := round(phrase.start * RATE), first + len(wave))
            sound[part] += wave
            opening[part] = mouth * phrase.is_own
        return cls(phrases, sound.astype(np.float32), opening)

    def webvtt(self) -> str:
        """Its transcript."""

        def clock(seconds: float) -> str:
            minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
            return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"

        cues = (
            f"{clock(p.start)} --> {clock(p.end)}\n"
            f"<v {'Participant' if p.is_own else 'Examiner'}>{p.words}\n"
            for p in self.phrases
        )
        return "\n".join(["WEBVTT\n", *cues])


def _phrases(rng: np.random.Generator, scene: Scene) -> list[Phrase]:
    """A question, three phrases in answer, and so on."""
    slowness = rng.lognormal(0, 0.15) * 2.2 ** min(scene.effect, 2)
    phrases, time = list[Phrase](), 0.2
    while (end := time + rng.uniform(1.0, 1.5)) < scene.seconds - 0.05:
        is_vague = rng.uniform() > 0.85 * 0.4**scene.effect
        answer = " and ".join(rng.choice(_VAGUE if is_vague else _EXACT, 2))
        is_own = len(phrases) % 4 > 0
        phrases.append(Phrase(is_own, time, end, answer if is_own else rng.choice(_QUESTIONS)))
        time = end + rng.uniform(0.3, 0.5) * (slowness if len(phrases) % 4 else 1)
    return phrases


def _resonated(wave: Signal, hertz: Signal, bandwidth: float) -> Signal:
    """Through a resonance that moves every 10 ms."""
    from scipy.signal import lfilter

    radius, state, parts = np.exp(-np.pi * bandwidth / RATE), np.zeros(2), []
    for at in range(0, len(wave), RATE // 100):
        poles = [1, -2 * radius * np.cos(2 * np.pi * hertz[at] / RATE), radius**2]
        part, state = lfilter([sum(poles)], poles, wave[at : at + RATE // 100], zi=state)
        parts.append(part)
    return np.concatenate(parts)
