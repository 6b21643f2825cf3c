"""Splines, the elastic net, recalibration and imputation, against independent implementations."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from patsy import cr
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from heart_assets.errors import FitError
from heart_assets.science.cohort import Sample
from heart_assets.science.fitting.equation import effects, equation, odds_ratios
from heart_assets.science.fitting.importance import permutation_importance
from heart_assets.science.fitting.model import fit_model
from heart_assets.science.fitting.saving import dump_model, load_model
from heart_assets.science.fitting.summary import summarise
from heart_assets.science.fitting.training import training_rows
from heart_assets.science.learners.base import Trial
from heart_assets.science.learners.registry import load_learner
from heart_assets.science.recipes.chained import ChainedImputer
from heart_assets.science.recipes.missing import TREATMENTS
from heart_assets.science.recipes.registry import Splines, Standard
from heart_assets.science.tuning.search import choose_on
from heart_assets_tests.fitting.examples import SMALL, make_sample, plan_of

TRAIN, TEST = make_sample(500), make_sample(200, seed=1)
NUMBERS = Sample(TRAIN.predictors[["age", "noise"]].fillna(50), (), TRAIN.outcome)


def scored(sample, *more):
    score = expit((sample.predictors["age"] - 50) / 20).rename("old")
    return Sample(pd.concat([score, sample.predictors[list(more)]], axis=1), (), sample.outcome)


def update(sample, **settings):
    plan = plan_of("recalibration", '[scores.old]\ncolumn = "old"')
    return fit_model(plan, settings, sample)


def test_an_unpenalised_spline_and_its_intervals_are_those_of_statsmodels():
    sample = replace(NUMBERS, predictors=TRAIN.predictors[["age"]].fillna(50))
    model = fit_model(plan_of("spline_regression"), {"penalty": 0, "curve_penalty": 0}, sample)
    knots = model.columns[0].knots

    def basis(age):
        return cr(np.array(age), knots=knots[1:-1], lower_bound=knots[0], upper_bound=knots[-1])

    fit, ages = (
        sm.Logit(sample.outcome, basis(sample.predictors["age"])).fit(disp=0),
        np.arange(10.0, 100),
    )
    risks = model.predict(pd.DataFrame({"age": ages}))
    np.testing.assert_allclose(risks, fit.predict(basis(ages)), atol=1e-7)
    [ratio] = odds_ratios(model, sample).itertuples()
    contrast = fit.t_test(np.diff(basis([float(ratio.reference), ratio.value]), axis=0))
    np.testing.assert_allclose([ratio.ci_low, ratio.ci_high], np.exp(contrast.conf_int()[0]), 1e-5)


def test_logistic_regression_has_the_intervals_of_statsmodels():
    model = fit_model(plan_of("logistic_regression"), {"C": 1e9, "tol": 1e-10}, NUMBERS)
    ratios = odds_ratios(replace(model, summary=summarise(model, NUMBERS)), NUMBERS)
    fit = sm.Logit(NUMBERS.outcome, sm.add_constant(NUMBERS.predictors)).fit(disp=0)
    steps = ratios["value"] - ratios["reference"].astype(float)
    expected = np.exp(fit.conf_int().to_numpy()[1:] * steps.to_numpy()[:, None])
    np.testing.assert_allclose(ratios[["ci_low", "ci_high"]], expected, 1e-4)


def test_what_was_dropped_or_held_fixed_has_no_interval():
    model = fit_model(plan_of("elastic_net"), {"penalty": 3}, NUMBERS)
    for table in (odds_ratios(model, NUMBERS), effects(model, NUMBERS)):
        assert (table["ci_low"].isna() == (table["predictor"] == "noise")).all()
    sample = scored(NUMBERS)
    assert effects(update(sample, slope=False), sample)["ci_low"].isna().all()


def test_few_events_get_fewer_knots():
    counts = [
        len(Splines.fit(NUMBERS.take(np.arange(rows))).columns[0].knots) for rows in (60, 150, 500)
    ]
    assert counts == [3, 4, 5]


@pytest.mark.parametrize("penalty", [0, 0.5, 3])
def test_the_elastic_net_is_that_of_scikit_learn(penalty):
    plan = plan_of("elastic_net")
    model = fit_model(plan, {"penalty": penalty, "l1_ratio": 0.7}, TRAIN)
    matrix, rate = model.preprocessor.transform(TRAIN.predictors), TRAIN.outcome.mean()
    if penalty:
        strength = penalty * np.sqrt(len(TRAIN) * rate * (1 - rate))
        other = LogisticRegression(
            C=1 / strength, l1_ratio=0.7, solver="saga", tol=1e-10, max_iter=9999, random_state=0
        )
        expected = other.fit(matrix, TRAIN.outcome).predict_proba(matrix)[:, 1]
    else:
        expected = sm.Logit(TRAIN.outcome, matrix).fit(disp=0).predict()
    np.testing.assert_allclose(model.predict(TRAIN.predictors), expected, atol=1e-6)
    assert model.kept()[1]
    assert model.kept().all() == (penalty == 0) or penalty == 0.5


@pytest.mark.parametrize("name", ["spline_regression", "elastic_net"])
def test_a_search_scores_as_separate_fits_do(name):
    plan, learner = plan_of(name), load_learner(name)
    recipe, training = training_rows(plan, TRAIN, None)
    trial = Trial(training, recipe.transform(TEST.predictors), "risk")
    for index, risks in learner.respond(plan.candidates, trial):
        np.testing.assert_allclose(
            risks, learner.respond_alone(plan.candidates[index], trial), 1e-6
        )


def test_recalibration_is_that_of_statsmodels_on_the_rows_with_a_score():
    known = TRAIN.take(np.flatnonzero(TRAIN.predictors[["age", "noise"]].notna().all(axis=1)))
    sample = scored(known, "noise")
    odds = logit(sample.predictors["old"])
    fit = sm.Logit(known.outcome, sm.add_constant(np.c_[odds, known.predictors["noise"]]))
    found = equation(update(sample, penalty=0))["coefficient"]
    np.testing.assert_allclose(found, fit.fit(disp=0).params, atol=1e-6)

    odds = logit(scored(TRAIN).predictors["old"]).dropna()
    fit = sm.Logit(TRAIN.outcome[odds.index], np.ones(len(odds)), offset=odds).fit(disp=0)
    found = equation(update(scored(TRAIN), slope=False))["coefficient"]
    np.testing.assert_allclose(found, [*fit.params, 1], atol=1e-6)


def test_rows_without_the_score_change_neither_an_updates_search_nor_its_importance():
    sample = scored(TRAIN, "noise")
    having = sample.take(np.flatnonzero(sample.predictors["old"].notna()))
    assert len(having) < len(sample)
    model = update(sample)
    found = [permutation_importance(model, each, 2, 0) for each in (sample, having)]
    np.testing.assert_array_equal(*found)
    plan = replace(model.plan, candidates=[{"penalty": 1}, {"penalty": 100}])
    np.testing.assert_array_equal(*(choose_on(plan, each).scores for each in (sample, having)))


def test_chained_imputation_suits_as_many_coded_columns_as_it_takes():
    codes = pd.DataFrame(np.arange(6)[:, None] % np.array([2] * 197 + [3, 2]), dtype=float)
    for count in (198, 199):
        frame = codes.iloc[:, :count].add_prefix("x")
        sample = Sample(frame, tuple(frame), np.arange(6) % 2)
        assert sample.coded_columns == Standard.fit(sample).width == count + 2
        assert TREATMENTS["chained"].suits(sample) == (count == 198)


@pytest.mark.parametrize(("rows", "message"), [(0, "no row of a training"), (3, "in only 3 of")])
def test_an_update_says_that_too_few_training_rows_have_the_score(rows, message):
    risks = np.where(np.arange(40) < rows, 0.3, np.nan)
    with pytest.raises(FitError, match=message):
        update(Sample(pd.DataFrame({"old": risks}), (), np.arange(40) // 20))


def test_a_score_that_separates_the_outcomes_is_an_error():
    sample = Sample(pd.DataFrame({"old": np.linspace(0.1, 0.9, 40)}), (), np.arange(40) // 20)
    with pytest.raises(FitError, match="do not converge"):
        update(sample)


@pytest.mark.parametrize("missing_data", ["simple", "indicator"])
@pytest.mark.parametrize("name", ["logistic_regression", "spline_regression", "elastic_net"])
def test_the_equation_alone_gives_every_risk(name, missing_data):
    plan = replace(plan_of(name), missing_data=missing_data)
    model, odds = fit_model(plan, plan.candidates[-1], TRAIN), 0
    for term in equation(model).itertuples():
        value = 1
        if term.term != "intercept":
            read = TEST.predictors[term.predictor]
            kind = str if term.predictor.startswith("pain") else float
            value = read.fillna(kind(term.imputed))
        if term.term == "missing":
            value = read.isna()
        elif term.term == "level":
            value = value == kind(term.level)
        elif term.term == "cubic":
            value = np.maximum(value - term.knot, 0) ** 3
        odds += term.coefficient * value
    np.testing.assert_allclose(expit(odds), model.predict(TEST.predictors), atol=1e-10)


@pytest.mark.parametrize("missing_data", TREATMENTS)
@pytest.mark.parametrize("name", ["spline_regression", "logistic_regression", "extra_trees"])
def test_an_imputed_risk_depends_on_its_own_row_alone_and_survives_saving(name, missing_data):
    plan = replace(plan_of(name, SMALL[name]), missing_data=missing_data)
    model, frame = fit_model(plan, plan.candidates[-1], TRAIN), TEST.predictors
    risks, saved = model.predict(frame), dump_model(model, {})
    np.testing.assert_array_equal(load_model(saved).predict(frame), risks)
    for row in np.flatnonzero(frame.isna().any(axis=1))[:5]:
        assert model.predict(frame.iloc[[row]]) == pytest.approx(risks[row], abs=1e-12)
    if name == "spline_regression":
        assert zipfile.ZipFile(io.BytesIO(saved)).namelist() == ["model.json"]


def test_chained_imputation_recovers_a_slope_that_the_median_flattens():
    random = np.random.default_rng(0)
    proxy = random.normal(size=3000)
    marker = 0.8 * proxy + 0.6 * random.normal(size=3000)
    frame = pd.DataFrame(
        {"proxy": proxy, "marker": np.where(random.random(3000) < 0.4, np.nan, marker)}
    )
    sample = Sample(frame, (), (random.logistic(size=3000) < marker).astype(int))
    slopes = {}
    for name in ("simple", "chained"):
        model = fit_model(
            replace(plan_of("elastic_net"), missing_data=name), {"penalty": 0}, sample
        )
        slopes[name] = equation(model)["coefficient"].to_numpy()[1:]
    assert slopes["chained"] == pytest.approx([0, 1], abs=0.15)
    assert slopes["simple"][0] > 0.3
    new = pd.DataFrame({"proxy": [1.0], "marker": [np.nan]})
    imputer = ChainedImputer.fit(sample, 0)
    draws = [imputer.for_prediction(new, each)["marker"][0] for each in range(5)]
    assert (np.mean(draws), np.std(draws)) == pytest.approx((0.8, 0.6), abs=0.05)
