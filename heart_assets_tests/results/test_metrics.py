import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn import metrics as reference

from heart_assets.science.evaluation.curves import benefit_curve, tenths
from heart_assets.science.metrics.registry import METRICS, measure
from heart_assets.science.statistics.tally import Tally

samples = st.lists(
    st.tuples(st.integers(0, 1), st.sampled_from([0.0, 0.5, 1.0]) | st.floats(0, 1)),
    min_size=1,
    max_size=40,
)

BINARY = [name for name, metric in METRICS.items() if "binary" in metric.outcomes]


def measured(outcome, risk, threshold=0.5):
    tally = Tally.of(np.asarray(outcome), np.asarray(risk, dtype=float), threshold)
    return dict(zip(BINARY, measure(tally, BINARY)[:, 0], strict=True))


def miscalibrated(rows, seed=0):
    random = np.random.default_rng(seed)
    risk = expit(random.normal(-0.5, 1.5, rows))
    return (random.random(rows) < expit(0.4 + 0.7 * logit(risk))).astype(int), risk


@pytest.mark.parametrize("digits", [1, 12])
def test_metrics_agree_with_scikit_learn(digits):
    outcome, risk = miscalibrated(200)
    risk = risk.round(digits)
    call = risk >= 0.3
    expected = {
        "accuracy": reference.accuracy_score(outcome, call),
        "balanced_accuracy": reference.balanced_accuracy_score(outcome, call),
        "sensitivity": reference.recall_score(outcome, call),
        "specificity": reference.recall_score(outcome, call, pos_label=0),
        "ppv": reference.precision_score(outcome, call),
        "npv": reference.precision_score(outcome, call, pos_label=0),
        "f1": reference.f1_score(outcome, call),
        "mcc": reference.matthews_corrcoef(outcome, call),
        "kappa": reference.cohen_kappa_score(outcome, call),
        "roc_auc": reference.roc_auc_score(outcome, risk),
        "pr_auc": reference.average_precision_score(outcome, risk),
        "brier": reference.brier_score_loss(outcome, risk),
        "log_loss": reference.log_loss(outcome, risk),
    }
    found = measured(outcome, risk, 0.3)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("rows", "ici_error"), [(61, 1e-9), (400, 5e-5), (3000, 5e-4)])
def test_calibration_agrees_with_statsmodels(rows, ici_error):
    outcome, risk = miscalibrated(rows)
    found, binomial = measured(outcome, risk), sm.families.Binomial()
    slope = sm.GLM(outcome, sm.add_constant(logit(risk)), binomial).fit().params[1]
    intercept = sm.GLM(outcome, np.ones(rows), binomial, offset=logit(risk)).fit().params[0]
    smooth = sm.nonparametric.lowess(outcome, risk, it=0, return_sorted=False)
    assert found["calibration_slope"] == pytest.approx(slope, abs=1e-7)
    assert found["calibration_intercept"] == pytest.approx(intercept, abs=1e-7)
    assert found["ici"] == pytest.approx(np.abs(smooth - risk).mean(), abs=ici_error)


def test_the_ovarian_case_study(reference_data):
    data = pd.read_csv(reference_data / "oracles" / "ovarian_risks.csv")
    outcome, risk = data["outcome"].to_numpy(), data["risk"].to_numpy()
    expected = {
        "roc_auc": 0.911385,
        "pr_auc": 0.895251,
        "brier": 0.132565,
        "log_loss": 0.413884,
        "observed_expected": 1.228075,
        "calibration_intercept": 0.809578,
        "calibration_slope": 0.933824,
        "accuracy": 0.794183,
        "balanced_accuracy": 0.798698,
        "sensitivity": 0.953917,
        "specificity": 0.643478,
        "ppv": 0.716263,
        "npv": 0.936709,
        "f1": 0.818182,
        "mcc": 0.624566,
        "kappa": 0.591846,
        "ece": 0.090158,
    }
    found = measured(outcome, risk, 0.1)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=5e-7)
    benefit = benefit_curve(Tally.of(outcome, risk), np.array([0.1]))["net_benefit"]
    assert benefit == pytest.approx([0.442704], abs=5e-7)
    groups = pd.DataFrame(tenths(Tally.of(outcome, risk)))
    gaps = (groups["observed"] - groups["risk"]).abs()
    assert np.average(gaps, weights=groups["rows"]) == pytest.approx(0.091072, abs=5e-7)


