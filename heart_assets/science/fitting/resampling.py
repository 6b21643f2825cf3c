"""A model refitted on bootstrap samples of patients (Riley and Collins, 2023)."""

from dataclasses import replace

import numpy as np

from heart_assets.errors import FitError
from heart_assets.science.cohort import Sample
from heart_assets.science.fitting.model import fit_model
from heart_assets.science.fitting.plan import ModelPlan
from heart_assets.science.learners.registry import Settings
from heart_assets.science.recipes.registry import RECIPES
from heart_assets.science.tuning.search import choose_on

SCORED_ROWS = 1_000


def scored_rows(plan: ModelPlan, sample: Sample) -> np.ndarray:
    """All that the model gives a risk to, or a random `SCORED_ROWS` of them."""
    usable = RECIPES[plan.scaling].usable(sample)
    rows = np.arange(len(sample)) if usable is None else usable
    return np.sort(np.random.default_rng(plan.seed).permutation(rows)[:SCORED_ROWS])


def resampled(sample: Sample, seed: int, draw: int) -> Sample:
    """Whole patients, drawn with replacement. A patient's copies keep one code, so that no inner
    split parts them."""
    patient = np.arange(len(sample)) if sample.patient is None else sample.patient
    patient = np.unique(patient, return_inverse=True)[1]
    count = patient.max() + 1
    drawn = np.bincount(
        np.random.default_rng([seed, draw]).integers(count, size=count), None, count
    )
    rows = np.repeat(np.arange(len(sample)), drawn[patient])
    return replace(sample.take(rows), patient=np.unique(patient[rows], return_inverse=True)[1])


def refitted_risks(
    plan: ModelPlan, sample: Sample, params: Settings | None, draws: range
) -> np.ndarray:
    """As (draws, scored rows), with NaN for a sample that cannot be fitted. Draw 0 is the sample
    itself. Without `params`, each has a search of its own."""
    scored = sample.predictors.iloc[scored_rows(plan, sample)]
    risks = np.full((len(draws), len(scored)), np.nan)
    for place, draw in enumerate(draws):
        own = resampled(sample, plan.seed, draw) if draw else sample
        try:
            chosen = choose_on(plan, own).params if params is None else params
            risks[place] = fit_model(plan, chosen, own).predict(scored)
        except FitError:
            if not draw:
                raise
    return risks
