"""The recipes, by their names in a study file. A new recipe is one more class."""

import numpy as np

from heart_assets.science.recipes.base import Recipe
from heart_assets.science.recipes.predictors import Predictor


class Standard(Recipe):
    sentence = (
        "Numbers were imputed by the median and standardised; categories were imputed by the "
        "most frequent level and one-hot coded."
    )

    @staticmethod
    def estimate_scales(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.preprocessing import StandardScaler

        scaler = StandardScaler().fit(matrix)
        return scaler.mean_, scaler.scale_

    def scaled(self, column: Predictor, values: np.ndarray) -> np.ndarray:
        return (values - column.shift) / column.scale

    def line(self, column: Predictor) -> tuple[float, float]:
        return -column.shift / column.scale, 1 / column.scale


class MinMax(Recipe):
    takes_codes_as_numbers = True
    sentence = (
        "Every column of numbers, coded levels too, was imputed by the median and min–max scaled."
    )

    @staticmethod
    def estimate_scales(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.preprocessing import MinMaxScaler

        scaler = MinMaxScaler().fit(matrix)
        return scaler.min_, scaler.scale_

    def scaled(self, column: Predictor, values: np.ndarray) -> np.ndarray:
        return values * column.scale + column.shift

    def line(self, column: Predictor) -> tuple[float, float]:
        return column.shift, column.scale


RECIPES: dict[str, type[Recipe]] = {"standard": Standard, "min_max": MinMax}
