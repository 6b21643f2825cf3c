import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from heart_assets.reporting.monitoring import drift_warning
from heart_assets.science.evaluation.monitoring import (
    ALL,
    FOLLOWED,
    LATEST,
    POOLED,
    calendar_periods,
)
from heart_assets_tests.releases.monitoring import monitored, validated_release


@pytest.mark.parametrize("kind", ["binary", "competing"])
def test_planted_drift_is_flagged_where_it_is_and_a_stable_series_is_not(kind):
    release = validated_release(kind, 0)
    assert monitored(release, kind, 1)["drift"].empty
    drift = monitored(release, kind, 1, offset=1.2, older=7)["drift"]
    assert {"observed_expected", "age"} == set(drift["metric"].fillna(drift["predictor"]))
    assert set(drift["period"]) <= {"2025-10", "2025-11", "2025-12", *POOLED}
    assert "age has shifted (in 2025-10, 2025-11 and 2025-12)" in drift_warning(drift)


def test_the_latest_periods_are_pooled_among_those_followed_to_the_horizon():
    release = validated_release("competing", 0)
    tables = monitored(release, "competing", 1, since="2025-04", followed=10, offset=0.7)
    pooled = tables["release_metrics"].groupby("period")["patients"].first()
    assert LATEST not in pooled
    july = tables["release_metrics"].query("period == '2025-07'")  # a few reach the horizon
    assert july["value"].notna().any() and july["p_value"].isna().all()
    assert pooled[FOLLOWED] == pooled["2025-04":"2025-06"].sum()
    assert FOLLOWED in set(tables["drift"]["period"])
    assert set(tables["release_shifts"]["period"]) & set(POOLED) == {LATEST, ALL}


def test_the_latest_periods_have_half_of_the_chance_of_a_false_alarm():
    tables = monitored(validated_release("binary", 0), "binary", 1)
    tests = tables["release_metrics"]
    limit = 0.03 / 3 * tests["period"].map({LATEST: 1 / 2, ALL: 1 / 4}).fillna(1 / 4 / 12)
    assert limit.sum() == pytest.approx(0.03)
    below = np.arange(len(tests)) % 2 == 0
    tables["release_metrics"] = tests.assign(p_value=limit * np.where(below, 0.99, 1.01))
    assert tables["drift"]["value"].tolist() == tests["value"][below].tolist()


def test_a_periods_figures_are_those_of_its_own_rows():
    tables = monitored(validated_release("binary", 0), "binary", 1)
    cohort = tables.evidence.cohort
    rows = cohort.date.astype("datetime64[M]") == np.datetime64("2025-03")
    event, risk = cohort.sample.outcome[rows], cohort.comparators["old"][rows]
    found = tables["release_metrics"].query("period == '2025-03'")["value"].tolist()
    assert found[:2] == pytest.approx([roc_auc_score(event, risk), event.sum() / risk.sum()])
    age = tables["release_shifts"].query("period == '2025-03' and predictor == 'age'").iloc[0]
    assert age["value"] == pytest.approx(cohort.sample.predictors["age"][rows].mean())


@pytest.mark.parametrize(
    ("events", "first", "count"), [(600, "2024-01", 24), (200, "2024 Q1", 8), (20, "2024", 2)]
)
def test_periods_are_the_shortest_of_the_calendar_with_enough_events(events, first, count):
    dates = np.append(np.datetime64("2024-01-01") + np.arange(730), np.datetime64("NaT"))
    periods = calendar_periods(dates, events)
    assert (next(iter(periods)), len(periods)) == (first, count)
    assert np.concatenate(list(periods.values())).tolist() == list(range(730))
