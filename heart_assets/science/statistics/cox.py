"""Cox's partial likelihood with Efron's ties and a ridge, by Newton's method.

statsmodels takes seconds for one penalised fit. Tests hold the results to it and to R.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

_MAX_STEPS = 40
_TOLERANCE = 1e-8  # of the largest change in a row's log hazard
_JITTER = 1e-9  # steadies a step where columns are collinear, and does not move the optimum
_WIDEST = 200  # a spread of log hazards that only a diverging fit reaches


class _State(NamedTuple):
    hazard: np.ndarray  # each row's, relative to the highest
    totals: np.ndarray  # of the hazards at risk, at each event
    log_likelihood: float
    shift: float  # the highest log hazard


class PartialLikelihood:
    def __init__(self, design: np.ndarray, time: np.ndarray, event: np.ndarray) -> None:
        self.order = np.argsort(-time, kind="stable")
        self.centre = design.mean(axis=0)
        self.design, time = np.asfortranarray(design[self.order] - self.centre), time[self.order]
        self.events = np.flatnonzero(event[self.order])
        self.event_times = time[self.events]
        at = -self.event_times
        self._last_at_risk = np.searchsorted(-time, at, "right") - 1
        self._first_faced = np.searchsorted(at, -time)
        self._ties = np.searchsorted(at, at), np.searchsorted(at, at, "right")
        # Efron's share of the tied events that have already left, at each of them.
        self._left = (np.arange(len(at)) - self._ties[0]) / (self._ties[1] - self._ties[0])

    def maximise(self, ridge: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Maximises the log likelihood less Σ ridge·b²/2."""

        def gain(at: np.ndarray, state: _State) -> float:
            return state.log_likelihood - ridge @ at**2 / 2

        fit, state = start, self._state(start)
        for _ in range(_MAX_STEPS):
            residual = -self._expected(state, np.ones(len(self.events)))
            residual[self.events] += 1
            curvature = self._information(state) + np.diag(ridge + _JITTER)
            step = np.linalg.solve(curvature, residual @ self.design - ridge * fit)
            reach = np.abs(self.design @ step).max()
            if reach**2 < _TOLERANCE:  # the error after a step is about the square of its size
                return fit + step
            step, reach = step * min(1, 20 / reach), min(reach, 20)
            if np.ptp(self.design @ (fit + step)) > _WIDEST:
                break
            before, state = gain(fit, state), self._state(fit + step)
            while gain(fit + step, state) < before and reach > 1e-3:
                step, reach = step / 2, reach / 2
                state = self._state(fit + step)
            fit = fit + step
        raise ValueError(
            "the Cox coefficients do not converge, as when a predictor puts the events in perfect "
            "order. Raise `penalty`, or exclude that predictor"
        )

    def ratio_statistic(self, fit: np.ndarray) -> float:
        """The likelihood ratio χ² against no effect at all."""
        return 2 * (self._state(fit).log_likelihood - self._state(0 * fit).log_likelihood)

    def baseline(self, fit: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The cumulative hazard at these times, of a row whose columns are all 0."""
        state = self._state(fit)
        hazard = np.append(0, np.cumsum(1 / state.totals[::-1]))
        reached = np.searchsorted(self.event_times[::-1], times, "right")
        return hazard[reached] * np.exp(-state.shift - self.centre @ fit)

    def baseline_error(self, fit: np.ndarray, time: float) -> tuple[float, np.ndarray]:
        """The variance of the log `baseline` at this time were the fit known, and how far it falls
        for each unit of each slope (Tsiatis)."""
        state = self._state(fit)
        steps = (self.event_times <= time) / state.totals
        shares = steps / steps.sum()
        return float(shares @ shares), shares @ self._means(state) + self.centre

    def covariance(
        self, fit: np.ndarray, ridge: np.ndarray, patient: np.ndarray | None
    ) -> np.ndarray:
        """Reads the ridge as a normal prior. Patients with several rows need the sandwich."""
        state = self._state(fit)
        bread = np.linalg.pinv(self._information(state) + np.diag(ridge), 1e-12, hermitian=True)
        if patient is None:
            return bread
        means, ones = self._means(state), np.ones(len(self.events))
        scores = np.column_stack([self._expected(state, column) for column in means.T])
        scores -= self.design * self._expected(state, ones)[:, None]
        tied = (self._ties[1] - self._ties[0])[:, None]
        scores[self.events] += self.design[self.events] - self._over_ties(means) / tied
        scores = np.column_stack([np.bincount(patient[self.order], each) for each in scores.T])
        return bread @ (scores.T @ scores + np.diag(ridge)) @ bread

    def trend_tests(
        self, fit: np.ndarray, ridge: np.ndarray, spans: list[slice]
    ) -> list[tuple[float, int, float]]:
        """Grambsch and Therneau's score test that each span's effects change with the rank of the
        event time: its χ², degrees of freedom and p-value."""
        state, rank = self._state(fit), -(self._ties[0] + self._ties[1]) / len(self.events)
        trend = rank - rank.mean()
        score = trend @ (self.design[self.events] - self._means(state))
        shared = self._information(state, trend)
        spent = shared @ self.covariance(fit, ridge, None) @ shared
        variance, tests = self._information(state, trend**2) - spent, []
        for span in spans:
            values, vectors = np.linalg.eigh(variance[span, span])
            kept = values > 1e-8 * max(1, values.max())
            statistic = float(((score[span] @ vectors[:, kept]) ** 2 / values[kept]).sum())
            df = int(kept.sum())
            tests.append((statistic, df, float(chdtrc(df, statistic)) if df else np.nan))
        return tests

    def _state(self, fit: np.ndarray) -> _State:
        score = self.design @ fit
        shift = score.max()
        hazard = np.exp(score - shift)
        tied = self._over_ties(hazard[self.events])
        totals = hazard.cumsum()[self._last_at_risk] - self._left * tied
        return _State(hazard, totals, (score[self.events] - shift - np.log(totals)).sum(), shift)

    def _over_ties(self, values: np.ndarray) -> np.ndarray:
        """For each event, the sum over those at its time."""
        starts, group = np.unique(self._ties[0], return_inverse=True)
        return np.add.reduceat(values, starts)[group]

    def _expected(self, state: _State, values: np.ndarray) -> np.ndarray:
        """Each row's share of the events at which it was at risk, each times its value."""
        steps = values / state.totals
        faced = np.append(steps[::-1].cumsum()[::-1], 0)[self._first_faced]
        faced[self.events] -= self._over_ties(steps * self._left)
        return state.hazard * faced

    def _means(self, state: _State) -> np.ndarray:
        """The columns' means over those at risk, at each event."""
        weighted = self.design * state.hazard[:, None]
        gone = self._left[:, None] * self._over_ties(weighted[self.events])
        return (weighted.cumsum(axis=0)[self._last_at_risk] - gone) / state.totals[:, None]

    def _information(self, state: _State, values: np.ndarray | None = None) -> np.ndarray:
        values = np.ones(len(self.events)) if values is None else values
        means, expected = self._means(state), self._expected(state, values)
        return (self.design.T * expected) @ self.design - (means.T * values) @ means
