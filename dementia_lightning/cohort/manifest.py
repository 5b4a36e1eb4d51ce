"""A manifest as a cohort, or every reason why it is not one."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from dementia_lightning.cohort import cells
from dementia_lightning.cohort.covariates import read_covariates
from dementia_lightning.cohort.labels import (
    Labels,
    check_ids,
    check_one_label_each,
    labelled_rows,
    name_classes,
    rows_of_visit,
)
from dementia_lightning.cohort.own_features import own_features
from dementia_lightning.cohort.records import Cohort, Layout, Recording, Source
from dementia_lightning.cohort.rows import (
    COLUMNS,
    Findings,
    Row,
    briefly,
    grouped,
    headers_of,
    read_rows,
)
from dementia_lightning.cohort.sheets import folded
from dementia_lightning.errors import UserError, refuse, require_choice, suggestion

__all__ = ["COLUMNS", "VISITS", "read_manifest", "refuse_duplicates"]

VISITS = ("all", "first", "last")


def read_manifest(
    manifest: str | Path,
    *,
    root: str | Path | None = None,
    columns: Mapping[str, str | None] | None = None,
    positive_label: Labels = "MCI",
    negative_label: Labels | None = None,
    visits: str = "all",
    labelled: bool = True,
    only: str | None = None,
    layout: Layout | None = None,
) -> Cohort:
    """Read a CSV or XLSX file with one row per recording.

    Args:
        manifest: The file.
        root: The folder that recordings' paths start from. The manifest's own by default.
        columns: The user's header for any of `COLUMNS`. An empty one turns the column off.
        positive_label: The label or labels of class 1.
        negative_label: Those of class 0. Once it is given, rows of neither class are left out.
        visits: Which of each participant's visits to use: `all`, `first` or `last`.
        labelled: If false, only `recording` is needed, and labels neither fail nor drop a row.
        only: A participant, to read nobody else's rows.
        layout: The extractor's. By default each row names a file under `recording`.

    Raises:
        UserError: With every problem, each naming its rows and the remedy.
    """
    require_choice("data.visits", visits, VISITS)
    path = _absolute(manifest)
    if not os.path.isfile(path):  # noqa: PTH113 (pathlib raises on a name that is too long)
        raise UserError(f"There is no file {path}. Set data.manifest to your CSV or XLSX file.")
    folder = _absolute(root) if root else path.parent
    if not os.path.isdir(folder):  # noqa: PTH112
        raise UserError(f"There is no folder {folder}. Set data.root to where the recordings are.")

    findings = Findings(path.name)
    required = ["participant", "label"] * labelled + ["visit"] * (visits != "all")
    headers, layout, features = headers_of(columns or {}), layout or Layout(), None
    rows = read_rows(path, headers, required, findings, layout)
    if layout.features is not None and "table" not in rows[0].cells:
        taken = [*headers.values(), *layout.covariates]
        features = own_features(path, rows, layout.features, taken, findings)
    if only is not None:
        ids = sorted({row["participant"] for row in rows})
        rows = [row for row in rows if cells.id_key(row["participant"]) == cells.id_key(only)]
        if not rows:
            raise UserError(f'{path.name} has no participant "{only}". {suggestion(only, ids)}')
    if labelled:
        check_ids(rows, findings)
    if visits != "all":
        rows = rows_of_visit(rows, visits, findings)
    classes = name_classes(rows, positive_label, negative_label)
    if labelled:
        rows = labelled_rows(rows, classes, negative_label not in (None, "", [], ()), findings)
        check_one_label_each(rows, classes, findings)

    covariates = read_covariates(path, rows, layout.covariates, headers, findings)
    diagnoses = {**classes.negative, **classes.positive}
    listing = cache(_listing)
    uses = Counter(map(_typed_path, rows))
    sites = {folded(site): site for site in sorted((row["site"] for row in rows), reverse=True)}
    recordings, synthetic = [], False
    for row in rows:
        values = _values(row, findings)
        synthetic |= values.pop("synthetic", False)
        age, sex = values.pop("age", None), values.pop("sex", "")
        differs_from = values.pop("differs_from", ())
        if features:
            source, name = Source(path, row=features[row.number]), features[row.number].name
        elif file := _locate(row, "recording", folder, listing, findings):
            values["speaker"] = row["speaker"] or None
            if row["transcript"] not in ("", row["recording"]):
                values["transcript"] = _locate(row, "transcript", folder, listing, findings)
            source, name = Source(file, **values), _typed_path(row)
            name += _part(source, row.number) if uses[name] > 1 else ""
        else:
            continue
        recordings.append(
            Recording(
                source,
                name,
                findings.where([row.number]),
                participant=row["participant"] or name,
                label=classes.of(row),
                age=age,
                sex=sex,
                site=sites[folded(row["site"])],
                visit=row["visit"],
                diagnosis=diagnoses.get(cells.label_key(row["label"]), ""),
                covariates=covariates.get(row.number, ()),
                differs_from=differs_from,
            )
        )
    numbers = {findings.where([row.number]): row for row in rows}
    for pair in () if features else _repeats(recordings, [str(r.source.path) for r in recordings]):
        findings.problem([numbers[recording.where] for recording in pair], _repeated(*pair))
    findings.refuse()
    return Cohort(
        tuple(sorted(recordings, key=lambda recording: (recording.participant, recording.name))),
        negative_label=" or ".join(sorted(classes.negative.values())),
        positive_label=" or ".join(sorted(classes.positive.values())),
        notes=tuple(findings.notes),
        synthetic=synthetic,
    )


def refuse_duplicates(recordings: Sequence[Recording], digests: Sequence[str]) -> None:
    """Refuse rows with the same content, unless they use separate parts of it or other people."""
    pairs = _repeats(recordings, digests)
    refuse(briefly([f"{a.where} and {b.where}: {_repeated(a, b)}" for a, b in pairs]))


def _repeats(
    recordings: Sequence[Recording], contents: Sequence[str]
) -> Iterator[tuple[Recording, Recording]]:
    for same in grouped(zip(recordings, contents, strict=True), lambda pair: pair[1]).values():
        # For each subject, the row so far whose part ends last.
        latest: dict[object, Recording] = {}
        for recording, _ in sorted(same, key=lambda pair: pair[0].source.start or 0):
            subject, start = _whom(recording.source), recording.source.start or 0
            # A row that names no subject may be of anyone.
            rivals = latest.values() if subject is None else map(latest.get, (subject, None))
            if rival := next((r for r in rivals if r and _end(r) > start), None):
                yield rival, recording
            latest[subject] = max(latest.get(subject, recording), recording, key=_end)


def _whom(source: Source) -> object:
    """Two people may share a recording, each with a side, a channel or a label of their own."""
    speaker = folded(source.speaker or "")
    return speaker if speaker not in ("", "alone") else source.subject


def _end(recording: Recording) -> float:
    return math.inf if recording.source.end is None else recording.source.end


def _repeated(first: Recording, second: Recording) -> str:
    if first.source.row:
        return "they have the same value under every feature. Remove one row."
    what = f"{first.name} and {second.name} are the same recording"
    return (
        f"{f'{first.name} is listed twice' if first.name == second.name else what}. Remove one "
        "row, or give them separate parts (start, end) or different people (subject)."
    )


def _values(row: Row, findings: Findings) -> dict[str, Any]:
    values = {}
    for column in cells.PARSERS:
        try:
            if row[column] and (value := cells.parse(column, row[column])) is not None:
                values[column] = value
        except ValueError as remedy:
            findings.problem(
                [row],
                f'{column} cannot be "{row[column]}". {remedy} '
                f"If the column means something else, set data.columns.{column}=''.",
            )
    if values.get("end", math.inf) <= values.get("start", 0):
        findings.problem([row], "end is not after start. Both count from the first frame.")
    return values


def _part(source: Source, row: int) -> str:
    """What tells one use of a file from another, such as ` [0-90 s, left]`."""
    parts = []
    if source.start is not None or source.end is not None:
        end = "end" if source.end is None else f"{source.end:.15g} s"
        parts.append(f"{source.start or 0:.15g}-{end}")
    if source.subject is not None or source.speaker:
        # A speaker's label may be a person's name.
        parts.append(str(f"row {row}" if source.subject is None else source.subject))
    return f" [{', '.join(parts)}]" if parts else ""


def _absolute(path: str | Path) -> Path:
    return Path(os.path.expanduser(str(path))).absolute()  # noqa: PTH111 (pathlib raises on `~x`)


def _typed_path(row: Row, column: str = "recording") -> str:
    # Windows' "Copy as path" adds the quotes.
    return row[column].strip('"').replace("\\", "/")


def _listing(folder: Path) -> dict[str, list[Path]]:
    try:
        return grouped(folder.iterdir(), lambda path: folded(path.name))
    except (OSError, ValueError):
        return {}


def _locate(
    row: Row,
    column: str,
    folder: Path,
    listing: Callable[[Path], dict[str, list[Path]]],
    findings: Findings,
) -> Path | None:
    """The row's file. As on Windows and macOS, its name may be in another case or Unicode form."""
    typed = _typed_path(row, column)
    if not typed:
        findings.problem([row], "there is no recording. Give its path, or remove the row.")
        return None
    wanted = _absolute(typed) if typed.startswith("~/") else folder / typed
    if os.path.exists(wanted):  # noqa: PTH110
        return wanted
    found = Path(wanted.anchor)
    for part in wanted.parts[1:]:
        alike = listing(found).get(folded(part), [])
        found = alike[0] if len(alike) == 1 else found / part
    if os.path.exists(found):  # noqa: PTH110
        return found
    if "://" in typed or PureWindowsPath(typed).drive:
        remedy = "Give the path of a local file, relative to the manifest or to data.root."
    else:
        remedy = f"Correct the path, or set data.root: paths now start from {folder}."
    findings.problem([row], f"{typed} is not there. {remedy}")
    return None
