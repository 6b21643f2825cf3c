"""What a cell means: a number, a gap or a word, and when two spellings are one value."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_SPREADSHEET_ERROR = r"#n/[ad]|#nv|#[^\s#]{2,14}[!?]|#{3,}|#div/0|err:5\d\d"
_GAP = rf"|n/?a|n\.a\.?|nan|nat|null|<na>|\\n|\?+|\.|missing|{_SPREADSHEET_ERROR}"
# Among words these can be answers, as in a test that is + or -.
_GAP_AMONG_NUMBERS = r"[-–—]+|\.[a-z]|unk(nown)?|n[/.]?[dkr]\.?|not (done|known|recorded|available)"
# A longer whole number is an identifier, which a float would round.
_PLAIN = r"[+-]?(\d{1,15}|\d+\.\d*|\.\d+|(\d+\.?\d*|\.\d+)[eE][+-]?\d{1,2}|\d+\.?\d*[eE]-\d{3})"
_COMMA_DECIMAL = r"[+-]?\d*,\d+([eE][+-]?\d{1,3})?"
_COMMA_GROUPED = r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"
_POINT_GROUPED = r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"
_SPACE_GROUPED = r"[+-]?[1-9]\d{0,2}([ '’]\d{3})+([.,]\d+)?"
_LIMIT_SIGN = r"(?:[<>]=?|[≤≥]) ?"
_NUMBER = re.compile("|".join((_PLAIN, _COMMA_DECIMAL, _COMMA_GROUPED, _POINT_GROUPED)))
_ANY_GAP = re.compile(f"{_GAP}|{_GAP_AMONG_NUMBERS}", re.IGNORECASE)
_COMMON_GAPS = pa.array(["", "NA", "NaN", "nan", "?", ".", "NULL"], pa.large_string())
_NO_TEXT = pa.scalar(None, pa.large_string())
_INVISIBLE = "[\\s\\x00-\\x1f\\x7f-\\x9f\xa0\u2000-\u200b\u202f\u3000\ufeff]+"
_SEXES = {
    "male": ("m", "man", "männlich", "homme", "masculino"),
    "female": ("f", "woman", "w", "weiblich", "femme", "femenino", "feminino"),
}
# With REDCap's words for a tick box, and TRUE and FALSE as Excel saves them in other languages.
ANSWERS = {
    "yes": ("y", "true", "t", "1", "ja", "oui", "si", "sí", "sim", "checked", "wahr", "vrai"),
    "no": ("n", "false", "f", "0", "nein", "nee", "non", "não", "unchecked", "falsch", "faux"),
}


def label(value: Any) -> str:
    """A value as people write it: 3, not 3.0."""
    if isinstance(value, float):
        return repr(float(value) + 0.0).removesuffix(".0")
    return str(value)


def key(value: Any) -> str:
    """The same for names or levels that differ only in letter case, spaces or a final stop."""
    text = re.sub(_INVISIBLE, "", unicodedata.normalize("NFKC", label(value))).casefold()
    return text.removesuffix(".") or text


def number_key(value: Any) -> str:
    """A `key` that is also the same for 7, 7.0 and 007, which as codes may differ."""
    text = key(value)
    return label(float(text)) if re.fullmatch(_PLAIN, text) else text


def level_keys(levels: Iterable[Any]) -> dict[Any, str]:
    """Each level's `key`, which plain synonyms share: M and male; Y, yes, TRUE and 1.

    Give all the levels that are compared at once, since they decide what F and 1 mean.
    """
    keys = {level: key(level) for level in levels}
    present = set(keys.values())
    meaning = {word: name for name, words in ANSWERS.items() for word in words}
    # Without a T or its own word beside it, F could as well be former, fixed or female.
    if not present & {"t", "true", "false"}:
        del meaning["f"]
    answers = {meaning.get(text, text) for text in present - {"0", "1"}}
    # Beside a 2, a 1 could as well be the code for no.
    other_numbers = any(re.fullmatch(_PLAIN, text) for text in answers)
    if other_numbers or not (answers <= set(ANSWERS) or answers >= set(ANSWERS)):
        del meaning["0"], meaning["1"]
    sexes = {word: name for name, words in _SEXES.items() for word in (name, *words)}
    if present & (set(sexes) - {"f", "w"}):
        # Beside H for hombre, M is mujer.
        meaning |= {word: name for word, name in sexes.items() if word != "m" or "h" not in present}
    # Among many letters, such as the chapters of a classification, T and Y are just letters.
    if sum(len(text) == 1 and text.isalpha() and text not in "yntfmw" for text in present) > 2:
        meaning = {word: name for word, name in meaning.items() if len(word) > 1}
    return {level: meaning.get(text, text) for level, text in keys.items()}


def words_of(name: str) -> str:
    """`patientID` and `Patient_Id` both become `patient id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def plain_words(name: str) -> str:
    """`words_of` without accents, as headings in other languages are matched."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    return words_of(unicodedata.normalize("NFC", plain)).replace("\u0131", "i")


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


def arrow_text(column: pd.Series) -> pa.Array:
    """Arrow's kernels are called directly: pandas adds a millisecond to each, for each column."""
    cells = pa.array((column if holds_text(column) else column.astype("str")).array)
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    return cells.cast(pa.large_string()) if cells.type != pa.large_string() else cells


def text_bytes(cells: pa.Array) -> bytes:
    """All the cells run together, for one quick look at which signs occur."""
    _, offsets, content = cells.buffers()
    ends = np.frombuffer(offsets, np.int64)[[cells.offset, cells.offset + len(cells)]]
    return content[ends[0] : ends[1]].to_pybytes() if content else b""


def matches(cells: pa.Array, pattern: str) -> pa.Array:
    """Which cells are this pattern, in any letter case."""
    return pc.match_substring_regex(cells, f"(?i)^(?:{pattern})$").fill_null(False)


def decimal_mark(cells: pa.Array) -> str | None:
    """The mark that most cells prove. 1,234 and 1.234 prove nothing."""
    cells = pc.utf8_trim(cells, " \t\xa0<>=≤≥%")
    cells = cells.filter(pc.invert(matches(cells, r"[+-]?[1-9]\d{0,2}[.,]\d{3}")))
    commas = matches(cells, rf"{_COMMA_DECIMAL}|[+-]?[\d. ]+,\d+").true_count
    points = matches(cells, r"[+-]?[\d, ]*\.\d+([eE][+-]?\d+)?").true_count
    return "," if commas > points else "." if points else None


def holds_lists(cells: pa.Array) -> bool:
    """Whether every comma could separate the ticked answers to a question, as in 1,3."""
    if b"," not in text_bytes(cells):
        return False
    commas = cells.filter(pc.match_substring(cells, ",").fill_null(False)).unique()
    if not len(commas) or matches(commas, r" ?[1-9](, ?[1-9])+ ?").false_count:
        return False
    answers = [re.findall(r"\d", cell) for cell in commas.to_pylist()]
    return all(ticked == sorted(set(ticked)) for ticked in answers)


def typed(column: pd.Series, decimal: str | None = None) -> pd.Series:
    """Any column as float64, str or datetime64, with NaN for each mark of a missing value.

    Among words, a number is respelled as `label` does, so that it is one level in any file.
    `code_spellings` keeps what that loses.
    """
    if pd.api.types.is_datetime64_any_dtype(column):
        return column
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.astype("float64")
        too_long = pd.api.types.is_integer_dtype(column) and (numbers.abs() >= 1e15).any()
        if not too_long and not np.isinf(numbers).any():
            return numbers
    cells = arrow_text(column)
    values = _bare_numbers(cells, decimal or ".")
    if values is None:
        coded = cells.dictionary_encode()
        values = _parse(coded.dictionary, decimal).take(coded.indices)
    if pa.types.is_floating(values.type):
        return pd.Series(values.to_numpy(False, writable=True), column.index, name=column.name)
    return pd.Series(values, column.index, "str", column.name)


def code_spellings(written: pd.DataFrame, columns: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """The cells that may say more than their typed value: 0389, 250.10 and NA. NaN elsewhere."""
    spellings = {}
    for name, column in columns.items():
        if column.dtype.kind == "M" or pd.api.types.is_numeric_dtype(written[name]):
            continue
        cells = arrow_text(written[name])
        content = text_bytes(cells)
        if b" " in content:
            cells = pc.utf8_trim_whitespace(cells)
            content = text_bytes(cells)
        # A look at three bytes of each cell costs a tenth of a regular expression.
        ends = np.frombuffer(cells.buffers()[1], np.int64, len(cells) + 1, 8 * cells.offset)
        signs, ends = np.frombuffer(content + b"  ", np.uint8), ends - ends[0]
        first, second = signs[ends[:-1]], signs[ends[:-1] + 1]
        marked = (first == ord("0")) & (second >= ord("0")) & (second <= ord("9"))
        if b"." in content:
            marked |= signs[ends[1:] - 1] == ord("0")
        if holds_text(column) or not column.count():
            marked |= (first | 32 == ord("n")) & column.isna().to_numpy()
        if (marked := marked & (np.diff(ends) > 1)).any():
            spellings[name] = pd.Series(pc.if_else(marked, cells, _NO_TEXT), column.index, "str")
    return spellings


def without_signs(column: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """57% as 57, <0.01 as 0.01 and 90+ as 90, and which cells were beyond such a limit."""
    if not holds_text(column):
        return column, np.zeros(len(column), dtype=bool)
    cells = arrow_text(column)
    limits = matches(cells, rf"{_LIMIT_SIGN}(?:{_PLAIN}) ?%?|\d{{2,}} ?\+")
    percents = matches(cells, rf"(?:{_PLAIN}) ?%")
    bare = _floats(cells, matches(cells, _PLAIN)).drop_null().to_numpy()
    # Beside 57%, 0.57 may be the same share.
    if percents.true_count and np.sum((bare > 0) & (bare < 1)) > np.sum(bare > 1):
        percents = limits
    stripped = pc.if_else(pc.or_(limits, percents), pc.utf8_trim(cells, " <>=≤≥%+"), cells)
    return pd.Series(stripped, column.index, "str", column.name), limits.to_numpy(False)


def as_text(column: pd.Series) -> pd.Series:
    if not holds_numbers(column):
        return column if holds_text(column) else column.astype("str")
    codes, distinct = pd.factorize(column)
    labels = pd.array([label(value) for value in distinct], dtype="str")
    return pd.Series(labels.take(codes, allow_fill=True), index=column.index)


def split_numbers(column: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """A typed column's numbers, and which of its cells hold something else than a gap."""
    if holds_numbers(column):
        return column, np.zeros(len(column), dtype=bool)
    cells = arrow_text(column)
    plain, gap = matches(cells, _PLAIN), matches(cells.fill_null(""), _ANY_GAP.pattern)
    numbers = pd.Series(
        _floats(cells, plain).to_numpy(False, writable=True), column.index, name=column.name
    )
    return numbers, ~pc.or_(plain, gap).to_numpy(False)


def retyped(column: pd.Series) -> pd.Series:
    """A text column as numbers, if it has lost the last of its words."""
    if not holds_text(column):
        return column
    numbers, is_word = split_numbers(pd.Series(column.dropna().unique(), dtype="str"))
    return column if is_word.any() or not numbers.count() else split_numbers(column)[0]


def unify_levels(column: pd.Series) -> pd.Series:
    """Spellings and plain synonyms of one level become the commonest of them."""
    if not holds_text(column):
        return column
    distinct = arrow_text(column).drop_null().unique()
    # Plain identifiers can differ only in letter case, which Arrow checks far faster.
    plain = len(distinct) > 10_000 and re.fullmatch(rb"[\w-]*", text_bytes(distinct))
    if plain and len(pc.ascii_lower(distinct).unique()) == len(distinct):
        return column
    commonest: dict[str, str] = {}
    counts = column.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    keys = level_keys(counts.index)
    spelling = {level: commonest.setdefault(keys[level], level) for level in counts.index}
    return column if len(commonest) == len(counts) else column.map(spelling).astype("str")


def is_among(column: pd.Series, values: Iterable[Any]) -> np.ndarray:
    """Which cells hold one of these values, however either is spelled."""
    keys = {key(value) for value in values}
    if holds_numbers(column):
        keys = {{"true": "1", "false": "0"}.get(text, text) for text in keys}
        wanted: list[Any] = [float(text) for text in keys if re.fullmatch(_PLAIN, text)]
        # A file may hold 99.9 as it came out of single precision.
        wanted += [float(np.float32(value)) for value in wanted if value % 1]
    else:
        levels = {level: key(level) for level in column.dropna().unique()}
        numbers = {number_key(text) for text in keys.difference(levels.values()) if is_number(text)}
        wanted = [
            level
            for level, text in levels.items()
            if text in keys or (numbers and number_key(text) in numbers)
        ]
    return column.isin(wanted).to_numpy()


def _bare_numbers(cells: pa.Array, decimal: str) -> pa.Array | None:
    """The short way, for a column of nothing but digits, decimal marks and the commonest gaps."""
    digits = f"0123456789-{decimal}".encode()
    others = text_bytes(cells).translate(None, digits)
    if others.translate(None, b"NAnaUL?."):
        return None
    if others:
        cells = pc.if_else(pc.is_in(cells, _COMMON_GAPS), _NO_TEXT, cells)
        if text_bytes(cells.drop_null()).translate(None, digits):
            return None
    elif (empty := pc.equal(pc.binary_length(cells), 0)).true_count:
        cells = pc.if_else(empty, _NO_TEXT, cells)
    if decimal == ",":
        cells = pc.replace_substring(cells, ",", ".")
    try:
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return None if (np.abs(numbers.to_numpy(False)) >= 1e15).any() else numbers


def _parse(cells: pa.Array, decimal: str | None) -> pa.Array:
    """Distinct cells as numbers or, if any is a word, as text."""
    text = digits = pc.utf8_trim_whitespace(pc.replace_substring_regex(cells, _INVISIBLE, " "))
    if not text_bytes(text).isascii():
        composed = [unicodedata.normalize("NFC", cell) for cell in text.to_pylist()]
        text = pa.array(composed, pa.large_string())
        digits = pa.array(map(_western_digits, composed), pa.large_string())
    if not re.search(rb"\d", text_bytes(digits)):
        words = pc.if_else(matches(text, _GAP), _NO_TEXT, text)
        return words if words.null_count < len(words) else pa.nulls(len(words), pa.float64())
    digits = _respelled(digits, _SPACE_GROUPED, "[ '’]", "")
    own_mark = None if holds_lists(digits) else decimal_mark(digits)
    if "," in (decimal, own_mark):
        if own_mark != ".":
            digits = _respelled(digits, _POINT_GROUPED, r"\.", "")
        digits = _respelled(digits, _COMMA_DECIMAL, ",", ".")
    elif decimal or own_mark:
        digits = _respelled(digits, _COMMA_GROUPED, ",", "")
    plain = matches(digits, _PLAIN)
    gap = matches(text, _ANY_GAP.pattern if plain.true_count else _GAP)
    numbers = _floats(digits, plain)
    if not pc.or_(plain, gap).false_count:
        return numbers
    labels = pa.array(map(label, numbers.drop_null().to_pylist()), pa.large_string())
    text = pc.if_else(matches(digits, _signed(_PLAIN)), digits, text)
    return pc.replace_with_mask(pc.if_else(gap, _NO_TEXT, text), plain, labels)


def _floats(cells: pa.Array, plain: pa.Array) -> pa.Array:
    return pc.if_else(plain, cells, _NO_TEXT).cast(pa.float64())


def _signed(shape: str) -> str:
    return f"(?:{_LIMIT_SIGN})?(?:{shape})(?: ?%)?"


def _respelled(cells: pa.Array, shape: str, old: str, new: str) -> pa.Array:
    fits = matches(cells, _signed(shape))
    if not fits.true_count:
        return cells
    return pc.if_else(fits, pc.replace_substring_regex(cells, old, new), cells)


def _western_digits(text: str) -> str:
    # Not NFKC, which would read 10² as 102.
    if text.isascii():
        return text
    signs = dict(zip("\u2212\uff0d\uff0e\uff0c\uff1c\uff1e\uff05", "--.,<>%", strict=True))
    return "".join(str(unicodedata.decimal(sign, signs.get(sign, sign))) for sign in text)
