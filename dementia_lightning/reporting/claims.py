"""A comparison's verdicts as sentences. Each function gives nothing if it has nothing to say."""

from dementia_lightning.cohort.rows import grouped
from dementia_lightning.evaluation.adding import Adjusted
from dementia_lightning.evaluation.comparison import BaselineResult, Best, Comparison
from dementia_lightning.evaluation.effects import Effect
from dementia_lightning.evaluation.intervals import LEVEL, Estimate
from dementia_lightning.reporting.descriptions import BASELINES
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.wording import interval, listed, number, p_value, sentence

UNMEASURED = (
    "The release that trained this did not measure bit rate, sharpness, brightness or the room. "
    "Train again to rule those out."
)
_LEVEL_WITH = 0.02
"""AUROCs that are closer than this read as the same."""


def answer(group: Group, comparison: Comparison) -> str:
    """Whether the scores add to what is known, unless the recordings can explain them."""
    best, known = comparison.best, comparison.best.known
    if group.rivals[0].baseline and not best.confounded:
        return ""
    people = ["synthetic"] * ("synthetic" in group.marks) + ["external"] * group.judged_externally
    where = f"in this {' '.join(people)} cohort, " * bool(people)
    differences = listed(suspects(group, comparison))
    if best.confounded:
        return sentence(
            f"{where}the recordings can explain this result, so it is confounded: the classes "
            f"differ in {differences}, and the scores are not shown to add to that"
        )
    clauses = [_adds(group, known, best.adds)] if known and best.adds is not None else []
    if best.adds_to_recording and best.recording and differences:
        clauses.append(
            f"the classes differ in {differences}, but the scores add to that "
            f"({_details(group, best.recording)})"
        )
    return sentence(where + "; ".join(clauses)) if clauses else ""


def _adds(group: Group, known: Adjusted, adds: bool) -> str:
    if known.decisive:
        return f"{known.decisive} alone tells the classes apart, so the scores cannot add to it"
    verb = "add" if adds else "are not shown to add"
    return f"the scores {verb} to {listed(known.variables)} ({_details(group, known)})"


def _details(group: Group, test: Adjusted) -> str:
    some = f", on {test.people} of the {len(group.judged)} participants"
    return p_value(test.p) + some * (test.people < len(group.judged))


def instead(group: Group, comparison: Comparison) -> str:
    """Another configuration that adds where the best one does not."""
    best = comparison.best
    test = best.recording if best.confounded else best.known
    if not (test and test.instead) or group.optimistic or group.searched:
        return ""
    return f"Another configuration, {group.title(group.named(test.instead))}, does add to that."


def suspects(group: Group, comparison: Comparison) -> list[str]:
    """The ways in which the classes were recorded differently."""
    traits = group.differing_traits(comparison.of_recordings)
    variables = comparison.best.recording.variables if comparison.best.recording else ()
    kinds = {
        group.named(b.run).settings["model"] for b in comparison.baselines if b.run in variables
    }
    details = ["the details that the metadata baseline reads"] * (
        "metadata" in kinds and not traits
    )
    return [*traits, *details, *["the room"] * ("background" in kinds)]


def best(group: Group, comparison: Comparison) -> str:
    """Which is best, what to expect of it, and whether that is more than chance."""
    found = comparison.best
    title = group.title(group.named(found.run))
    score = " ".join([*group.marks, "participant AUROC"])
    verdict = _against_chance(found, found.corrected)
    if group.judged_externally:
        verdict = ", but the search inflates this cross-validated figure"
    corrected = interval(found.corrected, named=True)
    if found.rivals == 1:
        return f"The {score} of {title} is {corrected}{verdict}."
    return (
        f"The best of {found.rivals} configurations is {title}: its {score} is "
        f"{number(found.auroc.value)} as observed, and {corrected} once corrected for having been "
        f"picked{verdict}."
    )


def _against_chance(found: Best, auroc: Estimate | None) -> str:
    if found.confounded:
        return ", which may come from the recordings alone"
    if found.beats_chance is None:
        return ", which says little about new people"
    p = p_value(found.p_chance)
    if not found.beats_chance:
        return f", which is not shown to be better than chance ({p})"
    if auroc and auroc.low > 0.5:
        return f", which is better than chance ({p})"
    whose = "its scores" if found.rivals == 1 else "the configurations together"
    return f". That interval is wide, but a stronger test finds {whose} better than chance ({p})"


