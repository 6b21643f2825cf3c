"""A model's settings mean what they say."""

import numpy as np
import pytest
from catboost import CatBoostClassifier
from sklearn.linear_model import LogisticRegression

from heart_assets.errors import StudyError
from heart_assets.science.fitting.checking import check_plan
from heart_assets.science.fitting.model import fit_model
from heart_assets.science.fitting.saving import dump_model, load_model
from heart_assets.science.learners.registry import LEARNERS, load_learner
from heart_assets_tests.fitting.examples import inner_means, make_sample, plan_of

SAMPLE = make_sample()


def fitted(name, entry):
    plan = plan_of(name, entry)
    check_plan(plan)
    return fit_model(plan, plan.candidates[0], SAMPLE)


def risks(name, settings):
    return fitted(name, f'tuning = "fixed"\nfixed = {{{settings}}}').predict(SAMPLE.predictors)


@pytest.mark.parametrize("name", ["lightgbm", "catboost"])
def test_the_registry_has_the_librarys_aliases_for_its_grid(name):
    learner, [grid] = load_learner(name), LEARNERS[name].grid
    assert LEARNERS[name].aliases == {
        alias: setting
        for setting in (*grid, {"lightgbm": "max_bin", "catboost": "border_count"}[name])
        for alias in learner.setting_names()
        if alias != setting and learner.main_name(alias) == learner.main_name(setting)
    }


@pytest.mark.parametrize(
    ("name", "fixed", "searched"),
    [
        ("lightgbm", "num_iterations = 7, eta = 0.3", "num_leaves"),
        ("catboost", "iterations = 7, max_depth = 2", "learning_rate"),
    ],
)
def test_an_alias_replaces_its_synonym_in_the_grid(name, fixed, searched):
    model = fitted(name, f"fixed = {{{fixed}}}")
    assert list(model.params) == [searched]
    trees = model.estimator.num_trees() if name == "lightgbm" else model.estimator.tree_count_
    assert trees == 7
    assert np.isfinite(inner_means(model.plan, SAMPLE)).all()


@pytest.mark.parametrize(
    ("alias", "name", "value"),
    [
        ("eta", "learning_rate", 0.5),
        ("max_leaves", "num_leaves", 2),
        ("min_data_per_leaf", "min_child_samples", 3),
        ("l2_regularization", "reg_lambda", 30),
    ],
)
def test_a_lightgbm_alias_takes_effect(alias, name, value):
    expected = risks("lightgbm", f"n_estimators = 5, {name} = {value}")
    assert not np.array_equal(expected, risks("lightgbm", "n_estimators = 5"))
    np.testing.assert_array_equal(risks("lightgbm", f"n_iter = 5, {alias} = {value}"), expected)


@pytest.mark.parametrize("name", ["lightgbm", "catboost"])
def test_two_names_for_one_setting_are_refused(name):
    with pytest.raises(StudyError, match="'eta' and 'learning_rate' are one setting"):
        check_plan(plan_of(name, "fixed.eta = 0.1\ngrid.learning_rate = [0.1, 0.2]"))


def test_class_weights_are_scikit_learns_and_survive_saving():
    model = fitted("logistic_regression", "grid.class_weight = [{0 = 1, 1 = 5}, {1 = 1}]")
    matrix = model.preprocessor.transform(SAMPLE.predictors)
    reference = LogisticRegression(class_weight={0: 1, 1: 5}).fit(matrix, SAMPLE.outcome)
    np.testing.assert_allclose(
        load_model(dump_model(model, {})).predict(SAMPLE.predictors),
        reference.predict_proba(matrix)[:, 1],
    )
    weighted, even = inner_means(model.plan, SAMPLE)
    assert even < weighted


@pytest.mark.parametrize("name", ["random_forest", "lightgbm", "catboost"])
def test_the_key_1_is_the_event_wherever_it_stands(name):
    key = "class_weights" if name == "catboost" else "class_weight"
    common = "n_estimators = 20, max_depth = 2"
    even, weighted = risks(name, common), risks(name, f"{common}, {key} = {{1 = 5, 0 = 1}}")
    assert weighted.mean() > even.mean()
    assert np.corrcoef(even, weighted)[0, 1] > 0.5


def test_a_class_weight_for_another_label_is_refused():
    with pytest.raises(StudyError, match=r"models.svm: class_weight takes the keys 0 .* and 1"):
        check_plan(plan_of("svm", "fixed.class_weight = {died = 5}"))


def test_catboosts_class_is_an_estimator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = fitted("own", 'estimator = "catboost.CatBoostClassifier"\ngrid.iterations = [5, 9]')
    assert np.isfinite(inner_means(model.plan, SAMPLE)).all()
    assert not list(tmp_path.iterdir())
    matrix = model.preprocessor.transform(SAMPLE.predictors)
    reference = CatBoostClassifier(iterations=5, random_state=42, silent=True, thread_count=1)
    np.testing.assert_allclose(
        load_model(dump_model(model, {})).predict(SAMPLE.predictors),
        reference.fit(matrix, SAMPLE.outcome).predict_proba(matrix)[:, 1],
    )
