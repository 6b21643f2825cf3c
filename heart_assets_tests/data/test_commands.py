"""`heart init` and `heart audit`, as a user types them."""

import json
import tomllib

import pandas as pd
import pytest

from heart_assets.home import RAW_DATA
from heart_assets.study import load_study
from heart_assets_tests.data.examples import patients, save


def test_init_writes_a_study_and_says_what_it_took_each_column_for(heart, heart_home, tmp_path):
    name = 'x"; drop table <script> 年齢'
    file = save(patients().rename(columns={"event": name}), "Étude 2.csv")
    lines = heart("init", file, "--outcome", name.upper()).out.splitlines()
    study = load_study(heart_home / "studies" / "Etude_2.toml")
    assert (study.data.outcome, study.data.positive) == (name, [1])
    assert study.data.files == [f"../../{file}"]
    assert study.resolve(study.data.files[0]) == tmp_path / file
    assert tomllib.loads(study.text)["version"] == 1
    assert [line.split()[1] for line in lines[:3]] == ["numeric", "categorical", "categorical"]
    assert lines[-1] == "Next: heart run Etude_2"


def test_init_never_takes_a_name_in_use(heart, heart_home):
    file = save(patients(), "cleveland.csv")
    heart("init", file, "--outcome", "event")
    (path,) = (heart_home / "studies").iterdir()
    path.write_text("edited")
    for name in (path.stem, path.stem.upper(), "Cleveland"):
        assert "exists" in heart("init", file, "--outcome", "event", "--name", name, code=1).err
    assert "--name" in heart("init", file, "--outcome", "event", "--name", "../x", code=1).err
    assert path.read_text() == "edited"


def test_init_asks_for_an_unclear_positive_class(heart, heart_home):
    command = ("init", save(patients()), "--outcome", "stage")
    message = heart(*command, code=1).err
    assert "1, 2, 3" in message
    assert "--positive" in message
    assert not heart_home.exists()
    heart(*command, "--positive", "2", "3")
    assert load_study(heart_home / "studies" / "cohort.toml").data.positive == [2, 3]


def test_init_reports_a_stray_word_and_can_take_it_for_missing(heart, heart_home):
    frame = patients().astype({"bmi": object})
    frame.loc[5, "bmi"] = "refused"
    command = ("init", save(frame), "--outcome", "event")
    assert "cohort.csv, line 7, column 'bmi'" in heart(*command, code=1).err
    heart(*command, "--missing", "refused", "--exclude", "AGE")
    data = load_study(heart_home / "studies" / "cohort.toml").data
    assert (data.missing, data.exclude) == ({"bmi": ["refused"]}, ["age"])


def test_init_says_what_will_stop_the_run(heart):
    out = heart("init", RAW_DATA / "kaggle_303.csv", "--outcome", "target").out
    assert "`positive = 0`" in out
    assert "once the above is settled" in out
    assert "too few events" in heart("init", save(patients(8)), "--outcome", "event").out


def audit(heart, *arguments):
    result = json.loads(heart("audit", *arguments, "--json").out)
    return result, "\n".join(f"{f['kind']}: {f['message']}" for f in result["findings"])


def test_audit_finds_the_label_of_known_patients_without_being_told(heart):
    out = heart("audit", RAW_DATA / "kaggle_1025.csv").out
    assert "1,025 rows, 14 columns, 302 patients" in out
    assert "'target' is inverted" in out
    assert "a copy of the Kaggle 1,025 file" in out


def test_audit_compares_files(heart):
    names = ("kaggle_303", "kaggle_1025", "statlog")
    result, words = audit(
        heart, *(RAW_DATA / f"{name}.csv" for name in names), "--outcome", "target"
    )
    assert (result["version"], result["rows"], result["patients"]) == (1, 1598, 303)
    assert "kaggle_1025.csv has 1,025 exact copies of rows of kaggle_303.csv" in words
    assert "269 patients appear with both labels in kaggle_303.csv and statlog.csv" in words


def test_audit_links_renamed_and_recoded_files_that_it_has_never_seen(heart):
    second = pd.concat([patients().head(25), patients(150, seed=1)])
    second = second.assign(sex=second["sex"].str[0]).iloc[:, ::-1]
    result, words = audit(heart, save(patients()), save(second, "b.tsv", sep="\t", header=False))
    assert result["patients"] == 350
    assert "25 patients of b.tsv" in words


@pytest.mark.parametrize(
    "content",
    ["a\n1\n", "a,b\n1,x\n1,x\n", "a,y\n1,1\n2,1\nx,\n", "d,y\n2020-01-01,u\n2020-01-02,v\n"],
)
def test_audit_ends_well_on_any_table_it_can_read(heart, tmp_path, content):
    (tmp_path / "a.csv").write_text(content)
    outcome = ["--outcome", "y"] * ("y" in content)
    assert audit(heart, "a.csv", "a.csv", *outcome)[0]["rows"] == 2 * (content.count("\n") - 1)


@pytest.mark.parametrize(
    ("file", "rows", "expected"),
    [
        ("wild/bom_renamed_outcome.csv", 303, ["302 known Cleveland", "'diagnosis' is inverted"]),
        ("wild/index_column.csv", 303, ["row_number", "ROC-AUC 1.00", "'yes' marks the healthy"]),
        ("wild/r_row_names.csv", 242, ["241 known", "inverted", "row_number"]),
        ("wild/space_separated.dat", 270, ["270 known Cleveland", "2 is disease"]),
        ("wild/tabs_no_header.dat", 297, ["297 known Cleveland"]),
        ("wild/two_codings.csv", 600, ["are 303 patients", "296 patients appear with both"]),
        ("kaggle/heart_attack.csv", 303, ["'output' is inverted", "'caa' holds 4"]),
        ("kaggle/heart_cleveland_upload.csv", 297, ["copy of the Kaggle 297", "1 is disease"]),
    ],
)
def test_audit_of_files_as_people_keep_them(heart, reference_data, file, rows, expected):
    result, words = audit(heart, reference_data / file)
    assert result["rows"] == rows
    assert [phrase for phrase in expected if phrase not in words] == []


def test_init_and_audit_take_an_encoding(heart, heart_home, tmp_path):
    frame = patients().rename(columns={"sex": "пол"})
    frame.to_csv(file := str(tmp_path / "a.csv.gz"), index=False, encoding="cp1251")
    for command in ("audit", "init"):
        assert "--encoding" in heart(command, file, "--outcome", "event", code=1).err
    assert "пол" in heart("init", file, "--outcome", "event", "--encoding", "cp1251").out
    assert load_study(heart_home / "studies" / "a.toml").data.encoding == "cp1251"
    result = json.loads(heart("audit", file, "--json", "--encoding", "cp1251").out)
    assert "пол" in result["files"][0]["columns"]
