"""Who is heard when in a recording, and which of its words are the participant's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.cohort.records import Source
from dementia_lightning.cohort.rows import quoted
from dementia_lightning.errors import UserError
from dementia_lightning.features.speech import lips
from dementia_lightning.features.speech.activity import Flags, Powers, powers, speech_in
from dementia_lightning.features.speech.channels import nearer
from dementia_lightning.features.speech.speaker import UNCLEAR, WHERE, Speaker, which_label
from dementia_lightning.sound.reader import STEP, Sound, Wave
from dementia_lightning.sound.transcripts import Turn
from dementia_lightning.video.container import require_length

Heard = NDArray[np.uint8]
"""A `Who` for each frame of the part that is used."""

_LEAST_SPEECH = 0.3
_LEAST_IN_TURNS = 0.5
"""The share of the speech that lies in a transcript's turns, if it belongs to the sound."""
_LEAST_WITH_VOICE = 0.8
"""Likewise, the share of its turns that hold a voice."""
_SLACK, _MOST_SHIFT, _CLEARLY_BETTER = 0.3, 5.0, 1.05
"""A transcript is out of step if a shift between these seconds covers so much more speech."""


class Who(IntEnum):
    """Who is heard in a frame."""

    NOBODY = 0
    PARTICIPANT = 1
    OTHER = 2
    UNKNOWN = 3


@dataclass(frozen=True)
class Hearing:
    """What a recording's sound holds.

    Attributes:
        heard: Who speaks in each frame.
        way: How that was told, as the end of a sentence.
        channel: The one that is listened to, or `None` for the mean of all.
        power: Of that channel.
    """

    heard: Heard
    way: str
    channel: int | None
    power: Powers


def mono(sound: Sound, channel: int | None) -> Iterator[Wave]:
    """The blocks of one channel, or of the mean of all."""
    return (block.mean(0) if channel is None else block[channel] for block in sound.blocks())


def hear(
    source: Source, sound: Sound, speaker: Speaker, turns: Sequence[Turn], threads: int
) -> Hearing:
    """Find the participant's speech, by the first way that `speaker` and the files allow."""
    if speaker.labels and not (turns or speaker.alone or speaker.lips) and speaker.channel is None:
        raise UserError(
            f"`speaker` is {quoted(speaker.labels)}, and the row has no transcript with that "
            "label. Give one, or set it to `alone`, `left`, `right` or `lips`.",
            cause="speaker not in transcript",
        )
    levels = np.hstack([powers(np.vstack([block, block.mean(0)])) for block in sound.blocks()])
    if speaker.channel is not None:
        return _by_channel(sound, speaker.channel, levels[:-1])
    totals = levels.sum(1)  # Microphones that are wired in opposite ways cancel in the mean.
    channel = None if totals[-1] >= totals.max() / 4 / sound.channels**2 else int(totals.argmax())
    power = levels[-1 if channel is None else channel]
    speech = speech_in(mono(sound, channel), power)
    _require_voice(speech, "its sound is silent, or has no voice in it")

    whose = speaker.whose(turns) if any(turn.times for turn in turns) else None
    if whose and not all(whose):
        speaker = replace(speaker, alone=False)  # The labels know better than `alone`.
    is_dialogue = len({turn.speaker for turn in turns if turn.speaker}) > 1
    if speaker.alone and is_dialogue and not speaker.labels:
        raise UserError(
            f"`speaker` is `alone`, but the transcript has several speakers and no times. {WHERE} "
            'to a channel or `lips`, or as in "alone; Participant" if the others were cut from the '
            "sound.",
            cause=UNCLEAR,
        )
    if speaker.alone:
        way, heard = "taken to be alone", _labelled(speech, speech, ~speech)
    elif whose and not speaker.lips:
        _require_same_recording(turns, speech, source)
        way, marked = "told by the transcript", from_turns(turns, whose, sound.start, len(speech))
        rest = Who.NOBODY if all(whose) else Who.OTHER  # It may leave out the examiner's turns.
        heard = _labelled(speech, marked == Who.PARTICIPANT, marked == rest)
    elif sound.has_picture:
        shapes = lips.mouth_shapes(source, len(speech), threads)
        own, other = lips.speaking(shapes, lips.vowel_levels(mono(sound, channel)), speech)
        way, heard = "told by their lips", _labelled(speech, own, other)
    elif any(turn.times and turn.speaker for turn in turns):
        raise which_label(turns)
    else:
        raise UserError(
            f"nothing says whose voice is the participant's. {WHERE} to `alone` if nobody else "
            "speaks, to their channel (`left` or `right`), or to their label in a transcript that "
            "has times.",
            cause=UNCLEAR,
        )
    _require_voice(heard == Who.PARTICIPANT, "the participant is not heard in it")
    return Hearing(heard, way, channel, power)


