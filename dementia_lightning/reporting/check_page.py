"""The page to look at before a cohort is prepared."""

from collections.abc import Sequence

import pandas as pd

from dementia_lightning.cohort.records import Cohort, Recording
from dementia_lightning.evaluation.confounds import confounds, participants
from dementia_lightning.features.samples import Preview
from dementia_lightning.features.tables import recording_row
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
        sections += [_by_label(table, names), _recordings(table, names, note)]
    sheets = [Sheet(section) for section in sections]
    seen = [pair for pair in seen if pair[1].pictures]
    for recording, preview in seen[:MOST_SHEETS]:
        pictures = [Picture(name, view_picture(view)) for name, view in preview.pictures.items()]
        sheets.append(Sheet(Section(f"{recording.participant}: {recording.name}", []), pictures))
    if len(seen) > MOST_SHEETS:
        sheets.append(Sheet(Section(f"Only the first {MOST_SHEETS} recordings are pictured", [])))
    return sheets_page(TITLE, problems, sheets, figures=False)


def _by_label(recordings: pd.DataFrame, names: dict[int, str]) -> Section:
    people = participants(recordings.replace({"sex": {"": None}, "site": {"": None}}))
    sizes = recordings.dropna(subset="width").groupby("participant")[["width", "height"]].first()
    traits = {
        "age": people["age"]
        .dropna()
        .map(lambda age: f"{age // 10 * 10:.0f} to {age // 10 * 10 + 9:.0f}"),
        **{name: people[name] for name in ("sex", "site", "file format")},
        "resolution": pd.Series({p: f"{w:.0f}x{h:.0f}" for p, w, h in sizes.itertuples()}),
        "frame rate": people["frame rate"].dropna().map("{:.0f}".format),
    }
    labels = people["label"].map(names).fillna(_NO_LABEL)
    rows = [{"trait": "all", "value": "", **labels.value_counts().sort_index().to_dict()}]
    for trait, values in traits.items():
        counts = pd.crosstab(values.reindex(people.index).astype(object).fillna("unknown"), labels)
        rows += [{"trait": trait, "value": v, **n} for v, n in counts.to_dict("index").items()]
    found = confounds(people.dropna(subset="label"))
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
