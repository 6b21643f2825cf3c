"""Which rows are patients of the bundled files, whatever the columns' names, order and codes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from heart_assets.audit.alignment import align, spread_sample

ANCHORS = ["age", "chol", "thalach", "trestbps", "oldpeak"]
MEANINGS = {
    "sex": {0: "female", 1: "male"},
    "cp": {1: "typical angina", 2: "atypical angina", 3: "non-anginal pain", 4: "asymptomatic"},
    "fbs": {0: "normal fasting sugar", 1: "high fasting sugar"},
    "restecg": {0: "normal", 1: "ST-T abnormality", 2: "hypertrophy"},
    "exang": {0: "no exercise angina", 1: "exercise angina"},
    "slope": {1: "up", 2: "flat", 3: "down"},
    "ca": {0: "no vessels", 1: "one vessel", 2: "two vessels", 3: "three vessels"},
    "thal": {3: "normal", 6: "fixed defect", 7: "reversible defect"},
}
MAX_CODES = 12
_ZERO_IS_GAP = ("chol", "trestbps")


@dataclass(frozen=True)
class References:
    patients: pd.DataFrame  # the warehouse's tables of these names
    patient_sources: pd.DataFrame


@dataclass(frozen=True)
class Recognition:
    patient: np.ndarray  # for each row, its position in `patients`, or -1
    columns: dict[str, str]  # a column of `patients` -> the table's column
    truth: pd.DataFrame  # the rows of `patients` for `rows`
    altered: int  # rows with a measurement that differs from the original

    @property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.patient >= 0)

    def crosstab(self, frame: pd.DataFrame, name: str) -> pd.DataFrame:
        """How often each of the table's codes (rows) stands for each UCI code (columns)."""
        return _crosstab(frame[self.columns[name]].iloc[self.rows], self.truth[name])


def recognise(frame: pd.DataFrame, references: References) -> Recognition | None:
    patients = references.patients
    anchors = align(frame, patients[ANCHORS])
    if not anchors:
        return None
    values = pd.DataFrame({name: frame[anchors[name]] for name in ANCHORS if name in anchors})
    for name in values.columns.intersection(_ZERO_IS_GAP):
        values[name] = values[name].mask(values[name] == 0)
    enough = min(4, len(anchors))
    if not _beats_chance(spread_sample(values, 20_000).drop_duplicates(), patients, enough):
        return None
    pairs = _compatible(values, patients)
    sure = pairs[_is_close(pairs, enough)].drop_duplicates("row", keep=False)
    sure = spread_sample(sure, 20_000)
    own, theirs = frame.iloc[sure["row"]], patients.iloc[sure["patient"]]
    coded = _match_categories(own.drop(columns=list(anchors.values())), theirs)
    pairs["same"], pairs["differ"] = 0, 0
    for name, column in coded.items():
        usual = usual_codes(_crosstab(own[column], theirs[name]))
        code = usual.index.get_indexer(frame[column])[pairs["row"]]
        meaning = usual.columns.get_indexer(patients[name])[pairs["patient"]]
        both, fits = (code >= 0) & (meaning >= 0), usual.to_numpy()[code, meaning]
        pairs["same"] += both & fits
        pairs["differ"] += both & ~fits
        pairs["lone_gaps"] += (code >= 0) != (meaning >= 0)
    accepted = _is_close(pairs, enough) & (3 * pairs["differ"] <= len(coded))
    if 2 * pairs["row"][accepted].nunique() > len(frame):
        # Among known patients, the categories vouch for a row whose measurements are mostly
        # missing, or were capped or imputed.
        support = pairs["agree"] + pairs["same"] - 2.5 * pairs["changed"]
        accepted |= (pairs["differ"] == 0) & (support >= 4)
    pairs = pairs[accepted]
    score = (
        2 * pairs["agree"]
        + pairs["same"]
        - 3 * (pairs["differ"] + pairs["changed"])
        - pairs["lone_gaps"] / 4
    )
    best = pairs[score == score.groupby(pairs["row"]).transform("max")]
    best = best.drop_duplicates("row", keep=False)
    patient = np.full(len(frame), -1)
    patient[best["row"]] = best["patient"]
    if best["patient"].nunique() < 3:
        return None
    truth = patients.iloc[patient[patient >= 0]].reset_index(drop=True)
    return Recognition(patient, anchors | coded, truth, int((best["changed"] > 0).sum()))


