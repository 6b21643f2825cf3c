"""What the Methods say of a study's kind of outcome.

No fit depends on this file, so a change of wording keeps every stored fold.
"""

from heart_assets.science.outcomes.horizons import horizon_words
from heart_assets.science.outcomes.registry import outcome_of
from heart_assets.study import Study

# Completes "For these classifiers, ...".
BY_INTERVALS = (
    "follow-up was cut at the deciles of the event times and at each horizon, and the hazard in "
    "each interval was predicted. A censored patient counted in an interval if followed through "
    "half of it. Beyond 20,000 intervals without an event, those could be sampled, with the odds "
    "corrected for it"
)


def fitting_words(study: Study) -> list[str]:
    if not outcome_of(study).censors:
        return []
    data = study.data
    rival = (
        "The competing event had a model of its own, with the same settings, and the two hazards "
        "were combined into the cumulative incidence."
    )
    ended = f"For fitting, follow-up ended at {horizon_words(data, max(data.horizon))}."
    return [ended, rival] if data.competing else [ended]


def measure_words(study: Study, where: str) -> list[str]:
    """`where` names the rows in which the censoring is estimated."""
    outcome = outcome_of(study)
    if not outcome.censors:
        return [
            "Discrimination was measured by the area under the ROC curve (ROC-AUC, or "
            "C-statistic). Calibration was assessed by the ratio of observed to expected events, "
            "the intercept and slope of a logistic recalibration, and a lowess curve."
        ]
    estimate = "Aalen–Johansen" if study.data.competing else "Kaplan–Meier"
    return [
        f"Every metric is of the risk{outcome.by_when(study.data)}. Rows were weighted by the "
        "inverse probability of staying uncensored, which assumes that censoring is unrelated to "
        f"risk. That probability was estimated by reverse Kaplan–Meier in {where}.",
        *["A competing event counted as no event."] * bool(study.data.competing),
        "Discrimination was measured by the time-dependent area under the ROC curve (ROC-AUC). "
        f"Observed risks and net benefit use the {estimate} estimate. Calibration curves are "
        "lowess of jackknife pseudo-values, and the calibration intercept and slope are their "
        "least squares fit with a complementary log-log link.",
    ]
