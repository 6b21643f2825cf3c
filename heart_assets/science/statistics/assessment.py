"""Metrics with intervals on one test set: a holdout, a site, a subgroup or an external file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from heart_assets.science.metrics.registry import METRICS, measure
from heart_assets.science.statistics.bootstrap import percentile_interval, resample
from heart_assets.science.statistics.estimates import ALPHA, ROUNDING, Estimate, moments
from heart_assets.science.statistics.paired import delong_covariance
from heart_assets.science.statistics.tally import Scored, ratio

# Resampling adds noise that these absolute errors count as miscalibration, so their percentiles
# would lie above the estimate.
_BIASED_BY_RESAMPLING = ("ece", "ici")


@dataclass(frozen=True)
class Assessed:
    """One metric, for each model."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    covariance: np.ndarray

    @property
    def variance(self) -> np.ndarray:
        return np.diag(self.covariance)


def assess(scored: Scored, names: Sequence[str], draws: int, seed: int) -> dict[str, Assessed]:
    """DeLong's interval for ROC-AUC, and the bootstrap of patients for the rest.

    The bootstrap is not stratified: fixing the number of events would hide most of the
    uncertainty in calibration and in predictive values.
    """
    assessed = {"roc_auc": assess_roc_auc(scored)} if "roc_auc" in names else {}
    rest = [name for name in names if name != "roc_auc"]
    resampled = resample(scored, lambda tally: measure(tally, rest), draws, seed)
    # A score that rows lack must not take resamples from the comparison of two other models.
    absent = np.isnan(scored.risks).sum(axis=1)
    fullest = absent == absent.min()
    for name, values in zip(rest, resampled.swapaxes(0, 1), strict=True):
        value = point_values(scored, name)
        low, high = percentile_interval(values)
        variance = np.where(np.isnan(low), np.nan, moments(values)[2])
        if name in _BIASED_BY_RESAMPLING:
            low, high = Estimate(value, np.sqrt(variance)).interval()
        complete = values[:, ~np.isnan(values[fullest]).any(axis=0)]
        covariance = np.full((len(value), len(value)), np.nan)
        if complete.shape[1] > 1:
            covariance[:] = np.cov(complete)
        np.fill_diagonal(covariance, variance)
        assessed[name] = Assessed(value, low, high, covariance)
    return {name: assessed[name] for name in names}


def assess_roc_auc(scored: Scored) -> Assessed:
    """The interval is made on the logit scale, where small samples are nearly normal."""
    value, covariance = point_values(scored, "roc_auc"), delong_covariance(scored)
    se = ratio(np.sqrt(np.diag(covariance)), value * (1 - value))
    low, high = Estimate(logit(value), se, scored.degrees_of_freedom).interval()
    return Assessed(value, expit(low), expit(high), covariance)


def point_values(scored: Scored, name: str) -> np.ndarray:
    return np.array([METRICS[name].formula(tally)[0] for tally in scored.tallies])


def reported_interval(
    name: str, value: float, low: float, high: float, scored: Scored
) -> dict[str, Any]:
    """`ci_low`, `ci_high` and `note`: the interval within the metric's range, or why not."""
    metric = METRICS[name]
    if not len(scored.outcome):
        return {"note": "Undefined: no row has the score."}
    if scored.follow_up and not scored.follow_up.reaches_horizon:
        return {"note": "Undefined: nobody is followed beyond the horizon."}
    if np.isnan(value):
        return {"note": f"Undefined: {metric.undefined}."}
    others, events = scored.patients_by_outcome
    trials = {
        "accuracy": scored.patients,
        "sensitivity": events,
        "specificity": others,
        "balanced_accuracy": min(events, others),
        "roc_auc": min(events, others),  # that many pairs share no patient
    }
    if name in trials and value in (0, 1) and not scored.follow_up:
        # Resampling cannot vary a perfect score; Clopper and Pearson's bound needs no variation.
        bound = (ALPHA / 2) ** (1 / trials[name])
        low, high = (bound, 1) if value else (0, 1 - bound)
        return {"ci_low": low, "ci_high": high, "note": "Exact binomial bound at the range’s end."}
    if name == "observed_expected" and value == 0 and not scored.follow_up:
        high = -np.log(ALPHA / 2) / (scored.risks.mean() * scored.patients)
        return {"ci_low": 0, "ci_high": high, "note": "Exact Poisson bound, since no event occurs."}
    if np.isnan(low):
        return {"note": "No interval: too few patients or folds give a value."}
    if high - low < ROUNDING:
        return {"note": "No interval: the value never varies."}
    return {"ci_low": max(low, metric.low), "ci_high": min(high, metric.high)}


def assessment_rows(
    scored: Scored, models: Sequence[str], assessed: dict[str, Assessed]
) -> Iterator[dict[str, Any]]:
    for index, model in enumerate(models):
        own = scored.of_model(index)
        for name, each in assessed.items():
            value = each.value[index]
            yield {
                "model": model,
                "metric": name,
                "patients": own.patients,
                "events": own.patients_by_outcome[1],
                "value": value,
                "se": np.sqrt(each.variance[index]),
                **reported_interval(name, value, each.low[index], each.high[index], own),
            }
