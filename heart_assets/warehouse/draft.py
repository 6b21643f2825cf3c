"""Changes to the next warehouse, which is attached to the run's own database."""

from pathlib import Path

import duckdb

from heart_assets.tables import STUDY, Table, integer, text
from heart_assets.warehouse.database import identifier, literal
from heart_assets.warehouse.generations import FORMAT_VERSION, Record, require_known_format

DRAFT = "draft"
OWNED = Table(
    "warehouse_tables",
    "One row for each table that runs write. Any other table is yours, and is carried along.",
    {
        "table_schema": text("The table's schema."),
        "table_name": text("The table's name."),
        "format_version": integer("The version of the warehouse's format."),
    },
)


def column_definitions(table: Table) -> str:
    return ", ".join(f"{identifier(name)} {column.type}" for name, column in table.columns.items())


def has_table(connection: duckdb.DuckDBPyConnection, database: str, schema: str, name: str) -> bool:
    return bool(
        connection.execute(
            "from information_schema.tables where table_catalog = ? "
            "and lower(table_schema) = lower(?) and lower(table_name) = lower(?)",
            [database, schema, name],
        ).fetchall()
    )


class Draft:
    def __init__(self, connection: duckdb.DuckDBPyConnection, studies: dict[str, Record]) -> None:
        self.connection = connection
        self.studies = studies  # the manifest's records, which the caller keeps in step
        self._owned_table = identifier(DRAFT, "main", OWNED.name)
        connection.execute(
            f"create table if not exists {self._owned_table} ({column_definitions(OWNED)})"
        )
        rows = connection.execute(f"from {self._owned_table}").fetchall()
        require_known_format(max((row[2] for row in rows), default=0), Path("The warehouse"))
        self._owned = {row[:2] for row in rows}
        if not rows:
            self._own("main", OWNED.name)
            self._comment(self._owned_table, OWNED.description, _comments(OWNED))

    def ensure(self, table: Table) -> str:
        """Makes a table that all studies share, or adds the columns that it lacks."""
        table = Table(table.name, table.description, STUDY | table.columns)
        target = self._claim("main", table.name)
        self.connection.execute(
            f"create table if not exists {target} ({column_definitions(table)})"
        )
        present = self.connection.sql(f"from {target}").columns
        for name, column in table.columns.items():
            if name not in present:
                self.connection.execute(
                    f"alter table {target} add {identifier(name)} {column.type}"
                )
        self._comment(target, table.description, _comments(table))
        return target

    def replace_rows(self, table: Table, study: str, source: str | None) -> None:
        """Replaces one study's rows by those of `source`, a table of the run's database."""
        target = self.ensure(table)
        self.connection.execute(f"delete from {target} where study = ?", [study])
        if source:
            self.connection.execute(
                f"insert into {target} by name select ? as study, * from {source}", [study]
            )

    def replace_table(
        self, schema: str, name: str, source: str, description: str, comments: dict[str, str]
    ) -> None:
        self.connection.execute(f"create schema if not exists {identifier(DRAFT, schema)}")
        target = self._claim(schema, name)
        self.connection.execute(f"create or replace table {target} as from {source}")
        self._comment(target, description, comments)

    def _claim(self, schema: str, name: str) -> str:
        """Moves aside a user's table that has the name first."""
        target = identifier(DRAFT, schema, name)
        if (schema, name) not in self._owned:
            if has_table(self.connection, DRAFT, schema, name):
                self.connection.execute(
                    f"alter table {target} rename to {identifier(name + '_yours')}"
                )
            self._own(schema, name)
        return target

    def _own(self, schema: str, name: str) -> None:
        self._owned.add((schema, name))
        self.connection.execute(
            f"insert into {self._owned_table} values (?, ?, ?)", [schema, name, FORMAT_VERSION]
        )

    def _comment(self, target: str, description: str, comments: dict[str, str]) -> None:
        statements = [f"comment on table {target} is {literal(description)}"] + [
            f"comment on column {target}.{identifier(name)} is {literal(comment)}"
            for name, comment in comments.items()
        ]
        self.connection.execute("; ".join(statements))


def _comments(table: Table) -> dict[str, str]:
    return {name: column.comment for name, column in table.columns.items()}
