"""`heart sql`: query the warehouse, read-only."""

import argparse
import csv
import sys

from heart_assets.home import Home
from heart_assets.spreadsheet import escape_formula
from heart_assets.warehouse.querying import read_warehouse

SHOWN_ROWS = 200
BATCH_ROWS = 10_000


def execute(arguments: argparse.Namespace) -> int:
    with read_warehouse(Home.from_environment()) as warehouse:
        if not arguments.csv:
            if (relation := warehouse.sql(arguments.query)) is not None:
                width = None if sys.stdout.isatty() else 10_000
                relation.show(max_rows=SHOWN_ROWS, max_width=width)
            return 0
        result = warehouse.execute(arguments.query)
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(escape_formula(column[0]) for column in result.description)
        while rows := result.fetchmany(BATCH_ROWS):
            writer.writerows([escape_formula(cell) for cell in row] for row in rows)
    return 0
