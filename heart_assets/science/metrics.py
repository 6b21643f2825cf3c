"""Every performance metric, with its range, direction and formula.

A metric that is undefined for a sample is NaN, never 0.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from heart_assets.science.statistics import calibration
from heart_assets.science.statistics.tally import Tally, ratio


@dataclass(frozen=True)
class Metric:
    label: str
    formula: Callable[[Tally], np.ndarray]
    ideal: float = 1
    low: float = 0
    high: float = 1
    undefined: str = "only one outcome occurs"  # when it has no value


def _accuracy(tally: Tally) -> np.ndarray:
    tp, _, _, tn = tally.confusion
    return ratio(tp + tn, tally.size)


def _sensitivity(tally: Tally) -> np.ndarray:
    return ratio(tally.confusion[0], tally.all_events)


def _specificity(tally: Tally) -> np.ndarray:
    return ratio(tally.confusion[3], tally.all_others)


def _balanced_accuracy(tally: Tally) -> np.ndarray:
    return (_sensitivity(tally) + _specificity(tally)) / 2


def _ppv(tally: Tally) -> np.ndarray:
    tp, fp, _, _ = tally.confusion
    return ratio(tp, tp + fp)


def _npv(tally: Tally) -> np.ndarray:
    _, _, fn, tn = tally.confusion
    return ratio(tn, tn + fn)


def _f1(tally: Tally) -> np.ndarray:
    tp, fp, fn, _ = tally.confusion
    return ratio(2 * tp, 2 * tp + fp + fn)


def _mcc(tally: Tally) -> np.ndarray:
    tp, fp, fn, tn = tally.confusion
    return ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))


def _kappa(tally: Tally) -> np.ndarray:
    tp, fp, fn, tn = tally.confusion
    return ratio(2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))


def _roc_auc(tally: Tally) -> np.ndarray:
    outranked = tally.others.cumsum(axis=0) - tally.others / 2
    return ratio((tally.events * outranked).sum(axis=0), tally.all_events * tally.all_others)


def _average_precision(tally: Tally) -> np.ndarray:
    tp, fp = tally.called
    precision = tp / np.maximum(tp + fp, 1)
    return ratio((tally.events * precision).sum(axis=0), tally.all_events * (tally.all_others > 0))


def _brier(tally: Tally) -> np.ndarray:
    return ratio((1 - tally.risk) ** 2 @ tally.events + tally.risk**2 @ tally.others, tally.size)


def _log_loss(tally: Tally) -> np.ndarray:
    limit = np.finfo(float).eps  # scikit-learn's
    risk = np.clip(tally.risk, limit, 1 - limit)
    return ratio(-np.log(risk) @ tally.events - np.log1p(-risk) @ tally.others, tally.size)


def _ece(tally: Tally) -> np.ndarray:
    starts = np.flatnonzero(np.diff(np.minimum(np.floor(tally.risk * 10), 9), prepend=-1))
    gaps = np.add.reduceat(tally.events - tally.risk[:, None] * tally.counts, starts)
    return ratio(np.abs(gaps).sum(axis=0), tally.size)


def _observed_expected(tally: Tally) -> np.ndarray:
    return ratio(tally.all_events, tally.risk @ tally.counts)


METRICS: dict[str, Metric] = {
    "accuracy": Metric("Accuracy", _accuracy),
    "balanced_accuracy": Metric("Balanced accuracy", _balanced_accuracy),
    "sensitivity": Metric("Sensitivity", _sensitivity, undefined="there are no events"),
    "specificity": Metric("Specificity", _specificity, undefined="every row has the event"),
    "ppv": Metric("PPV", _ppv, undefined="no risk reaches the threshold"),
    "npv": Metric("NPV", _npv, undefined="every risk reaches the threshold"),
    "f1": Metric("F1", _f1, undefined="there are no events and no positive calls"),
    "mcc": Metric("MCC", _mcc, low=-1, undefined="all calls or all outcomes are alike"),
    "kappa": Metric("Cohen’s kappa", _kappa, low=-1),
    "roc_auc": Metric("ROC-AUC", _roc_auc),
    "pr_auc": Metric("PR-AUC", _average_precision),
    "brier": Metric("Brier score", _brier, ideal=0),
    "log_loss": Metric("Log loss", _log_loss, ideal=0, high=np.inf),
    "ece": Metric("ECE", _ece, ideal=0),
    "calibration_intercept": Metric(
        "Calibration intercept",
        calibration.calibration_intercept,
        ideal=0,
        low=-np.inf,
        high=np.inf,
    ),
    "calibration_slope": Metric(
        "Calibration slope",
        calibration.calibration_slope,
        low=-np.inf,
        high=np.inf,
        undefined="the risks are constant or separate the outcomes, or only one outcome occurs",
    ),
    "observed_expected": Metric(
        "Observed/expected", _observed_expected, high=np.inf, undefined="every risk is 0"
    ),
    "ici": Metric("ICI", calibration.integrated_calibration_index, ideal=0),
}


def measure(tally: Tally, names: Iterable[str]) -> np.ndarray:
    """The named metrics, as (metrics, versions of the sample)."""
    return np.stack([METRICS[name].formula(tally) for name in names])


def net_benefit(
    true_positives: np.ndarray, false_positives: np.ndarray, rows: float, threshold: np.ndarray
) -> np.ndarray:
    return (true_positives - false_positives * threshold / (1 - threshold)) / rows
