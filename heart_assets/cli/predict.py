"""`heart predict`: a file's rows with each patient's risk, as CSV on standard output."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import IO

import pandas as pd

from heart_assets.cli.csv_output import write_rows
from heart_assets.home import Home
from heart_assets.reading import read_batches
from heart_assets.reading.cells import as_text
from heart_assets.workflow.scoring import ScoredBatch, Scoring


def execute(arguments: argparse.Namespace) -> int:
    home = Home.from_environment()
    scoring = Scoring.of(
        home, arguments.study, arguments.model, arguments.accept, arguments.explain
    )
    batches = read_batches(arguments.file, arguments.table, arguments.encoding)
    # Nothing is printed until the last row is scored, so a late fault leaves no partial result.
    with tempfile.TemporaryFile(dir=home.root if os.access(home.root, os.W_OK) else None) as spool:
        _write(scoring.batches(batches, "--accept COL"), spool)
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout.buffer, 1 << 20)
    sys.stdout.buffer.flush()
    lines = scoring.summary() + [f"Warning: {text}" for text in scoring.warnings]
    print("\n".join(lines), file=sys.stderr)
    return 0


def _write(batches: Iterable[ScoredBatch], output: IO[bytes]) -> None:
    """Each batch is written while the next is scored."""
    with ThreadPoolExecutor(1) as thread:
        writing = None
        for scored in batches:
            if writing is None:
                write_rows([pd.Series([name]) for name in (*scored.header, *scored.added)], output)
            else:
                writing.result()
            own = (as_text(cells) for _, cells in scored.batch.written.items())
            columns = chain(own, (cells for _, cells in scored.added.items()))
            writing = thread.submit(write_rows, columns, output)
        if writing is not None:
            writing.result()
