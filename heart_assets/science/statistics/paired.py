"""DeLong's covariance and McNemar's test, with the patient as the unit."""

import numpy as np

from heart_assets.science.statistics.tally import Scored


def delong_covariance(scored: Scored) -> np.ndarray:
    """The covariance of the models' ROC-AUCs; NaN with under two patients of either outcome.

    A patient's rows are summed first, as Obuchowski (1997) does for clustered data. With
    censoring, the placements are weighted and the weights' own error counts (Blanche, 2013).
    """
    influence = np.full((len(scored.risks), scored.patients), np.nan)
    for model, (risk, tally) in enumerate(zip(scored.risks, scored.tallies, strict=True)):
        patients, has = np.array(scored.of_model(model).patients_by_outcome), ~np.isnan(risk)
        if patients.min() < 2 or not tally.size[0]:
            continue
        event = scored.outcome[has] == 1
        events, others = tally.events[:, 0], tally.others[:, 0]
        others_below = (others.cumsum() - others / 2) / others.sum()
        events_above = 1 - (events.cumsum() - events / 2) / events.sum()
        place = np.unique(risk[has], return_inverse=True)[1]
        placement = np.where(event, others_below[place], events_above[place])
        if tally.timed:
            follow_up, count = tally.timed.follow_up, len(np.unique(scored.patient[has]))
            share = follow_up.weight / np.where(event, events.sum(), others.sum())
            terms = follow_up.influence((placement - placement[event] @ share[event]) * share)
            terms *= np.sqrt(count / (count - 1))
        else:
            scale = (np.sqrt(patients / (patients - 1)) / np.bincount(event))[event.astype(int)]
            terms = (placement - placement[event].mean()) * scale
        influence[model] = np.bincount(scored.patient[has], terms, scored.patients)
    return influence @ influence.T


def difference_variance(covariance: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.maximum(covariance[a, a] + covariance[b, b] - 2 * covariance[a, b], 0)


def mcnemar(scored: Scored, a: int, b: int) -> tuple[float, float]:
    """The exact test's statistic and p-value. A patient counts once, for the model that calls more
    of their rows rightly."""
    from statsmodels.stats.contingency_tables import mcnemar as exact_test

    right = (scored.shared_with([a, b]).risks[[a, b]] >= scored.threshold) == (scored.outcome == 1)
    lead = np.bincount(scored.patient, right[0].astype(int) - right[1])
    result = exact_test([[0, (lead > 0).sum()], [(lead < 0).sum(), 0]], exact=True)
    return float(result.statistic), float(result.pvalue)
