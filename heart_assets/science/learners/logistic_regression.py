"""Penalised logistic regression."""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import LogisticRegression

from heart_assets.science.learners.base import Learner, Trial
from heart_assets.science.learners.registry import Settings


class Logistic(Learner):
    def build(self, settings: Settings, seed: int) -> LogisticRegression:
        return LogisticRegression(**{"random_state": seed} | settings)

    def respond_in_turn(self, path: list[Settings], trial: Trial) -> Iterator[np.ndarray]:
        training = trial.training
        model = self.build(path[0] | {"warm_start": True}, training.seed)
        for settings in path:
            model.set_params(**settings)
            model.fit(training.matrix, training.outcome, **training.fit_options)
            yield self.risks(model, trial.matrix)

    def coefficients(self, estimator: LogisticRegression) -> tuple[float, np.ndarray]:
        return float(estimator.intercept_[0]), estimator.coef_[0]

    def pooled(self, estimators: list[LogisticRegression]) -> list[LogisticRegression]:
        first = estimators[0]
        first.coef_ = np.mean([each.coef_ for each in estimators], axis=0)
        first.intercept_ = np.mean([each.intercept_ for each in estimators], axis=0)
        return [first]
