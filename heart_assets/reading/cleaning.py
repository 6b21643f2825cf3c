"""From rows as read to rows with an outcome, and a role for every column."""

import difflib
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.errors import InputError, StudyError
from heart_assets.reading.cells import (
    as_text,
    holds_numbers,
    holds_text,
    is_number,
    key,
    listing,
    retyped,
    split_numbers,
    unify_levels,
    without_signs,
)
from heart_assets.reading.codes import as_codes, cells_among, holds_codes, na_cells, with_labelled
from heart_assets.reading.columns import PAIR, RoleGuesser, describe
from heart_assets.reading.labelling import (
    UnclearOutcome,
    doubtful_outcomes,
    encode_outcome,
    lone_outcomes,
)
from heart_assets.reading.personal import is_sentence, personal_role, quoted, stray_notes
from heart_assets.reading.redcap import one_row_per_record
from heart_assets.reading.settings import setting
from heart_assets.reading.source import (
    MAX_LEVELS,
    PREDICTOR_ROLES,
    CleanTable,
    ColumnRole,
    Note,
    Role,
    SourceTable,
    with_role,
)
from heart_assets.reading.timing import UnclearCompeting, label_endings, with_times
from heart_assets.study import Study

# A word that tells something of the value, which "missing" would lose.
_MEASURED = r"(?i)[\d<>≤≥]|high|low|neg|trace|detect|inf|\b(u?lo[dq]|lloq|bdl|bql)\b"
_RANGE = r"(\d+(?:\.\d+)?) ?[-–] ?(\d+(?:\.\d+)?) ?%?"
_DECLARED: dict[str, tuple[Role, str]] = {
    "outcome": ("outcome", ""),
    "time": ("time", ""),
    "id": ("id", "a patient's rows stay on one side of every split"),
    "site": ("site", ""),
    "date": ("date", "when the row was recorded; not a predictor"),
    "comparators": ("comparator", "an existing score, set beside the models"),
    "exclude": ("excluded", "listed under `exclude`"),
    "numeric": ("numeric", ""),
    "categorical": ("categorical", ""),
}


class StrayError(InputError):
    """`problem` is the message without its advice, and `settings` are the keys that would help."""

    def __init__(self, problem: str, advice: str, settings: list[str]) -> None:
        super().__init__(f"{problem} {advice}")
        self.problem, self.settings = problem, settings


@dataclass(frozen=True)
class Stray:
    """The cells of a number column that hold something else."""

    column: str
    rows: np.ndarray
    words: list[str]

    @classmethod
    def split(cls, column: pd.Series) -> "tuple[pd.Series, Stray | None]":
        """The column's numbers, and what else it holds."""
        numbers, is_word = split_numbers(without_signs(column)[0])
        if not is_word.any():
            return numbers, None
        words = column[is_word].astype("str").unique().tolist()
        return numbers, cls(str(column.name), np.flatnonzero(is_word), words)

    def explain(self, source: SourceTable) -> str:
        first = self.words[0]
        if "," in first and is_number(first):
            problem = "has a comma that could mark decimals or thousands"
        elif (ends := re.fullmatch(_RANGE, first)) and float(ends[1]) < float(ends[2]):
            problem = "is a range, in a column of numbers"
        elif re.fullmatch(PAIR, first):
            problem = "is two numbers, and each needs a column of its own"
        elif re.fullmatch(r"[\d.]+ ?%", first):
            problem = "is a percentage, and other cells are shares of 1"
        else:
            problem = "is not a number, in a column of numbers"
        lines = ", ".join(str(line) for line in source.line[self.rows[1:6]])
        more = f" ({len(self.rows):,} such cells; next in line {lines})" if lines else ""
        return (
            f"{source.where(self.rows[0])}, column {self.column!r}: "
            f"{quoted(first)} {problem}{more}."
        )


