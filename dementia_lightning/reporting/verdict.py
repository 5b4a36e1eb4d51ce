"""How one run did when it was tested, in the words that go with each use of it."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

from dementia_lightning.errors import UserError
from dementia_lightning.evaluation.comparison import Best, Comparison
from dementia_lightning.evaluation.intervals import Estimate
from dementia_lightning.evaluation.metrics import from_plain
from dementia_lightning.evaluation.thresholds import Target
from dementia_lightning.reporting.claims import UNMEASURED
from dementia_lightning.reporting.clinic import operating_point_in_words
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.findings import WARNINGS, optimism
from dementia_lightning.reporting.grouping import CARD, groups
from dementia_lightning.reporting.results import Group
from dementia_lightning.reporting.wording import interval, listed
from dementia_lightning.runs.folder import Run
from dementia_lightning.runs.sweep import Sweep

_IF_PICKED = "If it was picked from several runs, that has inflated its AUROC."
_NOT_OPTIMISTIC = "The test is not optimistic."
_CHANCE = {
    True: "It beat chance.",
    False: "It is not shown to beat chance.",
    None: "Its test cannot show whether it beats chance.",
}
_CONFOUNDED = (
    "The result is confounded: the classes were recorded differently, and that can explain it."
)
_ON_OLD_CARD = re.compile(r"best of (\d+) configurations.*its AUROC is (\S+) \((\S+) to (\S+)\)")


@dataclass(frozen=True)
class Verdict:
    """A run's test result.

    Attributes:
        run: The run's name.
        auroc: By participant: corrected if the run was picked as the best, and that on the
            external cohort if a search chose it. `None` if it is undefined.
        beats_chance: `None` if that is not known or cannot be shown.
        beats_baselines: Whether it beat all of them. Also `None` if there is none.
        optimistic: Whether the test overstates what new people would get.
        text: All of this in sentences.
        adds: Whether it adds to age, sex and the covariates. `None` is as above.
        adds_to_recording: Likewise, to how the recordings were made.
        threshold: The lowest positive score, if a sensitivity was asked for.
    """

    run: str
    auroc: Estimate | None
    beats_chance: bool | None
    beats_baselines: bool | None
    optimistic: bool
    text: str
    adds: bool | None = None
    adds_to_recording: bool | None = None
    threshold: float | None = None

    @classmethod
    def from_plain(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `asdict`."""
        return cls(**{**stored, "auroc": stored["auroc"] and Estimate(**stored["auroc"])})


def verdict_on(run: Run, target: Target | None = None) -> Verdict:
    """A run folder's verdict, worked out from the runs that are beside it now."""
    path = run.path.resolve()
    try:
        group, own = next(
            (group, c)
            for group in groups(Sweep(path.parent), target=target)
            for c in group.configurations
            if any(member.name == path.name for member in c.runs)
        )
        if not own.superseded:
            return _verdict(run, group, own)
        peers = {
            c: Configuration(c.runs)
            for c in group.configurations
            if c.run.info.data_hash == run.info.data_hash and (c.superseded or c.baseline)
        }
        found = _verdict(run, group.part(list(peers.values())), peers[own])
    except UserError as error:
        raise UserError(f"{path.name} is judged against the rest of its sweep. {error}") from error
    outdated = "It is superseded: its data or code have since changed in its sweep."
    return replace(found, text=f"{found.text} {outdated}")


def verdict_on_old_bundle(bundle: Run) -> Verdict:
    """What a bundle of format 1 tells. Only its card has the corrected AUROC."""
    name, card = bundle.path.resolve().name, bundle.path / CARD
    auroc, picked = from_plain(bundle.metrics["participant"]["auroc"]), f". {_IF_PICKED}"
    if card.is_file() and (stated := _ON_OLD_CARD.search(card.read_text("utf-8"))):
        auroc, picked = Estimate(*map(float, stated.groups()[1:])), _corrected(int(stated[1]))
    sentences = [
        _score(name, auroc) + picked,
        "This bundle is from release 0.1, which did not record whether it beat chance or the "
        "baselines.",
        WARNINGS["optimistic"] if bundle.info.optimistic else _NOT_OPTIMISTIC,
    ]
    return Verdict(name, auroc, None, None, bundle.info.optimistic, " ".join(sentences))


def _verdict(run: Run, group: Group, own: Configuration) -> Verdict:
    name = run.path.resolve().name
    if not group.comparison or own not in group.ranked:
        text = f"Run {name} has no tested AUROC, as no test fold holds both classes."
        return Verdict(name, None, None, None, group.optimistic, f"{text} {_optimism(group)}")
    comparison = group.comparison if own is group.best else group.alone(own)
    auroc, rivals = comparison.best.corrected, len(group.rivals)
    best, beats_baselines = comparison.best, _beats_baselines(comparison)
    if own is not group.best and own in group.rivals:
        # Judged alone, a runner-up escapes the correction. It beats no more than the best does.
        beats_baselines = beats_baselines and _beats_baselines(group.comparison)
        score = f"{_score(name, auroc)}. It is not the best of its sweep. {_IF_PICKED}"
    elif comparison.best.rivals > 1:
        score = _score(name, auroc) + _corrected(rivals)
    else:
        score = f"{_score(name, auroc)}. {_IF_PICKED}"

    if outside := own.metric("auroc", split="external"):
        if group.judged_externally:
            auroc = outside
            score = f"{_score(name, auroc)} on the external participants, after a search chose it."
        elif own is group.best:
            score += f" On the external participants it is {interval(outside, named=True)}."
            score += " The verdicts that follow are from cross-validation."
    alone = Configuration([r for r in own.runs if r.name == name])
    point = group.operating_point(alone)
    sentences = [
        score,
        _CONFOUNDED if best.confounded else _CHANCE[best.beats_chance],
        _adds(best),
        _baselines(group, own, comparison, beats_baselines),
        _optimism(group),
        operating_point_in_words(group, alone),
        UNMEASURED * group.lacks_quality,
    ]
    return Verdict(
        name,
        auroc,
        best.beats_chance,
        beats_baselines,
        group.optimistic,
        " ".join(filter(None, sentences)),
        best.adds,
        best.adds_to_recording,
        point.threshold if point else None,
    )


def _adds(best: Best) -> str:
    if best.adds is None or best.known is None:
        return ""
    return f"It {'adds' if best.adds else 'is not shown to add'} to {listed(best.known.variables)}."


def _score(name: str, auroc: Estimate | None) -> str:
    return f"Run {name} has a tested AUROC of {interval(auroc, named=True)}"


def _corrected(rivals: int) -> str:
    return f", corrected for having been picked as the best of {rivals} configurations."


def _optimism(group: Group) -> str:
    return optimism(group) if group.optimistic else _NOT_OPTIMISTIC


def _beats_baselines(comparison: Comparison) -> bool | None:
    beaten = [baseline.beaten for baseline in comparison.baselines]
    return False if False in beaten else None if None in beaten or not beaten else True


def _baselines(group: Group, own: Configuration, comparison: Comparison, beats: bool | None) -> str:
    if own.baseline:
        return "It is itself a baseline, which never sees the person move."
    if not comparison.baselines:
        return "It was not compared with any baseline."
    if beats is None:
        return "Its test cannot show whether it beats the baselines."
    shown = [b for b in comparison.baselines if not b.beaten] or comparison.baselines
    kinds = list(dict.fromkeys(group.named(b.run).settings["model"] for b in shown))
    verb = "beat" if beats else "is not shown to beat"
    return f"It {verb} the {listed(kinds)} baseline{'s' * (len(kinds) > 1)}."
