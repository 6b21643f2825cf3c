"""From cleaned rows to a study's cohort: the audit, and acting on what it finds."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from heart_assets.audit.censoring import censoring_findings, second_times
from heart_assets.audit.checks import CHECKS, KINDS, Check
from heart_assets.audit.cohorts import build_cohort
from heart_assets.audit.external import external_cohort
from heart_assets.audit.findings import Finding
from heart_assets.audit.flow import flow_table, sql_steps
from heart_assets.audit.recognition import References
from heart_assets.audit.table import (
    as_published,
    audit_table,
    by_severity,
    recognise_table,
    shareable_detail,
)
from heart_assets.audit.without_study import missing_outcome
from heart_assets.reading.cells import is_among
from heart_assets.reading.cleaning import named_column
from heart_assets.reading.columns import describe
from heart_assets.reading.settings import setting
from heart_assets.reading.source import (
    MAX_LEVELS,
    PREDICTOR_ROLES,
    CleanTable,
    ColumnRole,
    SourceTable,
    distinct_names,
    with_role,
)
from heart_assets.science.cohort import Cohort
from heart_assets.science.evaluation.levels import as_levels
from heart_assets.study import Study
from heart_assets.tables import COHORT_COLUMNS, FINDINGS
from heart_assets.warehouse.bundled import bundled_tables


@dataclass(frozen=True)
class Prepared:
    cohort: Cohort
    external: dict[str, Cohort]  # by file name; a file with no row left is not here
    findings: pd.DataFrame
    flow: pd.DataFrame
    columns: pd.DataFrame
    checks: dict[str, Check]
    column_labels: dict[str, str]  # of every column: its label in the data file, or ""
    bundled_files: list[str]  # those that give a bundled table its rows


def bundled_references() -> References:
    tables = bundled_tables()
    return References(tables["patients"], tables["patient_sources"])


def prepare(study: Study, cleaned: CleanTable, external: list[SourceTable]) -> Prepared:
    """A finding that must stop the run is a failed blocking check, not an exception."""
    source, roles, references = cleaned.source, cleaned.roles, bundled_references()
    keep = [named_column(source, study, "keep", name) for name in study.data.keep]
    known = recognise_table(source, roles, references)
    audit = audit_table(source, roles, cleaned.labelling, keep, known, references)
    cohort, notes = build_cohort(study, cleaned, audit)
    (outcome,) = with_role(roles, "outcome")
    findings = missing_outcome(cleaned.rows_without_outcome, outcome) + notes
    # A bundled table is of course made of known patients.
    own = ("known_dataset", "label_mapping") if study.data.dataset else ()
    published = study.replication.as_published
    findings += [found for found in audit.findings if published or found.kind not in own]
    if date := study.data.date and source.find(study.data.date):  # named, so no surprise
        findings = [
            found for found in findings if (found.kind, found.column_name) != ("date", date)
        ]
    findings += censoring_findings(study, cohort, cleaned.labelling)
    findings += second_times(
        cohort.sample,
        keep,
        {f.column_name for f in findings if f.kind in KINDS["outcome_is_hidden"]},
    )
    cohorts = {}
    for name, table in zip(distinct_names([t.name for t in external]), external, strict=True):
        scorable, notes = external_cohort(study, table, cleaned, audit, cohort, references)
        findings += notes
        if scorable is not None:
            cohorts[name] = scorable
    findings = by_severity(as_published(findings) if published else findings)
    findings = [_with_advice(found, findings, study) for found in findings]
    columns = [(name, column.role, _detail(name, column, cohort)) for name, column in roles.items()]
    return Prepared(
        replace(cohort, external={name: each.sample for name, each in cohorts.items()}),
        cohorts,
        pd.DataFrame([found.record() for found in findings], columns=list(FINDINGS.columns)),
        flow_table(study, cleaned, cohort),
        pd.DataFrame(columns, columns=list(COHORT_COLUMNS.columns)),
        {name: _check(name, findings) for name in CHECKS},
        {name: source.column_labels.get(name, "") for name in roles},
        sql_steps(study)["file"].dropna().tolist(),
    )


def _detail(name: str, column: ColumnRole, cohort: Cohort) -> str:
    """What the report says that a column holds. It names no level that few patients have."""
    if column.role not in (*PREDICTOR_ROLES, "site"):
        return shareable_detail(column)
    values = (cohort.labels if column.role == "site" else cohort.sample.predictors)[name]
    if column.role != "numeric":
        levels = as_levels(values, MAX_LEVELS, cohort.sample.patient)
        if len(levels.categories) and not is_among(values, [levels.categories[-1]]).any():
            values = pd.Series(levels).astype("str")
    return describe(values, column.role)


def _with_advice(finding: Finding, findings: list[Finding], study: Study) -> Finding:
    """The lines that settle an error. A list takes in what it holds already, and like errors."""
    ways = [_remedy(key, values, findings, study) for key, values in finding.remedies]
    if not ways:
        return finding
    return replace(finding, action=f"The run stops. To go on, {', or '.join(ways)}.")


def _remedy(key: str, values: Any, findings: list[Finding], study: Study) -> str:
    if key == "as_published":
        place = study.locate("replication", key)
        return f"only to replicate a paper, write `{key} = true` under [replication] in {place}"
    place, purpose = f"under [data] in {study.locate('data', key)}", ""
    if key == "id":
        return f"if each row is a different patient, delete `id` {place}"
    if key == "files":  # the values are the places of those to leave out
        purpose = "without that file, "
        values = [file for at, file in enumerate(study.data.files) if at not in values]
    elif key != "positive":
        alike = [more for f in findings for k, more in f.remedies if k == key == "exclude"]
        added = [name for more in alike or [values] for name in more]
        values = list(dict.fromkeys([*getattr(study.data, key), *added]))
    return f"{purpose}write `{setting(key, values)}` {place}"


def _check(name: str, findings: list[Finding]) -> Check:
    own = [found for found in findings if found.kind in KINDS[name] and found.severity != "info"]
    stops = [found for found in own if found.severity == "error"]
    message = "\n".join(f"{found.message} {found.action}" for found in stops or own)
    return Check(not own, bool(stops), message or CHECKS[name])
