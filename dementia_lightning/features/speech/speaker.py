"""What `speaker` says of whose voice is the participant's, and their turns in a transcript."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from dementia_lightning.cohort.rows import quoted
from dementia_lightning.cohort.sheets import folded
from dementia_lightning.errors import UserError
from dementia_lightning.sound.transcripts import Turn

UNCLEAR = "unclear whose voice it is"
WHERE = "Set data.speaker, or the row's `speaker`,"
_PARTICIPANT = ("par", "participant", "patient")
"""The labels that need no `speaker`. The first is CHAT's."""


@dataclass(frozen=True)
class Speaker:
    """Whose voice counts. With nothing set, a video's lips or a transcript's own label decide.

    Attributes:
        alone: Whether nobody else speaks.
        channel: The participant's, from 0.
        label: Theirs in the transcript.
        lips: Whether lips decide, even where a transcript could.
    """

    alone: bool = False
    channel: int | None = None
    label: str = ""
    lips: bool = False

    @classmethod
    def of(cls, text: str | None) -> Self:
        """From `alone`, `left`, `right`, `channel 3`, `lips`, a label, or two with `;` between."""
        alone, channel, label, lips = False, None, "", False
        for part in filter(None, map(str.strip, (text or "").split(";"))):
            if (word := folded(part)) == "alone":
                alone = True
            elif word == "lips":
                lips = True
            elif word in ("left", "right"):
                channel = int(word == "right")
            elif numbered := re.fullmatch(r"channel ?([1-9]\d*)", word):
                channel = int(numbered[1]) - 1
            else:
                label = part
        return cls(alone, channel, label, lips)

    def whose(self, turns: Sequence[Turn]) -> list[bool] | None:
        """Whether each turn is the participant's, or `None` if the labels do not say."""
        labels = {_key(turn.speaker): turn.speaker for turn in turns if turn.speaker}
        if self.label and _key(self.label) not in labels:
            raise UserError(
                f'the transcript has no speaker "{self.label}". It has '
                f"{quoted(labels.values()) or 'no labels'}. {WHERE} to the participant's.",
                cause="speaker not in transcript",
            )
        if not labels and not any(turn.times for turn in turns):
            return [True] * len(turns)
        known = [_key(self.label)] if self.label else [k for k in labels if k in _PARTICIPANT]
        if len(known) == 1:
            return [_key(turn.speaker) == known[0] for turn in turns]
        if self.alone and len(labels) > 1:
            raise which_label(turns)
        return [True] * len(turns) if self.alone else None


def which_label(turns: Sequence[Turn]) -> UserError:
    """The question for a transcript that may hold the examiner's words."""
    if labels := quoted(turn.speaker for turn in turns if turn.speaker):
        return UserError(
            f"the transcript has the speakers {labels}. {WHERE} to the participant's label, or to "
            'a channel and a label, as in "left; Anna".',
            cause=UNCLEAR,
        )
    return UserError(
        f"the transcript does not say who speaks. {WHERE} to `alone` if it has only the "
        'participant\'s words, or start each turn with a label such as "Participant:".',
        cause=UNCLEAR,
    )


def _key(label: str) -> str:
    return folded(label).strip("*:[] ")
