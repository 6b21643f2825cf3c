"""Results over time: how follow-up ended, each horizon's metrics, and incidence by risk group."""

import numpy as np
import pandas as pd

from heart_assets.science.evaluation.evidence import SCORES, Evidence
from heart_assets.science.evaluation.levels import MIN_PATIENTS
from heart_assets.science.evaluation.result import (
    ASSESSED,
    Frames,
    Row,
    Rows,
    has_follow_up,
    result,
)
from heart_assets.science.statistics.assessment import assessment_rows
from heart_assets.science.statistics.follow_up import CENSORED, COMPETING, EVENT, FollowUp
from heart_assets.science.statistics.tally import Scored
from heart_assets.tables import HORIZON, MODEL, integer, number

HORIZON_METRICS = ("roc_auc", "scaled_brier", "observed_expected", "calibration_slope")
RISK_GROUPS = 4
CURVE_STEPS = 100


def endings(follow_up: FollowUp) -> Rows:
    for horizon in follow_up.horizons:
        own = follow_up.at(horizon)
        statuses = {"events": EVENT, "competing": COMPETING, "censored": CENSORED}
        row: Row = {name: int((own.ending == status).sum()) for name, status in statuses.items()}
        yield row | {
            "horizon": horizon,
            "followed": int(own.beyond.sum()),
            "risk": own.incidence()[-1],
            "uncensored": own.uncensored[-1],
        }


@result(
    "One row for each horizon, with how the cohort's follow-up had ended by then.",
    HORIZON
    | {
        "events": integer("Rows with the event."),
        "competing": integer("Rows with a competing event."),
        "censored": integer("Rows whose follow-up ended without either."),
        "followed": integer("Rows followed beyond the horizon."),
        "risk": number("The Aalen-Johansen risk of the event."),
        "uncensored": number("The reverse Kaplan-Meier chance of not being censored."),
    },
    needs=(),
    applies=has_follow_up,
)
def follow_up_summary(evidence: Evidence) -> Rows:
    assert evidence.cohort.sample.follow_up
    return endings(evidence.cohort.sample.follow_up)


@result(
    "One row for each main metric of each fitted model by each horizon after the first, on its "
    "pooled out-of-fold risks. The intervals ignore the variation of training.",
    HORIZON | ASSESSED,
    needs=(*SCORES, "horizon_predictions"),
    applies=lambda study: len(study.data.horizon) > 1,
)
def horizon_metrics(evidence: Evidence) -> Rows:
    pooled = evidence.pooled
    assert pooled.follow_up
    for horizon, rows in evidence.tables["horizon_predictions"].groupby("horizon"):
        risks = rows.groupby(["model", "row_id"], observed=True)["risk"].mean().unstack()
        risks = risks.reindex(columns=evidence.pooled_rows)  # an updated score can lack some
        own = pooled.follow_up.at(horizon)
        scored = Scored(own.event, risks.to_numpy(), pooled.patient, follow_up=own)
        assessed = evidence.assess(scored, HORIZON_METRICS)
        for row in assessment_rows(scored, list(risks.index), assessed):
            yield row | {"horizon": horizon}


@result(
    "One row for each time in each quarter of each model's pooled out-of-fold risks. Tied risks "
    "stay together, and a small cohort has fewer groups.",
    MODEL
    | {
        "risk_group": integer("From 1, the lowest risks."),
        "predicted": number("The group's mean risk by the first horizon."),
        "time": number("From 0 to the first horizon."),
        "incidence": number("The Aalen-Johansen risk by then; NULL once the last row is censored."),
        "at_risk": integer("Rows still followed, and free of any event, just before then."),
    },
    applies=has_follow_up,
)
def incidence_curves(evidence: Evidence) -> Frames:
    for index, model in enumerate(evidence.models):
        own = evidence.pooled.of_model(index)
        if not own.follow_up or not own.patients:
            continue
        risk, count = own.risks[0], np.clip(own.patients // (4 * MIN_PATIENTS), 1, RISK_GROUPS)
        group = np.searchsorted(np.quantile(risk, np.arange(1, count) / count), risk)
        times = np.linspace(0, own.follow_up.horizons[0], CURVE_STEPS + 1)
        for place, code in enumerate(np.unique(group), 1):
            part = own.follow_up.take(np.flatnonzero(group == code))
            at_risk = len(part.time) - np.searchsorted(np.sort(part.time), times)
            incidence = part.incidence()[np.searchsorted(part.times, times, "right")]
            curve = {
                "model": model,
                "risk_group": place,
                "predicted": risk[group == code].mean(),
                "time": times,
                "incidence": np.where(at_risk | part.reaches_horizon, incidence, np.nan),
                "at_risk": at_risk,
            }
            yield pd.DataFrame(curve)
