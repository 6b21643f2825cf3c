"""Each shortcut against separate fits of the library's own estimator, bit for bit."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import ParameterGrid

from heart_assets.science.fitting.model import fit_model
from heart_assets.science.fitting.plan import for_cohort, plan_note
from heart_assets.science.fitting.training import training_rows
from heart_assets.science.learners import tree_builder
from heart_assets.science.learners.base import Trial
from heart_assets.science.learners.registry import load_learner
from heart_assets.science.learners.sizing import EXACT_KERNEL_ROWS
from heart_assets_tests.fitting.examples import make_sample, plan_of


def assert_same_as_alone(name, grid, seed=0, weighted=False, kind="risk", covered=True, rows=90):
    sample, learner = make_sample(rows, seed), load_learner(name)
    weight = np.where(sample.outcome, 1.7, 0.6) if weighted else None
    preprocessor, training = training_rows(plan_of(name), sample, weight)
    matrix = preprocessor.transform(make_sample(40, seed + 1).predictors)
    candidates = list(ParameterGrid(grid))
    assert {learner.has_shortcut(candidate) for candidate in candidates} == {covered}
    together = dict(learner.respond(candidates, Trial(training, matrix, kind)))
    for index, candidate in enumerate(candidates):
        alone = learner.respond_alone(candidate, Trial(training, matrix, kind))
        np.testing.assert_array_equal(together[index], alone, str(candidate))


def some(*values, most=2):
    return st.lists(st.sampled_from(values), min_size=1, max_size=most, unique_by=repr)


SHAPES = {
    "max_depth": some(1, 3, 6, None),
    "min_samples_split": some(2, 5, 10, 0.2),
    "min_samples_leaf": some(1, 2, 5, 0.05, most=1),
    "max_features": some("sqrt", "log2", None, 1, 1.0, 0.5),
    "random_state": some(42, 123, most=1),
}
CASE = {
    "seed": st.integers(0, 1000),
    "weighted": st.booleans(),
    "kind": st.sampled_from(["risk", "call", "ranking"]),
}
FORESTS = SHAPES | {
    "n_estimators": some(2, 4),
    "criterion": some("gini", "entropy", "log_loss", most=1),
    "bootstrap": some(True, False, most=1),
    "class_weight": some(None, "balanced", most=1),
}
BOOSTERS = SHAPES | {
    "n_estimators": some(3, 12),
    "learning_rate": some(0.1, 1),
    "subsample": some(0.5, 0.8, 1.0, most=1),
}


@pytest.mark.parametrize("name", ["random_forest", "extra_trees"])
@settings(derandomize=True, deadline=None, max_examples=30)
@given(grid=st.fixed_dictionaries(FORESTS), **CASE)
def test_forests(name, grid, seed, weighted, kind):
    assert_same_as_alone(name, grid, seed, weighted, kind)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(grid=st.fixed_dictionaries(BOOSTERS), **CASE)
def test_gradient_boosting(grid, seed, weighted, kind):
    assert_same_as_alone("gradient_boosting", grid, seed, weighted, kind)


def test_gradient_boosting_stays_exact_over_many_stages_and_large_leaves():
    grid = {"n_estimators": [150], "max_depth": [1, 3], "subsample": [0.8]}
    assert_same_as_alone("gradient_boosting", grid, rows=700)


def test_a_forest_grows_a_tree_once_for_all_the_candidates_that_share_it(monkeypatch):
    grown, grow = [], tree_builder.Grower.grow
    monkeypatch.setattr(tree_builder.Grower, "grow", lambda *given: grown.append(1) or grow(*given))
    grid = {
        "n_estimators": [2, 5],
        "max_features": ["sqrt", "log2"],
        "min_samples_leaf": [5],
        "min_samples_split": [2, 10],
        "max_depth": [30, None],
    }
    assert_same_as_alone("random_forest", grid)
    assert len(grown) == 5


@pytest.mark.parametrize(
    ("name", "grid"),
    [
        ("xgboost", {"n_estimators": [3, 8], "subsample": [0.8, 1.0], "random_state": [1, 2]}),
        ("xgboost", {"colsample_bytree": [0.5], "max_depth": [2], "random_state": [1, 2]}),
        ("lightgbm", {"n_estimators": [3, 8], "min_child_samples": [40, 3], "max_bin": [4, 255]}),
        ("lightgbm", {"subsample": [0.5, 1], "subsample_freq": [1], "colsample_bytree": [0.5, 1]}),
        ("lightgbm", {"n_estimators": [3, 8], "min_child_samples": [500]}),
        # The default leaf estimation changes at 200 trees.
        ("catboost", {"iterations": [50, 199, 200, 210], "learning_rate": [0.1], "depth": [2]}),
    ],
)
def test_other_libraries(name, grid):
    assert_same_as_alone(name, grid, weighted=True)


@pytest.mark.parametrize(
    ("name", "grid"),
    [
        ("catboost", {"iterations": [3, 8]}),  # its learning rate follows from these
        ("random_forest", {"n_estimators": [3], "max_leaf_nodes": [3, 5]}),
        ("gradient_boosting", {"n_estimators": [3, 8], "loss": ["exponential"]}),
        ("xgboost", {"n_estimators": [3, 8], "booster": ["dart"]}),
        ("xgboost", {"n_estimators": [0]}),
    ],
)
def test_other_grids_take_the_plain_route(name, grid):
    assert_same_as_alone(name, grid, covered=False)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_large_cohorts_svm_is_approximated_and_says_so(kernel):
    exact = plan_of("svm")
    assert plan_note(for_cohort(exact, EXACT_KERNEL_ROWS)) is None
    assert for_cohort(plan_of("xgboost"), 10**6) == plan_of("xgboost")
    approximate = for_cohort(exact, EXACT_KERNEL_ROWS + 1)
    assert "kernel approximation" in plan_note(approximate)

    sample, new = replace(make_sample(500), patient=np.arange(500) // 2), make_sample(500, seed=1)
    params = {"kernel": kernel, "C": 1, "gamma": 0.05}
    theirs, ours = (fit_model(plan, params, sample) for plan in (exact, approximate))
    risks = [model.predict(new.predictors) for model in (theirs, ours)]
    assert abs(np.diff([roc_auc_score(new.outcome, found) for found in risks])) < 0.02

    _, training = training_rows(exact, sample, None)
    matrix, candidates = ours.preprocessor.transform(new.predictors), [approximate.fixed | params]
    [(_, searched)] = load_learner("svm").respond(candidates, Trial(training, matrix, "ranking"))
    assert roc_auc_score(new.outcome, searched) == pytest.approx(
        roc_auc_score(new.outcome, risks[1])
    )
