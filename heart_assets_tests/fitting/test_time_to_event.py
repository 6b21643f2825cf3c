"""What holds for every model of time to event."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from heart_assets.errors import FitError, StudyError
from heart_assets.science.cohort import Sample
from heart_assets.science.fitting.checking import check_plan
from heart_assets.science.fitting.equation import equation
from heart_assets.science.fitting.model import fit_model
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.fitting.saving import dump_model, load_model
from heart_assets.science.learners import hazards
from heart_assets.science.learners.registry import learners_for
from heart_assets.science.statistics.follow_up import FollowUp
from heart_assets.science.tuning.search import choose_on
from heart_assets.simulated import simulated_cohort
from heart_assets.workflow.model_tasks import sample_digest
from heart_assets_tests.results.studies import make_study

TIMED = 'time = "days"\nhorizon = [1826, 365, 2500]\n'
# One forest, one booster and one network: the wrapper is the same for the others.
NAMES = ["cox", "spline_cox", "extra_trees", "lightgbm", "dl1"]
NEW = simulated_cohort(500, seed=9)


def sample_of(rows=1000, competing=True):
    data = simulated_cohort(rows, competing=competing)
    time, status = data["days"].to_numpy(), data["status"].to_numpy()
    follow_up = FollowUp(time, status, (1826.0, 365.0, 2500.0), competing)
    return Sample(data.iloc[:, :6], ("sex",), follow_up.event, None, follow_up)


def plan_of(name, entry="", competing=True, models=""):
    more = f'[models]\nnames = ["{name}"]\n{models}\n[models.{name}]\n{entry}'
    return plan_models(make_study(TIMED + "competing = 2" * competing, more=more))[0]


@cache
def fitted(name, competing=True):
    plan, sample = plan_of(name, competing=competing), sample_of(competing=competing)
    return fit_model(plan, choose_on(plan, sample).params, sample)


@pytest.mark.parametrize("name", NAMES)
def test_risks_are_near_the_truth_rise_with_time_and_sum_to_one_at_most(name):
    risks = fitted(name).predict_all(NEW)
    assert list(risks) == ["risk", "risk_365", "risk_2500", "competing_risk"]
    assert np.corrcoef(risks["risk"], NEW["true_risk"])[0, 1] > 0.7
    assert risks["risk"].mean() == pytest.approx(NEW["true_risk"].mean(), rel=0.2)
    extreme = NEW.assign(age=NEW["age"] * 3, marker=NEW["marker"] * 2)
    for each in (risks, fitted(name).predict_all(extreme)):
        assert (np.diff([each["risk_365"], each["risk"], each["risk_2500"]], axis=0) >= 0).all()
        assert (each["risk"] + each["competing_risk"] <= 1 + 1e-12).all()
    np.testing.assert_equal(load_model(dump_model(fitted(name), {})).predict_all(NEW), risks)


@pytest.mark.parametrize("competing", [False, True])
def test_the_equation_alone_gives_the_risks(competing):
    model, steps = fitted("spline_cox", competing), []
    for _, terms in equation(model).groupby("cause", sort=False):
        total, baseline = 0, terms[terms["term"] == "baseline"]
        for term in terms.drop(baseline.index).itertuples():
            x = 1 if term.term == "intercept" else NEW[term.predictor]
            x = np.maximum(x - term.knot, 0) ** 3 if term.term == "cubic" else x
            total += term.coefficient * (x == term.level if term.term == "level" else x)
        rises = np.diff(baseline["coefficient"], prepend=0)[baseline["time"] <= 1826]
        steps.append(np.outer(rises, np.exp(total)))
    free, risk = 1, 0
    for own, both in zip(steps[0], sum(steps), strict=True):
        risk, free = risk + free * -np.expm1(-both) * own / both, free * np.exp(-both)
    np.testing.assert_allclose(risk, model.predict(NEW), atol=1e-8)


def test_sampling_the_intervals_keeps_the_mean_risk(monkeypatch):
    whole = fitted("lightgbm")
    monkeypatch.setattr(hazards, "FEWEST_ROWS", 0)
    sampled = fit_model(whole.plan, whole.params, sample_of())
    assert sampled.estimator.intervals.odds.max() < 0.3
    assert sampled.predict(NEW).mean() == pytest.approx(whole.predict(NEW).mean(), rel=0.1)


def test_cox_fails_as_an_error_and_its_default_penalty_survives_a_perfect_predictor():
    sample = sample_of(200)
    sample = replace(sample, predictors=sample.predictors.assign(noise=sample.follow_up.status % 2))
    with pytest.raises(FitError, match=r"cox could not be fitted.*do not converge"):
        fit_model(plan_of("cox", "fixed.penalty = 0"), {}, sample)
    plan = plan_of("cox")
    assert np.isfinite(choose_on(plan, sample).scores).all()


@pytest.mark.parametrize("name", ["cox", "lightgbm"])
def test_training_rows_may_end_before_the_horizon_and_lack_a_competing_event(name):
    sample = sample_of(400)
    rows = np.flatnonzero((sample.follow_up.time < 1000) & (sample.follow_up.status < 2))
    risks = fit_model(fitted(name).plan, fitted(name).params, sample.take(rows)).predict_all(NEW)
    assert (risks["risk"] > 0).all()
    assert not risks["competing_risk"].any()


@pytest.mark.parametrize("select_by", ["roc_auc", "accuracy", "brier"])
def test_a_grid_with_chained_imputation(select_by):
    sample = sample_of(300)
    sample.predictors.loc[::7, "marker"] = np.nan
    models = f'tuning = "grid"\nmissing_data = "chained"\nselect_by = "{select_by}"'
    plan = plan_of("cox", "grid.penalty = [1e6, 1]", models=models)
    assert np.isfinite(choose_on(plan, sample).scores).all()
    risks = fit_model(plan, {"penalty": 1}, sample).predict(NEW)
    assert np.corrcoef(risks, NEW["true_risk"])[0, 1] > 0.7


def test_a_learner_serves_only_the_outcomes_that_it_declares():
    assert [plan.name for plan in plan_models(make_study(TIMED))] == learners_for("time_to_event")
    assert len(learners_for("competing_risks")) == 12
    with pytest.raises(StudyError, match=r"svm cannot model time to event\. Choose from cox"):
        plan_of("svm")
    with pytest.raises(StudyError, match=r"cox needs data\.time"):
        plan_models(make_study(more='[models]\nnames = ["cox"]'))
    with pytest.raises(StudyError, match="no setting 'typo'"):
        check_plan(plan_of("cox", "fixed.typo = 1"))


def test_stored_fits_are_keyed_by_time_status_and_horizons():
    sample = sample_of(50)
    own = sample.follow_up
    changes = [{}, {"time": own.time + 0.5}, {"status": own.status % 2}, {"horizons": (1826.0,)}]
    keys = {sample_digest(replace(sample, follow_up=replace(own, **each))) for each in changes}
    assert len(keys) == 4
