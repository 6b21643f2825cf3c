"""`heart predict`, risk.sql in three engines and the calculator give one risk."""

import os
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlalchemy

from heart_assets.reporting.release import sql_imputation
from heart_assets.workflow.release_files import release_files
from heart_assets_tests.browser import CHROMIUM, open_browser
from heart_assets_tests.platform.test_postgres import INITDB, postgres  # noqa: F401
from heart_assets_tests.releases import examples
from heart_assets_tests.releases.examples import PAIN, PRESSURE, final_model, patients, released

SCORE = """1 / (1 + exp(-(-4 + 0.05 * least(age, 80) - (age between 40 and 50)::int / 2 + case
when coalesce(pain, 'none') in ('none', 'it''s <b>mild</b>') and not age > 70 then 0
when pain is not null or age <> 55 then log10(age) ^ 2 / 4 else greatest(0.1, null) end)))"""
CHAINED = 'missing_data = "chained"'
TYPE_AND_READ = """(rows) => rows.map((row) => {
    row.forEach((cell, at) => { document.getElementById(`x${at}`).value = cell; });
    document.getElementById("patient").dispatchEvent(new Event("input"));
    if (document.getElementById("answer").hidden) return null;
    const found = assess(form, fields.map((field, at) => read(field, row[at]).value));
    const shown = Number(document.getElementById("risk").dataset.value);
    return [shown, ...found.interval, ...found.risks.slice(1), ...found.contributions];
})"""


@pytest.fixture(scope="module")
def cases():
    """By name: the new patients, what `heart predict` gives them, and the release's files."""
    new = patients(1000, 1, missing=0.1)[0].predictors
    new.loc[:4, "age"] = [99, 5, 400, 110, 25]  # a code for missing, far values, unusual ones
    new.loc[5, PAIN], new.loc[6, "select"], new.loc[7] = "unheard of", 7, np.nan

    def release(learner, kind="binary", **options):
        sample = patients(400, 0, kind)[0]
        sample.predictors.loc[:2, PAIN] = "a rare one"
        return released(final_model(learner, sample, kind, **options))

    releases = {
        "logistic": release("logistic_regression", models='scaling = "min_max"'),
        "splines": release("spline_regression", models='missing_data = "indicator"'),
        "chained": release("elastic_net", models=CHAINED),
        "score": release("recalibration", formula=examples.sql_score(SCORE)),
        "cox": release("cox", "timed", models=CHAINED),
        "competing": release("spline_cox", "competing"),
    }
    frozen = examples.release_score(releases["competing"])
    releases["updated"] = release("recalibration", "competing", formula=frozen)
    frozen = examples.release_score(releases["chained"])
    releases["chained twice"] = release("recalibration", formula=frozen, models=CHAINED)
    found = {}
    for name, each in releases.items():
        expected = examples.scored(each, new, explain=True)
        assert 800 < expected["risk"].count() < 1000
        numbers = expected.select_dtypes(float)
        found[name] = numbers, release_files(each, examples.study_of())[0]
    return new.rename_axis("id").reset_index(), found


def assert_sql_agrees(cases, run):
    for name, (expected, files) in cases[1].items():
        found = run(files["risk.sql"]).set_index("id").sort_index()
        risks = [each for each in expected if each in found]
        assert list(found) == [*cases[0].columns[1:], *risks, "release"]
        assert len(risks) == {"cox": 2, "competing": 3, "updated": 3}.get(name, 1)
        np.testing.assert_allclose(
            found[risks].astype(float), expected[risks], 0, 1e-9, err_msg=name
        )


def test_duckdb_agrees(cases):
    with duckdb.connect() as connection:
        connection.register("patients", cases[0])
        assert_sql_agrees(cases, lambda sql: connection.execute(sql).df())


@pytest.mark.parametrize("as_text", [False, True])
def test_sqlite_agrees_also_on_a_table_imported_as_text(cases, as_text):
    table = cases[0].copy()
    if as_text:
        table[PRESSURE] = table[PRESSURE].map(repr).replace("nan", "")
        table["age"] = table["age"].map(repr).replace({"nan": "NA", "400.0": "old"})
    with closing(sqlite3.connect(":memory:")) as connection:
        table.to_sql("patients", connection, index=False)
        assert_sql_agrees(cases, lambda sql: pd.read_sql(sql, connection))


