"""What a final model keeps of its training rows, as plain data: totals, and never a row."""

from typing import Any

import numpy as np
import pandas as pd

from heart_assets.science.cohort import Sample
from heart_assets.science.evaluation.levels import MIN_PATIENTS
from heart_assets.science.fitting.guard import guarded
from heart_assets.science.fitting.model import FittedModel
from heart_assets.science.fitting.training import imputed_rows, library_settings, row_weights
from heart_assets.science.recipes.predictors import Predictor

MOST_COLUMNS = 500  # coded, for intervals: a covariance grows with their square


def summarise(model: FittedModel, sample: Sample) -> dict[str, Any]:
    """Each predictor's distribution. Of an additive model, also the mean of each coded column, and
    the covariance of each cause's intercept and slopes, unless it estimated nothing."""
    patient = np.arange(len(sample)) if sample.patient is None else sample.patient
    summary: dict[str, Any] = {
        "rows": len(sample),
        "patients": len(np.unique(patient)),
        "predictors": {
            column.name: _distribution(column, sample.predictors[column.name], patient)
            for column in model.columns
        },
    }
    return summary | _sampling(model, sample) if model.plan.entry.additive else summary


def _distribution(column: Predictor, values: pd.Series, patient: np.ndarray) -> dict[str, Any]:
    found: dict[str, Any] = {"recorded": int(values.count())}
    if not found["recorded"]:
        return found
    if column.kind == "numeric":
        return found | {"mean": float(values.mean()), "sd": float(values.std(ddof=0))}
    held = pd.Series(patient).groupby(values.to_numpy()).agg(["size", "nunique"])
    counts = held["size"].where(held["nunique"] >= MIN_PATIENTS)[column.levels]
    # In the order of the levels, with None for one that too few patients hold.
    return found | {"counts": [None if np.isnan(each) else int(each) for each in counts]}


def _sampling(model: FittedModel, sample: Sample) -> dict[str, Any]:
    plan, centres, fits = model.plan, [], []
    if model.preprocessor.width > MOST_COLUMNS:
        centre = model.preprocessor.transform(sample.predictors).mean(axis=0)
        return {"centre": centre.tolist(), "covariance": None}
    with guarded(plan.engine, f"{plan.name} could not be given intervals") as learner:
        settings = library_settings(plan, model.params)
        for recipe, training in imputed_rows(plan, sample, row_weights(plan, sample)):
            pooled = recipe.imputations > 1
            estimator = learner.fit(settings, training) if pooled else model.estimator
            centres.append(training.matrix.mean(axis=0))
            fits.append(learner.sampling(estimator, settings, training))
    values, within = map(np.array, zip(*fits, strict=True))
    gaps, count = values - values.mean(axis=0), len(fits)
    between = np.einsum("mci,mcj->cij", gaps, gaps) / max(count - 1, 1)
    covariance = within.mean(axis=0) + (1 + 1 / count) * between  # Rubin's rules
    return {
        "centre": np.mean(centres, axis=0).tolist(),
        "covariance": covariance.tolist() if covariance.any() else None,
    }