def usual_codes(crosstab: pd.DataFrame) -> pd.DataFrame:
    """Whether a code stands for a meaning often enough not to be a slip."""
    return crosstab >= 0.1 * crosstab.sum()


def explained_share(codes: pd.Series, truth: pd.Series) -> float:
    """The share of the truth's entropy that the codes explain, less what chance would."""
    counts = _crosstab(codes, truth).to_numpy()
    if min(counts.shape) < 2 or counts.sum() < 10:
        return 0.0
    joint = counts / counts.sum()
    own, theirs = joint.sum(axis=1), joint.sum(axis=0)
    seen = joint > 0
    information = (joint[seen] * np.log(joint[seen] / np.outer(own, theirs)[seen])).sum()
    bias = (len(own) - 1) * (len(theirs) - 1) / (2 * counts.sum())
    return float((information - bias) / -(theirs * np.log(theirs)).sum())


def _crosstab(codes: pd.Series, truth: pd.Series) -> pd.DataFrame:
    (row, rows), (column, columns) = pd.factorize(codes, True), pd.factorize(truth, True)
    both = (row >= 0) & (column >= 0)
    counts = np.zeros((len(rows), len(columns)), dtype=np.int64)
    np.add.at(counts, (row[both], column[both]), 1)
    table = pd.DataFrame(counts, index=rows, columns=columns)
    return table.loc[counts.any(axis=1), counts.any(axis=0)]


def _compatible(values: pd.DataFrame, patients: pd.DataFrame) -> pd.DataFrame:
    """Each row and patient that differ in no measurement which both have, or in few of many."""
    own, theirs = values.to_numpy(), patients[values.columns].to_numpy()
    first = np.ascontiguousarray(own[:, 0])
    found = [np.empty((0, 5), dtype=np.int64)]
    for value in np.unique(theirs[:, 0]):
        block = np.flatnonzero((first == value) | np.isnan(first) | np.isnan(value))
        cells = np.ascontiguousarray(own[block].T)
        gaps = np.isnan(cells)
        for patient in np.flatnonzero(np.isclose(theirs[:, 0], value, equal_nan=True)):
            equal, absent = cells == theirs[patient, :, None], np.isnan(theirs[patient, :, None])
            agree, changed = equal.sum(axis=0), (~(equal | gaps | absent)).sum(axis=0)
            fits = np.flatnonzero(np.where(changed, agree >= 3, agree >= 1))
            lone = (gaps[:, fits] != absent).sum(axis=0)
            who = np.full(len(fits), patient)
            found.append(np.column_stack([block[fits], who, agree[fits], changed[fits], lone]))
    names = ["row", "patient", "agree", "changed", "lone_gaps"]
    return pd.DataFrame(np.concatenate(found), columns=names)


def _is_close(pairs: pd.DataFrame, enough: int) -> pd.Series:
    return (pairs["agree"] >= enough) & (pairs["changed"] == 0)


def _beats_chance(values: pd.DataFrame, patients: pd.DataFrame, enough: int) -> bool:
    """Shuffling each column shows how many rows of such a table match by accident."""

    def matches(table: pd.DataFrame) -> int:
        pairs = _compatible(table, patients)
        return pairs["row"][_is_close(pairs, enough)].nunique()

    seen = matches(values)
    if seen < max(3, len(values) / 200):
        return False
    shuffled = np.random.default_rng(0).permuted(values.to_numpy(), axis=0)
    chance = matches(pd.DataFrame(shuffled, columns=values.columns))
    return seen >= 8 * chance + (2 if 2 * seen > len(values) else 8)


def _match_categories(own: pd.DataFrame, theirs: pd.DataFrame) -> dict[str, str]:
    scores = [
        (explained_share(own[column], theirs[name]), name, column)
        for column in own
        if own[column].nunique() <= MAX_CODES
        for name in MEANINGS
    ]
    matched: dict[str, str] = {}
    # Two codings under one header explain about half; merely related columns a fifth.
    for score, name, column in sorted(scores, key=lambda entry: -entry[0]):
        if score >= 0.35 and name not in matched and column not in matched.values():
            matched[name] = column
    return {name: matched[name] for name in MEANINGS if name in matched}
