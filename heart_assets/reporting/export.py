"""Tables as CSV, in which numbers read as numbers and users' text stays text."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from heart_assets.reporting.exhibits.exhibit import Exhibit
from heart_assets.reporting.wording import NO_VALUE
from heart_assets.spreadsheet import escape_formula

_NUMBER = r"[−-]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?(?:e[−+-]\d+)?"
_SPAN = rf"(?P<low>{_NUMBER}) to (?P<high>{_NUMBER})"
_PERCENT = rf"(?P<percent>{_NUMBER})%"
_ESTIMATE = re.compile(
    rf"(?P<value>{_NUMBER})(?: \((?:{_SPAN}|{_PERCENT})\)| ± (?P<spread>{_NUMBER}))?"
    r"(?: (?P<mark>\*))?"
)
# A level's name can look like these, so they count only where a whole column has them.
_WHOLE_COLUMN = (re.compile(_SPAN), re.compile(_PERCENT))
_SUFFIXES = {
    "value": "",
    "low": ", low",
    "high": ", high",
    "percent": ", %",
    "spread": ", ±",
    "mark": ", mark",
}
_PLAIN = str.maketrans({"−": "-", ",": None})


def _number_columns(heading: str, cells: Sequence[str]) -> Iterator[pd.Series]:
    """A column for each number in the cells, such as a value and the ends of its interval."""
    cells = ["" if cell == NO_VALUE else cell for cell in cells]
    filled = list(filter(None, cells))
    shape = next((each for each in _WHOLE_COLUMN if all(map(each.fullmatch, filled))), _ESTIMATE)
    parsed = [
        {part: text.translate(_PLAIN) for part, text in match.groupdict("").items()}
        if (match := shape.fullmatch(cell))
        else {"value": cell}
        for cell in cells
    ]
    for part in [part for part in _SUFFIXES if any(row.get(part) for row in parsed)] or ["value"]:
        yield pd.Series([row.get(part, "") for row in parsed], name=heading + _SUFFIXES[part])


def as_frame(exhibit: Exhibit) -> pd.DataFrame:
    found: list[pd.Series] = []
    for place, heading in enumerate(exhibit.header):
        cells = [row[place] for row in exhibit.rows]
        if place in exhibit.text_columns:
            found.append(pd.Series(cells, name=heading))
        else:
            found += _number_columns(heading, cells)
    return pd.concat(found, axis=1)


def write_csv(path: Path, frame: pd.DataFrame, notice: str | None) -> None:
    frame = frame.copy()
    for place, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            frame.isetitem(place, frame.iloc[:, place].map(escape_formula, na_action="ignore"))
    if notice:
        frame["notice"] = notice
    frame.to_csv(
        path, index=False, header=[escape_formula(name) for name in frame], lineterminator="\r\n"
    )
