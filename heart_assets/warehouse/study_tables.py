"""One study's tables in the run's private database, ready to be published."""

from dataclasses import dataclass

import duckdb
import pandas as pd

from heart_assets.tables import Table
from heart_assets.warehouse.database import identifier
from heart_assets.warehouse.draft import column_definitions


@dataclass(frozen=True)
class StudyTables:
    connection: duckdb.DuckDBPyConnection
    study: str

    def reference(self, name: str) -> str:
        return identifier(f"{self.study}.{name}")

    def save(self, table: Table, frame: pd.DataFrame) -> None:
        """The table's declared types hold, and a column that it does not declare is an error."""
        target = self.reference(table.name)
        self.connection.execute(f"create or replace table {target} ({column_definitions(table)})")
        if len(frame):
            self.connection.register("incoming", frame)
            self.connection.execute(f"insert into {target} by name from incoming")
            self.connection.unregister("incoming")
