"""Tables of performance in subgroups, at sites and on external files."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from heart_assets.reporting.exhibits.exhibit import (
    Exhibit,
    Results,
    estimates,
    headings,
    or_blank,
    reasons,
)
from heart_assets.reporting.wording import (
    NO_VALUE,
    decimal,
    in_sentence,
    p_value,
    percent,
    span,
    with_interval,
)
from heart_assets.science.evaluation.levels import MERGED_NOTE
from heart_assets.science.evaluation.transport import SUBGROUP_METRICS
from heart_assets.science.metrics.registry import METRICS
from heart_assets.science.outcomes.registry import outcome_of

_TRANSPORT = ("roc_auc", "observed_expected", "calibration_intercept", "calibration_slope", "brier")


def _assessed(label: Any, rows: pd.DataFrame, metrics: tuple[str, ...]) -> list[str]:
    first = rows.iloc[0]
    return [str(label), f"{first['events']:,} of {first['patients']:,}", *estimates(rows, metrics)]


def _with_comparators(results: Results, name: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """The recommended model's rows, then each comparator's, with a suffix that tells them apart."""
    yield "", results.of_choice(name)
    for model in results.ranking:
        if model.comparator and not model.recommended:
            yield f" – {model.label}", results[name][results[name]["model"] == model.model]


def _title(results: Results, where: str) -> str:
    scores = sum(model.comparator and not model.recommended for model in results.ranking)
    kind = "existing" if results.study.fits_models else "other"
    also = f" and the {kind} score{'s' * (scores > 1)}" * bool(scores)
    return f"{results.choice.label}{also} {where}"


def subgroups(results: Results) -> Iterator[Exhibit]:
    yield Exhibit(
        "subgroups",
        _title(results, "in subgroups"),
        ["Subgroup", "Events", *headings(SUBGROUP_METRICS)],
        [
            _assessed(f"{column}: {level}{suffix}", rows, SUBGROUP_METRICS)
            for suffix, own in _with_comparators(results, "subgroup_metrics")
            for (column, level), rows in own.groupby(["subgroup", "level"], sort=False)
        ],
        "With 95% intervals. Sensitivity and specificity are at a threshold of "
        f"{results.threshold_words}. {MERGED_NOTE} "
        f"{reasons(results.of_choice('subgroup_metrics'), SUBGROUP_METRICS)}",
    )


def _by_place(results: Results, place: str, where: str) -> Exhibit:
    """Performance at each site, or in each period."""
    table = f"{place}_metrics"
    return Exhibit(
        f"{place}s",
        _title(results, where),
        [place.capitalize(), "Events", *headings(_TRANSPORT)],
        [
            _assessed(f"{name}{suffix}", rows, _TRANSPORT)
            for suffix, own in _with_comparators(results, table)
            for name, rows in own.groupby(place, sort=False)
        ],
        f"With 95% intervals. {reasons(results.of_choice(table), _TRANSPORT)}",
    )


def sites(results: Results) -> Iterator[Exhibit]:
    yield _by_place(results, "site", "at each site")
    yield Exhibit(
        "random_effects",
        f"Random-effects summary of {in_sentence(results.choice.label)}",
        ["Metric", "Sites", "Summary", "95% prediction interval", "I²"],
        [
            [
                METRICS[row.metric].label + suffix,
                str(row.sites),
                with_interval(row.value, row.ci_low, row.ci_high, METRICS[row.metric].digits),
                span(row.prediction_low, row.prediction_high, METRICS[row.metric].digits),
                percent(row.i_squared),
            ]
            for suffix, own in _with_comparators(results, "site_summaries")
            for row in own.itertuples()
        ],
        "The prediction interval is what to expect at a new site; with few sites it is wide. This "
        "summary weights sites by their precision, while the leaderboard counts each once. "
        + reasons(results.of_choice("site_summaries"), _TRANSPORT),
    )


def periods(results: Results) -> Iterator[Exhibit]:
    yield _by_place(results, "period", "in each period")


def case_mix(results: Results) -> Iterator[Exhibit]:
    def shown(row: Any, value: float) -> str:
        if pd.notna(row.level) or pd.isna(row.predictor):
            return percent(value, 1)
        return NO_VALUE if pd.isna(value) else f"{float(f'{value:.4g}'):g}".replace("-", "−")

    against = "Training rows" if results.study.fits_models else "The cohort"
    for number, (population, own) in enumerate(
        results["case_mix"].groupby("population", sort=False), 1
    ):
        yield Exhibit(
            f"case_mix_{number}",
            f"The case mix of {population}",
            ["Column", "Level", against, "These patients", "Standardised difference"],
            [
                [
                    or_blank(row.predictor) or "The event",
                    or_blank(row.level),
                    shown(row, row.training_mean),
                    shown(row, row.mean),
                    decimal(row.standardised_difference, 2),
                ]
                for row in own.itertuples()
            ],
            "Means and shares of the recorded values. A standardised difference is in standard "
            "deviations; under 0.1 is small. Rare levels are not shown.",
            text_columns=(0, 1),
        )


def external(results: Results) -> Iterator[Exhibit]:
    tests, choice = results["external_comparisons"], results.choice
    outcome = outcome_of(results.study)
    when = outcome.by_when(results.study.data)
    names = ("roc_auc", "observed_expected", "calibration_slope", "brier")
    tested = (
        f"p is {outcome.auc_words} test of ROC-AUC against {in_sentence(choice.label)}, with "
        "Holm’s correction over all pairs. The order is that on the study’s own cohort. "
    )
    for number, (file, scored) in enumerate(results["external_metrics"].groupby("file"), 1):
        against = {
            test.model_b if test.model_a == choice.model else test.model_a: p_value(test.p_adjusted)
            for test in tests[tests["file"] == file].itertuples()
            if choice.model in (test.model_a, test.model_b)
        }
        first = scored.loc[scored["patients"].idxmax()]
        yield Exhibit(
            f"external_{number}",
            f"The {'final models' if results.study.fits_models else 'scores'} on {file}",
            ["Model", *headings(names), *["p"] * bool(against)],
            [
                [label, *estimates(own, names)]
                + [against.get(own["model"].iloc[0], NO_VALUE)] * bool(against)
                for label, own in results.by_model(scored)
            ],
            f"{first['events']:,} of {first['patients']:,} patients have the event{when}. "
            f"Intervals are 95%. {tested * bool(against)}{reasons(scored, names)}",
        )
