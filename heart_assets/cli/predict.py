"""`heart predict`: a file's rows with each patient's risk, as CSV on standard output."""

import argparse
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heart_assets.home import Home
from heart_assets.reading import Batch, read_batches
from heart_assets.reading.cells import arrow_text, as_text, key, text_bytes
from heart_assets.reading.new_patients import Seen, find_columns, score_frame, unfamiliar
from heart_assets.science.fitting.model import FittedModel
from heart_assets.spreadsheet import FORMULA
from heart_assets.warehouse.generations import published_studies
from heart_assets.workflow.final_models import load_final_model

AS_PUBLISHED = "replication as published: trained with known leaks or wrong labels"


def execute(arguments: argparse.Namespace) -> int:
    home = Home.from_environment()
    model = load_final_model(home, arguments.study, arguments.model)
    # Nothing is printed until the last row is scored, so a late fault leaves no partial result.
    with tempfile.TemporaryFile(dir=home.root if os.access(home.root, os.W_OK) else None) as spool:
        notes = write_risks(model, arguments.file, arguments.table, spool, arguments.encoding)
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout.buffer, 1 << 20)
    sys.stdout.buffer.flush()
    if not published_studies(home)[arguments.study]["beats_chance"]:
        notes.append("Warning: in validation, the study's models did no better than chance.")
    print("\n".join(notes), file=sys.stderr)
    return 0


def write_risks(
    model: FittedModel, file: str, table: str | None, output: IO[bytes], encoding: str | None = None
) -> list[str]:
    """Streams the CSV to `output`, and returns what the user should know about it."""
    seen = [
        Seen(column.name, column.levels)
        if column.kind == "categorical"
        else Seen(column.name, None, *np.array([column.low, column.high], dtype=float))
        for column in model.columns
    ]
    about = model.metadata
    warning = {"warning": AS_PUBLISHED} if about["as_published"] else {}
    batches = read_batches(file, table, encoding)
    first = next(batches)
    present, added = list(first.written), ["risk", "outside_training", *warning]
    needed = find_columns(first.file, present, [one.name for one in seen])
    header = _make_room(present, added)
    _write_rows([_cells(pd.Series([name])) for name in header + added], output)
    prepared = (
        (batch, score_frame(batch.source(needed), seen, about["coded_gaps"]))
        for batch in chain([first], batches)
    )

    def write(batch: Batch, risks: np.ndarray, marks: dict[str, np.ndarray]) -> None:
        own = [_cells(cells) for _, cells in batch.written.items()]
        new = [pa.array(risks).cast(pa.large_string()), _notes(marks, len(risks))]
        _write_rows([*own, *new, *map(_text, warning.values())], output)

    rows = marked = empty = 0
    left_out: list[str] = []
    # Arrow frees the interpreter, so the next batch is read and the last one written meanwhile.
    with ThreadPoolExecutor(2) as threads:
        reading, writing = threads.submit(next, prepared, None), threads.submit(output.flush)
        while (current := reading.result()) is not None:
            reading = threads.submit(next, prepared, None)
            batch, frame = current
            risks, marks = model.predict(frame), unfamiliar(frame, seen)
            writing.result()
            writing = threads.submit(write, batch, risks, marks)
            rows += len(frame)
            left_out += [f"{note.message} {note.action}" for note in batch.notes]
            marked += np.any(list(marks.values()), axis=0).sum()
            empty += frame.isna().any(axis=1).sum()
        writing.result()
    notes = [f"Scored {rows:,} rows with {about['model']} of the study {about['study']}."]
    notes += left_out
    if marked:
        notes.append(f"{marked:,} have a value unlike any in training: see `outside_training`.")
    if empty:
        notes.append(f"{empty:,} have a missing predictor, which was imputed.")
    for old, new in zip(present, header, strict=True):
        notes += [f"The file's own {old!r} is now {new!r}."] * (old != new)
    return notes + [f"This is a {text}." for text in warning.values()]


def _make_room(names: list[str], added: list[str]) -> list[str]:
    taken, header = {key(name) for name in names + added}, []
    for name in names:
        if key(name) in added:
            while key(name) in taken:
                name += "_input"
        header.append(name)
    return header


def _notes(marks: dict[str, np.ndarray], rows: int) -> pa.Array:
    """For each row, the names of its marked columns."""
    names: dict[int, list[str]] = {}
    for name, marked in marks.items():
        for row in np.flatnonzero(marked).tolist():
            names.setdefault(row, []).append(name)
    position = np.zeros(rows, dtype=np.int64)
    position[list(names)] = np.arange(1, len(names) + 1)
    return _cells(pd.Series(["", *map("; ".join, names.values())])).take(position)


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _cells(column: pd.Series) -> pa.Array:
    """CSV cells: quoted only where they need it, and never a formula."""
    cells = arrow_text(as_text(column))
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


def _write_rows(columns: list[pa.Array], output: IO[bytes]) -> None:
    # Arrow's own writer would quote every cell, and some programs then read numbers as text.
    lines = pc.binary_join_element_wise(*columns, _text(","))
    block = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    output.write(pc.binary_join(block, _text("\n"))[0].as_buffer())
    output.write(b"\n")
