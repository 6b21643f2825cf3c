import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from heart_assets.science.evaluation.comparison import delong_differences, pairs_of
from heart_assets.science.metrics.registry import METRICS, measure
from heart_assets.science.statistics import sample_size
from heart_assets.science.statistics.assessment import assess, assess_roc_auc
from heart_assets.science.statistics.bootstrap import resample
from heart_assets.science.statistics.estimates import corrected_mean, holm, site_mean, widened_mean
from heart_assets.science.statistics.paired import delong_covariance, mcnemar
from heart_assets.science.statistics.random_effects import random_effects
from heart_assets.science.statistics.tally import Scored


def two_models(rows, seed=0):
    random = np.random.default_rng(seed)
    signal = random.normal(size=rows)
    outcome = (random.random(rows) < expit(1.5 * signal)).astype(int)
    return Scored.of(outcome, expit(signal + random.normal(size=(2, rows)) * [[0.3], [1]]))


def repeated(scored, times):
    rows = np.tile(np.arange(len(scored.outcome)), times)
    return Scored.of(scored.outcome[rows], scored.risks[:, rows], rows)


def test_delong_on_asah(reference_data):
    data = pd.read_csv(reference_data / "oracles" / "asah.csv")
    risks = data[["wfns", "s100b", "s100b"]].to_numpy().T
    scored = Scored.of((data["outcome"] == "Poor").to_numpy(dtype=int), risks)
    auc, test = assess_roc_auc(scored), delong_differences([scored], pairs_of(range(3)))
    assert auc.value[:2] == pytest.approx([0.823679, 0.731369], abs=5e-7)
    assert auc.variance[1] == pytest.approx(0.002668682, abs=5e-10)
    assert test.statistic()[0] == pytest.approx(2.208984, abs=5e-7)
    assert test.p_value() == pytest.approx([0.027176, 0.027176, 1], abs=5e-7)


def test_delong_agrees_with_its_definition_over_all_pairs():
    scored = two_models(80)
    scored = Scored.of(scored.outcome, scored.risks.round(1))
    events, others = (scored.risks[:, scored.outcome == value] for value in (1, 0))
    wins = (np.sign(events[:, :, None] - others[:, None, :]) + 1) / 2
    expected = sum(np.cov(wins.mean(axis=axis)) / wins.shape[3 - axis] for axis in (1, 2))
    assert delong_covariance(scored) == pytest.approx(expected)


def test_repeated_rows_are_not_extra_patients():
    once = two_models(120)
    four_times = repeated(once, 4)
    names = [
        n for n in METRICS if n != "ici" and "binary" in METRICS[n].outcomes
    ]  # its window moves by a row
    single, multiple = (assess(scored, names, 200, 0) for scored in (once, four_times))
    for name in names:
        assert multiple[name].low == pytest.approx(single[name].low), name
        assert multiple[name].covariance == pytest.approx(single[name].covariance), name
    assert mcnemar(four_times, 0, 1) == mcnemar(once, 0, 1)


def test_mcnemar_is_the_exact_binomial_test():
    scored = two_models(150)
    first, second = (scored.risks >= 0.5) == scored.outcome
    expected = stats.binomtest(int((first & ~second).sum()), int((first != second).sum()))
    assert mcnemar(scored, 0, 1)[1] == pytest.approx(expected.pvalue)


def test_bootstrap_agrees_with_scipy():
    scored = two_models(200)
    errors = (scored.risks[0] - scored.outcome) ** 2
    expected = stats.bootstrap([errors], np.mean, method="percentile", rng=0).confidence_interval
    brier = assess(scored, ["brier"], 4000, 0)["brier"]
    assert (brier.low[0], brier.high[0]) == pytest.approx(expected, abs=0.002)


