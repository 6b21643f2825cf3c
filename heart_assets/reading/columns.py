"""What a column is, judged by its name and values: a predictor, and of which kind, or not."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from heart_assets.reading.cells import (
    arrow_text,
    as_text,
    holds_lists,
    holds_numbers,
    holds_text,
    is_number,
    label,
    listing,
    plain_words,
    split_numbers,
    without_signs,
)
from heart_assets.reading.codes import as_codes, holds_codes, names_measure
from heart_assets.reading.personal import FEWEST_SHOWN, personal_role
from heart_assets.reading.redcap import redcap_role
from heart_assets.reading.source import MAX_LEVELS, ColumnRole, SourceTable

MAX_CODES = 5  # whole numbers with no more values than this are categories

PAIR = r"(\d{2,3}) ?[/\\x-] ?(\d{2,3})(?: ?mm ?[hH]g)?"  # a blood pressure such as 120/80
_MONTH = r"[^\W\d_]{3,9}\.?"
_TIME = r"\d{1,3}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m|z|utc|[+-]\d\d:?(\d\d)?)?"
_NAMED_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"((19|20)\d\d[-/.年]\d{1,2}([-/.月]\d{1,2}日?)?|\d{1,2}[-/.]\d{1,2}[-/.](\d\d|\d{4})"
    rf"|\d{{1,2}}/(19|20)\d\d|\d{{1,2}}\.?[- ]{_MONTH}[- ]\d{{4}}"
    rf"|(\d{{1,2}}(st|nd|rd|th)?[- /]?)?{_NAMED_MONTH}[- /]?(\d{{1,2}},? )?\d{{2,4}})"
    rf"([t :]{_TIME})?|{_TIME}"
)
_GRADE = r"[<>≤≥]=? ?\d+|\d+ ?\+|\d[a-dA-D]|\d+ ?[-–] ?\d+"
_FEET = r"[3-7] ?('|’|ft) ?\d{1,2} ?(\"|”|''|in)?"
_DRESSED_NUMBER = r"[^\w]{0,3}\d[\d.,]*( ?[^\d\s]{1,8}\d?| [^\d\s]+ [^\d\s]+)?"
_ROW_NUMBER_NAME = r"unnamed( \d+)?|index|idx|row( ?(n|no|nr|num|number|names?))?|index level \d+"
_PERSON = r"patient|pat|pt|subject|subj|participant|person|individual|member|case|record|study"
_PATIENT_NAME = (
    rf"id|pid|mrn|ssn|eid|seqn|usubjid|randid|nhs (no|number)|patient|subject|participant"
    rf"|({_PERSON}) ?(id|no|nr|nbr|num|number|code|key|identifier)|id ({_PERSON})"
    r"|patienten ?(id|nr|nummer)|patientnummer|nhc|ipp|prontuario|(患者|病人)(编号|id)|病案号"
    r"|((id|n|no|num|numero|cod|codigo|codice) (de |del |do |du )?)(paciente|paziente|patient)"
)
# Any of these can also be a count, or number a few hospitals or wards.
_SERIAL_NAME = (
    r"(hospital|hosp|chart|file|folder|unit|registry|admission|episode|visit|fall|aufnahme) ?"
    r"(no|nr|num|number|nummer)|chart|accession( \w+)?|encounter( \w+)?|номер( .*)?|.*号"
)
_DATE_NAME = r"\b(date|\w*datum|fecha|dob|datetime|timestamp|дата)\b|日期"
_SERIAL_DAYS = (32_874, 51_136)  # 1990 to 2040, in a spreadsheet
_IDENTIFIER_NAME = r"(.* )?(id|uuid|guid|identifier)|id .*|((first|last|full|patient|sur) ?)?name"


def names_patient(name: str) -> bool:
    return re.fullmatch(_PATIENT_NAME, plain_words(name)) is not None


def levels_of(column: pd.Series) -> list[float | str]:
    return sorted(column.dropna().unique().tolist())


def describe(column: pd.Series, role: str) -> str:
    """The range or the levels. A rare text is counted, not shown: it may be a name or a note."""
    if role == "numeric":
        extent = f"{label(_short(column.min()))} to {label(_short(column.max()))}"
    elif holds_text(column):
        counts = column.value_counts()
        harmless = counts.index.str.fullmatch(r"(?i)-?[\d.]{1,5}|yes|no|true|false")
        common = sorted(counts.index[(counts >= FEWEST_SHOWN) | harmless])
        rare = len(counts) - len(common)
        hidden = f"{rare:,} level{'s' * (rare > 1)} in fewer than {FEWEST_SHOWN} rows" * (rare > 0)
        extent = "; ".join(filter(None, (listing(common), hidden)))
    else:
        extent = listing(levels_of(column))
    gaps = int(column.isna().sum())
    return extent + (f"; {gaps:,} missing" if gaps else "")


@dataclass(frozen=True)
class RoleGuesser:
    source: SourceTable
    id: str | None = None  # the column that the study names

    def role(self, name: str, keep: bool = False) -> ColumnRole:
        """A number column with stray words in it is still `numeric`.

        With `keep`, nothing is taken for an identifier, a date or free text.
        """
        column = self.source.frame[name]
        counts = column.value_counts()
        if len(counts) and not keep and (added := redcap_role(self.source, name, counts)):
            return added
        if len(counts) < 2:
            return personal_role(column, counts) or ColumnRole("constant", _only_value(counts))
        other = None if keep else self._no_predictor(name, column, counts)
        if other := other or (None if keep else personal_role(column, counts) or _aside(column)):
            return other
        coded = holds_codes(self.source, name)
        if coded:
            column = as_text(as_codes(self.source, name))
            counts = column.value_counts()
        if holds_numbers(column):
            whole = len(counts) <= MAX_CODES and (counts.index % 1 == 0).all()
            coded = whole and counts.sum() >= 3 * len(counts)
            return ColumnRole("categorical" if coded or len(counts) == 2 else "numeric", "")
        if not coded and _is_meant_as_numbers(counts):
            return ColumnRole("numeric", "")
        if not keep and (other := self._unbounded_text(counts) or self._own_text(column, counts)):
            return other
        return ColumnRole("categorical", "")

    @cached_property
    def _distinct_rows(self) -> int:
        """An identifier that was copied along with its row is still an identifier."""
        return pd.util.hash_pandas_object(self.source.frame, index=False).nunique()

    def _own_text(self, column: pd.Series, counts: pd.Series) -> ColumnRole | None:
        """A text that repeats only because a patient has several rows."""
        frame = self.source.frame
        name = self.id or next(filter(names_patient, frame), None)
        if name in (None, column.name) or len(counts) < 5:
            return None
        ids = frame[name][column.notna()]
        # The first rows show cheaply that most categories have too many patients.
        if ids.iloc[: 1000 * len(counts)].nunique() > 5 * len(counts):
            return None
        patients = ids.groupby(column).nunique()
        if patients.sum() < counts.sum() / 1.5 and 2 * len(counts) > patients.sum() > 0:
            return ColumnRole("identifier", "a different text for nearly every patient")
        return None

    def _no_predictor(self, name: str, column: pd.Series, counts: pd.Series) -> ColumnRole | None:
        words = plain_words(name)
        if _is_date(words, column, counts):
            return ColumnRole("date", "dates or times")
        whole = holds_numbers(column) and bool((counts.index % 1 == 0).all())
        many = len(counts) >= min(10, counts.sum())
        if many and names_patient(name):
            return ColumnRole("identifier", "named like a patient's identifier")
        if not whole and not holds_text(column):
            return None
        if many and re.fullmatch(_ROW_NUMBER_NAME, words) and 4 * len(counts) > counts.sum():
            return ColumnRole("row_number", "named like a row number")
        serial = 2 * len(counts) > counts.sum() and re.fullmatch(_SERIAL_NAME, words)
        if many and (serial or re.fullmatch(_IDENTIFIER_NAME, words)):
            return ColumnRole("identifier", "named like an identifier")
        if not whole or names_measure(name):
            return None
        return self._numbering(name, column, counts) or _numbered_days(counts.index.to_numpy())

    def _numbering(self, name: str, column: pd.Series, counts: pd.Series) -> ColumnRole | None:
        values, distinct = column.dropna().to_numpy(), len(counts)
        steps = np.diff(values)
        if distinct >= 8 and 10 * distinct > len(values) and np.mean(steps == 1) >= 0.9:
            return ColumnRole("row_number", "counts the rows")
        if distinct < 30 or 20 * distinct < len(values):
            return None
        if distinct < 0.98 * len(values) and distinct < 0.98 * self._distinct_rows:
            return None
        low, high = values.min(), values.max()
        # Measurements this crowded would repeat far more often.
        repeats = min(len(values), self._distinct_rows) - distinct
        crowded = distinct**2 / (2 * (high - low)) > 10 * (max(repeats, 0) + 1)
        if crowded or (name == "column_1" and high < 100 * distinct):
            return ColumnRole("row_number", "a different whole number in each row")
        if (steps > 0).all() or (low >= 1e5 and len(label(low)) == len(label(high))):
            return ColumnRole("identifier", "a different whole number in each row")
        return None

    def _unbounded_text(self, counts: pd.Series) -> ColumnRole | None:
        text, distinct, cells = counts.index.astype("str"), len(counts), counts.sum()
        words = np.mean(text.str.count(" ")) + 1
        scattered = distinct >= 10 and (
            2 * distinct > cells
            or (20 * distinct > cells and distinct > 30 and 2 * distinct > self._distinct_rows)
        )
        if words >= 4 and (distinct > 30 or (distinct > 2 and (counts == 1).mean() > 0.5)):
            return ColumnRole("free_text", f"{distinct:,} different texts")
        if scattered and words < 1.5 and distinct > 0.9 * min(cells, self._distinct_rows):
            return ColumnRole("identifier", "a different text in nearly every row")
        if scattered or distinct > MAX_LEVELS:
            return ColumnRole("free_text", f"{distinct:,} different texts, too many for categories")
        return None


def _aside(column: pd.Series) -> ColumnRole | None:
    """A legend or a few statistics, typed beside the first rows of a sheet."""
    top = column.iloc[:15].dropna()
    if len(column) < 60 or 3 * len(top) > 4 * top.nunique() or column.count() > len(top):
        return None
    return ColumnRole("free_text", "a few cells beside the first rows")


def _only_value(counts: pd.Series) -> str:
    if not len(counts):
        return "empty"
    return f"only {listing(counts.index)}" if counts.index.dtype.kind == "f" else "one value"


def _short(value: float) -> float:
    return float(f"{value:.6g}")


def _is_date(words: str, column: pd.Series, counts: pd.Series) -> bool:
    if holds_text(column):
        common = counts.iloc[:2000]
        return common[common.index.str.fullmatch(_DATE, case=False)].sum() >= 0.6 * common.sum()
    if holds_numbers(column):
        # A spreadsheet's day count, 20240131, or seconds since 1970.
        return re.search(_DATE_NAME, words) is not None and column.median() > 3000
    return True


def _numbered_days(values: np.ndarray) -> ColumnRole | None:
    """Dates that have lost their format, under a heading that does not say so."""
    if len(values) < 20:
        return None
    year, month, day = values // 10_000, values // 100 % 100, values % 100
    valid = (year >= 1900) & (year <= 2100) & (month >= 1) & (month <= 12) & (day <= 31)
    if valid.mean() >= 0.95:
        return ColumnRole("date", "dates such as 20240131")
    # No measurement keeps to so narrow a band, this far from 0.
    first, last = _SERIAL_DAYS
    if first <= values.min() and values.max() <= min(last, 1.25 * values.min()):
        return ColumnRole("date", "a spreadsheet's count of days")
    return None


def _holds_pressures(text: pd.Series) -> bool:
    if len(text) < 4 or text.str.fullmatch(PAIR).mean() < 0.8:
        return False
    high, low = (text.str.extract(PAIR)[part].dropna().astype(float) for part in (0, 1))
    return bool(((high > low) & high.between(50, 350)).mean() >= 0.9)


def _is_meant_as_numbers(counts: pd.Series) -> bool:
    text = pd.Series(counts.index, dtype="str")
    numbers, is_word = split_numbers(text)
    measured, still_word = split_numbers(without_signs(text)[0])
    # "<40" beside two or three values is a band. Beside many, it is a limit of detection.
    exact = measured[numbers.notna() | text.str.match(r"[+-]?[\d.]+ ?%")]
    if exact.count() > MAX_CODES or (exact.count() > 1 and (numbers % 1 > 0).any()):
        numbers, is_word = measured, still_word
    words, cells = text[is_word], counts.to_numpy()
    if len(words) > 1 and holds_lists(arrow_text(words)) and not (numbers > 9).any():
        return False
    feet = len(words) > 5 and words.str.fullmatch(_FEET).mean() > 0.8
    if len(words) and (all(map(is_number, words)) or _holds_pressures(text) or feet):
        return True
    if len(text) <= 12 and len(words) and words.str.fullmatch(_GRADE).all():
        return False
    dressed = words.str.fullmatch(_DRESSED_NUMBER).to_numpy()
    if (~dressed).sum() > max(20, numbers.count() / 20):
        return False  # codes such as 250.01 and V45
    bare = cells[numbers.notna()].sum()
    if 2 * bare > cells.sum() or (numbers.count() >= 10 and (~dressed).sum() <= 3):
        return True
    return len(text) > 12 and bare + cells[is_word][dressed].sum() >= 0.8 * cells.sum()
