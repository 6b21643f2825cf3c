"""A release's life, by the commands: exported, used with no home, monitored, and updated."""

import io
import json
import shutil
from pathlib import Path

import dagster as dg
import numpy as np
import pandas as pd
import pytest

from heart_assets import export, predict
from heart_assets.errors import InputError, StudyError
from heart_assets.home import Home
from heart_assets.orchestration.instance import open_instance
from heart_assets.reading.releases import Release, read_release
from heart_assets.workflow import exporting
from heart_assets_tests.platform.support import cohort_frame, heart, query, write_study
from heart_assets_tests.releases.examples import final_model, patients

pytestmark = pytest.mark.filterwarnings("ignore:.*(better than chance|it is built on)")
WATCH = """
[data]
files = ["{name}.csv"]
outcome = "event"
date = "seen"
[labels]
group.levels = {{ a = "first", z = "old code" }}
[validation]
folds = 2
repeats = 1
[models]
names = ["recalibration"]
bootstrap_refits = 0
[scores.frozen]
release = "frozen"
[evaluation]
bootstrap = 100
permutations = 0
sensitivity = false
"""


@pytest.fixture(scope="module")
def release(finished_home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases") / "first"
    heart(finished_home, "export", "small", folder, "--model", "logistic_regression")
    return folder


def assert_expected_risks(folder):
    scored = predict(folder, pd.read_csv(folder / "test_patients.csv"))
    expected = scored.filter(like="expected_")
    assert expected["expected_risk"].count() >= 16
    found = scored[expected.columns.str.removeprefix("expected_")]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ["release_1_binary", "release_1_competing_update"])
def test_a_release_of_an_earlier_version_gives_the_risks_that_it_gave(name):
    assert_expected_risks(Path(__file__).with_name("stored") / name)


def test_a_release_scores_as_its_study_does_with_no_home(release, finished_home, heart_home):
    file = Home(finished_home).studies / "small.csv"
    found = pd.read_csv(
        io.StringIO(heart(heart_home, "predict", release, file, "--explain").stdout)
    )
    own = predict("small", file, model="logistic_regression", explain=True, home=finished_home)
    numbers = list(own.select_dtypes(float))
    assert {"risk", "risk_low", "risk_high", "contribution_age"} < set(numbers)
    np.testing.assert_allclose(found[numbers], own[numbers], atol=1e-12)
    assert not heart_home.exists()
    again = export("small", heart_home, model="logistic_regression", home=finished_home)
    assert set(found["release"]) == {again}
    assert_expected_risks(release)
    [(auc,)] = query(
        finished_home,
        "select mean from metrics where model = 'logistic_regression' and metric = 'roc_auc'",
    )
    assert f"{auc:.3f} (" in (release / "model_card.html").read_text("utf-8")


def test_a_release_keeps_the_guards_of_predict(release):
    new = cohort_frame(40, 1)
    with pytest.raises(InputError, match=r"'age' holds .* convert it"):
        predict(release, new.assign(age=new["age"] * 12))
    new.loc[0, "group"] = "z"
    with pytest.warns(UserWarning, match="1 row has no risk"):
        assert predict(release, new)["risk"].isna().tolist() == [True] + [False] * 39


def test_nothing_is_overwritten_and_an_edited_release_is_refused(release, finished_home, tmp_path):
    with pytest.raises(StudyError, match="overwrites nothing"):
        export("small", tmp_path, home=finished_home)
    file = shutil.copytree(release, tmp_path / "copy") / "release.json"
    content = json.loads(file.read_text())
    content["model"]["fit"]["values"][0] += 1e-7
    for text, reason in ((json.dumps(content), "has changed since"), ("[", "is damaged")):
        file.write_text(text)
        with pytest.raises(InputError, match=reason):
            predict(file.parent, cohort_frame())


def test_a_forest_is_released_without_sql(finished_home, tmp_path):
    with pytest.warns(UserWarning) as notes:
        export("small", tmp_path / "forest", model="extra_trees", home=finished_home)
    assert "no risk.sql and no calculator" in " ".join(str(each.message) for each in notes)
    assert_expected_risks(tmp_path / "forest")


def test_a_model_that_holds_rows_is_refused(finished_home, tmp_path, monkeypatch):
    svm = final_model("svm", patients(60, 0)[0])
    monkeypatch.setattr(exporting, "load_final_model", lambda *_: svm)
    with pytest.raises(StudyError, match="keeps patients' rows"):
        export("small", tmp_path / "svm", home=finished_home)
    assert not (tmp_path / "svm").exists()


def test_a_run_reports_the_instability_of_its_recommended_model(finished_home):
    [(model, samples, failed, mape)] = query(
        finished_home, "select model, samples, failed, mape from instability"
    )
    [(recommended, verdict)] = query(
        finished_home, "select recommended_model, verdict from verdicts"
    )
    assert (model, failed) == (recommended, 0)
    assert f"{samples} bootstrap samples, a patient’s risk moves by {100 * mape:.1f} " in verdict


def test_drift_warns_and_the_update_is_released_in_turn(release, heart_home, tmp_path):
    new = cohort_frame(500, 1).assign(seen=np.repeat(["2025-02-01", "2025-03-01"], 250))
    new.loc[250:, "age"] += 12
    write_study(heart_home, "watch", WATCH, new)
    first, unstable = read_release(release), "Its individual risks are too unstable to use."
    more = {"labels": {"age": {"name": "Age", "unit": "years"}}, "warnings": [unstable]}
    first = Release.of(first.model, first.about | more)
    (folder := Home(heart_home).studies / "frozen").mkdir()
    (folder / "release.json").write_text(json.dumps(first.content))
    assert "The release frozen has drifted" in heart(heart_home, "run", "watch").stdout
    signs = query(
        heart_home, "select coalesce(metric, predictor) from drift where period = '2025-03'"
    )
    assert {("age",), ("observed_expected",)} <= set(signs)
    with open_instance(Home(heart_home)) as instance:
        check = dg.AssetCheckKey(dg.AssetKey(["watch", "drift"]), "no_drift")
        found = instance.get_latest_asset_check_evaluation_record(check).evaluation
    assert (found.passed, found.severity) == (False, dg.AssetCheckSeverity.WARN)

    export("watch", tmp_path / "second")
    assert (tmp_path / "second" / "risk.sql").is_file()
    assert "Age (years)" in (tmp_path / "second" / "calculator.html").read_text("utf-8")
    card = (tmp_path / "second" / "model_card.html").read_text("utf-8")
    assert f"A recalibration of the release {first.id}. Exported from the study watch." in card
    assert f"Of the release that it is built on: {unstable}" in card
    assert "old code" not in (tmp_path / "second" / "release.json").read_text()
    export("watch", tmp_path / "again", model="frozen")
    assert "age has shifted" in (tmp_path / "again" / "model_card.html").read_text("utf-8")
    assert predict(tmp_path / "second", new)["risk"].mean() == pytest.approx(new["event"].mean())
    shutil.rmtree(Home(heart_home).studies / "frozen")
    assert "frozen/release.json" in heart(heart_home, "status").stdout
