"""What predictors add: models that differ in nothing else, compared in pairs."""

from dataclasses import replace
from itertools import permutations

import numpy as np

from heart_assets.science.evaluation.comparison import OF_RISKS, paired_differences
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.result import CALLS, INTERVAL, METRIC, Rows, result
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.fitting.predictor_sets import predictors_of
from heart_assets.science.statistics.estimates import ALPHA, holm
from heart_assets.tables import flag, number, text

ADDED_METRICS = (*OF_RISKS, "roc_auc")
DECIDING = "log_loss"  # a proper score, which sees gains that ROC-AUC is too coarse for


def _nested(evidence: Evidence) -> list[tuple[str, str, list[str]]]:
    """Each larger model, the smaller, and the predictors between them."""
    plans = [plan for plan in plan_models(evidence.study) if plan.name in evidence.models]
    sets = {plan.name: predictors_of(evidence.study, evidence.cohort, plan) for plan in plans}
    return [
        (one.name, other.name, [name for name in sets[one.name] if name not in sets[other.name]])
        for one, other in permutations(plans, 2)
        if replace(one, name=other.name) == other and set(sets[other.name]) < set(sets[one.name])
    ]


@result(
    "One row for each main metric of each two models that differ only in their predictors.",
    {
        "model": text("The model with more predictors."),
        "baseline": text("The same model without some."),
        "added": text("Those predictors."),
    }
    | METRIC
    | {"difference": number("The model's metric minus the baseline's.")}
    | INTERVAL
    | {
        "p_adjusted": number(
            "The deciding test, two-sided, with Holm's correction over these pairs."
        ),
        "useful": flag("Whether the added predictors are shown to lower the log loss."),
    },
    reads=CALLS,
)
def added_value(evidence: Evidence) -> Rows:
    if not (nested := _nested(evidence)):
        return
    larger, smaller = np.array(
        [[evidence.models.index(name) for name in pair[:2]] for pair in nested]
    ).T
    estimates = {
        name: paired_differences(evidence, name, (larger, smaller)) for name in ADDED_METRICS
    }
    useful = (holm(estimates[DECIDING].p_value()) < ALPHA) & (estimates[DECIDING].value < 0)
    for name, estimate in estimates.items():
        (low, high), adjusted = estimate.interval(), holm(estimate.p_value())
        for place, (model, baseline, added) in enumerate(nested):
            yield {
                "model": model,
                "baseline": baseline,
                "added": ", ".join(added),
                "metric": name,
                "difference": estimate.value[place],
                "ci_low": low[place],
                "ci_high": high[place],
                "p_adjusted": adjusted[place],
                "useful": useful[place],
            }
