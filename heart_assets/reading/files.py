"""Which reader a file needs, and its rows as batches or as one table."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from heart_assets.errors import InputError
from heart_assets.reading import formats
from heart_assets.reading.batch import Batch, OpenFile, check_bytes
from heart_assets.reading.cells import arrow_text, decimal_mark, holds_lists, holds_text, retyped
from heart_assets.reading.footers import FOOTER_ROWS, without_summaries
from heart_assets.reading.source import Note, SourceTable, check_size, merge_tables
from heart_assets.reading.statistics_files import STATISTICS_READERS, read_statistics
from heart_assets.reading.text import read_text
from heart_assets.reading.workbooks import is_workbook, read_workbook

_READERS = {
    rb"PAR1": formats.read_parquet,
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": read_workbook,
    rb"(?s).{8}DUCK.{4}\x00": formats.read_duckdb,
}
_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_REFUSED = {
    rb"(?s)\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar": "is an archive. Unpack it first",
    rb"SQLite format 3": "is an SQLite database. Export the table as CSV",
    rb"%PDF": "is a PDF document. Export the table as CSV",
    rb"(?i)\s*<(!doctype|html|\?xml)": "is a web page or XML. Export the table as CSV",
    rb'\s*(\[\s*)?\{\s*"': "is JSON. Export the table as CSV",
    rb"version https://git-lfs": "is a Git LFS pointer. Fetch the file with `git lfs pull`",
}
_DITTO = ('"', "''", "”", "„", "〃", '-"-', "-//-", "ditto", "Ditto", "同上")


def read_batches(
    path: str | Path, table: str | None = None, encoding: str | None = None
) -> Iterator[Batch]:
    """Text, Parquet and DuckDB files are streamed; the others come as one batch."""
    path, rows, decimal = _existing_file(path), 0, None
    for batch, last in _marking_the_last(_batches(path, table, encoding)):
        decimal = decimal or _decimal_mark(batch)
        # Where commas separate the cells, "265,000" is a whole number.
        batch = replace(batch, decimal=decimal or ("." if batch.separator == "," else None))
        batch = without_summaries(batch, first=not rows, last=last)
        rows += len(batch.line)
        check_size(path.name, rows, batch.written.shape[1])
        if len(batch.line):
            yield batch
    if not rows:
        raise InputError(f"{path.name}: the table has no rows.")


def read_table(
    path: str | Path, table: str | None = None, encoding: str | None = None
) -> SourceTable:
    """`table` names a sheet, a DuckDB table or a file in a zip archive, where there are several."""
    parts = [batch.source(batch.written.columns) for batch in read_batches(path, table, encoding)]
    whole = merge_tables(parts)
    frame = whole.frame
    # Separators at the ends of lines leave columns with neither name nor values.
    nothing = [
        name for name in frame if re.fullmatch(r"column_\d+", name) and frame[name].isna().all()
    ]
    one_file = np.zeros(len(frame), dtype=np.int32)
    return _without_dittos(
        replace(whole, frame=frame.drop(columns=nothing), files=parts[0].files, file_index=one_file)
    )


def _without_dittos(source: SourceTable) -> SourceTable:
    frame, spellings, notes = source.frame.copy(deep=False), dict(source.spellings), []
    for name, column in source.frame.items():
        if not holds_text(column) or not (marked := column.isin(_DITTO).to_numpy()).any():
            continue
        above = np.maximum.accumulate(np.where(marked, 0, np.arange(len(column))))
        frame[name] = retyped(column.iloc[above].set_axis(column.index))
        if name in spellings:
            spellings[name] = spellings[name].iloc[above].set_axis(column.index)
        message = f"{name!r} holds a ditto mark in {marked.sum():,} of its cells."
        place = (str(name), int(marked.sum()), source.where(int(marked.argmax())))
        notes.append(Note("ditto_marks", "info", message, "Read as the cell above.", *place))
    return replace(source, frame=frame, spellings=spellings, notes=(*source.notes, *notes))


def _existing_file(given: str | Path) -> Path:
    if re.search(r"(^|/)(https?|ftps?|s3|gs|hf|md):/", str(given)):
        raise InputError(f"{given}: heart reads local files, not URLs. Download it first.")
    path = Path(given).expanduser()
    if not path.is_file():
        problem = "a folder or a pipe, not a file" if path.exists() else "no such file"
        raise InputError(f"{given}: {problem}.")
    check_bytes(path.name, path.stat().st_size)
    return path


def _batches(path: Path, table: str | None, encoding: str | None) -> Iterator[Batch]:
    try:
        with ExitStack() as stack:
            content = stack.enter_context(path.open("rb"))
            packed = OpenFile(path.name, path, content, path.suffix.lower(), table, encoding)
            file = _unpacked(packed, stack)
            read = _reader(file)
            if file is not packed and read is not read_text:
                if read is formats.read_duckdb:
                    raise InputError(f"{file.name}: a compressed DuckDB file. Unpack it first.")
                file = replace(file, content=_in_memory(file))
            yield from read(file)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or f"cannot be unpacked: {error}"
        raise InputError(f"{path}: {reason}.") from None


def _start(file: OpenFile) -> bytes:
    start = file.content.read(262)
    file.content.seek(0)
    return start


def _unpacked(file: OpenFile, stack: ExitStack) -> OpenFile:
    """Unpacks as it reads, so that no copy of the patients is written to disk."""
    start = _start(file)
    for signature, unpack in _UNPACKERS.items():
        if re.match(signature, start):
            content = stack.enter_context(unpack(file.content))
            return replace(file, content=content, suffix=Path(file.path.stem).suffix.lower())
    if not start.startswith(b"PK\x03\x04"):
        return file
    archive = stack.enter_context(zipfile.ZipFile(file.content))
    if is_workbook(archive):
        file.content.seek(0)
        return file
    members = [name for name in archive.namelist() if not re.search(r"(^|/)(\.|__MAC)|/$", name)]
    table = file.table if len(members) == 1 else None
    member = formats.choose(members, None if table else file.table, "file", file.name)
    check_bytes(f"{file.name}, unpacked", archive.getinfo(member).file_size)
    try:
        content = stack.enter_context(archive.open(member))
    except RuntimeError:
        raise InputError(
            f"{file.name}: needs a password, or is packed in an unusual way. Unpack it first."
        ) from None
    return replace(file, content=content, suffix=PurePosixPath(member).suffix.lower(), table=table)


def _in_memory(file: OpenFile) -> io.BytesIO:
    content = io.BytesIO()
    while part := file.content.read(1 << 24):
        content.write(part)
        check_bytes(f"{file.name}, unpacked", content.tell())
    content.seek(0)
    return content


def _reader(file: OpenFile) -> Callable[[OpenFile], Iterator[Batch]]:
    start = _start(file)
    for signature, advice in _REFUSED.items():
        if re.match(signature, start):
            raise InputError(f"{file.name}: the file {advice}.")
    for signature, read in _READERS.items():
        if re.match(signature, start):
            return read
    return read_statistics if file.suffix in STATISTICS_READERS else read_text


def _marking_the_last(batches: Iterator[Batch]) -> Iterator[tuple[Batch, bool]]:
    """A few last rows join the batch before them, which a footer must be compared with."""
    held = None
    for batch in filter(lambda batch: len(batch.line), batches):
        if held is not None and batch.separator and len(batch.line) < 2 * FOOTER_ROWS:
            batch = replace(
                held,
                written=pd.concat([held.written, batch.written], ignore_index=True),
                line=np.concatenate([held.line, batch.line]),
                misfits=held.misfits | batch.misfits,
            )
        elif held is not None:
            yield held, False
        if len(batch.misfits) > FOOTER_ROWS:
            raise InputError(batch.misfits[min(batch.misfits)])
        held = batch
    if held is not None:
        yield held, True


def _decimal_mark(batch: Batch) -> str | None:
    rows = max(200, 20_000 // batch.written.shape[1])
    names = [name for name, column in batch.written.items() if holds_text(column)]
    columns = [arrow_text(batch.text(str(name)))[:rows] for name in names]
    # "1,2" may list two answers. It shows a decimal comma only where commas separate nothing.
    clear = [cells for cells in columns if not holds_lists(cells)]
    mark = decimal_mark(pa.concat_arrays(clear)) if clear else None
    unclear = len(clear) < len(columns) and batch.separator not in ("", ",")
    return mark or ("," if unclear else None)
