"""The methods in prose, from the settings that the runs really had."""

from dementia_lightning.evaluation.chance import PERMUTATIONS
from dementia_lightning.evaluation.comparison import Comparison
from dementia_lightning.evaluation.selection import RESAMPLES
from dementia_lightning.reporting import descriptions
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.page import Section, Table
from dementia_lightning.reporting.references import REFERENCES
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.swept import in_order, key_name
from dementia_lightning.reporting.wording import counted, listed, p_value

_SAMPLES = {"mmse": "face segment", "bsl": "clip"}


def methods(group: Group, best: Configuration, comparison: Comparison) -> Section:
    """The cohort, preparation, models and statistics, ready to be edited into a paper."""
    info = best.run.info
    versions = listed([f"{name} {version}" for name, version in info.versions.items()])
    preparations = (
        descriptions.preparation(run) for run in best.run.members() or [best.run] if run.exists()
    )
    parts = {
        "Participants": [
            _cohort(group, best),
            group.exclusions.sentences() if group.exclusions else "",
        ],
        "Preparation": list(dict.fromkeys(preparations)),
        "Models": [
            _sweep(group, best, comparison),
            descriptions.model(best.run),
            _baselines(group),
        ],
        "Evaluation": [
            _protocol(group, best),
            _intervals(),
            _tests(comparison),
            _decision(group, best),
        ],
        "Software": [f"We used {versions}." * bool(versions)],
    }
    texts = {title: " ".join(filter(None, sentences)) for title, sentences in parts.items()}
    paragraphs = [f"{title}. {text}" for title, text in texts.items() if text]
    prose = " ".join(paragraphs).replace(" (2", ", 2")
    cited = [{"Reference": full} for short, full in REFERENCES.items() if short in prose]
    settings = [
        {"Setting": key, "Value": str(value)}
        for key, value in best.settings.items()
        if not key.endswith(".class")
    ]
    return Section(
        "Methods",
        [*paragraphs, Table("References", cited), Table("Settings of the best run", settings)],
    )


def _cohort(group: Group, best: Configuration) -> str:
    info, people = best.run.info, group.people
    recordings = best.run.table("recordings")
    recordings = recordings[recordings["participant"].isin(people.labels.index)]
    sample = _SAMPLES.get(info.settings.get("data", ""), "sample")
    who = "For the best configuration we" if len(group.inputs) > 1 else "We"
    text = (
        f"{who} analysed {counted(len(recordings), 'recording')} of {len(people)} "
        f"{'synthetic ' * info.synthetic}participants ({people.sizes(info.labels)}), which gave "
        f"{counted(int(recordings['samples'].sum()), sample)}."
    )
    if (ages := people.known["age"]).notna().all():
        text += " Their median age was {:g} (quartiles {:g} to {:g}).".format(
            *ages.quantile([0.5, 0.25, 0.75])
        )
    if (sexes := people.known["sex"]).isin(["female", "male"]).all():
        text += f" Of them, {(sexes == 'female').sum()} were female."
    return text


def _sweep(group: Group, best: Configuration, comparison: Comparison) -> str:
    seeds = f" Its results are means over {len(best.done)} seeds." * (len(best.done) > 1)
    if comparison.best.rivals == 1:
        return f"We tested one model.{seeds}"
    swept = []
    for key in group.keys:
        values = in_order({group.values(c)[key] for c in group.rivals if key in group.values(c)})
        swept += [f"{key_name(key).lower()} ({', '.join(map(str, values))})"] * (len(values) > 1)
    over = f", varying the {listed(swept)}" * bool(swept)
    return (
        f"We compared {comparison.best.rivals} configurations{over}, and picked the one with the "
        f"highest participant AUROC.{seeds}"
    )


def _baselines(group: Group) -> str:
    kinds = (c.settings["model"] for c in group.ranked if c.baseline and c not in group.rivals)
    sees = list(dict.fromkeys(descriptions.BASELINES.get(kind, kind) for kind in kinds))
    return f"Baselines on the same folds each saw only one of these: {'; '.join(sees)}." * bool(
        sees
    )


def _protocol(group: Group, best: Configuration) -> str:
    folds = best.run.table("folds")
    count = folds.groupby("repeat")["fold"].nunique().max()
    if count > 1:
        text = f"Models were tested by {count}-fold cross-validation over participants, stratified"
        text += " by class"
    elif best.has_split("train"):
        text = "Samples were split at random, so that one participant's lay in training and test"
    else:
        text = "Models were tested on one set of held-out participants"
    repeats = folds["repeat"].nunique()
    text += f", repeated {repeats} times." if repeats > 1 else "."
    text += " An adaptive search chose configurations by their test scores." * group.searched
    text += " This procedure is optimistic." * group.optimistic
    if best.has_split("external"):
        text += " The mean of the chosen model's fold models then scored an external cohort."
    return text + " Chance and the baselines were judged on that." * group.judged_externally


def _intervals() -> str:
    return (
        "AUROC counted the pairs of participants within a test fold. Its 95% interval is a score "
        "interval on two variances (Hanley and McNeil, 1982; DeLong et al., 1988), widened for the "
        "dependence between folds. Proportions have score intervals over participants "
        "(Wilson, 1927)."
    )


def _tests(comparison: Comparison) -> str:
    best = comparison.best
    sentences = [
        "The association of the label with participants' ranks within their test folds was tested "
        f"at 5% by {PERMUTATIONS:,} permutations, allowing for that dependence and for all the "
        f"configurations ({p_value(best.p_chance)})."
    ]
    if best.known:
        sentences.append(
            f"The test was repeated on {best.known.people} participants after adjusting for "
            f"{listed(best.known.variables)} ({p_value(best.known.p)})."
        )
    if best.recording and best.recording.variables:
        sentences.append(
            f"It was also repeated on {best.recording.people} participants after adjusting for the "
            f"ways in which the classes were recorded differently ({p_value(best.recording.p)})."
        )
    if best.rivals > 1:
        sentences.append(
            f"The best AUROC was corrected for selection with {RESAMPLES:,} bootstrap resamples "
            "(Tsamardinos et al., 2018)."
        )
    if comparison.keys:
        sentences.append(
            "Each varied setting had an F test at 5%, paired on participants (Box, 1954)."
        )
    return " ".join(sentences)


def _decision(group: Group, best: Configuration) -> str:
    if not (point := group.operating_point(best)):
        return ""
    threshold = (
        f"A threshold for a sensitivity of {point.wanted} was set on cases other than those that "
        "it was judged on. "
    ) * bool(point.wanted)
    return (
        f"{threshold}Predictive values and net benefit (Vickers and Elkin, 2006) assume a "
        f"prevalence of {100 * point.prevalence:.3g}%."
    )
