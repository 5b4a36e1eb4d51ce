"""Files that are within the size limit, but shaped like no table, are refused at once."""

import re
import time
import zipfile
from pathlib import Path

import openpyxl
import pytest

from dementia_lightning.cohort.inputs import read_input
from dementia_lightning.cohort.manifest import read_manifest
from dementia_lightning.cohort.records import Source
from dementia_lightning.cohort.sheet_limits import MAX_COLUMNS
from dementia_lightning.errors import UserError
from dementia_lightning.landmarks.keypoint_files import read_keypoints

SIZE = 90_000_000
MANIFEST, KEYPOINTS = "participant,label,recording\n", "time,left_wrist_x,left_wrist_y\n"
TOO_LONG = "over 1,000,000 characters"
WIDE = "".join(f"{n},{n};{n}\t{n}|" for n in range(16_000))


def predict_input(path):
    return [read_keypoints(recording.source) for recording in read_input(path, {})]


READERS = {
    "manifest": (MANIFEST, read_manifest),
    "keypoints": (KEYPOINTS, lambda path: read_keypoints(Source(path))),
    "predict": (KEYPOINTS, predict_input),
}


def refusal(read, path):
    start = time.process_time()
    with pytest.raises(UserError) as error:
        read(path)
    assert time.process_time() - start < 3
    assert len(str(error.value)) < 10_000
    return str(error.value)


@pytest.mark.parametrize(
    ("piece", "alone", "under_a_header"),
    [
        pytest.param("12.5,", TOO_LONG, TOO_LONG, id="no line ends"),
        pytest.param("x", TOO_LONG, TOO_LONG, id="one cell"),
        pytest.param('"\n",', TOO_LONG, TOO_LONG, id="one row on many lines"),
        pytest.param("1," * 400_000 + "\n", "16,384 cells", "16,384 cells", id="too many columns"),
        pytest.param(WIDE + "\n", "column", "more cells than the header", id="many columns"),
        pytest.param("x" * 130_000 + "\n", "column", "1,000 characters|cannot be", id="long cells"),
        pytest.param("\n", "it is empty", "over 2,000,000 rows", id="empty rows"),
    ],
)
@pytest.mark.slow
def test_every_reader_refuses_a_huge_csv(tmp_path, piece, alone, under_a_header):
    path, body = tmp_path / "table.csv", piece * (SIZE // len(piece))
    path.write_text(body)
    for _, read in READERS.values():
        assert re.search(alone, refusal(read, path))
    for header, read in READERS.values():
        path.write_text(header + body)
        assert re.search(under_a_header, refusal(read, path))
    path.unlink()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        pytest.param(lambda: "<c><v>1</v></c>" * (SIZE // 15), "16,384 cells", id="one row"),
        pytest.param(
            lambda: f'<c t="inlineStr"><is><t>{"x" * SIZE}</t></is></c>', TOO_LONG, id="one cell"
        ),
    ],
)
def test_every_reader_refuses_a_huge_workbook(tmp_path, cells, message):
    openpyxl.Workbook().save(tmp_path / "empty.xlsx")
    rows = f"<sheetData><row>{cells()}</row></sheetData>".encode()
    with (
        zipfile.ZipFile(tmp_path / "empty.xlsx") as empty,
        zipfile.ZipFile(
            tmp_path / "table.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as full,
    ):
        for name in empty.namelist():
            full.writestr(
                name,
                re.sub(
                    b"<sheetData ?/>|<sheetData></sheetData>", b"ROWS", empty.read(name)
                ).replace(b"ROWS", rows),
            )
    for _, read in READERS.values():
        assert message in refusal(read, tmp_path / "table.xlsx")


def test_the_command_names_the_file_and_the_cause(cli):
    Path("clinic.csv").write_text("12.5," * (SIZE // 5))
    printed = cli("check data.manifest=clinic.csv", status=1)
    assert f"clinic.csv: row 1 has {TOO_LONG}" in printed


def test_a_table_as_wide_as_a_spreadsheet_is_read(tmp_path):
    features = range(MAX_COLUMNS - 3)
    rows = ["".join(f"feature_{n}," for n in features) + MANIFEST]
    for name, label in [("a", "MCI"), ("b", "normal")]:
        (tmp_path / name).touch()
        rows.append("".join(f"{n / 7}," for n in features) + f"{name},{label},{name}\n")
    (tmp_path / "wide.csv").write_text("".join(rows))
    assert read_manifest(tmp_path / "wide.csv").labels == {"a": 1, "b": 0}
