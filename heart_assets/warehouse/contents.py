"""What a generation really holds, found by reading every value in a copy of it."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from heart_assets.errors import HeartError
from heart_assets.home import Home
from heart_assets.warehouse.database import Connection, connect, identifier, literal
from heart_assets.warehouse.draft import COHORTS, ENTRIES, claim_tables, owned_tables, tables_in
from heart_assets.warehouse.generations import (
    Generation,
    Published,
    Stamp,
    current_generation,
    log_of,
)

Counts = dict[str, dict[str, int]]  # schema.table -> study, or "" for all -> rows
UNLOGGED = "recovery_mode 'no_wal_writes'"  # Nothing in a working copy has to survive a crash.
# A wrong checksum is a plain Error. A want of memory, say, is no evidence of damage.
UNREADABLE = (
    duckdb.Error,
    duckdb.IOException,
    duckdb.SerializationException,
    duckdb.InternalException,
)


class DamagedWarehouse(HeartError):
    """A warehouse file that DuckDB cannot read to its end."""


@dataclass(frozen=True)
class Contents:
    copy: Path
    stamp: Stamp  # of the generation when it was copied
    counts: Counts
    studies: dict[str, Published]  # those whose rows a user removed are marked `incomplete`


@contextmanager
def attached_copy(
    connection: Connection, generation: Generation, alias: str, folder: Path | None
) -> Iterator[Contents]:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        copy = Path(scratch) / generation.name
        stamp, manifest = generation.copy_to(copy), generation.manifest()
        try:
            try:
                _attach(connection, copy, alias)
                # So that dropping the list of our tables does not turn them into a user's.
                claim_tables(connection, alias, map(_split, manifest.get("rows", ())))
                counts = count_rows(connection, alias)
            except duckdb.Error as error:
                if type(error) not in UNREADABLE:
                    raise
                reason = str(error).replace(str(copy), generation.name).splitlines()[0]
                raise DamagedWarehouse(f"{generation.path} is damaged ({reason})") from None
            studies = manifest["studies"] if manifest else _entries(connection, alias, counts)
            absent = {".".join(name) for name in owned_tables(connection, alias)} - counts.keys()
            _mark_incomplete(studies, manifest.get("rows", {}), counts, absent)
            yield Contents(copy, stamp, counts, studies)
        finally:
            connection.execute(f"detach database if exists {alias}")


def current_faults(home: Home) -> dict[str, str]:
    """Why the current generation no longer holds all of a study, by study."""
    if (current := current_generation(home)) is None:
        return {}
    known, folder = current.studies(), home.root if os.access(home.root, os.W_OK) else None
    try:
        with connect() as connection, attached_copy(connection, current, "probe", folder) as found:
            return {
                study: entry["incomplete"]
                for study, entry in found.studies.items()
                if entry.get("incomplete") != known.get(study, {}).get("incomplete")
            }
    except DamagedWarehouse as error:
        return dict.fromkeys(known or [""], str(error))


def count_rows(connection: Connection, database: str) -> Counts:
    """The rows of each table that runs write. Hashing makes DuckDB verify every table's blocks."""
    owned, counts = owned_tables(connection, database), {}
    for (schema, name), columns in tables_in(connection, database).items():
        study = literal(name if schema == COHORTS else "")
        if schema != COHORTS and "study" in columns and (schema, name) in owned:
            study = "study"
        rows = connection.execute(
            f"select {study}, count(*), max(hash(*columns(*))) "
            f"from {identifier(database, schema, name)} group by 1"
        ).fetchall()
        if (schema, name) in owned:
            counts[f"{schema}.{name}"] = {study: count for study, count, _ in rows}
    return counts


def _attach(connection: Connection, copy: Path, alias: str) -> None:
    attach = f"attach {literal(copy)} as {alias} ({UNLOGGED})"
    try:
        connection.execute(attach)
    except duckdb.Error:
        if not log_of(copy).exists():
            raise
        log_of(copy).unlink()  # a log that was already folded into the file
        connection.execute(attach)


def _split(table: str) -> tuple[str, str]:
    schema, _, name = table.partition(".")
    return schema, name


def _entries(connection: Connection, database: str, counts: Counts) -> dict[str, Published]:
    if f"main.{ENTRIES.name}" not in counts:
        return {}
    rows = connection.execute(f"from {identifier(database, 'main', ENTRIES.name)}").fetchall()
    return {study: json.loads(entry) for study, entry in rows}


def _mark_incomplete(
    studies: dict[str, Published], then: Counts, now: Counts, absent: set[str]
) -> None:
    for study, entry in studies.items():
        # A table of no one study is a bundled table.
        owners = (study, "") if entry.get("bundled") else (study,)
        short = {
            table
            for table, rows in then.items()
            if any(now.get(table, {}).get(owner, 0) < rows.get(owner, 0) for owner in owners)
        }
        dropped = {
            name for name in absent if name.startswith("main.") and "" not in then.get(name, ())
        }
        lacking = (short | dropped | (absent & {f"{COHORTS}.{study}"})) - {f"main.{ENTRIES.name}"}
        if lacking:
            tables = ", ".join(sorted(name.removeprefix("main.") for name in lacking))
            entry["incomplete"] = f"the warehouse no longer has all its rows in {tables}"