def clean(source: SourceTable, study: Study) -> CleanTable:
    declared = _declared_roles(source, study)
    gaps: dict[str, list[Any]] = {
        named_column(source, study, "missing", name): list(codes)
        for name, codes in study.data.missing.items()
    }
    # New patients may come with either the codes or their labels.
    gaps = {
        name: list(dict.fromkeys([*codes, *with_labelled(source, name, codes)]))
        for name, codes in gaps.items()
    }
    (outcome_name,) = with_role(declared, "outcome")
    source = one_row_per_record(without_gaps(source, gaps), with_role(declared, "outcome", "time"))
    for name in with_role(declared, "outcome", "time"):
        _require_in_every_file(source, name, declared[name].role)
    column = unify_levels(source.frame[outcome_name])
    positive = study.data.positive and with_labelled(source, outcome_name, study.data.positive)
    competing = with_labelled(source, outcome_name, study.data.competing)
    try:
        labelling = label_endings(column, positive, competing)
    except UnclearCompeting as error:
        raise StudyError(f"{study.locate('data', 'competing')}: data.competing: {error}") from None
    except UnclearOutcome as error:
        lines = " or ".join(f"`{setting('positive', values)}`" for values in error.choices)
        advice = f" Say under [data] what marks the event, such as {lines}." if lines else ""
        entry = "positive" if lines else "outcome"
        raise UnclearOutcome(
            f"{study.locate('data', entry)}: data.{entry}: {error}"
            f"{lone_outcomes(source, column)}{advice}"
        ) from None
    doubts = doubtful_outcomes(source, column, labelling, bool(study.data.time))
    source = replace(source, notes=(*source.notes, *doubts))
    outcome = encode_outcome(column, labelling)
    known = np.flatnonzero(~np.isnan(outcome))
    if len(known) < len(outcome):
        source = source.take(known)
    labelled = len(known)
    for name in with_role(declared, "time"):
        source, timed = with_times(source, name)
        known = known[timed]
        declared[name] = ColumnRole("time", describe(source.frame[name], "numeric"))
    rest = [value for value in labelling.negative if value not in labelling.competing]
    others = describe(column[column.isin(rest)], "outcome") if len(rest) > 1 else listing(rest)
    detail = f"event: {listing(labelling.positive)}"
    detail += f"; competing: {listing(labelling.competing)}" * bool(labelling.competing)
    detail += f"; {'censored' if study.data.time else 'no event'}: {others}" * bool(rest)
    declared[outcome_name] = ColumnRole("outcome", detail)
    keep = [named_column(source, study, "keep", name) for name in study.data.keep]
    source, roles, strays = assign_roles(source, declared, keep)
    if strays:
        raise _stray_error(strays[0], source, study)
    _check_roles(source, roles, study)
    events, unlabelled = outcome[known].astype(np.int64), len(outcome) - labelled
    return CleanTable(source, roles, events, labelling, unlabelled, gaps, labelled - len(known))


def assign_roles(
    source: SourceTable, declared: dict[str, ColumnRole], keep: list[str]
) -> tuple[SourceTable, dict[str, ColumnRole], list[Stray]]:
    """Each column in the form that its role needs. Stray words become missing, and are listed."""
    frame, notes = source.frame.copy(deep=False), list(source.notes)
    for name, column in source.frame.items():
        role = declared[name].role if name in declared else None
        if holds_text(column) and (role in ("id", "site") or column.nunique() <= 10 * MAX_LEVELS):
            # Rows without an outcome may have held the column's only words.
            frame[name] = retyped(unify_levels(column))
        if name in keep and holds_text(frame[name]) and not split_numbers(column)[0].count():
            frame[name] = unify_levels(frame[name].fillna(na_cells(source, name)))
    source = replace(source, frame=frame.copy(deep=False))
    guesser, roles, strays = (
        RoleGuesser(source, next(iter(with_role(declared, "id")), None)),
        {},
        [],
    )
    for name in frame:
        found = declared.get(name) or guesser.role(name, name in keep)
        if found.role in ("numeric", "comparator"):
            notes += _limit_notes(source, name)
            frame[name], stray = Stray.split(frame[name])
            strays += [stray] if stray else []
        elif found.role in ("id", "identifier"):
            frame[name] = as_codes(source, name)
        elif found.role in ("categorical", "site"):
            notes += _na_notes(source, name)
            if name in declared or holds_text(frame[name]) or holds_codes(source, name):
                frame[name] = as_codes(source, name)
            if not holds_numbers(frame[name]):
                frame[name] = as_text(frame[name])
            if name not in (*keep, *declared) and holds_text(frame[name]):
                frame[name], left_out = _without_notes(frame[name], source)
                notes += left_out
        roles[name] = ColumnRole(found.role, found.detail or describe(frame[name], found.role))
    return replace(source, frame=frame, spellings={}, notes=tuple(notes)), roles, strays


