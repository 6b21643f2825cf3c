"""A column's values as a short, ordered list of named levels."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

OTHER_LEVELS = "(other levels)"


def as_levels(values: pd.Series, limit: int) -> pd.Categorical:
    """The distinct values in order. Beyond `limit`, the rarest are merged."""
    codes, distinct = pd.factorize(values, sort=True)
    names = np.array(
        [f"{each:.12g}" if isinstance(each, float) else str(each) for each in distinct]
    )
    shown = np.arange(len(names))
    if len(names) > limit:
        shown = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[: limit - 1]
    categories = sorted(dict.fromkeys(names[shown].tolist()), key=_natural_order)
    if len(names) > limit and OTHER_LEVELS not in categories:
        categories.append(OTHER_LEVELS)
    place = pd.Index(categories).get_indexer(names)
    recoded = np.append(np.where(place < 0, len(categories) - 1, place), -1)[codes]
    return pd.Categorical.from_codes(recoded, categories)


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
