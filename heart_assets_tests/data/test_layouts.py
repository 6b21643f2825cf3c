"""Headers of several rows, summaries, footnotes, and what only a workbook can hold."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heart_assets.errors import InputError
from heart_assets.reading import read_batches, read_table, text
from heart_assets_tests.data.examples import patients

FRAME = patients(40)[["age", "sex", "bmi", "sodium", "event"]]
FRAME.insert(0, "patient", [f"P{n}" for n in range(40)])
NAMES, ROWS = list(FRAME), FRAME.to_numpy().tolist()
EVENTS, MEAN, SD = FRAME["event"].sum(), FRAME.mean(numeric_only=True), FRAME.std(numeric_only=True)


def row_of(label, values):
    return [label, *(round(values[name], 2) if name in values else "" for name in NAMES[1:])]


def workbook(folder, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([None if cell == "" else cell for cell in row])
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(folder / "cohort.xlsx")
    return folder / "cohort.xlsx"


def delimited(folder, rows):
    (folder / "cohort.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return folder / "cohort.csv"


HEADERS = {
    "units": [NAMES, ["", "years", "", "kg/m2", "mmol/L", "0/1"]],
    "one unit": [NAMES, ["", "", "", "", "(mmol/L)", ""]],
    "labels": [NAMES, ["Patient", "Age (years)", "Sex", "Body mass", "Sodium", "Death"]],
    "labels and units": [NAMES, ["ID", "Age", "M/F", "Mass", "Salt", "Died"], ["", "y", *"    "]],
    "labels above": [["Patient", "Age (years)", "Sex", "Body mass", "Sodium", "Death"], NAMES],
    "no units": [NAMES, ["", "-", "", "-", "-", "-"]],
    "a unit of 1": [NAMES, ["-", "a", "-", "kg/m2", "mmol/L", "1"]],
    "numbered columns": [NAMES, [1, 2, 3, 4, 5, 6]],
    "one group": [["patient", "age", "sex", "Lab", "", "event"], ["", "", "", *NAMES[3:5], ""]],
    "a wide group": [["patient", "Baseline", "", "", "", "event"], ["", *NAMES[1:5], ""]],
    "a group and units": [
        ["patient", "age", "sex", "Lab", "", "event"],
        ["", "years", "", *NAMES[3:5], ""],
    ],
    "groups above all": [["Person", "", "", "Lab", "", "Result"], NAMES],
    "a title and groups": [["Registry"], [], ["Person", "", "", "Lab", "", "Result"], NAMES],
}
FOOTERS = {
    "footnote": [[], ["* measured by echo"]],
    "source": [["Source: registry", " 2024"]],
    "sentence": [["Exported by the audit office"]],
    "legend": [[], ["BMI", "body mass index"], ["Na", "sodium"]],
    "row count": [["(40 rows)"]],
    "total": [["Total", "", "", "", "", EVENTS]],
    "total with a count": [["TOTAL (n=40)", "", "", "", "", EVENTS], ["Source: registry"]],
    "statistics": [[], row_of("Mean", MEAN), row_of("SD", SD), row_of("Max", {"age": 84})],
    "mean and spread": [["Mean ± SD", "57 ± 14", "", "27 ± 4", "", ""]],
    "another language": [row_of("Keskiarvo", MEAN), row_of("", FRAME.median(numeric_only=True))],
    "version": [[], ["2024-01-05"], ["Patients", 40], ["v2"]],
    "a label beside the names": [["", "", "Total", "", "", EVENTS]],
    "a spreadsheet's total": [["Gesamtergebnis", "", "", "", "", EVENTS]],
    "formulas on empty rows": [[f"P{n}", 0, 0, 0, 0, 0] for n in range(40, 100)],
    "bare sum": [["", "", "", "", "", EVENTS]],
    "bare statistics": [row_of("", MEAN), row_of("", SD)],
}


@pytest.mark.parametrize("write", [delimited, workbook])
@pytest.mark.parametrize("form", HEADERS)
def test_a_header_of_several_rows(tmp_path, write, form):
    pd.testing.assert_frame_equal(read_table(write(tmp_path, HEADERS[form] + ROWS)).frame, FRAME)


@pytest.mark.parametrize("write", [delimited, workbook])
@pytest.mark.parametrize("form", FOOTERS)
def test_a_footer_is_left_out_and_named(tmp_path, write, form):
    result = read_table(write(tmp_path, [NAMES, *ROWS, *FOOTERS[form]]))
    pd.testing.assert_frame_equal(result.frame, FRAME)
    assert [note.rows for note in result.notes] == [sum(map(bool, FOOTERS[form]))]
    assert str(41 + min(12, len(FOOTERS[form]))) in result.notes[0].message


def test_subtotals_between_patients_are_left_out(tmp_path):
    rows = [NAMES, *ROWS[:20], ["Subtotal ward A", "", "", "", "", 9], *ROWS[20:]]
    pd.testing.assert_frame_equal(read_table(delimited(tmp_path, rows)).frame, FRAME)


def test_a_footer_is_found_where_a_block_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "HEAD_ROWS", 41)
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 1)
    path = delimited(tmp_path, [NAMES, *ROWS, *FOOTERS["bare statistics"], *FOOTERS["footnote"]])
    assert [len(batch.line) for batch in read_batches(path)] == [40]


@pytest.mark.parametrize(
    "last",
    [
        ["P40", "", "", "", "", ""],
        ["", 57, "", "", "", 1],
        ["Max", 57, "male", 27, 140, 1],
        ["P40", *row_of("", MEAN)[1:5], 0],
        ["P40", "refused", "male", "not weighed", "", ""],
    ],
)
def test_an_odd_patient_is_neither_footer_nor_header(tmp_path, last):
    for rows in ([NAMES, *ROWS, last], [NAMES, last, *ROWS]):
        assert len(read_table(delimited(tmp_path, rows)).frame) == 41


def test_a_last_patient_of_yes_and_no_is_no_note(tmp_path):
    rows = [list("abcdefg"), *[["aorta", *["yes", "no"] * 3]] * 9, ["left main", *["no"] * 6]]
    assert len(read_table(delimited(tmp_path, rows)).frame) == 10


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10_000), st.integers(3, 30), st.sampled_from([2, 3, 100]))
def test_no_patient_of_a_table_of_numbers_is_taken_for_a_summary(tmp_path_factory, seed, rows, top):
    cells = np.random.default_rng(seed).integers(top, size=(rows, 3)).tolist()
    path = delimited(tmp_path_factory.getbasetemp(), [["a", "b", "c"], *cells])
    assert read_table(path).frame.to_numpy().tolist() == cells


@pytest.mark.parametrize("rows", [[*ROWS, ["P40", 57, "ma"]], [*ROWS[:9], ["* a note"], *ROWS[9:]]])
def test_a_short_row_that_is_no_footnote_is_refused(tmp_path, rows):
    with pytest.raises(InputError, match="cells, and the table has 6"):
        read_table(delimited(tmp_path, [NAMES, *rows]))


@pytest.mark.parametrize("merged", [[], ["A1:A2", "B1:C1", "D1:E1", "F1:F2"]])
@pytest.mark.parametrize("lower", [["sbp", "pulse"], [0, 6]])
def test_names_that_repeat_or_are_numbers_take_their_group(tmp_path, merged, lower):
    rows = [["id", "Before", "", "After", "", "event"], ["", *lower * 2, ""]]
    rows += [[f"P{n}", 120 + n, 60 + n, 130 - n, 70 - n, n % 2] for n in range(9)]
    names = [f"{group} {name}" for group in ("Before", "After") for name in lower]
    assert list(read_table(workbook(tmp_path, rows, merged)).frame) == ["id", *names, "event"]


def test_merged_ranges_are_filled(tmp_path):
    rows = [[], ["", "Cohort of 2024"], *(["", *row] for row in [NAMES, *ROWS]), ["", "* by echo"]]
    result = read_table(workbook(tmp_path, rows, ["B2:G2", "B4:B6", "G5:G7", "B44:G44"])).frame
    expected = FRAME.copy()
    expected.loc[:2, "patient"], expected.loc[1:3, "event"] = "P0", FRAME["event"][1]
    pd.testing.assert_frame_equal(result, expected)


def test_merged_ranges_and_durations_of_opendocument(tmp_path):
    def cell(value, more=""):
        kind = f'"time" office:time-value="{value}"' if value[:2] == "PT" else '"string"'
        content = f"office:value-type={kind}{more}><text:p>{value}</text:p>"
        return f"<table:table-cell {content}</table:table-cell>"

    rows = [
        cell("id") + cell("stay"),
        cell("a", ' table:number-rows-spanned="2"') + cell("PT06H30M00S"),
        "<table:covered-table-cell/>" + cell("PT48H00M00S"),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path := tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="s">{body}</table:table>'
            "</office:document-content>",
        )
    assert read_table(path).frame.to_dict("list") == {"id": ["a", "a"], "stay": [6.5, 48]}


def test_a_typed_number_is_never_parsed_from_text(tmp_path):
    rows = [
        ["gravity", "dose"],
        [1.005, "0,5"],
        [1.015, "12,5"],
        ["unknown", "2,5"],
        ["1,02", 1.125],
    ]
    result = read_table(workbook(tmp_path, rows)).frame
    np.testing.assert_array_equal(result["gravity"], [1.005, 1.015, np.nan, 1.02])
    assert result["dose"].tolist() == [0.5, 12.5, 2.5, 1.125]


def test_a_formula_without_a_value_is_named(tmp_path):
    rows = [NAMES, *ROWS, ["Total", "", "", "", "", "=SUM(F2:F41)"]]
    assert len(read_table(workbook(tmp_path, rows)).frame) == 40
    rows[3] = [*rows[3][:3], "=B4/2", *rows[3][4:]]
    with pytest.raises(InputError, match="line 4, column 'bmi': a formula whose value"):
        read_table(workbook(tmp_path, rows))


def test_a_cell_in_the_far_corner_of_a_sheet(tmp_path):
    book = openpyxl.load_workbook(path := workbook(tmp_path, [NAMES, *ROWS]))
    book.active["XFD1048576"] = " "
    book.save(path)
    pd.testing.assert_frame_equal(read_table(path).frame, FRAME)
    book.active["XFD1048576"] = "x"
    book.save(path)
    with pytest.raises(InputError, match="which is the limit"):
        read_table(path)


def test_subtotals_named_after_their_group_are_left_out(tmp_path):
    rows = [["ward", *NAMES[1:]]]
    for ward, own in (("North", ROWS[:20]), ("South", ROWS[20:])):
        rows += [*([ward, *row[1:]] for row in own), [f"{ward} Total", "", "", "", "", 9]]
    assert read_table(workbook(tmp_path, rows)).frame["event"].tolist() == FRAME["event"].tolist()


def test_the_heading_of_a_section_fills_no_cell(tmp_path):
    rows = [NAMES, *ROWS[:20], ["Second ward"], *ROWS[20:]]
    result = read_table(workbook(tmp_path, rows, ["A22:F22"])).frame
    assert result["age"].dropna().tolist() == FRAME["age"].tolist()


def test_numbers_above_the_header_are_refused(tmp_path):
    with pytest.raises(InputError, match="line 2: this looks like the header"):
        read_table(delimited(tmp_path, [[40, 40, 39, 38, 40, 17], NAMES, *ROWS]))


def test_rounded_means_under_an_unknown_word_are_left_out(tmp_path):
    frame = patients(40)[["age", "bmi", "sodium", "platelets"]].round().astype(int)
    rows = [["no", *frame], *frame.itertuples(), ["Keskiarvo", *frame.mean().round()]]
    assert len(read_table(delimited(tmp_path, rows)).frame) == 40


def test_a_templates_example_is_no_patient(tmp_path):
    rows = [NAMES, ["e.g.", 65, "male", 25, 140, 0], *ROWS]
    pd.testing.assert_frame_equal(read_table(workbook(tmp_path, rows)).frame, FRAME)


def test_the_header_of_a_stacked_table(tmp_path):
    rows = [NAMES, *ROWS[:20], [name.upper() for name in NAMES], *ROWS[20:]]
    pd.testing.assert_frame_equal(read_table(workbook(tmp_path, rows)).frame, FRAME)
    rows[21] = NAMES[::-1]
    with pytest.raises(InputError, match="line 22: the header again, with the columns in another"):
        read_table(workbook(tmp_path, rows))


@pytest.mark.parametrize("rule", ["-----+-----+-----", "|".join(["------"] * 6)])
def test_a_table_as_database_clients_print_it(tmp_path, rule):
    lines = [" | ".join(map(str, row)) for row in (NAMES, *ROWS)]
    (path := tmp_path / "a.txt").write_text("\n".join([lines[0], rule, *lines[1:], "(40 rows)"]))
    pd.testing.assert_frame_equal(read_table(path).frame, FRAME)


def test_cells_that_an_export_shields_from_excel(tmp_path):
    rows = [NAMES, *([f'="{cell}"' for cell in row] for row in ROWS)]
    pd.testing.assert_frame_equal(read_table(delimited(tmp_path, rows)).frame, FRAME)


def test_a_ditto_mark_is_the_cell_above(tmp_path):
    rows = [NAMES, *(row for own in ROWS for row in (own, ['"', '"', "ditto", *own[3:5], '"']))]
    expected = FRAME.loc[FRAME.index.repeat(2)].reset_index(drop=True)
    pd.testing.assert_frame_equal(read_table(workbook(tmp_path, rows)).frame, expected)
