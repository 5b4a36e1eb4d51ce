"""`report.html`: a chapter per group of comparable runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from dementia_lightning.reporting.findings import WARNINGS, finding, heading
from dementia_lightning.reporting.page import Section, render
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.sections import best, cohort, methods, paper, ranking


@dataclass(frozen=True)
class Chapter:
    """What the page shows of one group."""

    heading: str
    finding: str
    marks: list[str]
    warnings: list[str]
    sections: list[Section]


def chapter(group: Group) -> Chapter:
    """The group's finding, and each section that has something to show."""
    sections = [ranking.leaderboard(group), ranking.unfinished(group)]
    if group.comparison and group.best:
        sections += [
            best.external(group, group.best),
            paper.paper_tables(group, group.best),
            ranking.ablations(group, group.comparison),
            best.performance(group, group.best),
            cohort.cohort(group),
            cohort.measures(group),
            methods.methods(group, group.best, group.comparison),
        ]
    return Chapter(
        heading(group),
        " ".join(finding(group)),
        group.marks,
        [WARNINGS[mark] for mark in group.marks],
        [section for section in sections if section.parts],
    )


def report_page(groups: Sequence[Group]) -> str:
    """The page, opening with the first group."""
    return render("report.html", "Sweep report", chapters=[chapter(group) for group in groups])