@pytest.mark.skipif(not INITDB, reason="needs a PostgreSQL server")
def test_postgresql_agrees(cases, postgres):  # noqa: F811
    engine = sqlalchemy.create_engine(os.environ["DAGSTER_POSTGRES_URL"])
    cases[0].to_sql("patients", engine, index=False)
    with closing(engine.raw_connection()) as connection:
        cursor = connection.cursor()

        def run(sql):
            cursor.execute(sql)
            return pd.DataFrame(cursor.fetchall(), columns=[each[0] for each in cursor.description])

        assert_sql_agrees(cases, run)
    engine.dispose()


def as_typed(field, value):
    if pd.isna(value) or field["usual"]:
        return "" if pd.isna(value) else repr(value)
    return str(field["levels"].index(value)) if value in field["levels"] else "other"


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_calculator_agrees_works_by_keyboard_and_sends_nothing(cases, tmp_path):
    events = []
    with open_browser() as browser:
        page = browser.new_page(offline=True, viewport={"width": 390, "height": 800})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happened: events.append(happened))
        page.on("request", lambda sent: sent.is_navigation_request() or events.append(sent.url))
        for name, (expected, files) in reversed(cases[1].items()):
            (file := tmp_path / f"{name}.html").write_text(files["calculator.html"], "utf-8")
            page.goto(file.as_uri())
            fields, rows = page.evaluate("fields"), cases[0].to_dict("records")
            typed = [[as_typed(field, row[field["name"]]) for field in fields] for row in rows]
            expected = expected.drop(columns="contribution_baseline")
            blank = [np.nan] * expected.shape[1]
            found = [row or blank for row in page.evaluate(TYPE_AND_READ, typed)]
            np.testing.assert_allclose(found, expected, 0, 1e-9, err_msg=name)
        page.goto(file.as_uri())
        for keys in ("110", "s"):
            page.keyboard.press("Tab")
            page.keyboard.type(keys)
        page.keyboard.press("Enter")
        text, marked = page.inner_text("body"), page.locator("#people .event").count()
        risk = float(page.get_attribute("#risk", "data-value"))
        assert page.get_by_label(PRESSURE).input_value() == ""
        assert not page.evaluate("document.documentElement.scrollWidth > innerWidth")
        assert page.evaluate("localStorage.length + sessionStorage.length + location.search") == "0"
        browser.close()
    assert (events, marked) == ([], round(100 * risk))
    for words in (
        "less sure: age.",
        "filled in: select as",
        "95% interval",
        "not a medical device",
    ):
        assert words in text


@pytest.mark.parametrize(
    ("sql", "reason"),
    [("round(age) / 200", "the function round"), ("(pain > 'n')::int / 3 + age / 999", "text")],
)
def test_a_score_that_engines_may_compute_differently_gets_no_sql(sql, reason):
    model = final_model("recalibration", patients(200, 0)[0], formula=examples.sql_score(sql))
    files, notes = release_files(released(model), examples.study_of())
    assert sorted(files) == ["model_card.html", "test_patients.csv"]
    assert f"the score old uses {reason}" in notes[0]


def test_the_sql_of_a_wide_chained_model_says_that_it_needs_every_value(monkeypatch):
    monkeypatch.setattr(sql_imputation, "MOST_COLUMNS", 5)
    sample = patients(200, 0)[0]
    release = released(final_model("logistic_regression", sample, models=CHAINED))
    files, notes = release_files(release, examples.study_of())
    assert notes[0].startswith("risk.sql gives no risk where a value must be imputed")
    with closing(sqlite3.connect(":memory:")) as connection:
        sample.predictors.to_sql("patients", connection, index=False)
        found = pd.read_sql(files["risk.sql"], connection)["risk"]
    expected = examples.scored(release, sample.predictors)
    np.testing.assert_allclose(found, expected["risk"].mask(expected["imputed"] != ""), 0, 1e-9)
