"""Keeps `heart.duckdb` a link to the current generation, whatever is left in its place."""

import os
from pathlib import Path

import duckdb

from heart_assets.home import Home
from heart_assets.warehouse.contents import DamagedWarehouse, attached_copy
from heart_assets.warehouse.database import connect
from heart_assets.warehouse.disk import PARTIAL, checksum
from heart_assets.warehouse.generations import (
    Generation,
    all_generations,
    current_generation,
    log_of,
    next_generation,
)


def settle_link(home: Home) -> None:
    """The caller holds the home's lock."""
    home.generations.mkdir(exist_ok=True)
    link, current = home.warehouse, current_generation(home)
    opened = current
    if link.is_symlink():
        if (target := Generation(link.resolve())) in all_generations(home):
            opened = target
    elif link.is_file() and not _is_link_as_text(link):
        opened = current if current and _continues(home, current) else next_generation(home)
        assert opened
        if opened != current:
            opened.manifest_path.unlink(missing_ok=True)  # of a publication that was killed
        # A hard link, so that a session that has the file open goes on writing to it.
        moved = home.scratch / link.name
        moved.hardlink_to(link)
        moved.replace(opened.path)
        point_link(home, opened)
    if opened and log_of(link).exists():
        # DuckDB 1.x keeps its log beside the link, where it would be replayed onto the next file.
        writers = [found for found in all_generations(home) if found.is_locked(for_writing=True)]
        log_of(link).replace(log_of(max(writers, default=opened).path))
    if current := current_generation(home):
        point_link(home, current)


def point_link(home: Home, generation: Generation) -> None:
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


def _is_link_as_text(file: Path) -> bool:
    """Some archivers unpack a link as a file that holds its target."""
    return file.stat().st_size < 256 and file.read_bytes().startswith(b"warehouse/")


def _continues(home: Home, current: Generation) -> bool:
    """Whether the file in the link's place is a copy of `current`, perhaps with later writes."""
    if checksum(home.warehouse) == checksum(current.path):
        return True
    if not current.is_untouched() or current.is_open():
        return False
    try:
        with (
            connect() as connection,
            attached_copy(connection, Generation(home.warehouse), "probe", home.scratch),
        ):
            runs = connection.execute("select study, run_id from probe.studies").fetchall()
    except (DamagedWarehouse, duckdb.Error):
        return False
    return dict(runs) == {study: entry["run_id"] for study, entry in current.studies().items()}