def family_history():
    """The four counts of `cancer` by `famhistory` in the dcurves package's df_binary."""
    counts = [554, 81, 91, 24]
    return Tally.of(np.repeat([0, 1, 0, 1], counts), np.repeat([0.0, 0, 1, 1], counts))


def test_net_benefit_of_a_yes_no_marker():
    curve = benefit_curve(family_history(), np.array([0.01, 0.2]))
    assert curve["net_benefit"] == pytest.approx([0.030774410774, 0.001666666667])
    assert curve["treat_all"] == pytest.approx([0.131313131313, -0.075])


def test_the_whole_decision_curve_of_dcurves(reference_data):
    table = pd.read_csv(reference_data / "oracles" / "dcurves_r_results.csv")
    expected = table.pivot(index="threshold", columns="variable", values="net_benefit")
    # dcurves nudges a risk of 0 below zero; our curves start above that threshold.
    expected = expected[expected.index > 0]
    curve = benefit_curve(family_history(), expected.index.to_numpy())
    assert curve["net_benefit"] == pytest.approx(expected["famhistory"].to_numpy())
    assert curve["treat_all"] == pytest.approx(expected["all"].to_numpy())
    avoided = table.query("variable == 'famhistory' and threshold > 0")["net_intervention_avoided"]
    assert curve["avoided"] == pytest.approx(avoided.to_numpy())


def test_tenths_are_those_of_pandas():
    outcome, risk = miscalibrated(303)
    expected = pd.Series(outcome).groupby(pd.qcut(risk, 10)).mean()
    assert [group["observed"] for group in tenths(Tally.of(outcome, risk))] == list(expected)


def test_ece_uses_ten_equal_bins():
    assert measured([0, 1, 1, 0], [0.11, 0.19, 0.95, 1.0])["ece"] == pytest.approx(1.65 / 4)


def undefined(values):
    return {name for name, value in values.items() if np.isnan(value)}


def test_constant_risks():
    found = measured([0, 0, 0, 1], [0.2] * 4)
    assert undefined(found) == {"ppv", "mcc", "calibration_slope"}
    assert (found["roc_auc"], found["ici"]) == pytest.approx((0.5, 0.05))
    assert found["calibration_intercept"] == pytest.approx(logit(0.25) - logit(0.2))


@pytest.mark.parametrize("risk", [[0, 0, 1, 1], [0.1, 0.2, 0.7, 0.9]])
def test_separation_has_no_slope(risk):
    found = measured([0, 0, 1, 1], risk)
    assert undefined(found) == {"calibration_slope"}
    assert found["roc_auc"] == 1


def test_certain_risks_that_are_wrong_stay_finite():
    assert np.isfinite(list(measured([0, 1, 0, 1, 1], [0, 0, 1, 1, 1]).values())).all()


def test_no_events():
    assert {"roc_auc", "pr_auc", "sensitivity"} <= undefined(measured([0, 0, 0], [0.1, 0.4, 0.6]))


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=150)
@given(samples)
@example([(1, 1e-311)])
def test_every_value_is_undefined_or_in_range(sample):
    for name, value in measured(*zip(*sample, strict=True)).items():
        if name != "ici":  # lowess may leave the unit interval
            assert np.isnan(value) or METRICS[name].low - 1e-9 <= value <= METRICS[name].high + 1e-9
        else:
            assert value >= 0


@pytest.mark.parametrize("seed", range(3))
def test_a_rows_weight_counts_as_it_does_in_scikit_learn(seed):
    random = np.random.default_rng(seed)
    risk, weight = random.integers(1, 20, 80) / 20, random.uniform(0.2, 3, 80)
    outcome = (random.random(80) < risk).astype(int)
    references = {
        "roc_auc": reference.roc_auc_score,
        "brier": reference.brier_score_loss,
        "log_loss": reference.log_loss,
    }
    ours = measure(Tally.of(outcome, risk, 0.5, weight), references)[:, 0]
    theirs = [score(outcome, risk, sample_weight=weight) for score in references.values()]
    np.testing.assert_allclose(ours, theirs)
