"""A group's results in plain sentences."""

from dementia_lightning.reporting import claims, clinic
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.wording import counted, listed

WARNINGS = {
    "optimistic": "Optimistic: this protocol overstates results. Publish those of protocol=cv.",
    "synthetic": "Synthetic: the cohort is made up, so these results say nothing about patients.",
    "debug": "Debug: a trial on a few participants, which is never ranked.",
}
_SEARCHED = (
    "Optimistic: a search chose these runs by their test scores, which the correction for picking "
    "does not undo. Judge the winner with protocol=external."
)


def optimism(group: Group) -> str:
    """Why an optimistic group is so."""
    by_protocol = group.first.info.settings.get("protocol") in ("holdout", "clip_split")
    reasons = [WARNINGS["optimistic"]] * (by_protocol or not group.searched)
    return " ".join(reasons + [_SEARCHED] * group.searched)


def warnings(group: Group) -> list[str]:
    """What each of the group's marks means."""
    return [optimism(group) if mark == "optimistic" else WARNINGS[mark] for mark in group.marks]


def heading(group: Group) -> str:
    """The group's data, protocol and cohort in a line."""
    info, parts = group.first.info, []
    current = [c for c in group.rows if not c.superseded] or group.rows
    for key in ("data", "protocol"):
        if values := sorted({str(c.settings[key]) for c in current if key in c.settings}):
            parts.append(f"{key}={listed(values)}")
    if info.status == "done":
        parts.append(f"{len(group.people)} participants ({group.people.sizes(info.labels)})")
    return ", ".join(parts) + "".join(f" [{mark}]" for mark in group.marks)


def finding(group: Group) -> list[str]:
    """Paragraphs on the answer, the choices, the baselines, the clinic and what is left out."""
    comparison, best = group.comparison, group.best
    if not (comparison and best):
        return [" ".join(filter(None, [_no_result(group), _unfinished(group)]))]
    paragraphs = [
        [
            claims.answer(group, comparison),
            claims.instead(group, comparison),
            claims.best(group, comparison),
            claims.external(group, comparison),
            clinic.diagnoses_in_words(group, best),
        ],
        [claims.ties(comparison), *claims.keys(comparison)],
        [*claims.baselines(group, comparison), claims.confounds(group)],
        [clinic.operating_point_in_words(group, best)],
        [clinic.open_questions_in_words(group, comparison)],
        [
            group.exclusions.sentences() if group.exclusions else "",
            _unfinished(group),
            _superseded(group),
        ],
    ]
    return [text for sentences in paragraphs if (text := " ".join(filter(None, sentences)))]


def _no_result(group: Group) -> str:
    if not any(c.done for c in group.rows):
        return "No run has finished, so there is no result."
    if all(c.superseded for c in group.rows if c.done):
        return "The finished runs are superseded: their data or code have changed."
    if all(c.run.info.debug for c in group.rows if c.done):
        return "Only debug runs have finished, and they are not ranked."
    return "No test fold holds both classes, so AUROC is undefined and nothing is ranked."


def _unfinished(group: Group) -> str:
    statuses = [run.info.status for c in group.rows if not c.superseded for run in c.runs]
    failed = statuses.count("failed")
    waiting = len(statuses) - failed - statuses.count("done")
    parts = [f"{failed} failed"] * bool(failed)
    parts += [f"{waiting} {'has' if waiting == 1 else 'have'} not finished"] * bool(waiting)
    effect = ", so the ranking is incomplete" * bool(group.ranked)
    return f"Of {counted(len(statuses), 'run')}, {listed(parts)}{effect}." * bool(parts)


def _superseded(group: Group) -> str:
    count = sum(c.superseded for c in group.rows)
    return (
        f"The ranking leaves out {counted(count, 'superseded configuration')}, whose data or "
        "code have since changed."
    ) * bool(count)
