"""A formatted table, and the view of a study's results from which such tables are made."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from heart_assets.reporting.labels import Labelled, Names
from heart_assets.reporting.wording import NO_VALUE, threshold_words, with_interval
from heart_assets.science.evaluation.curves import chosen_threshold
from heart_assets.science.metrics.registry import METRICS
from heart_assets.study import Study


@dataclass(frozen=True)
class Exhibit:
    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    text_columns: tuple[int, ...] = (0,)  # the others hold numbers
    marked_row: int | None = None
    whole: bool = False  # a part of it would mislead, so the page never cuts it


class Results:
    def __init__(self, study: Study, tables: Mapping[str, pd.DataFrame]) -> None:
        self.study = study
        self.tables, self.unlabelled = Labelled(study, tables), tables
        self.names = Names(study)

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    @cached_property
    def ranking(self) -> list[Any]:
        return list(self["ranking"].itertuples())

    @cached_property
    def choice(self) -> Any:
        return next(model for model in self.ranking if model.recommended)

    @cached_property
    def labels(self) -> dict[str, str]:
        return dict(zip(self["models"]["model"], self["models"]["label"], strict=True))

    @cached_property
    def cohort_rows(self) -> dict[str, int]:
        others, events = map(int, self["class_balance"].sort_values("outcome")["rows"])
        return {"all": others + events, "no_event": others, "event": events}

    @cached_property
    def threshold(self) -> float:
        return chosen_threshold(self.tables)

    @cached_property
    def threshold_words(self) -> str:
        """Such as “7% (the cohort’s event rate)”."""
        return threshold_words(self.study, self.threshold)

    def of_choice(self, name: str, metric: str | None = None) -> pd.DataFrame:
        rows = self[name][self[name]["model"] == self.choice.model]
        return rows if metric is None else rows[rows["metric"] == metric]

    def by_model(self, table: pd.DataFrame) -> Iterable[tuple[str, pd.DataFrame]]:
        """Each model's label and rows, in order of rank."""
        for model in self.ranking:
            if len(rows := table[table["model"] == model.model]):
                yield model.label, rows


ExhibitMaker = Callable[[Results], Iterable[Exhibit]]


def headings(metrics: Iterable[str]) -> list[str]:
    return [METRICS[name].label for name in metrics]


def estimates(rows: pd.DataFrame, metrics: Iterable[str], value: str = "value") -> list[str]:
    """One cell for each metric: its value and interval."""
    cells = {
        name: with_interval(number, low, high, METRICS[name].digits)
        for name, number, low, high in rows[["metric", value, "ci_low", "ci_high"]].to_numpy()
    }
    return [cells.get(name, NO_VALUE) for name in metrics]


def or_blank(value: Any) -> str:
    return "" if pd.isna(value) else str(value)


def reasons(rows: pd.DataFrame, metrics: Iterable[str]) -> str:
    """The distinct notes on these metrics, for a table's foot."""
    noted = rows[rows["metric"].isin(list(metrics))].dropna(subset="note")
    return " ".join(
        f"{', '.join(headings(names.unique()))} – {note}"
        for note, names in noted.groupby("note", sort=False)["metric"]
    )
