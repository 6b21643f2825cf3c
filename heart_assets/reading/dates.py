"""The study's date column as days, from the spellings that people use."""

import numpy as np
import pandas as pd

from heart_assets.errors import InputError
from heart_assets.reading.cells import as_text
from heart_assets.reading.personal import quoted
from heart_assets.reading.source import SourceTable

_TIME = r"(?i)[t ,:]+\d{1,2}:\d\d.*$"
_YEAR_FIRST = r"^(\d{4})(?:[-/.年] ?(\d{1,2})(?:[-/.月] ?(\d{1,2}))?[.月日]?)?$"
_PACKED = r"^(\d{4})(\d\d)(\d\d)?$"
_YEAR_LAST = r"^(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d\d)$"
_MONTH_YEAR = r"^(\d{1,2})[-/](\d{4})$"
_NAMED = ("%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y", "%b %Y")
_YEARS = (1900, 2100)
_SHORT = r"^(\d\d)[-/. ]+(\d{1,2}|[A-Za-z]{3,})[-/. ]+(\d\d)$"
_LONGEST_WITHOUT_CENTURY = 60  # years
_FIRST_SERIAL = 25569  # 1970 in a spreadsheet; fewer days may count from 1960 (SAS, Stata) or 1970


def parse_dates(source: SourceTable, name: str) -> np.ndarray:
    """Days, with NaT for an empty cell. A time of day is dropped."""
    column = source.frame[name]
    if pd.api.types.is_datetime64_any_dtype(column):
        return column.dt.tz_localize(None).to_numpy().astype("datetime64[D]")
    codes, distinct = pd.factorize(as_text(column))
    written = pd.Series(distinct, dtype=object)
    text = written.str.strip().str.replace(_TIME, "", regex=True)

    def refuse(marked: pd.Series, problem: str) -> InputError:
        first = int(marked.to_numpy().argmax())
        return InputError(
            f"{source.where(int((codes == first).argmax()))}, column {name!r}: "
            f"{quoted(written[first])} {problem} Write dates as year-month-day, such as 2024-03-31."
        )

    if (unsure := _year_may_lead(text)).any():
        raise refuse(unsure, "may start with a two-digit year.")
    first, second, year = _numbers(text, _YEAR_LAST)
    if (first > 12).any() and (second > 12).any():
        raise refuse(second > 12, "has the month first, and other dates have the day first.")
    if not ((first > 12) | (second > 12)).any() and (unsure := (first - second).abs() > 0).any():
        raise refuse(unsure, "could have the day or the month first, and no other date says which.")
    month, day = (second, first) if (first > 12).any() else (first, second)
    days = _assembled(year.mask(year < 100, year + np.where(year < 69, 2000, 1900)), month, day)
    for pattern in (_YEAR_FIRST, _PACKED):
        days = days.fillna(_assembled(*_numbers(text, pattern)))
    month, year = _numbers(text, _MONTH_YEAR)
    days = days.fillna(_assembled(year, month, month * 0 + 1))
    (serial,) = _numbers(text, r"^([1-6]\d{4})(?:\.\d+)?$")  # a spreadsheet's count of days
    if (unsure := serial < _FIRST_SERIAL).any():
        raise refuse(unsure, "looks like a count of days, but from no known day.")
    days = days.fillna(pd.Timestamp("1899-12-30") + pd.to_timedelta(serial, unit="D"))
    words = text[days.isna()].str.replace(r"(?i)(?<=\d)(st|nd|rd|th)\b", "", regex=True)
    words = words.str.findall(r"\d+|(?<![A-Za-z])[A-Za-z]{3}").str.join(" ")
    for spelling in _NAMED if len(words) else ():
        days = days.fillna(pd.to_datetime(words, format=spelling, errors="coerce"))
    if (unread := ~days.dt.year.between(*_YEARS)).any():
        raise refuse(unread, "is not a date.")
    years = days.dt.year.where(~text.str.contains(r"\d{4}"))
    if years.max() - years.min() > _LONGEST_WITHOUT_CENTURY:
        raise refuse(years == years.max(), "could be in this century or the last.")
    return np.append(days.to_numpy().astype("datetime64[D]"), np.datetime64("NaT", "D"))[codes]


def _year_may_lead(text: pd.Series) -> pd.Series:
    """Marks dates such as 21-03-30, if they lie closer together when read with the year first."""
    first, middle, last = (part for _, part in text.str.extract(_SHORT).items())
    first, last = first.astype(float), last.astype(float)
    possible = last.dropna().between(1, 31).all()
    possible &= not (pd.to_numeric(middle, errors="coerce") > 12).any()
    # The years 99 and 00 are neighbours.
    leading, trailing = ((each + 31) % 100 for each in (first, last))
    closer = leading.max() - leading.min() < trailing.max() - trailing.min()
    return first.notna() & bool(possible and (closer or (first > 31).any()))


def _numbers(text: pd.Series, pattern: str) -> list[pd.Series]:
    return [part.astype(float) for _, part in text.str.extract(pattern).items()]


def _assembled(year: pd.Series, month: pd.Series, day: pd.Series) -> pd.Series:
    """A year alone, or with a month, stands for its first day."""
    parts = {"year": year.where(year.between(*_YEARS)), "month": month.fillna(1)}
    return pd.to_datetime(pd.DataFrame(parts | {"day": day.fillna(1)}), errors="coerce")
