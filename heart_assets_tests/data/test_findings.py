"""Values, leaks, sites and external files, and what a study does about each."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu
from sklearn.metrics import roc_auc_score

from heart_assets.audit.checks import CHECKS
from heart_assets.audit.leaks import roc_auc
from heart_assets.errors import InputError
from heart_assets.tables import COHORT_COLUMNS, COHORT_FLOW, FINDINGS
from heart_assets_tests.data.examples import found, patients, prepared, stops, yes_no_patients


def with_value(name, value, frame=None):
    frame = patients() if frame is None else frame
    frame.loc[10:14, name] = value
    return frame


def test_a_clean_cohort_passes_every_check():
    result = prepared(patients())
    assert list(result.checks) == list(CHECKS)
    assert all(check.passed and not check.blocking for check in result.checks.values())
    assert list(result.findings) == list(FINDINGS.columns)
    assert list(result.flow) == list(COHORT_FLOW.columns)
    assert list(result.columns) == list(COHORT_COLUMNS.columns)
    assert result.cohort.alternative_counts is None


@pytest.mark.parametrize(
    ("name", "code"), [("age", 999), ("bmi", 0), ("platelets", -1), ("stage", 99), ("stage", -9)]
)
def test_a_clear_code_becomes_missing(name, code):
    result = prepared(with_value(name, code))
    assert result.cohort.coded_gaps == {name: [code]}
    assert result.cohort.sample.predictors[name].isna().sum() == 5
    assert found(result, "coded_gaps")[0]["examples"].startswith("0.csv, line 11, line 12")


def test_real_values_that_look_like_codes_stay():
    random = np.random.default_rng(0)
    frame = with_value("age", 99, with_value("platelets", 99, with_value("marker", -1)))
    frame["dose"] = np.where(random.random(200) < 0.5, 0, random.integers(100, 200, 200))
    frame["change"] = random.integers(-1, 2, 200)
    frame["delay"] = np.append(random.lognormal(4, 0.8, 199).round().clip(max=600), 999)
    assert prepared(frame).cohort.coded_gaps == {}
    assert prepared(with_value("age", 999), 'keep = "age"').cohort.coded_gaps == {}


def test_impossible_values_outliers_and_gaps_are_counted():
    frame = with_value("age", 430, with_value("sodium", np.nan))
    result = prepared(frame)
    assert found(result, "impossible_values")[0]["rows"] == 5
    assert found(result, "missing_values")[0]["rows"] == 5
    numbers = frame[["age", "bmi", "sodium", "platelets", "marker"]]
    low, high = numbers.quantile(0.25), numbers.quantile(0.75)
    outside = (numbers < low - 1.5 * (high - low)) | (numbers > high + 1.5 * (high - low))
    assert found(result, "outliers")[0]["rows"] == outside.any(axis=1).sum()
    assert result.cohort.sample.predictors["age"].max() == 430


LEAKS = {
    "copy": lambda event, random: 1 - event,
    "number": lambda event, random: event * 9 + random.normal(size=len(event)),
    "levels": lambda event, random: np.where(event, random.choice(["a", "c"], len(event)), "b"),
    "gaps": lambda event, random: np.where(event, random.normal(size=len(event)), np.nan),
}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_stops_the_run_until_either_given_line_is_written(kind):
    frame = patients()
    frame['x"y'] = LEAKS[kind](frame["event"], np.random.default_rng(0))
    message = stops(prepared(frame, 'exclude = ["bmi"]'))
    exclude, keep = message.split("`")[1::2]
    assert exclude == r'exclude = ["bmi", "x\"y"]'
    assert "study.toml, line 4" in message
    for line, kept in ((exclude, False), (keep, True)):
        result = prepared(frame, line)
        assert not stops(result)
        assert ('x"y' in result.cohort.sample.predictors) == kept


def test_strong_predictors_and_many_levels_are_no_leak():
    frame, random = patients(400), np.random.default_rng(0)
    frame["test"] = np.where(random.random(400) < 0.94, frame["event"], 1 - frame["event"])
    frame["troponin"] = frame["event"] * 2.5 + random.normal(size=400)
    frame["ward"] = random.integers(300, size=400)
    assert not stops(prepared(frame, 'categorical = "ward"'))


def test_gaps_that_follow_the_outcome_are_told_from_gaps_at_random():
    frame, draw = patients(400), np.random.default_rng(0).random(400)
    telling = frame.assign(bmi=frame["bmi"].mask(draw < 0.1 + 0.5 * frame["event"]))
    assert "the outcome" in found(prepared(telling), "informative_gaps")[0]["message"]
    assert not found(prepared(frame.assign(bmi=frame["bmi"].mask(draw < 0.3))), "informative_gaps")


def test_roc_auc_and_its_p_value_match_the_libraries():
    frame = patients()
    score, event = frame["age"].to_numpy(), frame["event"].to_numpy() == 1
    test = mannwhitneyu(score[event], score[~event], use_continuity=False)
    expected = (roc_auc_score(event, score), test.pvalue)
    assert roc_auc(score, event) == pytest.approx(expected, rel=1e-9, abs=0)


def test_sites_and_subgroups():
    frame = patients().assign(centre=np.resize([1, 2, np.nan, 2], 200))
    lines = 'site = "centre"\nexclude = "stage"\n[evaluation]\nsubgroups = ["Stage", "centre"]'
    result = prepared(frame, lines)
    assert result.cohort.site[:3].tolist() == ["1", "2", "(not recorded)"]
    assert list(result.cohort.subgroups) == ["stage", "centre"]
    assert found(result, "missing_site")[0]["rows"] == 50


def test_an_external_file_is_read_in_the_training_terms_without_training_patients():
    training, new = with_value("age", 999), with_value("age", 999, patients(60, seed=1))
    seen_before = training.iloc[20:30].assign(sex=lambda rows: rows["sex"].iloc[::-1].to_numpy())
    later = pd.concat([new, seen_before, new.head(1)])
    later = later.assign(sex=later["sex"].str.upper()).rename(columns=str.title).iloc[:, ::-1]
    result = prepared(training, external=later)
    sample = result.external["later.csv"].sample
    expected = new.drop(columns="event").assign(age=new["age"].replace(999, np.nan))
    pd.testing.assert_frame_equal(sample.predictors, expected)
    assert sample.outcome.tolist() == new["event"].tolist()
    assert found(result, "external_overlap")[0]["rows"] == 10


def test_an_external_file_of_training_patients_is_not_scored():
    result = prepared(patients(), external=patients().head(50))
    assert result.external == {}
    assert "nothing of the file is scored" in found(result, "external_overlap")[0]["action"]


def test_external_lookalikes_stay_unless_they_have_a_training_id():
    training = yes_no_patients(500, 5).assign(mrn=np.arange(500) + 7000)
    later = yes_no_patients(100, 5, seed=1).assign(mrn=np.arange(100) + 7490)
    assert len(prepared(training, external=later).external["later.csv"].sample) == 90


def test_an_external_file_from_later_years_can_be_kept():
    training = patients().assign(year=np.resize(np.arange(2000, 2010), 200))
    later = patients(60, seed=1).assign(year=np.resize([2015, 2016], 60))
    keep = stops(prepared(training, external=later)).split("`")[3]
    assert not stops(prepared(training, keep, external=later))


def test_an_external_file_in_other_codes_is_refused():
    later = patients(60, seed=1)
    assert "training held 'female', 'male'" in stops(
        prepared(patients(), external=later.assign(sex=later["sex"] == "male"))
    )
    with pytest.raises(InputError, match=r"later.csv, line \d+, column 'event': 2 is not"):
        prepared(patients(), external=later.assign(event=later["event"] + 1))
    with pytest.raises(InputError, match=r"later.csv: lacks the column 'bmi'"):
        prepared(patients(), external=later.drop(columns="bmi"))


@pytest.mark.parametrize("name", ["sysbp", "Heart rate", "resp_rate", "MAP"])
def test_a_vital_sign_of_zero_is_kept_and_said(name):
    values = np.random.default_rng(0).integers(40, 90, 200)
    frame = with_value(name, 0, patients().assign(**{name: values}))
    result = prepared(frame)
    assert result.cohort.coded_gaps == {}
    assert (result.cohort.sample.predictors[name] == 0).sum() == 5
    assert not found(result, "impossible_values")
    (finding,) = found(result, "zero_values")
    declared = prepared(frame, f"missing = {{ {finding['action'].split('`')[1]} }}")
    assert declared.cohort.coded_gaps == {name: [0]}
    assert not found(declared, "zero_values")
    assert not found(prepared(frame, f'keep = "{name}"'), "zero_values")
