"""Which rows are copies, and which belong to one patient: in one table, and between two."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from heart_assets.audit.alignment import MIN_ANCHORS, align, measurements
from heart_assets.audit.findings import Finding, counted, example_groups
from heart_assets.audit.lookalikes import find_lookalikes, group_rows, join_groups
from heart_assets.reading.cells import holds_numbers, key, retyped, unify_levels
from heart_assets.reading.columns import names_patient
from heart_assets.reading.source import (
    PREDICTOR_ROLES,
    ColumnRole,
    SourceTable,
    stack_frames,
    with_role,
)

MAX_FILE_PAIRS = 45
# The search for rows with one changed measurement takes a pass over the table for each.
MAX_CHANGED = 30
NEAR_COPY_CELLS = 20_000_000


@dataclass(frozen=True)
class Identity:
    """Each array has an entry for every row."""

    original: np.ndarray  # the first row of which it is an exact copy, or itself
    patient: np.ndarray
    by_chance: np.ndarray  # its pattern if another patient has the same predictors, or -1
    pattern: np.ndarray  # equal for rows with the same predictors
    declared: np.ndarray  # a code for its value in the study's `id` column, or -1

    @property
    def is_copy(self) -> np.ndarray:
        return self.original != np.arange(len(self.original))


def identify(
    source: SourceTable,
    roles: dict[str, ColumnRole],
    outcome: np.ndarray | None,
    known_patient: np.ndarray | None,
) -> Identity:
    frame, rows = source.frame, len(source.frame)
    predictors = frame[with_role(roles, *PREDICTOR_ROLES)]
    alike = find_lookalikes(predictors, outcome)
    certain, likely = [alike.groups(alike.certain)], [alike.groups(alike.likely)]
    if known_patient is not None:
        certain.append(known_patient)
    others = frame.drop(columns=with_role(roles, "outcome", "time", "constant"))
    if others.shape[1] > predictors.shape[1] and alike.pattern.max() + 1 < rows:
        # With coarse predictors, a date or a name that agrees too can settle it.
        whole = find_lookalikes(others, outcome)
        certain.append(whole.groups(whole.certain))
    # The bundled files say who is who, also where two of their patients look much alike.
    unknown = True if known_patient is None else known_patient < 0
    # Where even an exact match shows no patient, a near one does not.
    inconclusive = (np.bincount(alike.pattern) > 1)[alike.pattern] & ~alike.likely
    for codes in _near_copies(predictors, alike.pattern):
        if inconclusive.mean() < 0.005:
            codes = np.where(np.isin(codes, codes[inconclusive]), -1, codes)
        likely.append(np.where(np.isin(codes, codes[(codes >= 0) & unknown]), codes, -1))
    likely += _across_files(source, predictors)
    ids = with_role(roles, "id")
    declared = pd.factorize(frame[ids[0]])[0] if ids else np.full(rows, -1)
    for name in [] if ids else filter(names_patient, with_role(roles, "identifier")):
        likely.append(_identifier_codes(source, name, with_role(roles, "site")))
    content = pd.DataFrame({"pattern": alike.pattern, "outcome": outcome})
    for name in with_role(roles, "outcome") if outcome is None else []:
        content["outcome"] = frame[name]
    for name in with_role(roles, "time"):  # a copy ends at the same time, in the same way
        content["ending"] = group_rows(frame[[name, *with_role(roles, "outcome")]])
    copies = []
    if len(pd.unique(declared)) < rows and ids:
        # Two visits of one patient can look alike, so only a whole row repeated is a copy.
        record = others.drop(columns=with_role(roles, "row_number", "identifier"))
        repeats = group_rows(content.assign(record=group_rows(record)))
        copies.append(np.where(declared >= 0, repeats, -1))
        visit = pd.Series(repeats).groupby(group_rows(content.assign(id=declared))).rank("dense")
        content["visit"] = np.where(declared >= 0, visit, 1)
    copies.append(group_rows(content.assign(patient=join_groups(rows, certain))))
    original = group_rows(pd.DataFrame({"copy": join_groups(rows, copies)}))
    patient = join_groups(rows, [*certain, *likely, declared])
    by_chance = np.where(_varies(patient, alike.pattern), alike.pattern, -1)
    return Identity(original, patient, by_chance, alike.pattern, declared)


def shared_patients(
    first: pd.DataFrame, second: pd.DataFrame, outcome: np.ndarray | None = None
) -> np.ndarray:
    """Patient codes for the rows of both, stacked, whatever the second's names and categories."""
    spelling = {key(name): name for name in second}
    named = {name: spelling[key(name)] for name in first if key(name) in spelling}

    def stacked(columns: dict[str, str]) -> pd.DataFrame:
        renamed = second[list(columns.values())].set_axis(list(columns), axis=1)
        return stack_frames([first[list(columns)], renamed]).apply(unify_levels)

    groupings = []
    if len(named) == min(first.shape[1], second.shape[1]) or len(named) >= 5:
        both = stacked(named)
        alike = find_lookalikes(both, outcome)
        groupings += [alike.groups(alike.likely), *_near_copies(both, alike.pattern)]
    renamed = len(named) < first.shape[1] or all(name.startswith("column_") for name in named)
    if renamed and (aligned := align(second, first)):
        alike = find_lookalikes(stacked(aligned))
        groupings.append(alike.groups(alike.certain))
    return join_groups(len(first) + len(second), groupings)


def counts_from_one(ids: pd.Series) -> bool:
    """Such ids number one file's or site's patients, and say nothing about another's."""
    ids = retyped(ids)
    return holds_numbers(ids) and ids.min() in (0, 1) and ids.max() <= 1.5 * ids.nunique()


