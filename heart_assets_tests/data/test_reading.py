import bz2
import csv
import gzip
import lzma
import zipfile

import duckdb
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heart_assets.errors import InputError
from heart_assets.reading import batch, merge_tables, read_batches, read_table, source, text
from heart_assets.reading.cells import typed
from heart_assets_tests.data.examples import patients, table

FRAME = patients(30).assign(town=["Zürich", "São Paulo", "Århus"] * 10)
FRAME.loc[3, "bmi"] = np.nan
CLEAN = FRAME.to_csv(index=False)
HEADER, *ROWS = CLEAN.splitlines()


def read(tmp_path, content, encoding=None):
    path = tmp_path / "cohort.csv"
    path.write_bytes(content.encode(encoding or "utf-8"))
    return read_table(path, encoding=encoding)


def assert_is_frame(result):
    pd.testing.assert_frame_equal(result.frame, FRAME)


SAVED_AS = {
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "spaces": FRAME.to_csv(index=False, sep=" ", na_rep="NA"),
    "spaces and decimal commas": FRAME.to_csv(index=False, sep=" ", na_rep="?", decimal=","),
    "all quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "space before quotes": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "space around cells": CLEAN.replace(",", " , "),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,,,,,,,\n"),
    "titles": "Cohort export, 2024\nRows:,30\n\n" + CLEAN,
    "padded titles": "Cohort,,,,,,,,\nBody,,,Blood,,,,Result,\n" + CLEAN,
    "separator hint": "sep=,\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows only": HEADER + "\n" + ",\n".join(ROWS) + ",",
    "header repeated": "\n".join([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "exponents": FRAME.to_csv(index=False, float_format="%.4E"),
    **{f"gap {m}": FRAME.to_csv(index=False, na_rep=m) for m in ("n/a", ".", "#N/A", "unknown")},
    **{f"error {m}": FRAME.to_csv(index=False, na_rep=m) for m in ("#NAME?", "#WERT!", "Err:502")},
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, form):
    assert_is_frame(read(tmp_path, SAVED_AS[form]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings(tmp_path, encoding):
    assert_is_frame(read(tmp_path, CLEAN, encoding))


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (CLEAN.encode("cp1252"), 2),
        (CLEAN.encode("utf-16"), 1),
        ("a,b\n1,2\n".encode("utf-16-le"), 1),
        (b"a,b\n" + b"1,word\n" * 40_000 + "2,да".encode("cp1251"), 40_002),
        (b"a,b\n1,Z\xc3", 2),
    ],
    ids=range(5),
)
def test_bytes_that_do_not_decode_name_their_line_and_the_setting(tmp_path, content, line):
    (path := tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=f"a.csv, line {line}: not text in UTF-8.*`encoding`"):
        read_table(path)


@pytest.mark.parametrize(
    ("encoding", "message"),
    [("klingon", "no `encoding` called"), ("hex", "no `encoding` called"), ("utf-16", "not text")],
)
def test_a_wrong_encoding_is_a_message(tmp_path, encoding, message):
    (path := tmp_path / "a.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match=message):
        read_table(path, encoding=encoding)


@pytest.mark.parametrize("packer", [gzip, bz2, lzma])
def test_a_compressed_file(tmp_path, packer):
    packed = packer.compress(CLEAN.encode())
    (path := tmp_path / "cohort.csv.z").write_bytes(packed)
    assert_is_frame(read_table(path))
    path.write_bytes(packed[:-30])
    with pytest.raises(InputError, match="cannot be unpacked"):
        read_table(path)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "sav"])
def test_a_zip_archive_of_any_format(tmp_path, suffix):
    WRITERS[suffix](str(inner := tmp_path / f"cohort.{suffix}"))
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.write(inner, f"export/{inner.name}")
        archive.writestr("__MACOSX/._cohort", "x")
    assert_is_frame(read_table(path))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", CLEAN)
    with pytest.raises(InputError, match=r"more than one file.*'b.csv' with --table"):
        read_table(path)
    assert_is_frame(read_table(path, "b.csv"))


