"""Riley's minimum sample size for developing a model (BMJ 2020;368:m441)."""

import math

import numpy as np
from scipy.special import entr, expit, logit, ndtri

SHRINKAGE = 0.9
PRECISION = 0.05


def required_patients(r_squared: float, parameters: int, prevalence: float) -> tuple[int, int, int]:
    """For little shrinkage, little optimism in R², and a precise overall risk."""
    precise = math.ceil((1.96 / PRECISION) ** 2 * prevalence * (1 - prevalence))
    return *_against_overfitting(r_squared, parameters, max_r_squared(prevalence)), precise


def required_with_follow_up(
    r_squared: float, parameters: int, events: float, mean_time: float, horizon: float
) -> tuple[int, int, int]:
    """The same for time to event, with `events` for each patient and a constant hazard."""
    rate = events / mean_time
    # How far the rate may fall before the risk by the horizon has fallen by the precision.
    slack = math.log1p(PRECISION * math.exp(min(rate * horizon, 50))) / horizon
    precise = math.ceil((1.96 / slack) ** 2 * rate / mean_time)
    return *_against_overfitting(r_squared, parameters, max_timed_r_squared(events)), precise


def max_timed_r_squared(events: float) -> float:
    return 1 - math.exp(2 * events * (math.log(events) - 1))


def _against_overfitting(r_squared: float, parameters: int, largest: float) -> tuple[int, int]:
    def for_shrinkage(shrinkage: float) -> int:
        return math.ceil(parameters / ((shrinkage - 1) * math.log(1 - r_squared / shrinkage)))

    return (
        for_shrinkage(SHRINKAGE),
        for_shrinkage(r_squared / (r_squared + PRECISION * largest)),
    )


def max_r_squared(prevalence: float) -> float:
    """The Cox-Snell R² of a perfect model."""
    return 1 - math.exp(-2 * (entr(prevalence) + entr(1 - prevalence)))


def r_squared_from_auc(roc_auc: float, prevalence: float) -> float:
    """The Cox-Snell R² of a calibrated model whose scores are normal within each outcome."""
    gap = math.sqrt(2) * ndtri(min(roc_auc, 0.9999))
    nodes, weights = np.polynomial.hermite_e.hermegauss(61)
    loss = 0.0
    for share, centre in ((prevalence, gap / 2), (1 - prevalence, -gap / 2)):
        risk = expit(logit(prevalence) + gap * (nodes + centre))
        loss += share * np.average(entr(risk) + entr(1 - risk), weights=weights)
    return 1 - (1 - max_r_squared(prevalence)) * math.exp(2 * loss)
