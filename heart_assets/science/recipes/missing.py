"""The ways to treat missing values, by their names in a study file. Each amends any recipe."""

from dataclasses import replace

from heart_assets.science.cohort import Sample
from heart_assets.science.recipes.base import Recipe
from heart_assets.science.recipes.chained import IMPUTATIONS, MOST_COLUMNS, ChainedImputer

COMPARED_ABOVE = 0.05  # the share of incomplete rows above which the ways are compared


class Treatment:
    """Leaves the recipe's own median or commonest level."""

    sentence = ""  # in the Methods, after the recipe's
    stand_in = ""  # what an equation lists for a missing value, if not the recipe's own
    marks = False  # whether a model learns that a value was missing

    def suits(self, sample: Sample) -> bool:
        return True

    def amend(self, recipe: Recipe, sample: Sample, seed: int) -> Recipe:
        return recipe


class Marked(Treatment):
    marks = True
    sentence = "Each predictor with missing values also had a yes/no marker of them."

    def amend(self, recipe: Recipe, sample: Sample, seed: int) -> Recipe:
        incomplete = sample.predictors.isna().any()
        columns = [
            replace(column, marker=bool(column.width and incomplete[column.name]))
            for column in recipe.columns
        ]
        return replace(recipe, columns=columns)


class Chained(Treatment):
    stand_in = "chained"
    sentence = (
        f"In place of those single values, {IMPUTATIONS} imputations were drawn from a normal "
        "model estimated by chained equations: with the outcome for training rows, and without it "
        "for rows to be predicted. Settings were chosen on the first, a model was fitted to each "
        "(a regression’s coefficients were pooled), and the risks were averaged."
    )

    def suits(self, sample: Sample) -> bool:
        levels = sum(sample.predictors[name].nunique() - 1 for name in sample.categorical)
        return sample.predictors.shape[1] + levels <= MOST_COLUMNS

    def amend(self, recipe: Recipe, sample: Sample, seed: int) -> Recipe:
        return replace(recipe, imputer=ChainedImputer.fit(sample, seed))


TREATMENTS = {"simple": Treatment(), "chained": Chained(), "indicator": Marked()}


def incomplete_share(sample: Sample) -> float:
    return float(sample.predictors.isna().any(axis=1).mean())
