"""Penalised logistic regression."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight

from heart_assets.science.learners.base import Learner, Training, Trial
from heart_assets.science.learners.registry import Settings
from heart_assets.science.statistics.penalised import Likelihood

NEWTON_COLUMNS = 100  # a step's cost grows with their square


class Logistic(Learner):
    """A fit is scikit-learn's estimator or, once it was saved, its intercept and slopes."""

    def build(self, settings: Settings, seed: int) -> LogisticRegression:
        return LogisticRegression(**{"random_state": seed} | settings)

    def respond_in_turn(self, path: list[Settings], trial: Trial) -> Iterator[np.ndarray]:
        training = trial.training
        if path[0].keys() <= {"C", "max_iter"} and training.matrix.shape[1] <= NEWTON_COLUMNS:
            yield from _newton_path(path, trial)
            return
        model = self.build(path[0] | {"warm_start": True}, training.seed)
        for settings in path:
            model.set_params(**settings)
            model.fit(training.matrix, training.outcome, **training.fit_options)
            yield self.risks(model, trial.matrix)

    def risks(self, estimator: LogisticRegression | np.ndarray, matrix: np.ndarray) -> np.ndarray:
        if isinstance(estimator, np.ndarray):
            return expit((matrix @ estimator[1:, None])[:, 0] + estimator[0])
        return super().risks(estimator, matrix)

    def coefficients(self, estimator: LogisticRegression | np.ndarray) -> tuple[float, np.ndarray]:
        if isinstance(estimator, np.ndarray):
            return float(estimator[0]), estimator[1:]
        return float(np.ravel(estimator.intercept_)[0]), estimator.coef_[0]

    def sampling(
        self, estimator: LogisticRegression, settings: Settings, training: Training
    ) -> tuple[np.ndarray, np.ndarray]:
        values = np.append(*self.coefficients(estimator))
        weight = compute_sample_weight(estimator.class_weight, training.outcome)
        weight = weight if training.weight is None else weight * training.weight
        ridge = (np.arange(len(values)) > 0) * (1 - (estimator.l1_ratio or 0)) / estimator.C
        likelihood = Likelihood.of(training.matrix, training.outcome, weight)
        return values[None], likelihood.covariance(values, ridge, training.patient)[None]

    def as_plain(self, estimator: LogisticRegression | np.ndarray) -> dict[str, Any]:
        return {"values": np.append(*self.coefficients(estimator)).tolist()}

    def from_plain(self, plain: dict[str, Any]) -> np.ndarray:
        return np.array(plain["values"])

    def pooled(self, estimators: list[LogisticRegression]) -> list[LogisticRegression]:
        first = estimators[0]
        first.coef_ = np.mean([each.coef_ for each in estimators], axis=0)
        first.intercept_ = np.mean([each.intercept_ for each in estimators], axis=0)
        return [first]


def _newton_path(path: list[Settings], trial: Trial) -> Iterator[np.ndarray]:
    """The same optima, without the checks that are most of an estimator's time on few rows."""
    training, fit = trial.training, None
    likelihood = Likelihood.of(training.matrix, training.outcome, training.weight)
    for settings in path:
        ridge = np.append(0, np.full(training.matrix.shape[1], 1 / settings["C"]))
        fit = likelihood.maximise(ridge, 0, fit)
        yield expit(fit[0] + trial.matrix @ fit[1:])
