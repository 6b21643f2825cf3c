"""Rows as CSV in which users' text stays text.

Arrow's writer would quote every cell, and some programs then read numbers as text. DuckDB's takes
twice the time, and leaves `x;=1+1` bare, which a spreadsheet that splits at semicolons would run.
"""

from collections.abc import Iterable
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heart_assets.reading.cells import arrow_text, holds_numbers, text_bytes
from heart_assets.spreadsheet import FORMULA


def write_rows(columns: Iterable[pd.Series], output: IO[bytes]) -> None:
    lines = pc.binary_join_element_wise(*map(_cells, columns), _text(","))
    block = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    output.write(pc.binary_join(block, _text("\n"))[0].as_buffer())
    output.write(b"\n")


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _cells(column: pd.Series) -> pa.Array:
    """CSV cells: quoted only where they need it, and never a formula."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = _cells(pd.Series([*column.cat.categories, None]))
        return levels.take(column.cat.codes.to_numpy().astype(int) % len(levels))
    if holds_numbers(column):
        return pa.array(column.to_numpy(), from_pandas=True).cast(pa.large_string()).fill_null("")
    cells = arrow_text(column)
    cells = cells.fill_null("") if cells.null_count else cells
    content = text_bytes(cells)
    if any(sign in content for sign in b"=+-@\t\r"):
        formula = pc.match_substring_regex(cells, f"(?s){FORMULA}")
        cells = _wrapped(cells, formula, "'", cells, "")
    if any(sign in content for sign in b'",;\t\n\r'):
        awkward = pc.match_substring_regex(cells, '[",;\t\n\r]')
        cells = _wrapped(cells, awkward, '"', pc.replace_substring(cells, '"', '""'), '"')
    return cells


def _wrapped(
    cells: pa.Array, where: pa.Array, before: str, inner: pa.Array, after: str
) -> pa.Array:
    joined = pc.binary_join_element_wise(_text(before), inner, _text(after), _text(""))
    return pc.if_else(where, joined, cells)
