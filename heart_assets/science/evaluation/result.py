"""What a result is: a table, the tables it is computed from, and the studies that have it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.science.evaluation.evidence import SCORES, Evidence
from heart_assets.science.outcomes.registry import outcome_of
from heart_assets.science.schemes.registry import scheme_of
from heart_assets.study import Study
from heart_assets.tables import MODEL, Column, Table, integer, number, text

Row = dict[str, Any]
Rows = Iterator[Row]
Frames = Iterator[pd.DataFrame]
Maker = Callable[[Evidence], Rows | Frames]

CALLS = ("threshold",)  # what a result reads if it counts predicted positives
METRIC = {"metric": text("The metric's name.")}
INTERVAL = {
    "ci_low": number("The lower end of the 95% interval."),
    "ci_high": number("The upper end of the 95% interval."),
}
NOTE = {"note": text("Why a value or interval is missing, or made in another way.")}
ASSESSED = (
    MODEL
    | METRIC
    | {
        "patients": integer("Patients scored."),
        "events": integer("Of those, patients with the event."),
        "value": number("The metric's value; NULL where it is undefined."),
        "se": number("Its standard error: analytic for roc_auc, else from resampling patients."),
    }
    | INTERVAL
    | NOTE
)
_DTYPES = {"VARCHAR": "str", "INTEGER": "Int64", "DOUBLE": "float64", "BOOLEAN": "bool"}


@dataclass(frozen=True)
class Result:
    table: Table
    needs: tuple[str, ...]
    compute: Callable[[Evidence], pd.DataFrame]
    applies: Callable[[Study], bool]
    reads: tuple[str, ...]  # of threshold, margin, subgroups and bands
    ignores: tuple[str, ...]  # those that change a table it needs, but not what it takes from it
    module: str


def always(study: Study) -> bool:
    return True


def by_site(study: Study) -> bool:
    return scheme_of(study).part == "site"


def by_period(study: Study) -> bool:
    return scheme_of(study).part == "period"


def repeated(study: Study) -> bool:
    return scheme_of(study).resamples


def has_follow_up(study: Study) -> bool:
    return outcome_of(study).censors


def has_no_follow_up(study: Study) -> bool:
    return not has_follow_up(study)


def has_external(study: Study) -> bool:
    return bool(study.data.external)


def result(
    description: str,
    columns: dict[str, Column],
    needs: tuple[str, ...] = SCORES,
    applies: Callable[[Study], bool] = always,
    reads: tuple[str, ...] = (),
    ignores: tuple[str, ...] = (),
) -> Callable[[Maker], Result]:
    """Makes a function that yields rows, or frames of them, into the result of the same name."""

    def declare(rows: Maker) -> Result:
        def compute(evidence: Evidence) -> pd.DataFrame:
            found = list(rows(evidence))
            are_frames = found and isinstance(found[0], pd.DataFrame)
            frame = pd.concat(found) if are_frames else pd.DataFrame(found)
            frame = frame.reindex(columns=list(columns)).reset_index(drop=True)
            frame = frame.astype({name: _DTYPES[column.type] for name, column in columns.items()})
            return frame.replace([np.inf, -np.inf], np.nan)

        table = Table(rows.__name__, description, columns)
        return Result(table, needs, compute, applies, reads, ignores, rows.__module__)

    return declare


def results_in(*modules: ModuleType) -> tuple[Result, ...]:
    """The results that these modules declare, in the order of their declaration."""
    return tuple(each for one in modules for each in vars(one).values() if isinstance(each, Result))
