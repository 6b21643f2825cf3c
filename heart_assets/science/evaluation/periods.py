"""Performance in each period of a temporal study."""

from heart_assets.science.evaluation.curves import (
    BENEFIT,
    CALIBRATION,
    THRESHOLD,
    calibration_frames,
    decision_frames,
)
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.result import ASSESSED, CALLS, Frames, Rows, by_period, result
from heart_assets.science.evaluation.transport import part_metrics, parts
from heart_assets.tables import MODEL, text

PERIOD = {"period": text("The period's first and last date.")}


@result(
    "One row for each metric of each model in each period that was tested.",
    PERIOD | ASSESSED,
    applies=by_period,
    reads=CALLS,
)
def period_metrics(evidence: Evidence) -> Rows:
    return part_metrics(evidence, "period")


@result(
    "One row for each point of each model's smooth calibration curve in each period.",
    PERIOD | CALIBRATION,
    applies=by_period,
)
def period_calibration(evidence: Evidence) -> Frames:
    for fold, scored in parts(evidence):
        for curve in calibration_frames(scored, evidence.models, evidence.draws, evidence.seed):
            yield curve.assign(period=fold.label)


@result(
    "One row for each threshold of each model's decision curve in each period.",
    PERIOD | MODEL | THRESHOLD | BENEFIT,
    applies=by_period,
    reads=CALLS,
)
def period_decision_curves(evidence: Evidence) -> Frames:
    for fold, scored in parts(evidence):
        yield from (
            each.assign(period=fold.label)
            for each in decision_frames(evidence, scored, evidence.models)
        )
