"""Numbers and lists as a reader sees them."""

import textwrap
from collections.abc import Sequence

from dementia_lightning.evaluation.intervals import Estimate

UNDEFINED = "n/a"
VERDICTS = {True: "real", False: "not shown", None: "cannot be judged"}
WIDTH = 100
"""Of the terminal's text."""


def number(value: float | None) -> str:
    """A metric to two decimals."""
    return UNDEFINED if value is None else f"{value:z.2f}"


def interval(estimate: Estimate | None, named: bool = False) -> str:
    """An estimate such as `0.81 (0.66 to 0.90)`. Prose has the interval `named`."""
    if estimate is None:
        return UNDEFINED
    ends = f"{number(estimate.low)} to {number(estimate.high)}"
    return f"{number(estimate.value)} ({'95% CI ' * named}{ends})"


def p_digits(p: float | None) -> str:
    """Such as `0.003`, `0.41` or `< 0.001`."""
    if p is None:
        return UNDEFINED
    return "< 0.001" if p < 0.001 else f"{p:.{3 if p < 0.1 else 2}f}"


def p_value(p: float) -> str:
    """The same in a sentence, such as `p = 0.003`."""
    return f"p = {p_digits(p)}".replace("= <", "<")


def sentence(text: str) -> str:
    """Text with a capital and a full stop."""
    return f"{text[0].upper()}{text[1:]}."


def paragraph(text: str) -> str:
    """Text wrapped for the terminal, with run names kept whole."""
    return textwrap.fill(text, WIDTH, break_on_hyphens=False, break_long_words=False)


def listed(words: Sequence[str]) -> str:
    """Words as `a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    """Such as `1 run` or `3 runs`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
