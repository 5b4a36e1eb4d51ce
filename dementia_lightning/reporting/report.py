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
            adding.adding(group, group.comparison),
            decision.decision(group, group.best),
            best.external(group, group.best),
            paper.paper_tables(group, group.best),
            ranking.ablations(group, group.comparison),
            best.performance(group, group.best),
            *([group.exclusions.section()] if group.exclusions else []),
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
    return [replace(s, title=f"{s.title}: {label}") if label else s for label, s in made.items()]


def report_page(groups: Sequence[Group]) -> str:
    """The page, opening with the first group."""
    return render("report.html", TITLE, chapters=[chapter(group) for group in groups])
