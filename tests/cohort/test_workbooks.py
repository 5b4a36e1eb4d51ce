from itertools import islice

import pandas as pd

from dementia_lightning.cohort.sheets import open_sheet


def rows_of(path, count=None):
    with open_sheet(path, ["participant", "label", "age"], 1) as sheet:
        return [cells for _, cells in islice(sheet.rows, count)]


def test_a_workbook_is_whole_after_a_part_was_read_and_new_after_an_edit(tmp_path):
    path = tmp_path / "clinic.xlsx"
    for age in ("70", "71"):
        rows = [[name, "MCI", age] for name in "ABC"]
        pd.DataFrame(rows, columns=["participant", "label", "age"]).to_excel(path, index=False)
        assert rows_of(path, 1) == rows[:1]
        rows_of(path)[0].clear()
        assert rows_of(path) == rows
