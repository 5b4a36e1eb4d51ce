"""Liang et al.'s Tables 1 to 3, for runs under `protocol=clip_split`."""

from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.reporting.page import Section, Table
from dementia_lightning.reporting.results import Group

_SPLITS = {"train": "Training", "test": "Test", "heldout": "Held-out"}


def paper_tables(group: Group, best: Configuration) -> Section:
    """Results by clip on training clips, test clips and held-out participants."""
    title = "The paper's tables"
    if not best.has_split("train"):
        return Section(title, [])
    splits = [split for split in _SPLITS if best.has_split(split)]

    def by_clip(name: str, columns: list[tuple[str, str]], note: str = "") -> Table:
        rows = [
            {"Configuration": group.title(c)}
            | {f"{_SPLITS[s]} {m}": c.metric(m.lower(), "sample", s) for s, m in columns}
            for c in group.ranked
        ]
        return Table(name, rows, note)

    def size(split: str) -> str:
        clips = best.units("sample", split).query("repeat == 0")
        return f"{_SPLITS[split]}: {len(clips)} clips of {clips['participant'].nunique()} people."

    first = [(s, m) for s in splits for m in ("accuracy", "AUROC") if (s, m) != ("train", "AUROC")]
    return Section(
        title,
        [
            "Training and test clips come from the same people, so a model can score well by "
            "knowing who is who. Only the held-out participants are new to it.",
            by_clip("Table 1. Performance by clip", first, " ".join(map(size, splits))),
            *([_held_out(group, best)] if "heldout" in splits else []),
            by_clip("Table 3. Deep and shallow models", [(s, "accuracy") for s in splits[:2]]),
        ],
    )


def _held_out(group: Group, best: Configuration) -> Table:
    labels = best.run.info.labels
    clips = best.units("sample", "heldout").query("repeat == 0").groupby("participant")
    people = best.units("participant", "heldout").query("repeat == 0")
    rows = [
        {
            "Participant": number,
            "Clip": place,
            "Score": clip.score,
            "Clip's decision": labels[int(clip.positive)],
            "Participant's decision": labels[int(person.positive)],
            "Label": labels[person.label],
        }
        for number, person in enumerate(people.sort_values(["label", "score"]).itertuples(), 1)
        for place, clip in enumerate(clips.get_group(person.participant).itertuples(), 1)
    ]
    note = f"Of {group.title(best)}, in the first repeat and seed."
    return Table("Table 2. Held-out participants", rows, note)
