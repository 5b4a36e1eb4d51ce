"""Which configuration is best, which keys mattered, and whether to believe it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from dementia_lightning.evaluation.adding import Adjusted, Picked, mean_scores
from dementia_lightning.evaluation.candidates import Candidate, by_auroc
from dementia_lightning.evaluation.chance import signal_p
from dementia_lightning.evaluation.confounds import Trait, examined
from dementia_lightning.evaluation.differences import Paired
from dementia_lightning.evaluation.effects import Effect, effects
from dementia_lightning.evaluation.intervals import LEVEL, Estimate
from dementia_lightning.evaluation.selection import corrected_auroc


@dataclass(frozen=True)
class Context:
    """What may explain scores apart from the condition. Rows are in the order of their `labels`.

    Attributes:
        known: Age, sex and the covariates.
        recordings: The traits of the recordings, under a label for each set that the models read.
        recording_baselines: The names of the baselines that see only how those were made.
        lacks_quality: Whether videos were read without measuring their quality.
    """

    known: pd.DataFrame = field(default_factory=pd.DataFrame)
    recordings: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    recording_baselines: Collection[str] = ()
    lacks_quality: bool = False


@dataclass(frozen=True)
class Best:
    """The configuration with the highest participant AUROC, and the claims on it.

    A claim holds for the run and for its sweep together. It is `None` if these runs cannot show
    it, as under an optimistic protocol.

    Attributes:
        run: Its run's name; of the lowest seed, if it has several.
        rivals: How many configurations it was picked from.
        auroc: As observed, which picking it has inflated.
        corrected: What to expect of it on new people.
        p_chance: Of the scores saying nothing of the label.
        beats_chance: Whether they say something. It is `None` if `confounded`.
        adds: Whether they say more than age, sex and the covariates. It is `None` if there are
            none, and in place of `True` if `confounded`.
        adds_to_recording: Whether they say more than how the recordings were made.
        confounded: Whether they follow the label, but that can explain it.
        known: The test behind `adds`.
        recording: The test behind `adds_to_recording`.
    """

    run: str
    rivals: int
    auroc: Estimate
    corrected: Estimate
    p_chance: float
    beats_chance: bool | None
    adds: bool | None
    adds_to_recording: bool | None
    confounded: bool
    known: Adjusted | None
    recording: Adjusted | None


@dataclass(frozen=True)
class BaselineResult:
    """How a baseline did, by itself and against the best model.

    Attributes:
        run: Its run's name.
        auroc: Its participant AUROC.
        lead: The best run's corrected AUROC less that.
        beats_chance: Whether it tells the classes apart by itself.
        beaten: Whether the lead's interval is above 0. Both are `None` if optimistic, and this one
            is `None` in place of `True` if the result is confounded.
    """

    run: str
    auroc: Estimate
    lead: Estimate
    beats_chance: bool | None
    beaten: bool | None


@dataclass(frozen=True)
class Comparison:
    """The verdicts on runs that share people, labels and folds.

    Attributes:
        best: The best configuration.
        indistinguishable: The other runs that may be the truly best one.
        keys: The verdict on each swept key.
        baselines: How each baseline compares.
        of_people: The tests of age, sex and the covariates.
        of_recordings: Those of the recordings' traits, by the labels of `Context.recordings`.
    """

    best: Best
    indistinguishable: list[str]
    keys: dict[str, Effect]
    baselines: list[BaselineResult]
    of_people: list[Trait]
    of_recordings: dict[str, list[Trait]]

    @property
    def traits(self) -> list[Trait]:
        """All of those tests."""
        return [
            trait for traits in (self.of_people, *self.of_recordings.values()) for trait in traits
        ]


def compare(
    models: Sequence[Candidate],
    baselines: Sequence[Candidate] = (),
    context: Context | None = None,
    *,
    among: Sequence[Candidate] = (),
    optimistic: bool = False,
) -> Comparison:
    """Compare one or more configurations with each other, with chance and with the baselines.

    `among` is all that they were picked from, if that is more than `models`.
    """
    context, (winner, *others) = context or Context(), by_auroc(models)
    observed = corrected = winner.estimate()
    if others:
        expected = corrected_auroc([model.seeds for model in models])
        corrected = winner.estimate(min(expected, observed.value))

    def traits(table: pd.DataFrame) -> list[Trait]:
        return examined(table, pd.Series(winner.seeds[0].labels, table.index), models)

    of_people = traits(context.known) if len(context.known) else []
    of_recordings = {label: traits(table) for label, table in context.recordings.items()}
    has_signal = {baseline.name: signal_p([baseline]) <= LEVEL for baseline in baselines}
    suspects = {
        f"{trait.name} {label}".strip(): context.recordings[label][trait.name]
        for label, found in of_recordings.items()
        for trait in found
        if trait.is_confound
    } | {
        baseline.name: mean_scores(baseline)
        for baseline in baselines
        if baseline.name in context.recording_baselines and has_signal[baseline.name]
    }
    picked = Picked(winner, among or models)
    p_chance, known = picked.p_chance, picked.beyond_known(context.known)
    recording = picked.beyond_recording(suspects) if suspects or _is_described(context) else None
    confounded = bool(recording and p_chance <= LEVEL < recording.p)

    def claim(holds: bool) -> bool | None:
        return None if optimistic or (holds and confounded) else holds

    def adds(test: Adjusted | None) -> bool | None:
        return claim(test.p <= LEVEL) if test else None

    def against(baseline: Candidate) -> BaselineResult:
        pair = Paired([winner, baseline])
        lead = pair.interval(pair.between(winner, baseline), corrected.value - observed.value)
        own = None if optimistic else has_signal[baseline.name]
        beaten = claim(lead.low > 0 and p_chance <= LEVEL)
        return BaselineResult(baseline.name, baseline.estimate(), lead, own, beaten)

    best = Best(
        run=winner.name,
        rivals=len(models),
        auroc=observed,
        corrected=corrected,
        p_chance=p_chance,
        beats_chance=claim(p_chance <= LEVEL),
        adds=adds(known),
        adds_to_recording=None if context.lacks_quality and adds(recording) else adds(recording),
        confounded=confounded,
        known=known,
        recording=recording,
    )
    return Comparison(
        best,
        [run.name for run in Paired([winner, *others]).in_contention(corrected)],
        effects(models, optimistic=optimistic),
        [against(baseline) for baseline in baselines],
        of_people,
        of_recordings,
    )


def _is_described(context: Context) -> bool:
    """Whether anything is known of how the recordings were made. A bare table says nothing."""
    tables = context.recordings.values()
    return any(
        t.filter(["site", "resolution", "frame rate"]).notna().any(axis=None) for t in tables
    )
