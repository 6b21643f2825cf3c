"""How much more net benefit a model has than the other ways to decide, with an interval."""

import numpy as np

from heart_assets.science.evaluation.curves import THRESHOLD
from heart_assets.science.evaluation.evidence import SCORES, Evidence
from heart_assets.science.evaluation.result import CALLS, INTERVAL, Row, Rows, result
from heart_assets.science.evaluation.thresholds import curve_thresholds, table_thresholds
from heart_assets.science.statistics.estimates import Estimate
from heart_assets.science.statistics.tally import Scored
from heart_assets.science.statistics.timed_rows import benefits
from heart_assets.tables import MODEL, integer, number, text

TREAT_ALL, TREAT_NONE = "treat all", "treat none"
_POINTS = 20


@result(
    "One row for each threshold, for the recommended model and each existing score against "
    "treating everyone and no one, and for that model against each score. The pooled risks are "
    "taken as given, so the interval ignores the variation of training.",
    MODEL
    | {"against": text("treat all, treat none, or an existing score.")}
    | THRESHOLD
    | {
        "rows": integer("Rows that both have a risk for."),
        "difference": number("The model's net benefit minus the other's."),
    }
    | INTERVAL,
    needs=(*SCORES, "ranking"),
    reads=CALLS,
)
def benefit_differences(evidence: Evidence) -> Rows:
    ranking, pooled = evidence.tables["ranking"], evidence.pooled
    choice = ranking.loc[ranking["recommended"], "model"].iloc[0]
    scores = [name for name in ranking.loc[ranking["comparator"], "model"] if name != choice]
    risks = dict(zip(evidence.models, pooled.risks, strict=True))
    risks |= {TREAT_ALL: np.ones(len(pooled.outcome)), TREAT_NONE: np.zeros(len(pooled.outcome))}
    rivals = [(name, [TREAT_ALL, TREAT_NONE]) for name in (choice, *scores)]
    for model, others in (*rivals, *((choice, [score]) for score in scores)):
        rows = np.flatnonzero(~np.isnan(risks[model] + risks[others[0]]))
        shared = pooled.take(rows)
        if shared.patients < 2 or (shared.follow_up and not shared.follow_up.reaches_horizon):
            continue
        for threshold in _thresholds(evidence):
            own = _row_benefits(shared, risks[model][rows], threshold)
            for other in others:
                values = own - _row_benefits(shared, risks[other][rows], threshold)
                key = {"model": model, "against": other, "threshold": threshold}
                yield key | _mean(values, shared)


def _thresholds(evidence: Evidence) -> np.ndarray:
    tabled = table_thresholds(evidence.event_rate, evidence.threshold)
    curve = curve_thresholds(evidence.event_rate, evidence.threshold)
    return np.union1d(tabled, curve[np.searchsorted(curve, np.linspace(0, tabled[-1], _POINTS))])


def _mean(values: np.ndarray, scored: Scored) -> Row:
    """A patient's rows are summed first, so that each patient counts once in the interval."""
    influence = np.bincount(scored.patient, values - values.mean()) / len(values)
    se = np.sqrt(influence @ influence * scored.patients / (scored.patients - 1))
    low, high = Estimate(values.mean(), se).interval()
    return {"rows": len(values), "difference": values.mean(), "ci_low": low, "ci_high": high}


def _row_benefits(scored: Scored, risk: np.ndarray, threshold: float) -> np.ndarray:
    """Each row's part in the net benefit, which is their mean."""
    if scored.follow_up:
        return benefits(scored.follow_up, risk, threshold)
    return (risk >= threshold) * (scored.outcome - threshold) / (1 - threshold)
