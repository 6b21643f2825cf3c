"""How far each patient's risk moves when the model is developed again on a bootstrap sample."""

import numpy as np
import pandas as pd

from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.result import CALLS, Frames, Rows, result
from heart_assets.study import Study
from heart_assets.tables import MODEL, flag, integer, number

# Risks are too unstable beyond any of these. Riley and Collins set no limit, so they are our own.
MOST_ERROR, MOST_RELATIVE_ERROR, MOST_CHANGED, MOST_FAILED = 0.1, 0.25, 0.2, 0.1
_ERROR = {
    "mape": number("The mean absolute difference of a refit's risk from the final model's."),
    "changed": number("The share of refits' risks that lie on the other side of the threshold."),
}


def is_bootstrapped(study: Study) -> bool:
    models = study.models
    return study.fits_models and models.final_models and models.bootstrap_refits != 0


def _risks(evidence: Evidence) -> tuple[np.ndarray, np.ndarray, int]:
    """The final model's, the refits' as (samples, rows), and how many samples failed."""
    table = evidence.tables["bootstrap_predictions"]
    risks = table["risk"].to_numpy(float).reshape(table["sample"].nunique(), -1)
    failed = np.isnan(risks[1:]).any(axis=1)
    return risks[0], risks[1:][~failed], int(failed.sum())


@result(
    "One row for each risk of the recommended model, in ascending order, with its refits' spread.",
    MODEL
    | {
        "risk": number("The final model's risk."),
        "low": number("The 2.5th percentile of the refits' risks."),
        "high": number("Their 97.5th percentile."),
    }
    | _ERROR,
    needs=("bootstrap_predictions",),
    applies=is_bootstrapped,
    reads=CALLS,
)
def instability_by_risk(evidence: Evidence) -> Frames:
    if (table := evidence.tables["bootstrap_predictions"]).empty:
        return
    own, refits, _ = _risks(evidence)
    if len(refits):
        low, high = np.quantile(refits, [0.025, 0.975], axis=0, method="median_unbiased")
        crossed = (refits >= evidence.threshold) != (own >= evidence.threshold)
        errors = {"mape": abs(refits - own).mean(axis=0), "changed": crossed.mean(axis=0)}
        found = {"model": table["model"].iloc[0], "risk": own, "low": low, "high": high}
        yield pd.DataFrame(found | errors).sort_values("risk", kind="stable")


@result(
    "One row with the instability of the recommended model's risks over bootstrap refits.",
    MODEL
    | {
        "samples": integer("Bootstrap samples of patients."),
        "failed": integer("Of those, the samples that could not be fitted."),
        "tuned": flag("Whether the settings were searched for again in each."),
        "mean_risk": number("The final model's mean risk."),
        "threshold": number("The threshold."),
    }
    | _ERROR
    | {"unstable": flag("Whether individual risks are too unstable to use.")},
    needs=("bootstrap_predictions", "instability_by_risk"),
    applies=is_bootstrapped,
    reads=CALLS,
)
def instability(evidence: Evidence) -> Rows:
    if (table := evidence.tables["bootstrap_predictions"]).empty:
        return
    own, refits, failed = _risks(evidence)
    mape, changed = evidence.tables["instability_by_risk"][list(_ERROR)].mean()
    samples, mean = len(refits) + failed, own.mean()
    steady = mape <= error_limit(mean) and changed <= MOST_CHANGED
    yield {
        "model": table["model"].iloc[0],
        "samples": samples,
        "failed": failed,
        "tuned": table["tuned"].iloc[0],
        "mean_risk": mean,
        "threshold": evidence.threshold,
        "mape": mape,
        "changed": changed,
        "unstable": not steady or failed > MOST_FAILED * samples,
    }


def error_limit(mean_risk: float) -> float:
    return min(MOST_ERROR, MOST_RELATIVE_ERROR * min(mean_risk, 1 - mean_risk))
