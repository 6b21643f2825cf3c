"""A random-effects summary of estimates from several sites."""

from typing import NamedTuple

import numpy as np

from heart_assets.science.statistics.estimates import Estimate


class RandomEffects(NamedTuple):
    mean: Estimate
    new_site: Estimate  # its interval is the prediction interval, which needs three sites
    tau: float
    i_squared: float


def random_effects(values: np.ndarray, variances: np.ndarray) -> RandomEffects:
    """Paule and Mandel's between-site variance, with Hartung and Knapp's t interval."""
    from statsmodels.stats.meta_analysis import combine_effects

    with np.errstate(divide="ignore", invalid="ignore"):  # sites that agree exactly
        fit = combine_effects(values, variances, method_re="pm")
    # The plain Hartung-Knapp variance can fall below that of a fixed effect.
    variance = max(fit.var_hksj_re, fit.var_eff_w_re)
    return RandomEffects(
        Estimate(fit.mean_effect_re, np.sqrt(variance), len(values) - 1),
        Estimate(fit.mean_effect_re, np.sqrt(variance + fit.tau2), len(values) - 2),
        float(np.sqrt(fit.tau2)),
        max(0.0, float(fit.i2)),
    )
