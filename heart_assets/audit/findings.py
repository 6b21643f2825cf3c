"""A finding, and the wording that all findings share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal

import numpy as np

from heart_assets.reading.source import SourceTable

EXAMPLES = 5
LEFT_ALONE = "Left as it is."
KEPT = "Kept, since the study lists it under `keep`."
AS_PUBLISHED = "Left as it is, since the study is a replication as published."


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Literal["info", "warning", "error"]  # an error stops a study
    message: str
    action: str
    column_name: str | None = None
    rows: int = 0
    examples: str = ""
    # Each entry is a key of the study file, and a value with which it settles an error.
    remedies: tuple[tuple[str, Any], ...] = ()

    def record(self) -> dict[str, Any]:
        """As a row of the `findings` table."""
        fields = ("kind", "severity", "message", "column_name", "rows", "examples", "action")
        return {name: getattr(self, name) for name in fields}

    def as_published(self) -> "Finding":
        severity: Any = "warning" if self.severity == "error" else self.severity
        return replace(self, severity=severity, action=AS_PUBLISHED, remedies=())


def column_error(kind: str, message: str, name: str, rows: int, examples: str) -> Finding:
    """An error that either `exclude` or `keep` settles."""
    action = "A study stops until the column is listed under `exclude` or `keep`."
    remedies = (("exclude", [name]), ("keep", [name]))
    return Finding(kind, "error", message, action, name, rows, examples, remedies)


def reading_findings(source: SourceTable) -> list[Finding]:
    """What was decided in reading the table, such as leaving out a row of totals."""
    return [Finding(**vars(note)) for note in source.notes]


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def example_rows(source: SourceTable, rows: np.ndarray) -> str:
    return _by_file(source, rows[:EXAMPLES], ", ")


def example_groups(source: SourceTable, groups: np.ndarray, wanted: np.ndarray) -> str:
    """Rows that belong together, for the first groups among the `wanted` rows."""
    first: Iterable[int] = islice(dict.fromkeys(groups[wanted][:1000].tolist()), 3)
    return "; ".join(_by_file(source, np.flatnonzero(groups == g)[:4], " = ") for g in first)


def _by_file(source: SourceTable, rows: np.ndarray, joint: str) -> str:
    places, previous = [], None
    for row in rows:
        file = source.file_index[row]
        places.append(f"line {source.line[row]}" if file == previous else source.where(row))
        previous = file
    return joint.join(places)
