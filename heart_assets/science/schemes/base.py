"""What the rest of the program may ask of a validation scheme, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from heart_assets.errors import StudyError
from heart_assets.science.cohort import Cohort, Sample
from heart_assets.science.outcomes.registry import outcome_of
from heart_assets.science.statistics.assessment import Assessed
from heart_assets.science.statistics.estimates import Estimate
from heart_assets.study import Study


@dataclass(frozen=True)
class Fold:
    repeat: int
    fold: int
    train: np.ndarray
    test: np.ndarray
    label: str | None = None  # what is held out, where that has a name, such as a site's

    @property
    def name(self) -> str:
        return fold_name(self.repeat, self.fold)


def fold_name(repeat: int, fold: int) -> str:
    return f"r{repeat}f{fold}"


def folds_table(folds: list[Fold]) -> pd.DataFrame:
    return pd.concat(
        pd.DataFrame({"repeat": fold.repeat, "fold": fold.fold, "row_id": fold.test})
        for fold in folds
    )


@dataclass(frozen=True)
class Scheme(ABC):
    study: Study
    # Whether folds are random draws from one cohort, whose spread alone gives the uncertainty.
    # Otherwise each fold's own sampling variance enters the inference.
    resamples: ClassVar[bool] = False
    # Whether each fold is a population of its own, found in the data and scored apart.
    separates: ClassVar[bool] = False
    part: ClassVar[str | None] = None  # what such a population is called
    units: ClassVar[str] = "patients"  # what more of would narrow an interval

    @property
    def needs_variances(self) -> bool:
        """Whether `mean` must be given the sampling variance of each test set."""
        return not self.resamples

    @abstractmethod
    def folds(self, cohort: Cohort) -> list[Fold]:
        """The outer folds, or a message if the cohort is too small for them."""

    def fold_names(self) -> list[str] | None:
        """The folds' names, where the study file alone settles them."""
        return None

    @abstractmethod
    def description(self) -> str:
        """Completes "Performance was estimated by"."""

    @abstractmethod
    def inference(self) -> str:
        """The Methods' sentences on its intervals."""

    @abstractmethod
    def method(self, metric: str) -> str:
        """The name of the inference for a metric."""

    @abstractmethod
    def mean(self, values: np.ndarray, variances: np.ndarray, df: np.ndarray) -> Estimate:
        """The mean over folds. `variances` is within each fold; `df` is the held-out patients'."""

    def mean_here(self, values: np.ndarray, variances: np.ndarray, df: np.ndarray) -> Estimate:
        """The mean as a claim about the populations in this cohort, and no others."""
        return self.mean(values, variances, df)

    def interval(self, mean: Estimate, assessed: Sequence[Assessed]) -> tuple[np.ndarray, ...]:
        """The 95% interval of a metric, given its assessment in each fold."""
        return mean.interval()

    def require_events(
        self, sample: Sample, needed: int, key: str, train: np.ndarray | None = None
    ) -> None:
        """Refuses a cohort, or a training set, too small for the setting `validation.key`."""
        rows, place = (slice(None), "The cohort") if train is None else (train, "A training set")
        patient = np.arange(len(sample)) if sample.patient is None else sample.patient
        outcome = np.where(sample.endpoint.known, sample.outcome, -1)
        when = outcome_of(self.study).by_when(self.study.data)
        for event, words in ((1, "with"), (0, "without")):
            count = np.count_nonzero(np.bincount(patient[rows][outcome[rows] == event]))
            if count < needed:
                raise StudyError(
                    f"{self.study.locate('validation', key)}: validation.{key}: too few events or "
                    f"non-events for the folds. {place} has {count} patients {words} the event"
                    f"{when}, and {key} = {getattr(self.study.validation, key)} needs at least "
                    f"{needed}. Ask for fewer folds, or add patients."
                )
