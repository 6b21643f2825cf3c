"""A rare outcome gets a threshold, a table and a decision curve that fit it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lxml import html
from scipy import stats
from scipy.special import expit
from sklearn.metrics import recall_score

import heart_assets
from heart_assets.science.evaluation.thresholds import event_rate
from heart_assets.science.statistics.follow_up import FollowUp
from heart_assets.study import load_study
from heart_assets.workflow.outputs import render_figure
from heart_assets_tests.results.studies import make_cohort, make_study, publish, tables_for


def rare(evaluation=""):
    """4,000 patients, of whom about 2% have the event."""
    cohort, log_odds = make_cohort(4000)
    risk = expit(log_odds / 2 - 4.1)
    outcome = (np.random.default_rng(3).random(len(risk)) < risk).astype(int)
    cohort = replace(cohort, sample=replace(cohort.sample, outcome=outcome))
    study = make_study(validation="repeats = 2", evaluation=evaluation)
    return tables_for(study, cohort, {"new": risk, "old": risk / 4}, ["old"]), outcome, risk


def test_the_default_threshold_is_the_event_rate():
    tables, outcome, risk = rare()
    own = tables["threshold_metrics"].query("model == 'new' and shown")
    [chosen] = own[own["chosen"]].itertuples()
    assert chosen.threshold == round(outcome.mean(), 3)
    assert chosen.sensitivity == recall_score(outcome, risk >= chosen.threshold) > 0.5
    means = tables["metrics"].set_index(["model", "metric"])["mean"]
    assert means["new", "sensitivity"] == pytest.approx(chosen.sensitivity, abs=0.01)
    assert own["threshold"].min() <= 0.005
    assert own["threshold"].max() < 0.2
    assert (tables["decision_curves"].query("model == 'new'")["threshold"] < 0.05).sum() > 40


def test_a_stated_threshold_is_kept():
    assert set(rare("threshold = 0.5")[0]["threshold_metrics"].query("chosen")["threshold"]) == {
        0.5
    }


def test_with_censoring_the_event_rate_is_the_risk_by_the_horizon():
    cohort, _ = make_cohort(4)
    follow_up = FollowUp(np.array([1.0, 2, 3, 9]), np.array([0, 0, 1, 0]), (5.0,))
    sample = replace(cohort.sample, outcome=follow_up.event, follow_up=follow_up)
    assert event_rate(replace(cohort, sample=sample)) == 0.5


def test_the_bundled_studies_state_a_half():
    paths = list((Path(heart_assets.__file__).parent / "studies").glob("*.toml"))
    assert [load_study(path).evaluation.threshold for path in paths] == [0.5] * 5


def test_the_page_of_a_rare_outcome_names_its_threshold_and_the_scores(tmp_path):
    tables, outcome, _ = rare()
    page = html.fromstring(publish(tmp_path, tables, figures=False).read_text("utf-8"))
    words = f"{outcome.mean():.1%} (the cohort’s event rate)"
    for name in ("verdict", "leaderboard", "thresholds", "risks_compared", "subgroups"):
        assert words in page.get_element_by_id(name).text_content(), name
    table = pd.read_csv(tmp_path / "tables" / "thresholds.csv")
    assert set(table["Model"]) == {"new", "old"}
    assert table["Threshold"].iloc[0] == "0.5%"
    assert pd.read_csv(tmp_path / "tables" / "leaderboard.csv")["Sensitivity"][0] > 0.5
    figure = render_figure("decision_curves", tables.evidence.study, tables).svg.decode()
    for text in ("old", "Treat all", "Treat none", "new minus", words):
        assert text in figure


def test_differences_in_net_benefit_agree_with_the_curves_and_with_scipy():
    tables, outcome, risk = rare("threshold = 0.03")
    gains = (
        tables["benefit_differences"].query("model == 'new'").set_index(["against", "threshold"])
    )
    curves = tables["decision_curves"].pivot(
        index="threshold", columns="model", values="net_benefit"
    )
    against_old = gains.loc["old", "difference"]
    expected = (curves["new"] - curves["old"])[against_old.index]
    assert against_old.to_numpy() == pytest.approx(expected.to_numpy())
    # Each patient left untreated spares a false positive, or loses a true one.
    each = (risk < 0.03) * np.where(outcome, -1, 0.03 / 0.97)
    interval = stats.norm.interval(0.95, each.mean(), stats.sem(each))
    assert gains.loc[("treat all", 0.03), ["ci_low", "ci_high"]].tolist() == pytest.approx(interval)
