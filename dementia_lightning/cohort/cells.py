"""What the optional cells of a manifest mean. A parser's `ValueError` says what to type."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from dementia_lightning.cohort.records import Subject
from dementia_lightning.cohort.sheets import NO_VALUE, folded

MIN_FPS, MAX_FPS = 1, 1000

_DECIMAL = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)"
_YES = {"yes", "y", "true", "t", "1", "x"}
_NO = {"no", "n", "false", "f", "0"}
_SEXES = {"f": "female", "w": "female", "woman": "female", "m": "male", "man": "male"}
_UNNUMBERED_VISITS = {"screening": -3e18, "enrollment": -2e18, "enrolment": -2e18}
_UNNUMBERED_VISITS |= {"baseline": -1e18, "bl": -1e18, "final": 1e18, "end of study": 1e18}


def _number(text: str, unit: str, low: float, high: float, remedy: str) -> float:
    typed = re.fullmatch(rf"({_DECIMAL}(?:e[+-]?\d+)?) ?(?:{unit})?", text)
    if not typed or not low <= (value := float(typed[1].replace(",", "."))) <= high:
        raise ValueError(remedy)
    return value


def _whole(text: str) -> str:
    """Text without the decimals that statistics programs give a code: `1.00` is 1, `.00` is 0."""
    code = re.fullmatch(r"(\d*)[.,]0+", text)
    return (code[1] or "0") if code else text


def _age(text: str) -> float:
    return _number(text, "y|yrs?|years?", 0, 125, "Give the age in years, such as 71.")


def _fps(text: str) -> float:
    remedy = f"Give frames a second, from {MIN_FPS} to {MAX_FPS}."
    return _number(text, "fps|hz", MIN_FPS, MAX_FPS, remedy)


def _seconds(text: str) -> float:
    if clock := re.fullmatch(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)", text):
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
        return 3600 * hours + 60 * minutes + seconds
    remedy = "Give seconds (1200.5), minutes:seconds (1:30) or hours:minutes:seconds."
    return _number(text, "s|secs?|seconds?", 0, 1e6, remedy)


def _picture_size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(
        r"([1-9]\d{1,4}) ?[x\N{MULTIPLICATION SIGN}*] ?([1-9]\d{1,4})( ?px)?", text
    )
    if not sides:
        raise ValueError("Give the picture's width and height in pixels, such as 1920x1080.")
    return int(sides[1]), int(sides[2])


def _yes(text: str) -> bool:
    if (text := _whole(text)) not in _YES | _NO:
        raise ValueError("Give yes or no.")
    return text in _YES


def _subject(text: str) -> Subject:
    if text in ("left", "l"):
        return "left"
    if text in ("right", "r"):
        return "right"
    if text.startswith("at "):
        return _seconds(text.removeprefix("at ").strip())
    remedy = (
        "Give left, right, or a point in shares of the width and height, such as 0.3 0.5; or a "
        'time that shows the participant, such as "at 12.5 s".'
    )
    point = text.strip("()[] ")
    parts = re.split(r" ?; ?|,? " if re.search("[; ]", point) else ",", point)
    if len(parts) != 2:
        raise ValueError(remedy)
    return _number(parts[0], "", 0, 1, remedy), _number(parts[1], "", 0, 1, remedy)


PARSERS: Mapping[str, Callable[[str], Any]] = {
    "age": _age,
    "sex": lambda text: _SEXES.get(text, _whole(text)),
    "start": _seconds,
    "end": _seconds,
    "subject": _subject,
    "mirrored": _yes,
    "fps": _fps,
    "picture_size": _picture_size,
    "synthetic": _yes,
    "differs_from": lambda text: tuple(map(id_key, re.split("[;,]", text))),
}


def parse(column: str, cell: str) -> Any:
    """A cell's value, or `None` if it has none."""
    text = folded(cell)
    return None if text in NO_VALUE else PARSERS[column](text)


def label_key(label: object) -> str:
    """A label in the form in which labels are compared, or empty if there is none."""
    text = _whole(folded(str(label)))
    # YAML reads yes and no as booleans, so they have to match each other.
    return "" if text in NO_VALUE else {"yes": "true", "no": "false"}.get(text, text)


def id_key(participant: str) -> str:
    """What is left of an id without case, spaces, leading zeros or a spreadsheet's `.0`."""
    text = re.sub(r"^(\d+)[.,]00?$", r"\1", folded(participant))
    return re.sub(r"(?<!\d)0+(?=\d)|[ \u200b-\u200f\ufeff]", "", text)


def visit_order(visit: str) -> tuple[str | None, float]:
    """A visit's scale and its place on it. Only visits on one scale can be put in order.

    Visits such as `baseline` have no scale, and come before or after everything.
    """
    # REDCap's events are named as `month_6_arm_1`, and labelled as `Month 6 (Arm 1: Drug)`.
    text = re.sub(r"_arm_\d+[a-z]?$| \(arm \d+.*\)$", "", folded(visit)).replace("_", " ")
    text = re.sub(r"^[.,](?=\d)", "0.", re.sub(r"follow[ -]?up", "followup", text))
    if (word := text.removesuffix(" visit")) in _UNNUMBERED_VISITS:
        return None, _UNNUMBERED_VISITS[word]
    if word == "followup":
        return word, 0
    if numbered := re.fullmatch(r"([^\d-]*?|\D+?) ?(\d+(?:[.,]\d+)?) ?(\D*?)s?", text):
        return f"{numbered[1]}#{numbered[3]}", float(numbered[2].replace(",", "."))
    when = datetime.fromisoformat(text.upper().replace("/", "-")).replace(tzinfo=None)
    return "date", (when - datetime.min).total_seconds()
