"""A fitted model's equation, importance and saved form."""

import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn import inspection
from sklearn.naive_bayes import GaussianNB

from benchmarks import plain
from heart_assets.errors import FitError
from heart_assets.science.fitting import importance, model
from heart_assets.science.fitting.equation import equation
from heart_assets.science.fitting.importance import permutation_importance
from heart_assets.science.fitting.model import fit_model
from heart_assets.science.fitting.saving import dump_model, load_model
from heart_assets_tests.fitting.examples import make_sample, plan_of

TRAIN, TEST = make_sample(300), make_sample(400, seed=1)


def logistic(scaling="standard"):
    return fit_model(replace(plan_of("logistic_regression"), scaling=scaling), {"C": 1}, TRAIN)


@pytest.mark.parametrize("scaling", ["standard", "min_max"])
def test_the_equation_gives_the_models_risks_in_the_predictors_units(scaling):
    fitted = logistic(scaling)
    intercept, *terms = equation(fitted).itertuples()
    assert np.isnan(intercept.odds_ratio)
    log_odds = intercept.coefficient
    for term in terms:
        values = TEST.predictors[term.predictor]
        read = float if values.dtype == float else str
        values = values.fillna(read(term.imputed))
        log_odds += term.coefficient * (
            values == read(term.level) if isinstance(term.level, str) else values
        )
        assert term.odds_ratio == pytest.approx(np.exp(term.coefficient))
    np.testing.assert_allclose(expit(log_odds), fitted.predict(TEST.predictors))
    assert (terms[0].level, terms[0].odds_ratio) == ("mild", 1)


def test_prediction_in_batches_keeps_the_rows_in_order(monkeypatch):
    whole = logistic().predict(TEST.predictors)
    monkeypatch.setattr(model, "BATCH_CELLS", 1000)
    np.testing.assert_allclose(logistic().predict(TEST.predictors), whole, rtol=1e-12)


def test_risks_that_are_not_numbers_are_an_error(monkeypatch):
    monkeypatch.setattr(GaussianNB, "predict_proba", lambda _, rows: rows * np.nan)
    with pytest.raises(FitError, match="not numbers from 0 to 1"):
        fit_model(plan_of("own", 'estimator = "sklearn.naive_bayes.GaussianNB"'), {}, TRAIN)


def test_importance_agrees_with_scikit_learns_by_original_column():
    reference = plain.refit(plan_of("logistic_regression"), {"C": 1}, TRAIN)
    theirs = inspection.permutation_importance(
        reference, TEST.predictors, TEST.outcome, scoring="roc_auc", n_repeats=30, random_state=0
    )
    ours = permutation_importance(logistic(), TEST, 90, seed=0)
    assert (abs(ours - theirs.importances_mean) <= 4 * theirs.importances_std / 30**0.5).all()
    assert TEST.predictors.columns[ours.argmax()] == "age"


def test_importance_is_the_same_in_batches_and_close_on_a_sample(monkeypatch):
    large = make_sample(6000, seed=2)
    whole = permutation_importance(logistic(), large, 5, seed=0)
    monkeypatch.setattr(model, "BATCH_CELLS", 1000)
    np.testing.assert_allclose(permutation_importance(logistic(), large, 5, 0), whole, atol=1e-6)
    monkeypatch.setattr(importance, "SCORED_ROWS", 25_000)
    np.testing.assert_allclose(permutation_importance(logistic(), large, 5, 0), whole, atol=0.03)


def test_importance_is_undefined_without_both_outcomes():
    healthy = TEST.take(np.flatnonzero(TEST.outcome == 0))
    assert np.isnan(permutation_importance(logistic(), healthy, 5, 0)).tolist() == [True] * 5


def edited(change):
    file, forest = io.BytesIO(), fit_model(plan_of("extra_trees"), {"n_estimators": 3}, TEST)
    saved = zipfile.ZipFile(io.BytesIO(dump_model(forest, {})))
    description = json.loads(saved.read("model.json"))
    change(description)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("model.json", json.dumps(description))
        archive.writestr("estimator", saved.read("estimator"))
    return file.getvalue()


def test_a_saved_model_keeps_its_columns_settings_and_metadata():
    saved = dump_model(logistic(), {"coded_gaps": {"chol": [0]}})
    loaded = load_model(saved)
    assert (loaded.columns, loaded.params) == (logistic().columns, {"C": 1})
    assert loaded.metadata == {"coded_gaps": {"chol": [0]}}
    assert equation(loaded).equals(equation(logistic()))
    assert zipfile.ZipFile(io.BytesIO(saved)).namelist() == ["model.json"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda saved: saved.update(format=99), "it has format 99"),
        (lambda saved: saved.pop("columns"), "damaged"),
        (lambda saved: saved["libraries"].update({"scikit-learn": "0.24.2"}), "scikit-learn 0.24"),
        (lambda saved: saved["libraries"].update(absent="1.0"), "absent 1.0, which is not inst"),
        (lambda saved: saved["columns"][1].update(scale=3.0), "its risks differ"),
    ],
)
def test_a_model_that_would_not_be_faithful_is_refused(change, reason):
    with pytest.raises(FitError, match=f"cannot be loaded faithfully.*{reason}"):
        load_model(edited(change))


def test_a_damaged_file_is_refused_or_unharmed():
    saved, risks = dump_model(logistic(), {}), logistic().predict(TEST.predictors)
    refused = 0
    for at in [*range(0, len(saved), 41), *range(len(saved) - 140, len(saved))]:
        for damaged in (saved[:at], saved[:at] + bytes([saved[at] ^ 255]) + saved[at + 1 :]):
            try:
                np.testing.assert_array_equal(load_model(damaged).predict(TEST.predictors), risks)
            except FitError:
                refused += 1
    assert refused > 200
