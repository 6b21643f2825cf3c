"""Made-up rows that no line gives away: copies with noise, and SMOTE of a few measurements."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from heart_assets.audit.leaks import roc_auc
from heart_assets.reading.cells import holds_numbers

MIN_ROWS = 20
MAX_ROWS = 4_000
MAX_COLUMNS = 40
TESTED_ROWS = 400


def unrounded_rows(predictors: pd.DataFrame, own: np.ndarray) -> np.ndarray:
    """Rows of the class `own` with long decimals, in columns that all other rows have rounded."""
    step = len(own) // MAX_ROWS + 1
    sample, inside = predictors.iloc[::step], own[::step]
    marks = []
    for _, column in sample.items():
        if holds_numbers(column):
            values = column.to_numpy()
            long = _has_more_decimals(values, 3)
            rounded = ~np.isnan(values) & ~_has_more_decimals(values, 2)
            # One imputed mean has long decimals too.
            varied = len(np.unique(values[long])) >= MIN_ROWS
            others = rounded[~inside].sum() >= MIN_ROWS and not long[~inside].any()
            if varied and others and rounded[inside].sum() >= MIN_ROWS:
                marks.append(long)
    rows = np.flatnonzero(np.sum(marks, axis=0) >= 2) if marks else np.arange(0)
    return step * rows if len(rows) >= max(MIN_ROWS, 0.1 * inside.sum()) else np.arange(0)


def appended_rows(predictors: pd.DataFrame, own: np.ndarray) -> np.ndarray:
    """The run of the class `own` that ends the file, if it clings to that class's earlier rows.

    Real patients would lie as far from those rows as these do from each other.
    """
    end = np.flatnonzero(~own).max(initial=-1) + 1
    parents, others = np.flatnonzero(own[:end]), np.flatnonzero(~own)
    run = np.arange(end, len(own))
    if not MIN_ROWS <= len(parents) <= min(MAX_ROWS, len(others)) or len(run) < MIN_ROWS:
        return np.arange(0)
    tested = run[:: len(run) // TESTED_ROWS + 1]
    others = others[:: len(others) // MAX_ROWS + 1]
    frame = predictors.iloc[np.concatenate([parents, others, tested]), :MAX_COLUMNS]
    frame = frame.loc[:, [holds_numbers(frame[name]) for name in frame]]
    frame = frame.loc[:, frame.nunique() > 10]
    values = ((frame - frame.mean()) / frame.std()).fillna(0).to_numpy()
    if values.shape[1] < 2:
        return np.arange(0)
    kin, strangers, made = np.split(values, np.cumsum([len(parents), len(others)]))
    points = np.vstack([made, kin[:TESTED_ROWS]])
    is_made = np.arange(len(points)) < len(made)
    distances = cdist(points, kin)
    np.fill_diagonal(distances[len(made) :], np.inf)
    near, far = distances.min(axis=1), cdist(points, strangers).min(axis=1)
    # Rows of a narrower group are near both classes, and those of a sicker one near neither.
    for measure in (near, near - far):
        auc, p_value = roc_auc(measure, is_made)
        if auc < 0.6 or p_value > 1e-4 or measure[is_made].mean() > measure[~is_made].mean():
            return np.arange(0)
    return run


def _has_more_decimals(values: np.ndarray, decimals: int) -> np.ndarray:
    return np.abs(values - values.round(decimals)) > 1e-6 * np.maximum(np.abs(values), 1)
