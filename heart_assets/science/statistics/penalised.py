"""Penalised logistic regression by Newton's method, with a penalty of its own for each column.

scikit-learn has one penalty for all columns and no offset; statsmodels is too slow for a search.
Tests hold the fits to both.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

_MAX_STEPS = 60
_TOLERANCE = 1e-7  # of the largest change in a row's log odds
_JITTER = 1e-9  # steadies a step where columns are collinear, and does not move the optimum


@dataclass
class Likelihood:
    design: np.ndarray  # the columns of the free coefficients
    event: np.ndarray
    weight: np.ndarray
    offset: np.ndarray
    start: np.ndarray  # the event rate alone
    # The latest curvature, which serves later steps and fits while they still converge quickly.
    _curvature: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        matrix: np.ndarray,
        event: np.ndarray,
        weight: np.ndarray | None = None,
        held: np.ndarray | None = None,
    ) -> Self:
        """Of an intercept and a slope for each column. `held` has the value of each of those that
        is not estimated, and NaN for the others."""
        design = np.ones((len(event), matrix.shape[1] + 1), order="F")  # a fit sums by column
        design[:, 1:] = matrix
        held = np.full(design.shape[1], np.nan) if held is None else held
        weight, free = np.ones(len(event)) if weight is None else weight, np.isnan(held)
        offset, start = design[:, ~free] @ held[~free], np.zeros(len(held))
        start[0] = logit(np.average(event, weights=weight)) - offset.mean()
        return cls(design if free.all() else design[:, free], event, weight, offset, start[free])

    def information(self, coefficients: np.ndarray) -> np.ndarray:
        risk = expit(self.design @ coefficients + self.offset)
        rooted = self.design * np.sqrt(self.weight * risk * (1 - risk))[:, None]
        return rooted.T @ rooted

    def maximise(
        self, ridge: np.ndarray, lasso: float = 0, start: np.ndarray | None = None
    ) -> np.ndarray:
        """Minimises −log likelihood + Σ ridge·b²/2 + lasso·Σ|b|. The lasso spares the intercept."""

        def loss(at: np.ndarray, odds: np.ndarray) -> float:
            each = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds))) - self.event * odds
            return float(self.weight @ each + ridge @ at**2 / 2 + lasso * np.abs(at[1:]).sum())

        fit = self.start if start is None else start
        odds, previous = self.design @ fit + self.offset, np.inf
        for _ in range(_MAX_STEPS):
            if self._curvature is None:
                self._curvature = self.information(fit)
            slope = (self.weight * (self.event - expit(odds))) @ self.design - ridge * fit
            curvature = self._curvature + np.diag(ridge + _JITTER)
            if lasso:
                step = _lasso_optimum(curvature, curvature @ fit + slope, lasso, fit) - fit
            else:
                step = np.linalg.solve(curvature, slope)
            change = self.design @ step
            reach = np.abs(change).max()
            # Steps shrink at a steady rate, so this one foretells the next.
            if reach < _TOLERANCE or _TOLERANCE > reach**2 / previous > 0:
                return fit + step
            if reach > 0.5:  # far from the optimum, a whole step may overshoot
                before = loss(fit, odds)
                while loss(fit + step, odds + change) > before and np.abs(change).max() > 1e-3:
                    step, change = step / 2, change / 2
            if reach > min(1, previous / 4):
                self._curvature = None
            fit, odds, previous = fit + step, odds + change, reach
        raise ValueError(
            "the coefficients do not converge, as when a predictor or score separates the outcomes"
        )

    def covariance(
        self, fit: np.ndarray, ridge: np.ndarray, patient: np.ndarray | None
    ) -> np.ndarray:
        """Reads the ridge as a normal prior. Weights or patients with several rows need the
        sandwich, since the likelihood then miscounts the evidence."""
        bread = np.linalg.pinv(self.information(fit) + np.diag(ridge), 1e-12, hermitian=True)
        if patient is None and (self.weight == 1).all():
            return bread
        residual = self.weight * (self.event - expit(self.design @ fit + self.offset))
        scores = self.design * residual[:, None]
        if patient is not None:
            scores = np.column_stack([np.bincount(patient, column) for column in scores.T])
        return bread @ (scores.T @ scores + np.diag(ridge)) @ bread


def _lasso_optimum(
    curvature: np.ndarray, target: np.ndarray, lasso: float, start: np.ndarray
) -> np.ndarray:
    """Minimises b'·curvature·b/2 − target'·b + lasso·Σ|b|, with the intercept profiled out."""
    from sklearn.linear_model import enet_path

    # Most steps change no sign, and then one linear system is exact.
    sign, kept, optimum = np.sign(start), start != 0, np.zeros(len(start))
    sign[0], kept[0] = 0, True
    optimum[kept] = np.linalg.solve(curvature[np.ix_(kept, kept)], (target - lasso * sign)[kept])
    pressure = np.abs(target - curvature @ optimum)
    if (np.sign(optimum) == sign)[1:].all() and (pressure[~kept] <= lasso).all():
        return optimum
    lean = curvature[0, 1:] / curvature[0, 0]
    root = np.linalg.cholesky(curvature[1:, 1:] - np.outer(lean, curvature[0, 1:]))
    slopes = enet_path(
        np.asfortranarray(root.T),
        np.linalg.solve(root, target[1:] - lean * target[0]),
        l1_ratio=1.0,
        alphas=[lasso / len(lean)],
        precompute=False,
        coef_init=start[1:].copy(),
        check_input=False,
        tol=1e-12,
        max_iter=10_000,
    )[1][:, 0]
    return np.append(target[0] / curvature[0, 0] - lean @ slopes, slopes)
