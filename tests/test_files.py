import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from dementia_lightning.files import csv_text, read_csv, replacing, write_csv, write_text


@given(st.lists(st.text("ab07'=+-@\", \né.", min_size=1), min_size=1, max_size=5))
@example(["007", "NA", "=1+1", "'x", "1e3", "None"])
def test_ids_come_back_from_a_csv_as_they_went_in(tmp_path_factory, ids):
    path = tmp_path_factory.getbasetemp() / "ids.csv"
    write_csv(path, pd.DataFrame({"participant": ids, "score": 0.1 + 0.2}))
    table = read_csv(path, ("participant",))
    assert table["participant"].tolist() == ids
    assert table["score"].tolist() == pytest.approx([0.1 + 0.2] * len(ids), rel=1e-15)


def test_a_formula_stays_text_and_a_negative_number_stays_a_number():
    assert csv_text(pd.DataFrame({"id": ["=1+1"], "x": [-1.5]})) == "id,x\n'=1+1,-1.5\n"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def write_half():
        with replacing(tmp_path / "file") as temporary:
            temporary.write_text("ne")
            raise OSError("full")

    write_text(tmp_path / "file", "old")
    with pytest.raises(OSError, match="full"):
        write_half()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
