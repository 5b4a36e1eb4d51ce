"""What `speaker` says of whose voice is the participant's, and their turns in a transcript."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Self

from dementia_lightning.cohort.rows import quoted
from dementia_lightning.cohort.sheets import folded
from dementia_lightning.errors import UserError
from dementia_lightning.sound.labels import EXAMINER, PARTICIPANT
from dementia_lightning.sound.transcripts import Turn, unpunctuated

UNCLEAR = "unclear whose voice it is"
WHERE = "Set data.speaker, or the row's `speaker`,"
_TYPO = 0.85


@dataclass(frozen=True)
class Speaker:
    """Whose voice counts. With nothing set, a video's lips or a transcript's own label decide.

    Attributes:
        alone: Whether nobody else speaks.
        channel: The participant's, from 0.
        labels: Theirs in the transcript.
        lips: Whether lips decide, even where a transcript could.
    """

    alone: bool = False
    channel: int | None = None
    labels: tuple[str, ...] = ()
    lips: bool = False

    @classmethod
    def of(cls, text: str | None) -> Self:
        """From `alone`, `left`, `right`, `channel 3`, `lips`, a label, or more with `;` between."""
        alone, channel, labels, lips = False, None, [], False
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
                labels.append(part)
        return cls(alone, channel, tuple(labels), lips)

    def whose(self, turns: Sequence[Turn]) -> list[bool] | None:
        """Whether each turn is the participant's, or `None` if the labels do not say."""
        labels = {_key(turn.speaker): turn.speaker for turn in turns if turn.speaker}
        own = [key for key in labels if key in ([*map(_key, self.labels)] or PARTICIPANT)]
        if self.labels and not own:
            raise UserError(
                f"the transcript has no speaker {quoted(self.labels)}. It has "
                f"{quoted(labels.values()) or 'no labels'}. {WHERE} to the participant's.",
                cause="speaker not in transcript",
            )
        if not labels and not any(turn.times for turn in turns):
            return [True] * len(turns)
        if self.labels or len(own) == 1:
            if alike := [k for k in labels if k not in own and any(_alike(k, o) for o in own)]:
                both = "; ".join(labels[key] for key in own + alike)
                raise UserError(
                    f"the transcript's {quoted(labels[key] for key in alike)} may be the "
                    f'participant too. {WHERE} to "{both}" if so. If not, rename that speaker.',
                    cause=UNCLEAR,
                )
            return [_key(turn.speaker) in own for turn in turns]
        if self.alone and (len(labels) > 1 or labels.keys() & EXAMINER):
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
    return unpunctuated(folded(label)) or label


def _alike(a: str, b: str) -> bool:
    """Whether one label is a part, the initials, the first letters or a misspelling of the other.

    Two speakers' labels may differ only at the end, as `Interviewer` and `Interviewee` do.
    """
    short, long = sorted((a, b), key=len)
    words, letters = long.split(), short.replace(" ", "")
    is_typo = len(words) == 1 and a[-1] == b[-1] and a[-1].isalpha()
    return (
        set(short.split()) <= set(words)
        or letters in ("".join(words), "".join(word[0] for word in words))
        or (len(short) <= 4 and short.isalpha() and long.startswith(short))
        or (is_typo and SequenceMatcher(None, a, b).ratio() > _TYPO)
    )
