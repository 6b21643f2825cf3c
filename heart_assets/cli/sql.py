"""`heart sql`: query the warehouse, read-only."""

import argparse
import csv
import sys
from concurrent.futures import ThreadPoolExecutor

from heart_assets.home import Home
from heart_assets.spreadsheet import escape_formula
from heart_assets.warehouse.database import Connection
from heart_assets.warehouse.querying import read_warehouse

SHOWN_ROWS = 200
BATCH_ROWS = 10_000


def execute(arguments: argparse.Namespace) -> int:
    print_rows = _write_csv if arguments.csv else _show
    # The thread that runs a long query may never look for Ctrl-C, so this one only waits.
    with read_warehouse(Home.from_environment()) as warehouse, ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(print_rows, warehouse, arguments.query).result()
        except KeyboardInterrupt:
            warehouse.interrupt()
            raise
    return 0


def _show(warehouse: Connection, query: str) -> None:
    if (relation := warehouse.sql(query)) is not None:
        relation.show(max_rows=SHOWN_ROWS, max_width=None if sys.stdout.isatty() else 10_000)


def _write_csv(warehouse: Connection, query: str) -> None:
    result = warehouse.execute(query)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(escape_formula(column[0]) for column in result.description)
    while rows := result.fetchmany(BATCH_ROWS):
        writer.writerows([escape_formula(cell) for cell in row] for row in rows)