def without_gaps(source: SourceTable, gaps: dict[str, list[Any]]) -> SourceTable:
    """These codes as missing values, in those of the columns that the table has."""
    frame = source.frame.copy(deep=False)
    for name, codes in gaps.items():
        if found := source.find(name):
            frame[found] = retyped(frame[found].mask(cells_among(source, found, codes)))
    return replace(source, frame=frame)


def absent_column(source: SourceTable, name: str) -> str:
    """Says that a column is not there, and what is."""
    keys = {key(column): column for column in source.frame}
    close = difflib.get_close_matches(key(name), keys, 1)
    hint = f" Did you mean {keys[close[0]]!r}?" if close else ""
    first = source.frame.iloc[:200, 0] if len(keys) else pd.Series()
    if len(keys) == 1 and re.search("[,;\t]", str(first.name)):
        hint = " Each row is in one cell: split it, as with a spreadsheet's Text to Columns."
    elif key(name) in map(key, first):
        hint = " It heads a row: transpose the table, so that each patient is a row."
    return (
        f"{source.name} has no column {name!r}.{hint} Its columns are {listing(source.frame, 30)}."
    )


def named_column(source: SourceTable, study: Study, entry: str, name: str) -> str:
    found = source.find(name)
    if found is None:
        section = "evaluation" if entry == "subgroups" else "data"
        raise StudyError(
            f"{study.locate(section, entry)}: {section}.{entry}: {absent_column(source, name)}"
        )
    return found


def _declared_roles(source: SourceTable, study: Study) -> dict[str, ColumnRole]:
    roles: dict[str, ColumnRole] = {}
    entries: dict[str, str] = {}
    for entry, (role, detail) in _DECLARED.items():
        value = getattr(study.data, entry)
        for name in [value] if isinstance(value, str) else value or []:
            column = named_column(source, study, entry, name)
            earlier = entries.setdefault(column, entry)
            if earlier == entry:
                roles[column] = ColumnRole(role, detail)
            # Excluding a column overrides its kind, so that one added line settles a leak.
            elif earlier != "exclude" and not (entry == "exclude" and earlier in ("id", "site")):
                raise StudyError(
                    f"{study.locate('data', entry)}: data.{entry}: {column!r} is already "
                    f"named under `{earlier}`, and a column has one role."
                )
    for score in study.scores.values():
        if found := score.column and source.find(score.column):
            roles.setdefault(found, ColumnRole(*_DECLARED["comparators"]))
    return roles


def _require_in_every_file(source: SourceTable, name: str, role: str) -> None:
    recorded = np.bincount(source.file_index, source.frame[name].notna(), len(source.files))
    for file, count in zip(source.files, recorded, strict=True):
        if not count:
            raise InputError(
                f"{file}: the {role} {name!r} is absent or empty, so none of the file's rows "
                "could be used. Files are merged by column name."
            )
    for place, own in source.frame[name].groupby(source.file_index) if role == "outcome" else []:
        empty = int(own.isna().sum())
        if len(source.files) > 1 and own.nunique() == 1 and empty >= max(10, 0.3 * len(own)):
            raise InputError(
                f"{source.files[place]}: the outcome {name!r} has one value, and is empty in "
                f"{empty:,} of {len(own):,} rows. If empty means no event, fill it in; otherwise "
                "delete those rows."
            )


