"""Splits that keep each patient on one side: scikit-learn's own, so anyone can rebuild them."""

import numpy as np
import pandas as pd

from heart_assets.science.cohort import Sample

Split = tuple[np.ndarray, np.ndarray]
# StratifiedGroupKFold places patients one by one. Beyond this, chance balances the folds as well.
MANY_PATIENTS = 5_000


def inner_splits(sample: Sample, folds: int, seed: int) -> list[Split]:
    """Stratified folds that keep each patient's rows together."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    by_row, strata = StratifiedKFold(folds, shuffle=True, random_state=seed), sample.endpoint.strata
    if sample.patient is None:
        return list(by_row.split(strata, strata))
    patient, stratum = patient_strata(sample)
    if len(stratum) > MANY_PATIENTS:
        return [rows_of(patient, test) for _, test in by_row.split(stratum, stratum)]
    grouped = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
    return list(grouped.split(strata, strata, sample.patient))


def patient_strata(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Each row's patient, numbered from 0, and the highest stratum among each patient's rows."""
    patient = np.arange(len(sample)) if sample.patient is None else pd.factorize(sample.patient)[0]
    return patient, pd.Series(sample.endpoint.strata).groupby(patient).max().to_numpy()


def rows_of(patient: np.ndarray, held_out: np.ndarray) -> Split:
    """The split that holds out all the rows of these patients."""
    test = np.isin(patient, held_out)
    return np.flatnonzero(~test), np.flatnonzero(test)


def rarer_patients(outcome: np.ndarray, patient: np.ndarray | None) -> int:
    """How many patients have a row with the rarer outcome."""
    if patient is None:
        return min(int(np.count_nonzero(outcome == label)) for label in (0, 1))
    return min(len(pd.unique(patient[outcome == label])) for label in (0, 1))
