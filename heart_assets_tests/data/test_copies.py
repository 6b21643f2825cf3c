"""Copies, repeated patients and chance matches, among patients that are not bundled."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from heart_assets.audit.lookalikes import find_lookalikes, group_rows
from heart_assets.science.schemes.splits import inner_splits
from heart_assets_tests.data.examples import found, patients, prepared, stops, yes_no_patients


def count_patients(result):
    return result.flow["remaining"].iloc[-1]


def forest_auc(predictors, outcome, splits):
    risks = np.empty(len(outcome))
    for train, test in splits:
        forest = RandomForestClassifier(20, random_state=0).fit(predictors[train], outcome[train])
        risks[test] = forest.predict_proba(predictors[test])[:, 1]
    return roc_auc_score(outcome, risks)


@pytest.mark.parametrize("coarse", [False, True])
def test_noise_repeated_four_times_teaches_a_forest_nothing(coarse):
    random = np.random.default_rng(1)
    values = random.integers(2, size=(400, 10)) if coarse else random.normal(size=(400, 5))
    noise = pd.DataFrame(values).add_prefix("x").assign(event=random.integers(2, size=400))
    repeated = pd.concat([noise] * 4).sample(frac=1, random_state=0)
    scores = []
    for lines in ("", "[replication]\nas_published = true"):
        sample = prepared(repeated, lines).cohort.sample
        splits = inner_splits(sample, 4, 0)
        scores.append(forest_auc(sample.predictors.to_numpy(), sample.outcome, splits))
    assert scores[0] == pytest.approx(0.5, abs=0.08)
    assert scores[1] > 0.9


@pytest.mark.parametrize(("rows", "columns"), [(2000, 5), (60, 5), (500, 12)])
def test_different_patients_with_coarse_predictors_stay_whole(rows, columns):
    result = prepared(yes_no_patients(rows, columns))
    assert len(result.cohort.sample) == rows
    assert result.cohort.sample.patient is None
    assert found(result, "chance_matches")
    assert all(check.passed for check in result.checks.values())


def related_columns(kind, random, rows=1500):
    signs = random.binomial(1, 0.3, (rows, 8))
    height, weight = random.normal(170, 9, rows).round(), random.normal(75, 12, rows).round()
    return {
        "one-hot": np.hstack([np.eye(5)[random.integers(5, size=rows)] for _ in range(5)]),
        "scores of signs": np.column_stack([signs, signs.sum(axis=1), signs @ np.arange(8)]),
        "one cause": 2 * random.normal(size=(rows, 1)) + random.normal(size=(rows, 16)) > 1,
        "derived": np.column_stack([height, weight, weight / height**2, signs[:, :2]]),
    }[kind]


@pytest.mark.parametrize("kind", ["one-hot", "scores of signs", "one cause", "derived"])
@pytest.mark.parametrize("seed", range(3))
def test_columns_that_go_together_make_no_copies(kind, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(related_columns(kind, random))
    alike = find_lookalikes(frame, random.binomial(1, 0.3, len(frame)))
    assert frame.duplicated().sum() > 20
    assert not alike.likely.any()


@pytest.mark.parametrize("numbering", ["row", "patient_id", "declared"])
def test_one_copy_is_dropped_although_its_number_differs(numbering):
    frame = patients().iloc[[*range(200), 7]].assign(**{numbering: np.arange(201)})
    result = prepared(frame, 'id = "declared"' * (numbering == "declared"))
    assert len(result.cohort.sample) == 200
    assert result.cohort.sample.patient is None
    assert np.flatnonzero(result.cohort.alternative_counts == 2).tolist() == [7]
    assert found(result, "exact_copies")[0]["examples"] == "0.csv, line 8 = line 201"
    assert result.flow["remaining"].tolist() == [201, 201, 200, 200]


def test_an_identifier_that_repeats_too_proves_a_coarse_copy():
    frame = yes_no_patients(300, 5).assign(patient=[f"p{n}" for n in range(300)])
    resample = frame.sample(600, replace=True, random_state=0)
    assert count_patients(prepared(resample)) == resample["patient"].nunique()
    assert len(prepared(resample, 'id = "patient"').cohort.sample) == resample["patient"].nunique()


def test_the_same_patient_with_both_outcomes_stays_on_one_side():
    frame = patients()
    result = prepared(pd.concat([frame, frame.head(3).assign(event=1 - frame["event"])]))
    patient = result.cohort.sample.patient
    assert patient[200:].tolist() == patient[:3].tolist()
    assert found(result, "conflicting_outcomes")[0]["message"].startswith("3 patients")


@pytest.mark.parametrize("change", ["recoded", "renamed", "one value"])
def test_patients_are_found_again_in_a_second_file(change):
    first = patients(300)
    second = pd.concat([first.head(40), patients(100, seed=1)])
    if change == "one value":
        second["age"] += 1
    else:
        second = second.assign(sex=second["sex"] == "male", stage=4 - second["stage"])
    if change == "renamed":
        second = second.iloc[:, ::-1].add_prefix("x_").rename(columns={"x_event": "event"})
    result = prepared([first, second])
    patient = result.cohort.sample.patient
    assert patient[300:340].tolist() == patient[:40].tolist()
    assert count_patients(result) == 400
    assert bool(found(result, "unmatched_columns")) == (change == "renamed")


def test_numbers_that_describe_a_hospital_do_not_make_one_patient():
    hospitals = pd.DataFrame(np.random.default_rng(0).normal(size=(25, 5))).add_prefix("area_")
    frame = yes_no_patients(1000, 6).join(
        hospitals.sample(1000, replace=True, random_state=0).reset_index(drop=True)
    )
    assert count_patients(prepared(frame)) == 1000


@pytest.mark.parametrize("lines", ['id = "Patient ID"', ""])
def test_rows_with_one_id_are_one_patient_and_a_missing_id_is_nobody_elses(lines):
    ids = np.repeat(np.arange(100.0), 2)
    ids[:4] = np.nan
    result = prepared(patients().assign(**{"Patient ID": ids}), lines)
    assert result.cohort.sample.patient[:8].tolist() == [0, 1, 2, 3, 4, 4, 5, 5]
    assert count_patients(result) == 102


def test_files_that_each_number_their_patients_from_one_share_none():
    files = [patients(50, seed).assign(id=np.arange(1, 51)) for seed in (0, 1)]
    assert prepared(files).cohort.sample.patient is None


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(*[st.sampled_from([0.0, 1.0, np.nan])] * 3), min_size=1, max_size=30))
def test_rows_are_grouped_as_pandas_does(rows):
    frame = pd.DataFrame(rows)
    first = frame.reset_index().groupby([0, 1, 2], dropna=False)["index"].transform("min")
    assert group_rows(frame).tolist() == first.tolist()


def test_visits_under_a_declared_id_are_no_fault_and_none_is_dropped():
    visits = patients(80).assign(who=np.arange(80) + 500).iloc[np.repeat(np.arange(80), 3)]
    visits = visits.assign(seen=["2020-01-05", "2021-01-05", "2022-01-05"] * 80)
    visits["event"] *= np.arange(240) % 3 == 2
    result = prepared(visits, 'id = "who"')
    assert all(result.checks[name].passed for name in ("one_row_per_patient", "no_copies"))
    assert (len(result.cohort.sample), count_patients(result)) == (240, 80)
    assert found(result, "repeated_visits")[0]["rows"] == 240
    assert len(prepared(pd.concat([visits, visits.head(2)]), 'id = "who"').cohort.sample) == 240


def test_one_patient_under_two_declared_ids_is_still_a_fault():
    frame = patients()
    again = frame.head(3).assign(event=1 - frame["event"])
    result = prepared(pd.concat([frame, again]).assign(who=np.arange(203)), 'id = "who"')
    assert not result.checks["one_row_per_patient"].passed


def test_many_rows_without_their_declared_id_stop_a_study():
    frame = patients().assign(who=np.where(np.arange(200) % 2, np.nan, np.arange(200)))
    message = stops(prepared(frame, 'id = "who"'))
    assert message.startswith("100 rows have no id in 'who'.")
    assert "delete `id` under [data] in study.toml, line 4" in message
    assert not stops(prepared(frame))


def test_a_value_in_several_forms_counts_once_as_evidence():
    random = np.random.default_rng(0)
    weight = random.normal(78, 15, 240).round(1)
    frame = pd.DataFrame({"kg": weight, "lb": weight * 2.2, "stone": weight / 6.35})
    result = prepared(frame.assign(event=random.binomial(1, 0.1, 240)))
    assert count_patients(result) == 240


def test_patients_whose_values_were_all_imputed_alike_are_not_copies():
    frame = patients(6000)
    for start, size in zip(range(0, 70, 10), (2, 3, 3, 3, 4, 4, 5), strict=True):
        frame.iloc[start : start + size] = frame.iloc[[start] * size].to_numpy()
        frame.loc[start + 2, "event"] = 1 - frame["event"][start]
    assert count_patients(prepared(frame)) == 6000
    assert count_patients(prepared(pd.concat([frame, frame.tail(10)]))) <= 6000
