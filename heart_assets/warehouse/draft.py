"""Changes to the next warehouse, which is attached to the run's own database."""

import json
from collections.abc import Iterable, Sized
from pathlib import Path

from heart_assets.tables import STUDIES, STUDY, Column, Table, integer, text
from heart_assets.warehouse.database import Connection, identifier, literal
from heart_assets.warehouse.generations import FORMAT_VERSION, Published, require_known_format

DRAFT = "draft"
COHORTS = "cohorts"
OWNED = Table(
    "warehouse_tables",
    "One row for each table that runs write. Any other table is yours, and is carried along.",
    {
        "table_schema": text("The table's schema."),
        "table_name": text("The table's name."),
        "format_version": integer("The version of the warehouse's format."),
    },
)
ENTRIES = Table(
    "warehouse_manifest",
    "One row for each study, from which a lost manifest is made again.",
    {"entry": text("What the results were made from and where their files are, as JSON.")},
)

TableName = tuple[str, str]  # the schema and the table


def column_definitions(table: Table) -> str:
    return ", ".join(f"{identifier(name)} {column.type}" for name, column in table.columns.items())


def has_table(connection: Connection, database: str, schema: str, name: str) -> bool:
    return bool(
        connection.execute(
            "from information_schema.tables where table_catalog = ? "
            "and lower(table_schema) = lower(?) and lower(table_name) = lower(?)",
            [database, schema, name],
        ).fetchall()
    )


def tables_in(connection: Connection, database: str) -> dict[TableName, dict[str, Column]]:
    tables: dict[TableName, dict[str, Column]] = {}
    for schema, table, name, kind, comment in connection.execute(
        "select schema_name, table_name, column_name, data_type, comment from duckdb_columns() "
        "semi join duckdb_tables() using (database_name, schema_name, table_name) "
        "where database_name = ? order by column_index",
        [database],
    ).fetchall():
        tables.setdefault((schema, table), {})[name] = Column(kind, comment or "")
    return tables


def owned_tables(connection: Connection, database: str) -> set[TableName]:
    if not has_table(connection, database, "main", OWNED.name):
        return set()
    rows = connection.execute(f"from {identifier(database, 'main', OWNED.name)}").fetchall()
    require_known_format(max((row[2] for row in rows), default=0), Path("The warehouse"))
    return {row[:2] for row in rows}


def claim_tables(connection: Connection, database: str, names: Iterable[TableName]) -> None:
    """Lists these among the tables that runs write."""
    target, owned = identifier(database, "main", OWNED.name), owned_tables(connection, database)
    if not owned:
        connection.execute(f"create table if not exists {target} ({column_definitions(OWNED)})")
        _comment(connection, target, OWNED)
    if new := {("main", OWNED.name), *names} - owned:
        rows = (f"({literal(schema)}, {literal(name)}, {FORMAT_VERSION})" for schema, name in new)
        connection.execute(f"insert into {target} values {', '.join(sorted(rows))}")


class Draft:
    def __init__(self, connection: Connection, studies: dict[str, Published]) -> None:
        self.connection = connection
        self.studies = studies  # the manifest's entries, which the caller keeps in step
        self._owned = owned_tables(connection, DRAFT)
        self._tables = tables_in(connection, DRAFT)

    def ensure(self, table: Table) -> str:
        """Makes a table that all studies share, or adds the columns that it lacks."""
        table = Table(table.name, table.description, STUDY | table.columns)
        target = self._claim("main", table.name)
        present = self._tables.get(("main", table.name), {})
        if not table.columns.items() <= present.items():
            create = f"create table if not exists {target} ({column_definitions(table)})"
            self.connection.execute(create)
            for name, column in table.columns.items():
                if present and name not in present:
                    self.connection.execute(
                        f"alter table {target} add {identifier(name)} {column.type}"
                    )
            _comment(self.connection, target, table)
            self._tables["main", table.name] = present | table.columns
        return target

    def replace_rows(self, table: Table, study: str, source: str | None) -> None:
        """Replaces one study's rows by those of `source`, a table or query with no `study`."""
        target = self.ensure(table)
        self.connection.execute(f"delete from {target} where study = {literal(study)}")
        self.add_rows(table, study, source)

    def add_rows(self, table: Table, study: str, source: str | None) -> None:
        if source:
            rows = f"select {literal(study)} as study, * from {source}"
            self.connection.execute(f"insert into {self.ensure(table)} by name {rows}")

    def source(self, frame: Sized) -> str | None:
        """A data frame as a source, until the next is given."""
        if not len(frame):
            return None
        self.connection.register("incoming", frame)
        return "incoming"

    def replace_table(self, schema: str, table: Table, source: str) -> None:
        self.connection.execute(f"create schema if not exists {identifier(DRAFT, schema)}")
        target = self._claim(schema, table.name)
        self.connection.execute(f"create or replace table {target} as from {source}")
        _comment(self.connection, target, table)
        self._tables[schema, table.name] = table.columns

    def remove(self, study: str, *, sparing: str = "") -> None:
        """Deletes the study's rows, but for those in the table `sparing`, and its cohort."""
        self.studies.pop(study, None)
        for schema, name in self._owned & self._tables.keys():
            if schema != COHORTS and name != sparing and "study" in self._tables[schema, name]:
                target = identifier(DRAFT, schema, name)
                self.connection.execute(f"delete from {target} where study = {literal(study)}")
        if (COHORTS, study) in self._owned:
            self.connection.execute(f"drop table if exists {identifier(DRAFT, COHORTS, study)}")
            self._disown(COHORTS, study)

    def mark_stale(self, study: str, reason: str) -> None:
        self.connection.execute(
            f"update {self.ensure(STUDIES)} set stale_reason = ? where study = ?", [reason, study]
        )

    def finish(self) -> None:
        """Writes the entries into the file, and stops listing the tables that a user dropped."""
        for study, entry in self.studies.items():
            if reason := entry.get("incomplete"):
                self.mark_stale(study, reason)
        for name in self._owned - self._tables.keys():
            self._disown(*name)
        target = self.ensure(ENTRIES)
        self.connection.execute(f"delete from {target}")
        for study, entry in self.studies.items():
            self.connection.execute(
                f"insert into {target} values (?, ?)", [study, json.dumps(entry)]
            )

    def _claim(self, schema: str, name: str) -> str:
        """Moves aside a user's table that has the name first."""
        target = identifier(DRAFT, schema, name)
        if (schema, name) not in self._owned:
            if has_table(self.connection, DRAFT, schema, name):
                free = f"{name}_yours"
                while has_table(self.connection, DRAFT, schema, free):
                    free += "_"
                self.connection.execute(f"alter table {target} rename to {identifier(free)}")
                self._tables.pop((schema, name), None)
            claim_tables(self.connection, DRAFT, [(schema, name)])
            self._owned.add((schema, name))
        return target

    def _disown(self, schema: str, name: str) -> None:
        self._owned.discard((schema, name))
        self._tables.pop((schema, name), None)
        self.connection.execute(
            f"delete from {identifier(DRAFT, 'main', OWNED.name)} "
            "where table_schema = ? and table_name = ?",
            [schema, name],
        )


def _comment(connection: Connection, target: str, table: Table) -> None:
    statements = [f"comment on table {target} is {literal(table.description)}"] + [
        f"comment on column {target}.{identifier(name)} is {literal(column.comment)}"
        for name, column in table.columns.items()
    ]
    connection.execute("; ".join(statements))
