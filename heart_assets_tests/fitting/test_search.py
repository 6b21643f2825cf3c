from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from benchmarks import plain
from heart_assets.errors import FitError
from heart_assets.science.fitting.model import fit_model
from heart_assets.science.metrics import scorers
from heart_assets.science.tuning import search
from heart_assets.science.tuning.search import best_candidate, search_parts
from heart_assets_tests.fitting.examples import (
    CLASSICAL,
    inner_means,
    make_sample,
    plan_of,
    plans_of,
)

NEW = make_sample(40, seed=1).predictors
SITUATIONS = [
    ("roc_auc", "none", "standard", False),
    ("log_loss", "balanced", "standard", True),
    ("accuracy", "none", "min_max", False),
    ("brier", "none", "standard", False),
]
OWN = {
    "neighbours": 'estimator = "sklearn.neighbors.KNeighborsClassifier"\ngrid.n_neighbors = [3, 9]',
    "ridge": 'estimator = "sklearn.linear_model.RidgeClassifier"\ngrid.alpha = [0.1, 1000]',
}


def assert_matches_grid_search(plan, sample, new):
    means = inner_means(plan, sample)
    reference = plain.grid_search(plan, sample, plan.candidates)
    np.testing.assert_array_equal(means, abs(reference.cv_results_["mean_test_score"]))
    assert best_candidate(plan, means) == reference.best_index_
    params = plan.candidates[reference.best_index_]
    np.testing.assert_allclose(
        fit_model(plan, params, sample).predict(new),
        plain.refit(plan, params, sample).predict_proba(new)[:, 1],
        rtol=1e-12,
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("select_by", "weights", "scaling", "grouped"), SITUATIONS)
@pytest.mark.parametrize("name", CLASSICAL)
def test_scores_choice_and_risks_are_grid_search_cvs(name, select_by, weights, scaling, grouped):
    models = f'select_by = "{select_by}"\nclass_weights = "{weights}"\nscaling = "{scaling}"'
    sample = make_sample(grouped=grouped)
    if scaling == "min_max":
        sample = replace(sample, predictors=sample.predictors.select_dtypes("number"))
    assert_matches_grid_search(plan_of(name, CLASSICAL[name], models), sample, NEW)


@pytest.mark.parametrize("name", OWN)
def test_a_users_estimator_is_searched_like_any_other(name):
    assert_matches_grid_search(
        plan_of(name, OWN[name], 'select_by = "roc_auc"'), make_sample(), NEW
    )


def test_an_estimator_without_risks_is_calibrated_for_log_loss():
    good, shrunk = inner_means(plan_of("ridge", OWN["ridge"]), make_sample(300))
    assert good < shrunk < np.log(2)


def test_a_tie_goes_to_the_first_candidate():
    plan = plan_of("logistic_regression", "grid.C = [1, 2, 3, 4]")
    assert best_candidate(plan, np.array([0.5, 0.2, 0.2, 0.5])) == 1
    assert best_candidate(replace(plan, select_by="roc_auc"), np.array([0.2, 0.5, 0.5, 0.2])) == 1


@pytest.mark.parametrize("limit", [1e-9, 0.0002])
def test_cutting_a_search_changes_no_score(limit, monkeypatch):
    grid = "grid = {n_estimators = [3, 8], max_depth = [2, 4], min_samples_leaf = [1, 5]}"
    plan, sample = plan_of("random_forest", grid), make_sample()
    whole = inner_means(plan, sample)
    monkeypatch.setattr(search, "PART_SECONDS", limit)
    assert len(search_parts(plan, len(sample))) > 2
    np.testing.assert_array_equal(inner_means(plan, sample), whole)


def test_short_searches_are_one_part_and_long_ones_cover_each_fit_once():
    for plan in plans_of("", validation=""):
        assert len(search_parts(plan, 242)) == plan.searches
        fits = [
            (candidate, fold)
            for part in search_parts(plan, 200_000, 100)
            for candidate in part.candidates
            for fold in part.folds
        ]
        assert len(fits) == len(set(fits)) == plan.searches * len(plan.candidates) * 5


@pytest.mark.parametrize(
    ("name", "grid"),
    [
        ("random_forest", "max_depth = [3, -1]"),
        ("gradient_boosting", "learning_rate = [0.1, -1]"),
        ("xgboost", "max_depth = [3, -1]"),
        ("catboost", "depth = [99, 3]"),
    ],
)
def test_a_failed_fit_is_an_error_not_a_score(name, grid):
    with pytest.raises(FitError, match=f"{name} could not be tuned"):
        inner_means(plan_of(name, f"grid.{grid}"), make_sample())


def test_an_inner_fold_without_events_is_explained():
    sample = replace(make_sample(), patient=np.arange(120))
    sample.patient[sample.outcome == 1] = -1
    with pytest.raises(FitError, match=r"only one outcome|Lower validation\.inner_folds"):
        inner_means(plan_of("svm"), sample)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    st.integers(0, 2**32),
    st.integers(2, 300),
    st.sampled_from([0, 1, 2, 15]),
    st.sampled_from([np.float32, np.float64]),
)
def test_scores_equal_scikit_learns_to_the_bit(seed, rows, digits, precision):
    random = np.random.default_rng(seed)
    outcome = np.append([0, 1], random.integers(0, 2, rows - 2))
    risks = random.random(rows).round(digits).astype(precision)
    assert scorers.ranking_auc(outcome, risks) == metrics.roc_auc_score(outcome, risks)
    assert scorers.log_loss(outcome, risks) == metrics.log_loss(outcome, risks)
    assert scorers.brier(outcome, risks) == metrics.brier_score_loss(outcome, risks)
    assert scorers.accuracy(outcome, risks > 0.5) == metrics.accuracy_score(outcome, risks > 0.5)
