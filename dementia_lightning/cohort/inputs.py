"""What `predict` is given, as recordings: one, a folder of them, or a manifest."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from dementia_lightning.cohort import cells
from dementia_lightning.cohort.feature_columns import words
from dementia_lightning.cohort.manifest import read_manifest
from dementia_lightning.cohort.records import TRANSCRIPTS, Layout, Recording, Source
from dementia_lightning.cohort.rows import FILES, headers_of
from dementia_lightning.cohort.sheets import SUFFIXES, heading, open_sheet
from dementia_lightning.errors import UserError

_DOCUMENTS = {".db", ".doc", ".docx", ".htm", ".html", ".ini", ".log", ".md", ".pdf", ".yaml"}
_KEYPOINT_COLUMNS = ("left_wrist_x", "right_wrist_x", "neck_x")
_AXIS = re.compile(r"([xy])\d*( .*)?|.*[ \d]([xy])( \w+)?")
"""The `words` of a header such as `x`, `x12`, `LWrist.x` or `wrist_x_px`."""
_IN_EVERY_FRAME = re.compile(rb'"(people|instances|image_id|(pose_)?landmarks)"')
_LARGEST_SHEET_MB = 1000


def read_input(
    path: Path,
    options: Mapping[str, Any],
    root: str | Path | None = None,
    columns: Mapping[str, str | None] | None = None,
    layout: Layout | None = None,
) -> tuple[Recording, ...]:
    """The recordings at `path`.

    Args:
        path: A recording, a folder of them, or a manifest.
        options: What a manifest's optional cells would say, such as `subject`, for all of them.
        root: For a manifest.
        columns: For a manifest.
        layout: The extractor's.
    """
    given = {name: value for name, value in options.items() if value not in (None, False)}
    if not path.exists():
        raise UserError(f"There is nothing at {path}. Give input= a recording, folder or manifest.")
    layout = layout or Layout()
    is_other: Callable[[Path], bool]
    if layout.is_spoken:
        is_other = partial(_is_sheet, headers=headers_of(columns or {}))
    elif layout.columns == Layout.columns:
        is_other = partial(_is_other_sheet, headers=headers_of(columns or {}))
    else:  # The recordings are tables themselves.
        is_other = partial(_names_files, headers=headers_of(columns or {}))
    if is_other(path) or not layout.columns:
        if given:
            raise UserError(f"With a manifest, give {' and '.join(given)} in its own columns.")
        return read_manifest(
            path, root=root, columns=columns, labelled=False, layout=layout
        ).recordings
    spoken = {name: given.pop(name) for name in ("speaker", "transcript") if name in given}
    reading = {name: _parsed(name, value) for name, value in given.items()}
    reading |= _spoken(path, **spoken) if layout.is_spoken else {}
    found = {
        p: p.relative_to(path).as_posix() if p != path else p.name for p in _walk(path, is_other)
    }
    if not found:
        raise UserError(f"{path} holds no recordings.")
    return tuple(Recording(Source(p, **reading), name, name, name) for p, name in found.items())


def _spoken(path: Path, speaker: object = None, transcript: str | None = None) -> dict[str, Any]:
    file = None if transcript is None else Path(transcript).expanduser()
    if file and (path.is_dir() or not file.is_file()):
        raise UserError(
            "transcript= names the file that goes with one recording. For several, give input= a "
            "manifest with a `transcript` column."
        )
    return {"speaker": None if speaker is None else str(speaker), "transcript": file}


def _is_sheet(path: Path, headers: Mapping[str, str]) -> bool:
    """A spreadsheet's Unicode text is a `.txt` file, as a transcript is."""
    is_text = path.suffix.lower() in TRANSCRIPTS
    return _names_files(path, headers) if is_text else path.suffix.lower() in SUFFIXES


def _walk(path: Path, is_other: Callable[[Path], bool]) -> Iterator[Path]:
    if not path.is_dir() or _holds_frames(path):
        yield path
        return
    for member in sorted(path.iterdir()):
        is_document = member.suffix.lower() in _DOCUMENTS or is_other(member)
        if not (member.name.startswith(".") or is_document):
            yield from _walk(member, is_other)


def _holds_frames(folder: Path) -> bool:
    """Whether a folder has a JSON file for each frame, rather than one for each recording."""
    numbered = sorted(p for p in folder.glob("*[0-9]*.json") if not p.name.startswith("."))
    if not numbered or any(path.name.endswith("_keypoints.json") for path in numbered):
        return bool(numbered)
    with numbered[0].open("rb") as file:
        top = file.read(100_000)
    is_one_frame = len(top) < 100_000 and len(_IN_EVERY_FRAME.findall(top)) < 2
    return is_one_frame and len(numbered) > len([*folder.iterdir()]) / 2


def _is_other_sheet(path: Path, headers: Mapping[str, str]) -> bool:
    """Whether a file is a table of something other than keypoints."""
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        return False

    def is_axis(name: str) -> bool:
        return len(name) < 300 and bool(_AXIS.fullmatch(words(name)))

    try:
        with open_sheet(path, is_axis, _LARGEST_SHEET_MB) as sheet:
            if {*map(heading, sheet.header)} & {*map(heading, _KEYPOINT_COLUMNS)}:
                return False
            return sum(map(is_axis, sheet.header)) < 2 or _names_files(path, headers)
    except UserError:
        return "manifest" in path.name.lower() or path.suffix.lower() != ".csv"


def _names_files(path: Path, headers: Mapping[str, str]) -> bool:
    """Whether a file is a manifest."""
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        return False
    wanted = [headers[name] for name in FILES if name in headers]
    with suppress(UserError), open_sheet(path, wanted, _LARGEST_SHEET_MB) as sheet:
        return any(sheet.column(header) is not None for header in wanted)
    return False


def _parsed(name: str, value: Any) -> Any:
    try:
        return cells.parse(name, str(value))
    except ValueError as remedy:
        raise UserError(f'{name} cannot be "{value}". {remedy}') from None
