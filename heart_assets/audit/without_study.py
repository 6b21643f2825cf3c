"""The audit of files outside a study: each on its own, then against each other."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from heart_assets.audit import merging
from heart_assets.audit.findings import (
    LEFT_ALONE,
    Finding,
    counted,
    example_groups,
    example_rows,
)
from heart_assets.audit.known import find_label
from heart_assets.audit.lookalikes import group_rows, join_groups
from heart_assets.audit.patients import has_both_outcomes, shared_patients
from heart_assets.audit.recognition import References
from heart_assets.audit.table import TableAudit, audit_table, by_severity, recognise_table
from heart_assets.errors import InputError
from heart_assets.reading.cells import retyped, unify_levels
from heart_assets.reading.cleaning import absent_column, assign_roles
from heart_assets.reading.columns import describe
from heart_assets.reading.labelling import UnclearOutcome, encode_outcome, label_outcome
from heart_assets.reading.redcap import one_row_per_record
from heart_assets.reading.source import (
    PREDICTOR_ROLES,
    ColumnRole,
    Labelling,
    SourceTable,
    merge_tables,
    with_role,
)


@dataclass(frozen=True)
class FileAudit:
    audit: TableAudit
    roles: dict[str, ColumnRole]
    outcome: np.ndarray  # 1, 0, or NaN where it is not known
    stated: bool  # whether 1 is known to be the event
    findings: list[Finding]

    def content(self, *more: str) -> pd.DataFrame:
        return self.audit.source.frame[with_role(self.roles, *PREDICTOR_ROLES, *more)]


@dataclass(frozen=True)
class FilesAudit:
    files: list[FileAudit]
    patients: int
    between: list[Finding]


def audit_files(
    sources: list[SourceTable], outcome: str | None, references: References
) -> FilesAudit:
    if outcome is not None and not any(source.find(outcome) for source in sources):
        raise InputError(f"--outcome: {absent_column(sources[0], outcome)}")
    files = [_audit_file(source, outcome, references) for source in sources]
    if len(files) == 1:
        return FilesAudit(files, int(files[0].audit.identity.patient.max()) + 1, [])
    return _compare(files)


def _audit_file(source: SourceTable, outcome: str | None, references: References) -> FileAudit:
    name = source.find(outcome) if outcome else None
    source = one_row_per_record(source, [name]) if name else source
    declared = {} if name is None else {name: ColumnRole("outcome", "")}
    if site := merging.likely_site(source, [other for other in source.frame if other != name]):
        declared[site] = ColumnRole("site", "")
    read = source
    source, roles, strays = assign_roles(source, declared, [])
    findings = [
        Finding(
            "stray_words",
            "error",
            stray.explain(read),
            "Audited as missing. A study stops until it is corrected, or listed under `missing`.",
            stray.column,
            len(stray.rows),
            example_rows(source, stray.rows),
        )
        for stray in strays
    ]
    known = recognise_table(source, roles, references)
    if name is None and known is not None and (name := find_label(source, known)):
        roles[name] = ColumnRole("outcome", describe(source.frame[name], "outcome"))
    labelling, events = None, np.full(len(source.frame), np.nan)
    if name is None:
        absent = f"There is no column {outcome!r}" if outcome else "No --outcome was given"
        message = f"{absent}, so nothing was checked against the outcome."
        findings.append(Finding("no_outcome", "info", message, LEFT_ALONE))
    else:
        labelling, notes = _labelling(source, name)
        findings += notes
    if name is not None and labelling is not None:
        events = encode_outcome(source.frame[name], labelling)
        findings += missing_outcome(int(np.isnan(events).sum()), name)
    audit = audit_table(source, roles, labelling, [], known, references)
    stated = labelling is not None and labelling.stated
    return FileAudit(audit, roles, events, stated, by_severity(findings + audit.findings))


def missing_outcome(rows: int, name: str) -> list[Finding]:
    message = f"{counted(rows, 'row has', 'rows have')} no outcome in {name!r}."
    return [Finding("missing_outcome", "info", message, "Left out.", name, rows)] * (rows > 0)


def _labelling(source: SourceTable, name: str) -> tuple[Labelling | None, list[Finding]]:
    """Few checks need to know which class is the event: if unclear, the first faces the rest."""
    column = source.frame[name]
    try:
        return label_outcome(column, None), []
    except UnclearOutcome as error:
        action = "A study needs `positive`, or --positive in `heart init`."
        notes = [Finding("unclear_outcome", "info", str(error), action, name, int(column.count()))]
    counts = column.value_counts().sort_index()
    if not 2 <= len(counts) <= 12 or column.dtype.kind == "M":
        return None, notes
    first, *rest = counts.index.tolist()
    return Labelling(rest, [first], [], stated=False), notes


def _compare(files: list[FileAudit]) -> FilesAudit:
    stack = merge_tables([replace(f.audit.source, frame=f.content("outcome")) for f in files])
    total = len(stack.frame)
    rows = [np.flatnonzero(stack.file_index == place) for place in range(len(files))]

    def spread(codes: np.ndarray, *places: int) -> np.ndarray:
        everywhere = np.full(total, -1)
        everywhere[np.concatenate([rows[place] for place in places])] = codes
        return everywhere

    groupings = [spread(file.audit.identity.patient, place) for place, file in enumerate(files)]
    known = [file.audit.known for file in files]
    groupings.append(
        np.concatenate(
            [
                np.full(len(own), -1) if found is None else found.patient
                for found, own in zip(known, rows, strict=True)
            ]
        )
    )
    pairs = list(combinations(range(len(files)), 2))
    for a, b in pairs:
        outcomes = np.concatenate([files[a].outcome, files[b].outcome])
        shared = shared_patients(files[a].content(), files[b].content(), outcomes)
        groupings.append(spread(shared, a, b))
    patient = join_groups(total, groupings)
    stack = replace(stack, frame=stack.frame.apply(lambda column: retyped(unify_levels(column))))
    content = group_rows(
        stack.frame.set_axis(range(stack.frame.shape[1]), axis=1).assign(patient=patient)
    )
    outcome = np.concatenate([file.outcome for file in files])
    labels = {stack.find(name) for file in files for name in with_role(file.roles, "outcome")}
    predictors = [name for name in stack.frame if name not in labels]
    parts = merging.split_into_parts(stack, None, patient)
    findings = merging.predictor_findings(stack, parts, predictors, [])
    for name in filter(None, labels):
        # Where a file does not say which class is the event, only its codes can be judged.
        stated = [file.stated for file in files]
        events = np.where(np.array(stated)[stack.file_index], outcome, np.nan)
        findings += merging.outcome_findings(stack, parts, name, events, predictors)
    for a, b in pairs:
        both = spread(patient[np.concatenate([rows[a], rows[b]])], a, b)
        findings += _overlap(stack, both, content, outcome, rows[a], rows[b])
    return FilesAudit(files, int(patient.max()) + 1, findings)


def _overlap(
    stack: SourceTable,
    patient: np.ndarray,
    content: np.ndarray,
    outcome: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
) -> list[Finding]:
    shared = second[np.isin(patient[second], patient[first])]
    if not len(shared):
        return []
    a, b = (stack.files[stack.file_index[rows[0]]] for rows in (first, second))
    patients = np.unique(patient[shared])
    # One row of each file is enough to show a patient.
    shown = np.full(len(patient), -1)
    for rows in (first, second):
        leaders = rows[np.unique(patient[rows], return_index=True)[1]]
        shown[leaders] = patient[leaders]

    def finding(kind: str, message: str, action: str, rows: np.ndarray) -> list[Finding]:
        where = example_groups(stack, shown, rows[shown[rows] >= 0])
        return [Finding(kind, "warning", message, action, None, len(rows), where)] * (len(rows) > 0)

    copies = shared[np.isin(content[shared], content[first])]
    split = shared[has_both_outcomes(patient + 1, outcome)[shared]]
    together = "A study keeps each patient on one side, and out of its external files."
    return [
        *finding(
            "repeated_patients",
            f"{counted(len(patients), 'patient')} of {b} ({len(shared):,} of its "
            f"{len(second):,} rows) {'is' if len(patients) == 1 else 'are'} also in {a}.",
            together,
            shared,
        ),
        *finding(
            "exact_copies",
            f"{b} has {counted(len(copies), 'exact copy', 'exact copies')} of rows of {a}.",
            "A study of both files drops them.",
            copies,
        ),
        *finding(
            "conflicting_outcomes",
            f"{counted(len(np.unique(patient[split])), 'patient appears', 'patients appear')} "
            f"with both labels in {a} and {b}.",
            together,
            split,
        ),
    ]
