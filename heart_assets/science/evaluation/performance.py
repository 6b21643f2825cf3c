"""Each model's metrics: by fold, over the folds, and on the pooled risks."""

import numpy as np

from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.result import (
    INTERVAL,
    METRIC,
    NOTE,
    Rows,
    repeated,
    result,
)
from heart_assets.science.metrics import METRICS, measure
from heart_assets.science.statistics.assessment import point_values, reported_interval
from heart_assets.science.statistics.bootstrap import percentile_interval, resample
from heart_assets.science.statistics.estimates import moments
from heart_assets.tables import FOLD, MODEL, integer, number, text

POOLED_METRICS = ("roc_auc", "pr_auc", "accuracy", "sensitivity", "specificity", "f1", "brier")


@result(
    "One row for each metric of each model in each outer fold.",
    MODEL | FOLD | METRIC | {"value": number("The held-out value; NULL where it is undefined.")},
)
def fold_metrics(evidence: Evidence) -> Rows:
    for index, model in enumerate(evidence.models):
        for place, fold in enumerate(evidence.folds):
            for name, values in evidence.fold_values.items():
                key = {"model": model, "repeat": fold.repeat, "fold": fold.fold, "metric": name}
                yield key | {"value": values[index, place]}


@result(
    "One row for each metric of each model, over the outer folds.",
    MODEL
    | METRIC
    | {
        "mean": number("The mean over the folds in which the metric is defined."),
        "sd": number("The standard deviation over those folds. It is no standard error."),
    }
    | INTERVAL
    | {
        "method": text("The interval's: widened_t, site_t, delong_t or bootstrap."),
        "folds": integer("Folds in which the metric is defined."),
        "undefined_folds": integer("Folds in which it is not."),
    }
    | NOTE,
)
def metrics(evidence: Evidence) -> Rows:
    for name, values in evidence.fold_values.items():
        count, mean, variance = moments(values)
        low, high = evidence.interval(values, evidence.assessed(name))
        method = evidence.method(name)
        for index, model in enumerate(evidence.models):
            undefined = len(evidence.folds) - count[index]
            reason = f"Undefined in {undefined} of the folds: {METRICS[name].undefined}."
            yield {
                "model": model,
                "metric": name,
                "mean": mean[index],
                "sd": np.sqrt(variance[index]),
                "method": method,
                "folds": count[index],
                "undefined_folds": undefined,
                "note": reason if undefined else None,
                **reported_interval(name, mean[index], low[index], high[index], evidence.pooled),
            }


@result(
    "One row for each main metric of each model on its pooled out-of-fold risks, with paper 1's "
    "stratified bootstrap. That interval ignores the variation of training; `metrics` does not.",
    MODEL | METRIC | {"value": number("The value on one mean risk a row.")} | INTERVAL | NOTE,
    applies=repeated,
)
def pooled_metrics(evidence: Evidence) -> Rows:
    pooled = evidence.pooled
    low, high = percentile_interval(
        resample(
            pooled,
            lambda tally: measure(tally, POOLED_METRICS),
            evidence.draws,
            evidence.seed,
            stratified=True,
        )
    )
    for place, name in enumerate(POOLED_METRICS):
        for index, value in enumerate(point_values(pooled, name)):
            interval = reported_interval(name, value, low[index, place], high[index, place], pooled)
            yield {"model": evidence.models[index], "metric": name, "value": value, **interval}
