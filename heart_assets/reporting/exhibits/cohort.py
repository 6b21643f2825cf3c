"""Tables about the data, and the record of what the results were made from."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from heart_assets.reporting.exhibits.exhibit import Exhibit, Results, or_blank
from heart_assets.reporting.methods.paragraphs import used_provenance
from heart_assets.reporting.wording import decimal, percent, with_interval
from heart_assets.science.evaluation.levels import MERGED_NOTE, WITH_RARER
from heart_assets.science.outcomes.registry import outcome_of


def flow(results: Results) -> Iterator[Exhibit]:
    steps = results["cohort_flow"].fillna({"removed": 0}).sort_values("position")
    ends = (0, len(steps) - 1)  # between them, a blank would leave the other count to be misread
    yield Exhibit(
        "flow",
        "Flow of patients",
        ["Step", "Removed", "Remaining"],
        [
            [
                step.step,
                f"{step.removed:,}" if step.removed or at not in ends else "",
                f"{step.remaining:,}",
            ]
            for at, step in enumerate(steps.itertuples())
        ],
    )


def _digits(numbers: pd.DataFrame) -> int:
    """Enough to give the spread two significant figures, but none that would all be zero."""
    values = numbers[["q1", "median", "q3"]].dropna().to_numpy(dtype=float)
    scale = numbers["sd"].max()
    most = max(0, 1 - math.floor(math.log10(scale))) if scale > 0 else 3
    return next(
        each for each in range(most + 1) if (values.round(each) == values.round(most)).all()
    )


def _described(row: Any, digits: int) -> str:
    if pd.notna(row.level):
        return f"{row.rows:,} ({percent(row.share, 1)})"
    return with_interval(row.median, row.q1, row.q3, digits)


def table_one(results: Results) -> Iterator[Exhibit]:
    outcome = outcome_of(results.study)
    when = outcome.by_when(results.study.data)
    groups = {"all": "All", "no_event": outcome.others, "event": f"With the event{when}"}
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for _, own in results["cohort_summary"].groupby("predictor", sort=False):
        digits = _digits(own)
        for row in own.itertuples():
            cells = lines.setdefault((row.predictor, or_blank(row.level)), {})
            cells[row.outcome_group] = _described(row, digits)
    rivals = " and those with a competing event" * bool(results.study.data.competing)
    rows, previous = [], None
    for (predictor, level), cells in lines.items():
        rows.append([predictor * (predictor != previous), level, *(cells[each] for each in groups)])
        previous = predictor
    yield Exhibit(
        "table_one",
        "Patient characteristics",
        [
            "Predictor",
            "Level",
            *(f"{label} ({results.cohort_rows[group]:,})" for group, label in groups.items()),
        ],
        rows,
        "Values are median (interquartile range), or n (% of those with a recorded value). "
        + f"Those with no event seen include the censored{rivals}. " * outcome.censors
        + MERGED_NOTE,
        text_columns=(0, 1),
    )
    missing = results["missing_values"].sort_values("missing", ascending=False, kind="stable")
    yield Exhibit(
        "missing",
        "Missing values",
        ["Predictor", "Missing", *groups.values()],
        [
            [
                row.predictor,
                f"{row.missing:,}",
                *(percent(share, 1) for share in (row.share, row.share_no_event, row.share_event)),
            ]
            for row in missing[missing["missing"] > 0].itertuples()
        ],
        "Any other predictor is complete."
        + " Missing values are imputed inside each training set." * results.study.fits_models,
    )


def sample_size(results: Results) -> Iterator[Exhibit]:
    table = results["sample_size"]
    if table.empty:
        return
    first = table.iloc[0]
    unit = "rows" if results.study.replication.as_published else "patients"
    when = outcome_of(results.study).by_when(results.study.data)
    rate = f"a risk{when}" if when else "an event rate"
    bases = table.drop_duplicates("basis")
    yield Exhibit(
        "riley_criteria",
        "Patients needed, by Riley’s criteria",
        [
            "Criterion",
            *(f"If R² is {decimal(row.r_squared, 2)}" for row in bases.itertuples()),
        ],
        [
            [str(criterion), *(f"{each:,}" for each in rows["required"])]
            for criterion, rows in table.groupby("criterion", sort=False)
        ],
        f"The cohort has {first['patients']:,} {unit}, {first['parameters']:,} predictor "
        f"parameters and {rate} of {percent(first['prevalence'], 1)}. The largest figure in "
        "a column applies. The criteria are for regression; trees and networks usually need more. "
        f"The verdict takes the Cox–Snell R² to be {bases['basis'].iloc[0]}."
        + "".join(f" The next column takes {basis}." for basis in bases["basis"][1:]),
    )


def _column_detail(results: Results, column: str, detail: str) -> str:
    """With the column's label, and the meaning of each code that Table 1 also shows."""
    # After a list of codes, "4 missing" would read as one more of them.
    detail = re.sub(r"; ([\d,]+) missing$", r"; missing values: \1", detail)
    names, summary = results.names, results.unlabelled["cohort_summary"]
    if not names.levels(column) and names.column(column) == column:
        return detail
    levels = summary.loc[summary["predictor"] == column, "level"].dropna().unique()
    codes = [level.removesuffix(WITH_RARER) for level in levels]
    meanings = {code: names.level(column, code) for code in codes}
    key = ", ".join(f"{code} = {text}" for code, text in meanings.items() if text != code)
    return f"{detail}{'. ' * bool(detail)}Shown as {names.column(column)}{': ' * bool(key)}{key}"


def record(results: Results) -> Iterator[Exhibit]:
    yield Exhibit(
        "column_roles",
        "The role of each column",
        ["Column", "Role", "Detail"],
        [
            [row.name, row.role, _column_detail(results, row.name, or_blank(row.detail))]
            for row in results["cohort_columns"].itertuples()
        ],
        text_columns=(0, 1, 2),
    )
    final = dict(
        zip(results["final_models"]["model"], results["final_models"]["params"], strict=True)
    )
    models = results["models"]
    yield Exhibit(
        "model_settings",
        "Models and their settings",
        ["Model", "Tuning", "Candidates", "Searched", "Final model"],
        [
            [
                row.label,
                or_blank(row.tuning),
                decimal(row.candidates, 0),
                _settings(row.grid),
                _settings(final.get(row.model)) if row.complete else "Not yet fitted",
            ]
            for row in models[models["learner"] != "comparator"].itertuples()
        ],
        text_columns=(0, 1, 3, 4),
    )
    yield Exhibit(
        "versions",
        "Data checksums and library versions",
        ["Name", "SHA-256 or version"],
        [[row.name, row.value] for row in used_provenance(results).itertuples()],
        text_columns=(0, 1),
    )


def _settings(stored: str | None) -> str:
    parsed = json.loads(or_blank(stored) or "null") or []
    return " | ".join(
        "; ".join(
            f"{name} {', '.join(map(str, value)) if isinstance(value, list) else value}"
            for name, value in grid.items()
        )
        for grid in (parsed if isinstance(parsed, list) else [parsed])
    )
