"""The SQL files: what each builds or checks, and which tables it reads."""

import graphlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import duckdb

from heart_assets import home
from heart_assets.errors import InputError
from heart_assets.warehouse.database import connect


@dataclass(frozen=True)
class SqlFile:
    path: Path
    query: str
    description: str
    column_comments: dict[str, str]
    reads: frozenset[str]

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def layer(self) -> str:
        return self.path.parent.name


@dataclass(frozen=True)
class SqlProject:
    raw: dict[str, Path]
    models: dict[str, SqlFile]  # each after the tables that it reads
    checks: dict[str, list[SqlFile]]  # under the last-built table that they read


def load_project() -> SqlProject:
    raw = {f"raw_{path.stem}": path for path in sorted(home.RAW_DATA.glob("*.csv"))}
    with connect() as connection:
        files = [_parse(path, connection) for path in sorted(home.SQL.glob("*/*.sql"))]
    models = {file.name: file for file in files if file.layer != "checks"}
    for file in files:
        if unknown := file.reads - models.keys() - raw.keys():
            raise InputError(f"{file.path}: no raw file or SQL file makes {min(unknown)}.")
    graph = {name: sorted(file.reads) for name, file in models.items()}
    try:
        order = list(graphlib.TopologicalSorter(dict.fromkeys(raw, ()) | graph).static_order())
    except graphlib.CycleError as error:
        raise InputError(f"{home.SQL}: a cycle: {' -> '.join(error.args[1])}.") from None
    checks: dict[str, list[SqlFile]] = {name: [] for name in order}
    for file in files:
        if file.layer == "checks":
            checks[max(file.reads, key=order.index)].append(file)
    return SqlProject(raw, {name: models[name] for name in order if name in models}, checks)


def _parse(path: Path, connection: duckdb.DuckDBPyConnection) -> SqlFile:
    query = path.read_text(encoding="utf-8")
    [(serialised,)] = connection.execute("select json_serialize_sql(?)", [query]).fetchall()
    tree = json.loads(serialised)
    if tree["error"] or len(tree["statements"]) != 1:
        raise InputError(f"{path}: not one SELECT. {tree.get('error_message', '')}")
    nodes = list(_nodes(tree))
    tables = {node["table_name"] for node in nodes if node.get("type") == "BASE_TABLE"}
    ctes = {cte["key"] for node in nodes if "cte_map" in node for cte in node["cte_map"]["map"]}

    header = [line[2:].strip() for line in takewhile(lambda x: x[:2] == "--", query.splitlines())]
    description, _, columns = "\n".join(header).partition("\n\n")
    comments = dict(re.findall(r"^(\w+): (.*)$", columns, flags=re.MULTILINE))
    return SqlFile(path, query, description.replace("\n", " "), comments, frozenset(tables - ctes))


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch)
