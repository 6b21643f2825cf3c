"""Files, or sites, that hold one column in different units or codings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from heart_assets.audit.findings import KEPT, Finding, column_error, example_rows
from heart_assets.audit.leaks import roc_auc
from heart_assets.audit.units import MIN_VALUES, Extent, are_shifted, in_another_unit, two_units
from heart_assets.audit.values import varies_by_little
from heart_assets.reading.cells import holds_numbers, label, listing, plain_words
from heart_assets.reading.source import SourceTable
from heart_assets.science.evaluation.levels import MIN_PATIENTS

MAX_CODES = 12
MAX_PART_ROWS = 5_000
# Each part is compared with this many of the largest.
REFERENCES = 3
# Among many small sites, some differ by chance.
MIN_SITE_ROWS = 30
_SITE_NAME = (
    r"(study )?(site|hospital|cent(re|er|ro|rum)|clinic|dataset|zentrum|klinik|hopital|ospedale)"
    r"( (id|name|code))?"
)


@dataclass(frozen=True)
class Part:
    """A sample of a file or a site, with one row for each patient."""

    name: str
    rows: np.ndarray
    file: int | None  # its place among the files; None for a site


def likely_site(source: SourceTable, names: list[str]) -> str | None:
    """The first of these columns that is named like a site, and has few values."""
    named = (name for name in names if re.fullmatch(_SITE_NAME, plain_words(name)))
    return next((n for n in named if 2 <= source.frame[n].nunique() <= len(source.frame) / 5), None)


def split_into_parts(source: SourceTable, site: str | None, patient: np.ndarray) -> list[Part]:
    """The files, then the sites, each from the largest. A lone file or site is no part."""
    parts: list[Part] = []
    for of_files in (True, False):
        if len(source.files) == 1 if of_files else site is None:
            continue
        codes, names = (
            (source.file_index, source.files) if of_files else source.frame[site].factorize()
        )
        first = pd.DataFrame({"part": codes, "patient": patient}).drop_duplicates()
        groups = sorted(first[first["part"] >= 0].groupby("part"), key=lambda group: -len(group[1]))
        for code, group in groups:
            rows = group.index.to_numpy()[:: len(group) // MAX_PART_ROWS + 1]
            if of_files:
                parts.append(Part(names[code], rows, int(code)))
            elif len(rows) >= MIN_SITE_ROWS:
                parts.append(Part(f"the site {label(names[code])!r}", rows, None))
    return parts


def predictor_findings(
    source: SourceTable, parts: list[Part], names: list[str], keep: list[str]
) -> list[Finding]:
    findings = []
    for name in names:
        column = source.frame[name]
        if found := _between_parts(column, parts) or _within_column(column):
            kind, fact, rows = found
            where = (name, len(rows), example_rows(source, rows))
            if name in keep:
                findings.append(Finding(kind, "info", fact, KEPT, *where))
            else:
                findings.append(column_error(kind, f"{fact} If so, convert one of them.", *where))
    return findings


def _between_parts(column: pd.Series, parts: list[Part]) -> tuple[str, str, np.ndarray] | None:
    """The kind of finding, its sentence, and the rows that differ."""
    held = {part.name: column.iloc[part.rows].dropna() for part in parts}
    for first, second in _pairs([part for part in parts if len(held[part.name])]):
        a, b = held[first.name], held[second.name]
        ticks = _ticks(a, b, len(first.rows), len(second.rows))
        if difference := ticks or _difference(a, b, first.file is None):
            kind, what, usual, own = difference
            fact = (
                f"{column.name!r} holds {usual} in {first.name}, but {own} in {second.name}: "
                f"they look like different {what}."
            )
            return kind, fact, held[second.name].index.to_numpy()
    return None


def _within_column(column: pd.Series) -> tuple[str, str, np.ndarray] | None:
    """As `_between_parts`, for files that were stacked with no mark of where each row is from."""
    if not holds_numbers(column) or not varies_by_little(str(column.name)):
        return None
    values = column.to_numpy()
    if (groups := two_units(values)) is None:
        return None
    rows, others = groups
    fact = (
        f"{column.name!r} holds {Extent.of(values[others])} in {len(others):,} rows, but "
        f"{Extent.of(values[rows])} in {len(rows):,}: they look like different units."
    )
    return "different_units", fact, rows


def outcome_findings(
    source: SourceTable, parts: list[Part], name: str, outcome: np.ndarray, predictors: list[str]
) -> list[Finding]:
    for first, second in _pairs(parts):
        a, b = (source.frame[name].iloc[part.rows].value_counts() for part in (first, second))
        # Two vocabularies are fine if `positive` names the event in each.
        one_class = any(
            len(counts) > 1 and pd.Series(outcome[part.rows]).nunique() == 1
            for counts, part in ((a, first), (b, second))
        )
        shifted = min(len(a), len(b)) > 1 and are_shifted(b.index, a.index)
        if _have_own_levels(a, b) and (one_class or shifted):
            fact = (
                f"The outcome {name!r} holds {_levels(a)} in {first.name}, but {_levels(b)} in "
                f"{second.name}: it is coded in two ways."
            )
        elif _runs_backwards(source.frame[predictors], outcome, first.rows, second.rows):
            fact = (
                f"What raises the risk of {name!r} in {first.name} lowers it in {second.name}: "
                "the outcome looks coded the other way round in one of them."
            )
        else:
            continue
        remedy = ("as_published", [True]) if second.file is None else ("files", [second.file])
        message, action = f"{fact} Recode one of them.", "A study stops until this is settled."
        where = (name, len(second.rows), example_rows(source, second.rows))
        return [Finding("different_codes", "error", message, action, *where, (remedy,))]
    return []


def _pairs(parts: list[Part]) -> Iterator[tuple[Part, Part]]:
    for of_sites in (False, True):
        alike = [part for part in parts if (part.file is None) == of_sites]
        for first, second in combinations(range(len(alike)), 2):
            if first >= REFERENCES:
                break
            yield alike[first], alike[second]


def _difference(
    first: pd.Series, second: pd.Series, sites: bool
) -> tuple[str, str, str, str] | None:
    """The kind of finding, the word for what differs, and what each part holds."""
    a, b = first.value_counts(), second.value_counts()
    shifted = are_shifted(b.index, a.index) or are_shifted(a.index, b.index)
    most, fewest = max(len(a), len(b)), min(len(a), len(b))
    if holds_numbers(first) and (most > MAX_CODES or (first % 1).any() or (second % 1).any()):
        usual, values = Extent.of(first.to_numpy()), second.to_numpy()
        few_but_far = 3 <= len(values) < MIN_VALUES <= len(first) and usual.far(values).all()
        if fewest > 2 and (few_but_far or in_another_unit(values, usual)):
            return "different_units", "units", str(usual), str(Extent.of(values))
        return None
    # Sites have wards and surgeons of their own.
    comparable = 2 <= most <= MAX_CODES and (not sites or (fewest > 1 and shifted))
    if comparable and _have_own_levels(a, b):
        return "different_codes", "codings", _levels(a), _levels(b)
    return None


def _ticks(first: pd.Series, second: pd.Series, *rows: int) -> tuple[str, str, str, str] | None:
    """As `_difference`, where one part answers yes or no, and the other leaves no empty."""
    filled = [len(part) / size for part, size in zip((first, second), rows, strict=True)]
    ticked, answered = (first, second) if filled[0] < filled[1] else (second, first)
    if min(filled) > 0.7 or max(filled) < 0.9 or len(ticked) < MIN_VALUES:
        return None
    share = answered.isin(ticked.iloc[:1]).mean()
    # The value may just be the usual one, in a part that often did not ask.
    if ticked.nunique() > 1 or answered.nunique() != 2 or not 0 < share ** len(ticked) < 1e-4:
        return None
    own = [_levels(p.value_counts()) + " or nothing" * (p is ticked) for p in (first, second)]
    return "different_codes", "codings", own[0], own[1]


def _have_own_levels(a: pd.Series, b: pd.Series) -> bool:
    """Whether each count has levels that the other lacks, in one too often for chance."""
    shares = [
        own[~own.index.isin(other.index)].sum() / max(own.sum(), 1)
        for own, other in ((a, b), (b, a))
    ]
    telling = (share >= 0.1 and share * min(a.sum(), b.sum()) >= 5 for share in shares)
    return min(shares) > 0 and any(telling)


def _levels(counts: pd.Series) -> str:
    common = (
        counts.index
        if holds_numbers(counts.index.to_series())
        else counts.index[counts >= MIN_PATIENTS]
    )
    return (
        listing(sorted(common)) + " and rarer levels" * (0 < len(common) < len(counts))
        or "rare levels"
    )


def _runs_backwards(
    predictors: pd.DataFrame, outcome: np.ndarray, first: np.ndarray, second: np.ndarray
) -> bool:
    """Whether a score made in the first rows, of each column's correlation, misranks the second."""
    first, second = (rows[~np.isnan(outcome[rows])] for rows in (first, second))
    if min(min(outcome[rows].sum(), (1 - outcome[rows]).sum()) for rows in (first, second)) < 10:
        return False
    both = predictors.iloc[np.concatenate([first, second])]
    usable = [name for name in both if holds_numbers(both[name]) or both[name].nunique() <= 5]
    if not usable:
        return False
    numbers = pd.get_dummies(both[usable], dtype=float)
    a, b = (
        ((part - part.mean()) / part.std()).fillna(0).to_numpy()
        for part in (numbers.iloc[: len(first)], numbers.iloc[len(first) :])
    )
    score, event = b @ (a.T @ (outcome[first] - outcome[first].mean())), outcome[second] == 1
    auc, p_value = roc_auc(score, event)
    return bool(auc >= 0.6 and p_value < 1e-4 and score[event].mean() < score[~event].mean())
