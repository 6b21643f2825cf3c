"""A column's values as a short, ordered list of named levels."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

OTHER_LEVELS = "(other levels)"
WITH_RARER = " and rarer levels"
MIN_PATIENTS = 5
MERGED_NOTE = "A level held by fewer than five patients is merged with others, and not named."


def as_levels(values: pd.Series, limit: int, patient: np.ndarray | None) -> pd.Categorical:
    """The distinct values in order, with the rare ones merged as by `merge_rare`."""
    codes, distinct = pd.factorize(values)
    names = [f"{each:.12g}" if isinstance(each, float) else str(each) for each in distinct]
    categories = sorted(set(names), key=_natural_order)
    recoded = np.append(pd.Index(categories).get_indexer(names), -1)[codes]
    return merge_rare(pd.Categorical.from_codes(recoded, categories), limit, patient)


def merge_rare(levels: pd.Categorical, limit: int, patient: np.ndarray | None) -> pd.Categorical:
    """At most `limit` levels, each held by `MIN_PATIENTS`. The rarest become one last level.

    If even together they are too few, they join the rarest of the levels that are shown.
    """
    levels = levels.remove_unused_categories()
    codes, names = levels.codes, levels.categories
    held = _patients_by_level(codes, len(names), patient)
    if len(names) <= limit and (held >= MIN_PATIENTS).all():
        return levels
    shown = np.argsort(-held, kind="stable")[: limit - 1]
    shown = shown[(held[shown] >= MIN_PATIENTS) & (names[shown] != OTHER_LEVELS)]
    merged = OTHER_LEVELS
    if len(shown) and count_patients((codes >= 0) & ~np.isin(codes, shown), patient) < MIN_PATIENTS:
        shown, merged = shown[:-1], f"{names[shown[-1]]}{WITH_RARER}"
    shown = np.sort(shown)
    place = np.append(np.full(len(names), len(shown)), -1)
    place[shown] = np.arange(len(shown))
    return pd.Categorical.from_codes(place[codes], [*names[shown], merged])


def count_patients(rows: np.ndarray, patient: np.ndarray | None) -> int:
    """The patients among the rows that are marked. `patient` is as in a `Sample`."""
    return int(rows.sum()) if patient is None else len(pd.unique(patient[rows]))


def _patients_by_level(codes: np.ndarray, levels: int, patient: np.ndarray | None) -> np.ndarray:
    recorded = codes >= 0
    if patient is None:
        return np.bincount(codes[recorded], minlength=levels)
    pairs = pd.unique(patient[recorded].astype(np.int64) * levels + codes[recorded])
    return np.bincount(pairs % max(levels, 1), minlength=levels)


def _natural_order(name: str) -> tuple[float, str]:
    try:
        return float(name), name
    except ValueError:
        return np.inf, name


def banded(values: pd.Series, cuts: Sequence[float] | None) -> pd.Categorical:
    """Bands that start at each cut. Without cuts, thirds of the rows."""
    if not cuts:
        cuts = [float(f"{cut:.3g}") for cut in values.quantile([1 / 3, 2 / 3], "nearest")]
    edges = sorted(set(cuts))
    names = [
        f"under {edges[0]:.12g}",
        *(f"{low:.12g} to under {high:.12g}" for low, high in pairwise(edges)),
        f"{edges[-1]:.12g} or more",
    ]
    return pd.cut(values, [-np.inf, *edges, np.inf], right=False, labels=names).array
