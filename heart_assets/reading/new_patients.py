"""From a table of new patients to a model's predictors, for external files and `heart predict`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.errors import InputError
from heart_assets.reading.batch import Batch
from heart_assets.reading.cells import (
    as_text,
    holds_numbers,
    is_gap,
    key,
    label,
    level_keys,
    listing,
    split_numbers,
)
from heart_assets.reading.cleaning import Stray, without_gaps
from heart_assets.reading.codes import spelled_as
from heart_assets.reading.redcap import layout_columns, one_row_per_record
from heart_assets.reading.source import SourceTable, merge_tables
from heart_assets.science.fitting.model import FittedModel

MISSING_CODES = (-999.0, -99.0, -9.0, 9.0, 88.0, 98.0, 99.0, 999.0, 9999.0)


@dataclass(frozen=True)
class Seen:
    """What a predictor held in training: these levels, or numbers in this range."""

    name: str
    levels: Sequence[Any] | None
    fill: Any  # the commonest level or the median; None if no row had a value
    low: float = np.nan
    high: float = np.nan
    sd: float = np.nan
    shown: str = ""  # the levels in words, where not all of them may be named


def seen_by(model: FittedModel) -> list[Seen]:
    """The model's own predictors, without any score that it updates."""
    seen = []
    for column in model.columns:
        if column.is_score:
            continue
        if column.low is None or column.high is None:
            levels = column.named_levels if column.kind == "categorical" else None
            seen.append(Seen(column.name, levels, column.fill))
            continue
        # A recipe divides by the SD or by the range, of which a quarter stands in for it.
        sd = min(1 / model.preprocessor.line(column)[1], (column.high - column.low) / 4)
        seen.append(Seen(column.name, None, column.fill, column.low, column.high, sd))
    return seen


def find_columns(file: str, present: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """The file's own spelling of each wanted column."""
    spelling = {key(name): name for name in present}
    if absent := [name for name in wanted if key(name) not in spelling]:
        raise InputError(
            f"{file}: lacks the column{'s' * (len(absent) > 1)} {listing(absent, 30)}, which the "
            f"study needs. Its columns are {listing(present, 30)}."
        )
    return [spelling[key(name)] for name in wanted]


def score_frames(
    batches: Iterator[Batch], predictors: Sequence[Seen], gaps: dict[str, list[Any]]
) -> Iterator[tuple[Batch, pd.DataFrame]]:
    """Each batch with its `score_frame`, which lacks the further rows of a REDCap record."""
    first = next(batches)
    present, batches = list(first.written), chain([first], batches)
    needed = find_columns(first.file, present, [seen.name for seen in predictors])
    if not layout_columns(present):
        for batch in batches:
            yield batch, score_frame(batch.source(needed), predictors, gaps)
        return
    # A record's rows can be anywhere in the file.
    held = list(batches)
    rows = merge_tables([batch.source(present) for batch in held])
    rows = replace(rows, files=(first.file,), file_index=np.zeros_like(rows.file_index), notes=())
    records = one_row_per_record(without_gaps(rows, gaps), [])
    frame = score_frame(records, predictors, gaps).set_axis(records.line).sort_index()
    held[0] = replace(first, notes=(*first.notes, *records.notes))
    for batch in held:
        own = frame.loc[batch.line[0] : batch.line[-1]]
        yield batch, own.set_axis(np.searchsorted(batch.line, own.index))


def score_frame(
    source: SourceTable, predictors: Sequence[Seen], gaps: dict[str, list[Any]]
) -> pd.DataFrame:
    """The predictors under their training names, in their order, types and spellings.

    A level that training never showed stays as it is.
    """
    names = find_columns(source.name, list(source.frame), [seen.name for seen in predictors])
    source = spelled_as(without_gaps(source, gaps), {one.name: one.levels for one in predictors})
    columns = {}
    for seen, name in zip(predictors, names, strict=True):
        if seen.levels:
            columns[seen.name] = _respelled(source.frame[name], seen.levels)
        elif seen.fill is None:
            columns[seen.name] = pd.Series(np.nan, source.frame.index)
        else:
            columns[seen.name] = numbers_of(source, name)
    return pd.DataFrame(columns, copy=False)


def numbers_of(source: SourceTable, name: str) -> pd.Series:
    numbers, stray = Stray.split(source.frame[name])
    if stray is not None:
        raise InputError(f"{stray.explain(source)} Correct it, or leave it empty.")
    return numbers


def answers_yes_or_no(levels: Sequence[Any]) -> bool:
    return set(level_keys(levels).values()) == {"yes", "no"}


def _respelled(column: pd.Series, levels: Sequence[Any]) -> pd.Series:
    """Each value as the training level that it spells or is a synonym of. Others stay."""
    coded = isinstance(levels[0], float)
    if coded and holds_numbers(column):
        return column
    column, names = as_text(column), [label(level) for level in levels]
    distinct = column.unique().dropna().tolist()
    if not set(distinct) <= set(names):
        # A 9 for unknown must not make 0 and 1 look like part of a longer scale.
        codes = set(map(label, MISSING_CODES))
        meanings = level_keys([*names, *(text for text in distinct if text not in codes)])
        spelled, meant = {key(n): n for n in names}, {meanings[n]: n for n in names}
        found = {t: spelled.get(key(t)) or meant.get(meanings.get(t, "")) for t in distinct}
        column = column.map({t: found[t] or (None if is_gap(t) else t) for t in distinct})
    return split_numbers(column)[0] if coded and not _has_words(column) else column.astype("str")


def _has_words(column: pd.Series) -> bool:
    return bool(split_numbers(column.drop_duplicates())[1].any())
