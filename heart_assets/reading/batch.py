"""A file that is being read, and the consecutive rows that its reader hands on."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from heart_assets.errors import InputError
from heart_assets.reading.cells import as_text, code_spellings, holds_numbers, typed
from heart_assets.reading.source import Note, SourceTable, ValueLabels

MAX_FILE_BYTES = 2 * 1024**3


def check_bytes(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{name}: more than {MAX_FILE_BYTES >> 30} GB, which is the limit.")


@dataclass(frozen=True)
class OpenFile:
    name: str  # for messages
    path: Path
    content: IO[bytes]  # unpacked
    suffix: str  # of the unpacked file, in lower case
    table: str | None
    encoding: str | None


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a file, as written."""

    file: str
    written: pd.DataFrame
    line: np.ndarray
    decimal: str | None = None  # the file's decimal mark, if it shows one
    # A sheet's column can mix numbers and text. These are the numbers, with NaN elsewhere.
    numbers: dict[str, np.ndarray] = field(default_factory=dict)
    value_labels: dict[str, ValueLabels] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    separator: str = ""
    misfits: dict[int, str] = field(default_factory=dict)  # line -> why it is no row of the table
    column_labels: dict[str, str] = field(default_factory=dict)

    def source(self, columns: Iterable[str]) -> SourceTable:
        cells = {name: self._typed(name) for name in columns}
        return SourceTable(
            pd.DataFrame(cells, index=self.written.index, copy=False),
            (self.file,),
            np.zeros(len(self.line), dtype=np.int32),
            self.line,
            code_spellings(self.written, cells),
            self.value_labels,
            self.notes,
            self.column_labels,
        )

    def only(self, keep: np.ndarray) -> "Batch":
        """The rows that this mask marks."""
        if keep.all():
            return self
        return replace(
            self,
            written=self.written[keep].reset_index(drop=True),
            line=self.line[keep],
            numbers={name: values[keep] for name, values in self.numbers.items()},
        )

    def text(self, name: str) -> pd.Series:
        """The column without the cells that the file stores as numbers."""
        column = self.written[name]
        return column.where(np.isnan(self.numbers[name])) if name in self.numbers else column

    def _typed(self, name: str) -> pd.Series:
        if name not in self.numbers:
            return typed(self.written[name], self.decimal)
        stored = pd.Series(self.numbers[name], self.written.index, name=name)
        # Stand-ins that no decimal mark can misread, so that the text is judged among numbers.
        stand_in = as_text((stored % 1 > 0).where(stored.notna()).astype("float64") / 2)
        parsed = typed(self.text(name).fillna(stand_in), self.decimal)
        return parsed.mask(stored.notna(), stored if holds_numbers(parsed) else as_text(stored))
