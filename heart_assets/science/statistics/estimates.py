"""Means over folds or sites, with their uncertainty. Folds lie along the last axis."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from heart_assets.science.statistics.tally import ratio

ALPHA = 0.05
ROUNDING = 1e-12  # differences below this are floating-point noise


@dataclass(frozen=True)
class Estimate:
    value: np.ndarray
    se: np.ndarray
    df: np.ndarray | float = np.inf

    def interval(self, level: float = 1 - ALPHA) -> tuple[np.ndarray, np.ndarray]:
        reach = stdtrit(self.df, (1 + level) / 2) * self.se
        return self.value - reach, self.value + reach

    def statistic(self, null: float = 0) -> np.ndarray:
        """0 where nothing differs at all, and infinite for a difference that never varies."""
        gap = self.value - null
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where((np.abs(gap) < ROUNDING) & ~np.isnan(self.se), 0.0, gap / self.se)

    def p_value(self, null: float = 0) -> np.ndarray:
        return 2 * stdtr(self.df, -np.abs(self.statistic(null)))

    def within(self, margin: float) -> np.ndarray:
        """Whether two one-sided tests both place the value inside ±margin."""
        low, high = self.interval(1 - 2 * ALPHA)
        return (low > -margin) & (high < margin)


def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The count, mean and sample variance of the values that are defined."""
    count = np.isfinite(values).sum(axis=-1)
    mean = ratio(np.nansum(values, axis=-1), count)
    squares = np.nansum((values - np.expand_dims(mean, -1)) ** 2, axis=-1)
    return count, mean, ratio(np.where(squares < ROUNDING**2, 0, squares), np.maximum(count - 1, 0))


def corrected_mean(values: np.ndarray, folds: int) -> Estimate:
    """Nadeau and Bengio's correction for folds that share their training patients."""
    count, mean, variance = moments(values)
    test_to_train = 1 / (folds - 1)
    return Estimate(mean, np.sqrt(variance * (1 / np.maximum(count, 1) + test_to_train)), count - 1)


def widened_mean(values: np.ndarray, folds: int) -> Estimate:
    """The corrected estimate, widened for unstable fits. `values` runs repeat by repeat.

    Each patient both trains the models that score the others and is scored by theirs. With an
    unstable learner or a weak signal, that can double the variance, and the correction alone then
    separates equal models twice as often as it should. A repeat leaves out one such pairing in
    `folds`, so the spread between repeats measures the extra variance.
    """
    corrected = corrected_mean(values, folds)
    by_repeat = values.reshape(*values.shape[:-1], values.shape[-1] // folds, folds)
    extra = (folds - 1) * np.nan_to_num(moments(moments(by_repeat)[1])[2])
    variance = corrected.se**2
    return replace(corrected, se=np.sqrt(variance + np.minimum(extra, variance)))


def fixed_mean(values: np.ndarray, variances: np.ndarray) -> Estimate:
    """The mean over these very test sets, whose only error is the sampling of their patients."""
    count, mean, _ = moments(values)
    _, typical_variance, _ = moments(np.where(np.isnan(values), np.nan, variances))
    return Estimate(mean, np.sqrt(ratio(typical_variance, count)))


def these_sites_mean(values: np.ndarray, variances: np.ndarray) -> Estimate:
    """The mean over these very sites. As with folds, their training each other's models can double
    the variance, and here there are no repeats to say by how much."""
    return fixed_mean(values, 2 * variances)


def site_mean(values: np.ndarray, variances: np.ndarray) -> Estimate:
    """A t estimate with sites as the sample. Sites that agree by luck do not make it narrower
    than the sampling of their patients allows."""
    count, mean, variance = moments(values)
    floor = np.nan_to_num(these_sites_mean(values, variances).se)
    return Estimate(mean, np.maximum(np.sqrt(ratio(variance, count)), floor), count - 1)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjustment over the tests that could be made."""
    from statsmodels.stats.multitest import multipletests

    adjusted = np.array(p_values, dtype=float)
    made = ~np.isnan(adjusted)
    if made.any():
        adjusted[made] = multipletests(adjusted[made], method="holm")[1]
    return adjusted
