"""How a study's files become its cohort, and the cohort its table in the warehouse."""

import numpy as np
import pandas as pd

from heart_assets.audit.preparation import Prepared
from heart_assets.errors import InputError
from heart_assets.reading import merge_tables, read_table
from heart_assets.reading.cleaning import clean
from heart_assets.reading.source import CleanTable, SourceTable
from heart_assets.science.cohort import Cohort, Sample
from heart_assets.tables import OUTCOME, ROW, Column, Table, integer, number, text
from heart_assets.warehouse.disk import stamp
from heart_assets.workflow.study_run import StudyRun


def read_file(file: str, run: StudyRun) -> SourceTable:
    path = run.study.resolve(file)
    source = read_table(path, run.study.data.table, run.study.data.encoding)
    # What follows would be stored under the checksum of other rows.
    if stamp(path) != run.inputs.stamps[file][0]:
        raise InputError(f"{path} changed during the run. Run the study again.")
    return source


def cleaned(sources: list[str], run: StudyRun) -> CleanTable:
    if dataset := run.study.data.dataset:
        run.session.bundled.require_checks()
        return clean(SourceTable.from_frame(run.value(dataset), dataset), run.study)
    return clean(merge_tables(list(map(run.value, sources))), run.study)


def reason_to_stop(prepared: Prepared) -> str:
    checks = prepared.checks.values()
    return "\n".join(check.message for check in checks if check.blocking and not check.passed)


def cohort(run: StudyRun) -> Cohort:
    """So an asset that runs alone still passes the audit's checks."""
    if reason := reason_to_stop(run.value("findings")):
        raise InputError(reason)
    _ = run.labelled_study  # a misspelt label is reported before anything is fitted
    return run.value("findings").cohort


def recorded_outcome(sample: Sample) -> np.ndarray | pd.arrays.IntegerArray:
    """NULL where it is unknown, so that no query takes a censored patient for a healthy one."""
    known = sample.endpoint.known
    return sample.outcome if known.all() else pd.arrays.IntegerArray(sample.outcome, ~known)


def cohort_table(cohort: Cohort) -> tuple[Table, pd.DataFrame]:
    sample = cohort.sample
    columns: dict[str, Column] = ROW | OUTCOME
    values = {"row_id": np.arange(len(sample)), "outcome": recorded_outcome(sample)}
    if follow_up := sample.follow_up:
        columns |= {
            "time": number("To the event, or to the end of follow-up."),
            "status": integer("At that time: 0 censored, 1 the event, 2 a competing event."),
            "censoring_weight": number("What the row counts for at the first horizon."),
        }
        values |= {"time": follow_up.time, "status": follow_up.status}
        values["censoring_weight"] = follow_up.weight
    parts = (
        (sample.predictors, "A predictor."),
        (cohort.labels, "Says whose row this is, or where or when it is from. Not a predictor."),
        (cohort.comparators, "An existing score's risk. Not a predictor."),
    )
    for frame, comment in parts:
        for name, column in frame.items():
            # DuckDB ignores case in names, and some of them are ours.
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
