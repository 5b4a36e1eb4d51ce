import csv
import datetime
import io

import openpyxl
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow

from dementia_lightning.cohort import rows
from dementia_lightning.cohort.manifest import COLUMNS, read_manifest, refuse_duplicates
from dementia_lightning.cohort.records import Layout
from dementia_lightning.errors import UserError

HEAD = "participant,label,recording"
TWO = f"{HEAD}\n007,MCI,a.mp4\nNA,normal,b.mp4\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    (folder / "Visit 1").mkdir()
    for name in ("a.mp4", "b.mp4", "c.mp4", "d.mp4", "Visit 1/Zoë.mp4"):
        (folder / name).write_text(name)
    (folder / "copy.mp4").write_text("a.mp4")
    return folder


@pytest.fixture(scope="module")
def read(folder):
    def read(text, **options):
        (folder / "m.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_manifest(folder / "m.csv", **options)

    return read


@pytest.fixture
def refusal(read):
    def refusal(text, **options):
        with pytest.raises(UserError) as error:
            read(text, **options)
        return str(error.value)

    return refusal


def test_ids_stay_text_and_the_positive_label_is_named(read):
    assert read(TWO).labels == {"007": 1, "NA": 0}
    flipped = read(TWO, positive_label="Normal")
    assert flipped.labels == {"007": 0, "NA": 1}
    assert (flipped.positive_label, flipped.negative_label) == ("normal", "MCI")


@given(
    ids=st.lists(st.text('0aZé,;"\t|', max_size=4), min_size=2, max_size=2),
    separator=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    mark=st.sampled_from(["", "\ufeff"]),
    above=st.lists(st.sampled_from([[], ["Memory clinic, 2024"], ["Label", "x"]]), max_size=3),
    order=st.permutations(range(5)),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    decimal=st.sampled_from(".,"),
    pad=st.sampled_from(["", " ", "\xa0"]),
)
def test_any_way_of_saving_gives_the_same_cohort(
    read, ids, separator, line_end, mark, above, order, case, decimal, pad
):
    ids = [f"{first}{middle}x" for first, middle in zip("AB", ids, strict=True)]
    table = [
        [case(name) for name in ("participant", "label", "recording", "age", "notes")],
        [ids[0], case("mci"), case("visit 1\\zoe\u0308.mp4"), f"71{decimal}5", "two\nlines"],
        [""] * 5,
        [ids[1], case("normal"), "b.mp4", "", ""],
    ]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=csv.QUOTE_ALL)
    writer.writerows(above + [[pad + row[at] + pad for at in order] for row in table])
    found = read(mark + text.getvalue()).recordings
    assert [(r.participant, r.label, r.source.path.name, r.age, r.where) for r in found] == [
        (ids[0], 1, "Zoë.mp4", 71.5, f"m.csv, row {len(above) + 2}"),
        (ids[1], 0, "b.mp4", None, f"m.csv, row {len(above) + 4}"),
    ]


CELLS = st.text(max_size=6) | st.sampled_from(["a.mp4", "MCI", "1", "1:30", "1e999", "x" * 300])


@given(st.lists(st.lists(CELLS, min_size=len(COLUMNS), max_size=len(COLUMNS)), max_size=3))
def test_any_cells_give_real_files_or_a_message(read, table):
    text = io.StringIO()
    csv.writer(text).writerows([COLUMNS, *table])
    try:
        outcome = all(r.source.path.exists() for r in read(text.getvalue()).recordings)
    except UserError as error:
        outcome = str(error).startswith("m.csv")
    assert outcome


def test_a_workbook_is_read_as_it_is_shown(folder):
    book = openpyxl.Workbook()
    book.active.append(["About this study"])
    sheet = book.create_sheet("People")
    for row in (
        ["Cohort"],
        [],
        [None, "Participant", "Label", "Recording", "Start", "End", "Mirrored"],
        [None, 7, 1, "a.mp4", datetime.time(1, 30), datetime.time(0, 2, 5), True],
        [None, 8.0, 0, "b.mp4", 2.5],
    ):
        sheet.append(row)
    sheet["B4"].number_format, sheet["E4"].number_format = "000", "h:mm"
    book.save(folder / "m.xlsx")
    first, second = read_manifest(folder / "m.xlsx", positive_label=1).recordings
    assert (first.participant, first.label, first.where) == ("007", 1, "m.xlsx, row 4")
    assert (first.source.start, first.source.end, first.source.mirrored) == (90, 125, True)
    assert (second.participant, second.label, second.source.start) == ("8", 0, 2.5)

    book.copy_worksheet(sheet)
    book.save(folder / "m.xlsx")
    with pytest.raises(UserError, match='"People" and "People Copy"'):
        read_manifest(folder / "m.xlsx", positive_label=1)


