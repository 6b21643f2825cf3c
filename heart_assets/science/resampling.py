"""Outer and inner splits. They are scikit-learn's own, so that anyone can rebuild them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.model_selection import (
    RepeatedStratifiedKFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    train_test_split,
)

from heart_assets.errors import StudyError
from heart_assets.science.cohort import Cohort, Sample
from heart_assets.study import Study, Validation

Split = tuple[np.ndarray, np.ndarray]
MAX_SITES = 100
# StratifiedGroupKFold places patients one by one. Beyond this, chance balances the folds as well.
MANY_PATIENTS = 5_000


@dataclass(frozen=True)
class Fold:
    repeat: int
    fold: int
    train: np.ndarray
    test: np.ndarray

    @property
    def name(self) -> str:
        return fold_name(self.repeat, self.fold)


def fold_name(repeat: int, fold: int) -> str:
    return f"r{repeat}f{fold}"


def inner_splits(sample: Sample, folds: int, seed: int) -> list[Split]:
    """Stratified folds that keep each patient's rows together."""
    plain = StratifiedKFold(folds, shuffle=True, random_state=seed)
    if sample.patient is None:
        return list(plain.split(sample.outcome, sample.outcome))
    patient, ever_event = _patients(sample)
    if len(ever_event) > MANY_PATIENTS:
        return [_rows_of(patient, split) for split in plain.split(ever_event, ever_event)]
    grouped = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
    return list(grouped.split(sample.outcome, sample.outcome, sample.patient))


def outer_folds(cohort: Cohort, study: Study) -> list[Fold]:
    """The study's folds, or a message if the cohort is too small for them."""
    sample, validation = cohort.sample, study.validation
    if validation.scheme == "repeated_folds":
        _require_events(sample, validation.folds, study, "folds", "the cohort")
        splits, per_repeat = _repeated_splits(sample, validation), validation.folds
    elif validation.scheme == "holdout":
        needed = int(np.ceil(1 / min(validation.test_size, 1 - validation.test_size)))
        _require_events(sample, needed, study, "test_size", "the cohort")
        splits, per_repeat = [_holdout_split(sample, validation)], 1
    else:
        splits, per_repeat = _site_splits(cohort, study), MAX_SITES
    folds = [Fold(*divmod(index, per_repeat), *split) for index, split in enumerate(splits)]
    for fold in folds:
        _require_events(
            sample, validation.inner_folds, study, "inner_folds", "a training set", fold.train
        )
    return folds


def folds_table(folds: list[Fold]) -> pd.DataFrame:
    return pd.concat(
        pd.DataFrame({"repeat": fold.repeat, "fold": fold.fold, "row_id": fold.test})
        for fold in folds
    )


def _repeated_splits(sample: Sample, validation: Validation) -> Iterable[Split]:
    if sample.patient is None:
        return RepeatedStratifiedKFold(
            n_splits=validation.folds, n_repeats=validation.repeats, random_state=validation.seed
        ).split(sample.outcome, sample.outcome)
    return [
        split
        for repeat in range(validation.repeats)
        for split in inner_splits(sample, validation.folds, validation.seed + repeat)
    ]


def _holdout_split(sample: Sample, validation: Validation) -> Split:
    """Splits patients. Rows stay in shuffled order, on which a forest's trees depend."""
    patient, ever_event = _patients(sample)
    train, test = train_test_split(
        np.arange(len(ever_event)),
        test_size=validation.test_size,
        random_state=validation.seed,
        stratify=ever_event if validation.stratify else None,
    )
    return (train, test) if sample.patient is None else _rows_of(patient, (train, test))


def _patients(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Each row's patient, numbered from 0, and whether each patient ever has the event."""
    patient = np.arange(len(sample)) if sample.patient is None else pd.factorize(sample.patient)[0]
    return patient, np.bincount(patient, sample.outcome) > 0


def _rows_of(patient: np.ndarray, split: Split) -> Split:
    held_out = np.isin(patient, split[1])
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


def _site_splits(cohort: Cohort, study: Study) -> list[Split]:
    """One fold for each site, in order of name."""
    assert cohort.site is not None
    sites, patient = np.unique(cohort.site), cohort.sample.patient
    if not 2 <= len(sites) <= MAX_SITES:
        raise StudyError(
            f"{study.locate('data', 'site')}: data.site: leave_one_site_out needs 2 to "
            f"{MAX_SITES} sites, and {study.data.site!r} has {len(sites)}."
        )
    splits = []
    for site in sites:
        held_out = cohort.site == site
        # A patient seen at two sites must not train the model that scores them.
        barred = held_out if patient is None else np.isin(patient, patient[held_out])
        splits.append((np.flatnonzero(~barred), np.flatnonzero(held_out)))
    return splits


def _require_events(
    sample: Sample,
    needed: int,
    study: Study,
    key: str,
    place: str,
    rows: np.ndarray | slice = slice(None),
) -> None:
    patient = np.arange(len(sample)) if sample.patient is None else sample.patient
    for outcome, words in ((1, "with"), (0, "without")):
        count = np.count_nonzero(np.bincount(patient[rows][sample.outcome[rows] == outcome]))
        if count < needed:
            raise StudyError(
                f"{study.locate('validation', key)}: validation.{key}: too few events or "
                f"non-events for the folds. {place.capitalize()} has {count} patients {words} "
                f"the event, and {key} = {getattr(study.validation, key)} needs at least "
                f"{needed}. Ask for fewer folds, or add patients."
            )
