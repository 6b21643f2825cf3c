"""Curves and threshold tables, from one pooled out-of-fold risk for each row.

Each has a bounded number of points, whatever the size of the cohort.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.result import CALLS, INTERVAL, Frames, Rows, result
from heart_assets.science.evaluation.thresholds import curve_thresholds, table_thresholds
from heart_assets.science.metrics.registry import METRICS, measure, net_benefit
from heart_assets.science.statistics.bootstrap import percentile_interval, resample
from heart_assets.science.statistics.calibration import smooth_outcomes
from heart_assets.science.statistics.tally import Scored, Tally, ratio
from heart_assets.tables import MODEL, flag, integer, number

THRESHOLD = {"threshold": number("A risk of this or more is predicted positive.")}
BENEFIT = {
    "net_benefit": number("True positives minus weighted false positives, for each row."),
    "treat_all": number("The net benefit of treating everyone. That of treating no one is 0."),
    "avoided": number("Net treatments avoided for each row, against treating everyone."),
}
CALIBRATION = (
    MODEL
    | {
        "risk": number("The predicted risk."),
        "observed": number("The share with the event at that risk, by lowess."),
    }
    | INTERVAL
    | {"support": integer("Rows from that risk to the nearer end of the range of risks.")}
)
AT_THRESHOLD = ("sensitivity", "specificity", "ppv", "npv")
_USUAL_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


@result(
    "One row for each point of each model's ROC and precision-recall curves.",
    MODEL
    | THRESHOLD
    | {
        "sensitivity": number("The share of events that are called; also the recall."),
        "false_positive_rate": number("The share of the other rows that are called."),
        "precision": number("The share of calls that are events."),
    },
)
def discrimination_curves(evidence: Evidence) -> Frames:
    for model, tally in evidence.pooled_tallies():
        points = tally.bin_starts[::-1]
        tp, fp = (counts[points, 0] for counts in tally.called)
        curve = {
            "threshold": tally.risk[points],
            "sensitivity": ratio(tp, tally.all_events),
            "false_positive_rate": ratio(fp, tally.all_others),
            "precision": ratio(tp, tp + fp),
        }
        yield pd.DataFrame({"model": model, **curve})


def calibration_frames(scored: Scored, models: list[str], draws: int, seed: int) -> Frames:
    """Each curve covers the central 99% of its model's risks."""
    for index, model in enumerate(models):
        own = scored.of_model(index)
        if not own.tallies[0].size[0]:
            continue
        lowest, highest = np.quantile(own.risks, [0.005, 0.995])
        at = np.unique(np.linspace(lowest, highest, 41))
        drawn = resample(own, partial(smooth_outcomes, at=at), draws, seed)
        observed = smooth_outcomes(own.tallies[0], at)[:, 0]
        observed, low, high = np.clip([observed, *percentile_interval(drawn[0])], 0, 1)
        ordered = np.sort(own.risks[0])
        below, above = (
            np.searchsorted(ordered, at, "right"),
            len(ordered) - ordered.searchsorted(at),
        )
        curve = {"risk": at, "observed": observed, "ci_low": low, "ci_high": high}
        yield pd.DataFrame({"model": model, **curve, "support": np.minimum(below, above)})


@result(
    "One row for each point of each model's smooth calibration curve, with a pointwise band "
    "from resampling patients.",
    CALIBRATION,
)
def calibration_curves(evidence: Evidence) -> Frames:
    return calibration_frames(evidence.pooled, evidence.models, evidence.draws, evidence.seed)


@result(
    "One row for each tenth of the rows, in order of each model's risk. Tied risks stay together.",
    MODEL
    | {
        "risk": number("The group's mean risk."),
        "observed": number("The share of the group with the event."),
        "rows": integer("Rows in the group."),
    },
)
def calibration_groups(evidence: Evidence) -> Rows:
    for model, tally in evidence.pooled_tallies():
        yield from (group | {"model": model} for group in tenths(tally))


def tenths(tally: Tally) -> Iterator[dict[str, Any]]:
    rank = tally.rows.cumsum() - tally.rows
    # The groups that cutting at the interpolated deciles gives.
    tenth = np.searchsorted(np.arange(1, 10) * (tally.rows.sum() - 1), 10 * rank)
    totals = (tally.rows, tally.rows * tally.risk, tally.observed.events[:, 0])
    for rows, risk, events in zip(*(np.bincount(tenth, each) for each in totals), strict=True):
        if rows:
            yield {"risk": risk / rows, "observed": events / rows, "rows": rows}