def test_every_problem_is_reported_at_once(refusal):
    message = refusal(
        f"{HEAD},age,start,end\n012,MCI,a.mp4,old,,\n\n012,normal,b.mp4,,9,3\n,MCI,gone.mp4,,,\n"
    )
    assert 'rows 2 and 4: participant 012 is labelled both "MCI" and "normal"' in message
    assert 'row 2: age cannot be "old"' in message
    assert "row 4: end is not after start" in message
    assert "row 5: there is no participant" in message
    assert "row 5: gone.mp4 is not there" in message


def test_one_cause_in_many_rows_is_said_once(refusal):
    names = [f"Ann {chr(97 + n % 26) * (1 + n // 26)}.mp4" for n in range(100)]
    rows = "".join(f"p{n},MCI,{name},{n}x\n" for n, name in enumerate(names))
    ages, paths = refusal(f"{HEAD},age\n0,CN,a.mp4,70\n{rows}").splitlines()
    assert 'and 92 more, as in row 3: age cannot be "0x"' in ages
    assert "and 92 more, as in row 3: Ann a.mp4 is not there" in paths


def test_every_header_is_named_at_once_even_where_labels_are_not_needed(refusal):
    others = [f"Item {n}" for n in range(30)]
    text = ",".join(["Patient", "Dx", *others, "Video\n1"])
    message = refusal(text, labelled=False, layout=Layout(covariates=("MMSE",)))
    assert 'data.covariates names "MMSE"' in message
    assert 'no column is headed "participant", "label" or "recording"' in message
    assert all(message.count(f'"{name}"') == 1 for name in ["Patient", "Dx", "Video", *others])


def test_a_header_that_may_be_one_of_ours_gets_a_note(read):
    notes = read(f"{HEAD},Gender,Frame rate\n1,MCI,a.mp4,F,25\n2,CN,b.mp4,M,25").notes
    assert [note.split(".")[-2] for note in notes] == ["sex", "fps"]


@pytest.mark.parametrize(
    ("encoding", "site"),
    [
        *[("cp1252", site) for site in ("Créteil", "São Paulo", "St Mary\u2019s", "Zoë")],
        ("cp1251", "Москва"),
        ("utf-16", "Łódź"),
    ],
)
def test_excels_plain_csv_and_unicode_text(read, encoding, site):
    text = f"{HEAD},site\r\n1,MCI,a.mp4,{site}\r\n2,CN,b.mp4,{site}\r\n"
    text = text.replace(",", "\t" if encoding == "utf-16" else ",")
    assert [r.site for r in read(text.encode(encoding)).recordings] == [site, site]


def test_spss_codes_and_missing_values(read, refusal):
    text = f"{HEAD},age,sex,site,mirrored\n1,.00,a.mp4,#NULL!,#NULL!,.,.00\n2,1.00,b.mp4,., ,A,1.00"
    first, second = read(text, positive_label=1, negative_label=0).recordings
    assert (first.label, first.age, first.sex, first.site) == (0, None, "", "")
    assert (second.label, second.age, second.source.mirrored) == (1, None, True)
    assert "rows 4 and 5: there is no participant" in refusal(TWO + ".,MCI,c.mp4\n.,MCI,d.mp4")


def test_an_old_excel_workbook_is_read_as_it_is_shown(folder):
    book = xlwt.Workbook()
    rows = [
        [*HEAD.split(","), "start", "end", "mirrored", "visit"],
        [
            7,
            1,
            "a.mp4",
            datetime.time(1, 30),
            datetime.time(0, 2, 5),
            True,
            datetime.date(2024, 1, 31),
        ],
        [8, 0, "b.mp4"],
    ]
    formats = ["000", "General", "General", "h:mm", "h:mm:ss", "General", "dd/mm/yy"]
    for sheet in book.add_sheet("People"), (old := book.add_sheet("Old")):
        for number, row in enumerate(rows, 1):
            for at, value in enumerate(row):
                sheet.write(number, at, value, xlwt.easyxf(num_format_str=formats[at]))
    old.visibility = 1
    book.save(folder / "m.xls")
    first, second = read_manifest(folder / "m.xls", positive_label=1).recordings
    assert (first.participant, first.visit, first.where) == ("007", "2024-01-31", "m.xls, row 3")
    assert (first.source.start, first.source.end, first.source.mirrored) == (90, 125, True)
    assert (second.participant, second.label, second.source.start) == ("008", 0, None)


