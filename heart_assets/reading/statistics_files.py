"""The files of SPSS, Stata and SAS: their labels, dates and single-precision numbers."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from heart_assets.errors import InputError
from heart_assets.reading.batch import Batch, OpenFile
from heart_assets.reading.cells import is_gap, label, tidy
from heart_assets.reading.codes import with_labels
from heart_assets.reading.formats import as_typed
from heart_assets.reading.source import ValueLabels, check_size, column_names
from heart_assets.reading.text import ENCODING_ADVICE, codec_name

_DAY, _YEAR = 86_400, 31_556_952
# A display format of dates -> the seconds in one unit of the number stored.
_SPSS = {r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*": 1.0}
_STATA = {
    r"%-?t?d.*": _DAY,
    r"%-?tc.*": 0.001,
    r"%-?tw.*": _YEAR / 52,
    r"%-?tm.*": _YEAR / 12,
    r"%-?tq.*": _YEAR / 4,
    r"%-?th.*": _YEAR / 2,
}
_SAS = {
    r"(DATETIME|M?DYAMPM|DATEAMPM|DT[A-Z]+|([BE]|IS)8601(D[TZXN]|LX)|NLDATM[A-Z]*"
    r"|...DFDT)[\d.]*": 1,
    r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|YEAR|MONTH|MONNAME|QTRR?"
    r"|DAY|DOWNAME|WEEK(DAY|DAT[EX]|[UVW])|WORDDAT[EX]|JUL(IAN|DAY)|([BE]|IS)8601DA|NLDATE[A-Z]*"
    r"|...DF(DD|DE|MY|WDX|WKX)|MINGUO|NENGO)[\d.]*": _DAY,
}
_TIME_OF_DAY = r"([DM]?TIME(AMPM)?|HHMM|TOD|([BE]|IS)8601TM)[\d.]*"
# Extension -> pyreadstat's function, the day that dates count from, and their formats.
STATISTICS_READERS: dict[str, tuple[str, str, dict[str, Any]]] = {
    ".sav": ("read_sav", "1582-10-14", _SPSS),
    ".zsav": ("read_sav", "1582-10-14", _SPSS),
    ".por": ("read_por", "1582-10-14", _SPSS),
    ".dta": ("read_dta", "1960-01-01", _STATA),
    ".sas7bdat": ("read_sas7bdat", "1960-01-01", _SAS),
    ".xpt": ("read_xport", "1960-01-01", _SAS),
}


def read_statistics(file: OpenFile) -> Iterator[Batch]:
    frame, about = _load(file)
    columns, labelled, titles = {}, {}, {}
    for name, (own, column) in zip(
        column_names(frame.columns, file.name), frame.items(), strict=True
    ):
        if about.readstat_variable_types[own] == "float":
            column = as_typed(pa.array(column.to_numpy("float32"))).to_pandas()
        if pd.api.types.is_numeric_dtype(column):
            column = _dates(column.rename(name), about.original_variable_types[own] or "", file)
        labels = about.variable_value_labels.get(own, {}).items()
        if pairs := [(label(code), tidy(text)) for code, text in labels if tidy(text)]:
            labelled[name] = pairs
            column = _labelled(column, pairs)
        if title := tidy(about.column_names_to_labels.get(own) or "").strip():
            titles[name] = title
        columns[name] = column
    lines = np.arange(1, len(frame) + 1)
    yield Batch(
        file.name, pd.DataFrame(columns), lines, value_labels=labelled, column_labels=titles
    )


def _load(file: OpenFile) -> tuple[pd.DataFrame, Any]:
    import pyreadstat

    read = getattr(pyreadstat, STATISTICS_READERS[file.suffix][0])
    # pyreadstat knows only some display formats of dates.
    options: dict[str, Any] = {"disable_datetime_conversion": True}
    if file.encoding and file.suffix != ".por":
        options["encoding"] = codec_name(file).removesuffix("-sig")
    try:
        _, about = read(file.content, metadataonly=True, **options)
        check_size(file.name, about.number_rows or 0, about.number_columns)
        file.content.seek(0)
        return read(file.content, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        if isinstance(error, UnicodeError) or re.search("encoding|character set", str(error)):
            raise InputError(
                f"{file.name}: its text cannot be decoded. {ENCODING_ADVICE}"
            ) from None
        raise InputError(f"{file.name}: cannot be read as a {file.suffix} file: {error}") from None


def _dates(column: pd.Series, display: str, file: OpenFile) -> pd.Series:
    """The column as dates or times if it is displayed so, and otherwise as it is."""
    _, origin, units = STATISTICS_READERS[file.suffix]
    if re.fullmatch(_TIME_OF_DAY, display, re.IGNORECASE):
        seconds = column.dropna().abs().round().astype("int64")
        clock = seconds.map(lambda n: f"{n // 3600:02}:{n // 60 % 60:02}:{n % 60:02}")
        return clock.astype("str").reindex(column.index)
    unit = next((units[form] for form in units if re.fullmatch(form, display, re.IGNORECASE)), None)
    if unit is None:
        return column
    start = np.datetime64(origin, "s")
    seconds = (column.astype("float64") * unit).round()
    low, high = ((np.datetime64(day, "s") - start).astype(float) for day in ("0001", "10000"))
    if len(wrong := np.flatnonzero((seconds < low) | (seconds >= high))):
        raise InputError(
            f"{file.name}, line {wrong[0] + 1}, column {column.name!r}: "
            f"{label(column.iloc[wrong[0]])} is no date of the years 1 to 9999, although the "
            f"column is formatted as {display}. Correct it, or make it missing."
        )
    return pd.Series(start + seconds.to_numpy().astype("timedelta64[s]"), column.index)


def _labelled(column: pd.Series, labels: ValueLabels) -> pd.Series:
    """Categories as their labels. A measurement or a scale with a few labels stays numbers."""
    if column.dtype.kind == "M":
        return column
    answers = [code for code, text in labels if not is_gap(text) and not _is_refusal(text)]
    present = {label(value): value for value in column.dropna().unique()}
    bare = [value for code, value in present.items() if code not in dict(labels)]
    if not pd.api.types.is_numeric_dtype(column):
        return with_labels(column, labels)
    codes = [float(code) for code in answers if not code.isalpha()]
    if len(codes) >= 2:
        between = sum(min(codes) < value < max(codes) for value in bare)
        if len(bare) <= max(3, len(codes)) and between <= (len(codes) - 1) // 2:
            return with_labels(column, labels)
    unknown = [present[code] for code, text in labels if is_gap(text) and code in present]
    return column.mask(column.isin(unknown))


def _is_refusal(text: str) -> bool:
    return re.search(r"(?i)refus|declin|know|not (appl|ask|answ)|no answer", text) is not None
