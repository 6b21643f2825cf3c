"""The rows that a study analyses. A row's position is its `row_id`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.science.outcomes.base import Outcome
from heart_assets.science.outcomes.registry import outcomes
from heart_assets.science.statistics.follow_up import FollowUp


@dataclass(frozen=True)
class Sample:
    """All that a fit may see."""

    predictors: pd.DataFrame  # float64 or str columns in file order; a missing value is NaN
    categorical: tuple[str, ...]  # the other predictors are numeric
    outcome: np.ndarray  # 1 where the event is seen, by the first horizon if there is one
    patient: np.ndarray | None = None  # integer codes; None when each row is its own patient
    follow_up: FollowUp | None = None

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def endpoint(self) -> Outcome:
        return outcomes(self.outcome, self.follow_up)

    @property
    def coded_columns(self) -> int:
        """After one-hot coding, in which two levels need only one column."""
        levels = self.predictors[list(self.categorical)].nunique()
        return self.predictors.shape[1] + int((levels[levels > 2] - 1).sum())

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(
            self.predictors.iloc[rows].reset_index(drop=True),
            self.categorical,
            self.outcome[rows],
            None if self.patient is None else self.patient[rows],
            self.follow_up and self.follow_up.take(rows),
        )


@dataclass(frozen=True)
class Cohort:
    sample: Sample
    site: np.ndarray | None = None  # names, as str
    # Each of these frames has no columns, or a row for every row of the sample.
    comparators: pd.DataFrame = field(default_factory=pd.DataFrame)  # risks; NaN where none
    subgroups: pd.DataFrame = field(default_factory=pd.DataFrame)  # values, not yet banded
    labels: pd.DataFrame = field(default_factory=pd.DataFrame)  # the id, site and date columns
    # How often each row appears in the duplicates' sensitivity analysis: more than once where
    # its copies were dropped, never where it is a copy that a replication keeps.
    alternative_counts: np.ndarray | None = None
    # Codes that were read as missing, and must be in new patients too.
    coded_gaps: dict[str, list[float | str]] = field(default_factory=dict)
    date: np.ndarray | None = None  # days; NaT where there is none
    formulas: dict[str, dict[str, Any]] = field(default_factory=dict)  # of each existing score
    external: dict[str, Sample] = field(default_factory=dict)  # by file, for their case mix
    # For each score that is a release, the rows as its model takes them.
    released: dict[str, pd.DataFrame] = field(default_factory=dict)
