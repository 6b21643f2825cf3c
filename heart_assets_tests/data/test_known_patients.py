import numpy as np
import pandas as pd
import pytest

from heart_assets.audit.preparation import prepare
from heart_assets.home import BUNDLED_STUDIES, RAW_DATA
from heart_assets.reading import read_table
from heart_assets.reading.cleaning import clean
from heart_assets.study import load_study
from heart_assets.warehouse.bundled import bundled_tables
from heart_assets_tests.data.examples import found, prepared, stops, table


def raw(name):
    return read_table(RAW_DATA / f"{name}.csv").frame


def cleveland():
    return bundled_tables()["cleveland_patients"].drop(columns="patient_id")


def bundled(name):
    study = load_study(BUNDLED_STUDIES / f"{name}.toml")
    source = table(bundled_tables()[study.data.dataset], study.data.dataset)
    return prepare(study, clean(source, study), [])


@pytest.mark.parametrize(
    ("name", "rows"),
    [("cleveland", 303), ("four_hospitals", 918), ("paper_nested", 303), ("paper_ensembles", 1625)],
)
def test_bundled_studies_stay_whole_and_are_not_stopped(name, rows):
    result = bundled(name)
    assert len(result.cohort.sample) == rows
    assert result.cohort.sample.patient is None
    assert not stops(result)
    assert list(result.cohort.subgroups) == ["sex", "age"]


def test_a_replication_keeps_its_faults_and_says_so():
    result, rows = bundled("paper_ensembles"), bundled_tables()["paper_ensembles_rows"]
    pd.testing.assert_frame_equal(result.cohort.sample.predictors, rows.drop(columns="target"))
    assert result.cohort.alternative_counts.tolist() == (~rows.duplicated()).tolist()
    assert result.cohort.coded_gaps == {}
    for kind, words in {
        "exact_copies": "599 distinct rows",
        "repeated_patients": "1,625 rows are 303 patients",
        "conflicting_outcomes": "296 patients",
        "inverted_label": "inverted in 1,328",
    }.items():
        (finding,) = found(result, kind)
        assert words in finding["message"]
        assert "as published" in finding["action"]


def test_gaps_reveal_the_site_and_outcome_across_four_hospitals():
    (finding,) = found(bundled("four_hospitals"), "informative_gaps")
    auc = float(finding["message"].split("the outcome (ROC-AUC ")[1][:4])
    assert auc == pytest.approx(0.75, abs=0.02)
    assert "the site 'Switzerland'" in finding["message"]


def test_an_inverted_label_stops_the_run_until_the_given_line_is_written():
    message = stops(prepared(raw("kaggle_1025"), "positive = 1", "target"))
    assert "inverted" in message
    assert "`positive = 0` under [data] in study.toml, line 4" in message
    result = prepared(raw("kaggle_1025"), "positive = 0", "target")
    assert not stops(result)
    assert (len(result.cohort.sample), result.cohort.sample.outcome.sum()) == (302, 138)
    assert result.cohort.coded_gaps == {"ca": [4], "thal": [0]}
    assert result.cohort.sample.predictors.isna().sum().sum() == 6


@pytest.mark.parametrize("dropped", [[], ["oldpeak"], ["chol"], ["age", "sex", "cp"]])
def test_patients_are_known_by_values_alone(dropped):
    frame = raw("kaggle_303").sample(80, random_state=0).drop(columns=dropped)
    frame["thal"] = frame["thal"].map({1: "F", 2: "N", 3: "R"})
    hidden = frame.iloc[:, ::-1].set_axis([f"v{n}" for n in range(frame.shape[1])], axis=1)
    result = prepared(hidden, outcome="v0")
    assert "Its 80 rows are" in found(result, "known_dataset")[0]["message"]
    mapping = "'v1' is thal ('N' = normal, 'F' = fixed defect, 'R' = reversible defect)"
    assert mapping in found(result, "code_mapping")[0]["message"]
    assert "inverted" in stops(result)


def test_statlog_is_part_of_cleveland():
    result = prepared(raw("statlog"), outcome="Heart Disease")
    message = found(result, "known_dataset")[0]["message"]
    assert "270 known Cleveland patients: part of Cleveland" in message
    assert not stops(result)


def test_the_four_hospitals_file_loses_its_two_copies_and_its_zeros():
    result = prepared(raw("uci_four_hospitals"), "positive = [1, 2, 3, 4]", "num")
    assert (len(result.cohort.sample), result.cohort.sample.outcome.sum()) == (918, 508)
    assert result.cohort.sample.patient is None
    assert result.cohort.coded_gaps == {"trestbps": [0], "chol": [0]}


def test_stacked_opposite_labels_stop_the_run_in_any_order():
    stacked = bundled_tables()["paper_ensembles_rows"].sample(frac=1, random_state=0)
    result = prepared(stacked, outcome="target")
    assert "inverted in 1,328 of 1,625" in stops(result)
    assert result.flow["remaining"].tolist()[-2:] == [599, 303]
    assert found(result, "mixed_codings")


def test_shuffled_labels_and_other_outcomes_are_not_called_inverted():
    frame = cleveland()
    shuffled = np.random.default_rng(0).permutation(frame["disease"])
    assert not stops(prepared(frame.assign(disease=shuffled), outcome="disease"))
    assert not found(prepared(frame, outcome="exang"), "label_disagreement")


def test_capped_measurements_are_still_known():
    frame = cleveland().assign(chol=lambda rows: rows["chol"].clip(upper=300))
    message = found(prepared(frame, outcome="disease"), "known_dataset")[0]["message"]
    assert "303 known Cleveland patients" in message
    assert f"altered in {(cleveland()['chol'] > 300).sum()} rows" in message


def test_strangers_with_clevelands_values_are_not_known():
    random = np.random.default_rng(0)
    frame = cleveland().apply(lambda column: random.choice(column, 3000), axis=0)
    result = prepared(frame, outcome="disease")
    assert not found(result, "known_dataset")
    assert len(result.cohort.sample) == 3000
    mixed = prepared(pd.concat([frame.head(500), cleveland().head(60)]), outcome="disease")
    assert "60 rows are 60 known" in found(mixed, "known_dataset")[0]["message"]


@pytest.mark.parametrize(
    ("name", "remaining", "files"),
    [
        ("four_hospitals", [920, 920, 918, 918], 1),
        ("cleveland", [920, 918, 303, 303], 1),
        ("paper_nested", [303, 303], 1),
        ("paper_ensembles", [303, 1328, 1625, 1625], 3),
    ],
)
def test_the_flow_of_a_bundled_study_starts_at_its_raw_files(name, remaining, files):
    result = bundled(name)
    assert (result.flow["remaining"].tolist(), len(result.bundled_files)) == (remaining, files)
    assert result.flow["step"].str.contains("172 of cholesterol").any() == (remaining[-1] == 918)
    assert result.flow["removed"].sum() == max(remaining) - remaining[-1]
