"""Stacking tables by column name."""

from collections import Counter

import numpy as np
import pandas as pd

from heart_assets.science.cells import as_text, key
from heart_assets.science.source import SourceTable, check_size


def merge_tables(tables: list[SourceTable]) -> SourceTable:
    """A column takes its first spelling, and is missing in the rows of a table that lacks it."""
    if len(tables) == 1:
        return tables[0]
    spelling: dict[str, str] = {}
    frames = [
        table.frame.rename(columns=lambda name: spelling.setdefault(key(name), name))
        for table in tables
    ]
    files = _distinct_names([file for table in tables for file in table.files])
    check_size(", ".join(files), sum(map(len, frames)), len(spelling))
    offsets = np.cumsum([0] + [len(table.files) for table in tables[:-1]])
    return SourceTable(
        stack_frames(frames),
        files,
        np.concatenate([t.file_index + offset for t, offset in zip(tables, offsets, strict=True)]),
        np.concatenate([table.line for table in tables]),
    )


def stack_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """A column whose type differs between the frames becomes text."""
    columns = {}
    for name in dict.fromkeys(name for frame in frames for name in frame):
        parts = [frame.get(name, pd.Series(np.nan, index=frame.index)) for frame in frames]
        if len({part.dtype for part in parts}) > 1:
            parts = [as_text(part) for part in parts]
        columns[name] = pd.concat(parts, ignore_index=True)
    return pd.DataFrame(columns, copy=False)


def _distinct_names(files: list[str]) -> tuple[str, ...]:
    seen: Counter[str] = Counter()
    names = []
    for file in files:
        seen[file] += 1
        names.append(file if seen[file] == 1 else f"{file} ({seen[file]})")
    return tuple(names)
