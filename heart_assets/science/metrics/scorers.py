"""The scores that settings are chosen by.

They repeat scikit-learn's arithmetic without its input checks, which cost more than a small fit.
Tests hold them to it bit for bit, since rounding decides ties between candidates.
"""

from typing import Literal

import numpy as np

# What a score reads from a model: any value that ranks, the risk, or the 0/1 call.
Response = Literal["ranking", "risk", "call"]


def ranking_auc(
    outcome: np.ndarray, ranking: np.ndarray, weight: np.ndarray | None = None
) -> float:
    order = np.argsort(ranking)[::-1]
    ends = np.append(np.flatnonzero(np.diff(ranking[order])), len(order) - 1)
    hits = np.cumsum((outcome if weight is None else outcome * weight)[order], dtype=float)[ends]
    alarms = (1 + ends if weight is None else weight[order].cumsum()[ends]) - hits
    corner = np.ones(len(ends), dtype=bool)
    corner[1:-1] = (np.diff(alarms, 2) != 0) | (np.diff(hits, 2) != 0)
    hits, alarms = np.append(0, hits[corner]), np.append(0, alarms[corner])
    return float(np.trapezoid(hits / hits[-1], alarms / alarms[-1]))


def log_loss(outcome: np.ndarray, risks: np.ndarray, weight: np.ndarray | None = None) -> float:
    margin = np.finfo(risks.dtype).eps
    given = np.clip(np.where(outcome == 1, risks, 1 - risks), margin, 1 - margin)
    return float(np.average(-np.log(given), weights=weight))


def brier(outcome: np.ndarray, risks: np.ndarray, weight: np.ndarray | None = None) -> float:
    outcome = outcome.astype(risks.dtype)
    squares = ((1 - outcome) - (1 - risks)) ** 2 + (outcome - risks) ** 2
    return float(np.average(squares, weights=weight) * 0.5)


def accuracy(outcome: np.ndarray, calls: np.ndarray, weight: np.ndarray | None = None) -> float:
    return float(np.average(outcome == calls, weights=weight))
