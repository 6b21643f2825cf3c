"""The time column of a time-to-event study, and the values that mark a competing event."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.errors import InputError, StudyError
from heart_assets.reading.cells import is_among, label, listing, split_numbers
from heart_assets.reading.columns import levels_of
from heart_assets.reading.labelling import encode_outcome, label_outcome
from heart_assets.reading.personal import quoted
from heart_assets.reading.source import Labelling, Note, SourceTable
from heart_assets.science.statistics.follow_up import CENSORED, COMPETING, EVENT, FollowUp
from heart_assets.study import Study


class UnclearCompeting(StudyError):
    """The caller adds where the competing values were named."""


def label_endings(
    column: pd.Series, positive: Sequence[Any] | None, competing: Sequence[Any]
) -> Labelling:
    """As `label_outcome`. The competing values are among the negative ones."""
    if not competing:
        return label_outcome(column, positive)
    if absent := [value for value in competing if not is_among(column, [value]).any()]:
        raise UnclearCompeting(f"the outcome {column.name!r} never holds {listing(absent)}.")
    competes = is_among(column, competing)
    rivals = levels_of(column[competes])
    positive = positive or label_outcome(column[~competes], None).positive
    labelling = label_outcome(column, positive, rivals)
    if both := [value for value in rivals if value in labelling.positive]:
        raise UnclearCompeting(f"{listing(both)} cannot mark both the event and a competing one.")
    return replace(
        labelling,
        negative=list(dict.fromkeys([*labelling.negative, *rivals])),
        unrecorded=[value for value in labelling.unrecorded if value not in rivals],
        competing=rivals,
    )


def with_times(source: SourceTable, name: str) -> tuple[SourceTable, np.ndarray]:
    """The rows that have a time, with that column as numbers, and which rows those are."""
    column = source.frame[name]
    if column.dtype.kind == "M":
        raise InputError(
            f"{source.name}, column {name!r}: it holds dates. Give the time from each patient's "
            "start to their event or last contact, such as in days."
        )
    times, is_word = split_numbers(column)
    for wrong, problem in (
        (is_word | np.isinf(times), "is not a number, such as the days of follow-up"),
        (times < 0, "is negative, and follow-up cannot end before it starts"),
    ):
        if len(rows := np.flatnonzero(wrong)):
            value = column.iloc[rows[0]]
            raise InputError(
                f"{source.where(rows[0])}, column {name!r}: the time "
                f"{quoted(value) if isinstance(value, str) else label(value)} {problem} "
                f"({len(rows):,} such cells). Correct it, or list it under `missing`."
            )
    if not times.count():
        raise InputError(f"{source.name}, column {name!r}: no row with an outcome has a time.")
    notes = []
    for kind, marked, fact, action in (
        (
            "missing_time",
            times.isna(),
            "has no value",
            "Those rows are left out, which biases the risks if they differ from the rest.",
        ),
        (
            "zero_time",
            times == 0,
            "is 0",
            "Kept. An event at 0 counts, so remove the patients who had it before the start.",
        ),
    ):
        if len(rows := np.flatnonzero(marked)):
            message = f"The time {name!r} {fact} in {len(rows):,} of {len(times):,} rows."
            where = source.where(rows[0])
            notes.append(Note(kind, "warning", message, action, name, len(rows), where))
    frame = source.frame.copy(deep=False)
    frame[name] = times
    timed = np.flatnonzero(times.notna())
    return replace(source, frame=frame, notes=(*source.notes, *notes)).take(timed), timed


def read_follow_up(study: Study, source: SourceTable, labelling: Labelling) -> FollowUp | None:
    """Of rows that all have an outcome and a time. None if the study has no time column."""
    if study.data.time is None:
        return None
    ending, time = (source.frame[source.find(n)] for n in (study.data.outcome, study.data.time))
    competes = encode_outcome(ending, Labelling(labelling.competing, [], [])) == 1
    status = np.select(
        [encode_outcome(ending, labelling) == 1, competes], [EVENT, COMPETING], CENSORED
    )
    horizons = tuple(map(float, study.data.horizon))
    return FollowUp(time.to_numpy(np.float64), status, horizons, bool(labelling.competing))
