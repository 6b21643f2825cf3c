"""Parquet and DuckDB files, and choosing one of a file's tables."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from heart_assets.errors import InputError
from heart_assets.reading.batch import Batch, OpenFile
from heart_assets.reading.cells import key, listing
from heart_assets.reading.source import check_size, column_names

BLOCK_CELLS = 1 << 21


def read_parquet(file: OpenFile) -> Iterator[Batch]:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(file.content) as rows:
            width = len(rows.schema_arrow)
            check_size(file.name, rows.metadata.num_rows, width)
            yield from _numbered(rows.iter_batches(BLOCK_CELLS // max(width, 1)), file.name)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.name}: cannot be read as Parquet: {error}") from None


def read_duckdb(file: OpenFile) -> Iterator[Batch]:
    import duckdb

    from heart_assets.warehouse.database import connect, identifier

    path, name = file.path.resolve(), file.name
    try:
        # A view in someone else's file must not reach another file or a URL.
        with connect(path, read_only=True, enable_external_access=False) as connection:
            found = connection.execute(
                "SELECT table_schema, table_name FROM information_schema.tables ORDER BY ALL"
            ).fetchall()
            tables = {".".join(parts).removeprefix("main."): parts for parts in found}
            parts = tables[choose(list(tables), file.table, "table", name)]
            rows = connection.sql(f"SELECT * FROM {identifier(*parts)}")
            yield from _numbered(rows.to_arrow_reader(BLOCK_CELLS // len(rows.columns)), name)
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        raise InputError(f"{name}: cannot be read as a DuckDB file: {error}") from None


def choose(present: list[str], wanted: str | None, kind: str, name: str) -> str:
    """The sheet, table or file that is wanted, or the only one."""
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


def as_typed(cells: pa.Array) -> pa.Array:
    """Single-precision or decimal numbers as the float64 that was typed: 2.3, not 2.299999952."""
    return cells.cast(pa.string()).cast(pa.float64())


def _numbered(batches: Iterable[pa.RecordBatch], name: str) -> Iterator[Batch]:
    first = 1
    for batch in batches:
        columns = {}
        for title, cells in zip(column_names(batch.schema.names, name), batch.columns, strict=True):
            try:
                columns[title] = _series(cells)
            except (ValueError, OverflowError) as error:
                raise InputError(f"{name}, column {title!r}: cannot be read: {error}.") from None
        yield Batch(name, pd.DataFrame(columns), np.arange(first, first + batch.num_rows))
        first += batch.num_rows


def _series(cells: pa.Array) -> pd.Series:
    if pa.types.is_integer(cells.type):
        return cells.to_pandas(types_mapper=pd.ArrowDtype)  # exact, also beside a missing value
    if pa.types.is_decimal(cells.type) and cells.type.scale == 0:
        return cells.cast(pa.string()).to_pandas()  # an identifier may have over 15 digits
    if pa.types.is_float32(cells.type) or pa.types.is_decimal(cells.type):
        return as_typed(cells).to_pandas()
    return cells.to_pandas()
