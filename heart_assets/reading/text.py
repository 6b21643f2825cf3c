"""Delimited text, a block at a time, with the line on which each row starts."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from heart_assets.errors import InputError
from heart_assets.reading.batch import Batch, OpenFile, check_bytes
from heart_assets.reading.cells import is_number
from heart_assets.reading.footers import FOOTER_ROWS
from heart_assets.reading.layout import (
    HEAD_ROWS,
    Layout,
    Record,
    find_layout,
    usual_width,
    without_filler,
)

ENCODING_ADVICE = (
    "Name its encoding with --encoding, or with `encoding` under [data] in a study: cp1252 for "
    'Excel\'s CSV in Western Europe and the Americas, utf-16 for its "Unicode text", or another '
    "such as cp1251. A file that mixes encodings, or is cut short, must be exported again."
)
SEPARATORS = ("\t", ";", "|", ",", " ")
BLOCK_CHARACTERS = 1 << 22
MAX_LINE_CHARACTERS = 1 << 20
_CONFLICT = re.compile(r"(<{7}|>{7})( |$)|={7}$")
_RULE = re.compile(r" *([+:]?--[-+: ]*)?")


def read_text(file: OpenFile) -> Iterator[Batch]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    text = io.TextIOWrapper(file.content, codec_name(file))
    try:
        yield from _read_blocks(text, file.name)
    except UnicodeError:
        raise InputError(
            f"{file.name}, line {_undecodable_line(text)}: not text in "
            f"{file.encoding or 'UTF-8'}. {ENCODING_ADVICE}"
        ) from None


def codec_name(file: OpenFile) -> str:
    try:
        "a".encode(file.encoding or "utf-8")
    except (LookupError, ValueError):
        raise InputError(
            f"{file.name}: there is no `encoding` called {file.encoding!r}. Usual ones are utf-8, "
            "utf-16, cp1252 and cp1251."
        ) from None
    return codecs.lookup(file.encoding or "utf-8").name


def _read_blocks(text: TextIO, name: str) -> Iterator[Batch]:
    head = [line.removeprefix("\ufeff") for line in islice(_lines(text, name), HEAD_ROWS)]
    if head and head[0].count("\0") > len(head[0]) / 3:
        raise UnicodeError  # as UTF-16 without a byte-order mark, which is also valid UTF-8
    for number, line in enumerate(head, 1):
        _refuse_conflict(line, number, name)
    separator = max(SEPARATORS, key=lambda candidate: _fit(head, candidate))
    layout = find_layout(_head_records(head, separator), name)
    first, pending = layout.first_line, "".join(head[layout.first_line - 1 :])
    # Each column of each block has a fixed cost, so a wide file takes longer blocks.
    size = BLOCK_CHARACTERS * min(8, 1 + len(layout.names) // 60)
    notes, characters = layout.notes(name), 0
    while block := pending + text.read(size) + next(_lines(text, name), ""):
        check_bytes(f"{name}, unpacked", characters := characters + len(block))
        batch, first = _plain_block(block, first, separator, layout, name) or _irregular_block(
            block, _lines(text, name), first, separator, layout, name
        )
        if '="' in block:
            # Exports write ="0389" so that a spreadsheet keeps the zero.
            bare = batch.written.apply(lambda c: c.str.replace(r'^="(.*)"$', r"\1", regex=True))
            batch = replace(batch, written=bare)
        yield replace(without_filler(batch, layout), notes=notes, separator=separator)
        pending, notes = "", ()


def _undecodable_line(text: io.TextIOWrapper) -> int:
    text.seek(0)
    text.reconfigure(errors="replace")
    line = 1
    with suppress(UnicodeError):
        while part := text.read(BLOCK_CHARACTERS):
            before, mark, _ = part.partition("\ufffd")
            line += before.count("\n")
            if mark:
                return line
    return 1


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
    """Also a line that is ruled below the header, as database clients print."""
    text = "".join(cells).strip()
    ruled = text.startswith(("---", ":--", "+--")) and all(map(_RULE.fullmatch, cells))
    return not text or ruled or (len(cells) == 1 and cells[0].startswith("```"))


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
    block: str, first: int, separator: str, layout: Layout, name: str
) -> tuple[Batch, int] | None:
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
    return Batch(name, table.to_pandas(), np.arange(first, first + count)), first + count


def _irregular_block(
    block: str, rest: Iterator[str], first: int, separator: str, layout: Layout, name: str
) -> tuple[Batch, int]:
    """Reads on into `rest` if a quoted cell runs past the block's end."""
    own = io.StringIO(block).readlines()
    reader, width = _split(chain(own, rest), separator, strict=True), len(layout.names)
    rows, lines = [], []
    misfits: dict[int, str] = {}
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
            if misfit := _misfit(cells, line, layout, name):
                misfits[line] = misfit
            # Only the notes below a table are let off.
            if len(misfits) > FOOTER_ROWS:
                raise InputError(misfits[min(misfits)])
            cells = cells[:width] + [""] * (width - len(cells))
        rows.append(cells)
        lines.append(line)
    frame = pd.DataFrame(rows, columns=layout.names, dtype="str")
    batch = Batch(name, frame, np.array(lines, dtype=np.int64), misfits=misfits)
    return batch, first + reader.line_num


def _misfit(cells: list[str], line: int, layout: Layout, name: str) -> str | None:
    """Only separators at the end of a line may come and go: other cells would be shifted."""
    _refuse_conflict(cells[0], line, name)
    width = len(layout.names)
    if len(cells) > width and _is_blank(cells[width:]):
        return None
    if len(cells) < width and layout.header and _is_blank(layout.header[len(cells) :]):
        return None
    cause = (
        "A cell with the separator in it, such as a decimal comma, needs quotation marks."
        if len(cells) > width
        else "The row is cut short, or is a note that does not belong in the table."
    )
    return f"{name}, line {line}: {len(cells)} cells, and the table has {width}. {cause}"
