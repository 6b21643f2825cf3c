"""The search that is sized to its training rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

from heart_assets.errors import StudyError
from heart_assets.science.cohort import Sample
from heart_assets.science.fitting.checking import check_plan
from heart_assets.science.fitting.model import fit_model
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.fitting.saving import dump_model, load_model
from heart_assets.science.fitting.training import training_rows
from heart_assets.science.learners.base import Trial
from heart_assets.science.learners.registry import LEARNERS, load_learner
from heart_assets.science.learners.searches import Size
from heart_assets.science.schemes.splits import inner_splits
from heart_assets.science.tuning.search import choose_on
from heart_assets.science.tuning.sized import candidates_at, scored_folds
from heart_assets.study import parse_study
from heart_assets_tests.fitting.examples import make_sample, plan_of

SIZED = [name for name, entry in LEARNERS.items() if entry.search and "binary" in entry.outcomes]
SEARCHED = [name for name in SIZED if LEARNERS[name].search.grid]
TRAIN, TEST = make_sample(200), make_sample(600, seed=1)
SMALL, LARGE = Size(200, 60, 6), Size(30_000, 3000, 6)


def sized(name, entry="", models=""):
    return plan_of(name, entry, models, tuning="sized")


def coded(sample, weight=None):
    return training_rows(sized("svm"), sample, weight)[1]


def test_it_is_the_default_but_a_model_keeps_its_own_grid(tmp_path):
    text = '[data]\nfiles = "a.csv"\noutcome = "y"\n[models.svm]\ngrid = {C = [1, 2]}'
    plans = {plan.name: plan for plan in plan_models(parse_study(text, tmp_path / "a.toml"))}
    assert plans["svm"].candidates == [{"C": 1}, {"C": 2}]
    assert {name for name in SIZED if name in plans and plans[name].tuning != "sized"} == {"svm"}
    with pytest.raises(StudyError, match=r"models\.svm\.tuning: a sized search takes no grid"):
        sized("svm", 'tuning = "sized"\ngrid = {C = [1, 2]}')


@pytest.mark.parametrize("name", [*SEARCHED, "dl1"])
def test_it_learns_repeatably_and_is_saved_whole(name, capfd):
    plan = sized(name)
    first, second = choose_on(plan, TRAIN), choose_on(plan, TRAIN)
    assert (first.tried, first.best) == (second.tried, second.best)
    np.testing.assert_array_equal(first.scores, second.scores)
    risks = fit_model(plan, first.params, TRAIN).predict(TEST.predictors)
    again = load_model(dump_model(fit_model(plan, first.params, TRAIN), {}))
    np.testing.assert_array_equal(again.predict(TEST.predictors), risks)
    assert roc_auc_score(TEST.outcome, risks) > 0.75
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["random_forest", "xgboost", "lightgbm", "gradient_boosting"])
def test_a_patients_copies_do_not_reward_memorising(name):
    noise = replace(TRAIN, outcome=np.random.default_rng(0).permutation(TRAIN.outcome))
    rows = np.repeat(np.arange(len(noise)), 4)
    grouped = replace(noise.take(rows), patient=rows)
    chance = log_loss(noise.outcome, np.full(len(noise), noise.outcome.mean()))
    assert choose_on(sized(name), grouped).scores.min() > 0.97 * chance
    assert choose_on(sized(name), noise.take(rows)).scores.min() < 0.85 * chance


@pytest.mark.parametrize(
    ("name", "size", "tolerance"),
    [
        *((name, SMALL, 1e-6) for name in ("xgboost", "lightgbm", "gradient_boosting", "svm")),
        ("gradient_boosting", LARGE, 1e-6),
        ("logistic_regression", SMALL, 2e-3),
        ("catboost", SMALL, 1e-4),
    ],
)
def test_a_path_gives_what_separate_fits_give(name, size, tolerance):
    # Each of CatBoost's steps would have random draws of its own.
    undrawn = "fixed = {random_strength = 0, subsample = 1}" * (name == "catboost")
    plan, learner = sized(name, undrawn), load_learner(name)
    training = coded(TRAIN, weight=1.0 + TRAIN.outcome)
    trial = Trial(training, training.matrix, "ranking" if name == "svm" else "risk")
    path = [plan.fixed | step for step in candidates_at(plan, size)[:3]]
    for step, found in zip(path, learner.respond_in_turn(path, trial), strict=True):
        np.testing.assert_allclose(found, learner.respond_alone(step, trial), atol=tolerance)


def test_a_random_forest_is_searched_with_leaves_twice_those_that_it_records():
    plan = sized("random_forest")
    choice, losses = choose_on(plan, TRAIN), []
    assert choice.tried[0]["min_samples_leaf"] == 14
    for train, test in inner_splits(TRAIN, plan.inner_folds, plan.seed):
        recipe, training = training_rows(plan, TRAIN.take(train), None)
        forest = RandomForestClassifier(
            30, criterion="entropy", min_samples_leaf=27, random_state=plan.seed
        ).fit(training.matrix, training.outcome)
        risks = forest.predict_proba(recipe.transform(TRAIN.predictors.iloc[test]))
        losses.append(log_loss(TRAIN.outcome[test], risks))
    assert choice.scores[0] == pytest.approx(np.mean(losses))


def test_a_score_is_scikit_learns_under_the_training_weights():
    plan, learner = sized("lightgbm", models='class_weights = "balanced"'), load_learner("lightgbm")
    choice, weight, losses = (
        choose_on(plan, TRAIN),
        compute_sample_weight("balanced", TRAIN.outcome),
        [],
    )
    for train, test in inner_splits(TRAIN, plan.inner_folds, plan.seed):
        recipe, training = training_rows(plan, TRAIN.take(train), weight[train])
        matrix = recipe.transform(TRAIN.predictors.iloc[test])
        risks = learner.fit(choice.params, training).predict(matrix)
        losses.append(log_loss(TRAIN.outcome[test], risks, sample_weight=weight[test]))
    assert choice.scores[choice.best] == pytest.approx(np.mean(losses), abs=1e-6)
    assert choice.scores.argmin() == choice.best
    assert len(choice.tried) < len(plan.candidates) / 2


@pytest.mark.parametrize(
    ("name", "fixed"),
    [
        ("logistic_regression", 'l1_ratio = 1, solver = "liblinear"'),
        ("svm", 'kernel = "poly"'),
        ("random_forest", "bootstrap = false, n_estimators = 10"),
        ("gradient_boosting", "subsample = 0.5, max_depth = 1"),
        ("xgboost", "n_estimators = 7, max_bin = 8"),
        ("xgboost", 'grow_policy = "lossguide", max_depth = 1'),
        ("lightgbm", "num_iterations = 7, max_bins = 8"),
        ("catboost", "iterations = 7, max_bin = 8, eta = 0.3"),
    ],
)
def test_a_studys_own_settings_outrank_the_sized_ones(name, fixed):
    plan, learner = sized(name, f"fixed = {{{fixed}}}"), load_learner(name)
    check_plan(plan)
    for params in (choose_on(plan, TRAIN).params, candidates_at(plan, LARGE)[0]):
        assert not params.keys() & plan.fixed.keys()
        learner.check(plan.fixed | params)


@pytest.mark.parametrize("select_by", ["accuracy", "roc_auc", "brier"])
@pytest.mark.parametrize("name", ["svm", "lightgbm"])
def test_it_chooses_by_the_studys_metric(name, select_by):
    plan = sized(name, models=f'select_by = "{select_by}"')
    choice = choose_on(plan, TRAIN)
    best = choice.scores[choice.best]
    assert best == (min if plan.select_by == "brier" else max)(choice.scores)
    assert best < 0.2 if plan.select_by == "brier" else best > 0.7


def test_the_svm_ranks_a_rare_outcome_with_a_weak_signal():
    """With the hinge loss of the exact machine, no boundary is worth drawing here."""
    random = np.random.default_rng(0)
    train, test = (
        replace(each, outcome=((random.random(3000) < 0.06 + 0.2 * each.outcome) * 1))
        for each in (make_sample(3000), make_sample(3000, seed=1))
    )
    scores = []
    for plan in map(sized, ("svm", "logistic_regression")):
        model = fit_model(plan, choose_on(plan, train).params, train)
        scores.append(roc_auc_score(test.outcome, model.predict(test.predictors)))
    assert scores[0] > scores[1] - 0.02 > 0.55


@pytest.mark.parametrize("name", [*(n for n in SEARCHED if not LEARNERS[n].additive), "dl1"])
def test_it_finds_an_interaction_that_has_no_main_effect(name):
    """Every plain model is at chance here, so a search that gave up early would be too."""
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(2000, 6))).add_prefix("x")
    outcome = (random.random(2000) < np.where(x["x0"] * x["x1"] > 0, 0.85, 0.15)).astype(int)
    train, test = (Sample(x, (), outcome).take(rows) for rows in np.split(np.arange(2000), [900]))
    model = fit_model(sized(name), choose_on(sized(name), train).params, train)
    assert roc_auc_score(test.outcome, model.predict(test.predictors)) > 0.75


def test_boosting_outlasts_a_pause_before_it_finds_an_interaction():
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(4000, 20))).add_prefix("x")
    outcome = (random.random(4000) < np.where(x["x0"] * x["x1"] > 0, 0.7, 0.15)).astype(int)
    train, test = (Sample(x, (), outcome).take(rows) for rows in np.split(np.arange(4000), [1600]))
    plan = plan_of("gradient_boosting", validation="", tuning="sized")
    model = fit_model(plan, choose_on(plan, train).params, train)
    assert roc_auc_score(test.outcome, model.predict(test.predictors)) > 0.7


def test_deep_trees_are_tried_although_shallow_ones_found_nothing():
    noise = replace(TRAIN, outcome=np.random.default_rng(0).permutation(TRAIN.outcome))
    assert {each["max_depth"] for each in choose_on(sized("xgboost"), noise).tried} == {1, 3, 5}


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(2, 500_000), st.floats(0.001, 0.5), st.integers(1, 2000))
def test_any_size_gives_valid_settings(events, rate, columns):
    size = Size(int(events / rate), events, columns)
    for plan in map(sized, SIZED):
        load_learner(plan.learner).check(plan.fixed | candidates_at(plan, size)[-1])
        assert 1 <= scored_folds(plan, size._replace(events=2 * events)) <= scored_folds(plan, size)
