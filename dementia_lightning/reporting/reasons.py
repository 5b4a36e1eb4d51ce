"""What moved one recording's score, as tables and pictures."""

import math
from collections.abc import Sequence
from typing import Any

from dementia_lightning.cohort.rows import grouped
from dementia_lightning.features.glossary import Measure
from dementia_lightning.features.pictures import Legend
from dementia_lightning.reporting import plots
from dementia_lightning.reporting.explanation import Compared, HeatMap, Move, Reasons
from dementia_lightning.reporting.page import Table
from dementia_lightning.reporting.pictures import (
    LOWERS,
    RAISES,
    Gallery,
    Marked,
    Picture,
    heated,
    long,
    view_picture,
)

_MOST_MOVES, _MOST_COMPARED = 8, 60
_LEAN = "The model's own lean (at the training mean)"
_BAR = '{text}<span class="bar" style="width: {pixels:.0f}px; background: {colour}"></span>'


def moves_table(name: str, reasons: Reasons, labels: Sequence[str]) -> Table:
    """The largest moves first. Measures of one joint or signal count as one."""
    lean = reasons.start - 0.5  # An SVM, above all, can be far from even at the training mean.
    every = [*reasons.moves, *[Move(Measure(_LEAN), lean)] * (lean != 0)]
    groups = grouped(every, lambda move: move.measure.group or move.measure).values()
    ranked = sorted(groups, key=lambda moves: -abs(_total(moves)))
    rest = [move for moves in ranked[_MOST_MOVES:] for move in moves]
    parts = [(*_described(moves), _total(moves)) for moves in ranked[:_MOST_MOVES]]
    if rest:
        parts.append((f"The other {len(rest):,} together", {}, _total(rest)))
    largest = max([1e-9, *(abs(by) for *_, by in parts)])
    rows = [
        {
            "what": long(words),
            "moved it by": _Signed(by),
            "towards": _bar(by, largest, labels),
            **values,
        }
        for words, values, by in parts
    ]
    note = (
        "These add up to the way from 0.5 to the score. They say what the model did, and not what "
        "is wrong with a person."
    )
    if any(values for _, values, _ in parts):
        note += f" Inputs that go together share the credit. {reasons.units_explained}"
    return Table(f"What moved the score of {name}", rows, note)


def _total(moves: Sequence[Move]) -> float:
    return float(sum(move.by for move in moves))


def _described(moves: Sequence[Move]) -> tuple[str, dict[str, Any]]:
    """The words and values of the move that did most in the direction of them all."""
    way = math.copysign(1, _total(moves))
    chief = max(moves, key=lambda move: way * move.by)
    words = str(chief.measure)
    if group := chief.measure.group:
        words = f"{group}{', above all its ' if len(moves) > 1 else ': '}{words}"
    if math.isnan(chief.average):
        return words, {}
    return words, {"here": _digits(chief.value), "training mean": _digits(chief.average)}


def _bar(by: float, largest: float, labels: Sequence[str]) -> str:
    colour = plots.CLASS_COLOURS[by > 0]
    return Marked.of(labels[by > 0], _BAR, pixels=60 * abs(by) / largest, colour=colour)


class _Digits(float):
    """A cell that sorts and downloads as a number, and shows three significant digits."""

    def __format__(self, _: str) -> str:
        return f"{float(f'{float(self):.3g}'):g}"  # With no exponent for an ordinary size.


class _Signed(float):
    """Likewise, with a sign and three decimals."""

    def __format__(self, _: str) -> str:
        return f"{float(self):+.3f}"


def _digits(value: float) -> float | str:
    return "not seen" if math.isnan(value) else _Digits(value)


def compared_table(name: str, reasons: Reasons, labels: Sequence[str]) -> Table:
    """The measures beside the classes', those furthest from both first."""

    def row(each: Compared) -> dict[str, Any]:
        classes = {
            f"{label} participants": "{1} ({0} to {2})".format(*map(_digits, quartiles))
            for label, quartiles in zip(labels, each.quartiles, strict=True)
        }
        return {"measure": long(str(each.measure)), "here": _digits(each.value), **classes}

    rows = [row(each) for each in sorted(reasons.compared, key=_strangeness, reverse=True)]
    note = (
        "Medians, with quartiles. The most unusual come first, whether or not the model reads them."
    )
    if len(rows) > _MOST_COMPARED:
        note += f" These are {_MOST_COMPARED} of {len(rows):,}."
    title = f"Measures beside the training cohort's, for {name}"
    return Table(title, rows[:_MOST_COMPARED], f"{note} {reasons.units_explained}")


def _strangeness(each: Compared) -> float:
    """How far a value is from the nearer class's median, in the classes' interquartile ranges."""
    width = sum(high - low for low, _, high in each.quartiles) or 1e-12
    away = min(abs(each.value - median) for _, median, _ in each.quartiles)
    return -1 if math.isnan(away) else away / width


def heat_galleries(heat_maps: Sequence[HeatMap]) -> list[Gallery]:
    """Each view as it is, and beside it where it moved the score."""
    galleries = []
    for each in heat_maps:
        image = view_picture(each.image)
        where = "Where it moved the score" + f" of {each.run}" * bool(each.run)
        pictures = [
            Picture(f"{each.view} at {each.time:.0f} s", image),
            Picture(where, heated(image, each.heat)),
        ]
        galleries.append(Gallery(pictures, each.legend.name))
    return galleries


def heat_legends(heat_maps: Sequence[HeatMap], labels: Sequence[str]) -> list[Legend]:
    """The keys to `heat_galleries`."""
    if not heat_maps:
        return []
    heat = Legend(
        "Where it moved the score",
        "This is the sample that goes furthest in the direction of the score. Each map is scaled "
        "to its own peak, so compare views in the table and not by colour. It is Grad-CAM for a "
        "pretrained network, and integrated gradients for a model of pixels.",
        {f"towards {labels[1]}": RAISES, f"towards {labels[0]}": LOWERS},
    )
    return [*{each.view: each.legend for each in heat_maps if each.legend.text}.values(), heat]
