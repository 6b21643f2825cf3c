"""A release on new patients, period by period, against what its own study found."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit, ndtr

from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.levels import MIN_PATIENTS, count_patients
from heart_assets.science.evaluation.result import ASSESSED, Row, Rows, result
from heart_assets.science.recipes.predictors import level_text
from heart_assets.science.statistics.assessment import assess, assessment_rows
from heart_assets.science.statistics.tally import Scored
from heart_assets.study import Study
from heart_assets.tables import MODEL, integer, number, text

MONITORED = ("roc_auc", "observed_expected", "calibration_slope")
LATEST, ALL = "The latest three periods", "All periods"
FOLLOWED = f"{LATEST} followed to the horizon"
POOLED = (LATEST, FOLLOWED, ALL)
ABSENT = "(missing or unknown)"
MOST_PERIODS, PERIOD_EVENTS = 24, 25
TESTED_EVENTS = 10
TESTED_FOLLOWED = 20  # rows beyond the horizon: fewer carry such weights that variances are too low
# Each is shared among a release's tests of its kind, by Bonferroni's rule with these weights. New
# drift is in the latest periods, and shows sooner in them together than in any one.
PERFORMANCE_ALPHA, SHIFT_ALPHA = 0.03, 0.01
_POOLED_WEIGHTS = {LATEST: 2, FOLLOWED: 2, ALL: 1}  # the single periods share a weight of 1
LARGE_SHIFT = 0.25  # a standardised difference
_DRAWS = 500
_WIDTH = 3.92  # of a 95% interval, in standard errors
_PERIOD = {"period": text(f"A month, a quarter, years, `{LATEST}`, `{FOLLOWED}` or `{ALL}`.")}
_REFERENCE = {"reference": number("The same in the release's own study.")}
_P = {
    "p_value": number(
        "Against that, with the uncertainty of both. Unadjusted; one-sided for ROC-AUC."
    )
}


def is_monitored(study: Study) -> bool:
    return bool(study.data.date) and any(score.release for score in study.scores.values())


def calendar_periods(dates: np.ndarray, events: int) -> dict[str, np.ndarray]:
    """Each period's rows: the shortest that hold enough events. Being the calendar's, they stay as
    they were while a file grows."""
    dated = np.flatnonzero(~np.isnat(dates))
    month = dates[dated].astype("datetime64[M]").astype(int) + 1970 * 12
    as_years = (dates[dated] == dates[dated].astype("datetime64[Y]")).all()
    for length in (1, 3, 12, 24, 60, 120)[2 * int(as_years) :]:
        starts = np.unique(month // length) * length
        enough = events >= PERIOD_EVENTS * len(starts) or length >= 12
        if enough and len(starts) <= MOST_PERIODS:
            break

    def name(start: int) -> str:
        year, within = divmod(start, 12)
        names = {1: f"{year}-{within + 1:02}", 3: f"{year} Q{within // 3 + 1}", 12: f"{year}"}
        return names.get(length, f"{year} to {year + length // 12 - 1}")

    return {name(start): dated[month // length * length == start] for start in starts}


def _followed(evidence: Evidence, rows: np.ndarray) -> bool:
    follow_up = evidence.cohort.sample.follow_up
    return follow_up is None or follow_up.beyond[rows].sum() >= TESTED_FOLLOWED


def _parts(
    evidence: Evidence, needs_outcomes: bool
) -> Iterator[tuple[str, dict[str, Any], str, np.ndarray]]:
    """Each release's name and content, with each period and its rows."""
    cohort = evidence.cohort
    assert cohort.date is not None
    events = int(cohort.sample.outcome.sum())
    periods = calendar_periods(cohort.date, min(events, len(cohort.sample) - events))
    # In a file that grows, the newest patients have no outcome yet.
    usable = [rows for rows in periods.values() if not needs_outcomes or _followed(evidence, rows)]
    if len(usable) > 3:  # a recent change may be too slight for any one period to show
        latest = all(a is b for a, b in zip(usable[-3:], [*periods.values()][-3:], strict=True))
        periods[LATEST if latest else FOLLOWED] = np.concatenate(usable[-3:])
    if len(periods) != 1:
        periods[ALL] = np.arange(len(cohort.sample))
    for name in cohort.released:
        for period, rows in periods.items():
            yield name, cohort.formulas[name]["release"], period, rows


@result(
    "One row for discrimination and calibration of each release in each period.",
    _PERIOD | ASSESSED | _REFERENCE | _P,
    needs=(),
    applies=is_monitored,
)
def release_metrics(evidence: Evidence) -> Rows:
    for name, release, period, rows in _parts(evidence, needs_outcomes=True):
        risks = evidence.cohort.comparators[name].to_numpy()
        if not len(rows := rows[~np.isnan(risks[rows])]):
            continue
        own = evidence.cohort.sample.take(rows)
        scored = Scored.of(own.outcome, risks[None, rows], own.patient, 0.5, own.follow_up)
        assessed = assess(scored, MONITORED, min(evidence.draws, _DRAWS), evidence.seed)
        for row in assessment_rows(scored, [name], assessed):
            then = np.array(release["about"]["performance"][row["metric"]], dtype=float)
            tested = _followed(evidence, rows)
            p_value = _p_value(row, then, risks[rows].mean()) if tested else np.nan
            yield row | {"period": period, "reference": then[0], "p_value": p_value}


