"""Outcomes counted at each distinct risk: all that any metric needs to know of a sample.

A column of counts is one version of the sample, so the same code scores a fold (one column) and
its bootstrap resamples (many).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from heart_assets.science.statistics.follow_up import CENSORED, FollowUp
from heart_assets.science.statistics.timed_rows import RowValues, TimedRows

MAX_EXACT_RISKS = 512
NEGLIGIBLE = 1e-100
Weight = np.ndarray | None  # of each row; None when each counts once


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """NaN where the denominator is zero, or so near it that the ratio would overflow."""
    return numerator / np.where(abs(denominator) < NEGLIGIBLE, np.nan, denominator)


@dataclass(frozen=True)
class Tally:
    risk: np.ndarray  # distinct and ascending
    events: np.ndarray  # (risks, versions)
    others: np.ndarray  # the same, for rows without the event
    rows: np.ndarray  # at each risk in the sample itself
    threshold: float
    # With censoring, the counts above are weighted, and some metrics need the rows themselves.
    timed: TimedRows | None = None
    drawn: np.ndarray = field(default_factory=lambda: np.ones((1, 1)))  # (their units, versions)

    @classmethod
    def of(
        cls, outcome: np.ndarray, risk: np.ndarray, threshold: float = 0.5, weight: Weight = None
    ) -> "Tally":
        if not len(risk):  # every metric is then undefined
            return cls(
                np.array([0.5]), np.zeros((1, 1)), np.zeros((1, 1)), np.ones(1, int), threshold
            )
        distinct, rows = np.unique(risk, return_counts=True)
        if weight is None:  # sorting the events' risks first makes a large tally far quicker
            place = np.searchsorted(distinct, np.sort(risk[outcome == 1]))
            counts, events = rows, np.bincount(place, minlength=len(rows)).astype(float)
        else:
            place = np.searchsorted(distinct, risk)
            counts, events = np.bincount(place, weight), np.bincount(place, weight * outcome)
        return cls(distinct, events[:, None], (counts - events)[:, None], rows, threshold)

    @classmethod
    def of_follow_up(cls, follow_up: FollowUp, risk: np.ndarray, threshold: float = 0.5) -> "Tally":
        tally = cls.of(follow_up.event, risk, threshold, follow_up.weight)
        place, unit = np.searchsorted(tally.risk, risk), np.zeros(len(risk), dtype=np.int64)
        return replace(tally, timed=TimedRows(follow_up, risk, place, unit) if len(risk) else None)

    @cached_property
    def observed(self) -> "Tally":
        """For calibration: each row counts once, and with censoring by its pseudo-value."""
        if self.timed is None:
            return self
        events, counts = (sums @ self.drawn for sums in self.timed.by_place)
        return Tally(self.risk, events, counts - events, self.rows, self.threshold)

    def row_mean(self, values: RowValues, *settings: float) -> np.ndarray:
        """A metric that needs the rows' times, in each version. Undefined without them."""
        if self.timed is None:
            return np.full(self.events.shape[1], np.nan)
        return self.timed.mean(self.drawn, values, *settings)

    @cached_property
    def counts(self) -> np.ndarray:
        return self.events + self.others

    @cached_property
    def all_events(self) -> np.ndarray:
        return self.events.sum(axis=0)

    @cached_property
    def all_others(self) -> np.ndarray:
        return self.others.sum(axis=0)

    @property
    def size(self) -> np.ndarray:
        return self.all_events + self.all_others

    @cached_property
    def confusion(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """True positives, false positives, false negatives and true negatives."""
        first_call = np.searchsorted(self.risk, self.threshold)
        tp, fp = self.events[first_call:].sum(axis=0), self.others[first_call:].sum(axis=0)
        return tp, fp, self.all_events - tp, self.all_others - fp

    @cached_property
    def called(self) -> tuple[np.ndarray, np.ndarray]:
        """True and false positives with each risk in turn as the threshold."""
        return self.events[::-1].cumsum(axis=0)[::-1], self.others[::-1].cumsum(axis=0)[::-1]

    @cached_property
    def bin_starts(self) -> np.ndarray:
        """Bins that are narrow in both rank and risk, and never span the threshold."""
        if len(self.risk) <= MAX_EXACT_RISKS:
            return np.arange(len(self.risk))
        by_rank = (self.rows.cumsum() - self.rows) * 256 // self.rows.sum()
        key = by_rank + np.floor(self.risk * 200) + (self.risk >= self.threshold)
        return np.flatnonzero(np.diff(key, prepend=-np.inf))

    def binned(self) -> "Tally":
        """A tally of bounded length, for work whose cost would otherwise outgrow the cohort."""
        if len(self.bin_starts) == len(self.risk):
            return self
        total_risk, events, others, rows = (
            np.add.reduceat(values, self.bin_starts)
            for values in (self.risk * self.rows, self.events, self.others, self.rows)
        )
        # Rounding must not take a bin's mean below its first risk, which may be the threshold.
        risk = np.maximum(total_risk / rows, self.risk[self.bin_starts])
        timed = self.timed and replace(
            self.timed, place=np.searchsorted(self.bin_starts, self.timed.place, "right") - 1
        )
        return Tally(risk, events, others, rows, self.threshold, timed, self.drawn)


@dataclass(frozen=True)
class Scored:
    """Rows that several models have each given one risk."""

    outcome: np.ndarray
    risks: np.ndarray  # (models, rows); NaN where an existing score has none
    patient: np.ndarray  # codes from 0, with none skipped
    threshold: float = 0.5
    follow_up: FollowUp | None = None

    @classmethod
    def of(
        cls, outcome: np.ndarray, risks: np.ndarray, patient: np.ndarray | None = None, *rest: Any
    ) -> "Scored":
        """Numbers the patients afresh. Without any, each row is its own."""
        if patient is None:
            return cls(outcome, risks, np.arange(len(outcome)), *rest)
        return cls(outcome, risks, np.unique(patient, return_inverse=True)[1], *rest)

    def take(self, rows: np.ndarray) -> "Scored":
        follow_up = self.follow_up and self.follow_up.take(rows)
        return Scored.of(
            self.outcome[rows], self.risks[:, rows], self.patient[rows], self.threshold, follow_up
        )

    @cached_property
    def tallies(self) -> list[Tally]:
        each = map(self.of_model, range(len(self.risks)))
        return [
            Tally.of_follow_up(own.follow_up, own.risks[0], own.threshold)
            if own.follow_up
            else Tally.of(own.outcome, own.risks[0], own.threshold)
            for own in each
        ]

    def of_model(self, index: int) -> "Scored":
        """One model, on the rows to which it gives a risk."""
        own, absent = (
            replace(self, risks=self.risks[index : index + 1]),
            np.isnan(self.risks[index]),
        )
        return own.take(np.flatnonzero(~absent)) if absent.any() else own

    def shared_with(self, models: Sequence[int]) -> "Scored":
        """Without any risk in the rows to which one of these models gives none."""
        absent = np.isnan(self.risks[list(models)]).any(axis=0)
        return replace(self, risks=np.where(absent, np.nan, self.risks)) if absent.any() else self

    @cached_property
    def patients(self) -> int:
        return int(self.patient.max(initial=-1)) + 1

    @cached_property
    def patients_by_outcome(self) -> tuple[int, int]:
        """Patients with a row without the event, and patients with a row with it. A row that is
        censored before the horizon is neither."""
        known = True if self.follow_up is None else self.follow_up.ending != CENSORED
        without, with_event = (
            int(np.count_nonzero(np.bincount(self.patient[known & (self.outcome == value)])))
            for value in (0, 1)
        )
        return without, with_event

    @cached_property
    def degrees_of_freedom(self) -> np.ndarray:
        """Each model's: the rarer outcome in its own rows limits how well a variance is known."""
        lacking = np.isnan(self.risks).any(axis=1)
        own = (self.of_model(index) if lacks else self for index, lacks in enumerate(lacking))
        return np.array([min(each.patients_by_outcome) - 1 for each in own])
