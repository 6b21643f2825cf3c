"""The page's titles and notes are true of the study that ran."""

import re
from dataclasses import replace

import pandas as pd
import pytest
from lxml import html
from scipy.special import expit

from heart_assets.reporting.exhibits.exhibit import Results
from heart_assets.reporting.exhibits.performance import behaviour, changes
from heart_assets.reporting.methods.fitting import predictors
from heart_assets.reporting.wording import threshold_words
from heart_assets.workflow.outputs import FIGURES, render_figure
from heart_assets_tests.results.studies import (
    make_cohort,
    make_study,
    noisy_risks,
    publish,
    tables_for,
)

COHORT, LOG_ODDS = make_cohort(sites=3)
OF_FITTING = re.compile(r"held.out|outer fold|folds won|trained on|final model", re.IGNORECASE)


@pytest.mark.parametrize("scheme", ["holdout", "leave_one_site_out"])
def test_scores_alone_are_never_called_held_out(scheme, tmp_path):
    scores = '[models]\nnames = []\n[scores.a]\ncolumn = "a"\n[scores.b]\ncolumn = "b"'
    study = make_study('site = "site"', f'scheme = "{scheme}"', more=scores)
    tables = tables_for(study, COHORT, noisy_risks(LOG_ODDS, {"a": 0, "b": 2}), ["a", "b"])
    page = html.fromstring(publish(tmp_path, tables, figures=False).read_text("utf-8"))
    shown = page.xpath("//*[@id='verdict' or starts-with(@class, 'exhibit')]")
    texts = [each.text_content() for each in shown]
    of_models = ("importance", "learning_curves", "effect_curves")
    texts += [each.caption + each.note(study) for each in FIGURES if each.name not in of_models]
    assert [text for text in texts if OF_FITTING.search(text)] == []


@pytest.mark.parametrize(
    ("evaluation", "why"), [("", "named as sex or age"), ("subgroups = []", "asks for none")]
)
def test_the_page_says_why_it_has_no_subgroups(evaluation, why, tmp_path):
    study = make_study(validation='scheme = "holdout"', evaluation=evaluation)
    tables = tables_for(study, replace(COHORT, subgroups=pd.DataFrame()), {"a": expit(LOG_ODDS)})
    page = html.fromstring(publish(tmp_path, tables, figures=False).read_text("utf-8"))
    assert why in page.get_element_by_id("no-subgroups").text_content()


def test_the_slope_that_moved_is_not_named_as_the_leaderboards():
    tables = tables_for(make_study(), COHORT, {"a": expit(LOG_ODDS)})
    tables["run_history"] = pd.DataFrame(
        {"run_id": ["one", "two"], "finished_at": pd.to_datetime(["2026-01", "2026-02"])}
    ).assign(changes="", cohort_rows=300, model="a", metric="calibration_slope", mean=[1.1, 1.2])
    [moved] = changes(Results(tables.evidence.study, tables))
    assert moved.header == ["Model", "Mean slope within folds"]
    assert "leaderboard’s slope differs" in moved.note


def test_only_settings_that_were_searched_are_called_chosen():
    tables = tables_for(make_study(), COHORT, {"a": expit(LOG_ODDS)})
    tables["chosen_settings"] = pd.DataFrame(
        {"model": "a", "setting": ["C", "max_iter"], "value": ["1", "5000"], "folds": 25}
    )
    _, chosen, _ = behaviour(Results(tables.evidence.study, tables))
    assert chosen.rows == [["a", "C", "1 (25)"]]


def test_the_methods_give_splines_only_to_the_model_that_has_them():
    names = ["logistic_regression", "spline_regression"]
    study = make_study(more=f"[models]\nnames = {names}")
    tables = tables_for(study, COHORT, noisy_risks(LOG_ODDS, dict.fromkeys(names, 1)))
    shared, own, *_ = predictors(Results(study, tables))
    assert shared.startswith("Numeric predictors were standardised")
    assert own.startswith("For spline regression, each numeric predictor with seven")


def test_with_follow_up_the_default_threshold_is_called_a_risk():
    study = make_study('time = "years"\nhorizon = 10')
    assert threshold_words(study, 0.064) == "6.4% (the cohort’s risk by ten years)"


def test_long_names_leave_the_rankings_first_screen_to_the_results():
    name = "Network 4 (64-32, batch norm, dropout)"
    tables = tables_for(make_study(), COHORT, noisy_risks(LOG_ODDS, {name: 0, "b": 2}))
    svg = render_figure("ranking", tables.evidence.study, tables).svg.decode()
    assert name in svg
    assert float(re.search(r'x="([\d.]+)"[^>]*>ROC-AUC<', svg)[1]) < 30
