"""Columns and their levels under the names that a reader sees."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd

from heart_assets.reading.cells import key, number_key
from heart_assets.science.evaluation.levels import WITH_RARER
from heart_assets.study import Label, Study

_OF_COLUMNS = ("predictor", "subgroup")  # in a table, these hold the names of columns
_OF_LEVELS = ("level", "reference", "imputed")  # and these hold levels of that column


def _distinct(shown: dict[str, str]) -> dict[str, str]:
    """Where two would read the same, each has its own name after it."""
    count = Counter(shown.values())
    return {own: f"{text} [{own}]" if count[text] > 1 else text for own, text in shown.items()}


class Names:
    """A study's `[labels]`. Whatever has no label keeps its own name."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._labels = {key(column): label for column, label in study.labels.items()}
        titles = {
            column: (label.name or column) + (f" ({label.unit})" if label.unit else "")
            for column, label in study.labels.items()
        }
        self._titles = {key(column): title for column, title in _distinct(titles).items()}

    def column(self, name: str) -> str:
        """With its unit."""
        return self._titles.get(key(name), name)

    def levels(self, column: str) -> dict[str, str]:
        return _distinct(self._labels.get(key(column), Label()).levels)

    def label_of(self, column: str, code: str) -> str | None:
        levels = self.levels(column)
        alike = (text for own, text in levels.items() if number_key(own) == number_key(code))
        return levels.get(code) or next(alike, None)

    def level(self, column: str, level: str) -> str:
        code = level.removesuffix(WITH_RARER)
        return (self.label_of(column, code) or code) + level[len(code) :]

    def indicator(self, name: str) -> str:
        """A column, or "column: level", that enters a correlation as numbers."""
        if key(name) in self._labels:
            levels = self.levels(name)
            # A correlation's sign follows the codes, which a label would hide.
            if levels.keys() == {"0", "1"}:
                return f"{self.column(name)}: {levels['1']}"
            return self.column(name) + ", as coded" * bool(levels)
        column, colon, level = name.partition(": ")
        return f"{self.column(column)}: {self.level(column, level)}" if colon else name

    def in_text(self, text: str) -> str:
        """The audit quotes columns. Each keeps its own name too, which the study file needs."""
        shown = {
            repr(column): label.name + f" ({column})" * (key(label.name) != key(column))
            for column, label in self.study.labels.items()
            if label.name and repr(column) in text
        }
        quoted = "|".join(map(re.escape, shown))
        return re.sub(quoted, lambda found: shown[found[0]], text) if shown else text

    def table(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Any result, with its columns' names and levels as they are shown."""
        if not self._labels or frame.empty:
            return frame
        shown: dict[str, pd.Series] = {}

        def rename(field: str, name: Callable[..., str], *others: str) -> None:
            if field in frame:
                rows = list(zip(*(frame[each] for each in (*others, field)), strict=True))
                found = {row: name(*row) for row in set(rows) if all(map(_is_text, row))}
                shown[field] = pd.Series([found.get(row, row[-1]) for row in rows], frame.index)

        for field in frame.columns.intersection(_OF_COLUMNS):
            rename(field, self.column)
            for of_level in _OF_LEVELS:
                rename(of_level, self.level, field)
        for field in ("column_a", "column_b"):
            rename(field, self.indicator)
        rename("message", self.in_text)
        rename("added", lambda names: ", ".join(map(self.column, names.split(", "))))
        if site := self.study.data.site:
            for field in ("site", "population"):
                rename(field, lambda level: self.level(site, level))
        return frame.assign(**shown)


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


class Labelled(Mapping[str, pd.DataFrame]):
    """A study's tables as a report shows them. Those in the warehouse keep the data's own names."""

    def __init__(self, study: Study, tables: Mapping[str, pd.DataFrame]) -> None:
        self._names, self._tables = Names(study), tables
        self._shown: dict[str, pd.DataFrame] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._shown:
            self._shown[name] = self._names.table(self._tables[name])
        return self._shown[name]

    def __contains__(self, name: object) -> bool:
        return name in self._tables

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)
