"""The whole audit of one table: its findings, and all that a study needs to act on them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.audit import leaks, merging, values
from heart_assets.audit.findings import Finding, counted, example_rows, reading_findings
from heart_assets.audit.follow_up import follow_up_findings, later_findings
from heart_assets.audit.known import (
    coding_findings,
    dataset_finding,
    known_gaps,
    label_findings,
)
from heart_assets.audit.oversampling import oversampling_findings
from heart_assets.audit.patients import Identity, identify, identity_findings
from heart_assets.audit.recognition import Recognition, References, recognise
from heart_assets.reading.cells import holds_numbers, listing
from heart_assets.reading.cleaning import without_gaps
from heart_assets.reading.columns import names_patient
from heart_assets.reading.labelling import encode_outcome
from heart_assets.reading.source import (
    PREDICTOR_ROLES,
    ColumnRole,
    Labelling,
    SourceTable,
    with_role,
)

_NO_PREDICTORS = {
    "identifier": "an identifier",
    "row_number": "a row number",
    "date": "a date",
    "free_text": "free text",
    "constant": "constant",
}
# What a replication as published leaves undone.
_REPAIRS = (
    "exact_copies",
    "repeated_patients",
    "conflicting_outcomes",
    "known_dataset",
    "coded_gaps",
    "inverted_label",
    "mixed_codings",
    "outcome_leak",
    "follow_up",
    "oversampling",
    "different_units",
    "different_codes",
    "missing_id",
    "external_overlap",
    "external_codes",
)


@dataclass(frozen=True)
class TableAudit:
    source: SourceTable  # with the coded gaps as missing values
    coded_gaps: dict[str, list[Any]]
    identity: Identity
    known: Recognition | None
    findings: list[Finding]


def recognise_table(
    source: SourceTable, roles: dict[str, ColumnRole], references: References
) -> Recognition | None:
    return recognise(
        source.frame[with_role(roles, *PREDICTOR_ROLES, "excluded", "outcome")], references
    )


def audit_table(
    source: SourceTable,
    roles: dict[str, ColumnRole],
    labelling: Labelling | None,
    keep: list[str],
    known: Recognition | None,
    references: References,
) -> TableAudit:
    """`labelling` is None where the outcome, or which of its values is the event, is not known."""
    predictors = with_role(roles, *PREDICTOR_ROLES)
    gaps = find_gaps(source, [name for name in predictors if name not in keep], known)
    findings = [values.gap_finding(source, name, codes) for name, codes in gaps.items()]
    findings += reading_findings(source)
    source = without_gaps(source, gaps)
    outcome_name = next(iter(with_role(roles, "outcome")), None)
    outcome = None if labelling is None else encode_outcome(source.frame[outcome_name], labelling)
    if known is not None:
        findings += [dataset_finding(source, known, references), *coding_findings(source, known)]
        if outcome_name is not None:
            findings += label_findings(source, known, outcome_name, labelling)
    identity = identify(source, roles, outcome, None if known is None else known.patient)
    findings += identity_findings(source, identity, outcome)
    site = next(iter(with_role(roles, "site")), None) or merging.likely_site(source, predictors)
    parts = merging.split_into_parts(source, site, identity.patient)
    findings += merging.predictor_findings(source, parts, predictors, keep)
    if outcome_name is not None and outcome is not None:
        findings += oversampling_findings(source, predictors, outcome_name, outcome, identity)
        findings += merging.outcome_findings(source, parts, outcome_name, outcome, predictors)
    findings += _leaks(source, roles, outcome, keep, identity, known)
    findings += _unused_columns(source, roles, outcome)
    findings += _unmatched_columns(source, predictors)
    findings += values.number_findings(source, with_role(roles, "numeric"), keep)
    findings += values.missing_findings(source, predictors)
    return TableAudit(source, gaps, identity, known, findings)


def as_published(findings: list[Finding]) -> list[Finding]:
    return [found.as_published() if found.kind in _REPAIRS else found for found in findings]


def by_severity(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda found: ("error", "warning", "info").index(found.severity))


def shareable_detail(column: ColumnRole) -> str:
    """Why a column has its role. A constant column's one value may be a note on one patient."""
    return "one value" if column.role == "constant" and column.detail != "empty" else column.detail


