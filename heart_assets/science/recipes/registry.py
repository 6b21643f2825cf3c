"""The recipes, by their names in a study file. A new recipe is one more class."""

import numpy as np

from heart_assets.science.recipes.base import Recipe
from heart_assets.science.recipes.predictors import Predictor


class Standard(Recipe):
    sentence = (
        "Numbers were imputed by the median and standardised; categories were imputed by the "
        "most frequent level and one-hot coded."
    )
    scaler = ("StandardScaler", "mean_")

    def scaled(self, column: Predictor, values: np.ndarray) -> np.ndarray:
        return (values - column.shift) / column.scale

    def line(self, column: Predictor) -> tuple[float, float]:
        return -column.shift / column.scale, 1 / column.scale


class MinMax(Recipe):
    takes_codes_as_numbers = True
    sentence = (
        "Every column of numbers, coded levels too, was imputed by the median and min–max scaled."
    )
    scaler = ("MinMaxScaler", "min_")

    def scaled(self, column: Predictor, values: np.ndarray) -> np.ndarray:
        return values * column.scale + column.shift

    def line(self, column: Predictor) -> tuple[float, float]:
        return column.shift, column.scale


RECIPES: dict[str, type[Recipe]] = {"standard": Standard, "min_max": MinMax}
