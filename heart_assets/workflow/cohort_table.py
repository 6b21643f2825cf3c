"""A cohort as its table in the warehouse, `cohorts.<study>`."""

import numpy as np
import pandas as pd

from heart_assets.science.cohort import Cohort
from heart_assets.tables import ROW, Column, Table, integer, number, text


def cohort_table(cohort: Cohort) -> tuple[Table, pd.DataFrame]:
    sample = cohort.sample
    columns: dict[str, Column] = ROW | {"outcome": integer("1 for the event, else 0.")}
    values = {"row_id": np.arange(len(sample)), "outcome": sample.outcome}
    parts = (
        (sample.predictors, "A predictor."),
        (cohort.labels, "Says whose row this is, or where from. Not a predictor."),
        (cohort.comparators, "An existing model's risk. Not a predictor."),
    )
    for frame, comment in parts:
        for name, column in frame.items():
            # DuckDB ignores case in names, and two of them are ours.
            free = str(name)
            while free.lower() in map(str.lower, columns):
                free += "_"
            columns[free] = (number if pd.api.types.is_numeric_dtype(column) else text)(comment)
            values[free] = column.array
    if sample.patient is not None and "patient_group" not in map(str.lower, columns):
        columns["patient_group"] = integer("Rows with one number stay on one side of any split.")
        values["patient_group"] = sample.patient
    table = Table("cohort", "One row for each row that the study analyses.", columns)
    return table, pd.DataFrame(values)
