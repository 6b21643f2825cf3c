"""Riley's minimum sample size for developing a model of a binary outcome (BMJ 2020;368:m441)."""

import math

import numpy as np
from scipy.special import entr, expit, logit, ndtri

SHRINKAGE = 0.9
PRECISION = 0.05


def required_patients(r_squared: float, parameters: int, prevalence: float) -> tuple[int, int, int]:
    """For little shrinkage, little optimism in R², and a precise overall risk."""

    def for_shrinkage(shrinkage: float) -> int:
        return math.ceil(parameters / ((shrinkage - 1) * math.log(1 - r_squared / shrinkage)))

    return (
        for_shrinkage(SHRINKAGE),
        for_shrinkage(r_squared / (r_squared + PRECISION * max_r_squared(prevalence))),
        math.ceil((1.96 / PRECISION) ** 2 * prevalence * (1 - prevalence)),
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