def find_gaps(
    source: SourceTable, names: list[str], known: Recognition | None
) -> dict[str, list[Any]]:
    certain = {} if known is None else known_gaps(source.frame, known)
    gaps = {
        name: sorted({*values.coded_gaps(source.frame[name]), *certain.get(name, [])})
        for name in names
    }
    return {name: codes for name, codes in gaps.items() if codes}


def _leaks(
    source: SourceTable,
    roles: dict[str, ColumnRole],
    outcome: np.ndarray | None,
    keep: list[str],
    identity: Identity,
    known: Recognition | None,
) -> list[Finding]:
    """Judged on one row of each patient, or repeats would make any rare level look telling."""
    usable = (
        np.flatnonzero(~np.isnan(outcome)) if outcome is not None else np.arange(len(source.line))
    )
    first = (
        ~pd.DataFrame({"patient": identity.patient, "outcome": outcome}).iloc[usable].duplicated()
    )
    rows = usable[first]
    if len(rows) > leaks.MAX_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, leaks.MAX_ROWS, replace=False))
    kinds = {name: str(roles[name].role) for name in with_role(roles, *PREDICTOR_ROLES)}
    sample, event = source.take(rows), None if outcome is None else outcome[rows] == 1
    site = next((sample.frame[name] for name in with_role(roles, "site")), None)
    if site is None and known is not None and len(known.rows) >= 0.9 * len(source.line):
        site = known.truth["site"].set_axis(known.rows).reindex(rows)
    findings = leaks.gap_pattern_findings(sample, list(kinds), event, site)
    if event is None:
        return findings
    (outcome_name,) = with_role(roles, "outcome")
    timed = bool(with_role(roles, "time"))
    findings += follow_up_findings(sample, list(kinds), outcome_name, event, keep, timed)
    findings += later_findings(sample, _without(findings, kinds), event, keep)
    rest = {name: kinds[name] for name in _without(findings, kinds)}
    return findings + leaks.leak_findings(sample, rest, event, keep)


def _without(findings: list[Finding], names: Iterable[str]) -> list[str]:
    named = {found.column_name for found in findings}
    return [name for name in names if name not in named]


def _unused_columns(
    source: SourceTable, roles: dict[str, ColumnRole], outcome: np.ndarray | None
) -> list[Finding]:
    findings = []
    for name in with_role(roles, *_NO_PREDICTORS):
        role, column = roles[name].role, source.frame[name]
        filled = column.notna().to_numpy()
        finding = Finding(
            role,
            "warning",
            f"{name!r} is {_NO_PREDICTORS[role]} ({shareable_detail(roles[name])}).",
            "Not a predictor." + " `keep` makes it one." * (role != "constant"),
            name,
            int(filled.sum()),
            example_rows(source, np.flatnonzero(filled)[:3]),
        )
        if role == "constant" and 1 < filled.sum() < len(filled):
            advice = " If its empty cells mean no, fill them in."
            finding = replace(finding, action=finding.action + advice)
        if role == "identifier" and names_patient(name) and filled.mean() < 0.8:
            message = (
                f" It is empty in {(~filled).sum():,} rows. If they are further rows of the "
                "patient above, write the id in each, or they will be on both sides of a split."
            )
            finding = replace(finding, message=finding.message + message)
        if outcome is not None and role != "constant" and holds_numbers(column):
            both = filled & ~np.isnan(outcome)
            auc, p_value = leaks.roc_auc(column.to_numpy()[both], outcome[both] == 1)
            if auc >= 0.7 and p_value < 0.001:
                extra = f" It alone gives ROC-AUC {auc:.2f}: its order follows the outcome."
                finding = replace(finding, message=finding.message + extra)
        findings.append(finding)
    return findings


def _unmatched_columns(source: SourceTable, predictors: list[str]) -> list[Finding]:
    if len(source.files) == 1:
        return []
    findings = []
    for file, filled in (
        source.frame[predictors].notna().groupby(source.file_index).any().iterrows()
    ):
        if not filled.all():
            rows = np.flatnonzero(source.file_index == file)
            message = (
                f"{source.files[file]} has no values for {listing(filled.index[~filled])}, in its "
                f"{counted(len(rows), 'row')}."
            )
            action = "Missing there. Files are merged by column name, so rename what is the same."
            where = example_rows(source, rows[:1])
            findings.append(
                Finding("unmatched_columns", "warning", message, action, None, len(rows), where)
            )
    return findings
