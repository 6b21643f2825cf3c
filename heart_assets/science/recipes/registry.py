"""The recipes, by their names in a study file. A new recipe is a class and its `words`."""

from dataclasses import replace
from typing import Self

import numpy as np
from scipy.special import logit

from heart_assets.science.cohort import Sample
from heart_assets.science.recipes.base import Recipe
from heart_assets.science.recipes.predictors import Predictor
from heart_assets.science.recipes.splines import knot_count, with_spline
from heart_assets.science.statistics.calibration import RISK_LIMIT


class Standard(Recipe):
    scaler = ("StandardScaler", "mean_")

    def scaled(self, column: Predictor, values: np.ndarray) -> np.ndarray:
        return (values - column.shift) / column.scale

    def line(self, column: Predictor) -> tuple[float, float]:
        return -column.shift / column.scale, 1 / column.scale


class MinMax(Recipe):
    takes_codes_as_numbers = True
    scaler = ("MinMaxScaler", "min_")

    def scaled(self, column: Predictor, values: np.ndarray) -> np.ndarray:
        return values * column.scale + column.shift

    def line(self, column: Predictor) -> tuple[float, float]:
        return column.shift, column.scale


class Splines(Standard):
    @classmethod
    def fit(cls, sample: Sample) -> Self:
        columns, event = super().fit(sample).columns, sample.endpoint.event
        events = np.average(event) * len(sample)
        numbers = sum(column.kind == "numeric" for column in columns)
        count = knot_count(min(events, len(sample) - events), numbers)
        return cls(
            [
                with_spline(column, sample.predictors[column.name].to_numpy(np.float64), count)
                if column.kind == "numeric"
                else column
                for column in columns
            ]
        )


class ScoreUpdate(Standard):
    """For a sample whose first predictor is an existing score."""

    @classmethod
    def usable(cls, sample: Sample) -> np.ndarray:
        return np.flatnonzero(sample.predictors.iloc[:, 0].notna())

    @classmethod
    def fit(cls, sample: Sample) -> Self:
        score, *others = super().fit(sample).columns
        return cls([replace(score, is_score=True, shift=0.0, scale=1.0), *others])

    def scaled(self, column: Predictor, values: np.ndarray) -> np.ndarray:
        if column.is_score:
            return logit(values.clip(RISK_LIMIT, 1 - RISK_LIMIT))
        return super().scaled(column, values)


class TimedScoreUpdate(ScoreUpdate):
    """For a Cox model, in which a right score then has a slope of 1."""

    score_term = "cloglog"

    def scaled(self, column: Predictor, values: np.ndarray) -> np.ndarray:
        if column.is_score:
            return np.log(-np.log1p(-values.clip(RISK_LIMIT, 1 - RISK_LIMIT)))
        return super().scaled(column, values)


RECIPES: dict[str, type[Recipe]] = {
    "standard": Standard,
    "min_max": MinMax,
    "splines": Splines,
    "score_update": ScoreUpdate,
    "timed_score_update": TimedScoreUpdate,
}
