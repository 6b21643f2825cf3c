"""A user's rows on their way to a cohort: as read, then cleaned. And how many there may be."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from heart_assets.errors import InputError
from heart_assets.reading.cells import as_text, code_spellings, key, label, tidy, typed

MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 200_000_000
MAX_LEVELS = 1_000

Role = Literal[
    "numeric",
    "categorical",
    "outcome",
    "time",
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
ValueLabels = list[tuple[str, str]]  # a code, as text, and its label


def check_size(name: str, rows: int, columns: int) -> None:
    for count, limit, unit in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"{name}: more than {limit:,} {unit}, which is the limit.")


def column_names(header: Iterable[Any], where: str) -> list[str]:
    """Tidy names, with column_N where there is none. Two alike would be mixed up later."""
    names = [tidy(label(cell)) or f"column_{place}" for place, cell in enumerate(header, 1)]
    check_size(where, 0, len(names))
    if names.count("Complete?"):
        # REDCap's export of labels heads every form's status alike, and questions may repeat.
        names = list(distinct_names(names))
    first: dict[str, int] = {}
    for place, name in enumerate(names, 1):
        if first.setdefault(key(name), place) != place:
            raise InputError(
                f"{where}: columns {first[key(name)]} and {place} are both named {name!r}, "
                "letter case and spaces aside. Rename one."
            )
    return names


@dataclass(frozen=True)
class Note:
    """Something that reading decided. The audit reports it as a finding with the same fields."""

    kind: str
    severity: Literal["info", "warning"]
    message: str
    action: str
    column_name: str | None = None
    rows: int = 0
    examples: str = ""


@dataclass(frozen=True)
class SourceTable:
    """Rows of one or more files. A column is float64, str or datetime64; a gap is NaN."""

    frame: pd.DataFrame  # with a RangeIndex
    files: tuple[str, ...]
    file_index: np.ndarray  # for each row, its place in `files`
    line: np.ndarray  # for each row, its line in that file, from 1
    # Until the columns have roles: the text of cells such as 0389, with NaN in the other rows.
    spellings: dict[str, pd.Series] = field(default_factory=dict)
    value_labels: dict[str, ValueLabels] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    column_labels: dict[str, str] = field(default_factory=dict)  # as SPSS, Stata and SAS keep them

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, name: str) -> "SourceTable":
        """Takes columns of any type."""
        rows = len(frame)
        check_size(name, rows, frame.shape[1])
        frame = frame.set_axis(column_names(frame.columns, name), axis=1).reset_index(drop=True)
        columns = {column: typed(frame[column]) for column in frame}
        places = np.zeros(rows, dtype=np.int32), np.arange(1, rows + 1)
        return cls(pd.DataFrame(columns), (name,), *places, code_spellings(frame, columns))

    @property
    def name(self) -> str:
        return ", ".join(self.files)

    def find(self, name: str) -> str | None:
        """The column of this name, whatever its letter case and spaces."""
        if name in self.frame:
            return name
        wanted = key(name)
        return next((column for column in self.frame if key(column) == wanted), None)

    def where(self, row: int) -> str:
        return f"{self.files[self.file_index[row]]}, line {self.line[row]}"

    def take(self, rows: np.ndarray) -> "SourceTable":
        return replace(
            self,
            frame=self.frame.iloc[rows].reset_index(drop=True),
            file_index=self.file_index[rows],
            line=self.line[rows],
            spellings={
                name: cells.iloc[rows].reset_index(drop=True)
                for name, cells in self.spellings.items()
            },
        )


@dataclass(frozen=True)
class ColumnRole:
    role: Role
    detail: str  # the levels or range, or why the column got this role


@dataclass(frozen=True)
class Labelling:
    """Which values of the outcome column mean what."""

    positive: list[float | str]
    negative: list[float | str]
    unrecorded: list[float | str]
    stated: bool = True  # False if the classes were told apart, but the event is not known
    competing: list[float | str] = field(default_factory=list)  # of the negative values


@dataclass(frozen=True)
class CleanTable:
    """The rows that have an outcome, with a role for every column."""

    source: SourceTable
    roles: dict[str, ColumnRole]  # in file order
    outcome: np.ndarray  # 0 or 1
    labelling: Labelling
    rows_without_outcome: int
    declared_gaps: dict[str, list[float | str]] = field(default_factory=dict)  # already NaN
    rows_without_time: int = 0


def with_role(roles: dict[str, ColumnRole], *wanted: str) -> list[str]:
    return [name for name, column in roles.items() if column.role in wanted]


def merge_tables(tables: list[SourceTable]) -> SourceTable:
    """A column takes its first spelling, and is missing in the rows of a table that lacks it."""
    if len(tables) == 1:
        return tables[0]
    spelling: dict[str, str] = {}
    frames = [
        table.frame.rename(columns=lambda name: spelling.setdefault(key(name), name))
        for table in tables
    ]
    files = distinct_names([file for table in tables for file in table.files])
    check_size(", ".join(files), sum(map(len, frames)), len(spelling))
    offsets = np.cumsum([0] + [len(table.files) for table in tables[:-1]])
    labels: dict[str, ValueLabels] = {}
    for table in tables:
        for name, pairs in table.value_labels.items():
            labels.setdefault(spelling.get(key(name), name), []).extend(pairs)
    spelled = [
        pd.DataFrame(
            {spelling.get(key(name), name): cells for name, cells in table.spellings.items()},
            table.frame.index,
        )
        for table in tables
    ]
    return SourceTable(
        stack_frames(frames),
        files,
        np.concatenate([t.file_index + offset for t, offset in zip(tables, offsets, strict=True)]),
        np.concatenate([table.line for table in tables]),
        {str(name): cells for name, cells in stack_frames(spelled).items()},
        labels,
        tuple(note for table in tables for note in table.notes),
        {
            spelling.get(key(name), name): text
            for table in reversed(tables)
            for name, text in table.column_labels.items()
        },
    )


def stack_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """A column whose type differs between the frames becomes text."""
    columns = {}
    for name in dict.fromkeys(name for frame in frames for name in frame):
        parts = [
            frame[name] if name in frame else pd.Series(np.nan, frame.index) for frame in frames
        ]
        if len({part.dtype for part in parts}) > 1:
            parts = [as_text(part) for part in parts]
        columns[name] = pd.concat(parts, ignore_index=True)
    return pd.DataFrame(columns, pd.RangeIndex(sum(map(len, frames))), copy=False)


def distinct_names(files: list[str]) -> tuple[str, ...]:
    seen: Counter[str] = Counter()
    names = []
    for file in files:
        seen[file] += 1
        names.append(file if seen[file] == 1 else f"{file} ({seen[file]})")
    return tuple(names)
