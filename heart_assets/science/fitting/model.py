"""A model fitted with chosen settings, together with its preprocessing."""

from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.science.cohort import Sample
from heart_assets.science.fitting.guard import guarded
from heart_assets.science.fitting.plan import ModelPlan
from heart_assets.science.fitting.training import imputed_rows, library_settings, row_weights
from heart_assets.science.learners.registry import Settings, load_learner
from heart_assets.science.recipes.base import Recipe
from heart_assets.science.recipes.predictors import Predictor

BATCH_CELLS = 2**21


@dataclass(frozen=True)
class FittedModel:
    plan: ModelPlan
    params: Settings  # the chosen candidate
    preprocessor: Recipe
    estimator: Any
    metadata: dict[str, Any] = field(default_factory=dict)
    others: list[Any] = field(default_factory=list)  # the estimators of further imputations
    summary: dict[str, Any] = field(default_factory=dict)  # of a final model's training rows

    @property
    def estimators(self) -> list[Any]:
        return [self.estimator, *self.others]

    @property
    def columns(self) -> list[Predictor]:
        return self.preprocessor.columns

    @property
    def batch_rows(self) -> int:
        return max(1, BATCH_CELLS // max(32, self.preprocessor.width))

    @property
    def learning_curves(self) -> pd.DataFrame | None:
        return load_learner(self.plan.engine).learning_curves(self.estimator)

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """Each row's risk, by the first horizon if there is one. The frame holds the predictors by
        name, in any order."""
        return self._predicted(frame)[0, :, 0]

    def predict_all(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        """`risk`, then that by each further horizon, then any `competing_risk` by the first."""
        return self.named(self._predicted(frame))

    def named(self, risks: np.ndarray) -> dict[str, np.ndarray]:
        """Risks as (causes, rows, horizons), under the names of their columns."""
        names = ["risk", *map(risk_column, self.plan.horizons[1:])]
        found = dict(zip(names, risks[0].T, strict=True))
        return found | {"competing_risk": risks[1, :, 0]} if len(risks) > 1 else found

    def _predicted(self, frame: pd.DataFrame) -> np.ndarray:
        """As (causes, rows, horizons)."""
        if not len(frame):
            return self.risks_by(self.estimator, np.zeros((1, self.preprocessor.width)))[:, :0]
        parts, count = [], self.preprocessor.imputations
        for start in range(0, len(frame), self.batch_rows):
            rows = frame.iloc[start : start + self.batch_rows]
            each = (
                self.risks_by(estimator, self.preprocessor.transform(rows, imputation))
                for imputation, estimator in zip(range(count), cycle(self.estimators))
            )
            parts.append(sum(each) / count)
        return np.concatenate(parts, axis=1)

    def risks(self, matrix: np.ndarray) -> np.ndarray:
        """The risks of rows that are already preprocessed."""
        return np.mean([self.risks_by(each, matrix)[0, :, 0] for each in self.estimators], axis=0)

    def risks_by(self, estimator: Any, matrix: np.ndarray) -> np.ndarray:
        with guarded(self.plan.engine, f"{self.plan.name} could not predict") as learner:
            risks = np.asarray(learner.horizon_risks(estimator, matrix), dtype=np.float64)
            if not (abs(risks - 0.5) <= 0.5 + 1e-9).all():
                raise ValueError("it gave risks that are not numbers from 0 to 1")
        return risks.clip(0, 1)

    def kept(self) -> np.ndarray:
        """Whether each predictor of an additive model has any effect."""
        slopes = load_learner(self.plan.learner).coefficients(self.estimator)[1]
        return np.array([slopes[self.preprocessor.spans[each.name]].any() for each in self.columns])


def risk_column(horizon: float) -> str:
    return f"risk_{horizon:.15g}"


def fit_model(plan: ModelPlan, params: Settings, sample: Sample) -> FittedModel:
    with guarded(plan.engine, f"{plan.name} could not be fitted") as learner:
        fits = []
        for preprocessor, training in imputed_rows(plan, sample, row_weights(plan, sample)):  # noqa: B007
            fits.append(learner.fit(library_settings(plan, params), training))
        first, *others = learner.pooled(fits) if fits[1:] else fits
    model = FittedModel(plan, params, preprocessor, first, others=others)
    model.risks(training.matrix[:8])  # a fit that diverged is an error now, not when it is used
    return model