def external(group: Group, comparison: Comparison) -> str:
    """The best run's result on the external cohort."""
    if not (group.external and group.best):
        return ""
    auroc = group.best.metric("auroc", split="external")
    text = (
        "On the external participants, who took no part in choosing it, its AUROC is "
        + interval(auroc, named=True)
    )
    if group.judged_externally:
        text += f"{_against_chance(comparison.best, auroc)}. That is the figure to publish"
    return f"{text}."


def ties(comparison: Comparison) -> str:
    """How many of the other configurations may be as good as the best."""
    others, tied = comparison.best.rivals - 1, len(comparison.indistinguishable)
    if others < 2:
        is_said = bool(comparison.keys) or not others
        return "" if is_said else f"The other one {'may be as good' if tied else 'is far behind'}."
    if not tied:
        return f"None of the {others} others is close to it."
    return f"{'Any' if tied == others else tied} of the {others} others may be as good."


def keys(comparison: Comparison) -> list[str]:
    """A verdict on each swept key."""
    ordered = sorted(comparison.keys.items(), key=lambda pair: pair[1].p or 1)
    return [f"The choice of {key} {_verdict(effect)}." for key, effect in ordered]


def _verdict(effect: Effect) -> str:
    if effect.p is None or effect.p_adjusted is None:
        return "cannot be judged, as no two ranked runs differ in it alone"
    if effect.matters is None:
        return "cannot be judged under an optimistic protocol or a search"
    largest = next((c for c in effect.contrasts if c.real), effect.contrasts[0])
    if not effect.matters:
        gap = f"{number(largest.difference.value)}, for {largest.better} over {largest.worse}"
        return f"is not shown to matter ({p_value(effect.p)}): its largest gap is {gap}"
    gap = f"{largest.better} beats {largest.worse} by {number(largest.difference.value)}"
    if effect.p_adjusted <= LEVEL:
        return f"matters: {gap} ({p_value(effect.p)})"
    adjusted = f"{effect.p_adjusted:.2f} allowing for the number of keys"
    return f"probably matters: {gap} ({p_value(effect.p)}, or {adjusted})"


def baselines(group: Group, comparison: Comparison) -> list[str]:
    """How the best model stands against each baseline."""

    def described(baseline: BaselineResult) -> str:
        configuration = group.named(baseline.run)
        model = configuration.settings["model"]
        sees = f"{BASELINES[model]} alone, " if model in BASELINES else ""
        auroc = number(baseline.auroc.value)
        return f"the {group.title(configuration)} baseline ({sees}AUROC {auroc})"

    where = "on the external participants, " * group.judged_externally
    own = "corrected " * (comparison.best.rivals > 1 and not group.judged_externally)
    return [
        sentence(
            f"{where}the best model's {own}AUROC {standing} {listed([*map(described, alike)])}"
        )
        for standing, alike in grouped(comparison.baselines, _standing).items()
    ]


def _standing(baseline: BaselineResult) -> str:
    if baseline.beaten:
        return "beats"
    if abs(baseline.lead.value) < _LEVEL_WITH:
        return "is level with"
    if baseline.lead.value < 0:
        return "is below"
    return "is above" if baseline.beaten is None else "is above, by an uncertain margin,"


def confounds(group: Group) -> str:
    """The traits in which the classes differ, apart from those that `answer` names."""
    if not (comparison := group.developed):
        return ""
    found = group.comparison.best if group.comparison else comparison.best
    is_said = (found.confounded or found.adds_to_recording) and not group.judged_externally
    traits = [trait.name for trait in comparison.of_people if trait.is_confound]
    traits += [] if is_said else group.differing_traits(comparison.of_recordings)
    differing = (
        f"The classes differ in {listed(traits)}, which a model may pick up instead of the "
        "condition."
    ) * bool(traits)
    return f"{differing} {UNMEASURED * group.lacks_quality}".strip()
