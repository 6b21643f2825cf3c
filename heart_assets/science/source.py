"""A user's rows on their way to a cohort: as read, then cleaned."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

Role = Literal[
    "numeric",
    "categorical",
    "outcome",
    "id",
    "site",
    "comparator",
    "excluded",
    "identifier",
    "row_number",
    "date",
    "free_text",
    "constant",
]
PREDICTOR_ROLES = ("numeric", "categorical")


@dataclass(frozen=True)
class SourceTable:
    """Rows of one or more files. A column is float64, str or datetime64; a gap is NaN."""

    frame: pd.DataFrame  # with a RangeIndex
    files: tuple[str, ...]
    file_index: np.ndarray  # for each row, its place in `files`
    line: np.ndarray  # for each row, its line in that file, from 1

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, name: str) -> "SourceTable":
        rows = len(frame)
        return cls(frame, (name,), np.zeros(rows, dtype=np.int32), np.arange(1, rows + 1))

    def where(self, row: int) -> str:
        return f"{self.files[self.file_index[row]]}, line {self.line[row]}"

    def take(self, rows: np.ndarray) -> "SourceTable":
        frame = self.frame.iloc[rows].reset_index(drop=True)
        return SourceTable(frame, self.files, self.file_index[rows], self.line[rows])


@dataclass(frozen=True)
class ColumnRole:
    role: Role
    detail: str  # the levels or range, or why the column got this role


@dataclass(frozen=True)
class CleanTable:
    """The rows that have an outcome, with a role for every column."""

    source: SourceTable
    roles: dict[str, ColumnRole]  # in file order
    outcome: np.ndarray  # 0 or 1
    rows_without_outcome: int
    declared_gaps: dict[str, list[float | str]] = field(default_factory=dict)  # already NaN
