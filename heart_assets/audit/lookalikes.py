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
RARE = 1e-4
ORDERS = 5


@dataclass(frozen=True)
class Lookalikes:
    """Each array has an entry for every row."""

    pattern: np.ndarray  # equal for rows that agree in every column
    rare: np.ndarray  # `certain`, and so unlikely that no other twin need vouch for it
    certain: np.ndarray  # its twins are the same patient
    likely: np.ndarray  # too many twins for chance, though this one could be; includes `certain`

    def groups(self, rows: np.ndarray) -> np.ndarray:
        return np.where(rows, self.pattern, -1)


def group_rows(frame: pd.DataFrame) -> np.ndarray:
    """For each row, the position of the first row that equals it."""
    first = np.arange(len(frame))
    active, group = first.copy(), np.zeros(len(frame), dtype=np.int64)
    # The finest columns first, since a row that stands alone needs no further look.
    levels = frame.iloc[:: len(frame) // 1000 + 1].nunique().to_numpy()
    for place in np.argsort(-levels, kind="stable"):
        group, shared = _refine(group, pd.factorize(frame.iloc[:, place].iloc[active])[0])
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
    twinned = counts > 1
    if not twinned.any() or not frame.shape[1]:
        nobody = np.zeros(len(frame), dtype=bool)
        return Lookalikes(pattern, nobody, nobody, nobody)
    chance = _chance_twins(frame.iloc[leaders], counts)
    certain, likely = _beyond_chance(chance, twinned)
    rare = chance < RARE
    if outcome is not None and _outcomes_differ(pattern, outcome, likely & twinned & ~rare):
        certain, likely = certain & rare, likely & rare
    if (twinned & likely).sum() >= max(10, 0.15 * likely.sum()):
        likely |= chance < 3  # where rare rows were copied wholesale, commoner ones were too
    likely |= _is_stacked(counts)
    if outcome is not None and _are_filled_in(pattern, outcome, counts):
        certain = likely = np.zeros_like(likely)
    return Lookalikes(
        pattern, *((verdict & twinned)[pattern] for verdict in (certain & rare, certain, likely))
    )


def _beyond_chance(chance: np.ndarray, twinned: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The patterns whose twins are certain, and likely, each judged with those of like rarity."""
    rarity = np.unique(np.floor(np.log10(np.maximum(chance, 1e-12)) * 2), return_inverse=True)[1]
    seen, expected = np.bincount(rarity, twinned), np.bincount(rarity, -np.expm1(-chance))
    surprise = pdtrc(np.maximum(seen - 1, 0), expected)
    likely = (seen >= np.maximum(10, LIKELY_EXCESS * expected)) & (surprise < 1e-6)
    excess = (seen > 0) & (seen >= CERTAIN_EXCESS * expected)
    # Among many chance matches, a few unlikely ones more probably show a flaw in the estimate.
    coarse = seen[~excess & ~likely].sum() > seen[excess].sum()
    certain = excess & (expected < 1e-4 * seen if coarse else surprise < 0.005)
    if seen[certain].sum() >= 10:
        likely = seen >= LIKELY_EXCESS * expected  # with copies proven, a few twins are enough
    return certain[rarity], (certain | likely)[rarity]


def _outcomes_differ(pattern: np.ndarray, outcome: np.ndarray, judged: np.ndarray) -> bool:
    """Copies share their outcome. Chance matches differ in it about as often as strangers."""
    events, others = (np.bincount(pattern, outcome == value)[judged] for value in (1, 0))
    size = np.maximum(events + others, 1)
    rate = events.sum() / max(size.sum(), 1)
    strangers = (1 - rate**size - (1 - rate) ** size).sum()
    return bool(((events > 0) & (others > 0)).sum() >= max(2, 0.4 * strangers))


def _are_filled_in(pattern: np.ndarray, outcome: np.ndarray, counts: np.ndarray) -> bool:
    """Whether twins are very few, yet mostly in threes or more, and with both outcomes.

    A patient who is entered again makes a pair. Such groups are of patients whose measurements
    were all imputed alike, as from their age.
    """
    events, others = (np.bincount(pattern, outcome == value) for value in (1, 0))
    mixed = ((counts >= 3) & (events > 0) & (others > 0)).sum()
    twinned = counts[counts > 1]
    return bool(mixed >= max(4, 2 / 3 * len(twinned)) and twinned.sum() < 0.005 * len(pattern))


def _is_stacked(counts: np.ndarray) -> bool:
    """Every pattern appears a multiple of the same few times."""
    times = np.gcd.reduce(counts)
    return bool(len(counts) >= 30 and 2 <= times <= 20 and np.median(counts) <= 3 * times)


def _refine(group: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Splits groups by a column's codes, and says which rows still have company."""
    group = pd.factorize(group * (codes.max(initial=0) + 2) + codes + 1)[0]
    return group, np.bincount(group)[group] > 1


def _chance_twins(patterns: pd.DataFrame, counts: np.ndarray) -> np.ndarray:
    """The largest of several estimates, since columns that go together make twins commoner.

    One takes the columns as independent. The others take them in some order, and count as
    evidence only those that are left once the first have set the pattern apart from all others,
    however the first are related. A gap is no evidence in any.
    """
    rows, columns = counts.sum(), _informative_codes(patterns)
    log_agreements = []
    for codes in columns:
        company = np.bincount(codes + 1, counts) - 1
        floor = np.mean(company[codes + 1] > 0)
        log_agreements.append(np.log(np.maximum(company, max(floor, 1e-3)) / (rows - 1)))
        log_agreements[-1][0] = 0
    whole = sum(logs[codes + 1] for logs, codes in zip(log_agreements, columns, strict=True))
    estimate = np.log(rows - 1) + whole
    places, random = np.arange(len(columns)), np.random.default_rng(0)
    for order in (places, places[::-1], *(random.permutation(places) for _ in range(ORDERS - 2))):
        left = np.array(whole)
        active, group = np.arange(len(counts)), np.zeros(len(counts), dtype=np.int64)
        for place in order:
            codes = columns[place][active]
            left[active] -= log_agreements[place][codes + 1]
            group, shared = _refine(group, codes)
            active, group = active[shared], group[shared]
        estimate = np.maximum(estimate, left)
    return np.exp(estimate)


def _informative_codes(patterns: pd.DataFrame) -> list[np.ndarray]:
    """Coarsest first, with one-hot columns as one, and without those that follow from another."""
    columns: list[np.ndarray] = []
    taken = None  # the rows that are set in the run of one-hot columns so far
    for _, column in patterns.iloc[:, ~_restated(patterns)].items():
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


def _restated(patterns: pd.DataFrame) -> np.ndarray:
    """Which columns only rise with a finer one: a weight in pounds, or a date in another form."""
    sample = patterns.iloc[:: len(patterns) // 200 + 1]
    restated = np.zeros(sample.shape[1], dtype=bool)
    places = np.flatnonzero([dtype.kind in "fM" for dtype in sample.dtypes])
    if len(sample) < 30 or not 2 <= len(places) <= 40:
        return restated
    ranks = sample.iloc[:, places].rank(method="dense").to_numpy()
    levels = np.nan_to_num(ranks).max(axis=0)
    for at in np.flatnonzero(2 * levels > len(sample)):
        if not restated[places[at]]:
            rises = (np.diff(ranks[np.argsort(ranks[:, at])], axis=0) >= 0).all(axis=0)
            restated[places[rises & (levels >= 10) & (levels <= levels[at])]] = True
            restated[places[at]] = False
    return restated


def _determines(finer: np.ndarray, codes: np.ndarray) -> bool:
    levels = len(pd.unique(finer))
    if 2 * levels > len(finer) or len(pd.unique(codes)) == 1:
        return False
    return _refine(finer.astype(np.int64) + 1, codes)[0].max() + 1 == levels
