"""A class that was enlarged before the split, with made-up or repeated rows."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from heart_assets.audit.findings import Finding, example_rows
from heart_assets.audit.interpolation import interpolated_rows
from heart_assets.audit.lookalikes import find_lookalikes
from heart_assets.audit.patients import Identity
from heart_assets.audit.synthetic import appended_rows, unrounded_rows
from heart_assets.reading.source import SourceTable

MIN_REPEATS = 20
MAX_SHARE = 0.75  # nobody enlarges a class until it is three times the other
MAX_PATTERNS = 20_000
_ADVICE = "Use the file as it was before oversampling."


def oversampling_findings(
    source: SourceTable,
    predictors: list[str],
    outcome_name: str,
    outcome: np.ndarray,
    identity: Identity,
) -> list[Finding]:
    """Copies that a study drops are no fault here: without them the event rate is right again."""
    later_visit = pd.Series(identity.declared).duplicated().to_numpy() & (identity.declared >= 0)
    rows = np.flatnonzero(~(identity.is_copy | later_visit | np.isnan(outcome)))
    frame, event = source.frame[predictors], outcome[rows] == 1
    frame = frame if len(rows) == len(frame) else frame.iloc[rows]
    pattern = identity.pattern[rows]
    balanced = (outcome == 1).sum() == (outcome == 0).sum()
    for own in sorted((event, ~event), key=np.sum):
        made, tested = interpolated_rows(frame, own)
        if len(made):
            fact = (
                f"{len(made):,} of {tested:,} rows tested in one class of {outcome_name!r} lie on "
                "the line between two other rows of that class, far more than chance gives. They "
                "look made by oversampling, such as SMOTE, with which even noise scores well."
            )
        elif len(made := _repeated_rows(frame, pattern, own, balanced)):
            fact = (
                f"In one class of {outcome_name!r}, {len(made):,} rows repeat earlier rows, in a "
                "way that chance does not explain. That looks like oversampling, which distorts "
                "the event rate and every risk. With predictors this coarse, the copies cannot be "
                "told from different patients who look alike."
            )
        elif len(made := unrounded_rows(frame, own)):
            fact = (
                f"In one class of {outcome_name!r}, {len(made):,} of the rows tested have long "
                "decimals in columns that are rounded in the whole of the other class. They look "
                "made by oversampling, such as SMOTE, with which even noise scores well."
            )
        elif len(made := appended_rows(frame, own)):
            fact = (
                f"The last {len(made):,} rows are all of one class of {outcome_name!r}, and lie "
                "closer to its earlier rows than those do to each other. They look made by "
                "oversampling, such as SMOTE, with which even noise scores well."
            )
        else:
            continue
        where = (outcome_name, len(made), example_rows(source, np.sort(rows[made])))
        remedies = (("as_published", [True]),)
        action = "A study stops, unless it is a replication as published."
        return [Finding("oversampling", "error", f"{fact} {_ADVICE}", action, *where, remedies)]
    return []


def _repeated_rows(
    frame: pd.DataFrame, pattern: np.ndarray, own: np.ndarray, balanced: bool
) -> np.ndarray:
    """Rows of the class `own` that repeat earlier ones, if there is a sign of oversampling."""
    rows, others = np.flatnonzero(own), np.flatnonzero(~own)
    repeats, theirs = (pd.Series(pattern[part]).duplicated().to_numpy() for part in (rows, others))
    if repeats.sum() < max(MIN_REPEATS, 0.02 * len(rows)) or not len(others):
        return np.arange(0)
    if _is_multiplied(pattern[rows]) and not _is_multiplied(pattern[others]):
        return rows[repeats]
    # Oversampling tools append their copies, until the classes are equal.
    appended = rows > others[-1]
    if balanced and rows[0] < np.median(others) and appended.sum() >= MIN_REPEATS:
        copies = rows[appended & repeats]
        if len(copies) >= 0.95 * appended.sum():
            return copies
    if balanced and repeats.mean() >= theirs.mean() and _outcomes_clump(frame, pattern, own):
        return rows[repeats]
    if own.mean() > MAX_SHARE:
        return np.arange(0)
    # Twins that chance does not explain, of patterns that the other class hardly has.
    suspect = find_lookalikes(frame.iloc[rows]).likely & repeats
    in_others = np.isin(pattern[others], pattern[rows[suspect]]).mean()
    if suspect.sum() < MIN_REPEATS or suspect.mean() < max(0.02, 3 * in_others):
        return np.arange(0)
    alike = find_lookalikes(frame.iloc[others]).likely & theirs
    return rows[suspect] if suspect.mean() >= 4 * alike.mean() else np.arange(0)


def _is_multiplied(pattern: np.ndarray) -> bool:
    counts = np.unique(pattern, return_counts=True)[1]
    return len(counts) >= 16 and np.gcd.reduce(counts) > 1


def _outcomes_clump(frame: pd.DataFrame, pattern: np.ndarray, event: np.ndarray) -> bool:
    """Whether rows with the same predictors share their outcome more than a regression explains."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import PolynomialFeatures

    _, leaders, member = np.unique(pattern, return_index=True, return_inverse=True)
    step = len(leaders) // MAX_PATTERNS + 1
    size, events = np.bincount(member)[::step], np.bincount(member, event)[::step]
    numbers = pd.get_dummies(frame.iloc[leaders[::step]], drop_first=True, dtype=float)
    matrix = ((numbers - numbers.mean()) / numbers.std()).fillna(0).to_numpy()
    if (matrix.shape[1] + 1) ** 2 <= min(1.5 * len(size), 1000):
        matrix = PolynomialFeatures(include_bias=False).fit_transform(matrix)
    fit = LogisticRegression(solver="newton-cholesky").fit(
        np.vstack([matrix, matrix]),
        np.repeat([1, 0], len(size)),
        sample_weight=np.concatenate([events, size - events]),
    )
    risk = fit.predict_proba(matrix)[:, 1].clip(0.05, 0.95)
    # Pearson's residuals, but none for a shortfall that only the clipping makes.
    beyond = np.where(abs(risk - 0.5) > 0.449, abs(events / size - 0.5) < 0.45, True)
    squares = (beyond * (events - size * risk) ** 2 / (size * risk * (1 - risk)))[size > 1]
    total, free = np.minimum(squares, 12).sum(), len(squares)
    return bool(free >= 16 and total >= 1.3 * free and chdtrc(free, total) < 1e-4)