def test_an_opendocument_sheet_is_read_unless_a_time_is_doubtful(folder):
    def read(start, repeated=1):
        book, table = OpenDocumentSpreadsheet(), Table(name="People")
        clock = {"valuetype": "time", "timevalue": start}
        one = {"valuetype": "float", "value": 1}
        for row in [
            [""],
            [*HEAD.split(","), "start"],
            ["007", one, "a.mp4", clock],
            [one, "0", "b.mp4"],
        ]:
            table.addElement(line := TableRow(numberrowsrepeated=repeated))
            for cell in row:
                is_text = isinstance(cell, str)
                line.addElement(
                    TableCell(**{"valuetype": "string", "stringvalue": cell} if is_text else cell)
                )
        book.spreadsheet.addElement(table)
        book.save(folder / "m.ods")
        return read_manifest(folder / "m.ods", positive_label=1).recordings

    first, second = read("PT00H02M05S")
    assert (first.participant, first.source.start, first.where) == ("007", 125, "m.ods, row 3")
    assert (second.participant, second.label) == ("1", 0)
    with pytest.raises(UserError, match='start cannot be "1:30 or 1:30:00"'):
        read("PT01H30M00S")
    with pytest.raises(UserError, match="over 5,000,000 cells"):
        read("PT00H02M05S", repeated=10**6)


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_a_damaged_workbook_is_named(folder, suffix):
    (folder / f"bad.{suffix}").write_text(TWO)
    with pytest.raises(UserError, match="does not open as a workbook"):
        read_manifest(folder / f"bad.{suffix}")


@pytest.mark.parametrize(
    "events",
    [
        ("visit_2_arm_1", "visit_10_arm_1"),
        ("baseline_arm_2", "6_month_followup_arm_2"),
        ("screening_arm_1", "baseline_visit_arm_1"),
        ("enrollment_arm_1", "follow_up_arm_1"),
        ("Month 3 (Arm 1: Drug)", "Month 12 (Arm 1: Drug)"),
        ("week_52_arm_1", "final_visit_arm_1"),
    ],
)
def test_redcaps_events_are_visits_in_order(read, events):
    text = "{},redcap_event_name\n1,CN,a.mp4,{}\n1,MCI,b.mp4,{}\n2,MCI,c.mp4,\n3,CN,d.mp4,"
    assert read(text.format(HEAD, *events), visits="first").labels["1"] == 0
    assert read(text.format(HEAD, *events), visits="last").labels["1"] == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TWO + "7,MCI,c.mp4", 'rows 2 and 4: the ids "007" and "7"'),
        (TWO + "p 01,MCI,c.mp4\nP1,MCI,d.mp4", 'rows 4 and 5: the ids "p 01" and "P1"'),
        (TWO + "9,normal,c.mp4\n8,MIC,d.mp4", 'row 5: "MIC" is a third label'),
        (TWO + "9,n/a,c.mp4", "row 4: there is no label"),
        (TWO + "9,MCI,./A.MP4", "rows 2 and 4: a.mp4 and ./A.MP4 are the same recording"),
        (TWO + "9,MCI,c,d.mp4", "row 4 has more cells"),
        (TWO + '9,MCI,"c.mp4\n8,MCI,d.mp4', "row 4 is not valid CSV"),
        (TWO + "9,MCI,https://example.org/c.mp4", "local file"),
        (TWO.replace("normal", "mci"), "the only label is"),
        (TWO.replace("MCI", "AD"), 'no row in use is labelled "MCI"'),
        (TWO.replace("label", "group"), "data.columns.label=HEADER"),
        (f"{HEAD},Label\n1,MCI,a.mp4,x", '2 columns are headed "label"'),
        (f'{HEAD},start\n1,MCI,a.mp4,"1,200"', "thousands or decimals"),
        ("participant;label;recording;end\n1;MCI;a.mp4;1.200", "thousands or decimals"),
        (f"{HEAD},subject\n1,MCI,a.mp4,320 240", "shares of the width"),
        (bytes(range(256)), "it is not text"),
        (HEAD, "no row under the header"),
        ("", "empty"),
    ],
)
def test_a_mistake_is_named(refusal, text, expected):
    assert expected in refusal(text)


