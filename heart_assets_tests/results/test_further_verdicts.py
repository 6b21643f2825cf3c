"""The verdict's paragraph on missing values is about the recommended model."""

import pytest

from heart_assets_tests.results.studies import make_cohort, make_study, noisy_risks, tables_for


@pytest.mark.parametrize(("without", "warned"), [("age", True), ("marker", False)])
def test_a_marker_is_warned_of_only_where_the_model_has_one(without, warned):
    models = '[models]\nnames = ["a"]\nmissing_data = "indicator"\n'
    entry = f'[models.a]\nlearner = "elastic_net"\nwithout = ["{without}"]'
    study, (cohort, log_odds) = make_study("", "repeats = 2", more=models + entry), make_cohort()
    [verdict] = tables_for(study, cohort, noisy_risks(log_odds, {"a": 0.5}))["verdicts"]["verdict"]
    assert ("The outcomes differ most in marker" in verdict) == warned
