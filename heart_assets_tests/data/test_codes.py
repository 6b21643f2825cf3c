"""Codes that look like numbers, value labels, formatted dates and REDCap exports."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from heart_assets.errors import InputError
from heart_assets.reading import merge_tables, read_batches, read_table
from heart_assets.reading.cleaning import clean
from heart_assets.reading.codes import spelled_as
from heart_assets_tests.data.examples import cleaned, found, patients, prepared, study_of, table

ROWS = 60
SMOKING = {1: "never", 2: "former", 3: "current"}


def cycle(*values):
    return np.resize(np.array(values, dtype=object), ROWS)


def with_column(name, *values):
    return patients(ROWS).assign(**{name: cycle(*values)})


def sav(path, values, labels, name="smoke"):
    frame = with_column(name, *values).astype({name: float})
    pyreadstat.write_sav(frame, str(path), variable_value_labels={name: labels})
    return read_table(path)


@pytest.mark.parametrize(
    ("name", "values", "lines"),
    [
        ("x", ["0389", "389", "042", "0420", "4280", "25000"], ""),
        ("x", ["250.1", "250.10", "428", "428.0", "V45.81"], ""),
        ("icd9", ["250.1", "250.10", "250.00", "428", "428.0", "414.01"], ""),
        ("x", ["250.1", "250.10", "428"], 'categorical = "x"'),
        ("x", ["01", "1", "02"], 'site = "x"'),
        ("x", [f"1.{n}" for n in range(1, 21)], 'id = "x"'),
        ("patient_id", [f"1.{n}" for n in range(1, 21)], ""),
    ],
)
def test_ids_and_categories_keep_their_text(name, values, lines):
    result = cleaned(with_column(name, *values), lines)
    assert result.source.frame[name].tolist() == cycle(*values).tolist()
    assert result.roles[name].role != "numeric"


@pytest.mark.parametrize(
    ("name", "values", "lines"),
    [
        ("x", ["1.1", "1.10", "1.25", "2.50"], ""),
        ("weight", [f"{n:03}" for n in range(85, 105)], ""),
        ("x", [f"{n:03}" for n in range(85, 105)], 'numeric = "x"'),
        ("x", ["1", "1.0", "2.0"], 'categorical = "x"'),
    ],
)
def test_measurements_stay_numbers_however_they_are_written(name, values, lines):
    result = cleaned(with_column(name, *values), lines).source.frame[name]
    assert result.tolist() == list(map(float, cycle(*values)))


def test_an_id_that_lost_its_zeros_in_one_file_is_the_same_patient():
    tables = [table(with_column("x", "007", "012")), table(with_column("x", 7, 30))]
    result = clean(merge_tables(tables), study_of('id = "x"'))
    assert set(result.source.frame["x"]) == {"007", "012", "30"}


def test_a_missing_code_matches_its_own_text():
    result = cleaned(with_column("x", "099", "99", "042"), 'missing = {x = ["099"]}')
    assert set(result.source.frame["x"].dropna()) == {"99", "042"}


def test_keep_makes_na_a_level():
    frame = with_column("region", "EU", "NA", "APAC", "")
    assert "`keep` makes it a level" in found(prepared(frame), "na_level")[0]["action"]
    result = cleaned(frame, 'keep = "region"').source.frame["region"]
    assert result.fillna("").tolist() == frame["region"].tolist()


@pytest.mark.parametrize(
    ("levels", "cells", "expected"),
    [
        (["250.1", "250.10"], ["250.10", "250.1"], ["250.10", "250.1"]),
        (["0389", "042"], [389, 42], ["0389", "042"]),
        (["EU", "NA"], ["NA", "NA"], ["NA", "NA"]),
        ([7.0, 8.0], ["07", "08"], [7, 8]),
    ],
)
def test_new_patients_codes_are_read_as_in_training(levels, cells, expected):
    new = spelled_as(table(pd.DataFrame({"x": cells})), {"X": levels})
    assert new.frame["x"].tolist() == expected


def test_a_code_without_a_label_leaves_the_other_labels(tmp_path):
    tables = [sav(tmp_path / "a.sav", [1, 2, 3], SMOKING), sav(tmp_path / "b.sav", [1, 9], SMOKING)]
    result = clean(merge_tables(tables), study_of())
    assert set(result.source.frame["smoke"]) == {"never", "former", "current", "9"}
    (batch,) = read_batches(tmp_path / "b.sav")
    pd.testing.assert_frame_equal(batch.source(batch.written).frame, tables[1].frame)


@pytest.mark.parametrize("value", ["9", '"refused"'])
@pytest.mark.parametrize("labels", [SMOKING, {}])
def test_a_missing_value_is_named_by_its_code_or_its_label(tmp_path, labels, value):
    source = sav(tmp_path / "a.sav", [1, 2, 3, 9], labels | {9: "Refused"})
    result = clean(source, study_of(f"missing = {{smoke = [{value}]}}"))
    assert result.source.frame["smoke"].isna().tolist() == [False, False, False, True] * 15


def test_the_event_is_named_by_its_code_whatever_its_label(tmp_path):
    source = sav(tmp_path / "a.sav", [1, 2], {1: "No", 2: "Yes"}, "event")
    assert clean(source, study_of("positive = 1")).outcome.tolist() == [1, 0] * 30


def test_a_scale_with_labelled_ends_stays_numbers_also_in_new_patients(tmp_path):
    labels = {1: "poor", 7: "good", 99: "unknown"}
    column = sav(tmp_path / "a.sav", [*range(1, 8), 99], labels).frame["smoke"]
    np.testing.assert_array_equal(column[:8], [*range(1, 8), np.nan])
    new = spelled_as(sav(tmp_path / "b.sav", [1, 7], labels), {"smoke": None})
    assert new.frame["smoke"].tolist() == [1, 7] * 30


def test_single_precision_is_read_as_it_was_typed(tmp_path):
    frame = with_column("k", 4.1, 3.9, 99.9).astype({"k": "float32"})
    frame.to_stata(tmp_path / "a.dta", write_index=False)
    assert read_table(tmp_path / "a.dta").frame["k"].tolist() == [4.1, 3.9, 99.9] * 20
    widened = cleaned(frame.astype({"k": float}), "missing = {k = [99.9]}")
    assert widened.source.frame["k"].isna().sum() == 20


@pytest.mark.parametrize(
    ("suffix", "display", "value"),
    [
        ("dta", "%tdDD/NN/CCYY", 21_915),
        ("dta", "%tcCCYY-NN-DD_HH:MM", 21_915 * 86_400_000),
        ("xpt", "MONYY7.", 21_915),
        ("xpt", "DDMMYYP10.", 21_915),
        ("xpt", "DATETIME16.", 21_915 * 86_400),
        ("sav", "MOYR8", 13_797_216_000),
    ],
)
def test_a_number_that_is_displayed_as_a_date_is_one(tmp_path, suffix, display, value):
    write = getattr(pyreadstat, "write_xport" if suffix == "xpt" else f"write_{suffix}")
    path = str(tmp_path / f"a.{suffix}")
    write(pd.DataFrame({"x": [value, np.nan], "y": 1.0}), path, variable_format={"x": display})
    assert read_table(path).frame["x"].tolist() == [pd.Timestamp("2020-01-01"), pd.NaT]
    write(pd.DataFrame({"x": [value, 1e17]}), path, variable_format={"x": display})
    with pytest.raises(InputError, match=r"line 2, column 'x': .* is no date"):
        read_table(path)


def test_the_encoding_of_a_file_that_does_not_record_it(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"town": ["Z#rich"]}), str(path := tmp_path / "a.xpt"))
    path.write_bytes(path.read_bytes().replace(b"Z#", b"Z\xfc"))
    with pytest.raises(InputError, match="`encoding`"):
        read_table(path)
    assert read_table(path, encoding="latin-1").frame["town"].tolist() == ["Zürich"]


def test_the_status_of_a_redcap_form_is_no_predictor():
    frame = with_column("a", "Complete", "Incomplete").assign(b=cycle("Complete", "Unverified"))
    roles = cleaned(frame.rename(columns={"a": "Complete?", "b": "Complete?"})).roles
    assert roles["Complete?"].role == roles["Complete? (2)"].role == "excluded"
    roles = cleaned(with_column("labs_complete", 0, 2).assign(pci_complete=cycle(0, 1))).roles
    assert (roles["labs_complete"].role, roles["pci_complete"].role) == ("excluded", "categorical")


def longitudinal(column="redcap_event_name", first="intake_arm_1", second="month_6_arm_1"):
    truth = patients(ROWS)
    truth.insert(0, "record_id", np.arange(1.0, ROWS + 1))
    truth.loc[0, "bmi"] = np.nan
    baseline = truth.drop(columns="event").assign(**{column: first})
    later = truth[["record_id", "event"]].assign(**{column: second}, bmi=20.5, walk=cycle(1, 2.5))
    return truth, pd.concat([baseline, later]).sort_values("record_id", kind="stable")


@pytest.mark.parametrize(
    "layout", [(), ("Event Name", "Baseline (Arm 1: Drug)", "Year 1 (Arm 1: Drug)")]
)
def test_a_redcap_record_takes_its_predictors_from_baseline_alone(layout):
    truth, export = longitudinal(*layout)
    result = prepared(export)
    pd.testing.assert_frame_equal(result.cohort.sample.predictors, truth.iloc[:, 1:-1])
    assert result.cohort.sample.outcome.tolist() == truth["event"].tolist()
    assert "left empty: 'walk'" in found(result, "redcap_records")[0]["action"]


def test_a_record_without_its_baseline_takes_nothing_from_later():
    export = longitudinal()[1].iloc[1:]
    assert np.isnan(cleaned(export).source.frame["bmi"][0])


def test_a_repeating_form_gives_its_first_values():
    main = patients(ROWS).assign(redcap_repeat_instrument=None, redcap_repeat_instance=None)
    labs = [
        pd.DataFrame({"redcap_repeat_instrument": "labs", "redcap_repeat_instance": n, "hb": hb})
        for n, hb in ((2, main["bmi"] + 1), (1, main["bmi"] / 2))
    ]
    result = cleaned(pd.concat([main, *labs]).reset_index(names="study_id")).source.frame
    assert result["hb"].tolist() == (main["bmi"] / 2).tolist()


def test_outcomes_that_differ_between_a_records_events_are_refused():
    export = longitudinal()[1]
    with pytest.raises(InputError, match=r"line \d+, column 'event': this REDCap export"):
        cleaned(export.fillna({"event": 0}))


SAME = """two_headers_a.xlsx two_headers_b.xlsx units_row.xlsx names_then_labels.xlsx
mean_sd_rows.xlsx total_row_then_note.xlsx unlabelled_sum_row.xlsx footnote.csv cohort.csv.gz
cohort_csv.zip percent_signs.csv redcap_longitudinal.csv redcap_repeat_instrument.csv"""


@pytest.mark.parametrize("file", SAME.split())
def test_the_reference_files_give_the_clean_cohort(reference_data, file):
    folder, study = reference_data / "cases" / "reading", study_of(outcome="died")
    expected = read_table(folder / "clean_120.csv").frame.drop(columns="patient_id")
    result = clean(read_table(folder / file), study).source.frame
    pd.testing.assert_frame_equal(result[list(expected)], expected)


def test_a_redcap_record_takes_its_follow_up_from_any_event():
    truth, export = longitudinal()
    export["days"] = export["walk"] * 100
    result = cleaned(export, 'time = "days"\nhorizon = 90')
    assert result.source.frame["days"].tolist() == [100, 250] * (len(truth) // 2)
