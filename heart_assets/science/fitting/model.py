"""A model fitted with chosen settings, together with its preprocessing."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.science.cohort import Sample
from heart_assets.science.fitting.guard import guarded
from heart_assets.science.fitting.plan import ModelPlan
from heart_assets.science.fitting.training import library_settings, row_weights, training_rows
from heart_assets.science.learners.registry import Settings, load_learner
from heart_assets.science.recipes.base import Recipe
from heart_assets.science.recipes.predictors import Predictor, level_text

BATCH_CELLS = 2**21


@dataclass(frozen=True)
class FittedModel:
    plan: ModelPlan
    params: Settings  # the chosen candidate
    preprocessor: Recipe
    estimator: Any
    metadata: dict[str, Any] = field(default_factory=dict)

    @property
    def columns(self) -> list[Predictor]:
        return self.preprocessor.columns

    @property
    def batch_rows(self) -> int:
        return max(1, BATCH_CELLS // max(32, self.preprocessor.width))

    @property
    def learning_curves(self) -> pd.DataFrame | None:
        return load_learner(self.plan.learner).learning_curves(self.estimator)

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """Each row's risk. The frame holds the predictors by name, in any order."""
        risks = np.empty(len(frame))
        for start in range(0, len(frame), self.batch_rows):
            rows = slice(start, start + self.batch_rows)
            risks[rows] = self.risks(self.preprocessor.transform(frame.iloc[rows]))
        return risks

    def risks(self, matrix: np.ndarray) -> np.ndarray:
        """The risks of rows that are already preprocessed."""
        with guarded(self.plan.learner, f"{self.plan.name} could not predict") as learner:
            risks = np.asarray(learner.risks(self.estimator, matrix), dtype=np.float64)
            if not (abs(risks - 0.5) <= 0.5 + 1e-9).all():
                raise ValueError("it gave risks that are not numbers from 0 to 1")
        return risks.clip(0, 1)

    def equation(self) -> pd.DataFrame | None:
        """The log odds in the predictors' own units, where they are linear.

        Each level is set against its predictor's first, which is listed with an odds ratio of 1.
        """
        if not self.plan.entry.additive:
            return None
        intercept, slopes = load_learner(self.plan.learner).coefficients(self.estimator)
        terms: list[tuple[str | None, str | None, float, str | None]] = []
        for column in self.columns:
            if column.fill is None:
                continue
            own, fill = slopes[self.preprocessor.spans[column.name]], level_text(column.fill)
            if column.kind == "categorical":
                own = np.append(np.zeros(len(column.levels) - len(own)), own)
                intercept += own[0]
                for level, slope in zip(column.levels, own - own[0], strict=True):
                    terms.append((column.name, level_text(level), slope, fill))
            else:
                zero, unit = self.preprocessor.line(column)
                intercept += own[0] * zero
                terms.append((column.name, None, own[0] * unit, fill))
        table = pd.DataFrame(
            [(None, None, intercept, None), *terms],
            columns=["predictor", "level", "coefficient", "imputed"],
        ).astype({"level": "str"})
        with np.errstate(over="ignore"):
            table.insert(3, "odds_ratio", np.exp(table["coefficient"][1:]))
        return table


def fit_model(plan: ModelPlan, params: Settings, sample: Sample) -> FittedModel:
    with guarded(plan.learner, f"{plan.name} could not be fitted") as learner:
        preprocessor, training = training_rows(plan, sample, row_weights(plan, sample))
        estimator = learner.fit(library_settings(plan, params), training)
    model = FittedModel(plan, params, preprocessor, estimator)
    model.risks(training.matrix[:8])  # a fit that diverged is an error now, not when it is used
    return model
