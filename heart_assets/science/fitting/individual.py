"""All that a final model says of one patient: the risks, their interval, and the reasons."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from heart_assets.science.fitting.guard import guarded
from heart_assets.science.fitting.model import FittedModel
from heart_assets.science.learners.base import Learner

NORMAL_REACH = float(ndtri(0.975))
EDGE = 1e-12  # keeps a risk of 0 or 1 finite on the scale of its interval
CONTRIBUTION = "contribution_"
CACHED_CELLS = 2**15  # a product of this size stays in the processor's cache


def contribution_columns(model: FittedModel) -> list[str]:
    """The baseline's, then each predictor's."""
    names = [CONTRIBUTION + column.name for column in model.columns]
    baseline = f"{CONTRIBUTION}baseline"
    while baseline in map(str.lower, names):
        baseline += "_"
    return [baseline, *names]


def individual_columns(
    model: FittedModel, frame: pd.DataFrame, explain: bool = False
) -> dict[str, np.ndarray]:
    """Those of `predict_all`, with any `risk_low` and `risk_high`, and any contributions."""
    if not len(frame):
        blank = pd.DataFrame({column.name: [np.nan] for column in model.columns})
        return {name: each[:0] for name, each in _batch(model, blank, explain).items()}
    size = model.batch_rows
    parts = [_batch(model, frame[at : at + size], explain) for at in range(0, len(frame), size)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _batch(model: FittedModel, frame: pd.DataFrame, explain: bool) -> dict[str, np.ndarray]:
    covariance, count = model.summary.get("covariance"), model.preprocessor.imputations
    risks, variances, reasons = [], [], []
    for imputation, estimator in zip(range(count), cycle(model.estimators)):
        matrix = model.preprocessor.transform(frame, imputation)
        risks.append(model.risks_by(estimator, matrix))
        with guarded(model.plan.engine, f"{model.plan.name} could not predict") as learner:
            if covariance:
                variances.append(_variance(model, learner, matrix, risks[-1][0, :, 0]))
            if explain:
                reasons.append(_contributions(model, learner, estimator, matrix))
    found = model.named(sum(risks[1:], risks[0]) / count)
    if covariance:
        variance = sum(variances) / count
        if count > 1:  # the imputations' disagreement is uncertainty too
            variance += np.var([_linked(model, each[0, :, 0]) for each in risks], axis=0)
        middle, reach = _linked(model, found["risk"]), NORMAL_REACH * np.sqrt(variance)
        ends = {"risk_low": middle - reach, "risk_high": middle + reach}
        found = {"risk": found["risk"]} | {n: _risk(model, e) for n, e in ends.items()} | found
    if explain:
        found |= zip(contribution_columns(model), sum(reasons[1:], reasons[0]) / count, strict=True)
    return found


def _linked(model: FittedModel, risk: np.ndarray) -> np.ndarray:
    """On the scale where the model is a sum."""
    risk = risk.clip(EDGE, 1 - EDGE)
    return np.log(-np.log1p(-risk)) if model.plan.horizons else logit(risk)


def _risk(model: FittedModel, linked: np.ndarray) -> np.ndarray:
    return -np.expm1(-np.exp(np.minimum(linked, 100))) if model.plan.horizons else expit(linked)


def _variance(
    model: FittedModel, learner: Learner, matrix: np.ndarray, risk: np.ndarray
) -> np.ndarray:
    """Of the linked risk. Of several causes, each is moved by its own standard error."""
    own = [_sum_variance(each, matrix) for each in np.array(model.summary["covariance"])]
    if len(own) == 1:
        return own[0]
    moves = np.eye(len(own))[:, :, None] * np.sqrt(own)
    moved = (learner.moved_risks(model.estimator, matrix, move) for move in moves)
    return np.sum([(_linked(model, each) - _linked(model, risk)) ** 2 for each in moved], axis=0)


def _sum_variance(covariance: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Of the intercept plus each row's terms."""
    blocks = np.array_split(matrix, 1 + matrix.size // CACHED_CELLS)
    squares = [np.einsum("ij,ij->i", rows @ covariance[1:, 1:], rows) for rows in blocks]
    return (covariance[0, 0] + matrix @ (2 * covariance[0, 1:]) + np.concatenate(squares)).clip(0)


def _contributions(
    model: FittedModel, learner: Learner, estimator: Any, matrix: np.ndarray
) -> np.ndarray:
    """As (baseline and predictors, rows)."""
    spans = [model.preprocessor.spans[column.name] for column in model.columns]
    if not model.plan.entry.additive:
        values = learner.shap_values(estimator, matrix)
        return np.array([values[:, -1], *(values[:, span].sum(axis=1) for span in spans)])
    intercept, slopes = learner.coefficients(estimator)
    centre = np.array(model.summary.get("centre", np.zeros(len(slopes))))
    weights = np.zeros((1 + len(spans), len(slopes)))
    for place, span in enumerate(spans, 1):
        weights[place, span] = slopes[span]
    found = weights @ (matrix - centre).T
    found[0] = intercept + centre @ slopes
    return found
