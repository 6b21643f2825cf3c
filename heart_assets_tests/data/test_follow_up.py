"""Reading and auditing the follow-up of a time-to-event study."""

import numpy as np
import pandas as pd
import pytest

from heart_assets.audit.preparation import prepare
from heart_assets.errors import InputError, StudyError
from heart_assets.reading.cleaning import clean
from heart_assets.reading.source import SourceTable
from heart_assets.science.outcomes.horizons import horizon_words
from heart_assets.simulated import simulated_cohort
from heart_assets_tests.results.studies import make_study

DATA = simulated_cohort(400).drop(columns="true_risk").rename(columns={"status": "died"})
KEYS = 'time = "days"\nhorizon = 1826\ncompeting = 2\n'


def prepared(frame, keys=KEYS, external=(), validation=""):
    study = make_study(keys, validation)
    files = [SourceTable.from_frame(each, "later.csv") for each in external]
    return prepare(study, clean(SourceTable.from_frame(frame, "cohort.csv"), study), files)


def faults(*given, **more):
    found = prepared(*given, **more).findings.query("severity != 'info'")
    return {row.kind: f"{row.severity}: {row.message} {row.action}" for row in found.itertuples()}


def with_time(value):
    return DATA.assign(days=DATA["days"].astype(object).mask(DATA.index == 4, value))


def test_a_sound_cohort_has_no_fault_and_keeps_its_times():
    assert faults(DATA) == {}
    words = DATA.assign(died=DATA["died"].map({0: "alive", 1: "dead", 2: "transplant"}))
    sample = prepared(words, KEYS.replace("= 2\n", '= "transplant"\n')).cohort.sample
    assert "days" not in sample.predictors
    np.testing.assert_array_equal(sample.follow_up.status, DATA["died"])
    np.testing.assert_array_equal(sample.outcome, (DATA["died"] == 1) & (DATA["days"] <= 1826))


@pytest.mark.parametrize(("value", "problem"), [(-3, "-3 is negative"), ("soon", "not a number")])
def test_a_wrong_time_is_refused_with_its_place(value, problem):
    with pytest.raises(InputError, match=f"cohort.csv, line 5, column 'days'.*{problem}"):
        prepared(with_time(value))


def test_a_missing_time_is_left_out_and_a_time_of_zero_is_kept():
    assert "no value in 1 of 400" in faults(with_time(np.nan))["missing_time"]
    assert prepared(with_time(np.nan)).flow["remaining"].tolist() == [400, 400, 399, 399, 399]
    assert "is 0 in 1 of 400" in faults(with_time(0))["zero_time"]


def test_a_horizon_that_too_few_reach():
    cut = DATA.assign(days=DATA["days"].clip(upper=1826))
    assert "error: Nobody" in (message := faults(cut)["short_follow_up"])
    assert "cut at exactly the horizon" in message
    assert (
        "External file later.csv: Nobody"
        in faults(
            DATA, external=[cut.assign(noise=0.5, marker=5.0, age=cut["age"][::-1].to_numpy())]
        )["short_follow_up"]
    )
    few = simulated_cohort(400, censored=0.75).rename(columns={"status": "died"})
    assert "warning: Few patients reach" in faults(few.drop(columns="true_risk"))["short_follow_up"]


def test_censoring_that_a_predictor_explains():
    leaves = (DATA["noise"] > 0.5) & (DATA["days"] > 400)
    early = DATA.assign(days=DATA["days"].mask(leaves, 400), died=DATA["died"].mask(leaves, 0))
    assert "above all 'noise'" in faults(early)["explained_censoring"]


def test_the_heart_failure_file_has_explained_censoring(reference_data):
    data = pd.read_csv(reference_data / "survival" / "heart_failure_clinical_records.csv")
    keys = 'time = "time"\nhorizon = 180'
    assert "explained_censoring" in faults(data.rename(columns={"DEATH_EVENT": "died"}), keys)


@pytest.mark.parametrize("name", ["followup_months", "x17"])
def test_a_second_time_stops_the_study(name):
    message = faults(DATA.assign(**{name: (DATA["days"] / 30).round()}))["follow_up"]
    assert message.startswith("error")
    assert "heart init" not in message


def test_a_binary_study_with_follow_up_is_told_the_command():
    message = faults(DATA, "positive = 1")["follow_up"]
    assert "(heart init FILE --outcome died --time days --horizon N)" in message


def test_rows_that_end_at_other_times_are_no_copies():
    again = DATA[:30]
    assert len(prepared(pd.concat([DATA, again])).cohort.sample) == 400
    assert (
        len(prepared(pd.concat([DATA, again.assign(days=again["days"] + 9)])).cohort.sample) == 430
    )


def test_the_keys_must_agree_with_each_other_and_the_file():
    assert "censored_values" in faults(DATA, KEYS.replace("competing = 2", "positive = 1"))
    for keys, message in (
        ('time = "days"', "needs a `horizon`"),
        ("horizon = 5", "need the column `time`"),
        (KEYS.replace("1826", "0"), "greater than 0"),
        (KEYS.replace("= 2\n", "= 7\n"), "line 6: data.competing.*never holds 7"),
        (KEYS + "positive = [1, 2]", "cannot mark both"),
    ):
        with pytest.raises(StudyError, match=message):
            prepared(DATA, keys)


@pytest.mark.parametrize(
    ("keys", "horizon", "words"),
    [
        ('time = "fu_days"', 1826, "five years"),
        ('time = "days"', 180, "180 days"),
        ('time = "SurvMonths"', 12, "one year"),
        ('time = "t"\ntime_unit = "years"', 2.5, "2.5 years"),
        ('time = "time"', 180, "“time” = 180"),
    ],
)
def test_a_horizon_in_words(keys, horizon, words):
    assert horizon_words(make_study(f"{keys}\nhorizon = {horizon}").data, horizon) == words
