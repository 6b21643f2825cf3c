"""Acting on a table's audit: the cohort that a study analyses."""

from collections.abc import Iterable
from dataclasses import asdict

import numpy as np
import pandas as pd

from heart_assets.audit.findings import Finding, counted, example_rows
from heart_assets.audit.table import TableAudit
from heart_assets.errors import InputError
from heart_assets.reading.cells import as_text, words_of
from heart_assets.reading.cleaning import named_column
from heart_assets.reading.dates import parse_dates
from heart_assets.reading.scores import Formula, study_formulas
from heart_assets.reading.source import PREDICTOR_ROLES, CleanTable, SourceTable, with_role
from heart_assets.reading.timing import read_follow_up
from heart_assets.science.cohort import Cohort, Sample
from heart_assets.study import Study

MAX_WITHOUT_ID = 0.05
NO_SITE = "(not recorded)"
_USUAL_SUBGROUPS = (
    ("sex", "gender", "male", "female"),
    ("age", "age years", "age yrs", "age y"),
)


def build_cohort(
    study: Study, cleaned: CleanTable, audit: TableAudit
) -> tuple[Cohort, list[Finding]]:
    identity, roles = audit.identity, cleaned.roles
    gaps = dict(cleaned.declared_gaps)
    if study.replication.as_published:
        source, rows, patient = cleaned.source, np.arange(len(cleaned.outcome)), None
        counts = (~identity.is_copy).astype(np.int64)
    else:
        rows = np.flatnonzero(~identity.is_copy)
        source, patient = audit.source.take(rows), patient_codes(identity.patient[rows])
        counts = np.bincount(identity.original)[rows]
        for name, codes in audit.coded_gaps.items():
            gaps[name] = [*gaps.get(name, []), *codes]
    frame, site, findings = source.frame, None, []
    for name in with_role(roles, "site"):
        site = as_text(frame[name]).fillna(NO_SITE).to_numpy(dtype=object)
        if len(absent := np.flatnonzero(frame[name].isna())):
            message = f"{counted(len(absent), 'row has', 'rows have')} no site in {name!r}."
            action, where = f"Taken as one more site, {NO_SITE}.", example_rows(source, absent)
            findings.append(
                Finding("missing_site", "warning", message, action, name, len(absent), where)
            )
    for name in with_role(roles, "id"):
        findings += _missing_ids(source, name)
    labels, date = frame[with_role(roles, "id", "site")], None
    if study.data.date:
        name = named_column(source, study, "date", study.data.date)
        date = parse_dates(source, name)
        labels = labels.assign(
            **{name: pd.Series(date.astype(str), dtype="str").mask(np.isnat(date))}
        )
        findings += _missing_dates(source, name, date)
    formulas = study_formulas(study, source, roles)
    scores, notes = score_columns(formulas.values(), source)
    findings += notes
    for name in scores:
        if not scores[name].count():
            raise InputError(f"{source.name}: the score {name!r} has no value in any row.")
    follow_up = read_follow_up(study, source, cleaned.labelling)
    cohort = Cohort(
        Sample(
            frame[with_role(roles, *PREDICTOR_ROLES)],
            tuple(with_role(roles, "categorical")),
            follow_up.event if follow_up else cleaned.outcome[rows],
            patient,
            follow_up,
        ),
        site,
        comparators=scores,
        subgroups=frame[_subgroups(study, cleaned)],
        labels=labels,
        alternative_counts=counts if identity.is_copy.any() else None,
        coded_gaps=gaps,
        date=date,
        formulas={name: asdict(formula) for name, formula in formulas.items()},
        released={
            name: formula.as_released(frame, source.where)[0]
            for name, formula in formulas.items()
            if formula.release
        },
    )
    return cohort, findings


def score_columns(
    formulas: Iterable[Formula], source: SourceTable
) -> tuple[pd.DataFrame, list[Finding]]:
    """Each existing score's risks, and a count of the rows that have none."""
    scores = {each.name: each.risks(source.frame, source.where) for each in formulas}
    findings = []
    for name, risks in scores.items():
        if len(absent := np.flatnonzero(risks.isna())):
            message = f"The score {name!r} has no value in {len(absent):,} of {len(risks):,} rows."
            action = "It is evaluated, updated and compared with each model on the other rows."
            where = (name, len(absent), example_rows(source, absent))
            findings.append(Finding("missing_score", "warning", message, action, *where))
    return pd.DataFrame(scores, source.frame.index), findings


def _missing_dates(source: SourceTable, name: str, date: np.ndarray) -> list[Finding]:
    absent = np.flatnonzero(np.isnat(date))
    message = f"{counted(len(absent), 'row has', 'rows have')} no date in {name!r}."
    action = "The temporal scheme leaves such rows out of its folds. Final models use them."
    where = (name, len(absent), example_rows(source, absent))
    return [Finding("missing_date", "warning", message, action, *where)] * bool(len(absent))


def _missing_ids(source: SourceTable, name: str) -> list[Finding]:
    absent = np.flatnonzero(source.frame[name].isna())
    message = f"{counted(len(absent), 'row has', 'rows have')} no id in {name!r}."
    where = (name, len(absent), example_rows(source, absent))
    if len(absent) < 5 or len(absent) <= MAX_WITHOUT_ID * len(source.frame):
        action = "Each is taken for a patient of its own."
        return [Finding("missing_id", "info", message, action, *where)] * bool(len(absent))
    message += (
        " If they are further rows of patients, those would be on both sides of a split. Write "
        "the id in every row."
    )
    return [Finding("missing_id", "error", message, "", *where, (("id", None),))]


def patient_codes(patient: np.ndarray) -> np.ndarray | None:
    codes, distinct = pd.factorize(patient)
    return None if len(distinct) == len(codes) else codes


def _subgroups(study: Study, cleaned: CleanTable) -> list[str]:
    if study.evaluation.subgroups is not None:
        named = study.evaluation.subgroups
        return list(
            dict.fromkeys(named_column(cleaned.source, study, "subgroups", n) for n in named)
        )
    usable = with_role(cleaned.roles, *PREDICTOR_ROLES, "excluded")
    found = ([name for name in usable if words_of(name) in usual] for usual in _USUAL_SUBGROUPS)
    return [names[0] for names in found if names]
