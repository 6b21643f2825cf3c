"""Rows that agree in every column, and whether chance explains it.

A pattern is one combination of values. Each pattern gets the number of twins that it would have
by chance. Patterns of like rarity are then judged together: their twins are real if there are
far more of them than chance gives.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import pdtrc

CERTAIN_EXCESS = 20  # so at most one dropped pattern in 20 is a chance match, usually none
LIKELY_EXCESS = 4


@dataclass(frozen=True)
class Lookalikes:
    """Each array has an entry for every row."""

    pattern: np.ndarray  # equal for rows that agree in every column
    certain: np.ndarray  # its twins are the same patient
    likely: np.ndarray  # too many twins for chance, though this one could be; includes `certain`

    def groups(self, rows: np.ndarray) -> np.ndarray:
        return np.where(rows, self.pattern, -1)


def group_rows(frame: pd.DataFrame) -> np.ndarray:
    """For each row, the position of the first row that equals it."""
    first = np.arange(len(frame))
    active, group = first.copy(), np.zeros(len(frame), dtype=np.int64)
    for _, column in frame.items():
        group, shared = _refine(group, pd.factorize(column.iloc[active])[0])
        active, group = active[shared], group[shared]
        if not len(active):
            return first
    _, leaders, member = np.unique(group, return_index=True, return_inverse=True)
    first[active] = active[leaders][member]
    return first


def join_groups(rows: int, groupings: list[np.ndarray]) -> np.ndarray:
    """Codes that keep together whatever any grouping does. A negative code is no group."""
    starts, ends = [np.arange(0)], [np.arange(0)]
    for codes in groupings:
        members = np.flatnonzero(codes >= 0)
        _, leaders, group = np.unique(codes[members], return_index=True, return_inverse=True)
        starts.append(members)
        ends.append(members[leaders][group])
    start, end = np.concatenate(starts), np.concatenate(ends)
    links = coo_array((np.ones(len(start), dtype=bool), (start, end)), shape=(rows, rows))
    return connected_components(links, directed=False)[1].astype(np.int64)


def find_lookalikes(frame: pd.DataFrame, outcome: np.ndarray | None = None) -> Lookalikes:
    leaders, pattern, counts = np.unique(group_rows(frame), return_inverse=True, return_counts=True)
    certain, likely = np.zeros((2, len(leaders)), dtype=bool)
    twinned = counts > 1
    if twinned.any() and frame.shape[1]:
        chance = _chance_twins(frame.iloc[leaders], counts)
        rarity = np.floor(np.log10(np.maximum(chance, 1e-12)) * 2)
        events = np.zeros(len(counts)) if outcome is None else np.bincount(pattern, outcome == 1)
        split = (events > 0) & (events < counts)
        for level in np.unique(rarity[twinned]):
            alike = rarity == level
            seen, expected = twinned[alike].sum(), -np.expm1(-chance[alike]).sum()
            surprise = pdtrc(seen - 1, expected)
            # Copies share their outcome. Chance matches often do not.
            doubtful = level > -8 and split[alike].sum() >= max(3, seen / 4)
            if seen >= CERTAIN_EXCESS * expected and surprise < 0.01:
                likely |= alike
                certain |= alike & ~doubtful
            elif seen >= max(10, LIKELY_EXCESS * expected) and surprise < 1e-6:
                likely |= alike
        if (twinned & likely).sum() >= max(10, 0.1 * likely.sum()):
            likely |= chance < 3  # where rare rows were copied wholesale, commoner ones were too
        likely |= _is_stacked(counts)
    return Lookalikes(pattern, (certain & twinned)[pattern], (likely & twinned)[pattern])


def _is_stacked(counts: np.ndarray) -> bool:
    """Every pattern appears a multiple of the same few times."""
    times = np.gcd.reduce(counts)
    return bool(len(counts) >= 30 and 2 <= times <= 20 and np.median(counts) <= 3 * times)


def _refine(group: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Splits groups by a column's codes, and says which rows still have company."""
    group = pd.factorize(group * (codes.max(initial=0) + 2) + codes + 1)[0]
    return group, np.bincount(group)[group] > 1


def _chance_twins(patterns: pd.DataFrame, counts: np.ndarray) -> np.ndarray:
    """The larger of two estimates, since columns that go together make twins commoner.

    One takes the columns as independent. The other counts as evidence only the columns that are
    left once the coarsest have set the pattern apart from all others, however those are related.
    A gap is no evidence in either.
    """
    rows = counts.sum()
    independent, surplus = np.full(len(counts), rows - 1.0), np.ones(len(counts))
    active, group = np.arange(len(counts)), np.zeros(len(counts), dtype=np.int64)
    for codes in _informative_codes(patterns):
        company = np.bincount(codes + 1, counts)[codes + 1] - 1
        floor = np.mean(company > 0)
        agreement = np.where(codes < 0, 1, np.maximum(company, floor) / (rows - 1))
        independent *= agreement
        agreement[active] = 1
        surplus *= agreement
        group, shared = _refine(group, codes[active])
        active, group = active[shared], group[shared]
    return np.maximum(independent, surplus)


def _informative_codes(patterns: pd.DataFrame) -> list[np.ndarray]:
    """Coarsest first, with one-hot columns as one, and without those that follow from another."""
    columns: list[np.ndarray] = []
    taken = None  # the rows that are set in the run of one-hot columns so far
    for _, column in patterns.items():
        codes, levels = pd.factorize(column)
        if len(levels) != 2 or (codes < 0).any():
            columns.append(codes.astype(np.int32))
            taken = None
            continue
        rarer = codes == np.bincount(codes).argmin()
        if taken is not None and not (taken & rarer).any():
            columns[-1][rarer] = columns[-1].max() + 1
            taken = taken | rarer
        else:
            columns.append(rarer.astype(np.int32))
            taken = rarer
    columns.sort(key=lambda codes: codes.max())
    if len(columns) > 40:
        return columns
    step = len(patterns) // 5000 + 1
    return [
        codes
        for place, codes in enumerate(columns)
        if not any(_determines(finer[::step], codes[::step]) for finer in columns[place + 1 :])
    ]


def _determines(finer: np.ndarray, codes: np.ndarray) -> bool:
    levels = len(pd.unique(finer))
    if 2 * levels > len(finer) or len(pd.unique(codes)) == 1:
        return False
    return _refine(finer.astype(np.int64) + 1, codes)[0].max() + 1 == levels
