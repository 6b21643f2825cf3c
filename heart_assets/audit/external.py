"""An external file as a cohort: the training columns, and none of the training patients."""

from dataclasses import replace

import numpy as np
import pandas as pd

from heart_assets.audit.censoring import horizon_findings
from heart_assets.audit.cohorts import patient_codes, score_columns
from heart_assets.audit.findings import (
    KEPT,
    LEFT_ALONE,
    Finding,
    column_error,
    counted,
    example_rows,
    reading_findings,
)
from heart_assets.audit.known import label_findings
from heart_assets.audit.oversampling import oversampling_findings
from heart_assets.audit.patients import (
    counts_from_one,
    identify,
    identity_findings,
    shared_patients,
)
from heart_assets.audit.recognition import Recognition, References
from heart_assets.audit.screening import Screen, Screened
from heart_assets.audit.table import TableAudit, find_gaps, recognise_table
from heart_assets.audit.values import gap_finding
from heart_assets.audit.without_study import missing_outcome
from heart_assets.errors import InputError
from heart_assets.reading.cells import (
    as_text,
    is_among,
    is_gap,
    key,
    listing,
    unify_levels,
)
from heart_assets.reading.cleaning import without_gaps
from heart_assets.reading.codes import as_codes
from heart_assets.reading.columns import levels_of, names_patient
from heart_assets.reading.labelling import encode_outcome
from heart_assets.reading.new_patients import (
    Seen,
    find_columns,
    score_frame,
)
from heart_assets.reading.personal import quoted
from heart_assets.reading.redcap import one_row_per_record
from heart_assets.reading.scores import Formula
from heart_assets.reading.source import MAX_LEVELS, CleanTable, SourceTable, with_role
from heart_assets.reading.timing import read_follow_up, with_times
from heart_assets.science.cohort import Cohort, Sample
from heart_assets.science.evaluation.levels import as_levels
from heart_assets.study import Study


def external_cohort(
    study: Study,
    table: SourceTable,
    cleaned: CleanTable,
    training: TableAudit,
    cohort: Cohort,
    references: References,
) -> tuple[Cohort | None, list[Finding]]:
    """None if no row is left to score."""
    (outcome_name,) = with_role(cleaned.roles, "outcome")
    endings = map(table.find, with_role(cleaned.roles, "outcome", "time"))
    table = one_row_per_record(table, list(filter(None, endings)))
    seen, published = _seen_in(cohort.sample), study.replication.as_published
    source, outcome = _in_training_terms(table, cleaned, cohort, seen)
    roles = {name: cleaned.roles[name] for name in source.frame}
    predictors = list(cohort.sample.predictors)
    known = recognise_table(source, roles, references)
    keep = {key(name) for name in study.data.keep}
    gaps = find_gaps(source, [name for name in predictors if key(name) not in keep], known)
    # A value that the models were trained on is no code.
    gaps = {
        name: codes
        for name, codes in gaps.items()
        if not is_among(cohort.sample.predictors[name], codes).any()
    }
    untimed = sum(note.rows for note in source.notes if note.kind == "missing_time")
    findings = missing_outcome(len(table.frame) - len(outcome) - untimed, outcome_name)
    findings += reading_findings(source)
    findings += [gap_finding(source, name, codes) for name, codes in gaps.items()]
    source = source if published else without_gaps(source, gaps)
    identity = identify(source, roles, outcome, None if known is None else known.patient)
    findings += identity_findings(source, identity, outcome)
    findings += oversampling_findings(source, predictors, outcome_name, outcome, identity)
    overlap = _training_patients(source, outcome, predictors, cleaned, training, known)
    overlap = np.isin(identity.patient, identity.patient[overlap])
    if known is not None and not overlap.all():
        # `positive` would turn the training label too, so only the file can be put right.
        findings += [
            replace(found, remedies=(), action="The run stops. Recode the file's label.")
            for found in label_findings(source, known, outcome_name, cleaned.labelling)
            if found.kind == "inverted_label"
        ]
    if overlap.any():
        rows = np.flatnonzero(overlap)
        message = f"{len(rows):,} of its {counted(len(overlap), 'row')} are training patients."
        action = "Left out" + (", so nothing of the file is scored." if overlap.all() else ".")
        where = example_rows(source, rows)
        findings.append(
            Finding("external_overlap", "warning", message, action, None, len(rows), where)
        )
    rows = np.flatnonzero(published | ~(overlap | identity.is_copy))
    source = source.take(rows)
    screened, notes = _screened(source, seen, keep)
    findings += notes
    source = replace(
        source, frame=pd.DataFrame(dict(source.frame.items()) | dict(screened.frame.items()))
    )
    scorable = np.flatnonzero(published | screened.scorable)
    source, rows = source.take(scorable), rows[scorable]
    scores, notes = score_columns(map(Formula.restore, cohort.formulas.values()), source)
    findings += notes
    scored = None
    if len(rows):
        patient = None if published else patient_codes(identity.patient[rows])
        follow_up = read_follow_up(study, source, cleaned.labelling)
        event = follow_up.event if follow_up else outcome[rows].astype(np.int64)
        columns = source.frame[predictors], cohort.sample.categorical
        scored = Cohort(Sample(*columns, event, patient, follow_up), comparators=scores)
        findings += horizon_findings(study, scored.sample, study.data.horizon[:1])
    return scored, [
        replace(f, message=f"External file {table.name}: {f.message}") for f in findings
    ]


