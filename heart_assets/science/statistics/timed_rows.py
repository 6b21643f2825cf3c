"""What a tally of censored rows must know beyond their weights, in the sample and its resamples."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from heart_assets.science.statistics.follow_up import FollowUp

RowValues = Callable[..., np.ndarray]  # from the follow-up and the risks, one value a row


@dataclass(frozen=True)
class TimedRows:
    follow_up: FollowUp
    risk: np.ndarray
    place: np.ndarray  # each row's, in the tally
    unit: np.ndarray  # each row's, among the units that are resampled
    units: int = 1
    _values: dict[Any, np.ndarray] = field(default_factory=dict)  # shared with any copy

    @cached_property
    def by_place(self) -> tuple[Any, Any]:
        """The sum of pseudo-values, and the rows, as sparse (places, units)."""
        from scipy.sparse import csr_array

        shape, usable = (self.place.max() + 1, self.units), float(self.follow_up.reaches_horizon)
        sums, rows = (
            csr_array((usable * values, (self.place, self.unit)), shape=shape)
            for values in (self.follow_up.pseudo_values, np.ones(len(self.risk)))
        )
        return sums, rows

    def mean(self, drawn: np.ndarray, values: RowValues, *settings: float) -> np.ndarray:
        """The mean of the rows' values, in each version that draws the units so often."""
        if not self.follow_up.reaches_horizon:
            return np.full(drawn.shape[1], np.nan)
        if (key := (values, *settings)) not in self._values:
            self._values[key] = values(self.follow_up, self.risk, *settings)
        total, rows = (
            np.bincount(self.unit, each, self.units) @ drawn for each in (self._values[key], None)
        )
        return total / np.where(rows > 0, rows, np.nan)

    def called(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """True and false positives as shares of all rows, by the incidence among those called."""
        share, incidence = np.array(
            [
                (called.mean(), self.follow_up.incidence(called)[-1])
                for called in (self.risk >= threshold for threshold in thresholds)
            ]
        ).T
        return share * incidence, share * (1 - incidence)


def benefits(follow_up: FollowUp, risk: np.ndarray, threshold: float) -> np.ndarray:
    """Each row's part in the net benefit, from the pseudo-values of those who are called."""
    called, values = np.flatnonzero(risk >= threshold), np.zeros(len(risk))
    if len(called):
        own = follow_up.take(called)
        events = own.pseudo_values - own.pseudo_values.mean() + own.incidence()[-1]
        values[called] = events - (1 - events) * threshold / (1 - threshold)
    return values
