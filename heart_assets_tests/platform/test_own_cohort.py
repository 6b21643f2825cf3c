"""One study with all that a user's cohort may bring: odd names, sites, a comparator, more files."""

import csv

import numpy as np
import pytest

from heart_assets.home import Home
from heart_assets_tests.platform.support import cohort_frame, heart, query, write_study

SQL_NAME, SCRIPT = 'x"; drop table metrics; --', "<script>alert(1)</script>"
STUDY = """
[data]
files = ["own.csv"]
external = ["later.csv"]
outcome = "event"
id = "patient"
site = "hospital"
comparators = ["=old"]

[validation]
scheme = "leave_one_site_out"
inner_folds = 2

[models]
names = ["logistic_regression", "lightgbm"]
lightgbm = {{ tuning = "fixed", fixed.n_estimators = 5 }}

[evaluation]
bootstrap = 100
subgroups = ["Outcome"]
"""


def rows(count, seed):
    frame, random = cohort_frame(count, seed), np.random.default_rng(seed)
    frame["group"] = frame["group"].map({"a": "=1+1", "b": SCRIPT, "c": "$\\x{"})
    frame["patient"] = [f"p{seed}-{row // 2}" for row in range(count)]
    frame["hospital"] = np.repeat(["North", SCRIPT, "=2+2"], count // 3)
    frame["=old"] = (1 / (1 + np.exp(-frame["marker"] - random.normal(size=count)))).round(3)
    return frame.rename(columns={"age": SQL_NAME, "marker": "年齢 [a,b]", "group": "Outcome"})


@pytest.fixture(scope="module")
def own_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("own")
    study = write_study(home, "own", STUDY, rows(300, 0))
    rows(90, 1).to_csv(study.with_name("later.csv"), index=False)
    heart(home, "run", "own")
    return home


def test_the_whole_study(own_home):
    columns = [row[0] for row in query(own_home, "describe cohorts.own")]
    assert columns[:5] == ["row_id", "outcome", SQL_NAME, "年齢 [a,b]", "Outcome_"]
    models = [("=old",), ("lightgbm",), ("logistic_regression",)]
    for table in ("predictions", "metrics", "external_predictions"):
        assert query(own_home, f"select distinct model from {table} order by all") == models
    assert query(own_home, "select count(*) from external_predictions") == [(270,)]
    assert query(own_home, "from fold_importance where predictor = '=old'") == []
    assert query(own_home, "select distinct test from comparisons where decides") == [("site_t",)]

    report = Home(own_home).report("own")
    assert SCRIPT not in report.read_text()
    for file in report.parent.glob("tables/*.csv"):
        cells = [cell for row in csv.reader(file.read_text().splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith("=")], file

    later = Home(own_home).studies / "later.csv"
    scored = heart(own_home, "predict", "own", later, "--model", "lightgbm").stdout
    risks = [float(row["risk"]) for row in csv.DictReader(scored.splitlines())]
    stored = "select risk from external_predictions where model = 'lightgbm' order by row_id"
    assert risks == pytest.approx([risk for (risk,) in query(own_home, stored)])
