"""Whether the scores say more than what was known, and what else differs between the classes."""

from dementia_lightning.evaluation.comparison import Best, Comparison
from dementia_lightning.reporting.claims import suspects
from dementia_lightning.reporting.clinic import ASSUMED, open_questions
from dementia_lightning.reporting.page import Section, Table
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.wording import VERDICTS, listed, p_digits


def adding(group: Group, comparison: Comparison) -> Section:
    """The sweep's claims, the baselines, each trait's tests, and the size of a next study."""
    sizes = [
        {"Open question": q.question, "Participants": q.participants}
        for q in open_questions(group, comparison)
    ]
    note = f"In all, for 80% power, as a rough guide. {ASSUMED}"
    tables = [
        _claims(comparison.best, suspects(group, comparison)),
        _baselines(group, comparison),
        _traits(comparison),
        Table("People needed", sizes, note),
    ]
    return Section("What it adds", [table for table in tables if table.rows])


def _claims(best: Best, differences: list[str]) -> Table:
    claims = [("Chance", best.p_chance, best.beats_chance)]
    if best.known:
        claims.append((listed(best.known.variables), best.known.p, best.adds))
    if best.recording:
        what = "How they were recorded" + f": {listed(differences)}" * bool(differences)
        claims.append((what, best.recording.p, best.adds_to_recording))
    verdicts = VERDICTS | ({None: "confounded"} if best.confounded else {})
    rows = [{"Beyond": what, "p": p_digits(p), "Signal": verdicts[c]} for what, p, c in claims]
    return Table(
        "What the scores add",
        rows,
        "Each has to hold for the best run, and for all the runs together.",
    )


def _baselines(group: Group, comparison: Comparison) -> Table:
    rows = [
        {
            "Baseline": group.title(group.named(baseline.run)),
            "AUROC": baseline.auroc,
            "Its own signal": VERDICTS[baseline.beats_chance],
            "The best model's lead": baseline.lead,
            "That lead is": VERDICTS[baseline.beaten],
        }
        for baseline in comparison.baselines
    ]
    explanation = "A baseline never sees the person move. " + (
        "These figures are from the external participants."
        if group.judged_externally
        else "The lead is from the corrected AUROC."
    )
    return Table("Baselines", rows, explanation)


def _traits(comparison: Comparison) -> Table:
    rows = [
        {
            "Trait": trait.name + f" ({label})" * bool(label),
            "p that the classes are alike": p_digits(trait.p),
            "p that the scores ignore it": p_digits(trait.p_tracked),
            "Confound": "yes" if trait.is_confound else "not shown",
        }
        for label, traits in [("", comparison.of_people), *comparison.of_recordings.items()]
        for trait in traits
    ]
    note = "Only traits that vary are tested. The second test is within each class."
    return Table("Possible confounds", rows, note)
