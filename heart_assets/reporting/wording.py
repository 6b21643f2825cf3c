"""Numbers and lists as the verdict and the report write them."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from heart_assets.science.outcomes.registry import outcome_of
from heart_assets.study import Study

NO_VALUE = "–"
DISCLAIMER = "This is research software, not a medical device. Do not use it to treat patients."
SENSITIVITY_WORDS = {
    "weighted": "with balanced class weights",
    "unweighted": "without class weights",
    "with_copies": "with the duplicate rows put back",
    "without_copies": "without the duplicate rows",
    "simple": "with single imputation",
    "indicator": "with missing indicators",
    "chained": "with multiple imputation by chained equations",
}


def as_published_notice(study: Study) -> str | None:
    """What every output of a study that keeps known faults must say."""
    if not study.replication.as_published:
        return None
    return "Replication as published: known faults in the data are kept. Not valid for patients."


def decimal(value: float, digits: int = 3) -> str:
    if pd.isna(value):
        return NO_VALUE
    return f"{value:z,.{digits}f}".replace("-", "−")


def percent(share: float, digits: int = 0) -> str:
    return NO_VALUE if pd.isna(share) else f"{decimal(100 * share, digits)}%"


def exact_percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def threshold_words(study: Study, threshold: float) -> str:
    when = outcome_of(study).by_when(study.data)
    source = f" (the cohort’s {f'risk{when}' if when else 'event rate'})"
    return exact_percent(threshold) + source * (not study.evaluation.threshold)


def span(low: float, high: float, digits: int = 3) -> str:
    return NO_VALUE if pd.isna(low) else f"{decimal(low, digits)} to {decimal(high, digits)}"


def with_interval(value: float, low: float, high: float, digits: int = 3, prefix: str = "") -> str:
    if pd.isna(value) or pd.isna(low):
        return decimal(value, digits)
    return f"{decimal(value, digits)} ({prefix}{span(low, high, digits)})"


def paired_difference(test: Any, digits: int = 4, sign: int = 1) -> str:
    """A row's `difference` with its interval, reversed if `sign` is −1."""
    low, high = sorted((sign * test.ci_low, sign * test.ci_high))
    return with_interval(sign * test.difference, low, high, digits)


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else decimal(value)


def in_sentence(label: str) -> str:
    """“Random forest” loses its capital; “CatBoost”, “Cox” and a user's own name do not."""
    if re.fullmatch(r"([A-Z][a-z]+ )?Cox regression", label):
        return label.lower().replace("cox", "Cox")
    return label.lower() if re.fullmatch(r"[A-Z][a-z]+( [a-z]+)+", label) else label


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str], joint: str = "and") -> str:
    *first, last = items
    return f"{', '.join(first)} {joint} {last}" if first else last
