"""The warehouse's files. Each publication is a new one, and the latest is the current one.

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
from heart_assets.warehouse.disk import checksum, stamp, write_atomically

FORMAT_VERSION = 1
COPY_ATTEMPTS = 20

Manifest = dict[str, Any]
Published = dict[str, Any]  # a study's entry in the manifest
Stamp = list[list[int] | None]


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
    def name(self) -> str:
        return self.path.name

    @property
    def manifest_path(self) -> Path:
        return self.path.with_suffix(".json")

    def manifest(self) -> Manifest:
        """Empty if it is absent or damaged. The file itself holds the studies' entries too."""
        try:
            manifest = json.loads(self.manifest_path.read_bytes())
            require_known_format(manifest["version"], self.manifest_path)
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return {}
        return manifest

    def studies(self) -> dict[str, Published]:
        return self.manifest().get("studies", {})

    def save_manifest(self, manifest: Manifest) -> None:
        content = json.dumps(manifest | {"version": FORMAT_VERSION})
        write_atomically(self.manifest_path, content.encode())

    def stamp(self) -> Stamp:
        # Without the change time, which a rename or a change of mode also moves.
        return [found and found[:2] for found in (stamp(self.path), stamp(log_of(self.path)))]

    def seal(self) -> Manifest:
        """The evidence by which `is_untouched` knows the file as it is now."""
        return {"stamp": self.stamp(), "sha256": checksum(self.path)}

    def is_untouched(self) -> bool:
        """Whether it is as it was published. A copy of the home has new stamps."""
        manifest, now = self.manifest(), self.stamp()
        return manifest.get("stamp") == now or (
            not now[1] and manifest.get("sha256") == checksum(self.path)
        )

    def is_locked(self, *, for_writing: bool = False) -> bool:
        """Whether a DuckDB session in another process holds it."""
        with self.path.open("r+b") as file:
            try:
                fcntl.lockf(file, (fcntl.LOCK_SH if for_writing else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            except OSError:
                return True
        return False

    def is_open(self, *, for_writing: bool = False) -> bool:
        """Also finds the session of a notebook that ran a study, which thereby lost its lock."""
        import psutil

        return self.is_locked(for_writing=for_writing) or any(
            file.path == str(self.path) and not (for_writing and getattr(file, "mode", "") == "r")
            for process in psutil.process_iter(["open_files"])
            for file in process.info["open_files"] or ()
        )

    def copy_to(self, target: Path) -> Stamp:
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
    return sorted(map(Generation, home.generations.glob(f"heart_{'[0-9]' * 6}.duckdb")))


def next_generation(home: Home) -> Generation:
    numbers = [int(found.path.stem.removeprefix("heart_")) for found in all_generations(home)]
    return Generation(home.generations / f"heart_{max(numbers, default=0) + 1:06}.duckdb")


def current_generation(home: Home) -> Generation | None:
    """The latest with a manifest. The link is only for users, since copying often loses it."""
    latest_first = all_generations(home)[::-1]
    described = (found for found in latest_first if found.manifest())
    return next(described, latest_first[0] if latest_first else None)


def unmerged_generations(home: Home) -> list[Generation]:
    """Those that may hold results which the current one lacks."""
    current = current_generation(home)
    manifest = current.manifest() if current else {}
    return [
        found
        for found in all_generations(home)
        if not (manifest and found == current)
        and found.name not in manifest.get("merged", ())
        and found.stamp() != manifest.get("damaged", {}).get(found.name)
    ]


def published_studies(home: Home) -> dict[str, Published]:
    current = current_generation(home)
    return current.studies() if current else {}
