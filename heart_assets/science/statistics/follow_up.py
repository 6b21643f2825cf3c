"""Censored follow-up: its weights, cumulative incidence and pseudo-values, each in n log n."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

CENSORED, EVENT, COMPETING = range(3)
_MAX_SLOTS = 256


@dataclass(frozen=True)
class FollowUp:
    """How long each row was followed, and how that ended. Estimates are at the first horizon."""

    time: np.ndarray
    status: np.ndarray  # CENSORED, EVENT or COMPETING
    horizons: tuple[float, ...]
    competes: bool = False  # whether the study has a competing event
    # The weights and pseudo-values of a cohort that these rows are a random part of.
    inherited: tuple[np.ndarray, np.ndarray] | None = None

    def take(self, rows: np.ndarray) -> "FollowUp":
        """These rows, with estimates of their own."""
        return replace(self, time=self.time[rows], status=self.status[rows], inherited=None)

    def part(self, rows: np.ndarray) -> "FollowUp":
        """These rows, with the estimates of the whole."""
        return replace(self.take(rows), inherited=(self.weight[rows], self.pseudo_values[rows]))

    def at(self, horizon: float) -> "FollowUp":
        return replace(self, horizons=(horizon,), inherited=None)

    @cached_property
    def beyond(self) -> np.ndarray:
        return self.time > self.horizons[0]

    @cached_property
    def ending(self) -> np.ndarray:
        """The status of the rows that end by the horizon, and -1 for the others."""
        return np.where(self.beyond, -1, self.status)

    @property
    def event(self) -> np.ndarray:
        return (self.ending == EVENT).astype(np.int64)

    def through_last_horizon(self) -> tuple[np.ndarray, np.ndarray]:
        """The time and status that models are fitted to: what happens later is censored."""
        last = max(self.horizons)
        return np.minimum(self.time, last), np.where(self.time > last, CENSORED, self.status)

    @cached_property
    def times(self) -> np.ndarray:
        return np.unique(self.time[~self.beyond])

    @cached_property
    def slot(self) -> np.ndarray:
        """Each row's place in `times`; one past the end for a row followed beyond them."""
        return np.searchsorted(self.times, self.time)

    def _counts(self, rows: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, ...]:
        """At each time: the rows at risk, and those that end in each status."""
        size = len(self.times) + 1
        cells = np.bincount(self.slot[rows] * 3 + self.status[rows], minlength=3 * size)
        ends = cells.reshape(size, 3)
        return ends.sum(axis=1)[::-1].cumsum()[::-1][:-1], *ends[:-1].T

    @cached_property
    def uncensored(self) -> np.ndarray:
        """Reverse Kaplan–Meier, just before each time and then at the horizon. At a tie, events
        leave first."""
        at_risk, censored, events, competing = self._counts()
        return _survival(censored / np.maximum(at_risk - events - competing, 1))

    @property
    def reaches_horizon(self) -> bool:
        """Whether the risk by the horizon can be estimated."""
        return self.inherited is not None or bool(len(self.time) and self.uncensored[-1] > 0)

    @cached_property
    def weight(self) -> np.ndarray:
        """The inverse probability of staying uncensored; 0 for a row censored by the horizon."""
        if self.inherited is not None:
            return self.inherited[0]
        if not self.reaches_horizon:
            return np.zeros(len(self.time))
        return (self.ending != CENSORED) / self.uncensored[self.slot]

    def incidence(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Aalen–Johansen's risk among these rows: 0, and then at each of `times`."""
        at_risk, _, events, competing = self._counts(rows)
        at_risk = np.maximum(at_risk, 1)
        free = _survival((events + competing) / at_risk)
        return np.append(0, np.cumsum(free[:-1] * events / at_risk))

    @cached_property
    def pseudo_values(self) -> np.ndarray:
        """The jackknife of `incidence`. Without one row, the earlier risk sets lose one and the
        later stay as they are, so running sums give every estimate at once."""
        if self.inherited is not None:
            return self.inherited[1]
        at_risk, _, events, competing = self._counts()
        ended, risk, slot = events + competing, self.incidence(), self.slot
        free, fewer = _survival(ended / at_risk), np.maximum(at_risk - 1, 1)
        still_to_come = np.append((risk[-1] - risk) / np.where(free > 0, free, 1), 0)
        free_before = _survival(ended / fewer)
        risk_before = np.append(0, np.cumsum(free_before[:-1] * events / fewer))
        others = np.append(fewer, 1)[slot]
        hazard = (np.append(events, 0)[slot] - (self.ending == EVENT)) / others
        leaving = (np.append(ended, 0)[slot] - (self.ending > CENSORED)) / others
        onward = hazard + (1 - leaving) * still_to_come[slot + 1]
        without = risk_before[slot] + free_before[slot] * onward
        return risk[-1] + (len(slot) - 1) * (risk[-1] - without)

    @cached_property
    def residual(self) -> np.ndarray:
        """The event, less the Nelson–Aalen hazard that the row lived through."""
        at_risk, _, events, _ = self._counts()
        return self.event - np.cumsum(np.append(events / at_risk, 0))[self.slot]

    def influence(self, terms: np.ndarray) -> np.ndarray:
        """Each row's influence on a sum of weighted terms: its own term, and what it does to all
        the weights."""
        at_risk, censored, _, _ = self._counts()
        later = np.bincount(self.slot, terms, len(at_risk) + 1)[::-1].cumsum()[::-1][1:] / at_risk
        expected = np.cumsum(np.append(later * censored / at_risk, 0))[self.slot]
        return terms + np.append(later, 0)[self.slot] * (self.ending == CENSORED) - expected


class Reweighting:
    """Estimates the censoring again in resamples, as a factor on each row's own weight.

    Beyond a few hundred distinct times, neighbours share a factor, which bounds the cost.
    """

    def __init__(self, follow_up: FollowUp, unit: np.ndarray, units: int) -> None:
        from scipy.sparse import csr_array

        times = len(follow_up.times)
        slots = min(times, _MAX_SLOTS)
        self.slot = np.where(follow_up.beyond, slots, follow_up.slot * slots // max(times, 1))
        cell = 2 * self.slot + (follow_up.ending == CENSORED)
        self._ends = csr_array((np.ones(len(unit)), (cell, unit)), shape=(2 * slots + 2, units))
        self._own = self._uncensored(np.ones((units, 1)))

    def factors(self, drawn: np.ndarray) -> np.ndarray:
        """As (slots, draws). The last slot is that of the rows followed beyond the horizon."""
        uncensored = self._uncensored(drawn)
        return self._own / np.where(uncensored > 0, uncensored, np.inf)

    def _uncensored(self, drawn: np.ndarray) -> np.ndarray:
        ends = self._ends @ drawn
        others, censored = ends[::2], ends[1::2]
        exposed = (others + censored)[::-1].cumsum(axis=0)[::-1] - others
        return _survival((censored / np.maximum(exposed, 1))[:-1])


def _survival(hazard: np.ndarray) -> np.ndarray:
    """1, and then the product of 1 − hazard after each step."""
    return np.cumprod(np.concatenate([np.ones((1, *hazard.shape[1:])), 1 - hazard]), axis=0)
