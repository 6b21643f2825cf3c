"""What few patients hold is not named in the descriptive tables or the findings."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from heart_assets.science.evaluation.levels import as_levels
from heart_assets.science.fitting.equation import equation, odds_ratios
from heart_assets.science.fitting.model import fit_model
from heart_assets_tests.data.examples import patients, prepared
from heart_assets_tests.fitting.examples import plan_of
from heart_assets_tests.results.studies import (
    make_cohort,
    make_study,
    noisy_risks,
    publish,
    tables_for,
)


@pytest.mark.parametrize("seed", range(30))
def test_every_level_shown_has_five_patients_and_no_row_is_lost(seed):
    random = np.random.default_rng(seed)
    patient = random.integers(0, 60, 200)
    values = pd.Series(random.geometric(random.uniform(0.1, 0.9), 60)[patient].astype(float))
    values[random.random(200) < 0.1] = np.nan
    levels = as_levels(values, 6, patient)
    assert pd.Series(patient).groupby(levels).nunique().min() >= 5
    assert len(levels.categories) <= 6
    assert (levels.isna() == values.isna()).all()


def test_the_descriptive_tables_count_patients_not_rows():
    cohort, log_odds = make_cohort()
    predictors = cohort.sample.predictors.assign(ward=["east", "west", "west"] * 100)
    predictors.loc[:11, "ward"] = "hospice"
    sample = replace(
        cohort.sample,
        predictors=predictors,
        categorical=("sex", "ward"),
        patient=np.arange(300) // 3,
    )
    cohort = replace(cohort, sample=sample, subgroups=predictors[["ward"]])
    tables = tables_for(make_study(), cohort, noisy_risks(log_odds, {"a": 0.5}))
    for name in ("cohort_summary", "histograms", "correlations", "subgroup_metrics"):
        text = tables[name].to_csv()
        assert "hospice" not in text
        assert "and rarer levels" in text


@pytest.mark.parametrize("rows", [12, 200])  # with 200 it is the commonest level
@pytest.mark.parametrize(("held_by", "named"), [(4, False), (5, True)])
def test_odds_ratios_count_patients_not_rows(rows, held_by, named):
    sample, row = make_cohort()[0].sample, np.arange(300)
    ward = np.where(row < rows, "hospice", np.where(row % 3, "west", "east"))
    sample = replace(
        sample,
        predictors=sample.predictors[["age"]].assign(ward=ward),
        categorical=("ward",),
        patient=np.where(row < rows, row % held_by, row),
    )
    model = fit_model(plan_of("spline_regression"), {"penalty": 1, "curve_penalty": 1}, sample)
    ratios = odds_ratios(model, sample).query("predictor == 'ward'")
    assert {*ratios["level"], *ratios["reference"]} == {"east", "west", *["hospice"] * named}


@pytest.mark.parametrize("labels", ["", '[labels.ward]\nlevels = { hospice = "Hospice" }'])
def test_the_equation_keeps_a_rare_levels_term_but_not_its_name(labels, tmp_path):
    (cohort, log_odds), row = make_cohort(), np.arange(300)
    # Its four patients have so many rows that it fills the gaps. Table 1 cannot show all the rest.
    ward = np.where(row < 90, "hospice", [f"ward {at % 14}" for at in row])
    sample = replace(
        cohort.sample,
        predictors=cohort.sample.predictors.assign(ward=ward),
        categorical=("sex", "ward"),
        patient=np.where(row < 90, row % 4, row),
    )
    model = fit_model(plan_of("spline_regression"), {"penalty": 1, "curve_penalty": 1}, sample)
    terms = equation(model).assign(model="a", cause=None)
    tables = tables_for(
        make_study(validation='scheme = "holdout"', more=labels),
        replace(cohort, sample=sample),
        noisy_risks(log_odds, {"a": 0.5}),
        equations=terms,
        odds_ratios=odds_ratios(model, sample).assign(model="a"),
    )
    page = publish(tmp_path, tables, figures=False)
    shown = pd.read_csv(tmp_path / "tables" / "equation_a.csv")
    assert shown["Coefficient"].to_numpy() == pytest.approx(terms["coefficient"].to_numpy())
    name = "Hospice" if labels else "(rare level 1)"
    assert {f"ward = {each}" for each in {*ward[90:], name}} <= set(shown["Term"])
    assert name in set(shown["If missing"])
    for file in () if labels else (page, *tmp_path.glob("tables/*")):
        assert "hospice" not in file.read_text("utf-8"), file.name


def test_findings_and_the_list_of_columns_quote_no_rare_text():
    frame = patients().assign(ward=["east", "west"] * 100, note=None)
    frame.loc[:2, "ward"], frame.loc[7, "note"] = "hospice", "Mrs Quill rang"
    later = patients(seed=1).assign(ward=["east", "west", "west", "with Mr Quill"] * 50)
    result = prepared(frame, external=later)
    text = result.findings.to_csv() + result.columns.to_csv() + str(result.checks)
    assert "external_codes" in text
    assert "hospice" not in text
    assert "Quill" not in text
