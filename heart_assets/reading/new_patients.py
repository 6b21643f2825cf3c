"""From a table of new patients to a model's predictors, for external files and `heart predict`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.errors import InputError
from heart_assets.reading.cells import as_text, holds_numbers, is_gap, key, listing
from heart_assets.reading.cleaning import Stray, without_gaps
from heart_assets.reading.codes import spelled_as
from heart_assets.reading.columns import levels_of
from heart_assets.reading.source import SourceTable
from heart_assets.science.cohort import Sample


@dataclass(frozen=True)
class Seen:
    """What a predictor held in training: these levels, or numbers in this range."""

    name: str
    levels: Sequence[Any] | None
    low: float = np.nan
    high: float = np.nan


def seen_in(sample: Sample) -> list[Seen]:
    return [
        Seen(name, levels_of(column))
        if name in sample.categorical
        else Seen(name, None, column.min(), column.max())
        for name, column in sample.predictors.items()
    ]


def find_columns(file: str, present: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """The file's own spelling of each wanted column."""
    spelling = {key(name): name for name in present}
    if absent := [name for name in wanted if key(name) not in spelling]:
        raise InputError(
            f"{file}: lacks the column{'s' * (len(absent) > 1)} {listing(absent, 30)}, which the "
            f"study needs. Its columns are {listing(present, 30)}."
        )
    return [spelling[key(name)] for name in wanted]


def score_frame(
    source: SourceTable, predictors: Sequence[Seen], gaps: dict[str, list[Any]]
) -> pd.DataFrame:
    """The predictors under their training names, in their order, types and spellings."""
    names = find_columns(source.name, list(source.frame), [seen.name for seen in predictors])
    source = spelled_as(without_gaps(source, gaps), {one.name: one.levels for one in predictors})
    columns = {}
    for seen, name in zip(predictors, names, strict=True):
        if seen.levels and isinstance(seen.levels[0], str):
            columns[seen.name] = _respelled(as_text(source.frame[name]), seen.levels)
        else:
            columns[seen.name] = numbers_of(source, name)
    return pd.DataFrame(columns, copy=False)


def numbers_of(source: SourceTable, name: str) -> pd.Series:
    numbers, stray = Stray.split(source.frame[name])
    if stray is not None:
        raise InputError(f"{stray.explain(source)} Correct it, or leave it empty.")
    return numbers


def unfamiliar(frame: pd.DataFrame, predictors: Sequence[Seen]) -> dict[str, np.ndarray]:
    """For each predictor that has any, the rows outside its training range or levels."""
    marks = {}
    for seen in predictors:
        column = frame[seen.name]
        if seen.levels is None:
            values = column.to_numpy()
            marks[seen.name] = (values < seen.low) | (values > seen.high)
        elif holds_numbers(column):
            values = column.to_numpy()
            marks[seen.name] = ~(np.isin(values, seen.levels) | np.isnan(values))
        elif unseen := set(column.unique().dropna()).difference(seen.levels):
            marks[seen.name] = column.isin(unseen).to_numpy()
    return {name: rows for name, rows in marks.items() if rows.any()}


def _respelled(column: pd.Series, levels: Sequence[str]) -> pd.Series:
    known = {key(level): level for level in levels}
    if set(column.unique().dropna()) <= set(levels):
        return column
    codes, distinct = pd.factorize(column)
    spelled = [known.get(key(text), None if is_gap(text) else text) for text in distinct]
    return pd.Series(pd.array(spelled, dtype="str").take(codes, allow_fill=True), column.index)