def test_the_limit_on_size_holds_for_the_unpacked_file(tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "MAX_FILE_BYTES", 10_000)
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode() + b"\n" * 20_000))
    with pytest.raises(InputError, match="unpacked: more than"):
        read_table(path)


def test_a_long_note_is_read(tmp_path):
    result = read(tmp_path, f'a,b\n1,x\n2,"{"word, " * 30_000}"\n3,x\n')
    assert len(result.frame["b"][1]) == 179_999


def test_a_file_without_a_header_keeps_its_first_row(tmp_path):
    result = read(tmp_path, "\n".join(["63,,,,,,,1,", *ROWS]))
    assert list(result.frame)[:2] == ["column_1", "column_2"]
    assert result.frame["column_1"].tolist() == [63, *FRAME["age"]]


def test_row_names_of_r_have_no_heading(tmp_path):
    result = read(tmp_path, '"a" "b"\n"1" 5 2.5\n"2" 6 3.5\n"3" 7 4.5\n')
    assert result.frame["a"].tolist() == [5, 6, 7]


@pytest.mark.parametrize("block", [7, 50, 1 << 20])
def test_lines_are_counted_across_blocks_blanks_and_quoted_breaks(tmp_path, monkeypatch, block):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    monkeypatch.setattr(text, "HEAD_ROWS", 4)
    result = read(tmp_path, "a,b\n1,x\n2,x\n3,x\n" + '\n4,"two\nlines"\n5,5\'10"\n' * 5)
    expected = [2, 3, 4, *(line + 4 * turn for turn in range(5) for line in (6, 8))]
    assert result.line.tolist() == expected
    assert result.frame["b"].tolist()[-2:] == ["two lines", "5'10\""]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('a,b\n"265,000",1\n"1,200",2\n', [265000, 1200]),
        ("a;b\n265.000;1,5\n1.200;2,5\n", [265000, 1200]),
        ("a;b\n1,234;1,5\n2,345;2,5\n", [1.234, 2.345]),
        ("a;b\n1 234,5;1\n2\xa0345,5;2\n", [1234.5, 2345.5]),
        ('a,b\n1.005,"1,2"\n1.015,"1,3"\n', [1.005, 1.015]),
        ("a;b\n1.234;1\n2.345;2\n", [1.234, 2.345]),
        (
            "a,b\n12345678901234567,1\n12345678901234568,2\n",
            [str(12345678901234567 + n) for n in (0, 1)],
        ),
    ],
)
def test_the_file_shows_which_mark_is_decimal(tmp_path, content, expected):
    assert read(tmp_path, content).frame["a"].tolist() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        (CLEAN + "1,2\n", "line 32: 2 cells, and the table has 9"),
        (CLEAN + ROWS[0] + ",5\n", "line 32: 10 cells"),
        (CLEAN + '1,"open\n' + ROWS[0], "line 32: a quotation mark"),
        (CLEAN * 8 + "=======\n", "line 249: a Git merge conflict"),
        ("<<<<<<< HEAD\n" + CLEAN, "line 1: a Git merge conflict"),
        ("Age,x, age\n1,2,3\n", "columns 1 and 3 are both named"),
        ('[{"a": 1}]', "JSON"),
        ("x" * 2_000_000, "which is the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(InputError, match=f"cohort.csv.*{message}"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", gzip.compress(b"a,b")),
        ("a.xlsx", b"PK\x03\x04 cut short"),
        ("a.parquet", b"PAR1 cut short"),
        ("a.duckdb", b"12345678DUCK@\0\0\0\0 cut short"),
        ("a.sav", b"nothing"),
        ("a.sas7bdat", b"nothing"),
        ("a.png", bytes(range(256))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_a_message(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name)


def test_only_local_files_are_read(tmp_path):
    with pytest.raises(InputError, match="not URLs"):
        read_table("https://example.invalid/cohort.csv")
    with pytest.raises(InputError, match="a folder"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (source, "MAX_ROWS", "5 rows"),
        (source, "MAX_COLUMNS", "5 columns"),
        (source, "MAX_CELLS", "5 cells"),
        (batch, "MAX_FILE_BYTES", "GB"),
    ],
)
def test_limits_are_enforced(tmp_path, monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 5)
    with pytest.raises(InputError, match=f"{message}, which is the limit"):
        read(tmp_path, CLEAN)


