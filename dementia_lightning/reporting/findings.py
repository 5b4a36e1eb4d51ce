"""A group's results in plain sentences."""

from collections.abc import Sequence

from dementia_lightning.evaluation.comparison import CHANCE_LEVEL, Baseline, Comparison
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.wording import interval, listed, number

WARNINGS = {
    "optimistic": "Optimistic: this protocol overstates results. Publish those of protocol=cv.",
    "synthetic": "Synthetic: the cohort is made up, so these results say nothing about patients.",
    "debug": "Debug: a trial on a few participants, which is never ranked.",
}
_SEES = {"demographics": "age and sex", "metadata": "recording details"}


def heading(group: Group) -> str:
    """The group's protocol and cohort in a line."""
    info = group.first.info
    parts = [f"{key}={info.settings[key]}" for key in ("data", "protocol") if key in info.settings]
    if group.first.info.status == "done":
        sizes = [f"{(group.people['label'] == n).sum()} {info.labels[n]}" for n in (1, 0)]
        parts.append(f"{len(group.people)} participants ({', '.join(sizes)})")
    return ", ".join(parts) + "".join(f" [{mark}]" for mark in group.marks)


def finding(group: Group) -> list[str]:
    """Which is best and whether it is real; which choices mattered; what the baselines show."""
    comparison = group.comparison
    if comparison is None:
        if not any(c.done for c in group.rows):
            return ["No run has finished, so there is no result."]
        if all(c.run.info.debug for c in group.rows if c.done):
            return ["Only debug runs have finished, and they are not ranked."]
        return ["No test fold holds both classes, so AUROC is undefined and nothing is ranked."]
    sentences = [
        _best(group, comparison),
        _external(group),
        _choices(comparison),
        _baselines(group, comparison.baselines),
    ]
    return [sentence for sentence in sentences if sentence]


def _best(group: Group, comparison: Comparison) -> str:
    best = comparison.best
    title = group.title(group.named(best.run))
    score = " ".join([*group.marks, "participant AUROC"])
    verdict = {
        True: "which is better than chance",
        False: "which is not shown to be better than chance",
        None: "which says little about new people",
    }[best.beats_chance]
    if best.beats_chance is False and best.corrected.low > 0.5:
        verdict += f" (permutation p = {best.p_chance:.3f}, and a claim needs {CHANCE_LEVEL})"
    corrected = interval(best.corrected, named=True)
    if best.rivals == 1:
        return f"The {score} of {title} is {corrected}, {verdict}."
    return (
        f"The best of {best.rivals} configurations is {title}: its {score} is "
        f"{number(best.auroc.value)} as observed, and {corrected} once corrected for having been "
        f"picked, {verdict}."
    )


def _external(group: Group) -> str:
    if not (group.external and group.best):
        return ""
    score = interval(group.best.metric("auroc", split="external"), named=True)
    return f"On the external participants, who took no part in choosing it, its AUROC is {score}."


def _choices(comparison: Comparison) -> str:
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
    if open_keys and comparison.best.beats_chance is not None:
        return f"{ties}; {listed(open_keys)} may matter, which seed=0,1,2 would test."
    return f"{ties}, and no swept key is shown to matter." if comparison.effects else f"{ties}."


def _baselines(group: Group, baselines: Sequence[Baseline]) -> str:
    def described(baseline: Baseline) -> str:
        model = group.named(baseline.run).settings["model"]
        sees = f"{_SEES[model]} alone, " if model in _SEES else ""
        return f"the {model} baseline ({sees}AUROC {number(baseline.auroc.value)})"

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
    if group.confounds:
        clauses.append(
            f"the classes differ in {listed(group.confounds)}, which a model may pick up "
            "instead of the condition"
        )
    sentence = "; ".join(clauses)
    return sentence and f"{sentence[0].upper()}{sentence[1:]}."
