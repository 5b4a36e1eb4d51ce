"""What a clinic asks next: whom the model finds, at what threshold, and with how many people."""

from dataclasses import dataclass

from dementia_lightning.evaluation.comparison import Comparison
from dementia_lightning.evaluation.intervals import Estimate
from dementia_lightning.evaluation.metrics import measure
from dementia_lightning.evaluation.sample_size import (
    SMALLEST_AUROC,
    SMALLEST_DIFFERENCE,
    for_difference,
    for_signal,
)
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.wording import interval, listed

ASSUMED = (
    "Each size assumes the effect seen here or, if that is smaller, an AUROC of "
    f"{SMALLEST_AUROC} or a gap of {SMALLEST_DIFFERENCE}."
)


@dataclass(frozen=True)
class Diagnosis:
    """How a run does on one of several labels of a class.

    Attributes:
        name: As the sheet has it.
        positive: Whether it is of the positive class.
        participants: How many were tested.
        auroc: Against the whole of the other class.
        right: The share of them whom the model's own rule puts in their class.
    """

    name: str
    positive: bool
    participants: int
    auroc: Estimate | None
    right: Estimate | None


def diagnoses(group: Group, configuration: Configuration) -> list[Diagnosis]:
    """Each of the sheet's labels that shares its class with another."""
    units, found = configuration.units("participant"), []
    typed = units["participant"].map(group.people.diagnoses)
    for label, metric in ((1, "sensitivity"), (0, "specificity")):
        names = sorted(typed[units["label"] == label].dropna().unique())
        for name in names if len(names) > 1 else ():
            metrics = measure(units[(typed == name) | (units["label"] != label)])
            count = int(units["participant"][typed == name].nunique())
            found.append(Diagnosis(name, bool(label), count, metrics["auroc"], metrics[metric]))
    return found


def diagnoses_in_words(group: Group, configuration: Configuration) -> str:
    """Its AUROC for each diagnosis."""
    parts = [f"{interval(d.auroc)} for {d.name}" for d in diagnoses(group, configuration)]
    return f"By diagnosis, against the other class, it observed {listed(parts)}." * bool(parts)


def operating_point_in_words(group: Group, configuration: Configuration) -> str:
    """What the decisions reached, and what they would mean at the prevalence."""
    if (point := group.operating_point(configuration)) is None:
        return "Too few people of a class were tested to judge a threshold." * bool(group.target)
    who = "the external participants" if point.external else "the test participants"
    rule = f"With the model's own decision rule, on {who}"
    if point.threshold is not None:
        rule = (
            f"For a sensitivity of {point.wanted:g}, the threshold is a score of "
            f"{point.threshold:.3g}. On {who}, none of whom had a say in their threshold"
        )
    return (
        f"{rule}, sensitivity was {interval(point.sensitivity, named=True)} and specificity "
        f"{interval(point.specificity)}. At a prevalence of {100 * point.prevalence:.3g}%, the "
        f"positive predictive value is {interval(point.ppv)} and the negative "
        f"{interval(point.npv)}."
    ) + " Picking the best run flatters these figures." * point.picked


@dataclass(frozen=True)
class OpenQuestion:
    """A claim that was not shown, and about how many participants in all would settle it."""

    question: str
    participants: int


def open_questions(group: Group, comparison: Comparison) -> list[OpenQuestion]:
    """Against chance, against what is known, and of each key.

    There is none for a confounded result, as the recordings have to change first.
    """
    best = comparison.best
    if best.beats_chance is None:
        return []
    area, found = group.judged_area, []
    if not best.beats_chance:
        found.append(
            OpenQuestion("whether the scores beat chance", for_signal(best.p_chance, area))
        )
    if best.known and not (best.adds or best.known.decisive):
        question = f"whether the scores add to {listed(best.known.variables)}"
        found.append(OpenQuestion(question, for_signal(best.known.p, area)))
    return found + [
        OpenQuestion(f"whether {key} matters", for_difference(effect.contrasts[0].difference, area))
        for key, effect in comparison.keys.items()
        if effect.matters is False and best.beats_chance
        if any(contrast.difference.high > SMALLEST_DIFFERENCE for contrast in effect.contrasts)
    ]


def open_questions_in_words(group: Group, comparison: Comparison) -> str:
    """How many people each open question would take."""
    if comparison.best.confounded:
        return "Record both classes in the same way before you add participants."
    sizes = [
        f"About {question.participants:,} participants would probably settle {question.question}."
        for question in open_questions(group, comparison)
    ]
    return " ".join([*sizes, ASSUMED]) if sizes else ""