def benefit_curve(tally: Tally, thresholds: np.ndarray) -> dict[str, np.ndarray]:
    first_call = np.searchsorted(tally.risk, thresholds)
    tp, fp = (np.append(counts[:, 0], 0)[first_call] for counts in tally.called)
    if tally.timed:
        tp, fp = (share * tally.size[0] for share in tally.timed.called(thresholds))
    benefit = net_benefit(tp, fp, tally.size[0], thresholds)
    treat_all = net_benefit(tally.all_events, tally.all_others, tally.size[0], thresholds)
    return {
        "threshold": thresholds,
        "net_benefit": benefit,
        "treat_all": treat_all,
        "avoided": (benefit - treat_all) * (1 - thresholds) / thresholds,
    }


def decision_frames(evidence: Evidence, scored: Scored, models: list[str]) -> Frames:
    thresholds = curve_thresholds(evidence.event_rate, evidence.threshold)
    for model, tally in zip(models, scored.tallies, strict=True):
        if tally.size[0]:
            yield pd.DataFrame({"model": model, **benefit_curve(tally, thresholds)})


@result(
    "One row for each threshold of each model's decision curve.",
    MODEL | THRESHOLD | BENEFIT,
    reads=CALLS,
)
def decision_curves(evidence: Evidence) -> Frames:
    return decision_frames(evidence, evidence.pooled, evidence.models)


@result(
    "One row for each model at each of several thresholds, the study's own among them. "
    "With censoring, the counts are weighted estimates.",
    MODEL
    | THRESHOLD
    | {
        "true_positives": integer("Events that are called."),
        "false_positives": integer("Other rows that are called."),
        "false_negatives": integer("Events that are missed."),
        "true_negatives": integer("Other rows that are not called."),
    }
    | {name: number(f"{METRICS[name].label} at the threshold.") for name in AT_THRESHOLD}
    | BENEFIT
    | {"shown": flag("Whether it is the study's own or near the event rate, and so in the report.")}
    | {"chosen": flag("Whether it is the study's threshold: as stated, or else the event rate.")},
    reads=CALLS,
)
def threshold_metrics(evidence: Evidence) -> Rows:
    shown = table_thresholds(evidence.event_rate, evidence.threshold)
    thresholds = np.union1d(shown, _USUAL_THRESHOLDS)
    cells = ("true_positives", "false_positives", "false_negatives", "true_negatives")
    for model, tally in evidence.pooled_tallies():
        for row in pd.DataFrame(benefit_curve(tally, thresholds)).to_dict("records"):
            cut = replace(tally, threshold=row["threshold"])
            values = np.concatenate([np.round(cut.confusion), measure(cut, AT_THRESHOLD)])[:, 0]
            row["shown"] = row["threshold"] in shown
            row["chosen"] = row["threshold"] == evidence.threshold
            yield {"model": model, **row, **dict(zip(cells + AT_THRESHOLD, values, strict=True))}


def chosen_threshold(tables: Mapping[str, pd.DataFrame]) -> float:
    rows = tables["threshold_metrics"]
    return float(rows.loc[rows["chosen"], "threshold"].iloc[0])


@result(
    "One row for each bin of each model's risks, for each outcome.",
    MODEL
    | {
        "outcome": integer("1 for the event, else 0."),
        "low": number("The bin's lower edge."),
        "high": number("The bin's upper edge."),
        "rows": integer("Rows in the bin."),
    },
)
def risk_distributions(evidence: Evidence) -> Frames:
    edges = np.linspace(0, max(np.ceil(np.nanmax(evidence.pooled.risks) * 10), 1) / 10, 26)
    bins = pd.DataFrame({"low": edges[:-1], "high": edges[1:]})
    for model, tally in evidence.pooled_tallies():
        for outcome, counts in enumerate((tally.others, tally.events)):
            rows = np.histogram(tally.risk, edges, weights=counts[:, 0])[0].round()
            yield bins.assign(model=model, outcome=outcome, rows=rows)
