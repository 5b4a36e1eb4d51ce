"""The speakers' labels in lines of text, as people and transcription services type them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

PARTICIPANT = ("par", "participant", "patient")
"""The labels that need no `speaker`. The first is CHAT's."""
EXAMINER = ("inv", "investigator", "interviewer", "examiner")
CLOCK = r"\d+:\d\d(?::\d\d)?(?:[.,]\d+)?"

_ROLE = rf"(?i:{'|'.join(PARTICIPANT + EXAMINER)}|speaker[ _]?(?:\d+|\w))"
_DASH = "[-\N{EN DASH}\N{EM DASH}]"
_SPAN = rf"{CLOCK}(?: ?{_DASH} ?{CLOCK})?"
_STAMP = re.compile(rf"^{_SPAN}|[\[(]{_SPAN}[\])]|#{CLOCK}-\d#|(?<!\d)(?=\d+:\d\d:\d\d){_SPAN}")
"""A time that nobody said. It is replaced by `\\a`, so that its colon ends no label."""
_WORD = r"[^\s:!?。\a]{1,40}?"
_NAME = rf"(?P<name>{_WORD}(?: {_WORD}){{0,6}}?)"
_LEAD = r"(?:[\a\s>*-]|\d+[.)]\s)*+"
_COLON = re.compile(rf"{_LEAD}{_NAME}[\a\s]*(?:{CLOCK} ?)?(?:(?<!\d):|:(?!\d))(?!//)")
_FORMS = [
    _COLON,
    re.compile(rf"{_LEAD}{_NAME}\t"),  # From a table.
    re.compile(rf"{_LEAD}{_NAME}\s(?:\a|{CLOCK})$"),  # A heading, as Teams and Otter write.
]
_LOOSE_FORMS = [
    re.compile(rf"{_LEAD}[\[(【]{_NAME}[\])】](?!\])"),
    re.compile(rf"{_LEAD}{_NAME}(?: {_DASH} |(?<=\b\w)\. )"),
    re.compile(rf"{_LEAD}{_NAME}(?<![.,])$"),
]
"""Notes and short answers look like these too."""
_FIELD = re.compile(
    r"^(?:\w+ )?(?:date|time|duration|id|code|name|age|sex|gender|education|diagnosis|group|mmse"
    r"|moca|visit|session|site|location|file|transcriber)(?: of \w+)?[ \t]*[:\t]"
    r"|^(?:participant|patient|subject):[ \t]*(?:[a-z_-]+\d|0)\d+[ \t]*$",
    re.IGNORECASE | re.MULTILINE,
)
_HEADER_LINES, _HEADER_WORDS = 30, 8


def without_header(text: str) -> str:
    """Without an opening block of fields such as `Date:`, whose `Participant: 012` is no turn."""
    top = text.splitlines(keepends=True)[:_HEADER_LINES]
    short = list(takewhile(lambda line: len(line.split()) <= _HEADER_WORDS, top))
    heads = [line.partition(":")[0] if ":" in line else n for n, line in enumerate(short)]
    talk = next((n for n, head in enumerate(heads) if head in heads[:n]), len(short))
    opening = "".join(short[:talk])
    if not (fields := list(_FIELD.finditer(opening))):
        return text
    gap = re.compile(r"\n[ \t]*\n").search(opening, fields[-1].end())
    return text[gap.end() :] if gap else text[fields[-1].end() :].partition("\n")[2]


def labelled(lines: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    """The index, speaker and text of each part of a line. A label holds until the next one."""
    tidy = (re.sub(r" *\t\s*", "\t", re.sub(" +", " ", line.strip())) for line in lines)
    filled = {n: _STAMP.sub("\a", line) for n, line in enumerate(tidy) if line}
    said = [line for line in filled.values() if line != "\a"]
    found = {form: _labels(form, said) for form in [*_FORMS, *_LOOSE_FORMS]}
    # One form for the file, or a wrapped line such as "At 10:30" would be a heading.
    form = max(found, key=lambda each: found[each].total())
    known = "|".join([*map(re.escape, found[form]), _ROLE])
    aside = re.compile(rf"\((?:{known}):[^)]*\)")
    turn = re.compile(rf"(?:^|(?<=[.?!] ))({known}):")
    speaker = ""
    for n, line in filled.items():
        if (match := form.match(line)) and _name(match) in found[form]:
            speaker, line = _name(match), line[match.end() :]
        first, *more = turn.split(aside.sub(" ", line))
        yield n, speaker, first.strip()
        for speaker, words in zip(more[::2], more[1::2], strict=True):
            yield n, speaker, words.strip()


def _labels(form: re.Pattern[str], lines: Sequence[str]) -> Counter[str]:
    """How many lines each label starts, if the file has labels of this form.

    In a story, a line such as `She said: run` is no label. So labels must open the file or recur.
    """
    names = [match and _name(match) for match in map(form.match, lines)]
    counts = Counter(name for name in names if name)
    spellings = Counter(name.casefold() for name in counts.elements())
    roles = {name for name in counts if re.fullmatch(_ROLE, name)}
    recurring = {name for name in counts if spellings[name.casefold()] > 1}
    if form in _LOOSE_FORMS:
        sure = roles | {name for name in recurring if not name[0].islower()}
        has_labels = roles or (len(sure) > 1 and sum(counts[n] for n in sure) * 3 >= len(lines))
    else:
        sure = roles | recurring | set(filter(_is_name, counts))
        sure |= {name for name in counts if " " not in name and not any(map(_is_name, sure))}
        opens = names and names[0] in sure
        has_labels = roles or opens or len(sure) > 1 or (sure and counts.total() * 2 >= len(lines))
    if not has_labels:
        return Counter()
    is_each_line = all(names) and form is not _LOOSE_FORMS[-1]
    return counts if is_each_line else Counter({name: counts[name] for name in sure})


def _name(match: re.Match[str]) -> str:
    return re.sub(r"^\[([^\]]*)\]$", r"\1", match["name"].strip("* "))


def _is_name(words: str) -> bool:
    """Such as `Maria de la Cruz` or `Sam Lee (she/her)`, and not `She said`."""
    name = re.sub(r" ?[\[(].*", "", words)
    return not (name[:1].islower() or name.rpartition(" ")[2][:1].islower())