WRITERS = {
    "xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=2, startcol=1),
    "parquet": lambda path: FRAME.astype(
        {"age": "int16", "sex": "category", "bmi": "float32", "event": bool}
    ).to_parquet(path),
    "sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "dta": lambda path: pyreadstat.write_dta(FRAME, path),
    "xpt": lambda path: pyreadstat.write_xport(FRAME, path),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_other_formats(tmp_path, suffix):
    WRITERS[suffix](str(path := tmp_path / f"cohort.{suffix}"))
    assert_is_frame(read_table(path))


def test_labelled_codes_are_read_as_their_labels(tmp_path):
    frame = pd.DataFrame({"status": [1.0, 2.0], "dose": [5.0, 0.0]})
    labels = {"status": {1: "dead", 2: "alive"}, "dose": {0: "none"}}
    pyreadstat.write_sav(frame, str(tmp_path / "a.sav"), variable_value_labels=labels)
    result = read_table(tmp_path / "a.sav").frame
    assert result.to_dict("list") == {"status": ["dead", "alive"], "dose": [5, 0]}


def test_one_of_several_sheets_must_be_named(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        FRAME.head(3).to_excel(book, sheet_name="Pilot", index=False)
        FRAME.to_excel(book, sheet_name="Main", index=False, startrow=2)
    with pytest.raises(InputError, match="'Pilot', 'Main' with --table"):
        read_table(path)
    assert_is_frame(result := read_table(path, "main"))
    assert result.line[0] == 4


def test_a_duckdb_table_is_read_and_a_view_reaches_no_other_file(tmp_path):
    (other := tmp_path / "other.csv").write_text(CLEAN, encoding="utf-8")
    with duckdb.connect(path := tmp_path / "a.duckdb") as database:
        database.from_df(FRAME).create("rows")
        database.execute('alter table rows rename to "x""; drop table"')
        database.execute(f"create view outside as from read_csv('{other}')")
    assert_is_frame(read_table(path, 'x"; drop table'))
    with pytest.raises(InputError, match="disabled"):
        read_table(path, "outside")


def test_batches_keep_cells_as_written(tmp_path):
    (path := tmp_path / "a.csv").write_text("id;x\n007;1,50\n008;NA\n")
    (batch,) = read_batches(path)
    assert batch.written.to_numpy().tolist() == [["007", "1,50"], ["008", "NA"]]


def test_files_are_merged_by_name():
    first = table(pd.DataFrame({"Age": [1, 2], "grade": [1, 2]}), "a.csv")
    second = table(pd.DataFrame({"grade ": ["3+"], "extra": [7], "AGE": [3]}), "a.csv")
    merged = merge_tables([first, second])
    assert merged.frame["Age"].tolist() == [1, 2, 3]
    assert merged.frame["grade"].tolist() == ["1", "2", "3+"]
    assert merged.frame["extra"].isna().tolist() == [True, True, False]
    assert merged.where(2) == "a.csv (2), line 1"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(-1e14, 1e14), min_size=1, max_size=6), st.sampled_from(".,"))
def test_any_number_is_read_back_exactly(numbers, mark):
    cells = pd.Series([repr(number).replace(".", mark) for number in numbers], dtype="str")
    assert typed(cells, mark).tolist() == numbers


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.text('ab1,;" \n\t.-é', max_size=40))
def test_any_text_is_a_table_or_a_message(tmp_path_factory, content):
    try:
        result = read(tmp_path_factory.getbasetemp(), content)
    except InputError as error:
        assert "cohort.csv" in str(error)
    else:
        assert len(result.frame) == len(result.line) > 0
