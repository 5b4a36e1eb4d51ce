"""Who said what, and when if that is known, from text, WebVTT, SRT or TalkBank's CHAT."""

import re
import unicodedata
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from dementia_lightning.cohort.records import TRANSCRIPTS
from dementia_lightning.cohort.sheets import text_encoding
from dementia_lightning.errors import UserError
from dementia_lightning.sound.labels import CLOCK, labelled, without_header

MAX_MB = 10

_NOT_SAID = re.compile(
    rf"\[[^\]]*\]|\{{[^}}]*\}}|&=\S+|\b(?:xxx|yyy|www)\b|^{CLOCK}"
    r"|^Transcribed by .*|^.{1,80} (?:started|stopped) transcription$"
)
"""Transcribers' notes, CHAT's marks for what was not understood, and Otter's and Teams' notices."""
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
        text = without_header(re.sub(r"\AWEBVTT.*", "", text, flags=re.DOTALL))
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
    return unpunctuated(_NOT_SAID.sub(" ", text))


def unpunctuated(text: str) -> str:
    """Its words in lower case, in any script."""
    said = _APOSTROPHE.sub("\0", text).lower()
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
    text = re.sub(r"&\*\w+:\S+", "", text)  # Someone else's word in the middle of a turn.
    with warnings.catch_warnings(action="ignore"):  # They quote the words.
        try:
            utterances = pylangacq.CHAT.from_strs([text + "\n"], strict=False).utterances()
        except ValueError:
            utterances = []
    utterances = [each for each in utterances if each.participant]
    if len(utterances) < len(re.findall(r"^[^@%\s]", text, re.MULTILINE)):
        raise UserError(
            "the transcript is not valid CHAT. Start each line with a label such as *PAR:, or with "
            "a tab if it continues the last. CLAN's CHECK finds the place."
        )
    for each in utterances:
        times = each.time_marks and (each.time_marks[0] / 1000, each.time_marks[1] / 1000)
        yield Turn(each.participant or "", each.audible or "", times)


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
    if any(line.speaker for line in lines):
        return [line for line in lines if line.words.strip()]
    parts = labelled([line.words for line in lines])
    return [Turn(speaker, words, lines[n].times) for n, speaker, words in parts]
