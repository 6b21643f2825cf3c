"""A user's SQL expression, evaluated row by row by a DuckDB that can reach nothing else."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from heart_assets.warehouse.database import Connection, connect

_SEALED: dict[str, Any] = {
    "enable_external_access": False,
    "python_enable_replacements": False,
    "memory_limit": "1GB",
    "threads": 1,
    "lock_configuration": True,
}
_BEYOND_THE_ROW = {"SUBQUERY", "WINDOW", "STAR", "POSITIONAL_REFERENCE", "PARAMETER"}
_NULL_TESTS = {"OPERATOR_COALESCE", "OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL"}
_EQUALITIES = {"COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_IN", "COMPARE_NOT_IN"}


@contextmanager
def _sealed() -> Iterator[Connection]:
    """Any fault of the expression becomes a ValueError."""
    try:
        with connect(**_SEALED) as connection:
            yield connection
    except duckdb.Error as error:
        raise ValueError(str(error).split("\n")[0]) from None


@cache
def _parsed(sql: str) -> list[dict[str, Any]]:
    """The expression's nodes. Refuses all but a fixed function of one row."""
    with _sealed() as connection:
        query = f"select {duckdb.SQLExpression(sql)}"
        [(tree,)] = connection.execute("select json_serialize_sql(?)", [query]).fetchall()
        nodes = list(_nodes(json.loads(tree)))
        unfit = connection.execute(
            "select function_name from duckdb_functions() where function_name in ? group by 1 "
            "having bool_and(function_type = 'aggregate' or stability <> 'CONSISTENT')",
            [[node.get("function_name", "") for node in nodes]],
        ).fetchall()
    if unfit or any(node.get("class") in _BEYOND_THE_ROW for node in nodes):
        raise ValueError(
            "a score depends on one patient's columns alone: no subquery, window, aggregate, *, "
            "clock or random number"
        )
    return nodes


def columns_read(sql: str) -> tuple[str, ...]:
    return _columns(_parsed(sql))


def columns_needed(sql: str) -> set[str]:
    """In lower case, those that the expression reads and never tests for NULL."""
    tests = [node for node in _parsed(sql) if node.get("class") and node["type"] in _NULL_TESTS]
    tested = {name.lower() for name in _columns(_nodes(tests))}
    return {name.lower() for name in columns_read(sql)} - tested


def expression_tree(sql: str) -> dict[str, Any]:
    """As DuckDB parses it."""
    return next(node for node in _parsed(sql) if node.get("class"))


def words_compared(sql: str, column: str) -> list[str]:
    """The texts that the expression tests a column for, by =, <> or IN."""
    words = []
    for node in _parsed(sql):
        if node.get("class") and node["type"] in _EQUALITIES:
            sides = node.get("children") or [node["left"], node["right"]]
            if [name.lower() for name in _columns(sides)] == [column.lower()]:
                constants = [side["literal"] for side in sides if side["class"] == "CONSTANT"]
                words += [each["text"] for each in constants if each["kind"] == "STRING"]
    return words


def evaluate(sql: str, frame: pd.DataFrame) -> np.ndarray:
    """One number for each row, with NaN for NULL. An undefined result is infinite.

    CASE and GREATEST would take a missing value for a normal one, so a row that lacks a value is
    NULL, unless the expression tests that column for NULL.
    """
    needed = columns_needed(sql)
    lacking = frame[[name for name in frame if name.lower() in needed]].isna().any(axis=1)
    with _sealed() as connection:
        value = duckdb.SQLExpression(sql).cast(duckdb.dtype("DOUBLE")).alias("value")
        found = connection.from_df(frame).select(value).fetchnumpy()["value"]
    if len(found) != len(frame):
        raise ValueError("it must give one value for each row")
    return np.where(
        np.ma.getmaskarray(found) | lacking.to_numpy(),
        np.nan,
        np.nan_to_num(np.ma.getdata(found), nan=np.inf, posinf=np.inf),
    )


def _columns(nodes: Iterable[dict[str, Any]]) -> tuple[str, ...]:
    named = (node["column_names"][0] for node in nodes if node.get("class") == "COLUMN_REF")
    return tuple(dict.fromkeys(named))


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else ():
        yield from _nodes(branch)
