"""A score that some rows lack is compared on the others, and changes nothing else."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from heart_assets.errors import StudyError
from heart_assets.science.cohort import Cohort
from heart_assets.science.schemes.registry import outer_folds
from heart_assets_tests.results.studies import (
    SCHEMES,
    make_cohort,
    make_study,
    noisy_risks,
    publish,
    tables_for,
)

BY_PERIOD = 'date = "day"', 'scheme = "temporal"\nfolds = 3'


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_score_is_compared_on_its_own_rows(scheme, tmp_path):
    study = make_study('site = "site"\ndate = "day"', f'scheme = "{scheme}"\nrepeats = 2')
    cohort, log_odds = make_cohort(sites=3)
    risks = noisy_risks(log_odds, {"a": 0.5})
    # The model's own risks, but for all women and the whole of one site.
    absent = (cohort.sample.predictors["sex"] == "female") | (cohort.site == "site 0")
    alone = tables_for(study, cohort, risks)
    both = tables_for(study, cohort, risks | {"old": np.where(absent, np.nan, risks["a"])}, ["old"])
    own = both["metrics"][both["metrics"]["model"] == "a"]
    np.testing.assert_allclose(own[["mean", "ci_low"]], alone["metrics"][["mean", "ci_low"]])
    tests = both["comparisons"][both["comparisons"]["decides"]]
    assert set(tests["metric"]) > {"log_loss", "brier", "net_benefit"}
    np.testing.assert_allclose(tests["difference"], 0, atol=1e-12)
    assert publish(tmp_path, both, figures=False).is_file()


def test_the_exact_bound_of_a_perfect_score_counts_only_the_patients_that_have_it():
    cohort, log_odds = make_cohort()
    outcome, has = cohort.sample.outcome, np.arange(len(log_odds)) % 2 == 0
    risks = {"old": np.where(has, 0.001 + 0.99 * outcome, np.nan)}
    tables = tables_for(make_study(), cohort, noisy_risks(log_odds, {"a": 0.5}) | risks, ["old"])
    events = int(outcome[has].sum())
    for table in (tables["metrics"], tables["pooled_metrics"]):
        low = table.set_index(["model", "metric"]).loc[("old", "sensitivity"), "ci_low"]
        assert low == pytest.approx(binomtest(events, events).proportion_ci().low)


def test_an_update_does_not_lead_because_its_rows_are_easier():
    cohort, log_odds = make_cohort(2000)
    risks = noisy_risks(log_odds, {"updated": 2, "model": 0})
    risks["updated"][np.abs(log_odds) < 1.5] = np.nan
    tables = tables_for(make_study(validation="repeats = 2"), cohort, risks)
    ranking = tables["ranking"].set_index("model")
    assert ranking["roc_auc"].idxmax() == "updated"
    assert ranking["standing"].to_dict() == {"model": "leader", "updated": "different"}
    assert ranking["recommended"].idxmax() == "model"
    assert tables["model_wins"].set_index("model")["bootstrap_share"]["model"] > 0.95
    assert tables["winner_correction"].iloc[0][["model", "candidates"]].tolist() == ["model", 1]


def test_a_sparse_score_has_the_interval_of_a_cohort_of_its_own_rows():
    study = make_study(more="[models]\nnames = []\n[scores.old]\ncolumn = 'old_risk'")
    cohort, log_odds = make_cohort()
    risk, has = noisy_risks(log_odds, {"old": 2})["old"], np.arange(300) < 20
    own = Cohort(cohort.sample.take(np.flatnonzero(has)))
    found, expected = (
        tables_for(study, each, {"old": risks}, ["old"])["metrics"].set_index("metric")
        for each, risks in ((cohort, np.where(has, risk, np.nan)), (own, risk[has]))
    )
    assert found.loc["roc_auc", "ci_low"] == pytest.approx(expected.loc["roc_auc", "ci_low"])


def test_a_period_without_the_score_is_not_judged_and_changes_no_other_comparison(tmp_path):
    study, (cohort, log_odds) = make_study(*BY_PERIOD), make_cohort()
    risks = noisy_risks(log_odds, {"a": 0.5, "b": 1, "old": 1})
    risks["old"][225:] = np.nan
    both = tables_for(study, cohort, risks, ["old"])
    periods = both["period_metrics"].groupby("model")["period"].nunique()
    assert periods.to_dict() == {"a": 3, "b": 3, "old": 2}
    alone = tables_for(study, cohort, {name: risks[name] for name in "ab"})
    pair = "decides and model_a != 'old' and model_b != 'old'"
    np.testing.assert_allclose(
        *(each["comparisons"].query(pair)["ci_low"] for each in (both, alone))
    )
    assert publish(tmp_path, both, figures=False).is_file()


def test_a_score_that_no_held_out_row_has_is_refused():
    early = pd.DataFrame({"old": np.where(np.arange(300) < 50, 0.3, np.nan)})
    with pytest.raises(StudyError, match="no held-out row has the score 'old'"):
        outer_folds(replace(make_cohort()[0], comparators=early), make_study(*BY_PERIOD))
