"""Who said what, and when if that is known, from text, WebVTT, SRT or TalkBank's CHAT."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from dementia_lightning.cohort.records import TRANSCRIPTS
from dementia_lightning.cohort.sheets import text_encoding
from dementia_lightning.errors import UserError

MAX_MB = 10

_CLOCK = r"[\[(]?\d+:\d\d(?::\d\d)?(?:[.,]\d+)?[\])]?"
_NAME = r"\w[\w.,'\-]*(?: [\w.,'()\-]+){0,3}"
_LABELLED = re.compile(
    rf"(?:{_CLOCK} ?-? ?)?(?:[-*>]+ ?)?(?:"
    rf"(?P<a>{_NAME}) ?(?:{_CLOCK} ?)?(?:(?<!\d):|:(?!\d))\**"  # Mary: yes
    rf"|\[(?P<b>{_NAME})\]:"  # [SPEAKER_00]: yes
    rf"|\[(?P<c>(?i:speaker)[ _]?\w+)\]"
    rf"|(?P<d>{_NAME}) {_CLOCK}$"  # A heading, as Teams and Otter write.
    r") ?"
)
_NOT_SAID = re.compile(rf"\[[^\]]*\]|\{{[^}}]*\}}|&=\S+|\b(?:xxx|yyy|www)\b|^{_CLOCK}")
"""Transcribers' notes, and CHAT's marks for what was not understood."""
_APOSTROPHE = re.compile("['\N{RIGHT SINGLE QUOTATION MARK}]")


@dataclass(frozen=True)
class Turn:
    """A line of a transcript.

    Attributes:
        speaker: Its label, or empty.
        words: In lower case and without punctuation, which are the transcriber's.
        times: The seconds at which it starts and ends, if the file has them.
    """

    speaker: str
    words: str
    times: tuple[float, float] | None = None


def is_transcript(path: Path) -> bool:
    """Whether a file has the name of a transcript."""
    return path.suffix.lower() in TRANSCRIPTS


def read_transcript(path: Path) -> tuple[str, list[Turn]]:
    """The format, told from the content, and the turns in the file's order."""
    text = _text(path)
    if re.search(r"^@(Begin|Participants)|^\*\w+:\t", text, re.MULTILINE):
        kind, turns = "chat", list(_chat(text))
    elif re.search(r"\d *--> *\d", text):
        kind = "vtt" if text.startswith("WEBVTT") else "srt"
        turns = _with_labels(list(_cues(text, kind)))
    else:
        text = re.sub(r"\AWEBVTT.*", "", text, flags=re.DOTALL)
        kind, turns = "text", _with_labels([Turn("", line) for line in text.splitlines()])
    turns = [replace(turn, words=plain_words(turn.words)) for turn in turns]
    if not any(turn.words for turn in turns):
        raise UserError(
            "the transcript is empty. Fill it in, or take it out of the manifest.",
            cause="empty transcript",
        )
    return kind, turns


def plain_words(text: str) -> str:
    """What was said, in the same form however it was typed."""
    said = _APOSTROPHE.sub("\0", _NOT_SAID.sub(" ", text)).lower()
    kept = (c if c == "\0" or unicodedata.category(c)[0] in "LMN" else " " for c in said)
    return " ".join(filter(None, (w.strip("\0") for w in "".join(kept).split()))).replace("\0", "'")


def _text(path: Path) -> str:
    if not path.is_file() or path.stat().st_size > MAX_MB * 1e6:
        raise UserError(f"a transcript is a file of at most {MAX_MB} MB. Check its path.")
    encoding = text_encoding(path) if path.stat().st_size else "utf-8"
    text = path.read_text(encoding, "replace") if encoding else None
    if text is None or not is_transcript(path) or text.startswith("{\\rtf"):
        raise UserError(
            f"the transcript is not plain text in a {', '.join(TRANSCRIPTS)} file. Save it as one."
        )
    return unicodedata.normalize("NFKC", text).lstrip("\ufeff").strip()


def _chat(text: str) -> Iterator[Turn]:
    import pylangacq

    # Editors turn the tab after a label into spaces.
    text = re.sub(r"^([*%@][^:\n]*:|(?= )) *", "\\1\t", text, flags=re.MULTILINE)
    with warnings.catch_warnings(action="ignore"):  # They quote the words.
        try:
            utterances = pylangacq.CHAT.from_strs([text + "\n"], strict=False).utterances()
        except ValueError:
            raise UserError("the transcript is not valid CHAT. Run CLAN's CHECK on it.") from None
    for each in utterances:
        if each.participant:
            times = each.time_marks and (each.time_marks[0] / 1000, each.time_marks[1] / 1000)
            yield Turn(each.participant, each.audible or "", times)


def _cues(text: str, kind: str) -> Iterator[Turn]:
    """A turn for each line of each cue, as one cue may hold two speakers."""
    import webvtt

    try:
        cues = webvtt.from_string(text, format=kind).captions
    except webvtt.WebVTTError:
        cues = []
    if (lost := len(re.findall(r"\d *--> *\d", text)) - len(cues)) > 0:
        raise UserError(
            f"{lost} of the transcript's cues cannot be read as {kind.upper()}. Each needs a line "
            "such as 00:01:02.000 --> 00:01:04.500, its text, and an empty line."
        )
    for cue in cues:
        times = cue.start_in_milliseconds / 1000, cue.end_in_milliseconds / 1000
        for part in re.split(r"(?=<v[ .])", cue.raw_text):
            said = webvtt.Caption(text=part)
            yield from (Turn(said.voice or "", line, times) for line in said.text.splitlines())


def _with_labels(lines: list[Turn]) -> list[Turn]:
    """With any `Name:` at the start of a line as the speaker, until the next one.

    In a story, a line such as `She said: run` is no label. So labels must open the file or recur.
    """
    typed = (re.sub(rf"^({_NAME})\t", r"\1: ", line.words) for line in lines)  # From a table.
    lines = [replace(a, words=" ".join(b.split())) for a, b in zip(lines, typed, strict=True)]
    lines = [line for line in lines if line.words]
    if any(line.speaker for line in lines):
        return lines
    found = [_LABELLED.match(line.words) for line in lines]
    names = [match and match[match.lastgroup or 0] for match in found]
    counts = Counter(name for name in names if name)
    is_name = [name for name in counts if counts[name] > 1 or _is_name(name)]
    if not (names and names[0] in is_name) and len(is_name) < 2 and counts.total() * 2 < len(lines):
        return lines
    turns, speaker = [], ""
    for line, match, name in zip(lines, found, names, strict=True):
        if match and name and (name in is_name or " " not in name):
            speaker, line = name, replace(line, words=line.words[match.end() :])
        turns.append(replace(line, speaker=speaker))
    return turns


def _is_name(words: str) -> bool:
    return not any(word[0].islower() for word in words.split())
