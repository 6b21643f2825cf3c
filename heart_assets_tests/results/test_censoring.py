"""The measures under censoring, against R, slow definitions and the binary study."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import CumIncidenceRight

from heart_assets.science.cohort import Sample
from heart_assets.science.evaluation.curves import benefit_curve
from heart_assets.science.fitting.model import fit_model
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.metrics.registry import METRICS, measure
from heart_assets.science.statistics import bootstrap, concordance
from heart_assets.science.statistics.assessment import assess, assessment_rows
from heart_assets.science.statistics.cox import PartialLikelihood
from heart_assets.science.statistics.follow_up import FollowUp
from heart_assets.science.statistics.paired import delong_covariance
from heart_assets.science.statistics.sample_size import required_with_follow_up
from heart_assets.science.statistics.tally import Scored, Tally
from heart_assets.simulated import simulated_cohort
from heart_assets_tests.results.studies import make_study

SEEDS = pytest.mark.parametrize("seed", range(8))
NAMES = {
    "auc": "roc_auc",
    "timeroc_auc": "roc_auc",
    "intercept_pseudo": "calibration_intercept",
    "slope_pseudo": "calibration_slope",
    "ici_pseudo_lowess": "ici",
}


def scored_of(follow_up, *risks, threshold=0.5):
    return Scored.of(follow_up.event, np.array(risks), None, threshold, follow_up)


def tied(seed, rows=60):
    """Ties in time, in risk and at the horizon."""
    random = np.random.default_rng(seed)
    time, status = random.integers(0, 10, rows).astype(float), random.integers(0, 3, rows)
    return FollowUp(time, status, (6.0,), True), random.integers(1, 10, rows) / 10


def cox(design, time, event):
    zeros = np.zeros(design.shape[1])
    likelihood = PartialLikelihood(np.asarray(design, float), np.asarray(time), np.asarray(event))
    return likelihood, likelihood.maximise(zeros, zeros)


def our_value(folder, row):
    data, (name, _, detail) = pd.read_csv(folder / row.file), row.measure.partition(":")
    follow_up = FollowUp(data["time"].to_numpy(), data["status"].to_numpy(), (row.horizon,))
    scored = scored_of(follow_up, *(data[column] for column in row.risk_column.split("-")))
    tally, observed = scored.tallies[0], follow_up.incidence()[-1]
    if name.endswith("_se") and name.startswith("auc"):
        signs = np.array([1, -1])[: len(scored.risks)]
        return np.sqrt(signs @ delong_covariance(scored) @ signs)
    if name == "brier_se":
        terms = follow_up.weight * (follow_up.event - scored.risks[0]) ** 2
        return follow_up.influence(terms).std(ddof=1) / np.sqrt(len(terms))
    if name == "auc_difference":
        return np.subtract(*(measure(each, ["roc_auc"])[0, 0] for each in scored.tallies))
    if name == "slope_cox":  # that of a recalibration
        more = '[models]\nnames = ["recalibration"]\n[scores.old]\ncolumn = "old"'
        (plan,) = plan_models(make_study(f'time = "time"\nhorizon = {row.horizon}', more=more))
        sample = Sample(data[[row.risk_column]], (), follow_up.event, None, follow_up)
        return fit_model(plan, {}, sample).estimator.slopes[0, 0]
    if name == "net_benefit":
        return benefit_curve(tally, np.array([float(detail)]))["net_benefit"][0]
    others = {"observed": observed, "brier_null": observed * (1 - observed)}
    return others[name] if name in others else measure(tally, [NAMES.get(name, name)])[0, 0]


def test_measures_agree_with_r(reference_data):
    folder = reference_data / "survival"
    expected = pd.read_csv(folder / "expected.csv").dropna(subset="risk_column")
    # timeROC leaves out events at exactly the horizon, which two of the files have.
    differs = expected["measure"].eq("timeroc_auc") & expected["file"].str.match("ties|mgus2")
    expected = expected[~(differs | expected["measure"].str.endswith("cox_spline"))]
    gaps = {row[1:5]: our_value(folder, row) - row.value for row in expected.itertuples()}
    assert len(gaps) == 75
    assert {key: gap for key, gap in gaps.items() if not abs(gap) < 1e-6} == {}
    for (file, horizon), _ in expected.drop_duplicates("file").groupby(["file", "horizon"]):
        data = pd.read_csv(folder / file)
        follow_up = FollowUp(data["time"].to_numpy(), data["status"].to_numpy(), (horizon,))
        np.testing.assert_allclose(follow_up.pseudo_values, data["pseudo"], atol=1e-6)


def test_cox_coefficients_agree_with_r(reference_data):
    folder = reference_data / "survival"
    expected = pd.read_csv(folder / "expected.csv").fillna({"horizon": np.inf})
    expected = expected[expected["measure"].str.contains("efron")]
    expected[["fit", "column"]] = expected["measure"].str.split(":", expand=True)
    assert len(expected) == 24
    for (file, fit, horizon), rows in expected.groupby(["file", "fit", "horizon"]):
        data = pd.read_csv(folder / file).rename(columns={"DEATH_EVENT": "status"})
        event = (data["status"] == 1 + fit.startswith("cause2")) & (data["time"] <= horizon)
        found = cox(data[rows["column"]], data["time"].clip(upper=horizon), event)[1]
        np.testing.assert_allclose(found, rows["value"], rtol=1e-6)


@SEEDS
def test_cox_agrees_with_statsmodels(seed):
    follow_up, _ = tied(seed, 120)
    design, event = np.random.default_rng(seed).normal(size=(120, 3)), follow_up.status == 1
    likelihood, fit = cox(design, follow_up.time, event)
    theirs = PHReg(follow_up.time, design, event, ties="efron").fit()
    np.testing.assert_allclose(fit, theirs.params, atol=1e-7)
    covariance = likelihood.covariance(fit, np.zeros(3), None)
    np.testing.assert_allclose(covariance, theirs.cov_params(), atol=1e-7)


def test_repeating_each_patient_leaves_the_cox_intervals_as_they_are():
    data = simulated_cohort(600)
    spreads = []
    for rows in (np.arange(600), np.arange(600).repeat(3)):
        own = data.iloc[rows]
        likelihood, fit = cox(own[["age", "marker"]], own["days"], own["status"] == 1)
        patient = rows if len(rows) > 600 else None
        spreads.append(np.sqrt(np.diag(likelihood.covariance(fit, np.zeros(2), patient))))
    np.testing.assert_allclose(*spreads, rtol=0.15)


def test_the_check_of_proportional_hazards_has_its_level_and_power():
    random, p_values = np.random.default_rng(0), []
    for _ in range(200):
        design = np.column_stack([random.normal(size=200), random.integers(2, size=200)])
        time = (random.exponential(size=200) / np.exp(design[:, 0] / 2)) ** (1 + design[:, 1])
        likelihood, fit = cox(design, time, random.random(200) < 0.8)
        steady = random.exponential(size=200) / np.exp(design.sum(axis=1) / 2)
        fair, fair_fit = cox(design, steady, random.random(200) < 0.8)
        p_values.append(
            [
                fair.trend_tests(fair_fit, np.zeros(2), [slice(None)])[0][2],
                likelihood.trend_tests(fit, np.zeros(2), [slice(1, 2)])[0][2],
            ]
        )
    level, power = (np.array(p_values) < 0.05).mean(axis=0)
    assert 0.01 < level < 0.09
    assert power > 0.9


@SEEDS
@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # of statsmodels' standard errors
def test_pseudo_values_are_the_jackknife_of_aalen_johansen(seed):
    follow_up, rows = tied(seed)[0], np.arange(60)

    def risk(kept):
        curve = CumIncidenceRight(follow_up.time[kept], follow_up.status[kept])
        return curve.cinc[0][curve.times <= 6][-1]

    without = np.array([risk(rows != row) for row in rows])
    np.testing.assert_allclose(follow_up.pseudo_values, 60 * risk(rows) - 59 * without, atol=1e-9)
    assert np.mean(follow_up.weight * follow_up.event) == pytest.approx(risk(rows))
    assert follow_up.weight.mean() == pytest.approx(1)


@SEEDS
def test_concordance_counts_every_pair(seed):
    follow_up, risk = tied(seed)
    time, status = follow_up.time, follow_up.status
    later = (time > time[:, None]) | ((time == time[:, None]) & (status == 0))
    right = (np.sign(risk[:, None] - risk) + 1) / 2
    for index, weight in ((concordance.harrell, 1), (concordance.uno, follow_up.weight**2)):
        pairs = later * (follow_up.event * weight)[:, None]
        assert index(follow_up, risk).mean() == pytest.approx(np.average(right, weights=pairs))


@SEEDS
def test_a_resample_estimates_the_censoring_again(seed):
    follow_up, risk = tied(seed)
    names, drawn = ["roc_auc", "brier", "sensitivity"], []

    def statistic(tally):
        drawn.append(tally.drawn)
        return measure(tally, names)

    values = bootstrap.resample(scored_of(follow_up, risk), statistic, 5, seed)[0]
    unit = bootstrap._deal(np.zeros(60, dtype=bool), np.random.default_rng(seed))[0]
    for draw, times in enumerate(drawn[0].T):
        rows = np.arange(60).repeat(times[unit].astype(int))
        direct = measure(Tally.of_follow_up(follow_up.take(rows), risk[rows]), names)
        np.testing.assert_allclose(values[:, draw], direct[:, 0])


@SEEDS
def test_without_censoring_the_measures_are_those_of_a_binary_study(seed):
    data = simulated_cohort(200, seed, censored=0, competing=False)
    follow_up = FollowUp(data["days"].to_numpy(), data["status"].to_numpy(), (1826.0,))
    risk, thresholds = data["true_risk"].to_numpy(), np.arange(1, 20) / 20
    timed, plain = Tally.of_follow_up(follow_up, risk, 0.2), Tally.of(follow_up.event, risk, 0.2)
    names = ["roc_auc", "brier", "log_loss", "net_benefit", "observed_expected", "ppv"]
    np.testing.assert_allclose(measure(timed, names), measure(plain, names), atol=1e-12)
    curves = (benefit_curve(tally, thresholds)["net_benefit"] for tally in (timed, plain))
    np.testing.assert_allclose(*curves, atol=1e-12)


def test_rows_that_never_reach_the_horizon_have_no_metric():
    follow_up = FollowUp(np.arange(1.0, 21), np.arange(1, 21) % 2, (30.0,))
    scored = scored_of(follow_up, np.linspace(0.9, 0.1, 20))
    rows = pd.DataFrame(assessment_rows(scored, ["a"], assess(scored, list(METRICS), 100, 0)))
    assert rows["value"].isna().all()
    assert set(rows["note"]) == {"Undefined: nobody is followed beyond the horizon."}


def test_rileys_example_of_recurrent_thrombosis():
    """BMJ 2020;368:m441: R² 0.051, 30 parameters, 0.065 events a year, followed for 2.07 years."""
    needed = required_with_follow_up(0.051, 30, 0.065 * 2.07, 2.07, 2)
    assert needed[:2] == (5143, 1039)
