"""A table as LaTeX that needs only booktabs, and fits the text of an A4 article."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import ceil

import numpy as np

Row = Sequence[str]

_TIE = "\0"
"""Stands for a space at which no line may break."""
_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"\\{sign}{{}}" for sign in "~^"}
    | {"\\": r"\textbackslash{}", "<": "$<$", ">": "$>$", "[": "{[}", "|": "$|$", "*": "{*}"}
    | {"≤": r"$\leq$", "≥": r"$\geq$", "\N{MINUS SIGN}": "$-$", _TIE: "~"}
)
_EMS_A_LINE = {"small": 35.5, "footnotesize": 38.5, "scriptsize": 42.0}
"""At the least, in an article of 10, 11 or 12 pt."""
_GAP = 0.8
_MOST_LINES = 35
_EMS = {
    "[MW]": 1.03,
    "[@%&m#]": 0.84,
    "[A-Z+=<>w]": 0.79,
    "[.,:;il]": 0.28,
    f"[ {_TIE}fj-]": 0.34,
    "[()rst]": 0.4,
    r"[\dacegoz]": 0.5,
}
"""The most that each kind of character takes. Any other takes 0.56."""
_PIECE = re.compile(r"[^\s_+/]{1,18}[_+/]?|[_+/]")
"""What stays on one line."""


def latex_table(caption: str, header: Row, body: Sequence[Row], note: str = "") -> str:
    """One `table`, or several if it is too long or too wide for a page."""
    body = [
        [re.sub(r"(?<=\d) to (?=-?\d)", f"{_TIE}to{_TIE}", cell) for cell in row] for row in body
    ]
    columns = list(zip(header, *body, strict=True))
    natural = np.array([max(map(_width, column)) for column in columns])
    pieces = (_PIECE.findall(" ".join(column)) for column in columns)
    least = np.array([max(map(_width, own), default=1) for own in pieces])
    # A heading may take several lines, so it need not widen its column.
    wanted = np.maximum(least, [max(map(_width, column[1:]), default=0) for column in columns])
    fitting = (size for size, room in _EMS_A_LINE.items() if _span(wanted) <= room)
    size = next(fitting, "footnotesize" if _span(least) < 30 else "scriptsize")

    tables: list[str] = []
    for kept in _column_groups(least, _EMS_A_LINE[size]):
        widths = _shared_out(least[kept], wanted[kept], natural[kept], _EMS_A_LINE[size])
        wraps = widths < natural[kept]
        kinds = [f"p{{{w:.2f}em}}" if wrap else "l" for w, wrap in zip(widths, wraps, strict=True)]
        for rows in _pages([[row[at] for at in kept] for row in body], widths):
            lines = [
                r"\begin{table}[htbp]",
                rf"\caption{{{caption.translate(_ESCAPES)}{' (continued)' * bool(tables)}}}",
                rf"\centering\{size}\setlength{{\tabcolsep}}{{{_GAP / 2}em}}",
                rf"\begin{{tabular}}{{@{{}}{''.join(kinds)}@{{}}}}",
                r"\toprule",
                _line([header[at] for at in kept], wraps),
                r"\midrule",
                *(_line(row, wraps) for row in rows),
                r"\bottomrule",
                r"\end{tabular}",
                *[rf"\par\smallskip\raggedright {_breakable(note)}"] * bool(note),
                r"\end{table}",
            ]
            tables.append("\n".join(lines) + "\n")
    return "\n".join(tables)


@lru_cache(maxsize=4096)
def _width(text: str) -> float:
    total = 0.0
    for pattern, ems in _EMS.items():
        text, count = re.subn(pattern, "", text)
        total += count * ems
    return total + 0.56 * len(text)


def _span(widths: np.ndarray) -> float:
    return float(widths.sum() + _GAP * (len(widths) - 1))


def _column_groups(least: np.ndarray, room: float) -> Iterator[list[int]]:
    """As many columns at a time as fit, each time after the first."""
    kept = [0]
    for at in range(1, len(least)):
        if kept[1:] and _span(least[[*kept, at]]) > room:
            yield kept
            kept = [0]
        kept.append(at)
    yield kept


def _shared_out(
    least: np.ndarray, wanted: np.ndarray, natural: np.ndarray, room: float
) -> np.ndarray:
    """Widths that spend the spare room on the cells first, and then on the headings."""
    widths = least
    for goal in (wanted, natural):
        lacking, spare = goal - widths, max(room - _span(widths), 0)
        widths = goal if lacking.sum() <= spare else widths + lacking * spare / lacking.sum()
    return widths


def _pages(body: Sequence[Row], widths: np.ndarray) -> Iterator[list[Row]]:
    page, lines = list[Row](), 0
    for row in body:
        ratios = (_width(cell) / width for cell, width in zip(row, widths, strict=True))
        height = max(1 if ratio <= 1 else ceil(1.2 * ratio) for ratio in ratios)
        if page and lines + height > _MOST_LINES:
            yield page
            page, lines = [], 0
        page.append(row)
        lines += height
    yield page


def _line(row: Row, wraps: np.ndarray) -> str:
    cells = (
        rf"\raggedright {_breakable(cell)}" if wrap else cell.replace(_TIE, " ").translate(_ESCAPES)
        for cell, wrap in zip(row, wraps, strict=True)
    )
    return " & ".join(cells) + (r" \tabularnewline" if wraps[-1] else r" \\")


def _breakable(text: str) -> str:
    words = (_PIECE.findall(word) for word in text.split())
    return " ".join(r"\allowbreak{}".join(p.translate(_ESCAPES) for p in word) for word in words)
