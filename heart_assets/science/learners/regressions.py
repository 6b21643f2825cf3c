"""Regressions whose fit is plain data: splines, the elastic net, and the update of a score."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from heart_assets.science.learners.base import Learner, Responses, Training, Trial, from_risks
from heart_assets.science.learners.registry import Settings
from heart_assets.science.recipes.predictors import CURVE, SCORE
from heart_assets.science.statistics.penalised import Likelihood


@dataclass(frozen=True)
class Coefficients:
    values: np.ndarray  # the intercept, then one for each column of the matrix
    covariance: np.ndarray


class Regression(Learner):
    pickled = False
    defaults: ClassVar[Settings]

    def penalties(self, settings: Settings, training: Training) -> tuple[np.ndarray, float]:
        """The ridge on each column of the matrix, and the lasso on all."""
        raise NotImplementedError

    def held(self, settings: Settings, training: Training) -> np.ndarray:
        """The value of each coefficient that is not estimated, and NaN for the others."""
        return np.full(training.matrix.shape[1] + 1, np.nan)

    def setting_names(self) -> Iterable[str]:
        return self.defaults

    def check_values(self, settings: Settings) -> None:
        for name, value in settings.items():
            if isinstance(self.defaults.get(name), bool):
                if not isinstance(value, bool):
                    raise ValueError(f"{name} is true or false, not {value!r}.")
            elif type(value) not in (int, float) or not 0 <= value < np.inf:
                raise ValueError(f"{name} is a number from 0 up, not {value!r}.")

    def fit(self, settings: Settings, training: Training) -> Coefficients:
        settings = self.defaults | settings
        values = self.held(settings, training)
        free, covariance = np.isnan(values), np.zeros((len(values), len(values)))
        if free.any():
            likelihood = Likelihood.of(training.matrix, training.outcome, training.weight, values)
            ridge, lasso = self.penalties(settings, training)
            ridge = np.append(0, ridge)[free]
            values[free] = likelihood.maximise(ridge, lasso)
            covariance[np.ix_(free, free)] = likelihood.covariance(
                values[free], ridge, training.patient
            )
        return Coefficients(values, covariance)

    def risks(self, estimator: Coefficients, matrix: np.ndarray) -> np.ndarray:
        return expit(estimator.values[0] + (matrix * estimator.values[1:]).sum(axis=1))

    def coefficients(self, estimator: Coefficients) -> tuple[float, np.ndarray]:
        return float(estimator.values[0]), estimator.values[1:]

    def covariance(self, estimator: Coefficients) -> np.ndarray:
        return estimator.covariance

    def pooled(self, estimators: list[Coefficients]) -> list[Coefficients]:
        """By Rubin's rules."""
        values = np.array([each.values for each in estimators])
        within = np.mean([each.covariance for each in estimators], axis=0)
        between = np.cov(values.T) * (1 + 1 / len(values))
        return [Coefficients(values.mean(axis=0), within + between)]

    def from_plain(self, plain: dict[str, Any]) -> Coefficients:
        return Coefficients(**{name: np.array(each) for name, each in plain.items()})

    def load(self, saved: bytes) -> Coefficients:
        return self.from_plain(json.loads(saved))

    def respond_alone(self, settings: Settings, trial: Trial) -> np.ndarray:
        risks = self.risks(self.fit(settings, trial.training), trial.matrix)
        return from_risks(risks, trial.kind)

    def has_shortcut(self, settings: Settings) -> bool:
        return True

    def respond_together(self, candidates: dict[int, Settings], trial: Trial) -> Responses:
        """Each fit starts from the one before."""
        training, fit = trial.training, None
        likelihood = Likelihood.of(training.matrix, training.outcome, training.weight)
        for index, settings in candidates.items():
            ridge, lasso = self.penalties(self.defaults | settings, training)
            fit = likelihood.maximise(np.append(0, ridge), lasso, fit)
            yield index, from_risks(expit(fit[0] + trial.matrix @ fit[1:]), trial.kind)


class SplineRegression(Regression):
    defaults: ClassVar[Settings] = {"penalty": 1.0, "curve_penalty": 30.0}

    def penalties(self, settings: Settings, training: Training) -> tuple[np.ndarray, float]:
        curved = np.asarray(training.roles == CURVE)
        return np.where(curved, float(settings["curve_penalty"]), float(settings["penalty"])), 0


class ElasticNet(Regression):
    defaults: ClassVar[Settings] = {"penalty": 1.0, "l1_ratio": 0.9}

    def check_values(self, settings: Settings) -> None:
        super().check_values(settings)
        if settings.get("l1_ratio", 0) > 1:
            raise ValueError(f"l1_ratio is from 0 to 1, not {settings['l1_ratio']!r}.")

    def penalties(self, settings: Settings, training: Training) -> tuple[np.ndarray, float]:
        # In units of the noise in a useless column's slope, so one grid suits any size of cohort.
        rate = np.average(training.outcome, weights=training.weight)
        strength = settings["penalty"] * np.sqrt(len(training.outcome) * rate * (1 - rate))
        ridge = np.full(training.matrix.shape[1], strength * (1 - settings["l1_ratio"]))
        return ridge, strength * settings["l1_ratio"]


class Recalibration(Regression):
    defaults: ClassVar[Settings] = {"intercept": True, "slope": True, "penalty": 1.0}

    def penalties(self, settings: Settings, training: Training) -> tuple[np.ndarray, float]:
        return np.where(training.roles == SCORE, 0, settings["penalty"]), 0

    def held(self, settings: Settings, training: Training) -> np.ndarray:
        slopes = np.where((training.roles == SCORE) & (not settings["slope"]), 1, np.nan)
        return np.append(np.nan if settings["intercept"] else 0, slopes)

    def has_shortcut(self, settings: Settings) -> bool:
        return False
