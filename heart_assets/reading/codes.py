"""Codes, which are text although they look like numbers: 0389, 250.10, a label's code, NA."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.reading.cells import (
    arrow_text,
    as_text,
    holds_numbers,
    holds_text,
    is_among,
    key,
    matches,
    number_key,
    plain_words,
    retyped,
    split_numbers,
    words_of,
)
from heart_assets.reading.source import SourceTable, ValueLabels

_CODE = r"0\d[\d.]*|\d+\.\d*0"
_RANK = "(primary|main|principale?|secondary|discharge|admission|admitting|final|haupt|neben)"
_CODE_HEADING = (
    rf"(.* )?((icd|cie|cid|cim) ?(9|10|11|o)( ?cm)?|drg|cpt|snomed|code|codigo)( ?{_RANK})?( ?\d+)?"
    rf"|icd|({_RANK} ?)?(dx|diag|diagnos(is|e|i|tico?))( {_RANK})?( ?\d+)?"
)
_MEASURE_HEADING = (
    r"\b(age|weight|height|bmi|[sd]?bp|systolic|diastolic|pulse|hr|rate|chol\w*|glucose|score"
    r"|years?|months|weeks|days|hours?|minutes|kg|cm|mg|mmhg|trestbps|thalach)\b"
)


def names_measure(name: str) -> bool:
    return re.search(_MEASURE_HEADING, words_of(name)) is not None


def holds_codes(source: SourceTable, name: str) -> bool:
    """Whether a column's numbers are codes: by its heading, leading zeros, or codes like V45.81."""
    column, words = source.frame[name], plain_words(name)
    if re.fullmatch(_CODE_HEADING, words):
        return True
    # Fixed-width exports pad measurements with zeros too.
    if names_measure(name):
        return False
    enough = max(2, 0.02 * column.count())
    if name in source.spellings:
        padded = matches(arrow_text(source.spellings[name]), r"0\d[\d.]*").to_numpy(False)
        if padded.any() and column[padded].count() >= enough:
            return True
    if not holds_text(column):
        return False
    counts = column.value_counts()
    return counts[counts.index.str.fullmatch(r"[A-Z]\d{2,4}(\.\d+)?")].sum() >= enough


def as_codes(source: SourceTable, name: str) -> pd.Series:
    """The column with its numbers as written, where that says more than the number does."""
    column, text = source.frame[name], _as_written(source, name)
    # 1.0 is how some programs write 1.
    if text is None or not text.drop_duplicates().str.contains(r"^0\d|\.\d*[1-9]").any():
        return column
    plain = as_text(column)
    pairs = pd.DataFrame({"plain": plain, "file": source.file_index, "text": text})
    pairs = pairs.dropna().drop_duplicates()
    if pairs.duplicated(["plain", "file"]).any():
        return text
    # No file tells 007 from 7, so one of them has lost its zeros, as in a spreadsheet.
    longest = pairs.sort_values("text", key=lambda texts: texts.str.len())
    return plain.map(dict(zip(longest["plain"], longest["text"], strict=True))).astype("str")


def na_cells(source: SourceTable, name: str) -> pd.Series:
    """The cells that say NA or N/A in a column of words, and NaN elsewhere."""
    column, spelled = source.frame[name], source.spellings.get(name)
    if spelled is None:
        return pd.Series(index=column.index, dtype="str")
    return spelled.where(column.isna() & spelled.str.fullmatch("(?i)n/?a"))


def with_labels(column: pd.Series, labels: ValueLabels) -> pd.Series:
    """Each code as its label. A code without one stays."""
    text = as_text(column)
    return text.map(dict(labels)).astype("str").fillna(text)


def with_labelled(source: SourceTable, name: str, values: Iterable[Any]) -> list[Any]:
    """These values as the column holds them: a code as its label, or a label as its code."""
    pairs, found = source.value_labels.get(name, []), []
    for value in values:
        if not pairs or is_among(source.frame[name], [value]).any():
            own = []
        elif holds_numbers(source.frame[name]):
            own = [code for code, text in pairs if key(text) == key(value)]
        else:
            own = [text for code, text in pairs if key(code) == number_key(value)]
        found += own or [value]
    return list(dict.fromkeys(found))


def cells_among(source: SourceTable, name: str, values: Sequence[Any]) -> np.ndarray:
    """Which cells hold one of these values, as a code or as its label."""
    coded = any(isinstance(value, str) and re.fullmatch(_CODE, value) for value in values)
    column = as_codes(source, name) if coded else source.frame[name]
    return is_among(column, with_labelled(source, name, values))


def spelled_as(source: SourceTable, levels: Mapping[str, Sequence[Any] | None]) -> SourceTable:
    """New patients' codes and labels as training took them. `levels` are None for numbers."""
    frame = source.frame.copy(deep=False)
    for wanted, known in levels.items():
        if (name := source.find(wanted)) is None:
            continue
        labels = source.value_labels.get(name, [])
        if known and isinstance(known[0], str):
            frame[name] = _as_levels(source, name, known)
        elif labels and holds_text(frame[name]):
            frame[name] = retyped(with_labels(frame[name], [pair[::-1] for pair in labels]))
    return replace(source, frame=frame)


def _as_written(source: SourceTable, name: str) -> pd.Series | None:
    if name not in source.spellings:
        return None
    column, spelled = source.frame[name], source.spellings[name]
    spelled = spelled.where(spelled.str.fullmatch(_CODE) & split_numbers(column)[0].notna())
    return spelled.fillna(as_text(column)).rename(name) if spelled.count() else None


def _as_levels(source: SourceTable, name: str, levels: Sequence[str]) -> pd.Series:
    column, keys = source.frame[name], {key(level) for level in levels}
    labels = [pair for pair in source.value_labels.get(name, []) if key(pair[1]) in keys]
    if labels and holds_numbers(column):
        column = with_labels(column, labels)
    by_number = {number_key(level): level for level in levels if number_key(level) != key(level)}
    if len({number_key(level) for level in levels}) < len(keys):
        text = _as_written(source, name)
        column = column if text is None else text
    elif by_number:
        column = with_labels(column, list(by_number.items()))
    return as_text(column).fillna(na_cells(source, name)) if keys & {"na", "n/a"} else column
