from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import RepeatedStratifiedKFold

from heart_assets.errors import StudyError
from heart_assets.science.cohort import Cohort, Sample
from heart_assets.science.schemes.registry import outer_folds
from heart_assets.science.schemes.splits import inner_splits
from heart_assets.study import parse_study


def study(validation=""):
    text = f'[data]\nfiles = ["a"]\noutcome = "y"\nsite = "s"\n[validation]\n{validation}'
    return parse_study(text, Path("s.toml"))


def sample(outcome, patient=None):
    return Sample(pd.DataFrame({"x": np.arange(len(outcome), dtype=float)}), (), outcome, patient)


def test_outer_folds_are_scikit_learns():
    outcome = np.random.default_rng(0).integers(0, 2, 80)
    expected = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=42)
    folds = outer_folds(Cohort(sample(outcome)), study())
    assert [f.test.tolist() for f in folds] == [
        t.tolist() for _, t in expected.split(outcome, outcome)
    ]
    assert [fold.name for fold in folds][4:6] == ["r0f4", "r1f0"]


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 10_000), st.sampled_from(["repeated_folds", "holdout", "leave_one_site_out"]))
def test_no_patient_straddles_an_outer_or_inner_split(seed, scheme):
    random = np.random.default_rng(seed)
    patient = random.integers(0, 150, 300)
    rows = sample(random.integers(0, 2, 300), patient)
    cohort = Cohort(rows, site=random.choice(["a", "b", "c"], 300))
    for fold in outer_folds(cohort, study(f'scheme = "{scheme}"\nrepeats = 2')):
        assert not set(patient[fold.train]) & set(patient[fold.test])
        training = rows.take(fold.train)
        for train, test in inner_splits(training, 3, seed):
            assert not set(training.patient[train]) & set(training.patient[test])


@pytest.mark.parametrize("patients", [100, 20_000])
def test_grouped_folds_are_stratified(patients):
    patient = np.tile(np.arange(patients), 3)
    outcome = (patient < patients // 5).astype(int)
    for fold in outer_folds(Cohort(sample(outcome, patient)), study()):
        assert outcome[fold.test].sum() == 3 * patients // 25
        assert len(fold.test) == 3 * len(set(patient[fold.test])) == 3 * patients // 5


@pytest.mark.parametrize(
    ("events", "key"), [(4, "validation.folds"), (5, "validation.inner_folds")]
)
def test_too_few_events_are_refused(events, key):
    outcome = (np.arange(100) < events).astype(int)
    with pytest.raises(StudyError, match=f"{key}: too few events"):
        outer_folds(Cohort(sample(outcome)), study())


def test_rows_of_one_patient_count_as_one_event():
    patient = np.repeat(np.arange(30), 4)
    with pytest.raises(StudyError, match="has 3 patients with the event"):
        outer_folds(Cohort(sample((patient < 3).astype(int), patient)), study())


@pytest.mark.parametrize(("events", "repeats"), [(499, 5), (500, 3), (1999, 3), (2000, 2)])
def test_default_repeats_fall_with_the_patients_who_have_the_rarer_outcome(events, repeats):
    outcome = (np.arange(6000) >= events).astype(int)
    assert len(outer_folds(Cohort(sample(outcome)), study())) == 5 * repeats
    assert len(outer_folds(Cohort(sample(outcome)), study("repeats = 4"))) == 20
