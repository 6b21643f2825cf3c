"""One patient's interval and contributions, and the refits that show how stable a risk is."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logit

from heart_assets.errors import StudyError
from heart_assets.reporting.exhibits.exhibit import Results
from heart_assets.reporting.instability import instability_verdict
from heart_assets.science.fitting.individual import individual_columns
from heart_assets.science.fitting.resampling import refitted_risks, resampled
from heart_assets_tests.releases.examples import PAIN, final_model, patients, released, scored
from heart_assets_tests.results.studies import full_tables

NEW = patients(50, 1)[0].predictors


def test_an_unpenalised_interval_is_that_of_statsmodels():
    sample = patients(400, 0, missing=0)[0]
    settings = "[models.logistic_regression]\nfixed = { C = inf, tol = 1e-10 }"
    model = final_model("logistic_regression", sample, models=settings)
    design = sm.add_constant(pd.get_dummies(sample.predictors, drop_first=True, dtype=float))
    fit = sm.GLM(sample.outcome, design, sm.families.Binomial()).fit()
    ours = pd.DataFrame(individual_columns(model, sample.predictors))
    np.testing.assert_allclose(ours.iloc[:, 1:], fit.get_prediction().conf_int(), atol=1e-6)


@pytest.mark.parametrize("kind", ["timed", "competing"])
def test_a_cox_models_intervals_cover_the_true_risk(kind):
    (new, truth), covered = patients(100, 99, kind, missing=0), []
    for seed in range(25):
        model = final_model("cox", patients(1000, seed, kind, missing=0)[0], kind)
        found = individual_columns(model, new.predictors)
        covered.append((found["risk_low"] <= truth) & (truth <= found["risk_high"]))
    assert 0.9 <= np.mean(covered) < 0.99


@pytest.mark.parametrize("learner", ["spline_regression", "xgboost", "lightgbm", "catboost"])
def test_contributions_sum_to_the_log_odds(learner):
    sample = patients(200, 0)[0]
    few = f"[models.{learner}]\ngrid = {{ n_estimators = [9] }}" * (learner != "spline_regression")
    found = scored(released(final_model(learner, sample, models=few)), NEW, explain=True)
    parts = found.filter(like="contribution_")
    assert list(parts) == [f"contribution_{name}" for name in ("baseline", *NEW)]
    np.testing.assert_allclose(parts.sum(axis=1), logit(found["risk"]), atol=1e-5 if few else 1e-12)
    assert parts["contribution_age"].corr(NEW["age"]) > 0.7
    assert ("risk_low" in found) == (not few)


def test_contributions_explain_time_to_event():
    sample, few = patients(300, 0, "timed")[0], "[models.lightgbm]\ngrid = { n_estimators = [9] }"
    found = scored(released(cox := final_model("cox", sample, "timed")), NEW, explain=True)
    hazard = np.exp(found.filter(like="contribution_").sum(axis=1)) * cox.estimator.baseline[0, -1]
    np.testing.assert_allclose(1 - np.exp(-hazard), found["risk"], atol=1e-12)
    model = final_model("lightgbm", sample, "timed", few)
    intervals, matrix = model.estimator.intervals, model.preprocessor.transform(NEW)
    rows = intervals.expanded(matrix, 0, len(intervals.ends))
    log_odds = model.estimator.estimators[0].predict(rows, raw_score=True).reshape(len(NEW), -1)
    parts = scored(released(model), NEW, explain=True).filter(like="contribution_")
    np.testing.assert_allclose(parts.sum(axis=1), log_odds.mean(axis=1), atol=1e-9)


def test_a_forest_says_that_it_has_no_contributions():
    few = "[models.extra_trees]\ngrid = { n_estimators = [3] }"
    with pytest.raises(StudyError, match="extra_trees has no contributions"):
        scored(released(final_model("extra_trees", patients(99, 0)[0], models=few)), NEW, True)


def test_a_bootstrap_sample_draws_whole_patients_and_keeps_their_copies_together():
    sample, rows = patients(90, 0)[0], np.arange(90)
    sample = replace(sample, predictors=sample.predictors.assign(age=rows), patient=rows // 3)
    drawn = resampled(sample, 1, 1)
    copies = np.bincount(drawn.predictors["age"], minlength=90).reshape(30, 3)
    assert (copies == copies[:, :1]).all() and copies.sum() == 90 and copies.max() > 1
    assert (pd.factorize(drawn.predictors["age"] // 3)[0] == drawn.patient).all()


def test_a_sample_that_cannot_be_fitted_has_no_risks():
    sample = patients(40, 0)[0]
    sample = replace(sample, outcome=(np.arange(40) == 3).astype(int))
    model = final_model("logistic_regression", sample)
    risks = refitted_risks(model.plan, sample, model.params, range(12))
    np.testing.assert_array_equal(risks[0], model.predict(sample.predictors))
    lacking = [not resampled(sample, model.plan.seed, draw).outcome.any() for draw in range(1, 12)]
    assert any(lacking) and np.isnan(risks[1:]).all(axis=1).tolist() == lacking


@pytest.mark.parametrize(
    ("refit", "words"),
    [
        (
            [0.21, 0.77],
            "^When .* 10 bootstrap samples \\(1 more could not be fitted\\).* 2.0 p.* 0.0%",
        ),
        ([0.7, 0.8], "^Individual risks are too unstable to use.* 25.0 percentage .* 50.0% of"),
        ([np.nan] * 2, "too unstable to use. The model could be fitted on none of 11"),
    ],
)
def test_the_verdict_states_instability_and_counts_failures(refit, words):
    tables, risks = full_tables("holdout"), [0.2, 0.8, *refit * 10, np.nan, np.nan]
    columns = {"model": "a", "sample": np.arange(24) // 2, "tuned": False, "risk": risks}
    tables["bootstrap_predictions"] = pd.DataFrame(columns)
    assert pd.Series(instability_verdict(Results(tables.evidence.study, tables))).str.contains(
        words
    )[0]


def test_a_release_names_no_level_of_under_five_patients():
    sample = patients(200, 0)[0]
    sample.predictors.loc[:5, PAIN] = "Brugada"
    sample = replace(sample, patient=np.arange(200) // 2)
    model = final_model("logistic_regression", sample, models='missing_data = "chained"')
    release = released(model)
    assert "Brugada" not in str(release.content)
    risks = scored(release, sample.predictors)["risk"]
    assert risks[:6].isna().all()
    np.testing.assert_allclose(risks[6:], model.predict(sample.predictors)[6:], atol=1e-12)
