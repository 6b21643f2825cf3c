"""Every performance metric, with its range, direction and formula.

A metric that is undefined for a sample is NaN, never 0.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from heart_assets.science.metrics import scorers
from heart_assets.science.metrics.scorers import Response
from heart_assets.science.outcomes.base import Outcome
from heart_assets.science.outcomes.registry import EVERY_KIND, ONE_CAUSE, TIMED, TWO_CAUSES
from heart_assets.science.statistics import calibration, concordance
from heart_assets.science.statistics.tally import Tally, ratio
from heart_assets.science.statistics.timed_rows import RowValues, benefits


@dataclass(frozen=True)
class Metric:
    label: str
    formula: Callable[[Tally], np.ndarray]
    higher_is_better: bool | None = True  # None where the best value lies inside the range
    low: float = 0
    high: float = 1
    undefined: str = "only one outcome occurs"  # when it has no value
    outcomes: tuple[str, ...] = EVERY_KIND
    summarised: bool = True  # if not, it serves only to compare two models
    # For a metric that can choose settings: what it reads of a model, and the same formula in
    # scikit-learn's order of arithmetic, since rounding decides ties between candidates.
    reads: Response = "risk"
    scorer: Callable[..., float] | None = None

    @property
    def in_prose(self) -> str:
        """The label within a sentence: a name or an abbreviation keeps its capitals."""
        first = self.label.split()[0]
        named = first.isupper() or first == "Brier" or "’" in first
        return self.label if named else self.label[0].lower() + self.label[1:]

    def why_undefined(self, censors: bool) -> str:
        return self.undefined + ", or nobody is followed beyond the horizon" * censors

    @property
    def digits(self) -> int:
        return 2 if self.higher_is_better is None else 3


def _sensitivity(tally: Tally) -> np.ndarray:
    return ratio(tally.confusion[0], tally.all_events)


def _specificity(tally: Tally) -> np.ndarray:
    return ratio(tally.confusion[3], tally.all_others)


def _of_calls(formula: Callable[..., tuple[np.ndarray, ...]]) -> Callable[[Tally], np.ndarray]:
    """A metric that is one function of the confusion matrix over another."""
    return lambda tally: ratio(*formula(*tally.confusion))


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
    errors = np.add.reduceat(tally.events - tally.risk[:, None] * tally.counts, starts)
    return ratio(np.abs(errors).sum(axis=0), tally.size)


def _scaled_brier(tally: Tally) -> np.ndarray:
    return 1 - ratio(_brier(tally) * tally.size**2, tally.all_events * tally.all_others)


def _observed_expected(tally: Tally) -> np.ndarray:
    return ratio(tally.observed.all_events, tally.risk @ tally.observed.counts)


def _concordance(label: str, values: RowValues, outcomes: tuple[str, ...]) -> Metric:
    formula = partial(Tally.row_mean, values=values)
    return Metric(label, formula, undefined="no event has a row to compare", outcomes=outcomes)


def _net_benefit(tally: Tally) -> np.ndarray:
    if tally.timed:
        return tally.row_mean(benefits, tally.threshold)
    return ratio(net_benefit(*tally.confusion[:2], 1, np.array(tally.threshold)), tally.size)


_accuracy = _of_calls(lambda tp, fp, fn, tn: (tp + tn, tp + fp + fn + tn))
_ppv = _of_calls(lambda tp, fp, fn, tn: (tp, tp + fp))
_npv = _of_calls(lambda tp, fp, fn, tn: (tn, tn + fn))
_f1 = _of_calls(lambda tp, fp, fn, tn: (2 * tp, 2 * tp + fp + fn))
_loss = partial(Metric, higher_is_better=False)
_calibration = partial(Metric, higher_is_better=None, low=-np.inf, high=np.inf)

METRICS: dict[str, Metric] = {
    "accuracy": Metric("Accuracy", _accuracy, reads="call", scorer=scorers.accuracy),
    "balanced_accuracy": Metric(
        "Balanced accuracy", lambda tally: (_sensitivity(tally) + _specificity(tally)) / 2
    ),
    "sensitivity": Metric("Sensitivity", _sensitivity, undefined="there are no events"),
    "specificity": Metric("Specificity", _specificity, undefined="every row has the event"),
    "ppv": Metric("PPV", _ppv, undefined="no risk reaches the threshold"),
    "npv": Metric("NPV", _npv, undefined="every risk reaches the threshold"),
    "f1": Metric("F1", _f1, undefined="there are no events and no positive calls"),
    "mcc": Metric("MCC", _mcc, low=-1, undefined="all calls or all outcomes are alike"),
    "kappa": Metric("Cohen’s kappa", _kappa, low=-1),
    "roc_auc": Metric("ROC-AUC", _roc_auc, reads="ranking", scorer=scorers.ranking_auc),
    "pr_auc": Metric("PR-AUC", _average_precision),
    "brier": _loss("Brier score", _brier, scorer=scorers.brier),
    "log_loss": _loss("Log loss", _log_loss, high=np.inf, scorer=scorers.log_loss),
    "ece": _loss("ECE", _ece),
    "calibration_intercept": _calibration(
        "Calibration intercept", calibration.calibration_intercept
    ),
    "calibration_slope": _calibration(
        "Calibration slope",
        calibration.calibration_slope,
        undefined="the risks are constant or separate the outcomes, or only one outcome occurs",
    ),
    "observed_expected": _calibration(
        "Observed/expected",
        _observed_expected,
        low=0,
        undefined="every risk is 0",
    ),
    "ici": _loss("ICI", calibration.integrated_calibration_index),
    "scaled_brier": Metric("Scaled Brier score", _scaled_brier, low=-np.inf, outcomes=TIMED),
    "harrell_c": _concordance("Harrell’s C", concordance.harrell, ONE_CAUSE),
    "uno_c": _concordance("Uno’s C", concordance.uno, ONE_CAUSE),
    "wolbers_c": _concordance("Wolbers’ C", concordance.wolbers, TWO_CAUSES),
    "net_benefit": Metric("Net benefit", _net_benefit, low=-np.inf, summarised=False),
}


def metrics_of(outcome: Outcome) -> list[str]:
    return [name for name, metric in METRICS.items() if outcome.kind in metric.outcomes]


def measure(tally: Tally, names: Iterable[str]) -> np.ndarray:
    """The named metrics, as (metrics, versions of the sample)."""
    return np.stack([METRICS[name].formula(tally) for name in names])


def net_benefit(
    true_positives: np.ndarray, false_positives: np.ndarray, rows: float, threshold: np.ndarray
) -> np.ndarray:
    return (true_positives - false_positives * threshold / (1 - threshold)) / rows
