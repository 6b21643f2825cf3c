"""The verdict judges all the evidence, and leads with the worst news."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from benchmarks import calibration_rule
from heart_assets.science.evaluation.calibration_rules import judge_calibration
from heart_assets.science.statistics.follow_up import FollowUp
from heart_assets_tests.results.studies import make_cohort, make_study, noisy_risks, tables_for

pytestmark = pytest.mark.filterwarnings("error")
COHORT, LOG_ODDS = make_cohort(1500, sites=3)
RIGHT = expit(LOG_ODDS)
NOISE = np.random.default_rng(5).uniform(0.2, 0.7, len(RIGHT))
ALONE = '[models]\nnames = []\n[scores.old]\ncolumn = "old"'


def verdict(risks, cohort=COHORT, scheme="repeated_folds", outside=None, data="", **settings):
    """A model named `old` is an existing score. `outside` has the risks in an external file."""
    data += '\nsite = "site"\ndate = "day"' + '\nexternal = "later.csv"' * bool(outside)
    study = make_study(data, f'scheme = "{scheme}"\nrepeats = 2', **settings)
    if outside:
        rows = np.arange(len(next(iter(outside.values()))))
        cohort = replace(cohort, external={"later.csv": cohort.sample.take(rows)})
    tables = tables_for(study, cohort, risks, ["old"])
    if outside:
        file = {"file": "later.csv", "row_id": rows, "patient": rows}
        file["outcome"] = cohort.sample.outcome[rows]
        tables["external_predictions"] = pd.concat(
            pd.DataFrame(file | {"model": name, "risk": risk}) for name, risk in outside.items()
        )
    return next(tables["verdicts"].itertuples())


def with_outcome(truth, **more):
    cohort, _ = make_cohort(len(truth))
    outcome = (np.random.default_rng(2).random(len(truth)) < truth).astype(int)
    return replace(cohort, sample=replace(cohort.sample, outcome=outcome, **more))


def test_right_risks_get_no_warning():
    found = verdict({"new": RIGHT, "crude": NOISE}, outside={"new": RIGHT})
    assert found.headline.startswith("Prefer new")
    assert not found.warns
    assert found.verdict.count("well calibrated") == 2
    assert "does more good than treating" in found.verdict


@pytest.mark.parametrize(
    ("outside", "words"),
    [
        (RIGHT / 3, "too low in the external file later.csv (29"),
        (RIGHT**0.3, "too high in the external file later.csv"),
        (NOISE, "no better than chance in the external file later.csv"),
        (noisy_risks(LOG_ODDS, {"a": 3})["a"], "ranks patients clearly worse in the external file"),
    ],
)
def test_a_failure_in_an_external_file_leads(outside, words):
    found = verdict({"new": RIGHT, "crude": NOISE}, outside={"new": outside})
    assert words in found.headline
    assert found.warns
    assert found.verdict.split("\n")[1].startswith("In the external file later.csv")
    assert "refer" not in found.verdict
    assert "well calibrated" not in found.verdict


def test_a_tiny_external_file_confirms_nothing():
    found = verdict({"new": RIGHT}, outside={"new": RIGHT[:6]})
    assert found.headline.startswith("External validation does not confirm new")


@pytest.mark.parametrize(
    ("scheme", "where"),
    [("temporal", "in the period 20"), ("leave_one_site_out", "at site “site 2”")],
)
def test_a_period_or_site_is_named_with_its_direction(scheme, where):
    last = np.arange(1500) >= 1250 if scheme == "temporal" else COHORT.site == "site 2"
    low = verdict({"new": np.where(last, RIGHT / 3, RIGHT)}, scheme=scheme).headline
    assert "too low" in low
    assert where in low
    useless = verdict({"new": np.where(last, NOISE, RIGHT)}, scheme=scheme).headline
    assert useless.startswith("Do not rely on new")
    assert where in useless


@pytest.mark.parametrize(
    ("ours", "why"),
    [
        (noisy_risks(LOG_ODDS, {"a": 4})["a"], "it ranks patients better than new"),
        (NOISE, "no fitted model is shown to predict better than chance"),
        (RIGHT, "new is not shown to improve on it"),
    ],
)
def test_an_unbeaten_score_is_kept(ours, why):
    found = verdict({"new": ours, "old": RIGHT})
    assert found.headline.startswith(f"Keep the existing score “old”: {why}")
    assert found.kept_score == "old"
    assert "none should be used" not in found.verdict


def test_a_score_that_wins_only_in_an_external_file_is_kept():
    poor = noisy_risks(LOG_ODDS, {"a": 1})["a"]
    found = verdict({"new": RIGHT, "old": poor}, outside={"new": NOISE, "old": RIGHT})
    assert found.headline.endswith("better than new in the external file later.csv.")


def test_a_score_divided_by_four_is_judged_by_its_risks():
    kept = verdict({"new": NOISE, "old": RIGHT / 4})
    assert kept.headline.startswith("The risks from the existing score “old” need recalibration")
    assert "the existing score “old” is not shown to do more good" in kept.verdict
    rival = verdict({"new": RIGHT, "old": RIGHT / 4})
    assert rival.headline.startswith("new gives more accurate risks than the existing score “old”")
    right, quartered = (verdict({"old": risk}, more=ALONE) for risk in (RIGHT, RIGHT / 4))
    assert (right.warns, quartered.warns) == (False, True)
    assert "too low on average" in quartered.headline


def test_a_score_that_needs_recalibration_gives_way_to_its_update():
    more = """[scores.old]\ncolumn = "old"\n[models]\nnames = ["new"]
    [models.new]\nlearner = "recalibration"\nscore = "old"
    """
    # Wrong on average, though too slightly for the log loss to tell the two apart.
    noisy = expit(LOG_ODDS + np.random.default_rng(3).normal(0, 0.4, len(RIGHT)))
    old = {"old": expit(LOG_ODDS - 0.45)}
    found = verdict({"new": noisy} | old, replace(COHORT, comparators=pd.DataFrame(old)), more=more)
    assert found.headline.endswith("“old”, whose risks need recalibration.")
    assert pd.isna(found.kept_score)


def test_a_partial_score_is_said_to_be_compared_on_its_own_rows():
    easy = np.where(np.abs(LOG_ODDS) > 1.5, noisy_risks(LOG_ODDS, {"a": 2})["a"], np.nan)
    found = verdict({"new": RIGHT, "old": easy})
    assert "On the rows that both score, it is lower than that of new" in found.verdict


def test_a_period_without_events_is_not_called_no_better_than_chance():
    cohort = with_outcome(np.where(np.arange(1500) >= 1250, 0, RIGHT))
    found = verdict({"new": RIGHT}, cohort, "temporal")
    assert "Too few outcomes are known for a ROC-AUC in the period" in found.verdict
    assert "not shown to rank" not in found.verdict


def test_a_bent_curve_fails_though_its_average_and_slope_are_right():
    truth, risk = calibration_rule.bent(6000, np.random.default_rng(1))
    found = verdict({"new": risk}, with_outcome(truth))
    assert "for some patients (where" in found.headline
    assert "Only the calibration curve shows the fault" in found.verdict
    assert "well calibrated" not in found.verdict


@pytest.mark.parametrize(("rate", "rows"), [(0.45, 300), (0.05, 500)])
def test_the_curve_of_right_risks_is_seldom_called_wrong(rate, rows):
    random = np.random.default_rng(0)
    runs = (calibration_rule.right(rate, rows, random) for _ in range(30))
    assert sum(calibration_rule.judged(*run, random).point is not None for run in runs) <= 2


@pytest.mark.parametrize(("low", "grade"), [(1.02, "unsure"), (1.08, "wrong")])
def test_an_interval_that_barely_excludes_one_is_no_fault(low, grade):
    ratio, slope = (
        pd.Series({"value": value, "ci_low": end, "ci_high": 2 * value - end})
        for value, end in ((1.3, low), (1, 0.8))
    )
    curve = pd.DataFrame(columns=["risk", "observed", "ci_low", "ci_high", "support"])
    assert judge_calibration(ratio, slope, curve, 0.3).grade == grade


def test_faults_at_every_site_make_a_short_headline_and_the_figures_follow():
    risk = expit(LOG_ODDS + np.array([-2, -1.5, 1.5])[np.arange(1500) % 3])
    found = verdict({"new": risk, "crude": NOISE}, scheme="leave_one_site_out")
    assert "too low at site “site 0” and too high at site “site 2”, among other" in found.headline
    assert len(found.headline) < 220
    assert "3 of 3 sites" in found.verdict
    assert all(f"at site “site {site}” (" in found.verdict for site in range(3))
    assert "events for every" not in found.headline
    assert "Only the calibration curve" not in found.verdict
    assert found.verdict.count("need recalibration") == 1


def test_errors_that_cancel_between_subgroups_are_named():
    shift = np.where(COHORT.subgroups["sex"] == "female", -0.9, 0.9)
    found = verdict({"new": expit(LOG_ODDS + shift)})
    assert "too low where sex is female" in found.verdict
    assert "well calibrated" not in found.verdict


def test_a_threshold_that_no_risk_reaches_leads():
    risk = expit(LOG_ODDS / 2 - 3.5)
    found = verdict({"new": risk}, with_outcome(risk), evaluation="threshold = 0.5")
    assert found.headline.startswith("At a threshold of 50%, acting on new is not shown to do more")


def test_too_few_patients_for_the_predictors_comes_first():
    cohort, log_odds = make_cohort(252)
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(252, 751))).add_prefix("x")
    cohort = replace(cohort, sample=replace(cohort.sample, predictors=wide, categorical=()))
    found = verdict(noisy_risks(log_odds, {"new": 0, "crude": 3}), cohort)
    assert found.verdict.startswith("The cohort is far too small")
    assert "252 patients" in found.headline
    assert "751 predictor terms" in found.headline
    assert "Prefer" not in found.verdict


@pytest.mark.parametrize("competing", ["", "competing = 2"])
def test_risks_by_a_horizon_are_judged_alike(competing):
    random = np.random.default_rng(0)
    hazard, other = np.exp(LOG_ODDS / 2) / 15, 0.05 if competing else 1e-9
    times = random.exponential([np.full(1500, 12), 1 / hazard, np.full(1500, 1 / other)])
    follow_up = FollowUp(times.min(axis=0), times.argmin(axis=0), (5.0,), *[True] * bool(competing))
    cohort = replace(
        COHORT, sample=replace(COHORT.sample, outcome=follow_up.event, follow_up=follow_up)
    )
    risk = hazard / (hazard + other) * -np.expm1(-5 * (hazard + other))
    data = f'time = "years"\nhorizon = 5\n{competing}'
    assert not verdict({"new": risk}, cohort, data=data).warns
    found = verdict({"new": risk}, cohort, outside={"new": risk / 3}, data=data)
    assert "too low in the external file later.csv" in found.headline
    assert verdict({"new": NOISE, "old": risk}, cohort, data=data).kept_score == "old"


def test_unstable_individual_risks_lead():
    tables = tables_for(make_study(validation='scheme = "holdout"'), COHORT, {"new": RIGHT})
    tables["instability"] = pd.DataFrame([{"unstable": True, "samples": 20, "failed": 20}])
    assert tables["verdicts"]["headline"].item().startswith("Individual risks from new are too")
