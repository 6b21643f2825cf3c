"""Settings and training rows as a learner takes them, in a search and in a refit alike."""

from collections.abc import Iterator

import numpy as np

from heart_assets.science.cohort import Sample
from heart_assets.science.fitting.plan import ModelPlan
from heart_assets.science.learners.base import Training
from heart_assets.science.learners.registry import Settings
from heart_assets.science.recipes.base import Recipe
from heart_assets.science.recipes.missing import TREATMENTS
from heart_assets.science.recipes.registry import RECIPES


def library_settings(plan: ModelPlan, candidate: Settings) -> Settings:
    """All of a candidate's settings. TOML and JSON keep a class's number only as text."""
    settings = plan.fixed | candidate
    for name, weights in settings.items():
        if name.endswith(("class_weight", "class_weights")) and isinstance(weights, dict):
            if not weights.keys() <= {"0", "1"}:
                raise ValueError(f"{name} takes the keys 0 (no event) and 1 (the event): {weights}")
            # Both, and in order: CatBoost would take the second key for the event.
            settings[name] = {label: weights.get(str(label), 1) for label in (0, 1)}
    return settings


def usable_rows(plan: ModelPlan, sample: Sample) -> Sample:
    """Those to which the model gives a risk: an updated score has none where the score has none."""
    rows = RECIPES[plan.scaling].usable(sample)
    return sample if rows is None else sample.take(rows)


def row_weights(plan: ModelPlan, sample: Sample) -> np.ndarray | None:
    if plan.class_weights == "none":
        return None
    outcome = sample.endpoint.event.astype(np.int64)
    return len(outcome) / (2 * np.bincount(outcome)[outcome])


def training_rows(
    plan: ModelPlan, sample: Sample, weight: np.ndarray | None
) -> tuple[Recipe, Training]:
    """With the first imputation, which is all that a search uses."""
    return next(imputed_rows(plan, sample, weight))


def imputed_rows(
    plan: ModelPlan, sample: Sample, weight: np.ndarray | None
) -> Iterator[tuple[Recipe, Training]]:
    """The fitted recipe, with the training rows of each of its imputations."""
    kind = RECIPES[plan.scaling]
    if (rows := kind.usable(sample)) is not None:
        sample, weight = sample.take(rows), None if weight is None else weight[rows]
    outcome = sample.endpoint.event.astype(np.int64)
    if not len(outcome):
        raise ValueError(f"no row of a training set has the score {plan.score!r}")
    if rows is not None and outcome.min() == outcome.max():
        raise ValueError(
            f"a training set has the score {plan.score!r} in only {len(rows):,} of its rows, "
            "and they all have the same outcome"
        )
    if outcome.min() == outcome.max():
        raise ValueError("the training rows hold only one outcome")
    recipe = TREATMENTS[plan.missing_data].amend(kind.fit(sample), sample, plan.seed)
    for imputation in range(recipe.imputations):
        matrix = recipe.training_matrix(sample, plan.seed, imputation)
        rest = sample.patient, plan.seed, recipe.roles, sample.follow_up
        yield recipe, Training(matrix, outcome, weight, *rest)