def test_limits_are_refused(refusal, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROWS", 1)
    assert "over 1 rows" in refusal(TWO)
    monkeypatch.setattr(rows, "MAX_MB", 0)
    assert "limit is 0 MB" in refusal(TWO)


def test_own_headers_and_three_diagnoses(read):
    text = "Subject,Dx,File,Start time\n1,MCI,a.mp4,\n2,AD,b.mp4,\n3,CN,c.mp4,\n4,SCD,d.mp4,\n"
    columns = {"participant": "subject", "label": "DX", "recording": "file", "age": None}
    cohort = read(text, columns=columns, positive_label=["MCI", "AD"], negative_label="CN")
    assert cohort.labels == {"1": 1, "2": 1, "3": 0}
    assert cohort.positive_label == "AD or MCI"
    assert '"Start time" is ignored' in cohort.notes[0]
    assert cohort.notes[1] == 'm.csv, row 5: 1 row is left out, labelled "SCD".'


@pytest.mark.parametrize(("cells", "label"), [("1.0 0", 1), ("TRUE FALSE", True), ("yes no", True)])
def test_labels_may_be_numbers_or_booleans(read, cells, label):
    text = "{}\n1,{},a.mp4\n2,{},b.mp4".format(HEAD, *cells.split())
    assert read(text, positive_label=label).labels == {"1": 1, "2": 0}


@pytest.mark.parametrize(
    "visits",
    [("2", "10"), ("V2", "v10"), ("baseline", "6 months"), ("2023-12-01", "2024-02-01")],
)
def test_visits_are_put_in_order(read, refusal, visits):
    early, late = visits
    text = f"{HEAD},visit\n1,MCI,a.mp4,{late}\n1,CN,b.mp4,{early}\n2,MCI,c.mp4,\n3,CN,d.mp4,1"
    assert read(text, visits="first").labels["1"] == 0
    assert read(text, visits="last").labels["1"] == 1
    assert "data.visits" in refusal(text)


@pytest.mark.parametrize("visits", [("01/02/2024", "02/01/2024"), ("week 6", "month 3"), ("", "2")])
def test_visits_with_no_plain_order_are_refused(refusal, visits):
    text = "{},visit\n1,MCI,a.mp4,{}\n1,MCI,b.mp4,{}\n2,CN,c.mp4,1".format(HEAD, *visits)
    assert "no plain order" in refusal(text, visits="last")


def test_without_labels_only_recordings_are_needed(read):
    assert read("recording\na.mp4", labelled=False).recordings[0].participant == "a.mp4"
    cohort = read(TWO + "3,AD,c.mp4", negative_label="normal", labelled=False)
    assert [r.label for r in cohort.recordings] == [1, None, 0]


def test_one_file_may_hold_separate_parts_and_people(read, refusal):
    text = f"{HEAD},start,end,subject,synthetic\n1,MCI,a.mp4,,1:30,left,yes\n"
    cohort = read(text + '1,MCI,a.mp4,90,,left,\n2,CN,a.mp4,,,"0.8,0.5",')
    names = ["a.mp4 [0-90 s, left]", "a.mp4 [90-end, left]", "a.mp4 [(0.8, 0.5)]"]
    assert [r.name for r in cohort.recordings] == names
    assert cohort.synthetic
    assert not read(TWO).synthetic
    assert "rows 2 and 3" in refusal(text + "2,CN,a.mp4,89,,left,")
    assert "rows 2 and 3" in refusal(text + "2,CN,a.mp4,,,,")


def test_one_recording_under_two_names_is_refused(read, cache):
    recordings = read(TWO + "9,MCI,copy.mp4").recordings
    with pytest.raises(UserError, match=r"row 2 and m.csv, row 4: a.mp4 and copy.mp4"):
        refuse_duplicates(recordings, [cache.digest(r.source.path) for r in recordings])


@pytest.mark.real_data
def test_the_duplicate_in_a_real_cohort_is_refused(shared, cache):
    manifest = shared / "data/remap/manifest-with-duplicate.csv"
    recordings = read_manifest(manifest, positive_label="parkinsons").recordings
    recordings = [r for r in recordings if r.participant in ("Pt398", "Pt495")]
    with pytest.raises(UserError, match=r"^[^\n]*row 165 and [^\n]*row 245[^\n]*$"):
        refuse_duplicates(recordings, [cache.digest(r.source.path) for r in recordings])
