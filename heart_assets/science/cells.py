"""What a cell means: a number, a gap or a word, and when two spellings are one value."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

_GAP = r"|n/?a|n\.a\.?|nan|nat|null|<na>|\\n|\?+|\.|missing|#n/a|#nv|#(null|div/0|value|ref|num)!"
# Among words these can be answers, as in a test that is + or -.
_GAP_AMONG_NUMBERS = r"[-–—]+|\.[a-z]|unk(nown)?|n[/.]?[dkr]\.?|not (done|known|recorded|available)"
# A longer whole number is an identifier, which a float would round.
_PLAIN = r"[+-]?(\d{1,15}|\d+\.\d*|\.\d+|(\d+\.?\d*|\.\d+)[eE][+-]?\d{1,2}|\d+\.?\d*[eE]-\d{3})"
_COMMA_DECIMAL = r"[+-]?\d*,\d+([eE][+-]?\d{1,2})?"
_COMMA_GROUPED = r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"
_POINT_GROUPED = r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"
_SPACE_GROUPED = r"[+-]?[1-9]\d{0,2}([ '’]\d{3})+([.,]\d+)?"
_NUMBER = re.compile("|".join((_PLAIN, _COMMA_DECIMAL, _COMMA_GROUPED, _POINT_GROUPED)))
_ANY_GAP = re.compile(f"{_GAP}|{_GAP_AMONG_NUMBERS}", re.IGNORECASE)
_INVISIBLE = "[\\s\\x00-\\x1f\\x7f-\\x9f\xa0\u2000-\u200b\u202f\u3000\ufeff]+"


def label(value: Any) -> str:
    """A value as people write it: 3, not 3.0."""
    if isinstance(value, float):
        return repr(float(value) + 0.0).removesuffix(".0")
    return str(value)


def key(value: Any) -> str:
    """The same for names or levels that differ only in letter case, spaces or a final stop."""
    text = re.sub(_INVISIBLE, "", unicodedata.normalize("NFKC", label(value))).casefold()
    if re.fullmatch(_PLAIN, text):
        return label(float(text))
    return text.removesuffix(".") or text


def tidy(text: str) -> str:
    return re.sub(_INVISIBLE, " ", unicodedata.normalize("NFC", text)).strip()


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text.strip()) is not None


def is_gap(value: Any) -> bool:
    """Whether it would mark a missing value in a number column."""
    return _ANY_GAP.fullmatch(label(value).strip()) is not None


def listing(values: Iterable[Any], most: int = 8) -> str:
    """Values for a message: numbers bare, words quoted and cut short."""
    values = list(values)
    shown = [repr(item[:60]) if isinstance(item, str) else label(item) for item in values[:most]]
    return ", ".join(shown) + (f" and {len(values) - most:,} more" if len(values) > most else "")


def holds_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype)


def holds_numbers(column: pd.Series) -> bool:
    return column.dtype == np.float64


def decimal_mark(text: pd.Series) -> str | None:
    """The mark that most cells prove. 1,234 and 1.234 prove nothing."""
    text = text.str.strip()
    text = text[~text.str.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", na=True)]
    commas = text.str.fullmatch(rf"{_COMMA_DECIMAL}|[+-]?[\d. ]+,\d+").sum()
    points = text.str.fullmatch(r"[+-]?[\d, ]*\.\d+([eE][+-]?\d+)?").sum()
    return "," if commas > points else "." if points else None


def typed(column: pd.Series, decimal: str | None = None) -> pd.Series:
    """Any column as float64, str or datetime64, with NaN for each mark of a missing value.

    Among words, a number is respelled as `label` does, so that it is one level in any file.
    """
    if pd.api.types.is_datetime64_any_dtype(column):
        return column
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.astype("float64")
        too_long = pd.api.types.is_integer_dtype(column) and (numbers.abs() >= 1e15).any()
        if not too_long and not np.isinf(numbers).any():
            return numbers
    codes, distinct = pd.factorize(column.astype("str"))
    numbers, words = _parse(pd.Series(distinct, dtype="str"), decimal)
    if words.notna().any():
        is_numeric = numbers.notna()
        words[is_numeric] = numbers[is_numeric].map(label).astype("str")
        return pd.Series(words.array.take(codes, allow_fill=True), index=column.index)
    return pd.Series(np.append(numbers, np.nan)[codes], index=column.index)


def as_text(column: pd.Series) -> pd.Series:
    if not holds_numbers(column):
        return column.astype("str")
    codes, distinct = pd.factorize(column)
    labels = pd.array([label(value) for value in distinct], dtype="str")
    return pd.Series(labels.take(codes, allow_fill=True), index=column.index)


def split_numbers(column: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """A typed column's numbers, and which of its cells hold something else than a gap."""
    if holds_numbers(column):
        return column, np.zeros(len(column), dtype=bool)
    text = column.astype("str")
    plain = text.str.fullmatch(_PLAIN, na=False)
    gap = text.str.fullmatch(_ANY_GAP.pattern, case=False, na=True)
    return text.where(plain).astype("float64"), (~plain & ~gap).to_numpy()