def _p_value(row: Row, then: np.ndarray, mean_risk: float) -> float:
    """On a scale where the metric is nearly normal. Only a change for the worse counts, so
    calibration between that of the study and the ideal is no drift."""
    value, se, events = row["value"], row["se"], row["events"]
    enough = min(events, row["patients"] - events) >= TESTED_EVENTS
    with np.errstate(divide="ignore", invalid="ignore"):
        if row["metric"] == "observed_expected":
            expected = row["patients"] * mean_risk
            enough = enough or min(expected, row["patients"] - expected) >= TESTED_EVENTS
            # Resampling shows too little variation where few events were seen.
            value, then = np.sqrt(value), np.sqrt(then)
            se = np.fmax(se / value, np.sqrt((1 - mean_risk) / expected)) / 2
        if row["metric"] == "roc_auc":
            se, value, then = (
                se / (value * (1 - value)),
                logit(value),
                logit(then.clip(0.001, 0.999)),
            )
        spread = np.hypot(se, np.nan_to_num((then[2] - then[1]) / _WIDTH))
        if not enough:
            return np.nan
        if row["metric"] == "roc_auc":
            return ndtr((value - then[0]) / spread)
        usual = sorted((1.0, np.nan_to_num(then[0], nan=1)))
        return 2 * ndtr(-abs(value - np.clip(value, usual[0], usual[1])) / spread)


@result(
    "One row for each number, level and share of missing values, of each release in each period.",
    MODEL
    | _PERIOD
    | {
        "predictor": text("The column, as the release names it."),
        "level": text(f"The level, or `{ABSENT}`; NULL for a number."),
        "patients": integer("Patients that the mean is of."),
        "value": number("The mean, or the share with the level."),
    }
    | _REFERENCE
    | {"standardised_difference": number("Their difference, over the pooled standard deviation.")}
    | _P,
    needs=(),
    applies=is_monitored,
)
def release_shifts(evidence: Evidence) -> Rows:
    patient = evidence.cohort.sample.patient
    for name, release, period, rows in _parts(evidence, needs_outcomes=False):
        frame, summary = evidence.cohort.released[name].iloc[rows], release["model"]["summary"]
        own = None if patient is None else patient[rows]
        for column in release["model"]["columns"]:
            for level, values, mean, variance, size in _variables(column, summary, frame):
                if (patients := count_patients(values.notna().to_numpy(), own)) < MIN_PATIENTS:
                    continue
                gap, spread = values.mean() - mean, values.var(ddof=0)
                size *= summary["patients"] / summary["rows"]
                # With the larger variance for the period, a few alike values raise no alarm.
                se = np.sqrt(max(spread, variance) / patients + variance / size)
                pooled = np.sqrt((spread + variance) / 2)
                yield {
                    "model": name,
                    "period": period,
                    "predictor": column["name"],
                    "level": level,
                    "patients": patients,
                    "value": values.mean(),
                    "reference": mean,
                    "standardised_difference": gap / pooled if pooled else np.nan if gap else 0,
                    "p_value": 2 * ndtr(-abs(gap) / se) if se else float(not gap),
                }


def _variables(
    column: dict[str, Any], summary: dict[str, Any], frame: pd.DataFrame
) -> Iterator[tuple[str | None, pd.Series, float, float, float]]:
    """Each one's level and values, with its mean, variance and rows in training."""
    then, values = summary["predictors"][column["name"]], frame[column["name"]]
    if not (recorded := then["recorded"]):
        return
    if "mean" in then:
        yield None, values, then["mean"], then["sd"] ** 2, recorded
    counts = [
        each for each in zip(column["levels"], then.get("counts", []), strict=True) if each[1]
    ]
    for level, count in counts[len(counts) == len(column["levels"]) == 2 :]:
        share, holds = count / recorded, (values == level).astype(float).mask(values.isna())
        yield level_text(level), holds, share, share * (1 - share), recorded
    share = 1 - recorded / summary["rows"]
    if share or values.isna().any():
        yield ABSENT, values.isna().astype(float), share, share * (1 - share), summary["rows"]


@result(
    "One row for each sign that a release has drifted. A stable release has none.",
    MODEL
    | _PERIOD
    | {
        "metric": text("The metric that is worse; NULL for a shift in a predictor."),
        "predictor": text("The column that has shifted."),
        "level": text("Its level; NULL for a number."),
        "value": number("In the period."),
    }
    | _REFERENCE
    | _P,
    needs=("release_metrics", "release_shifts"),
    applies=is_monitored,
)
def drift(evidence: Evidence) -> Rows:
    metrics, shifts = evidence.tables["release_metrics"], evidence.tables["release_shifts"]
    slight = shifts["standardised_difference"].abs() < LARGE_SHIFT
    for table, alpha, counts in (
        (metrics, PERFORMANCE_ALPHA, True),
        (shifts, SHIFT_ALPHA, ~slight),
    ):
        yield from table[(table["p_value"] < alpha * _shares(table)) & counts].to_dict("records")


def _shares(tests: pd.DataFrame) -> pd.Series:
    """Each test's share of its release's chance of a false alarm."""
    model, pool = tests["model"], tests["period"].where(tests["period"].isin(POOLED), "")
    ran = tests["p_value"].notna()
    weight = pool.map(_POOLED_WEIGHTS).fillna(1) * ran / ran.groupby([model, pool]).transform("sum")
    return weight / weight.groupby(model).transform("sum")
