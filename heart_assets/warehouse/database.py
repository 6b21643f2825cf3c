"""Connections that never fetch an extension, and names and text made safe for SQL."""

from pathlib import Path
from typing import Any

import duckdb

Connection = duckdb.DuckDBPyConnection
OFFLINE: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


def connect(path: Path | str = ":memory:", *, read_only: bool = False, **config: Any) -> Connection:
    return duckdb.connect(path, read_only=read_only, config=OFFLINE | config)


def identifier(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def literal(text: object) -> str:
    """For the statements that take no parameters, such as ATTACH and COMMENT."""
    return "'" + str(text).replace("'", "''") + "'"
