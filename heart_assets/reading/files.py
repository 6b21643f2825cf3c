"""Which reader a file needs, and its rows as batches or as one table."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from heart_assets.errors import InputError
from heart_assets.reading import formats
from heart_assets.reading.cells import arrow_text, decimal_mark, holds_text, typed
from heart_assets.reading.source import SourceTable, check_size, stack_frames
from heart_assets.reading.text import read_text

_READERS = {
    rb"PAR1": formats.read_parquet,
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": formats.read_workbook,
    rb"(?s).{8}DUCK.{4}\x00": formats.read_duckdb,
}
_REFUSED = {
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "is compressed. Unpack it first",
    rb"SQLite format 3": "is an SQLite database. Export the table as CSV",
    rb"%PDF": "is a PDF document. Export the table as CSV",
    rb"(?i)\s*<(!doctype|html|\?xml)": "is a web page or XML. Export the table as CSV",
    rb'\s*(\[\s*)?\{\s*"': "is JSON. Export the table as CSV",
    rb"version https://git-lfs": "is a Git LFS pointer. Fetch the file with `git lfs pull`",
}


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a file, as written."""

    file: str
    written: pd.DataFrame
    line: np.ndarray
    decimal: str | None  # the file's decimal mark, if it shows one

    def source(self, columns: Iterable[str]) -> SourceTable:
        cells = {name: typed(self.written[name], self.decimal) for name in columns}
        frame = pd.DataFrame(cells, index=self.written.index, copy=False)
        return SourceTable(frame, (self.file,), np.zeros(len(frame), dtype=np.int32), self.line)


def read_batches(path: str | Path, table: str | None = None) -> Iterator[Batch]:
    """Text, Parquet and DuckDB files are streamed; the others come as one batch."""
    path, rows, decimal = _existing_file(path), 0, None
    for frame, lines, separator in _blocks(path, table):
        if not len(frame):
            continue
        rows += len(frame)
        check_size(path.name, rows, frame.shape[1])
        _refuse_total(frame, lines, path.name)
        decimal = decimal or _decimal_mark(frame)
        # Where commas separate the cells, "265,000" is a whole number.
        yield Batch(path.name, frame, lines, decimal or ("." if separator == "," else None))
    if not rows:
        raise InputError(f"{path.name}: the table has no rows.")


def read_table(path: str | Path, table: str | None = None) -> SourceTable:
    """`table` names a sheet or a DuckDB table, where the file holds several."""
    parts = [batch.source(batch.written.columns) for batch in read_batches(path, table)]
    frame = stack_frames([part.frame for part in parts])
    # Separators at the ends of lines leave columns with neither name nor values.
    nothing = [
        name for name in frame if re.fullmatch(r"column_\d+", name) and frame[name].isna().all()
    ]
    return SourceTable(
        frame.drop(columns=nothing),
        parts[0].files,
        np.zeros(len(frame), dtype=np.int32),
        np.concatenate([part.line for part in parts]),
    )


def _existing_file(given: str | Path) -> Path:
    if re.search(r"(^|/)(https?|ftps?|s3|gs|hf|md):/", str(given)):
        raise InputError(f"{given}: heart reads local files, not URLs. Download it first.")
    path = Path(given).expanduser()
    if not path.is_file():
        problem = "a folder or a pipe, not a file" if path.exists() else "no such file"
        raise InputError(f"{given}: {problem}.")
    formats.check_bytes(path.name, path.stat().st_size)
    return path


def _blocks(path: Path, table: str | None) -> Iterator[tuple[pd.DataFrame, np.ndarray, str]]:
    try:
        with path.open("rb") as file:
            start = file.read(64)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    for signature, advice in _REFUSED.items():
        if re.match(signature, start):
            raise InputError(f"{path.name}: the file {advice}.")
    read = next((read for signature, read in _READERS.items() if re.match(signature, start)), None)
    if read is None and path.suffix.lower() in formats.STATISTICS_READERS:
        read = formats.read_statistics
    if read is None:
        return read_text(path, path.name)
    return ((frame, lines, "") for frame, lines in read(path, path.name, table))


def _decimal_mark(frame: pd.DataFrame) -> str | None:
    rows = max(200, 20_000 // frame.shape[1])
    text = [arrow_text(column)[:rows] for _, column in frame.items() if holds_text(column)]
    return decimal_mark(pa.concat_arrays(text)) if text else None


def _refuse_total(frame: pd.DataFrame, lines: np.ndarray, name: str) -> None:
    """A last row of sums, labelled in the column of identifiers, would pass for a patient."""
    first = frame.iloc[:, 0]
    word = str(first.iloc[-1]).strip()
    labelled = re.fullmatch(r"(?i)(grand )?totals?:?|sum|mean|average|summe|gesamt", word)
    if labelled and len(first) > 5 and first.is_unique:
        raise InputError(f"{name}, line {lines[-1]}: a row of totals ({word!r}). Delete it.")
