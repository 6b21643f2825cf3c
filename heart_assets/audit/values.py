"""Single values: codes for missing, impossible values, outliers and gaps."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heart_assets.audit.findings import Finding, counted, example_rows
from heart_assets.reading.cells import holds_numbers, is_among, label, listing, words_of
from heart_assets.reading.settings import toml_value
from heart_assets.reading.source import SourceTable


class Measure(NamedTuple):
    names: str
    low: float  # wide enough for the usual units
    high: float
    can_be_zero: bool = False  # as in cardiac arrest

    @property
    def lowest(self) -> float:
        return 0.0 if self.can_be_zero else self.low


STRAY_FACTOR = 30
_PLACE = r"(rest(ing)?|serum|total|tot|fasting|max(imum)?|mean|baseline|admission)? ?"
_UNIT = (
    r"( (y|yrs?|years?|mm ?hg|(m?g|[muμ]mol|m ?eq) ?(d ?l|l|mol)|bpm|kg|lbs?|cm|m|in|kg m2|s"
    r"|pct|percent|c|f))?"
)
MEASURES = (
    Measure("age", 0, 125),
    Measure(
        r"(sys(tolic)?|dia(stolic)?)? ?(bp|blood pressure)|[sd]bp|trestbps|trtbps"
        r"|systolic|diastolic|bp ?(sys|dia)|map|arterial pressure",
        10,
        350,
        can_be_zero=True,
    ),
    Measure(r"chol|choleste?rol|cholestoral|[hl]dl|triglycerides?", 0.05, 20_000),
    Measure("glucose|blood sugar", 0.3, 3000),
    Measure("heart ?rate|pulse( rate)?|hrt?|thalach", 10, 350, can_be_zero=True),
    Measure("resp(iratory|iration)?( ?rate)?|breathing rate", 1, 150, can_be_zero=True),
    Measure("bmi|body mass index", 7, 150),
    Measure("height", 0.2, 280),
    Measure("weight", 0.2, 1500),
    Measure("[ck]rea(t|tinin[ae]?)?|ha?emoglobin|hg?b|sodium|potassium|albumin", 0.05, 5000),
    Measure("ejection fraction|(lv)?ef|spo2|ha?ematocrit|hct", 0.01, 100),
    Measure("(hb ?)?a1c", 0.02, 250),
    Measure("(body )?temp(erature)?", 10, 115),
)
_CODES = [77.0, 88.0, 98.0, 99.0, 99.9, 777.0, 888.0, 998.0, 999.0, 999.9, 7777.0, 8888.0, 9998.0]
_CODES += [9999.0, 99999.0, 999999.0]
_CODES += [-code for code in _CODES] + [-1.0, -7.0, -8.0, -9.0]


def coded_gaps(column: pd.Series) -> list[Any]:
    """Codes that can hardly be measurements: usual ones, far from all other values."""
    if not holds_numbers(column):
        return []
    values = np.sort(column.dropna().unique())
    measure = _measure(column)
    if measure is not None:
        outside = values[_is_impossible(values, measure)]
        impossible = outside[np.isin(outside, [0, *_CODES])].tolist()
    else:
        impossible = []
    codes = values[np.isin(values, _CODES) & ~np.isin(values, impossible)]
    rest = values[~np.isin(values, [*codes, *impossible])]
    if len(rest) < 2:
        return impossible
    low, high = rest[0], rest[-1]
    far = (codes > high + 2 * (high - low)) | (codes < low - 2 * (high - low))
    # One 999 may be the end of a long tail.
    repeated = np.array([(column == code).sum() > 1 for code in codes], dtype=bool)
    far &= repeated | (np.abs(codes) > 10 * max(abs(low), abs(high)))
    # -1 is a real level of a short scale, but no count or measurement is negative.
    scale = len(rest) < 10 or (low < 1 and bool((rest % 1 != 0).any()))
    negative = (codes < 0) & (low >= 0) & ((codes <= -7) | (not scale))
    return sorted(impossible + codes[far | negative].tolist())


def gap_finding(source: SourceTable, name: str, codes: list[Any]) -> Finding:
    rows = np.flatnonzero(is_among(source.frame[name], codes))
    return Finding(
        "coded_gaps",
        "warning",
        f"{name!r} holds {listing(codes)} in {counted(len(rows), 'row')}: a code for missing.",
        "Read as missing, also in new patients. `keep` makes it a value again.",
        name,
        len(rows),
        example_rows(source, rows),
    )


def number_findings(source: SourceTable, names: list[str], keep: list[str]) -> list[Finding]:
    findings, outliers = [], {}
    for name in names:
        column = source.frame[name]
        if measure := _measure(column):
            if measure.can_be_zero and name not in keep:
                findings += _zero_finding(source, name)
            rows = np.flatnonzero(_is_impossible(column.to_numpy(), measure))
            if len(rows):
                message = (
                    f"{name!r} is outside {label(measure.lowest)} to {label(measure.high)} in "
                    f"{counted(len(rows), 'row')}: {listing(column.iloc[rows].unique(), 5)}."
                )
                action = "Left as it is. Correct the file, or list the value under `missing`."
                where = example_rows(source, rows)
                findings.append(
                    Finding("impossible_values", "warning", message, action, name, len(rows), where)
                )
        values = column.to_numpy()
        recorded = values[~np.isnan(values)] if column.count() else [0.0]
        lower, median, upper = np.quantile(recorded, [0.25, 0.5, 0.75])
        if measure and not measure.can_be_zero and name not in keep and varies_by_little(name):
            findings += _stray_units(source, name, median, measure)
        reach = 1.5 * (upper - lower)
        if reach > 0:
            outliers[name] = (values < lower - reach) | (values > upper + reach)
    what = "a value more than 1.5 interquartile ranges beyond the quartiles"
    action = "Kept: an extreme value is usually a real patient."
    return findings + _summary(source, "outliers", outliers, what, action)


def zero_can_be_real(name: str) -> bool:
    measure = _named_measure(name)
    return measure is not None and measure.can_be_zero


def varies_by_little(name: str) -> bool:
    """Whether it is a common measurement that never falls into two groups a multiple apart."""
    return _named_measure(name) is not None and not re.search("age|weight", name, re.IGNORECASE)


def _is_impossible(values: np.ndarray, measure: Measure) -> np.ndarray:
    return (values < measure.lowest) | (values > measure.high)


def _stray_units(source: SourceTable, name: str, median: float, measure: Measure) -> list[Finding]:
    """Too few to be a second group, such as one height in metres among centimetres."""
    values = source.frame[name].to_numpy()
    far = (values > STRAY_FACTOR * median) | ((values > 0) & (values < median / STRAY_FACTOR))
    rows = np.flatnonzero(far & ~_is_impossible(values, measure))
    if not 0 < len(rows) < 0.1 * len(values):
        return []
    message = (
        f"{name!r} has the median {label(float(f'{median:.4g}'))}, but {counted(len(rows), 'row')} "
        f"may be in another unit: {listing(pd.unique(values[rows]), 5)}."
    )
    action = "Left as it is. Correct the file; if the values are right, `keep` ends this warning."
    where = (name, len(rows), example_rows(source, rows))
    return [Finding("impossible_values", "warning", message, action, *where)]


def _zero_finding(source: SourceTable, name: str) -> list[Finding]:
    rows = np.flatnonzero(source.frame[name] == 0)
    message = (
        f"{name!r} is 0 in {counted(len(rows), 'row')}, which can be real in the critically ill, "
        "or a code for missing."
    )
    action = (
        f"Kept as a value. If it is a code, add `{toml_value(name)} = [0]` to `missing`; if it is "
        "real, `keep` ends this warning."
    )
    where = example_rows(source, rows)
    return [Finding("zero_values", "warning", message, action, name, len(rows), where)] * bool(
        len(rows)
    )


def missing_findings(source: SourceTable, names: list[str]) -> list[Finding]:
    gaps = {name: source.frame[name].isna().to_numpy() for name in names}
    action = "Imputed inside each fold, from its training rows."
    return _summary(source, "missing_values", gaps, "a missing predictor", action) or [
        Finding(
            "missing_values", "info", "No predictor has a missing value.", "Nothing is imputed."
        )
    ]


def _summary(
    source: SourceTable, kind: str, cells: dict[str, np.ndarray], what: str, action: str
) -> list[Finding]:
    counts = {name: int(marked.sum()) for name, marked in cells.items() if marked.any()}
    if not counts:
        return []
    rows = np.flatnonzero(np.logical_or.reduce([cells[name] for name in counts]))
    worst = sorted(counts, key=lambda name: -counts[name])
    columns = ", ".join(f"{name!r} {counts[name]:,}" for name in worst[:12])
    message = (
        f"{counted(len(rows), 'row has', 'rows have')} {what} "
        f"({counted(sum(counts.values()), 'cell')}: {columns}{', ...' * (len(worst) > 12)})."
    )
    return [Finding(kind, "info", message, action, None, len(rows), example_rows(source, rows))]


def _measure(column: pd.Series) -> Measure | None:
    """By name, unless the values show another unit, a scale of categories or standard scores."""
    if (measure := _named_measure(str(column.name))) is None:
        return None
    values = column[column.notna() & ~column.isin([0, *_CODES])]
    fits = values.between(measure.low, measure.high).mean() >= 0.9
    return measure if fits and values.nunique() > 10 and values.max() > 1 else None


def _named_measure(name: str) -> Measure | None:
    words = words_of(name)
    return next((m for m in MEASURES if re.fullmatch(f"{_PLACE}({m.names}){_UNIT}", words)), None)
