"""The risk from which a patient is predicted positive, and the range of such risks to show."""

import numpy as np

from heart_assets.science.cohort import Cohort
from heart_assets.study import Study

_ROUND = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15)
_ROUND_THRESHOLDS = np.array([*_ROUND, *(np.arange(2, 10) / 10), 0.95, 0.99])
_REACH = 10  # a table's thresholds have odds within this factor of the event rate's


def event_rate(cohort: Cohort) -> float:
    """To two significant digits, so that the figure which a report states is the one it used."""
    follow_up = cohort.sample.follow_up
    rate = follow_up.incidence()[-1] if follow_up else cohort.sample.outcome.mean()
    return float(f"{np.clip(rate, 1e-6, 0.99):.2g}")


def threshold_of(study: Study, cohort: Cohort) -> float:
    """The study's own threshold, or else the cohort's event rate."""
    return study.evaluation.threshold or event_rate(cohort)


def table_thresholds(rate: float, threshold: float) -> np.ndarray:
    """Round thresholds on both sides of the event rate, and the study's own."""
    factor = _ROUND_THRESHOLDS / (1 - _ROUND_THRESHOLDS) * (1 - rate) / rate
    return np.union1d(_ROUND_THRESHOLDS[(factor > 1 / _REACH) & (factor < _REACH)], [threshold])


def curve_thresholds(rate: float, threshold: float) -> np.ndarray:
    """Every whole percent, with finer steps where a rare outcome needs them."""
    steps = [np.arange(1, 100) / 100, np.arange(1, 10) / 1000]
    steps += [np.arange(1, 100) / scale for scale in (1000, 10_000) if rate < 50 / scale]
    return np.unique(np.concatenate([*steps, table_thresholds(rate, threshold)]))
