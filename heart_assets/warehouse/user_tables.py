"""Carries forward what a user wrote to a generation after the next one was copied from it."""

from contextlib import suppress

import duckdb

from heart_assets.warehouse.database import Connection, identifier
from heart_assets.warehouse.draft import DRAFT, Draft, has_table, owned_tables
from heart_assets.warehouse.generations import Generation

OLDER = "older"


def user_table_hashes(connection: Connection, database: str) -> dict[str, str]:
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


def carry_user_tables(
    draft: Draft, older: Generation, seen: dict[str, str]
) -> dict[str, str] | None:
    """Takes over what differs from the hashes `seen`, and returns the new ones, or None."""
    connection = draft.connection
    try:
        theirs, ours = user_table_hashes(connection, OLDER), user_table_hashes(connection, DRAFT)
        for schema, name, view in _user_objects(connection, OLDER):
            key = identifier(schema, name)
            before = seen.get(key)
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
    except duckdb.Error:
        return None  # It stays in that generation, which is never deleted.
    return theirs


def _create_view(connection: Connection, statement: str) -> None:
    with connection.cursor() as cursor, suppress(duckdb.Error):
        cursor.execute(f"use {DRAFT}")
        cursor.execute(statement.replace("CREATE VIEW", "CREATE OR REPLACE VIEW", 1))


def _user_objects(connection: Connection, database: str) -> list[tuple[str, str, str | None]]:
    """The schema, the name and, for a view, its statement. Tables come first."""
    owned = owned_tables(connection, database)
    objects = connection.execute(
        "select schema_name, table_name, null from duckdb_tables() where database_name = $1 "
        "union all select schema_name, view_name, sql from duckdb_views() "
        "where database_name = $1 and not internal",
        [database],
    ).fetchall()
    return [found for found in objects if found[:2] not in owned]
