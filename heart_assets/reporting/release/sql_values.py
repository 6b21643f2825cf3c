"""Values as SQL that DuckDB, SQLite and PostgreSQL read alike."""

from collections.abc import Iterable
from typing import Any


def clipped(name: str, low: float, high: float) -> str:
    least, most = literal(low), literal(high)
    return (
        f"case when {name} < {least} then {least} when {name} > {most} then {most} else {name} end"
    )


def literals(values: Iterable[Any]) -> str:
    return ", ".join(map(literal, values))


def literal(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    text = repr(float(value))
    text += "e0" * ("e" not in text)  # or DuckDB takes it for a decimal of fixed width
    return f"({text})" if text.startswith("-") else text
