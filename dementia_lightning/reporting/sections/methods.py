"""A methods paragraph, from the settings that the runs really had."""

from dementia_lightning.evaluation.chance import PERMUTATIONS
from dementia_lightning.evaluation.comparison import Comparison
from dementia_lightning.evaluation.selection import RESAMPLES
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.page import Section
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.wording import counted, listed, p_value

_SAMPLES = {"mmse": "face segment", "bsl": "clip"}
_MEAN = "A participant's score was the mean over their recordings of the mean {} of the samples"
_DECISIONS = {
    "vote": f"{_MEAN.format('probability')}, and they were called positive if more than half of "
    "their samples scored over 0.5, each recording weighing the same.",
    "mean": f"{_MEAN.format('probability')}, and they were called positive if that was over 0.5.",
    "odds": f"{_MEAN.format('log-odds')}, and they were called positive if that was over 0.",
}


def methods(group: Group, best: Configuration, comparison: Comparison) -> Section:
    """The cohort, protocol, models and statistics, ready to be edited into a paper."""
    info = best.run.info
    versions = listed([f"{name} {version}" for name, version in info.versions.items()])
    sentences = [
        _cohort(group, best),
        group.exclusions.sentences() if group.exclusions else "",
        _protocol(group, best),
        _models(group, best, comparison),
        f"It read the views {listed(info.reads)}." * bool(info.reads),
        f"A participant's score was the mean of the probabilities of {len(info.members)} models, "
        "none of which was chosen by its result."
        if info.members
        else _DECISIONS[info.decision],
        "AUROC counted pairs within a test fold. Its 95% interval is a score interval on the "
        "mean of DeLong's and Hanley and McNeil's variances, inflated by up to 1.5 under "
        "cross-validation; those of proportions are Wilson's. All count participants.",
        _statistics(comparison),
        "The threshold for each test fold was set on the cases in the other folds."
        * bool(group.target.sensitivity),
        "Chance and the baselines were judged on the external cohort." * group.judged_externally,
        f"The software was {versions}." if versions else "",
    ]
    return Section("Methods", [" ".join(filter(None, sentences))])


def _cohort(group: Group, best: Configuration) -> str:
    info, people = best.run.info, group.people
    recordings = best.run.table("recordings")
    recordings = recordings[recordings["participant"].isin(people.labels.index)]
    sample = _SAMPLES.get(info.settings.get("data", ""), "sample")
    who = "For the best configuration we" if len(group.inputs) > 1 else "We"
    return (
        f"{who} analysed {counted(len(recordings), 'recording')} of {len(people)} "
        f"{'synthetic ' * info.synthetic}participants ({people.sizes(info.labels)}), which gave "
        f"{counted(int(recordings['samples'].sum()), sample)}."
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
    if group.searched:
        text += " An adaptive search chose configurations by their test scores."
    if group.optimistic:
        text += " This procedure is optimistic."
    if best.has_split("external"):
        text += (
            " The mean of the chosen configuration's fold models then scored an external cohort."
        )
    return text


def _models(group: Group, best: Configuration, comparison: Comparison) -> str:
    settings = ", ".join(f"{key}={value}" for key, value in best.settings.items())
    seeds = f" Its results are means over {len(best.done)} seeds." if len(best.done) > 1 else ""
    if comparison.best.rivals == 1:
        return f"The configuration was {settings}.{seeds}"
    swept = []
    for key in group.keys:
        values = {str(group.values(c)[key]) for c in group.ranked if key in group.values(c)}
        swept += [f"{key} ({', '.join(sorted(values))})"] if len(values) > 1 else []
    over = f" over {listed(swept)}" if swept else ""
    return (
        f"We compared {comparison.best.rivals} configurations{over}. "
        f"The one with the highest participant AUROC was {settings}.{seeds}"
    )


def _statistics(comparison: Comparison) -> str:
    best = comparison.best
    sentences = [
        "The association of the label with participants' ranks within their test folds, over all "
        f"configurations, was tested at 5% by {PERMUTATIONS:,} permutations, allowing for the "
        f"dependence between folds ({p_value(best.p_chance)})."
    ]
    if best.known:
        sentences.append(
            f"The test was repeated after regressing both on {listed(best.known.variables)} "
            f"({p_value(best.known.p)})."
        )
    if best.recording and best.recording.variables:
        sentences.append(
            "It was also repeated after regressing both on the traits of the recordings in which "
            f"the classes differed ({p_value(best.recording.p)})."
        )
    if best.rivals > 1:
        sentences.append(
            "The best AUROC was corrected for selection by bootstrap bias correction with "
            f"{RESAMPLES:,} resamples (Tsamardinos et al. 2018)."
        )
    if comparison.keys:
        sentences.append("Each swept key had an F test at 5%, paired on participants.")
    return " ".join(sentences)
