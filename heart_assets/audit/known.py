"""What follows from recognising bundled patients: the dataset, its codes, and its label."""

from typing import Any

import numpy as np
import pandas as pd

from heart_assets.audit.findings import LEFT_ALONE, Finding, counted, example_rows
from heart_assets.audit.recognition import (
    MAX_CODES,
    MEANINGS,
    Recognition,
    References,
    explained_share,
    usual_codes,
)
from heart_assets.reading.cells import is_among, listing
from heart_assets.reading.labelling import encode_outcome
from heart_assets.reading.source import Labelling, SourceTable

SOURCES = {
    "kaggle_303": "the Kaggle 303 file",
    "kaggle_1025": "the Kaggle 1,025 file",
    "kaggle_297": "the Kaggle 297 file",
    "statlog": "Statlog",
    "uci": "the four hospitals' file",
}


def dataset_finding(source: SourceTable, known: Recognition, references: References) -> Finding:
    rows, ids = len(known.rows), known.truth["patient_id"]
    sites = known.truth.drop_duplicates("patient_id")["site"].value_counts()
    sizes, distinct = references.patients["site"].value_counts(), int(sites.sum())
    if len(sites) == 1:
        whole, size = sites.index[0], sizes[sites.index[0]]
        who = f"{distinct:,} known {whole} patients"
    else:
        whole, size = "the four hospitals' data", sizes.sum()
        who = f"{distinct:,} known patients ({', '.join(f'{s} {n}' for s, n in sites.items())})"
    relation = "a resample" if rows > 1.1 * distinct else "a copy" if distinct == size else "part"
    share = "Its" if rows == len(source.frame) else f"Of its {len(source.frame):,} rows,"
    message = f"{share} {rows:,} rows are {who}: {relation} of {whole} ({size:,} patients)."
    own = ids.value_counts().sort_index()
    files = references.patient_sources.groupby("source")["patient_id"]
    counts = {SOURCES[name]: files.get_group(name).value_counts().sort_index() for name in SOURCES}
    copied = [name for name, theirs in counts.items() if theirs.equals(own)]
    same = [name for name, theirs in counts.items() if theirs.index.equals(own.index)]
    if copied and not known.altered:
        message += f" They are a copy of {copied[0]}."
    elif same:
        message += f" They are the patients of {same[0]}."
    if known.altered:
        message += f" A measurement was altered in {counted(known.altered, 'row')}."
    return Finding(
        "known_dataset",
        "info",
        f"{source.name}: {message} A model of those patients cannot be validated on it.",
        "Rows of one known patient count as one patient.",
        rows=rows,
        examples=example_rows(source, known.rows),
    )


def known_gaps(frame: pd.DataFrame, known: Recognition) -> dict[str, list[Any]]:
    """Codes that the table uses only where the original has no value."""
    gaps = {}
    for name, column in known.columns.items():
        absent = np.zeros(len(frame), dtype=bool)
        absent[known.rows] = known.truth[name].isna()
        share = pd.Series(absent).groupby(frame[column]).mean()
        codes = share.index[share >= 0.95].tolist()
        # A measurement that someone imputed is not a code, nor is a category that is just rare.
        if name in MEANINGS and len(share) > known.truth[name].nunique():
            gaps[column] = codes if len(codes) == 1 else []
        elif name not in MEANINGS:
            gaps[column] = [code for code in codes if code <= 0]
    return {column: codes for column, codes in gaps.items() if codes}


def coding_findings(source: SourceTable, known: Recognition) -> list[Finding]:
    parts, mixed = [], []
    for name, column in known.columns.items():
        if name not in MEANINGS:
            parts += [f"{column!r} is {name}"] * (column != name)
            continue
        counts = known.crosstab(source.frame, name)
        usual = usual_codes(counts) & ((counts >= 3) | (counts == counts.max()))
        codes = {meaning: usual.index[usual[meaning]].tolist() for meaning in usual}
        if any(len(spellings) > 1 for spellings in codes.values()):
            mixed.append(column)
        if column != name or any(own != [meaning] for meaning, own in codes.items()):
            pairs = ", ".join(
                f"{' or '.join(listing([code]) for code in own)} = {MEANINGS[name][int(meaning)]}"
                for meaning, own in codes.items()
            )
            parts.append(f"{column!r} is {name} ({pairs})")
    rows, examples = len(known.rows), example_rows(source, known.rows)
    message = f"Against the UCI names and codes: {'; '.join(parts)}."
    findings = [Finding("code_mapping", "info", message, LEFT_ALONE, None, rows, examples)]
    if mixed:
        message = f"{listing(mixed)} mix two codings: one meaning has different codes."
        action = "Left as it is. Recode one part to match the other."
        findings.append(Finding("mixed_codings", "warning", message, action, None, rows, examples))
    return findings if parts else []


