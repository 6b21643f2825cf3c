"""What the rest of the science may ask of an outcome, whatever its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from heart_assets.science.outcomes.terms import Terms
from heart_assets.science.statistics.follow_up import FollowUp


@dataclass(frozen=True)
class Outcome(Terms, ABC):
    """The outcomes of some rows."""

    kind: ClassVar[str]  # as learners and metrics name it when they declare what they serve
    censors: ClassVar[bool]  # whether some rows' outcomes may be unknown
    ratio: ClassVar[str]  # the column for the effects of a regression
    auc_test: ClassVar[str]  # the name of the paired test of ROC-AUC on one test set

    event: np.ndarray  # 1 where the row is seen to have the event, else 0
    follow_up: FollowUp | None = None

    @property
    @abstractmethod
    def strata(self) -> np.ndarray:
        """Codes from 0 that every split keeps in proportion. The event's is the highest."""

    @property
    @abstractmethod
    def weight(self) -> np.ndarray | None:
        """What each row counts for in a metric; None when each counts once."""

    @property
    @abstractmethod
    def known(self) -> np.ndarray:
        """Whether the row is known to have had the event, or not."""

    @property
    @abstractmethod
    def observed(self) -> np.ndarray:
        """A number for each row, whose mean in any group estimates the group's risk."""

    @property
    @abstractmethod
    def signal(self) -> np.ndarray:
        """One number for what a row's outcome says of its predictors, for imputing them."""
