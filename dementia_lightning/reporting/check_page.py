"""The page to look at before a cohort is prepared."""

from collections.abc import Sequence

import pandas as pd

from dementia_lightning.cohort.records import Cohort, Recording
from dementia_lightning.evaluation.confounds import examined
from dementia_lightning.evaluation.people import People
from dementia_lightning.features.samples import Preview
from dementia_lightning.features.tables import covariates_table, recording_row
from dementia_lightning.reporting.page import Section, Table
from dementia_lightning.reporting.pictures import Picture, Sheet, sheets_page, view_picture
from dementia_lightning.reporting.wording import counted, listed

TITLE = "Cohort check"
MOST_SHEETS = 200
_NO_LABEL = "no label"


def check_page(
    cohort: Cohort, seen: Sequence[tuple[Recording, Preview]], problems: Sequence[str], cost: str
) -> str:
    """The cohort's tables, then a contact sheet of each recording that could be read."""
    names = {0: cohort.negative_label, 1: cohort.positive_label}
    people = counted(len({recording.participant for recording in cohort.recordings}), "participant")
    summary = [f"{people}, {counted(len(cohort.recordings), 'recording')}.", *cohort.notes, cost]
    sections = [Section("Cohort", summary)]
    if seen:
        table = pd.DataFrame(recording_row(r, p.footage, p.usable, p.samples) for r, p in seen)
        note = " ".join(sorted({preview.note for _, preview in seen} - {""}))
        sections += [
            _by_label(table, covariates_table([r for r, _ in seen]), names),
            _recordings(table, names, note),
        ]
    sheets = [Sheet(section) for section in sections]
    seen = [pair for pair in seen if pair[1].pictures]
    for recording, preview in seen[:MOST_SHEETS]:
        pictures = [Picture(name, view_picture(view)) for name, view in preview.pictures.items()]
        sheets.append(Sheet(Section(f"{recording.participant}: {recording.name}", []), pictures))
    if len(seen) > MOST_SHEETS:
        sheets.append(Sheet(Section(f"Only the first {MOST_SHEETS} recordings are pictured", [])))
    return sheets_page(TITLE, problems, sheets, figures=False)


def _by_label(recordings: pd.DataFrame, covariates: pd.DataFrame, names: dict[int, str]) -> Section:
    people = People.of(recordings, covariates)
    known, recorded = people.known, people.recording
    sizes = recordings.dropna(subset="width").groupby("participant")[["width", "height"]].first()
    traits = {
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
    labelled = people.among(people.labels.dropna().index)
    tests = (examined(table, labelled.labels) for table in (labelled.known, labelled.recording))
    found = list(
        dict.fromkeys(trait.name for traits in tests for trait in traits if trait.is_confound)
    )
    verdict = (
        f"The classes differ in {listed(found)}, which a model may learn instead of the condition."
        if found
        else "No trait differs clearly between the classes. A small cohort can hide a difference."
    )
    return Section("Labels against everything else", [verdict, Table("Participants", rows)])


def _recordings(recordings: pd.DataFrame, names: dict[int, str], note: str) -> Section:
    named = recordings.assign(label=recordings["label"].map(names))
    named = named.loc[:, (named.notna() & named.ne("")).any()]
    return Section("Recordings", [Table.of("Recordings", named, note)])
