"""Which values of an outcome column mark the event. What is unclear is asked, never guessed."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.errors import StudyError
from heart_assets.reading.cells import ANSWERS, is_among, is_gap, key, level_keys, listing
from heart_assets.reading.columns import levels_of
from heart_assets.reading.personal import FEWEST_SHOWN, is_sentence, personal_role
from heart_assets.reading.source import Labelling, Note, SourceTable

_YES, _NO = ({name, *words} for name, words in ANSWERS.items())
_CLEAR_PAIRS = (
    (_YES, _NO),
    ({"positive", "pos", "+"}, {"negative", "neg", "-"}),
    ({"present", "presence"}, {"absent", "absence"}),
    ({"dead", "died", "death", "deceased", "expired"}, {"alive", "survived", "living"}),
    ({"disease", "diseased", "sick"}, {"nodisease", "healthy"}),
    ({"event"}, {"noevent"}),
    ({"case"}, {"control"}),
)
_NOT_FOLLOWED = r"\b(lost|lt?fu|withdr[ae]w\w*|pending|unsure|unclear)\b"
_UNRECORDED_CODES = (-999.0, -99.0, -9.0, -1.0, 9.0, 99.0, 999.0, 9999.0)


class UnclearOutcome(StudyError):
    """The caller adds how to name the positive values: by an option, or in the study file."""

    def __init__(self, message: str, values: Sequence[Any] = ()) -> None:
        super().__init__(message)
        # Examples of what could be named; none if no choice would help.
        self.choices = [list(values[1:9]), list(values[:1])] if values else []


def label_outcome(
    column: pd.Series, positive: Sequence[Any] | None, rivals: Sequence[Any] = ()
) -> Labelling:
    """`rivals` are the values that the study names as competing events."""
    if column.dtype.kind == "M":
        raise UnclearOutcome(f"{column.name!r} holds dates, not an outcome with two classes.")
    counts = column.value_counts()
    # Two classes are an outcome whatever the heading, and so are classes that the study names.
    classes = len(counts) == 2 and counts.min() >= FEWEST_SHOWN
    personal = None if classes else personal_role(column, counts)
    if personal and not is_among(column, positive or []).any():
        raise UnclearOutcome(f"{column.name!r} holds {personal.detail}, not an outcome.")
    values = levels_of(column)
    distinct = pd.Series(values, dtype=column.dtype)
    # The column may have kept a synonym of the value that the study names.
    meaning = level_keys([*values[:100], *(positive or [])])
    synonyms = {meaning[value]: value for value in values[:100]}
    if positive is not None:
        positive = [synonyms.get(meaning[value], value) for value in positive]
    named = distinct[is_among(distinct, positive or [])].tolist()
    unrecorded = [value for value in _unrecorded(values) if value not in named]
    recorded = [value for value in values if value not in unrecorded]
    rare = counts.index[counts < FEWEST_SHOWN]
    notes = {value for value in rare if isinstance(value, str) and is_sentence(value)}
    shown = [value for value in values if value not in notes]
    held = filter(None, (listing(shown, 12), "notes" * bool(notes)))
    holds = f"The outcome {column.name!r} holds {' and '.join(held) or 'no values'}"
    choices = [value for value in recorded if value not in notes]
    if len(recorded) < 2:
        advice = " If its empty cells mean no event, fill them in." * column.hasnans
        raise UnclearOutcome(f"{holds}: a study needs patients with and without the event.{advice}")
    if odd := [value for value in _odd_numbers(counts[recorded]) if value not in (*named, *rivals)]:
        raise UnclearOutcome(
            f"{holds}, and {listing(odd)} can be no class. Delete any row of totals or means, and "
            "list any code under `missing`."
        )
    if positive is None:
        named = _clear_positives(recorded)
        if not named:
            raise UnclearOutcome(
                f"{holds}, and it is not clear which of them mark the event.", choices
            )
    elif absent := [value for value in positive if not is_among(distinct, [value]).any()]:
        raise UnclearOutcome(f"{holds}, but not {listing(absent)}.", choices)
    chosen = set(named)
    negative = [value for value in recorded if value not in chosen]
    if not named or not negative:
        raise UnclearOutcome(
            f"{holds}: some of them must mark the event, and some must not.", choices
        )
    for family in chain(*_CLEAR_PAIRS):
        same = [value for value in negative if key(value) in family and value not in rivals]
        if same and any(key(value) in family for value in named):
            raise UnclearOutcome(
                f"{holds}, and {listing(same)} would not count as the event.", choices
            )
    return Labelling(named, negative, unrecorded)


def doubtful_outcomes(
    source: SourceTable, column: pd.Series, labelling: Labelling, timed: bool
) -> list[Note]:
    """Words that count as no event, but may be slips of the pen, or say that nobody knows."""
    counts = column.value_counts()
    words = [v for v in labelling.negative if isinstance(v, str) and v not in labelling.competing]
    doubtful = [
        word
        for word in words
        if counts[word] < 3 or (not timed and re.search(_NOT_FOLLOWED, word, re.IGNORECASE))
    ]
    if len(doubtful) in (0, len(words)):
        return []
    rows = np.flatnonzero(column.isin(doubtful))
    message = (
        f"The outcome {column.name!r} has a rare spelling, or says that follow-up is incomplete, "
        f"in {len(rows):,} of its cells."
    )
    action = (
        f"Counted as {'censored' if timed else 'no event'}. Correct them, or list the values under "
        "`missing` to leave the rows out."
    )
    place = (str(column.name), len(rows), source.where(rows[0]))
    return [Note("doubtful_outcome", "warning", message, action, *place)]


def lone_outcomes(source: SourceTable, column: pd.Series) -> str:
    """A sentence on the few rows whose value is all that keeps the outcome from two classes."""
    counts = column.value_counts()
    rows = np.flatnonzero(column.isin(counts.index[2:]))
    if not 0 < len(rows) <= 5 or counts.iloc[1] < 10:
        return ""
    places = "; ".join(source.where(row) for row in rows.tolist())
    return f" All rows but a few hold one of two values: first check {places}."


def encode_outcome(column: pd.Series, labelling: Labelling) -> np.ndarray:
    """1, 0, or NaN for a gap and for a value that the labelling does not know."""
    values = levels_of(column)[:100]
    meaning = level_keys([*values, *labelling.positive, *labelling.negative])

    def holds(named: list[Any]) -> np.ndarray:
        meant = {meaning[value] for value in named}
        return is_among(column, [*named, *(value for value in values if meaning[value] in meant)])

    return np.select([holds(labelling.positive), holds(labelling.negative)], [1.0, 0.0], np.nan)


def clearly_marks_event(value: Any) -> bool:
    """Whether a study without `positive` would take this value for the event."""
    return any(key(value) in yes for yes, _ in _CLEAR_PAIRS)


def _unrecorded(values: list[Any]) -> list[Any]:
    """Such as "unknown" beside yes and no, or 9 beside 0 and 1."""
    words = [v for v in values if isinstance(v, str) and is_gap(v) and "+" not in values]
    rest = [value for value in values if value not in _UNRECORDED_CODES]
    return words or ([v for v in values if v not in rest] if rest in ([0, 1], [1, 2]) else [])


def _odd_numbers(counts: pd.Series) -> list[Any]:
    """A few sums or shares beside two whole classes, which `positive` would count as no event."""
    counts = counts.sort_values(ascending=False)
    if counts.index.dtype.kind != "f" or counts.iloc[1] < 10 or counts.iloc[2:].sum() > 5:
        return []
    classes = counts.index[:2]
    far = [value for value in counts.index[2:] if value % 1 or value > classes.max() + 8]
    return [] if (classes % 1).any() else sorted(far)


def _clear_positives(values: list[Any]) -> list[Any]:
    keys = {key(value) for value in values}
    for yes, no in _CLEAR_PAIRS:
        if keys <= yes | no and keys & yes and keys & no:
            return [value for value in values if key(value) in yes]
    return []
