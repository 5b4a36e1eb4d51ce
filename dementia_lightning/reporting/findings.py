"""A group's results in plain sentences."""

from collections.abc import Sequence

from dementia_lightning.evaluation.comparison import CHANCE_LEVEL, BaselineResult, Best, Comparison
from dementia_lightning.evaluation.intervals import Estimate
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.wording import counted, interval, listed, number

WARNINGS = {
    "optimistic": "Optimistic: this protocol overstates results. Publish those of protocol=cv.",
    "synthetic": "Synthetic: the cohort is made up, so these results say nothing about patients.",
    "debug": "Debug: a trial on a few participants, which is never ranked.",
}
_SEARCHED = (
    "Optimistic: a search chose these runs by their test scores, which the correction for picking "
    "does not undo. Judge the winner with protocol=external."
)
_SEES = {"demographics": "age and sex", "metadata": "recording details"}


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
        sizes = [f"{(group.people['label'] == n).sum()} {info.labels[n]}" for n in (1, 0)]
        parts.append(f"{len(group.people)} participants ({', '.join(sizes)})")
    return ", ".join(parts) + "".join(f" [{mark}]" for mark in group.marks)


def finding(group: Group) -> list[str]:
    """Which is best and whether it is real; which choices mattered; what the baselines show."""
    comparison = group.comparison
    if comparison is None:
        if not any(c.done for c in group.rows):
            return ["No run has finished, so there is no result."]
        if all(c.superseded for c in group.rows if c.done):
            return ["The finished runs are superseded: their data or code have changed."]
        if all(c.run.info.debug for c in group.rows if c.done):
            return ["Only debug runs have finished, and they are not ranked."]
        return ["No test fold holds both classes, so AUROC is undefined and nothing is ranked."]
    sentences = [
        _best(group, comparison),
        _external(group, comparison),
        _choices(group, comparison),
        _baselines(group, comparison.baselines),
        group.exclusions.sentences() if group.exclusions else "",
        _superseded(group),
    ]
    return [sentence for sentence in sentences if sentence]


def _best(group: Group, comparison: Comparison) -> str:
    best = comparison.best
    title = group.title(group.named(best.run))
    score = " ".join([*group.marks, "participant AUROC"])
    verdict = _against_chance(best, best.corrected)
    if group.judged_externally:
        verdict = "but the search inflates this cross-validated figure"
    corrected = interval(best.corrected, named=True)
    if best.rivals == 1:
        return f"The {score} of {title} is {corrected}, {verdict}."
    return (
        f"The best of {best.rivals} configurations is {title}: its {score} is "
        f"{number(best.auroc.value)} as observed, and {corrected} once corrected for having been "
        f"picked, {verdict}."
    )


def _against_chance(best: Best, auroc: Estimate | None) -> str:
    if best.beats_chance is None:
        return "which says little about new people"
    if best.beats_chance:
        return "which is better than chance"
    verdict = "which is not shown to be better than chance"
    if auroc and auroc.low > 0.5:
        verdict += f" (permutation p = {best.p_chance:.3f}, and a claim needs {CHANCE_LEVEL})"
    return verdict


def _external(group: Group, comparison: Comparison) -> str:
    if not (group.external and group.best):
        return ""
    auroc = group.best.metric("auroc", split="external")
    sentence = (
        "On the external participants, who took no part in choosing it, its AUROC is "
        + interval(auroc, named=True)
    )
    if group.judged_externally:
        sentence += f", {_against_chance(comparison.best, auroc)}. That is the figure to publish"
    return f"{sentence}."


def _superseded(group: Group) -> str:
    count = sum(c.superseded for c in group.rows)
    return (
        f"The ranking leaves out {counted(count, 'superseded configuration')}, whose data or "
        "code have since changed."
    ) * bool(count)


def _choices(group: Group, comparison: Comparison) -> str:
    others, tied = comparison.best.rivals - 1, len(comparison.indistinguishable)
    if not others:
        return ""
    if others == 1:
        ties = f"The other one {'cannot be told from it' if tied else 'is worse'}"
    elif tied:
        share = "The" if tied == others else f"{tied} of the"
        ties = f"{share} {others} others cannot be told from it"
    else:
        ties = f"All {others} others are worse"
    real = [
        f"{key} matters ({c.better} beats {c.worse} by {number(c.difference.value)})"
        for key, contrasts in comparison.effects.items()
        for c in [c for c in contrasts if c.real][:1]
    ]
    if real:
        return f"{ties}, and {listed(real)}."
    open_keys = [k for k, cs in comparison.effects.items() if any(c.real is None for c in cs)]
    if open_keys and not (group.optimistic or group.searched):
        return f"{ties}; {listed(open_keys)} may matter, which seed=0,1,2 would test."
    return f"{ties}, and no swept key is shown to matter." if comparison.effects else f"{ties}."


def _baselines(group: Group, baselines: Sequence[BaselineResult]) -> str:
    def described(baseline: BaselineResult) -> str:
        configuration = group.named(baseline.run)
        model = configuration.settings["model"]
        sees = f"{_SEES[model]} alone, " if model in _SEES else ""
        auroc = number(baseline.auroc.value)
        return f"the {group.title(configuration)} baseline ({sees}AUROC {auroc})"

    level = [b for b in baselines if b.lead.value <= 0]
    close = [b for b in baselines if b.lead.low <= 0]
    if level:
        verb = "does" if len(level) == 1 else "do"
        clauses = [f"{listed([*map(described, level)])} {verb} as well as the best model"]
    elif close:
        clauses = [f"the best model is not shown to beat {listed([*map(described, close)])}"]
    elif baselines:
        verb = "beats" if all(b.beaten for b in baselines) else "scores above"
        clauses = [f"the best model {verb} {listed([*map(described, baselines)])}"]
    else:
        clauses = []
    if clauses and group.judged_externally:
        clauses[0] = f"on the external participants, {clauses[0]}"
    if traits := [
        trait if len(where) == len(group.inputs) else f"{trait} (with {listed(where)})"
        for trait, where in group.confounds.items()
    ]:
        clauses.append(
            f"the classes differ in {listed(traits)}, which a model may pick up instead of the "
            "condition"
        )
    sentence = "; ".join(clauses)
    return sentence and f"{sentence[0].upper()}{sentence[1:]}."
