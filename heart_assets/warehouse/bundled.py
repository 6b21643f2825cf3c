"""Runs the project's SQL on the bundled files."""

from functools import cache

import duckdb
import pandas as pd

from heart_assets.errors import InputError
from heart_assets.warehouse.database import connect, identifier
from heart_assets.warehouse.sql_files import SqlFile, SqlProject, load_project


class BundledData:
    """Builds each table once, when it is first asked for, after those that it reads."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, project: SqlProject) -> None:
        self.connection = connection
        self.project = project
        self._built: set[str] = set()

    def build(self, name: str) -> None:
        if name in self._built:
            return
        create = f"create or replace table {identifier(name)} as "
        if name in self.project.raw:
            path = self.project.raw[name]
            # sample_size: a stray word far down must not be met after the types are chosen.
            rows = "read_csv(?, header = true, sample_size = -1)"
            self._execute(
                path,
                create + f"select row_number() over () - 1 as source_row, * from {rows}",
                [str(path)],
            )
        else:
            model = self.project.models[name]
            self._build_inputs(model)
            self._execute(model.path, create + model.query)
        self._built.add(name)

    def frame(self, name: str) -> pd.DataFrame:
        """Numbers come as float64, as they do from a user's file."""
        self.build(name)
        frame = self.connection.table(name).df()
        return frame.astype(dict.fromkeys(frame.select_dtypes("number"), "float64"))

    def offending_rows(self, check: SqlFile) -> pd.DataFrame:
        self._build_inputs(check)
        return self._execute(check.path, check.query).df()

    def require_checks(self) -> None:
        for checks in self.project.checks.values():
            for check in checks:
                if len(rows := self.offending_rows(check)):
                    raise InputError(describe_failure(check, rows))

    def _build_inputs(self, file: SqlFile) -> None:
        for name in sorted(file.reads):
            self.build(name)

    def _execute(
        self, origin: object, query: str, parameters: list[str] | None = None
    ) -> duckdb.DuckDBPyConnection:
        try:
            return self.connection.execute(query, parameters)
        except duckdb.Error as error:
            raise InputError(f"{origin}: {error}") from None


def describe_failure(check: SqlFile, rows: pd.DataFrame) -> str:
    return (
        f"The check {check.name} fails for {len(rows)} rows. It requires: {check.description}\n"
        + rows.head(3).to_string(index=False)
    )


@cache
def bundled_tables() -> dict[str, pd.DataFrame]:
    """Every bundled table, built in memory, for use outside a run."""
    with connect() as connection:
        data = BundledData(connection, load_project())
        return {name: data.frame(name) for name in data.project.models}
