"""`report.html`: a chapter per group of comparable runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from dementia_lightning.reporting.findings import finding, heading, warnings
from dementia_lightning.reporting.page import Section, render
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.sections import (
    adding,
    best,
    cohort,
    decision,
    explorer,
    flow,
    methods,
    paper,
    ranking,
)

TITLE = "Sweep report"


@dataclass(frozen=True)
class Chapter:
    """What the page shows of one group."""

    heading: str
    finding: list[str]
    marks: list[str]
    warnings: list[str]
    sections: list[Section]


def chapter(group: Group) -> Chapter:
    """The group's finding, and each section that has something to show."""
    sections = [ranking.leaderboard(group), ranking.unfinished(group)]
    if group.comparison and group.best:
        sections += [
            explorer.explorer(group),
            adding.adding(group, group.comparison),
            decision.decision(group, group.best),
            best.external(group, group.best),
            paper.paper_tables(group, group.best),
            ranking.ablations(group, group.comparison),
            best.performance(group, group.best),
            flow.flow(group, group.best),
            *_for_each_input(group, cohort.cohort),
            *_for_each_input(group, cohort.measures),
            methods.methods(group, group.best, group.comparison),
        ]
    return Chapter(
        heading(group),
        finding(group),
        group.marks,
        warnings(group),
        [section for section in sections if section.parts],
    )


def _for_each_input(group: Group, section: Callable[[Group], Section]) -> list[Section]:
    """A section for each set of recordings and way of reading them, with that in its title."""
    made = {label: section(part) for label, part in group.inputs.items()}
    return [_labelled(section, label) if label else section for label, section in made.items()]


def _labelled(section: Section, label: str) -> Section:
    """Tables and figures download under their titles, which have to differ."""
    parts = [
        p if isinstance(p, str) else replace(p, title=f"{p.title}: {label}") for p in section.parts
    ]
    return Section(f"{section.title}: {label}", parts)


def report_page(groups: Sequence[Group]) -> str:
    """The page, opening with the first group."""
    return render("report.html", TITLE, chapters=[chapter(group) for group in groups])
