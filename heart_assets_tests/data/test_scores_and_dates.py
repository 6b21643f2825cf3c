"""Existing scores and dates, from a file to the folds."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from heart_assets.audit.preparation import prepare
from heart_assets.cli.main import main
from heart_assets.errors import HeartError, InputError
from heart_assets.reading import read_table
from heart_assets.reading.cleaning import clean
from heart_assets.reading.dates import parse_dates
from heart_assets.reading.source import SourceTable
from heart_assets.science.schemes.registry import outer_folds
from heart_assets.study import load_study
from heart_assets.warehouse.expressions import evaluate
from heart_assets_tests.platform.support import cohort_frame
from heart_assets_tests.results.studies import make_cohort, make_study

DAYS = pd.to_datetime(["2019-01-02", "2021-12-31", "1998-05-13"])


def dates(*cells):
    return parse_dates(SourceTable.from_frame(pd.DataFrame({"day": cells}), "a.csv"), "day")


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y %H:%M",
        "%Y%m%d",
        "%d %b %Y",
        "%B %d, %Y",
        "%d%b%Y",
        "%d-%b-%y",
        "%Y-%m-%dT%H:%M:%SZ",
    ],
)
def test_dates_are_read_in_the_usual_spellings(spelling):
    found = dates(*DAYS.strftime(spelling), None)
    np.testing.assert_array_equal(found[:3], DAYS.to_numpy("datetime64[D]"))
    assert np.isnat(found[3])


def test_dates_as_numbers_or_timestamps():
    assert dates(1995, 43467).astype(str).tolist() == ["1995-01-01", "2019-01-02"]
    np.testing.assert_array_equal(dates(*DAYS), DAYS.to_numpy("datetime64[D]"))


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("03/04/2020", "day or the month first"),
        ("2020-02-30", "not a date"),
        ("soon", "not a date"),
    ],
)
def test_a_doubtful_date_is_refused_with_its_place(cell, message):
    with pytest.raises(InputError, match=f"a.csv, line 2, column 'day'.*{message}"):
        dates("01/01/2020", cell)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["21-03-30", "22-11-02", "20-07-15"], "two-digit year"),
        (["21 Mar 30", "22 Nov 02"], "two-digit year"),
        (["98/05/13", "99/01/30"], "two-digit year"),
        (["13/03/67", "25/03/71"], "this century or the last"),
        ([21000, 21500], "no known day"),
    ],
)
def test_dates_that_could_be_put_in_the_wrong_order_or_year_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        dates(*cells)


@pytest.mark.parametrize("spelling", ["%d/%m/%y", "%m-%d-%y", "%d-%b-%y"])
@pytest.mark.parametrize("start", ["1997", "2018"])
def test_a_two_digit_year_is_read_in_last_place(spelling, start):
    days = pd.date_range(start, periods=200, freq="11D")
    np.testing.assert_array_equal(dates(*days.strftime(spelling)), days.to_numpy("datetime64[D]"))


def test_a_period_is_trained_on_earlier_rows_of_other_patients():
    cohort, random = make_cohort(600)[0], np.random.default_rng(0)
    date, patient = random.choice(cohort.date[:90], 600), random.integers(0, 900, 600)
    date[:7] = np.datetime64("NaT")
    cohort = replace(cohort, date=date, sample=replace(cohort.sample, patient=patient))
    folds = outer_folds(cohort, make_study('date = "day"', 'scheme = "temporal"'))
    assert len(folds) == 5
    for fold in folds:
        assert date[fold.train].max() < date[fold.test].min()
        assert not set(patient[fold.train]) & set(patient[fold.test])


def with_score(sql):
    study = make_study(more=f"[scores.old]\nsql = '''{sql}'''")
    source = SourceTable.from_frame(cohort_frame().rename(columns={"event": "died"}), "a.csv")
    return prepare(study, clean(source, study), []).cohort


def test_a_score_reads_numbers_and_levels_and_may_be_null():
    scores = with_score("""case when "GROUP" <> 'a' then age / 200 end""").comparators["old"]
    frame = cohort_frame()
    np.testing.assert_allclose(scores, (frame["age"] / 200).where(frame["group"] != "a"))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("case when urea > 7 then 0.3 else 0.1 end", [0.3, np.nan]),
        ("greatest(urea, 1) / 100", [0.09, np.nan]),
        ("coalesce(UREA, 5) / 100", [0.09, 0.05]),
        ("case when urea is null then 0.2 else urea / 100 end", [0.09, 0.2]),
    ],
)
def test_a_missing_value_gives_no_score_unless_the_expression_provides_for_it(sql, expected):
    np.testing.assert_allclose(evaluate(sql, pd.DataFrame({"urea": [9, np.nan]})), expected)


@pytest.mark.parametrize("test", ["\"group\" in ('a', 'rare')", "upper(\"group\") = 'A'"])
def test_a_score_may_name_a_level_that_the_cohort_lacks(test):
    scores = with_score(f"case when {test} then 0.3 else 0.1 end").comparators["old"]
    np.testing.assert_allclose(scores, np.where(cohort_frame()["group"] == "a", 0.3, 0.1))


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("died / 2", "cannot read 'died'"),
        ("agee / 100", "Did you mean 'age'"),
        ("age", "line 1: the score 'old' is .* from 0 to 1"),
        ("age / max(age)", "one patient's columns alone"),
        ("age / 200 * random()", "one patient's columns alone"),
        ("age / (select 200)", "one patient's columns alone"),
        ("age / 200; select 1", "scores.old.sql"),
        ("case \"group\" when 'first' then 0.2 else 0.1 end", "'group' is never 'first'"),
        ("(\"group\" in ('a', 'B'))::int / 2", "never 'B'. Its values are 'a', 'b'"),
        ("age +", "scores.old.sql"),
    ],
)
def test_a_wrong_score_is_explained(sql, message):
    with pytest.raises(HeartError, match=message):
        with_score(sql)


def with_comparator(value):
    study, frame = make_study('comparators = "score"'), cohort_frame()
    frame = frame.rename(columns={"event": "died"}).assign(score=0.2 + frame["age"] / 1000)
    frame.loc[1, "score"] = value
    return prepare(study, clean(SourceTable.from_frame(frame, "a.csv"), study), []).cohort


@pytest.mark.parametrize("value", [35, -0.1])
def test_a_comparator_must_be_a_risk(value):
    with pytest.raises(InputError, match=r"line 2: the score 'score' is .* must be a risk"):
        with_comparator(value)


def test_a_comparator_may_lack_a_value():
    assert with_comparator(np.nan).comparators["score"].isna().sum() == 1


def test_init_takes_a_file_of_only_a_score_a_date_and_an_outcome(heart_home, tmp_path):
    random = np.random.default_rng(0)
    risk = random.choice([0.1, 0.3, 0.6], 300)
    frame = pd.DataFrame({"Old risk": risk, "died": (random.random(300) < risk) * 1})
    for name, options in (("bare", []), ("dated", ["--date", "year"])):
        file = tmp_path / f"{name}.csv"
        frame.to_csv(file, index=False)
        assert main(["init", str(file), "--outcome", "died", "--score", "old risk", *options]) == 0
        study = load_study(heart_home / "studies" / f"{name}.toml")
        folds = outer_folds(prepare(study, clean(read_table(file), study), []).cohort, study)
        assert [len(fold.test) for fold in folds] == ([100] * 3 if options else [300])
        frame["year"] = 2020 + np.arange(300) // 100
