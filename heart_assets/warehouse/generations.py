"""The warehouse's files. Each publication is a new one, and `heart.duckdb` links to the latest.

A manifest beside each file says what it holds, so that `heart status` need not open it.
"""

import fcntl
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from heart_assets.errors import HeartError
from heart_assets.home import Home
from heart_assets.warehouse.disk import stamp

FORMAT_VERSION = 1
COPY_ATTEMPTS = 20

Record = dict[str, Any]


def log_of(database: Path) -> Path:
    """DuckDB's write-ahead log."""
    return database.with_name(database.name + ".wal")


def require_known_format(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise HeartError(f"{path} was written by a later release. Upgrade heart-assets.")


@dataclass(frozen=True, order=True)
class Generation:
    path: Path

    @property
    def manifest_path(self) -> Path:
        return self.path.with_suffix(".json")

    def manifest(self) -> Record:
        """Empty if it is absent or damaged: its studies then count as never run."""
        try:
            manifest = json.loads(self.manifest_path.read_bytes())
        except (FileNotFoundError, ValueError):
            return {}
        require_known_format(manifest["version"], self.manifest_path)
        return manifest

    def stamp(self) -> list[list[int] | None]:
        # Without the change time, which a rename or a change of mode also moves.
        return [found and found[:2] for found in (stamp(self.path), stamp(log_of(self.path)))]

    def is_untouched(self) -> bool:
        return self.manifest().get("stamp") == self.stamp()

    def is_open(self, *, for_writing: bool = False) -> bool:
        """Whether a DuckDB session in another process holds it."""
        with self.path.open("r+b") as file:
            try:
                fcntl.lockf(file, (fcntl.LOCK_SH if for_writing else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            except OSError:
                return True
        return False

    def copy_to(self, target: Path) -> list[list[int] | None]:
        """Copies past any session's lock, and returns the stamp of what was copied."""
        for _ in range(COPY_ATTEMPTS):
            before = self.stamp()
            log_of(target).unlink(missing_ok=True)
            shutil.copyfile(self.path, target)
            try:
                if before[1]:
                    shutil.copyfile(log_of(self.path), log_of(target))
            except FileNotFoundError:
                continue
            if self.stamp() == before:
                return before
        raise HeartError(f"{self.path} is being written without pause. Try again after that.")


def all_generations(home: Home) -> list[Generation]:
    return sorted(map(Generation, home.generations.glob("heart_*.duckdb")))


def next_generation(home: Home) -> Generation:
    numbers = [int(found.path.stem.removeprefix("heart_")) for found in all_generations(home)]
    return Generation(home.generations / f"heart_{max(numbers, default=0) + 1:06}.duckdb")


def current_generation(home: Home) -> Generation | None:
    return Generation(home.warehouse.resolve()) if home.warehouse.exists() else None


def published_studies(home: Home) -> dict[str, Record]:
    current = current_generation(home)
    return current.manifest().get("studies", {}) if current else {}