def identity_findings(
    source: SourceTable, identity: Identity, outcome: np.ndarray | None
) -> list[Finding]:
    rows, is_copy, patient = len(source.frame), identity.is_copy, identity.patient
    findings = []

    def add(kind: str, message: str, action: str, groups: np.ndarray, marked: np.ndarray) -> None:
        if marked.any():
            where = example_groups(source, groups, marked)
            severity = "info" if kind in ("chance_matches", "repeated_visits") else "warning"
            findings.append(
                Finding(kind, severity, message, action, None, int(marked.sum()), where)  # type: ignore[arg-type]
            )

    between = int((source.file_index != source.file_index[identity.original]).sum())
    add(
        "exact_copies",
        f"{counted(int(is_copy.sum()), 'row is an exact copy', 'rows are exact copies')} of "
        f"earlier rows{f' ({between:,} of a row in another file)' * bool(between)}, which leaves "
        f"{rows - is_copy.sum():,} distinct rows of {rows:,}.",
        "Taken for the same patient and dropped, so that each patient counts once.",
        identity.original,
        is_copy,
    )
    distinct = np.where(is_copy, -1, patient)
    repeated = _varies(identity.original, patient) & ~is_copy
    together = "A patient's rows stay on one side of every split, and count as one patient."
    # Rows that share the study's id, and are linked to no others, are what the id is for.
    visits = repeated & (identity.declared >= 0)
    if visits.any():
        kept = ~is_copy
        visits[kept] &= ~_varies(identity.declared[kept], patient[kept])
        repeated &= ~visits
    add(
        "repeated_visits",
        f"{counted(len(np.unique(patient[visits])), 'patient has', 'patients have')} several "
        f"rows under one id. The {rows:,} rows are {patient.max() + 1:,} patients.",
        together,
        distinct,
        visits,
    )
    add(
        "repeated_patients",
        f"{counted(len(np.unique(patient[repeated])), 'patient has', 'patients have')} several "
        f"rows that are not exact copies. The {rows:,} rows are {patient.max() + 1:,} patients.",
        "Taken for one patient where an identifier says so, or rows are more alike than chance "
        "gives. Such rows stay on one side of every split.",
        distinct,
        repeated,
    )
    if outcome is not None:
        both = has_both_outcomes(patient, outcome) & ~is_copy & ~visits
        count = counted(len(np.unique(patient[both])), "patient appears", "patients appear")
        add("conflicting_outcomes", f"{count} with both outcomes.", together, distinct, both)
    alike = identity.by_chance >= 0
    add(
        "chance_matches",
        f"{alike.sum():,} rows share all their predictors with another row, which chance or "
        "imputed values can explain.",
        "Kept as different patients.",
        identity.by_chance,
        alike,
    )
    return findings


def has_both_outcomes(patient: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    events, others = (np.bincount(patient, outcome == value) for value in (1, 0))
    return ((events > 0) & (others > 0))[patient]


def _varies(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each row, whether its group holds more than one value."""
    some = np.empty(groups.max() + 1, dtype=values.dtype)
    some[groups] = values
    return (np.bincount(groups, values != some[groups]) > 0)[groups]


def _near_copies(predictors: pd.DataFrame, pattern: np.ndarray) -> list[np.ndarray]:
    """One patient under two codings of the categories, or with one measurement changed."""
    names = measurements(predictors)
    if len(names) < MIN_ANCHORS:
        return []
    # Only rows that differ somewhere, or the exact copies would vouch for the rest.
    _, leaders, member = np.unique(pattern, return_index=True, return_inverse=True)
    distinct, found = predictors.iloc[leaders], []
    if len(names) < predictors.shape[1]:
        alike = find_lookalikes(distinct[names])
        found.append(alike.groups(alike.certain))
    for name in names[: NEAR_COPY_CELLS // distinct.size][:MAX_CHANGED]:
        alike = find_lookalikes(distinct.drop(columns=name))
        # So many passes would find a lone pair by luck, unless it is a rare one.
        found.append(alike.groups(alike.likely if alike.certain.sum() >= 20 else alike.rare))
    # Many rows with the same numbers share a hospital or a district, not a body.
    sizes = [np.unique(codes[codes >= 0], return_counts=True)[1] for codes in found]
    return [
        codes[member]
        for codes, size in zip(found, sizes, strict=True)
        if len(size) and np.median(size) <= 8
    ]


def _across_files(source: SourceTable, predictors: pd.DataFrame) -> list[np.ndarray]:
    """Merging by name leaves renamed columns half empty, so such files are compared in pairs."""
    if len(source.files) == 1:
        return []
    filled = predictors.notna().groupby(source.file_index).any()
    layouts = pd.Series(group_rows(filled), index=filled.index).reindex(source.file_index)
    parts = [np.flatnonzero(layouts == layout) for layout in layouts.unique()]
    groupings = []
    for first, second in list(combinations(parts, 2))[:MAX_FILE_PAIRS]:
        frames = [
            predictors.iloc[rows].dropna(axis=1, how="all").reset_index(drop=True)
            for rows in (first, second)
        ]
        codes = np.full(len(predictors), -1)
        codes[np.concatenate([first, second])] = shared_patients(*frames)
        groupings.append(codes)
    return groupings


def _identifier_codes(source: SourceTable, name: str, sites: list[str]) -> np.ndarray:
    ids = source.frame[name]
    scope = pd.DataFrame({"id": ids})
    for label, parts in (("file", source.file_index), *(("site", source.frame[s]) for s in sites)):
        if all(counts_from_one(part) for _, part in ids.groupby(parts)):
            scope[label] = parts
    return np.where(ids.notna(), group_rows(scope), -1)
