"""The verdict's paragraph on missing values is about the recommended model."""

import pytest

from heart_assets_tests.results.studies import make_cohort, make_study, noisy_risks, tables_for


@pytest.mark.parametrize(("without", "warned"), [("age", True), ("marker", False)])
def test_a_marker_is_warned_of_only_where_the_model_has_one(without, warned):
    models = '[models]\nnames = ["a"]\nmissing_data = "indicator"\n'
    entry = f'[models.a]\nlearner = "elastic_net"\nwithout = ["{without}"]'
    study, (cohort, log_odds) = make_study("", "repeats = 2", more=models + entry), make_cohort()
    [verdict] = tables_for(study, cohort, noisy_risks(log_odds, {"a": 0.5}))["verdicts"]["verdict"]
    assert ("the danger is greatest for marker" in verdict) == warned


def test_each_treatment_of_missing_values_is_named_in_words():
    models = '[models]\nnames = ["a"]\nmissing_data = "simple"\n[models.a]\nlearner = "elastic_net"'
    study, (cohort, log_odds) = make_study("", "repeats = 2", more=models), make_cohort()
    tables = tables_for(study, cohort, noisy_risks(log_odds, {"a": 0.5}))
    tables["sensitivity_predictions"] = tables["predictions"].assign(analysis="indicator")
    [verdict] = tables["verdicts"]["verdict"]
    assert "with single imputation. Its ROC-AUC changes by 0.000" in verdict
    assert "with missing indicators." in verdict
