"""REDCap exports: the status of forms, and records with a row for each event or repeat."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from heart_assets.errors import InputError
from heart_assets.reading.cells import as_text, key, listing, unify_levels, words_of
from heart_assets.reading.source import ColumnRole, Note, SourceTable

_EVENT = ("redcap_event_name", "Event Name")
_INSTRUMENT = ("redcap_repeat_instrument", "Repeat Instrument")
_INSTANCE = ("redcap_repeat_instance", "Repeat Instance")
_LAYOUT = set(map(key, (*_EVENT, *_INSTRUMENT, *_INSTANCE)))
_STATUSES = {"incomplete", "unverified", "complete"}
_BASELINE = r"(?i)^(baseline|enrol|screening)"
_ARM = r"(?i)[_(]arm[_ ](\d+)"


def redcap_role(source: SourceTable, name: str, counts: pd.Series) -> ColumnRole | None:
    """The role of a column that REDCap adds to an export. `counts` are its values'."""
    if key(name) in _LAYOUT and _is_export(source.frame):
        return ColumnRole("excluded", "REDCap's layout of events and repeats")
    if not re.fullmatch(r"(?i)complete\?( \(\d+\))?|.+_complete", name):
        return None
    values, export = {key(value) for value in counts.index[:4]}, _is_export(source.frame)
    # 2 is Complete, so 0 and 1 alone more often answer a question such as "resection complete".
    coded = values <= {"0", "1", "2"} and ("2" in values or export)
    worded = values <= _STATUSES and ("?" in name or "unverified" in values or export)
    return ColumnRole("excluded", "the status of a REDCap form") if coded or worded else None


def layout_columns(names: Collection[str]) -> list[str]:
    """Those with which an export tells a record's rows apart. None in any other table."""
    return [name for name in names if key(name) in _LAYOUT and _is_export(names)]


def one_row_per_record(source: SourceTable, endings: Sequence[str]) -> SourceTable:
    """Joins a record's rows, where its events or instruments fill different columns.

    Predictors come from baseline alone, and the `endings`, which are the outcome and its time,
    from whichever row has them.
    """
    if not (layout := layout_columns(list(source.frame))):
        return source
    event, instrument, instance = (_text(source, n) for n in (_EVENT, _INSTRUMENT, _INSTANCE))
    parts = event + "\n" + instrument
    frame, ids = source.frame, str(source.frame.columns[0])
    filled = frame.drop(columns=layout).notna().groupby(parts).any()
    if (filled.all() | ~filled.any()).all() or ids in layout:
        return source  # whole visits, each with its outcome
    names = as_text(frame[ids])
    names = source.spellings[ids].fillna(names) if ids in source.spellings else names
    record = names.groupby([source.file_index, names], sort=False, dropna=False).ngroup()
    leaders = np.flatnonzero(~record.duplicated())
    baseline = _baseline_events(event, leaders)
    repeat = pd.to_numeric(instance, errors="coerce").fillna(0)
    earliest = repeat == repeat.groupby([record, parts]).transform("min")
    usable = (event.isin(baseline) & earliest).to_numpy()
    for name in endings:
        _require_one_outcome(source, name, record)

    def first_rows(name: str) -> np.ndarray:
        """For each record, the row that gives this column its value, or -1."""
        rows = np.flatnonzero(frame[name].notna() & (usable | (name in (ids, *endings))))
        found = np.full(len(leaders), -1)
        found[record.to_numpy()[rows[::-1]]] = rows[::-1]
        return found

    rows = {name: first_rows(name) for name in frame if name not in layout}

    def joined(column: pd.Series, name: str) -> pd.Series:
        return pd.Series(column.array.take(rows[name], allow_fill=True))

    later = [name for name in rows if (rows[name] < 0).all() and frame[name].notna().any()]
    repeated = [name for name in rows if frame[name][usable & (repeat > 0)].notna().any()]
    repeated = [name for name in repeated if name not in (ids, *endings)]
    action = "One row for each record."
    if event.nunique() > 1:
        action += f" Predictors come from {listing(baseline)} alone"
        action += ", the outcome from any event." if endings else "."
    if later:
        action += f" Recorded only later, and so left empty: {listing(later)}."
    if repeated:
        action += (
            f" From the first repeat of a form: {listing(repeated)}. Exclude any that was not "
            "known at baseline."
        )
    message = (
        f"{source.name} is a REDCap export with {len(frame):,} rows of {len(leaders):,} records."
    )
    # A record stands at its first row of baseline.
    order = np.argsort(~usable, kind="stable")
    first = order[np.unique(record.to_numpy()[order], return_index=True)[1]]
    return replace(
        source.take(first),
        frame=pd.DataFrame({name: joined(frame[name], name) for name in rows}),
        spellings={n: joined(cells, n) for n, cells in source.spellings.items() if n in rows},
        notes=(*source.notes, Note("redcap_records", "warning", message, action, None, len(frame))),
    )


def _is_export(names: Collection[str]) -> bool:
    return any(
        re.search(r"^redcap_|___\w+$|^Complete\?|\(choice=|^Repeat Instrument$", name)
        or words_of(name) == "record id"
        for name in names
    )


def _text(source: SourceTable, names: tuple[str, ...]) -> pd.Series:
    found = next(filter(None, map(source.find, names)), None)
    if found is None:
        return pd.Series("", source.frame.index, dtype="str")
    return as_text(source.frame[found]).fillna("")


def _baseline_events(event: pd.Series, leaders: np.ndarray) -> list[str]:
    """In each arm: the events named as baseline, or else the one that most records start with."""
    found: list[str] = []
    for _, events in event.groupby(event.str.extract(_ARM)[0].fillna("")):
        named = [name for name in events.unique() if re.match(_BASELINE, name)]
        starts = events[events.index.isin(leaders)]
        found += named or starts.mode().tolist()[:1]
    return found


def _require_one_outcome(source: SourceTable, outcome: str, record: pd.Series) -> None:
    values = unify_levels(source.frame[outcome])
    differs = values.notna() & (values != values.groupby(record).transform("first"))
    if differs.any():
        raise InputError(
            f"{source.where(int(differs.argmax()))}, column {outcome!r}: this REDCap export has a "
            "row for each event or repeat of a record, and this record's outcome differs between "
            "them. Export the baseline and the one event that decides the outcome."
        )