def _limit_notes(source: SourceTable, name: str) -> list[Note]:
    rows = np.flatnonzero(without_signs(source.frame[name])[1])
    if not len(rows):
        return []
    limits = listing(source.frame[name].iloc[rows].unique(), 5)
    message = f"{name!r} is beyond a limit of measurement in {len(rows):,} of its cells: {limits}."
    action = "Read as the limit itself, also in new patients."
    where = source.where(rows[0])
    return [Note("detection_limit", "warning", message, action, name, len(rows), where)]


def _without_notes(column: pd.Series, source: SourceTable) -> tuple[pd.Series, list[Note]]:
    """As a level, a note would be printed in the model's equation."""
    marked, name = stray_notes(column), str(column.name)
    if not (count := int(marked.sum())):
        return column, []
    message = f"{name!r} holds a note in place of a level in {count:,} of its cells."
    action = "Read as missing. `keep` makes each a level."
    where = source.where(int(marked.argmax()))
    note = Note("stray_notes", "warning", message, action, name, count, where)
    return retyped(column.mask(marked)), [note]


def _na_notes(source: SourceTable, name: str) -> list[Note]:
    """Beside other abbreviations, NA may be one too: North America, or noradrenaline."""
    if name not in source.spellings or not holds_text(column := source.frame[name]):
        return []
    rows = np.flatnonzero(na_cells(source, name) == "NA")
    if not len(rows) or not column.drop_duplicates().str.fullmatch("[A-HJ-UW-Z][A-Z]{1,3}").any():
        return []
    message = f"{name!r} holds 'NA' in {len(rows):,} of its cells, beside other abbreviations."
    action = "Read as missing. `keep` makes it a level."
    return [Note("na_level", "warning", message, action, name, len(rows), source.where(rows[0]))]


def _stray_error(stray: Stray, source: SourceTable, study: Study) -> StrayError:
    """Advises nothing that would turn measurements into missing values, or into many levels."""
    data, name = study.data, stray.column
    words = [word for word in stray.words[:100] if not is_sentence(word)]
    settings: dict[str, Any] = {}
    # Several words in many cells are another spelling of the values, as I and II are of 1 and 2.
    levels = len(words) > 1 and len(stray.rows) > 0.3 * len(source.frame)
    if words and not levels and not any(re.search(_MEASURED, w) for w in words):
        settings["missing"] = data.missing | {name: [*data.missing.get(name, []), *words[:5]]}
    if len(words) == len(stray.words) and len(words) + source.frame[name].nunique() <= 20:
        settings["categorical"] = [*data.categorical, name]
    settings["exclude"] = [*data.exclude, name]
    lines = " or ".join(f"`{setting(entry, value)}`" for entry, value in settings.items())
    advice = f"Correct it, or write under [data] in {study.locate('data', 'missing')}: {lines}."
    return StrayError(stray.explain(source), advice, list(settings))


def _check_roles(source: SourceTable, roles: dict[str, ColumnRole], study: Study) -> None:
    for name in with_role(roles, "categorical", "site"):
        if (levels := source.frame[name].nunique()) > MAX_LEVELS:
            raise InputError(
                f"{source.name}, column {name!r}: {levels:,} levels, and the limit is "
                f"{MAX_LEVELS:,}. Merge them, or leave the column out."
            )
    for name in study.evaluation.subgroups or []:
        column = source.frame[named_column(source, study, "subgroups", name)]
        predictor = roles[str(column.name)].role in (*PREDICTOR_ROLES, "site")
        if not predictor and (personal := personal_role(column, column.value_counts())):
            raise StudyError(
                f"{study.locate('evaluation', 'subgroups')}: evaluation.subgroups: {name!r} "
                f"holds {personal.detail}, which no report shows."
            )
    if study.fits_models and not with_role(roles, *PREDICTOR_ROLES, "comparator"):
        taken = "; ".join(f"{name!r}: {column.role}" for name, column in list(roles.items())[:20])
        raise StudyError(
            f"{study.locate('data', 'keep')}: no column of {source.name} is left to predict from "
            f"({taken}). Name predictors under `keep` if they were taken for something else."
        )
