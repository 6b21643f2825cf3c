"""The words and tables on a release's performance over time."""

from collections.abc import Iterator

import pandas as pd

from heart_assets.reporting.exhibits.exhibit import (
    Exhibit,
    Results,
    estimates,
    headings,
    or_blank,
    reasons,
)
from heart_assets.reporting.wording import count_of, decimal, listed, p_value
from heart_assets.science.evaluation import monitoring
from heart_assets.science.evaluation.monitoring import MONITORED, POOLED
from heart_assets.science.metrics.registry import METRICS

_MOST_NAMED = 6


def drift_warning(drift: pd.DataFrame) -> str:
    """Empty if nothing has drifted."""
    sentences = []
    for name, own in drift.groupby("model", sort=False):
        signs = [
            f"{METRICS[metric].label} is worse than in its study ({_periods(rows)})"
            for metric, rows in own.groupby("metric", sort=False)
        ]
        shifted = list(own.groupby("predictor", sort=False))
        signs += [
            f"{column} has shifted ({_periods(rows)})" for column, rows in shifted[:_MOST_NAMED]
        ]
        signs += [f"so have {len(shifted) - _MOST_NAMED} more"] * (len(shifted) > _MOST_NAMED)
        sentences.append(f"The release {name} has drifted: {'; '.join(signs)}.")
        if own["metric"].isin(MONITORED[1:]).any():
            sentences.append('A model with learner = "recalibration" updates its calibration.')
    return " ".join(sentences)


def _periods(rows: pd.DataFrame) -> str:
    periods = [each for each in rows["period"].unique() if each not in POOLED]
    if len(periods) > 3:
        return f"in {len(periods)} periods from {min(periods)} to {max(periods)}"
    return f"in {listed(periods)}" if periods else f"over {rows['period'].iloc[0].lower()}"


def drift_verdict(results: Results) -> str:
    sentences = [drift_warning(results["drift"])]
    for name, own in results["release_metrics"].groupby("model", sort=False):
        tested = own[~own["period"].isin(POOLED)].groupby("period")["p_value"].count() > 0
        if name not in set(results["drift"]["model"]):
            periods = count_of(len(tested), "period")
            sentences.append(f"No drift is shown for the release {name} in {periods}.")
        if untested := int((~tested).sum()):
            sentences.append(
                f"In {count_of(untested, 'period')}, the outcomes are too few or too recent to "
                f"test the performance of {name}."
            )
    return " ".join(filter(None, sentences))


def monitoring_methods(results: Results) -> Iterator[str]:
    if results["release_metrics"].empty:
        return
    yield (
        f"Each release was also assessed, unchanged, in calendar periods of "
        f"“{results.study.data.date}”. ROC-AUC, observed/expected, the calibration slope and each "
        "predictor’s mean were set against those of the release’s own study by z tests that allow "
        "for the uncertainty of both. Drift was a change for the worse at "
        f"{monitoring.PERFORMANCE_ALPHA:g}, or a shift of at least {monitoring.LARGE_SHIFT:g} "
        f"standard deviations at {monitoring.SHIFT_ALPHA:g}, each with Bonferroni’s correction "
        "over the measures and periods. Any tests of the latest three periods together, of all "
        "periods together, and of single periods shared each level in the ratio 2:1:1. The test "
        "of ROC-AUC was one-sided."
    )


def monitoring_exhibits(results: Results) -> Iterator[Exhibit]:
    yield Exhibit(
        "drift_signs",
        "Signs of drift",
        ["Release", "Period", "Measure", "Value", "In its study", "p"],
        [
            [
                row.model,
                row.period,
                METRICS[row.metric].label
                if pd.notna(row.metric)
                else f"{row.predictor}: {or_blank(row.level) or 'mean'}",
                *(decimal(each, 2) for each in (row.value, row.reference)),
                p_value(row.p_value),
            ]
            for row in results["drift"].itertuples()
        ],
        "A level’s value is its share. Each p is unadjusted, and passes Bonferroni’s correction.",
        text_columns=(0, 1, 2),
    )
    for name, own in results["release_metrics"].groupby("model", sort=False):
        then = own.groupby("metric")["reference"].first()
        yield Exhibit(
            f"monitored_{name}",
            f"The release {name} in each period",
            ["Period", "Patients", "Events", *headings(MONITORED)],
            [
                ["In its study", "", "", *(decimal(then[m], METRICS[m].digits) for m in MONITORED)],
                *(
                    [
                        period,
                        *(f"{rows[n].iloc[0]:,}" for n in ("patients", "events")),
                        *estimates(rows, MONITORED),
                    ]
                    for period, rows in own.groupby("period", sort=False)
                ),
            ],
            f"With 95% intervals. {reasons(own, MONITORED)}".strip(),
        )
