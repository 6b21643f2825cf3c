"""Workbooks, Parquet, DuckDB, and the files of SPSS, Stata and SAS, each through its library."""

import datetime
import zipfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from heart_assets.errors import InputError
from heart_assets.reading.cells import key, label, listing
from heart_assets.reading.layout import HEAD_ROWS, find_layout
from heart_assets.reading.source import check_size, column_names
from heart_assets.reading.text import without_filler

Blocks = Iterator[tuple[pd.DataFrame, np.ndarray]]
BLOCK_CELLS = 1 << 21
MAX_FILE_BYTES = 2 * 1024**3
STATISTICS_READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def check_bytes(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{name}: more than {MAX_FILE_BYTES >> 30} GB, which is the limit.")


def read_workbook(path: Path, name: str, table: str | None) -> Blocks:
    import python_calamine as calamine

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_bytes(f"{name}, unpacked", sum(part.file_size for part in archive.filelist))
        with path.open("rb") as file, calamine.load_workbook(file) as book:
            visible = [
                sheet.name
                for sheet in book.sheets_metadata
                if table or sheet.visible == calamine.SheetVisibleEnum.Visible
            ]
            sheets = {
                title: book.get_sheet_by_name(title, load_merged_cells=False) for title in visible
            }
            tables = [title for title, one in sheets.items() if min(one.height, one.width) > 1]
            sheet = sheets[_choose(visible if table else tables or visible, table, "sheet", name)]
            check_size(name, sheet.height, sheet.width)
            top = sheet.start[0] + 1 if sheet.start else 1
            rows = [[_as_written(cell) for cell in row] for row in sheet.to_python()]
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{name}: cannot be read as a workbook: {error}") from None
    filled = ((line, cells) for line, cells in enumerate(rows, top) if "".join(cells).strip())
    layout = find_layout(list(islice(filled, HEAD_ROWS)), name)
    frame = pd.DataFrame(rows[layout.first_line - top :], columns=layout.names, dtype="str")
    yield without_filler(frame, layout.first_line + np.arange(len(frame)), layout)


def read_parquet(path: Path, name: str, table: str | None) -> Blocks:
    from pyarrow import parquet

    try:
        with path.open("rb") as handle, parquet.ParquetFile(handle) as file:
            width = len(file.schema_arrow)
            check_size(name, file.metadata.num_rows, width)
            yield from _numbered(file.iter_batches(BLOCK_CELLS // max(width, 1)), name)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name}: cannot be read as Parquet: {error}") from None


def read_duckdb(path: Path, name: str, table: str | None) -> Blocks:
    import duckdb

    from heart_assets.warehouse.database import connect, identifier

    try:
        # A view in someone else's file must not reach another file or a URL.
        with connect(path.resolve(), read_only=True, enable_external_access=False) as connection:
            found = connection.execute(
                "SELECT table_schema, table_name FROM information_schema.tables ORDER BY ALL"
            ).fetchall()
            tables = {".".join(parts).removeprefix("main."): parts for parts in found}
            parts = tables[_choose(list(tables), table, "table", name)]
            rows = connection.sql(f"SELECT * FROM {identifier(*parts)}")
            yield from _numbered(rows.to_arrow_reader(BLOCK_CELLS // len(rows.columns)), name)
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        raise InputError(f"{name}: cannot be read as a DuckDB file: {error}") from None


def read_statistics(path: Path, name: str, table: str | None) -> Blocks:
    """A column whose codes all have labels is read as the labels."""
    import pyreadstat

    read = getattr(pyreadstat, STATISTICS_READERS[path.suffix.lower()])
    try:
        _, about = read(str(path), metadataonly=True)
        check_size(name, about.number_rows or 0, about.number_columns)
        frame, about = read(str(path))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"{name}: cannot be read as a {path.suffix} file: {error}") from None
    for column, labels in about.variable_value_labels.items():
        if frame[column].dropna().isin(list(labels)).all():
            frame[column] = frame[column].map(labels)
    yield frame.set_axis(column_names(frame.columns, name), axis=1), np.arange(1, len(frame) + 1)


def _choose(present: list[str], wanted: str | None, kind: str, name: str) -> str:
    matches = [one for one in present if wanted is None or key(one) == key(wanted)]
    if len(matches) == 1:
        return matches[0]
    if not present:
        raise InputError(f"{name}: holds no {kind}.")
    problem = f"has no {kind} {wanted!r}" if wanted else f"holds more than one {kind}"
    raise InputError(
        f"{name}: {problem}. Choose among {listing(present, 20)} with --table, or with `table` "
        "under [data] in a study."
    )


def _as_written(cell: Any) -> str:
    if isinstance(cell, datetime.timedelta):
        return label(cell.total_seconds() / 3600)
    return label(cell)


def _numbered(batches: Iterable[pa.RecordBatch], name: str) -> Blocks:
    first = 1
    for batch in batches:
        names = column_names(batch.schema.names, name)
        columns = {title: _series(cells) for title, cells in zip(names, batch.columns, strict=True)}
        yield pd.DataFrame(columns), np.arange(first, first + batch.num_rows)
        first += batch.num_rows


def _series(cells: pa.Array) -> pd.Series:
    if pa.types.is_integer(cells.type):
        return cells.to_pandas(types_mapper=pd.ArrowDtype)  # exact, also beside a gap
    if pa.types.is_float32(cells.type) or pa.types.is_decimal(cells.type):
        return cells.cast(pa.string()).to_pandas()  # 2.3, not 2.299999952
    return cells.to_pandas()
