"""Files of features, as OpenFace, py-feat and people write them."""

import numpy as np
import pandas as pd
import pytest

from dementia_lightning.cohort.records import Source
from dementia_lightning.errors import UserError
from dementia_lightning.features.table import TableFeatures
from tests.features.table_writers import face, write_openface, write_pyfeat

TIMES, VALUES = face(seconds=8)
WRITERS = {
    "OpenFace": lambda to, **more: write_openface(to / "o.csv", TIMES, VALUES, **more),
    "py-feat": lambda to, **more: write_pyfeat(to / "p.csv", TIMES, VALUES, 10, **more),
}


def read(path, cache, features=None, **source):
    extractor, source = TableFeatures(features), Source(path, **source)
    samples = extractor.samples(source, cache)
    rows = [samples.arrays["measures"][0]]
    if "dynamics" in samples.views:
        rows.append(extractor.on_demand("dynamics", source, cache, 1, samples)[0])
    return samples.summary, np.concatenate(rows)


def plain(folder, values=VALUES):
    pd.DataFrame(values).add_prefix("f").assign(time=TIMES).to_csv(folder / "plain.csv")
    return folder / "plain.csv"


@pytest.mark.parametrize("program", WRITERS)
def test_a_trackers_file_gives_its_action_units_and_rotation(tmp_path, cache, program):
    summary, found = read(WRITERS[program](tmp_path), cache)
    assert (summary.footage.format, summary.footage.fps) == (program, 10)
    assert len(summary.measures) == 7
    np.testing.assert_allclose(found, read(plain(tmp_path), cache)[1], atol=1e-3)


@pytest.mark.parametrize("program", WRITERS)
def test_failed_frames_are_unseen_and_not_zero(tmp_path, cache, program):
    summary, found = read(WRITERS[program](tmp_path, failed=range(20, 40)), cache)
    gap = np.where(((TIMES > 1.95) & (TIMES < 3.95))[:, None], np.nan, VALUES)
    assert summary.usable == 0.75
    np.testing.assert_allclose(found, read(plain(tmp_path, gap), cache)[1], atol=1e-3)


@pytest.mark.parametrize("program", WRITERS)
def test_of_two_faces_the_subject_is_followed_and_none_is_guessed(tmp_path, cache, program):
    other = face(seconds=8, vigour=0.2, seed=1)[1]
    path = WRITERS[program](tmp_path, beside=other)
    with pytest.raises(UserError, match="2 people are in view"):
        read(path, cache)
    for side, values in ("left", VALUES), ("right", other):
        expected = read(plain(tmp_path, values), cache)[1]
        np.testing.assert_allclose(read(path, cache, subject=side)[1], expected, atol=1e-3)


def test_features_and_start_choose_the_columns_and_rows(tmp_path, cache):
    summary, found = read(WRITERS["OpenFace"](tmp_path), cache, ["AU*_r", "-au45_r"], start=4)
    assert list(summary.measures) == ["AU01_r", "AU06_r", "AU12_r"]
    np.testing.assert_allclose(found[:3], VALUES[40:, 3:6].mean(0), atol=1e-4)


@pytest.mark.parametrize(
    ("header", "per_second"),
    [("Time (sec)", 1), ("t", 1), ("timestamp_ms", 1000), ("frameIdx", 20)],
)
def test_any_usual_clock_times_the_rows_and_is_no_feature(tmp_path, cache, header, per_second):
    table = pd.DataFrame(VALUES).add_prefix("f").assign(**{header: TIMES * per_second})
    table.to_csv(tmp_path / "t.csv")
    expected = read(plain(tmp_path), cache)[1]
    np.testing.assert_allclose(read(tmp_path / "t.csv", cache, fps=20)[1], expected, atol=1e-4)


def test_leaving_a_column_out_starts_from_the_trackers_own_in_any_case(tmp_path, cache):
    path = WRITERS["OpenFace"](tmp_path)
    path.write_text(path.read_text().lower())
    names = list(read(path, cache, "-AU45_r")[0].measures)
    assert names == ["pose_rx", "pose_ry", "pose_rz", "au01_r", "au06_r", "au12_r"]


def test_an_array_is_a_vector_or_needs_a_rate(tmp_path, cache):
    np.save(path := tmp_path / "a.npy", VALUES[0])
    np.testing.assert_allclose(read(path, cache)[1], VALUES[0], rtol=1e-6)
    path.write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(UserError, match="not an array of numbers"):
        read(path, cache)
    np.save(path, VALUES)
    with pytest.raises(UserError, match="`fps` column"):
        read(path, cache)
    np.testing.assert_allclose(
        read(path, cache, fps=10)[1], read(plain(tmp_path), cache)[1], atol=1e-4
    )


def test_semicolons_decimal_commas_and_a_workbook_read_the_same(tmp_path, cache):
    table = pd.read_csv(plain(tmp_path), index_col=0).assign(note="fine", subject_id=7)
    table.to_csv(tmp_path / "de.csv", sep=";", decimal=",", index=False)
    table.to_excel(tmp_path / "book.xlsx", index=False)
    for name in ("de.csv", "book.xlsx"):
        np.testing.assert_allclose(
            read(tmp_path / name, cache)[1], read(plain(tmp_path), cache)[1], atol=1e-5
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,note\n0,a\n0.1,b", "no column of numbers"),
        ("time,f\n0,1\n0.1,2\n0.2,<5", 'row 4: f cannot be "<5"'),
        ('time,f\n0,"1,234"\n0.1,980', "thousands or decimals"),
        ("time,f\n0,1\n40,2\n80,3", "Give times in seconds"),
        ("time,f\n0,1\n0,2\n0.1,3", "one for each time"),
        ("time,f,F\n0,1,2\n0.1,2,3", "2 columns are headed"),
        ("0.25,1.5\n0.5,1.25\n0.75,1.0", "Add a header"),
        ("time,f\n00:00:00.0,1\n00:00:00.1,2", '"time" holds text'),
        ("elapsed,f\n" + "".join(f"{n / 10},{n % 3}\n" for n in range(12)), "as a clock does"),
        ("time,f\n0,10%\n0.1,20%", 'f cannot be "10%"'),
        ("time,f\n0,\n0.1,", "none of its rows has a value"),
    ],
)
def test_a_bad_table_gets_its_cause(tmp_path, cache, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        read(tmp_path / "t.csv", cache)
