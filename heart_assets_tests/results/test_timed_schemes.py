"""Every result and sentence of a time-to-event study, under each scheme."""

from dataclasses import replace

import numpy as np
import pytest

from heart_assets.science.statistics.follow_up import FollowUp
from heart_assets_tests.results.studies import (
    SCHEMES,
    make_cohort,
    make_study,
    noisy_risks,
    publish,
    tables_for,
)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_report_shows_no_method_that_assumes_no_censoring(scheme, tmp_path):
    cohort, log_odds = make_cohort(sites=3)
    random = np.random.default_rng(0)
    ends, leaves = random.exponential([8 * np.exp(-log_odds), np.full(300, 12)])
    leaves[-50:] = np.minimum(leaves[-50:], 1)  # the last period never reaches the horizon
    follow_up = FollowUp(np.minimum(ends, leaves), (ends < leaves).astype(int), (5.0,))
    sample = replace(cohort.sample, outcome=follow_up.event, follow_up=follow_up)
    data = 'site = "site"\ndate = "day"\ntime = "years"\nhorizon = 5'
    study = make_study(data, f'scheme = "{scheme}"\nrepeats = 2')
    risks = noisy_risks(log_odds, {"cox": 0.3, "old": 2})
    risks["old"][::9] = np.nan
    tables = tables_for(study, replace(cohort, sample=sample), risks, ["old"])
    page = publish(tmp_path, tables, figures=False).read_text()
    assert "risk by five years" in tables["verdicts"]["verdict"].iloc[0]
    assert [word for word in ("DeLong", "McNemar", "binomial", "Odds") if word in page] == []
    means = tables["metrics"].set_index(["model", "metric"])["mean"]["cox"]
    assert means[["roc_auc", "harrell_c", "uno_c"]].between(0.8, 0.99).all()
    if scheme == "temporal":
        assert "nobody is followed beyond the horizon" in page
