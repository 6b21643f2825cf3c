"""Writing files so that a crash leaves the old content or the new, and telling if they changed."""

import hashlib
import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

PARTIAL = ".partial"


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Callers hold the home's lock, so one temporary name is enough.

    A file that is checked when read, and is cheap to make again, need not be `durable`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def stamp(path: Path) -> list[int] | None:
    """Differs after any write. None if there is no such file."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def checksum(path: Path) -> str:
    return _checksum(path, str(stamp(path)))


@lru_cache(maxsize=4096)
def _checksum(path: Path, _stamp: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*values: Any) -> str:
    """A short key for plain data."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]
