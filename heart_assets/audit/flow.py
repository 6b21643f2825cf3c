"""The steps from the rows read to the patients analysed."""

import numpy as np
import pandas as pd

from heart_assets.reading.source import CleanTable
from heart_assets.science.cohort import Cohort
from heart_assets.study import Study
from heart_assets.tables import COHORT_FLOW
from heart_assets.warehouse.bundled import bundled_tables

_COLUMNS = ["step", "removed", "remaining"]


def sql_steps(study: Study) -> pd.DataFrame:
    """What the SQL did to a bundled table, with each `file` that gave it rows."""
    steps = bundled_tables()["int_flow_steps"]
    return steps[steps["dataset"] == study.data.dataset]


def flow_table(study: Study, cleaned: CleanTable, cohort: Cohort) -> pd.DataFrame:
    sample, labelled = cohort.sample, len(cleaned.outcome)
    patients = len(sample) if sample.patient is None else int(sample.patient.max()) + 1
    untimed = cleaned.rows_without_time
    steps = [
        ("Rows read", 0, labelled + untimed + cleaned.rows_without_outcome),
        ("Rows with no outcome left out", cleaned.rows_without_outcome, labelled + untimed),
        *[("Rows with no time left out", untimed, labelled)] * bool(untimed),
        ("Exact copies dropped", labelled - len(sample), len(sample)),
    ]
    if earlier := list(sql_steps(study)[_COLUMNS].itertuples(index=False, name=None)):
        steps = [*earlier, *(step for step in steps if step[1])]
    # A replication takes each row for a patient, although some are copies.
    unit = "Rows" if study.replication.as_published else "Patients"
    table = pd.DataFrame([*steps, (f"{unit} analysed", 0, patients)], columns=_COLUMNS)
    table = table.astype({"removed": int, "remaining": int})
    return table.assign(position=np.arange(len(table)))[list(COHORT_FLOW.columns)]