def test_blocks_and_bins_keep_a_large_cohorts_spread():
    scored = two_models(30_000)
    drawn = resample(scored, lambda tally: measure(tally, ["roc_auc"]), 1000, 0)[:, 0]
    exact = assess_roc_auc(scored)
    assert drawn.mean(axis=1) == pytest.approx(exact.value, abs=3e-4)
    assert np.cov(drawn) == pytest.approx(exact.covariance, rel=0.15)


def test_a_stratified_bootstrap_keeps_the_events():
    scored = two_models(50)
    events = resample(scored, lambda tally: tally.all_events[None], 150, 0, stratified=True)
    assert events.shape == (2, 1, 150)
    assert (events == scored.outcome.sum()).all()


def test_corrected_t_follows_nadeau_and_bengio():
    values = np.random.default_rng(0).normal(0.01, 0.03, 25)
    se = np.sqrt(values.var(ddof=1) * (1 / 25 + 1 / 4))
    estimate = corrected_mean(np.append(values, np.nan), folds=5)
    assert estimate.interval() == pytest.approx(stats.t.interval(0.95, 24, values.mean(), se))
    assert estimate.p_value() == pytest.approx(2 * stats.t.sf(abs(values.mean()) / se, 24))


@pytest.mark.parametrize("spread", [0, 0.002, 1])
def test_widening_adds_the_spread_between_repeats_up_to_double(spread):
    offsets = spread * np.arange(3)
    values = (np.array([0.70, 0.75, 0.80, 0.85]) + offsets[:, None]).ravel()
    plain = corrected_mean(values, folds=4).se ** 2
    expected = min(plain + 3 * offsets.var(ddof=1), 2 * plain)
    assert widened_mean(values, folds=4).se ** 2 == pytest.approx(expected)


def test_site_mean_is_a_t_test_with_a_floor():
    values = np.array([0.03, 0.01, 0.05, 0.02])
    assert site_mean(values, np.zeros(4)).p_value() == pytest.approx(
        stats.ttest_1samp(values, 0).pvalue
    )
    assert site_mean(values, np.full(4, 0.005)).se == pytest.approx(0.05)


def test_holm_skips_tests_that_could_not_be_made():
    assert holm([0.01, np.nan, 0.04, 0.03]) == pytest.approx(
        [0.03, np.nan, 0.06, 0.06], nan_ok=True
    )


def test_random_effects_with_equal_variances_has_a_closed_form():
    values = np.array([1.0, 2.0, 1.5, 0.3, 1.9])
    fit, total = random_effects(values, np.full(5, 0.1)), values.var(ddof=1)
    assert fit.tau**2 == pytest.approx(total - 0.1, abs=1e-4)
    assert fit.mean.interval() == pytest.approx(
        stats.t.interval(0.95, 4, values.mean(), np.sqrt(total / 5)), abs=1e-4
    )
    assert fit.new_site.interval() == pytest.approx(
        stats.t.interval(0.95, 3, values.mean(), np.sqrt(total / 5 + total - 0.1)), abs=1e-3
    )


def test_sites_that_agree_exactly_keep_their_sampling_error():
    fit = random_effects(np.ones(4), np.full(4, 0.04))
    assert (fit.mean.value, fit.mean.se, fit.tau, fit.i_squared) == pytest.approx((1, 0.1, 0, 0))


def test_rileys_published_example():
    assert sample_size.required_patients(0.288, 24, 0.174) == (623, 662, 221)


def test_r_squared_from_auc_agrees_with_simulation():
    random = np.random.default_rng(0)
    outcome = random.random(100_000) < 0.2
    score = random.normal(size=len(outcome)) + 1.2 * outcome
    risk = expit(np.log(0.25) + 1.2 * (score - 0.6))
    gain = log_loss(outcome, np.full(len(outcome), outcome.mean())) - log_loss(outcome, risk)
    found = sample_size.r_squared_from_auc(roc_auc_score(outcome, risk), 0.2)
    assert found == pytest.approx(1 - np.exp(-2 * gain), abs=0.003)
