"""Carries forward what a user wrote to a generation after the next one was copied from it."""

from contextlib import suppress
from pathlib import Path

import duckdb

from heart_assets.warehouse.database import identifier, literal
from heart_assets.warehouse.draft import DRAFT, OWNED, has_table
from heart_assets.warehouse.generations import Generation, Record, log_of

OLDER = "older"


def user_table_hashes(connection: duckdb.DuckDBPyConnection, database: str) -> dict[str, str]:
    """A hash of the content of each user's table or view, by its quoted name."""
    hashes = {}
    for schema, name, view in _user_objects(connection, database):
        table = identifier(database, schema, name)
        content = (
            view
            or connection.execute(
                f"select count(*), sum(hash(*columns(*))) from {table}"
            ).fetchall()
        )
        hashes[identifier(schema, name)] = str(content)
    return hashes


def carry_late_writes(
    connection: duckdb.DuckDBPyConnection, older: Generation, carried: Record, scratch: Path
) -> None:
    """`carried` holds, for each generation, its state when its tables were last taken over."""
    seen = carried.get(older.path.name, {"stamp": None, "tables": {}})
    if older.is_untouched() or older.stamp() == seen["stamp"]:
        return
    copy = scratch / older.path.name
    copied = older.copy_to(copy)
    if not _attach(connection, copy):
        return
    try:
        theirs, ours = user_table_hashes(connection, OLDER), user_table_hashes(connection, DRAFT)
        for schema, name, view in _user_objects(connection, OLDER):
            key = identifier(schema, name)
            before = seen["tables"].get(key)
            if theirs[key] in (before, ours.get(key)):
                continue
            taken = has_table(connection, DRAFT, schema, name)
            changed_in_both = taken and ours.get(key, "not the user's") != before
            connection.execute(f"create schema if not exists {identifier(DRAFT, schema)}")
            if view is None:
                target = f"{name}_from_{older.path.stem}" if changed_in_both else name
                connection.execute(
                    f"create or replace table {identifier(DRAFT, schema, target)} "
                    f"as from {identifier(OLDER, schema, name)}"
                )
            elif not changed_in_both:
                _create_view(connection, view)
        carried[older.path.name] = {"stamp": copied, "tables": theirs}
    except duckdb.Error:
        return  # It stays in that generation, which is never deleted.
    finally:
        connection.execute(f"detach database if exists {OLDER}")
        copy.unlink()


def _attach(connection: duckdb.DuckDBPyConnection, copy: Path) -> bool:
    for _ in ("with its log", "without a log that was already folded into it"):
        with suppress(duckdb.Error):
            connection.execute(f"attach {literal(copy)} as {OLDER}")
            return True
        log_of(copy).unlink(missing_ok=True)
    return False


def _create_view(connection: duckdb.DuckDBPyConnection, statement: str) -> None:
    with connection.cursor() as cursor, suppress(duckdb.Error):
        cursor.execute(f"use {DRAFT}")
        cursor.execute(statement.replace("CREATE VIEW", "CREATE OR REPLACE VIEW", 1))


def _user_objects(
    connection: duckdb.DuckDBPyConnection, database: str
) -> list[tuple[str, str, str | None]]:
    """The schema, the name and, for a view, its statement. Tables come first."""
    owned = set()
    if has_table(connection, database, "main", OWNED.name):
        table = identifier(database, "main", OWNED.name)
        owned = set(connection.execute(f"select table_schema, table_name from {table}").fetchall())
    objects = connection.execute(
        "select schema_name, table_name, null from duckdb_tables() where database_name = $1 "
        "union all select schema_name, view_name, sql from duckdb_views() "
        "where database_name = $1 and not internal",
        [database],
    ).fetchall()
    return [found for found in objects if found[:2] not in owned]
