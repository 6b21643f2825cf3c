"""A score that some rows lack is compared on the others, and changes nothing else."""

import numpy as np
import pytest
from scipy.stats import binomtest

from heart_assets_tests.results.studies import (
    SCHEMES,
    make_cohort,
    make_study,
    noisy_risks,
    publish,
    tables_for,
)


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