def unify_levels(column: pd.Series) -> pd.Series:
    """Spellings of one level become its commonest spelling."""
    if not holds_text(column):
        return column
    commonest: dict[str, str] = {}
    counts = column.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    spelling = {level: commonest.setdefault(key(level), level) for level in counts.index}
    return column if len(commonest) == len(counts) else column.map(spelling).astype("str")


def is_among(column: pd.Series, values: Iterable[Any]) -> np.ndarray:
    """Which cells hold one of these values, however either is spelled."""
    keys = {key(value) for value in values}
    if holds_numbers(column):
        keys = {{"true": "1", "false": "0"}.get(text, text) for text in keys}
        wanted: list[Any] = [float(text) for text in keys if re.fullmatch(_PLAIN, text)]
    else:
        wanted = [value for value in column.dropna().unique() if key(value) in keys]
    return column.isin(wanted).to_numpy()


def _parse(text: pd.Series, decimal: str | None) -> tuple[pd.Series, pd.Series]:
    """Distinct cells as numbers and as words. A gap is neither."""
    plain = text.str.fullmatch(_PLAIN) | (text == "")
    if plain.all() and decimal != ",":
        return _floats(text.where(text != "")), text.where(~plain)
    foreign = ~text.str.isascii()
    text = text.str.replace(_INVISIBLE, " ", regex=True).str.strip()
    digits = text.copy()
    if foreign.any():
        text[foreign] = text[foreign].str.normalize("NFC")
        digits[foreign] = text[foreign].map(_western_digits)
    digits = _without(digits, _SPACE_GROUPED, "[ '’]")
    own_mark = decimal_mark(digits)
    if (decimal or own_mark) == ",":
        if own_mark != ".":
            digits = _without(digits, _POINT_GROUPED, r"\.")
        digits = digits.mask(digits.str.fullmatch(_COMMA_DECIMAL), digits.str.replace(",", "."))
    elif decimal or own_mark:
        digits = _without(digits, _COMMA_GROUPED, ",")
    plain = digits.str.fullmatch(_PLAIN)
    gap = text.str.fullmatch(_ANY_GAP.pattern if plain.any() else _GAP, case=False)
    return _floats(digits.where(plain)), text.where(~plain & ~gap)


def _floats(text: pd.Series) -> pd.Series:
    # Arrow's cast, since pandas' own goes through a Python object for each cell.
    return text.astype("float64[pyarrow]").astype("float64")


def _without(text: pd.Series, shape: str, separator: str) -> pd.Series:
    fits = text.str.fullmatch(shape)
    return text.mask(fits, text.str.replace(separator, "", regex=True)) if fits.any() else text


def _western_digits(text: str) -> str:
    # Not NFKC, which would read 10² as 102.
    signs = {"\u2212": "-", "\uff0d": "-", "\uff0e": ".", "\uff0c": ","}
    return "".join(str(unicodedata.decimal(sign, signs.get(sign, sign))) for sign in text)
