"""The shell of every page: one offline HTML file of sections, tables and figures.

A template extends `templates/base.html`. Text is escaped wherever it is written.
"""

import base64
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from dementia_lightning.evaluation.intervals import Estimate
from dementia_lightning.files import csv_text
from dementia_lightning.reporting.latex import latex_table
from dementia_lightning.reporting.wording import interval, number


@dataclass(frozen=True)
class Tick:
    """A cell with a box that chooses a run, by its place among those that can be compared."""

    text: str
    run: int
    on: bool

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Table:
    """A table that sorts, and exports as CSV and LaTeX.

    Attributes:
        title: Its caption, and the name of its files.
        rows: Each row's cells by column: text, a number, an `Estimate`, or `None` for undefined.
        note: A line under it.
        filters: The columns that get a menu beside a search box, or `None` for neither.
        runs: For each row, the runs that must all be ticked for it to show.
        for_paper: The same rows with fewer columns, if LaTeX is to have those instead.
    """

    title: str
    rows: Sequence[dict[str, Any]]
    note: str = ""
    filters: Sequence[str] | None = None
    runs: Sequence[Sequence[int]] = ()
    for_paper: Sequence[dict[str, Any]] = ()

    @classmethod
    def of(cls, title: str, frame: pd.DataFrame, note: str = "") -> Self:
        """A data frame as a table."""
        return cls(title, frame.astype(object).where(frame.notna(), None).to_dict("records"), note)

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    def csv(self, marks: Sequence[str] = ()) -> str:
        """Unrounded, with an interval's ends in columns of their own."""

        def spread(row: dict[str, Any]) -> dict[str, Any]:
            cells = {}
            for column, cell in row.items():
                cells[column] = shown(cell) if isinstance(cell, str | Tick) else cell
                if isinstance(cell, Estimate):
                    cells.update(
                        {column: cell.value, f"{column} low": cell.low, f"{column} high": cell.high}
                    )
            return cells

        table = pd.DataFrame(map(spread, self.rows), dtype=object)
        return csv_text(table.assign(**dict.fromkeys(marks, True)))

    def latex(self, marks: Sequence[str] = ()) -> str:
        """As shown, for the booktabs package."""
        table = Table(self.title, self.for_paper) if self.for_paper else self
        cells = [[shown(row.get(column, "")) for column in table.columns] for row in table.rows]
        return latex_table(marked(self.title, marks), table.columns, cells, self.note)


@dataclass(frozen=True)
class Figure:
    """A Plotly figure that exports as SVG.

    Attributes:
        title: Its caption, and the name of its file.
        data: Plotly's traces. Users' text in them goes through `plots.literal`. One with a run's
            place as its `meta` shows only while that run is ticked.
        layout: Plotly's layout, on top of the page's own.
        note: A line under it.
        wide: Whether it takes the page's whole width.
    """

    title: str
    data: Sequence[dict[str, Any]]
    layout: dict[str, Any] = field(default_factory=dict)
    note: str = ""
    wide: bool = False

    def plain(self) -> Any:
        """Its traces and layout as JSON values."""
        return json.loads(to_json_plotly({"data": self.data, "layout": self.layout}))


@dataclass(frozen=True)
class Section:
    """A heading with paragraphs, tables and figures, in order."""

    title: str
    parts: Sequence[str | Table | Figure]


def shown(cell: Any) -> str:
    """A cell as a reader sees it."""
    if isinstance(cell, Estimate):
        return interval(cell)
    return number(cell) if cell is None or isinstance(cell, float) else " ".join(str(cell).split())


def marked(title: str, marks: Sequence[str]) -> str:
    """A title followed by words such as `optimistic`."""
    return f"{title} ({', '.join(marks)})" if marks else title


def data_url(content: str | bytes, media_type: str) -> str:
    """A file or picture as an address, so that the page needs no other file."""
    encoded = base64.b64encode(content.encode() if isinstance(content, str) else content)
    return f"data:{media_type};base64,{encoded.decode()}"


def starts_like(file: Path, pattern: str) -> bool:
    """Whether it is a file whose first few kilobytes match a regular expression."""
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        return bool(re.match(pattern.encode(), opened.read(16_384)))


def is_our_page(file: Path, title: str) -> bool:
    """Whether `render` wrote the file, under this title."""
    head = f'<link rel="icon" href="data:,">\n<title>{title}</title>'
    return starts_like(file, f"(?s).*{re.escape(head)}")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(shown=shown, marked=marked, data_url=data_url)
    environment.globals.update(plotly_js=get_plotlyjs)
    environment.tests.update(
        table=lambda part: isinstance(part, Table),
        tick=lambda c: isinstance(c, Tick),
        estimate=lambda c: isinstance(c, Estimate),
    )
    return environment


def render(template: str, title: str, **context: Any) -> str:
    """A page from a file in `templates/`. `base.html` itself shows `sections`."""
    return _environment().get_template(template).render(title=title, **context)
