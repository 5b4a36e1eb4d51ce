"""Which rows are used, and the class of each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from dementia_lightning.cohort.cells import id_key, label_key, visit_order
from dementia_lightning.cohort.rows import Findings, Row, grouped, quoted
from dementia_lightning.errors import UserError

Labels = str | int | Sequence[str | int]


@dataclass(frozen=True)
class Classes:
    """The labels of each class: as typed, under the key by which they are compared."""

    negative: Mapping[str, str]
    positive: Mapping[str, str]

    def of(self, row: Row) -> int | None:
        key = label_key(row["label"])
        return 1 if key in self.positive else 0 if key in self.negative else None


def name_classes(rows: Iterable[Row], positive: Labels, negative: Labels | None) -> Classes:
    """The named classes. Unless it is named, the negative one is the sheet's only other label."""
    present = _spellings(sorted(row["label"] for row in rows))
    positives, negatives = (
        {key: present.get(key, typed) for key, typed in _spellings(labels).items()}
        for labels in (positive, negative)
    )
    if not positives:
        raise UserError("data.positive_label is empty. Name the label of the positive class.")
    if both := [typed for key, typed in positives.items() if key in negatives]:
        raise UserError(
            f"data.positive_label and data.negative_label both have {quoted(both)}. "
            "Give each label to one class."
        )
    others = {key: typed for key, typed in present.items() if key not in positives}
    is_plain = len(others) == 1 and len(present) > 1
    return Classes(negatives or (others if is_plain else {}), positives)


def _spellings(labels: Labels | None) -> dict[str, str]:
    each = [] if labels is None else [labels] if isinstance(labels, str | int | float) else labels
    return {key: str(label) for label in reversed(each) if (key := label_key(label))}


def labelled_rows(
    rows: list[Row], classes: Classes, both_named: bool, findings: Findings
) -> list[Row]:
    """The rows of the two classes, once it is sure that there are two."""
    present = _spellings(sorted(row["label"] for row in rows))
    have = f"The labels are: {quoted(sorted(present.values())) or 'none'}."
    for key, named in (("positive", classes.positive), ("negative", classes.negative)):
        if absent := [typed for label, typed in named.items() if label not in present]:
            findings.problem(
                [], f"no row in use is labelled {quoted(absent)}. {have} Set data.{key}_label."
            )
    unused = grouped((r for r in rows if classes.of(r) is None), lambda r: label_key(r["label"]))
    if both_named:
        for key, group in unused.items():
            findings.left_out(group, f'labelled "{present[key]}"' if key else "with no label")
        return [row for row in rows if classes.of(row) is not None]
    if unlabelled := unused.pop("", []):
        findings.problem(
            unlabelled,
            "there is no label. Fill it in, or set data.negative_label to leave such rows out.",
        )
    if len(present) == 1:
        findings.problem(
            [], f"the only label is {quoted(present.values())}. Add people of the other class."
        )
    elif len(unused) > 1 and not classes.positive.keys().isdisjoint(present):
        rarest = min(unused.values(), key=len)
        findings.problem(
            rarest,
            f'"{rarest[0]["label"]}" is a third label. {have} Correct it, or name the other class '
            "with data.negative_label=LABEL or [LABEL,LABEL]; rows of neither are then left out.",
        )
    return rows


def check_one_label_each(rows: Iterable[Row], classes: Classes, findings: Findings) -> None:
    """Find the participants who are in both classes."""
    for participant, theirs in grouped(rows, lambda row: row["participant"]).items():
        firsts = {classes.of(row): row for row in reversed(theirs)}
        if participant and 0 in firsts and 1 in firsts:
            by_visit = len({row["visit"] for row in theirs}) > 1
            findings.problem(
                [firsts[0], firsts[1]],
                f'participant {participant} is labelled both "{firsts[1]["label"]}" and '
                f'"{firsts[0]["label"]}". Give each participant one label'
                + (", or set data.visits to first or last." if by_visit else "."),
            )


def check_ids(rows: Iterable[Row], findings: Findings) -> None:
    """Find missing ids, and ids so alike that one person could end up in two folds."""
    for key, alike in grouped(rows, lambda row: id_key(row["participant"])).items():
        spellings = grouped(alike, lambda row: row["participant"])
        if not key:
            findings.problem(alike, "there is no participant. Give every row the person's id.")
        elif len(spellings) > 1:
            findings.problem(
                [same[0] for same in spellings.values()],
                f"the ids {quoted(spellings)} differ only in case, spaces or zeros. "
                "Spell one person's id one way, and give two people plainly different ids.",
            )


def rows_of_visit(rows: list[Row], visits: str, findings: Findings) -> list[Row]:
    """The rows of each participant's `first` or `last` visit."""
    kept: list[Row] = []
    dropped: list[Row] = []
    for participant, theirs in grouped(rows, lambda row: row["participant"]).items():
        if not participant or len({row["visit"] for row in theirs}) == 1:
            kept += theirs
        elif places := _visit_places(theirs):
            wanted = min(places) if visits == "first" else max(places)
            for row, place in zip(theirs, places, strict=True):
                (kept if place == wanted else dropped).append(row)
        else:
            kept.append(theirs[0])
            findings.problem(
                theirs,
                f"the visits {quoted(row['visit'] for row in theirs)} have no plain order. "
                "Number them, or give dates as 2024-01-31.",
            )
    findings.left_out(dropped, f"as only each participant's {visits} visit is used")
    return kept


def _visit_places(rows: Sequence[Row]) -> list[float] | None:
    try:
        orders = [visit_order(row["visit"]) for row in rows]
    except ValueError:
        return None
    scales = {scale for scale, _ in orders} - {None}
    return [place for _, place in orders] if len(scales) <= 1 else None