def _in_training_terms(
    table: SourceTable, cleaned: CleanTable, cohort: Cohort, seen: list[Seen]
) -> tuple[SourceTable, np.ndarray]:
    """The rows with an outcome, under the training names."""
    (outcome_name,), labelling = with_role(cleaned.roles, "outcome"), cleaned.labelling
    (own,) = find_columns(table.name, list(table.frame), [outcome_name])
    table = without_gaps(table, cohort.coded_gaps)
    column = table.frame[own]
    outcome = encode_outcome(column, labelling)
    absent = [*labelling.unrecorded, *filter(is_gap, column.dropna().unique())]
    strange = np.flatnonzero(np.isnan(outcome) & column.notna() & ~is_among(column, absent))
    if len(strange) or np.isnan(outcome).all():
        row = strange[0] if len(strange) else 0
        raise InputError(
            f"{table.where(row)}, column {own!r}: {quoted(column.iloc[row])} is not an outcome "
            f"of the training data, where the event is {listing(labelling.positive)} and no event "
            f"is {listing(labelling.negative)}. Recode the file to match."
        )
    labelled = np.flatnonzero(~np.isnan(outcome))
    table = table.take(labelled)
    times = {}
    for name in with_role(cleaned.roles, "time"):
        (spelt,) = find_columns(table.name, list(table.frame), [name])
        table, timed = with_times(table, spelt)
        labelled, times[name] = labelled[timed], table.frame[spelt]
    columns = dict(score_frame(table, seen, {}).items()) | {outcome_name: table.frame[own]} | times
    for formula in map(Formula.restore, cohort.formulas.values()):
        columns = dict(score_frame(table, formula.inputs, {}).items()) | columns
    for name in with_role(cleaned.roles, "id", "identifier", "date"):
        if spelling := table.find(name):
            columns[name] = unify_levels(as_codes(table, spelling))
    return replace(table, frame=pd.DataFrame(columns)), outcome[labelled]


def _training_patients(
    source: SourceTable,
    outcome: np.ndarray,
    predictors: list[str],
    cleaned: CleanTable,
    training: TableAudit,
    known: Recognition | None,
) -> np.ndarray:
    trained = training.source.frame[~training.identity.is_copy].reset_index(drop=True)
    outcomes = np.concatenate([cleaned.outcome[~training.identity.is_copy], outcome])
    codes = shared_patients(trained[predictors], source.frame[predictors], outcomes)
    overlap = np.isin(codes[len(trained) :], codes[: len(trained)])
    if known is not None and training.known is not None:
        overlap |= (known.patient >= 0) & np.isin(known.patient, training.known.patient)
    identifiers = filter(names_patient, with_role(cleaned.roles, "identifier"))
    for name in with_role(cleaned.roles, "id") or identifiers:
        if name not in source.frame:
            continue
        theirs, own = training.source.frame[name], source.frame[name]
        if not (counts_from_one(theirs) and counts_from_one(own)):
            overlap |= is_among(as_text(own), theirs.dropna().unique())
    return overlap


def _seen_in(sample: Sample) -> list[Seen]:
    seen = []
    for name, column in sample.predictors.items():
        if not column.count():
            seen.append(Seen(name, None, None))
        elif name in sample.categorical:
            shown = listing(as_levels(column, MAX_LEVELS, sample.patient).categories)
            seen.append(Seen(name, levels_of(column), column.mode()[0], shown=shown))
        else:
            extent = column.min(), column.max(), column.std(ddof=0)
            seen.append(Seen(name, None, column.median(), *extent))
    return seen


def _screened(
    source: SourceTable, seen: list[Seen], keep: set[str]
) -> tuple[Screened, list[Finding]]:
    """What `heart predict` would refuse stops the study. No text of the file is quoted."""
    accepted = [one.name for one in seen if key(one.name) in keep]
    screen, findings = Screen(seen, accepted), []
    screened = screen.take(source.frame[[one.name for one in seen]])
    misfits, check = (
        screen.misfits(),
        "Scored as it is. Check that the codes and the unit are the same.",
    )
    for name, message in misfits.items():
        rows = np.flatnonzero(screened.outside.get(name, source.frame[name].isna()))
        where = (name, len(rows), example_rows(source, rows))
        if name in accepted:
            findings.append(Finding("external_codes", "warning", message, KEPT, *where))
        else:
            findings.append(column_error("external_codes", message, *where))
    for name, marked in screened.outside.items():
        rows = np.flatnonzero(marked & screened.scorable)
        if name not in misfits and len(rows) > 0.1 * len(marked):
            message = f"{name!r} is outside the training range in {counted(len(rows), 'row')}."
            where = (name, len(rows), example_rows(source, rows))
            findings.append(Finding("external_codes", "warning", message, check, *where))
    findings += [Finding("external_codes", "warning", text, LEFT_ALONE) for text in screen.doubts()]
    for reason, marked in screened.withheld.items():
        rows = np.flatnonzero(marked)
        message = f"In {counted(len(rows), 'row')}, {reason}."
        action, places = "Left out, as `heart predict` gives no risk.", example_rows(source, rows)
        findings.append(
            Finding("external_codes", "warning", message, action, None, len(rows), places)
        )
    return screened, findings
