"""Reading the published warehouse without waiting for anyone."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb

from heart_assets.errors import HeartError
from heart_assets.home import Home
from heart_assets.warehouse.database import connect
from heart_assets.warehouse.generations import current_generation


@contextmanager
def read_warehouse(home: Home) -> Iterator[duckdb.DuckDBPyConnection]:
    generation = current_generation(home)
    if generation is None:
        raise HeartError(f"There is no warehouse in {home.root} yet. Start with `heart run`.")
    with ExitStack() as stack:
        try:
            try:
                connection = connect(generation.path, read_only=True)
            except (duckdb.IOException, duckdb.ConnectionException):
                # A session that may write locks everyone else out of the file.
                folder = stack.enter_context(tempfile.TemporaryDirectory(dir=home.root))
                copy = Path(folder) / generation.path.name
                generation.copy_to(copy)
                connection = connect(copy, read_only=True)
            yield stack.enter_context(connection)
        except duckdb.Error as error:
            raise HeartError(str(error)) from None
