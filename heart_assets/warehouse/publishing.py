"""Publishing: copy the current warehouse, change the copy, and swap the link to it."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from heart_assets.errors import HeartError
from heart_assets.home import Home
from heart_assets.warehouse.database import literal
from heart_assets.warehouse.disk import PARTIAL, write_atomically
from heart_assets.warehouse.draft import DRAFT, Draft
from heart_assets.warehouse.generations import (
    FORMAT_VERSION,
    Generation,
    Record,
    all_generations,
    current_generation,
    log_of,
    next_generation,
)
from heart_assets.warehouse.user_tables import carry_late_writes, user_table_hashes


@contextmanager
def draft_warehouse(home: Home, connection: duckdb.DuckDBPyConnection) -> Iterator[Draft]:
    """A private copy of the warehouse, published if the block ends without an error.

    The caller holds the home's lock. `connection` is the run's own database.
    """
    home.generations.mkdir(exist_ok=True)
    _adopt_strays(home)
    with tempfile.TemporaryDirectory(dir=home.scratch) as scratch:
        path = Path(scratch) / "draft.duckdb"
        try:
            manifest = _attach_copy(home, connection, path)
            for older in all_generations(home):
                carry_late_writes(connection, older, manifest["carried"], Path(scratch))
            # One transaction, as each would be synced to disk.
            connection.begin()
            try:
                yield Draft(connection, manifest["studies"])
            except BaseException:
                connection.rollback()
                raise
            connection.commit()
            connection.execute(f"checkpoint {DRAFT}")
        except duckdb.IOException as error:
            raise HeartError(f"Cannot write the warehouse: {error}") from None
        finally:
            connection.execute(f"detach database if exists {DRAFT}")
        _swap_in(home, path, manifest)


def _attach_copy(home: Home, connection: duckdb.DuckDBPyConnection, path: Path) -> Record:
    """Starts from the current generation or, if that is damaged, the latest whole one."""
    attach = f"attach {literal(path)} as {DRAFT}"
    current = current_generation(home)
    earlier = [found for found in all_generations(home) if current and found <= current]
    for base in reversed(earlier):
        manifest = base.manifest()
        copied = base.copy_to(path)
        try:
            connection.execute(attach)
            [(needed,)] = connection.execute(
                "select total_blocks * block_size from pragma_database_size() "
                "where database_name = ?",
                [DRAFT],
            ).fetchall()
            if needed <= path.stat().st_size:
                seen = {"stamp": copied, "tables": user_table_hashes(connection, DRAFT)}
                return {
                    "studies": manifest.get("studies", {}),
                    "carried": manifest.get("carried", {}) | {base.path.name: seen},
                }
        except (duckdb.IOException, duckdb.SerializationException):
            pass
        connection.execute(f"detach database if exists {DRAFT}")
    path.unlink(missing_ok=True)
    log_of(path).unlink(missing_ok=True)
    # DuckDB 1.x cannot open a file in the default format of 2.0.
    connection.execute(f"{attach} (storage_version 'v1.0.0')")
    return {"studies": {}, "carried": {}}


def _adopt_strays(home: Home) -> None:
    """Gives a place among the generations to what a user's session left at the link's path."""
    if home.warehouse.exists() and not home.warehouse.is_symlink():
        adopted = next_generation(home)
        adopted.path.hardlink_to(home.warehouse)
        _point_link(home, adopted)
    current = current_generation(home)
    if current and log_of(home.warehouse).exists():
        # DuckDB 1.x keeps its log beside the link, where it would be replayed onto the next file.
        writers = [found for found in all_generations(home) if found.is_open(for_writing=True)]
        log_of(home.warehouse).replace(log_of(max(writers, default=current).path))


def _swap_in(home: Home, path: Path, manifest: Record) -> None:
    generation = next_generation(home)
    kept = {found.path.name for found in all_generations(home)}
    manifest["carried"] = {name: seen for name, seen in manifest["carried"].items() if name in kept}
    manifest |= {"version": FORMAT_VERSION, "stamp": Generation(path).stamp()}
    write_atomically(generation.manifest_path, json.dumps(manifest).encode())
    path.replace(generation.path)
    _point_link(home, generation)


def _point_link(home: Home, generation: Generation) -> None:
    link = home.warehouse.with_name(home.warehouse.name + PARTIAL)
    link.unlink(missing_ok=True)
    link.symlink_to(generation.path.relative_to(home.root))
    # After a power cut, the link must not be on disk without the file that it names.
    folder = os.open(home.generations, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
    link.replace(home.warehouse)
