"""What a run or bundle knows of its own training: its test, its cohort and its code."""

import inspect
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from dementia_lightning import __version__
from dementia_lightning.code import changed_since, code_named_in, code_of
from dementia_lightning.errors import UserError
from dementia_lightning.evaluation.thresholds import Target
from dementia_lightning.experiment.members import Member, Members
from dementia_lightning.experiment.preprocessing import extractor_of
from dementia_lightning.experiment.ranges import Ranges
from dementia_lightning.features.tables import SAMPLE_KEYS
from dementia_lightning.files import checksum, fingerprint
from dementia_lightning.models.classifier import stored_arguments
from dementia_lightning.naming import named
from dementia_lightning.reporting.grouping import is_bundle
from dementia_lightning.reporting.verdict import Verdict, verdict_on, verdict_on_old_bundle
from dementia_lightning.reporting.wording import listed
from dementia_lightning.runs.folder import Run, RunInfo, read_json

FILE = "provenance.json"
_NOT_THE_USERS_IN_FORMAT_1 = {
    *sys.stdlib_module_names,
    *("av", "dementia_lightning", "lightning", "numba", "numpy", "pytorch_ranger"),
    *("timm", "torch", "torchvision"),
}


@dataclass(frozen=True)
class Provenance:
    """What `predict` needs besides the models. A bundle keeps it in `provenance.json`."""

    ranges: Ranges
    members: Members

    @classmethod
    def of(cls, run: Run) -> Self:
        """From a run folder's tables, or from what a bundle has stored."""
        if FILE in run.info.files:
            stored = read_json(run.path / FILE)
            members = Members([Member(**member) for member in stored["recordings"]], {})
            return cls(Ranges(**stored["ranges"]), members)
        extractor = extractor_of(run.info.preprocessing)
        if is_bundle(run):
            ranges = Ranges.of_quartiles(extractor, run.info.preprocessing["quartiles"])
            return cls(ranges, Members([], {}))
        recordings, folds = run.table("recordings"), run.table("folds")
        measures = run.table("measures")
        derived = list(extractor.derived_measures(measures, measures))
        measures = measures.drop(columns=[*SAMPLE_KEYS, "time", *derived], errors="ignore")
        measures.index = recordings.index.repeat(recordings["samples"])
        inside = recordings["participant"].isin(folds.query("split != 'external'")["participant"])
        return cls(
            Ranges.of(extractor, recordings[inside], measures.loc[recordings.index[inside]]),
            Members.of(recordings, folds, measures, run.info.preprocessing.get("parts", [])),
        )

    def plain(self) -> dict[str, Any]:
        """Its part of `provenance.json`, which has no ids."""
        return {"ranges": asdict(self.ranges), "recordings": self.members.for_bundle()}

    def unknowns(self) -> list[str]:
        """Sentences on what this run or bundle cannot check."""
        sentences = []
        if not self.members.knows_recordings:
            sentences.append(
                "It cannot recognise recordings of its training cohort, whose scores are "
                "overconfident."
            )
        if not self.ranges.samples:
            sentences.append(
                "Nor does it know how long they were. Export its run again to mend both."
            )
        if not self.ranges.measures:
            sentences.append(
                "It has no measures, so it cannot tell whether a recording is unlike the cohort's."
            )
        return sentences


def verdict_of(run: Run, target: Target | None = None) -> Verdict:
    """From the runs beside a run folder, or from what a bundle has stored."""
    if FILE in run.info.files:
        return Verdict.from_plain(read_json(run.path / FILE)["verdict"])
    return verdict_on_old_bundle(run) if is_bundle(run) else verdict_on(run, target)


def check_code(run: Run, *, allow_changed: bool) -> list[str]:
    """Refuse a run whose model or extractor has been edited, or return a note that says so."""
    info = run.info
    if info.code:
        now = code_of(named(info.settings["model.class"]), named(info.preprocessing["extractor"]))
        arguments = [stored_arguments(run.checkpoints()[0]), info.preprocessing["arguments"]]
        now |= code_named_in(arguments)
        same_release = info.settings.get("version") == __version__
        changed = changed_since(info.code, now, same_release=same_release, training=False)
    else:
        try:
            changed = [" or ".join(own)] if (own := _changed_in_format_1(info)) else []
        except UserError as error:
            missing = str(error).partition(" ")[0]
            return [f"Its code could not be checked for changes, as {missing} is not here."]
    if allow_changed is not True:
        refuse_changed(run, changed)
    note = "The code in {} has changed since training, so its test may no longer hold."
    return [note.format(listed(changed))] if changed else []


def refuse_changed(run: Run, modules: Sequence[str]) -> None:
    """Refuse a run if any of its modules has been edited."""
    if modules:
        raise UserError(
            f"The code in {listed(modules)} has changed since {run.path} was trained, so its "
            "scores may no longer be those that were tested. Restore that code or train again, or "
            "set allow_changed_code=true to go on all the same."
        )


def _changed_in_format_1(info: RunInfo) -> list[str]:
    """The user's modules, if any has changed. Format 1 kept one hash of them all."""
    if "code" not in info.settings:
        return []
    sources = {}
    for target in (named(path) for key, path in info.settings.items() if key.endswith(".class")):
        extractors = getattr(getattr(target, "extractor_type", None), "__mro__", [])
        for kind in [*getattr(target, "__mro__", [target]), *extractors]:
            if kind.__module__.partition(".")[0] not in _NOT_THE_USERS_IN_FORMAT_1:
                with suppress(TypeError, OSError):
                    sources[kind.__module__] = checksum(Path(inspect.getfile(kind)))
    is_same = fingerprint(sorted(set(sources.values())))[:10] == info.settings["code"]
    return [] if is_same else sorted(sources)
