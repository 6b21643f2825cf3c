"""Each model's metrics: by fold, over the folds, and on the pooled risks."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.result import (
    ASSESSED,
    CALLS,
    INTERVAL,
    METRIC,
    NOTE,
    Rows,
    repeated,
    result,
)
from heart_assets.science.metrics.registry import METRICS
from heart_assets.science.statistics.assessment import (
    assessment_rows,
    point_values,
    reported_interval,
)
from heart_assets.science.statistics.bootstrap import percentile_interval
from heart_assets.science.statistics.estimates import moments
from heart_assets.science.statistics.tally import Scored
from heart_assets.tables import FOLD, MODEL, integer, number, text

CALIBRATION_METRICS = ("observed_expected", "calibration_slope")
POOLED_METRICS = ("roc_auc", "pr_auc", "accuracy", "sensitivity", "specificity", "f1", "brier")


def _own_rows(evidence: Evidence) -> list[Scored]:
    """An exact bound may count only the patients to whom a model gives a risk."""
    return [evidence.pooled.of_model(index) for index in range(len(evidence.models))]


@result(
    "One row for each metric of each model in each outer fold. Those that count predicted "
    "positives use the study's threshold, which is the cohort's event rate unless stated.",
    MODEL | FOLD | METRIC | {"value": number("The held-out value; NULL where it is undefined.")},
    reads=CALLS,
)
def fold_metrics(evidence: Evidence) -> Rows:
    for index, model in enumerate(evidence.models):
        for place, fold in enumerate(evidence.folds):
            for name in evidence.metrics:
                key = {"model": model, "repeat": fold.repeat, "fold": fold.fold, "metric": name}
                yield key | {"value": evidence.fold_values[name][index, place]}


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
        "method": text(
            "The interval's: widened_t, site_t, period_t, delong_t, ipcw_t or bootstrap."
        ),
        "folds": integer("Folds in which the metric is defined."),
        "undefined_folds": integer("Folds in which it is not."),
    }
    | NOTE,
    reads=CALLS,
)
def metrics(evidence: Evidence) -> Rows:
    own = _own_rows(evidence)
    for name in evidence.metrics:
        count, mean, variance = moments(evidence.fold_values[name])
        low, high = evidence.scheme.interval(evidence.estimate(name), evidence.assessed(name))
        for index, model in enumerate(evidence.models):
            undefined = len(evidence.folds) - count[index]
            why = METRICS[name].why_undefined(evidence.cohort.sample.endpoint.censors)
            reason = f"Undefined in {undefined} of the folds: {why}."
            yield {
                "model": model,
                "metric": name,
                "mean": mean[index],
                "sd": np.sqrt(variance[index]),
                "method": evidence.scheme.method(name),
                "folds": count[index],
                "undefined_folds": undefined,
                "note": reason if undefined else None,
                **reported_interval(name, mean[index], low[index], high[index], own[index]),
            }


@result(
    "One row for each main metric of each model on its pooled out-of-fold risks, with a "
    "stratified bootstrap. That interval ignores the variation of training; `metrics` does not.",
    MODEL | METRIC | {"value": number("The value on one mean risk a row.")} | INTERVAL | NOTE,
    applies=repeated,
    reads=CALLS,
)
def pooled_metrics(evidence: Evidence) -> Rows:
    pooled, own = evidence.pooled, _own_rows(evidence)
    low, high = percentile_interval(evidence.resample(pooled, POOLED_METRICS, stratified=True))
    for place, name in enumerate(POOLED_METRICS):
        for index, value in enumerate(point_values(pooled, name)):
            ends = low[index, place], high[index, place]
            interval = reported_interval(name, value, *ends, own[index])
            yield {"model": evidence.models[index], "metric": name, "value": value, **interval}


@result(
    "One row for each model's calibration on its pooled out-of-fold risks. A slope within one "
    "small fold is noisy and too steep, so the verdict reads this table.",
    ASSESSED,
    applies=repeated,
)
def pooled_calibration(evidence: Evidence) -> Rows:
    assessed = evidence.assess(evidence.pooled, CALIBRATION_METRICS)
    return assessment_rows(evidence.pooled, evidence.models, assessed)


def headline_metrics(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """`metrics` by model and metric, with pooled calibration in place of the means over folds."""
    columns = ["model", "metric", "mean", "ci_low", "ci_high"]
    pooled = tables["pooled_calibration"].rename(columns={"value": "mean"})
    both = pd.concat([table[columns] for table in (pooled, tables["metrics"]) if len(table)])
    return both.drop_duplicates(["model", "metric"]).set_index(["model", "metric"]).sort_index()
