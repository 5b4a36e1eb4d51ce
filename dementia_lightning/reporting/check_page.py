"""The page to look at before a cohort is prepared."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from dementia_lightning.cohort.records import Cohort, Recording
from dementia_lightning.cohort.rows import grouped
from dementia_lightning.evaluation.confounds import examined
from dementia_lightning.evaluation.people import People
from dementia_lightning.features.glossary import glossary_of
from dementia_lightning.features.tables import covariates_table
from dementia_lightning.naming import name_of
from dementia_lightning.progress import progress
from dementia_lightning.reporting.checked import Checked, low_share
from dementia_lightning.reporting.page import Section, Table
from dementia_lightning.reporting.pictures import (
    NOT_A_DEVICE,
    Gallery,
    Sheet,
    link,
    long,
    sheets_page,
)
from dementia_lightning.reporting.wording import counted, listed

TITLE = "Cohort check"
MOST_IN_FULL = 60
_MOST_STRIPS = 1000
"""Of more recordings than this, a small gallery has one picture and not three."""
_NO_LABEL = "no label"

Names = Mapping[int | None, str]


def check_page(
    cohort: Cohort, checked: Sequence[Checked], problems: Sequence[str], cost: str
) -> str:
    """The cohort's tables, and then everyone's pictures, worst first."""
    names: Names = {0: cohort.negative_label, 1: cohort.positive_label, None: _NO_LABEL}
    ranked = sorted(checked, key=lambda each: each.rank)
    people = grouped(ranked, lambda each: each.recording.participant)
    galleries = _galleries(ranked)
    participants, pictured = [], []
    for place, (person, own) in enumerate(people.items(), 1):
        anchor, label = f"participant-{place}", names[own[0].recording.label]
        if shown := [galleries[each.recording] for each in own if each.recording in galleries]:
            pictured.append(Sheet(Section(f"{person} ({label})", []), shown, anchor=anchor))
        cells = {"participant": link(person, anchor) if shown else person, "label": label}
        participants.append(cells | _worst(own))

    sizes = f"{counted(len(people), 'participant')}, {counted(len(checked), 'recording')}."
    table = Table("Participants, worst first", participants, filters=["label"])
    sheets = [
        Sheet(Section("Cohort", [sizes, *cohort.notes, cost, table])),
        Sheet(_by_label(checked, names)),
        Sheet(_recordings(ranked, galleries, names)),
        *([_key(ranked), *pictured] if pictured else []),
    ]
    marks = [NOT_A_DEVICE, *["synthetic"] * cohort.synthetic]
    return sheets_page(
        TITLE,
        [*problems, *concerns(checked)],
        sheets,
        marks,
        shown_of(checked),
        figures=False,
    )


def shown_of(checked: Sequence[Checked]) -> str:
    """What the page gives away of people, such as `faces and ids`."""
    return listed([*sorted({each.shows for each in checked} - {""}), "ids"])


def concerns(checked: Sequence[Checked]) -> list[str]:
    """A sentence on the recordings that are refused, and one on those that are little usable."""
    refused = sum(not each.preview for each in checked)
    low = sum(bool(each.concern) for each in checked) - refused
    counts = {"Refused": refused, f"Under {low_share(checked[0].extractor):.0%} usable": low}
    whole = counted(len(checked), "recording")
    return [f"{what}: {count} of {whole}." for what, count in counts.items() if count]


def _galleries(ranked: Sequence[Checked]) -> dict[Recording, Gallery]:
    """Of the recordings that have something to show."""
    # Each participant's worst is shown in full before anyone's second, unless that needs a look.
    worst = {each.recording.participant: each for each in reversed(ranked)}
    by_need = sorted(ranked, key=lambda c: not (c.concern or c is worst[c.recording.participant]))
    stills = 3 if len(ranked) <= _MOST_STRIPS else 1
    made = {
        each.recording: each.gallery(f"recording-{n + 1}", None if n < MOST_IN_FULL else stills)
        for n, each in enumerate(progress(by_need, "Drawing", unit="recording"))
    }
    return {recording: g for recording, g in made.items() if g.pictures or g.concern}


def _worst(own: Sequence[Checked]) -> dict[str, Any]:
    flagged = sum(bool(each.concern) for each in own)
    more = f", and {flagged - 1} more" * (flagged > 1)
    return {
        **({"needs a look": long(own[0].concern + more)} if flagged else {}),
        "recordings": len(own),
        "refused": sum(not each.preview for each in own),
        "lowest usable share": min((c.preview.usable for c in own if c.preview), default=None),
    }


def _by_label(checked: Sequence[Checked], names: Names) -> Section:
    recordings = pd.DataFrame(each.row() for each in checked)
    people = People.of(recordings, covariates_table([each.recording for each in checked]))
    known, recorded = people.known, people.recording
    is_read = pd.Series([bool(each.preview) for each in checked])
    read = is_read.groupby(recordings["participant"]).mean()
    sizes = recordings.dropna(subset="width").groupby("participant")[["width", "height"]].first()
    traits = {
        "recordings refused": read.map(lambda share: {0: "all", 1: "none"}.get(share, "some")),
        "age": known["age"].dropna().map(lambda a: f"{a // 10 * 10:.0f} to {a // 10 * 10 + 9:.0f}"),
        "sex": known["sex"],
        **{name: recorded[name] for name in ("site", "file format")},
        "resolution": pd.Series({p: f"{w:.0f}x{h:.0f}" for p, w, h in sizes.itertuples()}),
        "frame rate": recorded["frame rate"].dropna().map("{:.0f}".format),
    }
    labels = people.labels.map(names).fillna(_NO_LABEL)
    rows = [{"trait": "all", "value": "", **labels.value_counts().sort_index().to_dict()}]
    for trait, values in traits.items():
        counts = pd.crosstab(values.reindex(labels.index).astype(object).fillna("unknown"), labels)
        rows += [{"trait": trait, "value": v, **n} for v, n in counts.to_dict("index").items()]
    parts: list[str | Table] = [_verdict(people, read, names), Table("Participants by label", rows)]
    return Section("Labels against everything else", parts + _joints(checked, labels))


def _verdict(people: People, read: pd.Series, names: Names) -> str:
    """There is an all-clear only if both classes are there, and every recording was read."""
    labels = people.labels.dropna()
    if labels.nunique() < 2:
        return "The classes cannot be compared, as the manifest does not give two."
    # Those who are left may differ although the whole cohort does not.
    everyone, left = people.among(labels.index), people.among(labels.index[read[labels.index] > 0])
    tables = [
        (everyone.known, labels),
        (everyone.recording.assign(**{"the share of recordings refused": read}), labels),
        *(
            (table, left.labels)
            for table in (left.known, left.recording)
            if len(left) < len(labels)
        ),
    ]
    traits = [trait for table, classes in tables for trait in examined(table, classes)]
    sentences = []
    if found := list(dict.fromkeys(trait.name for trait in traits if trait.is_confound)):
        sentences.append(
            f"The classes differ in {listed(found)}, which a model may learn instead of the "
            "condition."
        )
    if lost := [names[label] for label in (0, 1) if not (left.labels == label).any()]:
        sentences.append(
            f"No recording of {' or '.join(lost)} can be used, so nothing can be trained."
        )
    if (read < 1).any():
        sentences.append(
            f"This comparison is incomplete: {(read < 1).sum()} of the {len(read)} participants "
            "had a recording refused. Mend those and check again."
        )
    clear = "No trait differs clearly between the classes. A small cohort can hide a difference."
    return " ".join(sentences) or clear


def _joints(checked: Sequence[Checked], labels: pd.Series) -> list[str | Table]:
    seen = [(c.recording.participant, c.preview.joints) for c in checked if c.preview]
    shares = pd.DataFrame([joints for _, joints in seen], [person for person, _ in seen])
    if shares.empty:
        return []
    by_label = shares.fillna(0).groupby(level=0).mean().groupby(labels).mean().T
    rows = [
        {"joint": name, **own}
        for name, own in by_label.to_dict("index").items()
        if any(own.values())
    ]
    note = (
        "The mean share of the frames, over participants. A joint that is never seen is left out."
    )
    return [Table("How much each joint was seen", rows, note)]


def _recordings(
    ranked: Sequence[Checked], galleries: Mapping[Recording, Gallery], names: Names
) -> Section:
    table = pd.DataFrame(each.row() for each in ranked).drop(columns="codec")
    table = table.astype({"width": "Int64", "height": "Int64"})
    table["label"] = [names[each.recording.label] for each in ranked]
    table.insert(3, "usable", table.pop("usable"))
    table.insert(2, "needs a look", [each.concern for each in ranked])
    table = table.loc[:, (table.notna() & table.ne("")).any()]
    note = " ".join(sorted({each.preview.note for each in ranked if each.preview} - {""}))
    plain = Table.of("Recordings, worst first", table, note)
    for row, each in zip(plain.rows, ranked, strict=True):
        if gallery := galleries.get(each.recording):
            row["recording"] = link(each.recording.name, gallery.anchor)
    return Section("Recordings", [replace(plain, filters=["label"])])


def _key(ranked: Sequence[Checked]) -> Sheet:
    glossary = glossary_of(name_of(type(ranked[0].extractor)))
    shown = {name for each in ranked if each.preview for name in each.preview.pictures}
    legends = [glossary.stills] if glossary.stills else []
    legends += [
        replace(legend, name=f"{legend.name} ({view})")
        for view, legend in glossary.pictures.items()
        if view in shown
    ]
    text = (
        "Everyone is below, worst first. See that the right person was taken for the participant."
    )
    if len(ranked) > MOST_IN_FULL:
        text += (
            f" To keep the page small, {MOST_IN_FULL} recordings have all their pictures, starting "
            "with those that need a look and each participant's worst. The others have small ones."
        )
    return Sheet(Section("Pictures", [text]), legends=legends)
