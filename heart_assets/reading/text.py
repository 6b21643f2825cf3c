"""Delimited text, a block at a time, with the line on which each row starts."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from heart_assets.errors import InputError
from heart_assets.reading.cells import arrow_text, is_number
from heart_assets.reading.layout import (
    HEAD_ROWS,
    Layout,
    Record,
    find_layout,
    usual_width,
)

# With more code pages to choose from, the library reads Zürich and décès wrongly.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
SEPARATORS = ("\t", ";", "|", ",", " ")
BLOCK_CHARACTERS = 1 << 22
MAX_LINE_CHARACTERS = 1 << 20
_CONFLICT = re.compile(r"(<{7}|>{7})( |$)|={7}$")


def read_text(path: Path, name: str) -> Iterator[tuple[pd.DataFrame, np.ndarray, str]]:
    """Blocks of cells as written, their lines, and the file's separator."""
    with path.open(encoding=_encoding(path, name)) as file:
        head = [line.removeprefix("\ufeff") for line in islice(_lines(file, name), HEAD_ROWS)]
        for number, line in enumerate(head, 1):
            _refuse_conflict(line, number, name)
        separator = max(SEPARATORS, key=lambda candidate: _fit(head, candidate))
        layout = find_layout(_head_records(head, separator), name)
        line_number, pending = layout.first_line, "".join(head[layout.first_line - 1 :])
        # Each column of each block has a fixed cost, so a wide file takes longer blocks.
        size = BLOCK_CHARACTERS * min(8, 1 + len(layout.names) // 60)
        while block := pending + file.read(size) + next(_lines(file, name), ""):
            frame, lines, line_number = _plain_block(
                block, line_number, separator, layout
            ) or _irregular_block(block, _lines(file, name), line_number, separator, layout, name)
            pending = ""
            yield *without_filler(frame, lines, layout), separator


def without_filler(
    frame: pd.DataFrame, lines: np.ndarray, layout: Layout
) -> tuple[pd.DataFrame, np.ndarray]:
    """Drops blank rows, and the header where stacked files repeat it."""
    keep = np.ones(len(frame), dtype=bool)
    for filler in filter(None, ([""] * len(layout.names), layout.header)):
        rows = np.arange(len(frame))
        for column, cell in zip(frame, filler, strict=True):
            cells = arrow_text(frame[column])
            cells = pc.utf8_trim(cells.take(rows), " \t\ufeff")
            rows = rows[pc.equal(cells, cell.strip()).to_numpy(False)]
            if not len(rows):
                break
        keep[rows] = False
    return (frame, lines) if keep.all() else (frame[keep].reset_index(drop=True), lines[keep])


def _encoding(path: Path, name: str) -> str:
    content = path.read_bytes()
    encoding = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=ENCODINGS, no_match_encoding=None
    )["encoding"]
    if encoding is None:
        raise InputError(
            f"{name}: not text in UTF-8, UTF-16 or Windows-1252, nor another format that heart "
            "reads. Save it as CSV in UTF-8."
        )
    return encoding


def _lines(file: TextIO, name: str) -> Iterator[str]:
    while line := file.readline(MAX_LINE_CHARACTERS + 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"{name}: a line has more than {MAX_LINE_CHARACTERS:,} characters, which is "
                "the limit."
            )
        yield line


def _refuse_conflict(line: str, number: int, name: str) -> None:
    if _CONFLICT.match(line.rstrip()):
        raise InputError(
            f"{name}, line {number}: a Git merge conflict marker ({line[:7]}). The file holds "
            "two versions of the data: resolve the conflict first."
        )


def _split(lines: Iterable[str], separator: str, strict: bool) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ") for line in lines)
    trimmed = (line.rstrip(" \n\x1a") + "\n" for line in lines)
    return csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=strict)


def _is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip() or (len(cells) == 1 and cells[0].startswith("```"))


def _head_records(head: list[str], separator: str) -> list[Record]:
    reader, records, start = _split(head, separator, strict=False), [], 1
    try:
        for cells in reader:
            if not _is_blank(cells) and not head[start - 1].lower().startswith("sep="):
                records.append((start, cells))
            start = reader.line_num + 1
    except csv.Error:
        records.append((start, ["?"]))  # the strict reading of the rows names the fault
    return records


def _fit(head: list[str], separator: str) -> float:
    """The right separator gives rows of one width, and sets the most numbers free."""
    records = _head_records(head, separator)
    if not records:
        return 0
    width = usual_width(records)
    rows = [cells for _, cells in records if len(cells) == width]
    if width == 1:
        return 0.01 * (separator == "\t")
    numbers = np.mean([sum(map(is_number, cells[:100])) for cells in rows[-20:]])
    return len(rows) / len(records) * (1 + float(numbers)) * (0.5 if separator == " " else 1)


def _plain_block(
    block: str, first: int, separator: str, layout: Layout
) -> tuple[pd.DataFrame, np.ndarray, int] | None:
    """Arrow is ten times as fast as `csv`, but only trusted with one whole row on each line."""
    if separator == " " or ('"' in block and (block.count('"') % 2 or f'{separator} "' in block)):
        return None
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(block.encode()),
            arrow_csv.ReadOptions(column_names=layout.names, use_threads=False, block_size=1 << 26),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(layout.names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    count = block.count("\n") + (not block.endswith("\n"))
    if table.num_rows != count:
        return None
    return table.to_pandas(), np.arange(first, first + count), first + count


def _irregular_block(
    block: str, rest: Iterator[str], first: int, separator: str, layout: Layout, name: str
) -> tuple[pd.DataFrame, np.ndarray, int]:
    """Reads on into `rest` if a quoted cell runs past the block's end."""
    own = io.StringIO(block).readlines()
    reader, width = _split(chain(own, rest), separator, strict=True), len(layout.names)
    rows, lines = [], []
    while reader.line_num < len(own):
        line = first + reader.line_num
        try:
            cells = next(reader)
        except csv.Error as error:
            raise InputError(
                f"{name}, line {line}: a quotation mark is not closed, or is followed by more "
                f"text in its cell ({error})."
            ) from None
        if len(cells) != width:
            if _is_blank(cells):
                continue
            cells = _fitted(cells, line, layout, name)
        rows.append(cells)
        lines.append(line)
    frame = pd.DataFrame(rows, columns=layout.names, dtype="str")
    return frame, np.array(lines, dtype=np.int64), first + reader.line_num


def _fitted(cells: list[str], line: int, layout: Layout, name: str) -> list[str]:
    """Only separators at the end of a line may come and go: other cells would be shifted."""
    _refuse_conflict(cells[0], line, name)
    width = len(layout.names)
    if len(cells) > width and _is_blank(cells[width:]):
        return cells[:width]
    if len(cells) < width and layout.header and _is_blank(layout.header[len(cells) :]):
        return cells + [""] * (width - len(cells))
    cause = (
        "A cell with the separator in it, such as a decimal comma, needs quotation marks."
        if len(cells) > width
        else "The row is cut short, or is a note that does not belong in the table."
    )
    raise InputError(f"{name}, line {line}: {len(cells)} cells, and the table has {width}. {cause}")