def find_label(source: SourceTable, known: Recognition) -> str | None:
    """The column that says who has disease, rightly or not."""
    frame = source.frame.iloc[known.rows].drop(columns=list(known.columns.values()))
    candidates = [name for name in frame if 2 <= frame[name].nunique() <= MAX_CODES]
    for name in candidates:
        if explained_share(frame[name], known.truth["disease"]) >= 0.7:
            return name
    for name in candidates:
        if frame[name].nunique() == 2:
            codes = pd.factorize(source.frame[name])[0].astype(float)
            if _is_inverted_in_part(source, known, codes[known.rows] != known.truth["disease"]):
                return name
    return None


def label_findings(
    source: SourceTable, known: Recognition, name: str, labelling: Labelling | None
) -> list[Finding]:
    if name in known.columns.values():
        return []  # the study predicts something else, such as exercise angina
    column, disease = source.frame[name], known.truth["disease"].to_numpy()
    share = pd.Series(disease).groupby(column.iloc[known.rows].to_numpy()).mean()
    sick, healthy = share.index[share >= 0.9].tolist(), share.index[share <= 0.1].tolist()
    meaning = (
        f"{listing(sick)} {'is' if len(sick) == 1 else 'are'} disease, and {listing(healthy)} "
        "marks the healthy"
    )
    findings = []
    if sick and healthy and len(sick) + len(healthy) == len(share) <= MAX_CODES:
        message = f"In the label {name!r}, {meaning}."
        findings.append(Finding("label_mapping", "info", message, LEFT_ALONE, name, len(disease)))
    if labelling is None:
        return findings
    events = encode_outcome(column, labelling)[known.rows]
    wrong, labelled = events == 1 - disease, int((~np.isnan(events)).sum())
    count = f"{wrong.sum():,} of {counted(labelled, 'row')} of known patients"
    where: dict[str, Any] = {
        "column_name": name,
        "rows": int(wrong.sum()),
        "examples": example_rows(source, known.rows[wrong]),
    }
    if labelling.stated and wrong.sum() >= max(8, 0.9 * labelled):
        message = (
            f"The label {name!r} is inverted in {count}: {listing(labelling.positive)} marks the "
            f"healthy, and {listing(labelling.negative)} is disease."
        )
        remedies = (("positive", labelling.negative),)
        return [Finding("inverted_label", "error", message, _STOPS, remedies=remedies, **where)]
    if len(share) == 2 and _is_inverted_in_part(source, known, wrong):
        message = (
            f"The label {name!r} is inverted in {count}, and right in the others: sources with "
            "opposite labels were stacked. Recode one of them, or leave it out."
        )
        remedies = (("as_published", [True]),)
        return [Finding("inverted_label", "error", message, _STOPS, remedies=remedies, **where)]
    grades = findings and not is_among(pd.Series(healthy), labelling.positive).any()
    if labelling.stated and wrong.any() and not (grades and wrong.sum() > 0.1 * labelled):
        message = f"{name!r} differs from the original diagnosis in {count}."
        findings.append(Finding("label_disagreement", "warning", message, LEFT_ALONE, **where))
    return findings


_STOPS = "A study stops until this is settled."


def _is_inverted_in_part(source: SourceTable, known: Recognition, wrong: Any) -> bool:
    """Wrong labels that follow a file, a coding or a stretch of rows. Shuffled ones do not."""
    wrong, disease = np.asarray(wrong), known.truth["disease"].to_numpy()
    if min(wrong.sum(), (~wrong).sum()) < 20 or len(np.unique(disease[wrong])) < 2:
        return False
    stretch = np.concatenate([[0], np.cumsum(wrong[1:] != wrong[:-1])])
    # In a table sorted by diagnosis or label, a run of one class proves nothing.
    runs = pd.Series(disease).groupby(stretch).agg(["size", "nunique"])
    stacked = (runs["size"] >= 20) & (runs["nunique"] == 2)
    if runs["size"][stacked].sum() >= 0.8 * len(wrong):
        return True
    keys = [[source.file_index[known.rows]]] + [
        [source.frame[column].to_numpy()[known.rows], known.truth[name].to_numpy()]
        for name, column in known.columns.items()
        if name in MEANINGS
    ]
    for key in keys:
        share = pd.Series(wrong).groupby(key, dropna=False).transform("mean")
        if ((share > 0.5) != wrong).sum() <= 0.1 * min(wrong.sum(), (~wrong).sum()):
            return True
    return False