def from_turns(turns: Sequence[Turn], whose: Sequence[bool], start: float, frames: int) -> Heard:
    """Who has the turn in each frame from the second `start`. Both at once is `UNKNOWN`."""
    require_length(frames * STEP)
    heard = np.zeros(frames, np.uint8)
    for turn, is_own in zip(turns, whose, strict=True):
        heard[_frames_of(turn, start)] |= np.uint8(Who.PARTICIPANT if is_own else Who.OTHER)
    return heard


def own_words(source: Source, speaker: Speaker, turns: Sequence[Turn], heard: Heard | None) -> str:
    """The participant's, between `start` and `end`. Without labels, what was `heard` picks them."""
    whose, start = speaker.whose(turns), source.start or 0
    if whose is None:
        if heard is None or not all(turn.times for turn in turns):
            raise which_label(turns)
        parts = (heard[_frames_of(turn, start)] for turn in turns)
        whose = [(p == Who.PARTICIPANT).sum() > 2 * (p > Who.PARTICIPANT).sum() for p in parts]
    is_timed = any(turn.times for turn in turns)
    if (source.start or source.end) and not is_timed and heard is None:
        raise UserError(
            "`start` and `end` cannot cut a transcript that has no times. Clear them, and cut the "
            "text itself."
        )
    said, moment = [], 0.0
    for turn, is_own in zip(turns, whose, strict=True):
        moment = sum(turn.times) / 2 if turn.times else moment
        if is_own and turn.words and (not is_timed or start <= moment < (source.end or np.inf)):
            said.append(turn.words)
    if not said:
        raise UserError(
            "the transcript has no word of the participant's. Check `speaker`, `start` and `end`.",
            cause="empty transcript",
        )
    return " ".join(said)


def _by_channel(sound: Sound, channel: int, levels: Powers) -> Hearing:
    name = ("the left channel", "the right channel", f"channel {channel + 1}")[min(channel, 2)]
    if sound.channels < max(2, channel + 1):
        raise UserError(
            f"`speaker` is {name}, but its sound has only {sound.channels}. {WHERE} to `alone` or "
            "to a transcript's label, or leave it empty for a video.",
            cause=UNCLEAR,
        )
    speech = [speech_in(mono(sound, n), power) for n, power in enumerate(levels)]
    _require_voice(own := speech[channel], f"{name} is silent, or has no voice in it")
    if sum(each.any() for each in speech) == 1:
        raise UserError(
            f"only {name} has a voice, so it may hold the examiner's too. {WHERE} to `alone` if "
            "nobody else is heard, or to a transcript's label, or leave it empty for a video.",
            cause=UNCLEAR,
        )
    for n in {*range(sound.channels)} - {channel}:
        own = own & nearer(levels[channel], levels[n], speech[channel], speech[n])
    _require_voice(own, f"{name} has no voice of its own")
    heard = _labelled(np.logical_or.reduce(speech), own, ~own)
    return Hearing(heard, f"told by {name}", channel, levels[channel])


def _labelled(speech: Flags, is_own: Flags, is_other: Flags) -> Heard:
    choices = [Who.NOBODY, Who.PARTICIPANT, Who.OTHER]
    return np.select([~speech, is_own, is_other], choices, Who.UNKNOWN).astype(np.uint8)


def _frames_of(turn: Turn, start: float) -> slice:
    return slice(*(max(0, round((time - start) / STEP)) for time in turn.times or (0, 0)))


def _require_voice(speech: Flags, problem: str) -> None:
    if speech.sum() * STEP < _LEAST_SPEECH:
        raise UserError(
            f"{problem}. Listen to it, and check `speaker`, `start` and `end`.", cause="no speech"
        )


def _require_same_recording(turns: Sequence[Turn], speech: Flags, source: Source) -> None:
    """Times that belong to another cut of the recording would pick the examiner's voice."""
    start, end = source.start or 0, source.end or np.inf
    inside = [t for t in turns if t.times and t.words and start <= t.times[0] and t.times[1] <= end]
    has_voice = [speech[_frames_of(turn, start)].any() for turn in inside]
    said = from_turns(turns, [True] * len(turns), start, len(speech)) > 0
    misses = len({turn.speaker for turn in turns}) > 1 and said[speech].mean() < _LEAST_IN_TURNS
    if misses or sum(has_voice) < _LEAST_WITH_VOICE * len(has_voice):
        raise UserError(
            "the transcript's times do not fit the sound: its turns fall in silence or past the "
            "end, or miss most of the speech. Give the transcript of this very file, and set "
            "`start` and `end` if it covers only a part.",
            cause="transcript does not fit",
        )
    lags = np.arange(-round(_MOST_SHIFT / STEP), round(_MOST_SHIFT / STEP) + 1)
    fits = np.array([np.count_nonzero(np.roll(said, lag) & speech) for lag in lags])
    if fits.max() > _CLEARLY_BETTER * fits[abs(lags) * STEP <= _SLACK].max():
        shift = lags[fits.argmax()] * STEP
        raise UserError(
            f"the transcript's times fit the sound better {abs(shift):.1f} s "
            f"{'later' if shift > 0 else 'earlier'}. Shift them, or give the transcript of this "
            "very file.",
            cause="transcript does not fit",
        )
