"""`heart sql`: query the warehouse, read-only."""

import argparse
import csv
import sys

from heart_assets.home import Home
from heart_assets.spreadsheet import as_text
from heart_assets.warehouse.querying import read_warehouse

SHOWN_ROWS = 200
BATCH_ROWS = 10_000


def execute(arguments: argparse.Namespace) -> int:
    with read_warehouse(Home.from_environment()) as warehouse:
        result = warehouse.sql(arguments.query)
        if result is None:
            return 0
        if not arguments.csv:
            result.show(max_rows=SHOWN_ROWS, max_width=None if sys.stdout.isatty() else 10_000)
            return 0
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(map(as_text, result.columns))
        while rows := result.fetchmany(BATCH_ROWS):
            writer.writerows([as_text(cell) for cell in row] for row in rows)
    return 0
