"""The ways to treat missing values, by their names in a study file. Each amends any recipe."""

from dataclasses import replace

from heart_assets.science.cohort import Sample
from heart_assets.science.recipes.base import Recipe
from heart_assets.science.recipes.chained import MOST_COLUMNS, ChainedImputer

COMPARED_ABOVE = 0.05  # the share of incomplete rows above which the ways are compared


class Treatment:
    """Leaves the recipe's own median or commonest level."""

    stand_in = ""  # what an equation lists for a missing value, if not the recipe's own
    marks = False  # whether a model learns that a value was missing

    def suits(self, sample: Sample) -> bool:
        return True

    def amend(self, recipe: Recipe, sample: Sample, seed: int) -> Recipe:
        return recipe


class Marked(Treatment):
    marks = True

    def amend(self, recipe: Recipe, sample: Sample, seed: int) -> Recipe:
        incomplete = sample.predictors.isna().any()
        columns = [
            replace(column, marker=bool(column.width and incomplete[column.name]))
            for column in recipe.columns
        ]
        return replace(recipe, columns=columns)


class Chained(Treatment):
    stand_in = "chained"

    def suits(self, sample: Sample) -> bool:
        return sample.coded_columns <= MOST_COLUMNS

    def amend(self, recipe: Recipe, sample: Sample, seed: int) -> Recipe:
        return replace(recipe, imputer=ChainedImputer.fit(sample, seed))


TREATMENTS = {"simple": Treatment(), "chained": Chained(), "indicator": Marked()}


def incomplete_share(sample: Sample) -> float:
    return float(sample.predictors.isna().any(axis=1).mean())
