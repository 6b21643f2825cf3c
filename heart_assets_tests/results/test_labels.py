"""`[labels]` changes what a reader sees, and nothing that is fitted or stored."""

from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html

from heart_assets.audit.preparation import prepare
from heart_assets.errors import StudyError
from heart_assets.home import BUNDLED_STUDIES, RAW_DATA, Home
from heart_assets.reading import merge_tables, read_table
from heart_assets.reading.captions import with_file_labels
from heart_assets.reading.cleaning import clean
from heart_assets.reporting.figures.names import shortened
from heart_assets.reporting.labels import Names
from heart_assets.study import load_study
from heart_assets.warehouse.bundled import bundled_tables
from heart_assets.workflow.graph import inspect_study
from heart_assets.workflow.outputs import render_figure
from heart_assets_tests.data.examples import patients, study_of, table
from heart_assets_tests.results.studies import full_tables, make_study, publish

LABELS = """[labels]
Age = { name = "Age <at entry>", unit = "years" }
sex = { name = "Gender", levels = { female = "woman" } }
"""


def test_the_report_shows_labels_and_the_tables_keep_names(tmp_path):
    tables = full_tables("holdout", models=LABELS)
    tables["cohort_columns"].loc[1] = "sex", "categorical", "female, marker; 4 missing"
    tables["findings"]["message"] = "'Age' and 'sex' differ, as 'marker' does."
    page = html.parse(publish(tmp_path, tables, figures=False))

    def text(name):
        return page.xpath(f"string(//*[@id='{name}'])")

    assert "Age <at entry> (years)" in text("table_one")
    assert "Age <at entry> (Age) and Gender (sex) differ, as 'marker' does." in text("data")
    assert "Gender: woman" in text("subgroups")
    assert "Shown as Gender: female = woman" in text("column_roles")
    assert "Gender = marker" in text("equation_a")
    assert set(tables["cohort_summary"]["predictor"]) == {"age", "marker", "sex"}
    assert "Gender" not in (tmp_path / "tables" / "cohort_summary.csv").read_text()
    svg = render_figure("histograms", tables.evidence.study, tables).svg.decode()
    assert ("Gender" in svg, "woman" in svg, "female" in svg) == (True, True, False)


def test_a_new_label_outdates_only_what_is_shown():
    old, new = (
        inspect_study(Home(Path("nowhere")), make_study(more=more)).graph for more in ("", LABELS)
    )
    changed = {name for name in old if old.version(name) != new.version(name)}
    figures = {name for name in old if old[name].stage == "figures"}
    assert changed == figures | {"verdicts", "leaderboard", "report", "warehouse"}


def test_a_label_for_an_unknown_column_gets_a_message():
    study = study_of('[labels]\nchol = "Cholesterol"\nagee = "Age"')
    with pytest.raises(StudyError, match=r"line 6: labels.agee: .* Did you mean 'age'"):
        with_file_labels(study, {"age": "", "chol": ""})


@pytest.mark.parametrize(("suffix", "write"), [("sav", "write_sav"), ("dta", "write_dta")])
def test_labels_come_from_spss_and_stata(tmp_path, suffix, write):
    path, frame = tmp_path / f"cohort.{suffix}", patients()
    getattr(pyreadstat, write)(
        frame,
        path,
        column_labels={"bmi": "Body mass index", "age": "AGE AT V1", "stage": "Stage"},
        variable_value_labels={"stage": {1: "early", 2: "middle", 3: "late"}},
    )
    study = study_of('[labels]\nage = "Age"\nBMI = { unit = "kg/m²" }')
    source = merge_tables([table(patients(seed=1).drop(columns="stage")), read_table(path)])
    prepared = prepare(study, clean(source, study), [])
    names = Names(with_file_labels(study, prepared.column_labels))
    shown = [names.column(name) for name in ("age", "bmi", "stage", "sodium")]
    assert shown == ["Age", "Body mass index (kg/m²)", "Stage", "sodium"]
    assert set(prepared.cohort.sample.predictors["stage"].dropna()) == {"early", "middle", "late"}


def test_labels_that_read_alike_stay_distinct():
    lines = 'a = "Pain"\nb = { name = "Pain", levels = { 1 = "no", 2 = "no", "3.0" = "yes" } }'
    names = Names(study_of(f"[labels]\n{lines}"))
    assert [names.column("a"), names.column("b")] == ["Pain [a]", "Pain [b]"]
    shown = [names.level("b", level) for level in ("1", "2", "3 and rarer levels", "4")]
    assert shown == ["no [1]", "no [2]", "yes and rarer levels", "4"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("ab_", max_size=30), max_size=8), st.integers(12, 30))
def test_shortened_names_stay_distinct(middles, limit):
    names = [f"systolic_pressure_{middle}_in_mm_of_mercury" for middle in middles]
    shown = shortened(names, limit)
    assert len(set(shown)) == len(set(names)) == len(set(zip(names, shown, strict=True)))
    assert all(len(name) <= limit for name in shown)


def test_a_shortened_name_shows_where_it_differs():
    names = [f"systolic_blood_pressure_at_{when}_in_mm_of_mercury" for when in ("rest", "peak")]
    first, second = shortened(names, 28)
    assert ("rest" in first, "peak" in second) == (True, True)


@pytest.mark.parametrize("file", sorted(BUNDLED_STUDIES.glob("*.toml")), ids=lambda file: file.stem)
def test_bundled_labels_agree_with_the_words_of_the_uci_file(file):
    study, tables = load_study(file), bundled_tables()
    rows = tables[study.data.dataset]
    assert len(with_file_labels(study, dict.fromkeys(rows, "")).labels) >= 13
    uci = pd.read_csv(RAW_DATA / "uci_four_hospitals.csv").set_index("id")
    sources = tables["patient_sources"]
    ids = {
        "paper_nested_rows": sources.loc[sources["source"] == "kaggle_303", "patient_id"],
        "paper_ensembles_rows": tables["int_stacked_rows"]["patient_id"],
    }.get(study.data.dataset, rows.get("patient_id"))
    spelt = {"True": "yes", "False": "no", "reversable defect": "reversible defect"}
    for column, label in study.labels.items():
        for code, text in label.levels.items():
            words = uci.loc[ids[(rows[column] == int(code)).to_numpy()], column].dropna().unique()
            expected = set() if text.startswith("missing") else {text.lower()}
            assert {spelt.get(str(word), str(word).lower()) for word in words} == expected
